//! Works out where a restored file belongs.

use std::path::{Path, PathBuf};

use annals_clients::{Homes, Profile, Root, exports};
use annals_store::{FileId, names};

use crate::Archive;
use crate::views::Views;
use crate::views::rows::KnownProject;

/// Where files go.
#[derive(Clone, Debug)]
pub enum RestoreTarget {
    /// The clients' own folders. A database is never written there, as a client may have it open.
    Clients(Homes),
    /// A folder that stands for the home.
    Folder(PathBuf),
}

impl RestoreTarget {
    /// The folder outside which nothing of `file` may land. A project that is not here is not made.
    pub(super) fn base(&self, archive: &Archive, views: &Views, file: &FileId) -> Option<PathBuf> {
        let homes = match self {
            Self::Folder(folder) => return Some(folder.clone()),
            Self::Clients(homes) => homes,
        };
        if archive.client(&file.source).is_ok_and(|client| file.root == exports::folder(client)) {
            return Some(homes.home.join(&file.root));
        }
        let inside = archive.client(&file.source).ok().and_then(|client| client.profile().in_projects);
        if let Some(inside) = inside
            && let Some(project) = inside.project(&file.path)
        {
            let place = homes.places_of(&project).into_iter().find(|place| place.is_dir())?;
            return Some(place.join(inside.folder));
        }
        let recorded = names::decode(&file.root);
        let roots = archive.client(&file.source).map(|client| client.roots(homes)).unwrap_or_default();
        let same = roots.iter().find(|root| root.folder == recorded);
        if same.is_none()
            && archive
                .client(&file.source)
                .is_ok_and(|it| is_of_project(it.profile(), homes, views, &recorded))
        {
            return Some(recorded);
        }
        let root = same.or_else(|| roots.iter().find(|root| root.in_home == file.in_home)).or(roots.first());
        Some(root.map_or_else(
            || homes.home.join(format!(".{}", file.source.replace(['/', '\\', '.'], "-"))),
            |root| root.folder.clone(),
        ))
    }

    /// The path of `file` below its [base](Self::base).
    pub(super) fn relative(&self, file: &FileId) -> PathBuf {
        match self {
            Self::Folder(_) if file.path.starts_with(Root::NAMED) => {
                names::decode(&file.in_home).join(names::decode(file.below_root()))
            }
            Self::Folder(_) => {
                names::decode(&file.in_home).join(names::decode(&file.path.replace("/./", "/")))
            }
            Self::Clients(_) => names::decode(file.below_root()),
        }
    }
}

/// Whether `root` is a folder that a setting still gives the client in some project of this machine.
fn is_of_project(client: &Profile, homes: &Homes, views: &Views, root: &Path) -> bool {
    let Some(roots_of) = client.moved_by_projects(homes, true).filter(|_| root.is_absolute()) else {
        return false;
    };
    let gives_root =
        |project: &Path| roots_of(&project.to_string_lossy(), project).iter().any(|it| it.folder == root);
    let mut known = Vec::from_iter(homes.projects.iter().map(PathBuf::from));
    root.ancestors().any(gives_root)
        || views.scan(&[], |KnownProject(path)| known.push(PathBuf::from(path))).is_ok()
            && known.iter().any(|it| it.is_absolute() && gives_root(it))
}

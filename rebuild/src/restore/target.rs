//! Works out where a restored file belongs.

use std::path::{Path, PathBuf};

use annals_clients::{Homes, Profile, Root, exports};
use annals_store::{FileId, names};

use crate::views::Views;
use crate::views::rows::{KnownProject, StampRow};
use crate::{Archive, Result};

const NO_PROJECT: &str = "its project is not on this machine";
const NOT_NAMED: &str = "no variable names this file any more; set it again, or restore to another folder";

/// Where files go.
#[derive(Clone, Debug)]
pub enum RestoreTarget {
    /// The clients' own folders. A database is never written there, as a client may have it open.
    Clients(Homes),
    /// A folder that stands for the home.
    Folder(PathBuf),
}

/// The folder outside which nothing of a file may land, and the file's path below it. Or else why it has no place.
type Destination = std::result::Result<(PathBuf, PathBuf), &'static str>;

impl RestoreTarget {
    pub(super) fn destination(&self, archive: &Archive, views: &Views, file: &FileId) -> Result<Destination> {
        let is_named = file.path.starts_with(Root::NAMED);
        Ok(match self {
            Self::Folder(folder) => {
                let path =
                    if is_named { file.below_root().to_owned() } else { file.path.replace("/./", "/") };
                Ok((folder.clone(), names::decode(&file.in_home).join(names::decode(&path))))
            }
            Self::Clients(homes) if is_named => {
                of_named(archive, homes, file, views.get::<StampRow>(file.key().as_bytes())?)
            }
            Self::Clients(homes) => base(archive, homes, views, file)?
                .map(|it| (it, names::decode(file.below_root())))
                .ok_or(NO_PROJECT),
        })
    }
}

/// Such a file may have any name, so it returns to its recorded path only if this machine vouches for that: the
/// file is still there, or has a stamp, which no sync brings.
fn of_named(archive: &Archive, homes: &Homes, file: &FileId, stamp: Option<StampRow>) -> Destination {
    let recorded = names::decode(&file.root);
    if file.full_path().is_file() || stamp.is_some() && recorded.is_dir() {
        return Ok((recorded, names::decode(file.below_root())));
    }
    let roots = archive.client(&file.source).map(|client| client.roots(homes)).unwrap_or_default();
    roots.into_iter().find_map(|root| Some((root.folder, PathBuf::from(root.only?)))).ok_or(NOT_NAMED)
}

/// A project that is not here is not made.
fn base(archive: &Archive, homes: &Homes, views: &Views, file: &FileId) -> Result<Option<PathBuf>> {
    let client = archive.client(&file.source).ok();
    if client.is_some_and(|client| file.root == exports::folder(client)) {
        return Ok(Some(homes.home.join(&file.root)));
    }
    if let Some(inside) = client.and_then(|client| client.profile().in_projects)
        && let Some(project) = inside.project(&file.path)
    {
        let place = homes.places_of(&project).into_iter().find(|place| place.is_dir());
        return Ok(place.map(|it| it.join(inside.folder)));
    }
    let recorded = names::decode(&file.root);
    let roots = client.map(|client| client.roots(homes)).unwrap_or_default();
    let same = roots.iter().find(|root| root.folder == recorded);
    if same.is_none()
        && let Some(client) = client
        && is_of_project(client.profile(), homes, views, &recorded)?
    {
        return Ok(Some(recorded));
    }
    let root = same.or_else(|| roots.iter().find(|root| root.in_home == file.in_home)).or(roots.first());
    Ok(Some(root.map_or_else(
        || homes.home.join(format!(".{}", file.source.replace(['/', '\\', '.'], "-"))),
        |root| root.folder.clone(),
    )))
}

/// Whether `root` is a folder that a setting still gives the client in some project of this machine.
fn is_of_project(client: &Profile, homes: &Homes, views: &Views, root: &Path) -> Result<bool> {
    let Some(roots_of) = client.moved_by_projects(homes, true).filter(|_| root.is_absolute()) else {
        return Ok(false);
    };
    let gives_root =
        |project: &Path| roots_of(&project.to_string_lossy(), project).iter().any(|it| it.folder == root);
    let mut known = Vec::from_iter(homes.projects.iter().map(PathBuf::from));
    views.scan(&[], |KnownProject(path)| known.push(PathBuf::from(path)))?;
    Ok(root.ancestors().any(gives_root) || known.iter().any(|it| it.is_absolute() && gives_root(it)))
}

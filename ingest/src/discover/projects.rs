//! Finds the history that clients keep inside projects. No folder is listed for it.

use std::path::{Path, PathBuf};

use annals_clients::{Client, Homes, InProjects, Listed, Root};
use annals_model::path::SEPARATORS;
use rustc_hash::FxHashSet;

use crate::admit::{Exclusions, with_parents};

/// A project that holds a client's history.
pub struct Project {
    pub client: &'static dyn Client,
    /// As it was recorded, wherever it lies now.
    pub path: String,
    pub root: Root,
}

/// Looks in the `known` projects, in those that `homes` and the clients' own lists name, and in the home.
pub fn in_projects(
    clients: &[&'static dyn Client],
    homes: &Homes,
    known: &[String],
    excluded: &Exclusions,
) -> Vec<Project> {
    let moved = Vec::from_iter(
        clients.iter().filter_map(|&it| Some((it, it.profile().moved_by_projects(homes, false)?))),
    );
    let clients = Vec::from_iter(clients.iter().filter_map(|&it| Some((it, it.profile().in_projects?))));
    if clients.is_empty() && moved.is_empty() {
        return Vec::new();
    }
    let home = (!homes.is_backup()).then(|| homes.home.to_string_lossy().into_owned());
    let (mut places, mut seen) = (Vec::new(), FxHashSet::default());
    for project in known.iter().chain(&homes.projects).chain(&home) {
        for folder in homes.places_of(project) {
            places.extend(up_to_repository(project, &folder, homes, &mut seen));
        }
    }

    let (barrier, mut found) = (Barrier::new(excluded, homes), Vec::new());
    for (client, inside) in clients {
        let listed = listed(client, &inside, homes);
        let usual = places.iter().map(|(project, folder)| (&**project, within(folder, inside.folder)));
        let mut seen = FxHashSet::default();
        for (project, folder) in listed.iter().map(|(project, it)| (&**project, it.clone())).chain(usual) {
            // A repository can bring a link to any file of the person's.
            let is_file = folder.join(inside.file).symlink_metadata().is_ok_and(|it| it.is_file());
            if is_file
                && let Ok(real) = folder.canonicalize()
                && !barrier.bars(project, [&folder, &real])
                && seen.insert(real)
            {
                found.push(Project { client, path: project.to_owned(), root: inside.root(project, folder) });
            }
        }
    }
    for (client, roots_of) in moved {
        let mut seen =
            FxHashSet::from_iter(client.roots(homes).iter().filter_map(|it| it.folder.canonicalize().ok()));
        for (project, folder) in &places {
            for root in roots_of(project, folder) {
                if let Ok(real) = root.folder.canonicalize()
                    && !barrier.bars(project, [&root.folder, &real])
                    && seen.insert(real)
                {
                    found.push(Project { client, path: (*project).to_owned(), root });
                }
            }
        }
    }
    found
}

/// The project with its folder, and the repository that it is a part of, where clients may keep history too.
fn up_to_repository<'p>(
    project: &'p str,
    folder: &Path,
    homes: &Homes,
    seen: &mut FxHashSet<PathBuf>,
) -> Vec<(&'p str, PathBuf)> {
    let projects = with_parents(project.trim_end_matches(SEPARATORS));
    let mut places = Vec::new();
    for (project, above) in projects.take_while(|it| !it.is_empty()).zip(folder.ancestors()) {
        let is_new = seen.insert(above.to_owned());
        let is_top = is_new && above.join(".git").exists();
        if is_top || above == folder {
            places.push((project, above.to_owned()));
        }
        if is_top || !is_new || above == homes.home {
            break;
        }
    }
    places
}

fn listed(client: &dyn Client, inside: &InProjects, homes: &Homes) -> Vec<(String, PathBuf)> {
    let roots = client.roots(homes).into_iter().filter(|_| inside.list.is_some());
    let places = |Listed { project, folder }| {
        let folders = homes.places_of(&folder).into_iter();
        folders.map(move |folder| (project.clone(), folder))
    };
    roots.flat_map(|root| inside.listed(&root.folder)).flat_map(places).collect()
}

fn within(project: &Path, folder: &str) -> PathBuf {
    if folder.is_empty() { project.to_owned() } else { project.join(folder) }
}

/// The excluded folders, also as they would lie in a backup, where another project's path can lead to one.
struct Barrier(Exclusions);

impl Barrier {
    fn new(excluded: &Exclusions, homes: &Homes) -> Self {
        let places = excluded.paths().flat_map(|path| homes.places_of(path));
        let mut all = Exclusions::new(places.map(|place| place.to_string_lossy().into_owned()));
        all.extend(excluded.clone());
        Self(all)
    }

    fn bars(&self, project: &str, folders: [&Path; 2]) -> bool {
        self.0.holds(project) || folders.iter().any(|folder| self.0.holds(&folder.to_string_lossy()))
    }
}

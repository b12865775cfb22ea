//! Which folders to watch, and which of the changes in them can mean new history.

use std::cmp::Reverse;
use std::collections::{BTreeSet, HashMap};
use std::ops::Bound;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use annals_clients::{Client, Root};
use annals_ingest::discover::Survey;
use annals_ingest::rows;

/// All of a person's programs share the system's watches, and macOS takes at most 4,096 in a stream.
const MAX_FOLDERS: usize = 4000;
/// Down to this depth in a root, such as `projects/shop`, folders are few and new sessions start in them.
const TRUNK: usize = 2;
/// These files can move a client's history elsewhere.
const CLIENT_SETTINGS: [&str; 2] = ["settings.json", ".env"];

#[derive(Default)]
pub(super) struct Interest {
    /// Those that exist.
    roots: Vec<(&'static dyn Client, Root)>,
    /// Single paths, which need not exist yet.
    awaited: BTreeSet<PathBuf>,
    /// The folders above those that were looked for. Clients that are not installed share a few.
    passed: BTreeSet<PathBuf>,
    folders: Vec<Folder>,
}

/// A folder to watch, without what lies below it.
pub(super) struct Folder {
    pub path: PathBuf,
    /// Tells it from another that takes its name.
    pub created: Option<SystemTime>,
    is_trunk: bool,
    changed: Option<SystemTime>,
}

impl Interest {
    pub(super) fn add_file(&mut self, path: &Path) {
        for path in [std::path::absolute(path), path.canonicalize()].into_iter().flatten() {
            self.add_awaited(path);
        }
    }

    pub(super) fn add_root(&mut self, client: &'static dyn Client, root: Root, survey: Survey) {
        if survey.folders.is_empty() {
            return self.add_awaited(root.folder);
        }
        let mut written = HashMap::new();
        for found in &survey.found {
            let newest = written.entry(found.full_path.parent()).or_default();
            *newest = found.modified().max(*newest);
        }
        let trunk = root.folder.components().count() + TRUNK;
        for path in &survey.folders {
            let mut folder = Folder { is_trunk: path.components().count() <= trunk, ..Folder::new(path) };
            folder.changed = folder.changed.max(written.get(&Some(path.as_path())).copied().flatten());
            self.folders.push(folder);
        }
        for target in survey.linked_files {
            rows::companions(&target).into_iter().chain([target]).for_each(|path| self.add_awaited(path));
        }
        if !root.is_of_project() {
            self.add_awaited(root.folder.clone());
        }
        self.roots.push((client, root));
    }

    /// The nearest folder above `path` that exists will see it appear, or the next folder on the way to it.
    fn add_awaited(&mut self, path: PathBuf) {
        let mut above = path.ancestors().skip(1).take_while(|it| self.passed.insert(it.to_path_buf()));
        self.folders.extend(above.find(|it| it.is_dir()).map(Folder::new));
        self.awaited.insert(path);
    }

    /// The folders to watch, the most important first. Those past the limit are left to the rescan.
    pub(super) fn take_folders(&mut self) -> Vec<Folder> {
        let mut folders = std::mem::take(&mut self.folders);
        folders.sort_by_key(|folder| Reverse((folder.is_trunk, folder.changed)));
        let mut seen = BTreeSet::new();
        folders.into_iter().filter(|folder| seen.insert(folder.path.clone())).take(MAX_FOLDERS).collect()
    }

    pub(super) fn is_history(&self, path: &Path) -> bool {
        self.roots.iter().any(|(client, root)| {
            file_within(root, path).is_some_and(|it| root.is_named() || client.classify(&it).is_ok())
        })
    }

    /// Whether a change at `path` is worth a look.
    pub(super) fn includes(&self, path: &Path, change: Change) -> bool {
        // Whatever lies below a path sorts right after it.
        let next = self.awaited.range::<Path, _>((Bound::Included(path), Bound::Unbounded)).next();
        next.is_some_and(
            |awaited| {
                if change == Change::Content { awaited == path } else { awaited.starts_with(path) }
            },
        ) || self.roots.iter().any(|(client, root)| may_be_history(*client, root, path, change))
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Change {
    /// A file was written to.
    Content,
    /// Anything else, such as a new file or folder.
    Entry,
}

impl Folder {
    pub(super) fn new(path: &Path) -> Self {
        let metadata = path.metadata().ok();
        let created = metadata.as_ref().and_then(|it| it.created().ok());
        Self {
            path: path.to_owned(),
            created,
            is_trunk: true,
            changed: metadata.and_then(|it| it.modified().ok()),
        }
    }
}

/// The path within `root` of the file that a change at `path` belongs to.
fn file_within(root: &Root, path: &Path) -> Option<String> {
    let within = path.strip_prefix(&root.folder).ok()?;
    let within = within.iter().map(|part| part.to_string_lossy()).collect::<Vec<_>>().join("/");
    let file = within.strip_suffix("-wal").unwrap_or(&within);
    root.only.as_ref().is_none_or(|only| only == file).then(|| file.to_owned())
}

fn may_be_history(client: &dyn Client, root: &Root, path: &Path, change: Change) -> bool {
    let Some(file) = &file_within(root, path) else { return false };
    let list = client.profile().in_projects.and_then(|inside| inside.list);
    root.only.is_some()
        || client.classify(file).is_ok()
        || CLIENT_SETTINGS.contains(&file.as_str())
        || list.is_some_and(|(list, _)| list == file)
        || change == Change::Entry && client.enter(file).is_ok()
}

#[cfg(test)]
mod tests {
    use annals_clients::{CLIENTS, Homes};

    use super::*;

    #[test]
    fn only_history_and_the_way_to_it_are_worth_a_look() {
        let home = tempfile::tempdir().unwrap();
        for folder in [".claude", ".codex", ".local/share/opencode"] {
            std::fs::create_dir_all(home.path().join(folder)).unwrap();
        }
        let interest = interest_in(home.path());
        let includes = |path: &str, change| interest.includes(&home.path().join(path), change);

        assert!(includes(".claude/projects/shop/chat.jsonl", Change::Content));
        assert!(includes(".local/share/opencode/opencode.db-wal", Change::Content));
        assert!(includes(".claude/projects/shop", Change::Entry) && includes(".local", Change::Entry));
        assert!(!includes(".local/share/opencode/opencode.db-shm", Change::Content));
        assert!(
            !includes(".codex/logs_2.sqlite-wal", Change::Content)
                && !includes(".claude/debug", Change::Entry)
        );
        assert!(!includes(".bash_history", Change::Content) && !includes("Downloads", Change::Entry));
    }

    #[test]
    fn clients_that_are_not_installed_share_the_watches_above_them() {
        let home = tempfile::tempdir().unwrap();
        [".config", "Downloads"].iter().for_each(|it| std::fs::create_dir(home.path().join(it)).unwrap());
        let mut interest = interest_in(home.path());
        let folders = BTreeSet::from_iter(interest.take_folders().into_iter().map(|it| it.path));
        assert_eq!(folders, [home.path().to_owned(), home.path().join(".config")].into());
        for path in [".codex", ".config/claude", "Library"] {
            assert!(interest.includes(&home.path().join(path), Change::Entry), "{path}");
        }
    }

    fn interest_in(home: &Path) -> Interest {
        let mut interest = Interest::default();
        for &client in CLIENTS {
            for root in client.roots(&Homes::without_overrides(home.to_owned())) {
                let survey = annals_ingest::discover::survey(client, &root);
                interest.add_root(client, root, survey);
            }
        }
        interest
    }
}

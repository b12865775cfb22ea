//! Walks a client's folders and sorts what it finds into history and the rest.

mod presence;
mod projects;

use std::ffi::OsString;
use std::fs::{self, DirEntry, Metadata};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use annals_clients::{Client, FileKind, Framing, Root, Skip};
use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};

pub use self::presence::Presence;
pub use self::projects::{Project, in_projects};

const SEEN_BEFORE: Skip = Skip("a link to something that is read under another name");
const OF_ANOTHER: Skip = Skip("a session of another client that uses this folder");
const OF_PROJECT: Skip = Skip("lies in a project's history folder, but does not start as history does");
const ALONE: Skip = Skip("describes a folder that holds no history");
const LINK_IN_PROJECT: Skip = Skip("a link inside a project, which may lead to any file");
const NOT_A_FILE: Skip = Skip("not a regular file");

/// So many bytes tell whose a file is.
const TELLING_BYTES: u64 = 1024;

/// What lies in one root.
#[derive(Debug, Default)]
pub struct Survey {
    /// In path order, with whatever lies behind links last.
    pub found: Vec<Found>,
    /// The folders in which history can appear.
    pub folders: Vec<PathBuf>,
    /// Where the links to files lead.
    pub linked_files: Vec<PathBuf>,
    pub skipped: Vec<Remark>,
    /// Files and folders that could not be read.
    pub failed: Vec<Remark>,
}

/// A history file.
#[derive(Debug)]
pub struct Found {
    /// Relative to the root.
    pub path: String,
    pub full_path: PathBuf,
    pub kind: FileKind,
    pub content: Content,
}

/// Where a history file's bytes are.
#[derive(Debug)]
pub enum Content {
    /// At its full path.
    OnDisk(Metadata),
    /// They were cut out of an export.
    Held(Arc<[u8]>),
}

impl Found {
    pub fn size(&self) -> u64 {
        match &self.content {
            Content::OnDisk(metadata) => metadata.len(),
            Content::Held(bytes) => bytes.len() as u64,
        }
    }

    pub fn modified(&self) -> Option<SystemTime> {
        match &self.content {
            Content::OnDisk(metadata) => metadata.modified().ok(),
            Content::Held(_) => None,
        }
    }
}

/// A path, with the reason why it is mentioned.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Remark {
    pub path: String,
    pub reason: String,
}

impl Remark {
    pub fn new(path: &Path, reason: impl ToString) -> Self {
        Self { path: path.to_string_lossy().into_owned(), reason: reason.to_string() }
    }
}

/// Looks through `root`, which need not exist. Files are opened only where others' may lie among them.
pub fn survey(client: &dyn Client, root: &Root) -> Survey {
    survey_sifted(client, root, &mut |_, _| {})
}

/// Takes the entries of a folder, and removes those that need no look. A link to such a file counts as a second name.
pub type Sieve<'a> = dyn FnMut(&Path, &mut Vec<DirEntry>) + 'a;

/// Like [`survey`], less what `sieve` removes.
pub fn survey_sifted<'a>(client: &'a dyn Client, root: &'a Root, sieve: &'a mut Sieve<'a>) -> Survey {
    let (survey, seen, sifted, unseen, links) = Default::default();
    let mut walk = Walk { client, root, sieve, survey, seen, sifted, unseen, links };
    // Most clients are not installed, and resolving a path asks the system for each of its parts.
    match fs::metadata(&root.folder).and_then(|it| Ok((it.is_dir(), fs::canonicalize(&root.folder)?))) {
        Ok((true, real)) => walk.folder(&Spot {
            path: root.start.clone().unwrap_or_default(),
            full: root.folder.clone(),
            real,
        }),
        Err(error) if !matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) => {
            walk.survey.failed.push(Remark::new(&root.folder, error));
        }
        _ => {}
    }
    // Links go last, so that a file with two names is recorded under its own.
    while let Some(link) = walk.links.pop() {
        match fs::canonicalize(&link.full).and_then(|real| Ok((fs::metadata(&real)?.file_type(), real))) {
            Ok((file_type, real)) => {
                walk.survey.linked_files.extend((!file_type.is_dir()).then(|| real.clone()));
                if file_type.is_file() && walk.was_sifted_out(&real) {
                    walk.seen.insert(real.clone().into());
                }
                walk.visit(&Spot { real, ..link }, file_type);
            }
            Err(error) => walk
                .survey
                .skipped
                .push(Remark::new(&link.full, format!("a link that leads nowhere: {error}"))),
        }
    }
    walk.survey.skip_lone_files(&walk.unseen);
    walk.survey
}

impl Survey {
    /// The `unseen` folders may hold history too.
    fn skip_lone_files(&mut self, unseen: &[String]) {
        if !self.found.iter().any(|it| it.kind.needs_neighbours) {
            return;
        }
        let history =
            self.found.iter().filter(|it| !it.kind.needs_neighbours).map(|it| &it.path).chain(unseen);
        let folders = history.flat_map(|path| path.match_indices('/').map(|(at, _)| path[..at].to_owned()));
        let inhabited = FxHashSet::from_iter(folders);
        let is_lone = |it: &mut Found| {
            it.kind.needs_neighbours
                && it.path.rsplit_once('/').is_some_and(|(folder, _)| !inhabited.contains(folder))
        };
        self.skipped.extend(self.found.extract_if(.., is_lone).map(|it| Remark::new(&it.full_path, ALONE.0)));
    }
}

struct Walk<'a> {
    client: &'a dyn Client,
    root: &'a Root,
    sieve: &'a mut Sieve<'a>,
    survey: Survey,
    seen: FxHashSet<OsString>,
    /// The folders of which the sieve removed something, by their real paths, each with the names that it left.
    sifted: FxHashMap<PathBuf, Vec<OsString>>,
    /// The same folders by their paths in the root, each with a final `/`.
    unseen: Vec<String>,
    links: Vec<Spot>,
}

/// A place by its three names: in the root, as it was found, and with links resolved.
struct Spot {
    path: String,
    full: PathBuf,
    real: PathBuf,
}

impl Walk<'_> {
    fn folder(&mut self, folder: &Spot) {
        self.seen.insert(folder.real.clone().into());
        self.survey.folders.push(folder.full.clone());
        let entries = match self.entries(folder) {
            Ok(entries) => entries,
            Err(error) => return self.fail(&folder.full, &error),
        };
        for (name, file_type) in entries {
            let separator = if folder.path.is_empty() { "" } else { "/" };
            let path = [&folder.path, separator, &annals_store::names::encode(&name)].concat();
            let spot = Spot { path, full: folder.full.join(&name), real: folder.real.join(&name) };
            if !file_type.is_symlink() {
                self.visit(&spot, file_type);
            } else if self.root.is_of_project() {
                self.survey.skipped.push(Remark::new(&spot.full, LINK_IN_PROJECT.0));
            } else {
                self.links.push(spot);
            }
        }
    }

    /// Those to look at, sorted.
    fn entries(&mut self, folder: &Spot) -> io::Result<Vec<(OsString, fs::FileType)>> {
        let mut entries = fs::read_dir(&folder.full)?.collect::<io::Result<Vec<_>>>()?;
        entries.retain(|it| self.root.only.as_ref().is_none_or(|only| *only == it.file_name()));
        let count = entries.len();
        (self.sieve)(&folder.full, &mut entries);
        if entries.len() < count {
            self.unseen.push(format!("{}/", folder.path));
            self.sifted.insert(folder.real.clone(), entries.iter().map(DirEntry::file_name).collect());
        }
        let entries = entries.iter().map(|it| Ok((it.file_name(), it.file_type()?)));
        let mut entries = entries.collect::<io::Result<Vec<_>>>()?;
        entries.sort_unstable_by(|a, b| a.0.cmp(&b.0));
        Ok(entries)
    }

    fn was_sifted_out(&self, real: &Path) -> bool {
        let left = real.parent().and_then(|folder| self.sifted.get(folder));
        left.is_some_and(|left| left.iter().all(|name| Some(&**name) != real.file_name()))
    }

    fn visit(&mut self, spot: &Spot, file_type: fs::FileType) {
        let visited = if self.seen.contains(spot.real.as_os_str()) {
            Err(SEEN_BEFORE)
        } else if file_type.is_dir() {
            self.client.enter(&spot.path).map(|()| self.folder(spot))
        } else {
            self.client.classify(&spot.path).and_then(|kind| self.file(spot, kind))
        };
        if let Err(Skip(reason)) = visited {
            self.survey.skipped.push(Remark::new(&spot.full, reason));
        }
    }

    fn file(&mut self, spot: &Spot, kind: FileKind) -> Result<(), Skip> {
        match fs::metadata(&spot.full) {
            Ok(metadata) if !metadata.is_file() => return Err(NOT_A_FILE),
            Ok(metadata) => {
                self.check_start(spot, &kind)?;
                self.seen.insert(spot.real.clone().into());
                self.survey.found.push(Found {
                    path: spot.path.clone(),
                    full_path: spot.full.clone(),
                    kind,
                    content: Content::OnDisk(metadata),
                });
            }
            Err(error) => self.fail(&spot.full, &error),
        }
        Ok(())
    }

    /// A moved folder may be shared with another client, or with a project. A file that cannot be read is left for
    /// the capture to report.
    fn check_start(&self, spot: &Spot, kind: &FileKind) -> Result<(), Skip> {
        let profile = self.client.profile();
        let wrote = profile.wrote.filter(|_| kind.framing == Framing::Lines);
        if !self.root.is_moved || wrote.is_none() && !self.root.is_of_project() {
            return Ok(());
        }
        let mut start = Vec::new();
        match fs::File::open(&spot.full).and_then(|file| file.take(TELLING_BYTES).read_to_end(&mut start)) {
            Err(_) => Ok(()),
            Ok(_) if wrote.is_some_and(|wrote| !wrote(&spot.path, &start)) => Err(OF_ANOTHER),
            Ok(_) if !self.root.is_of_project() => Ok(()),
            Ok(_) if (profile.owns)(&spot.path, &String::from_utf8_lossy(&start)) => Ok(()),
            Ok(_) => Err(OF_PROJECT),
        }
    }

    /// Clients delete files all the time, so one that vanished since it was listed is no failure.
    fn fail(&mut self, path: &Path, error: &io::Error) {
        if error.kind() != io::ErrorKind::NotFound {
            self.survey.failed.push(Remark::new(path, error));
        }
    }
}

#[cfg(test)]
mod tests {
    use annals_clients::{Homes, client};

    use super::*;

    #[test]
    fn a_database_that_is_named_elsewhere_is_read_without_its_neighbours() {
        let home = tempfile::tempdir().unwrap();
        ["work.db", "bank.db"].iter().for_each(|name| std::fs::write(home.path().join(name), "").unwrap());
        let homes =
            Homes::new(home.path().into(), [("OPENCODE_DB".into(), home.path().join("work.db").into())]);
        let opencode = client("opencode").unwrap();
        let found = opencode.roots(&homes).into_iter().flat_map(|root| survey(opencode, &root).found);
        assert_eq!(found.map(|file| file.path).collect::<Vec<_>>(), ["work.db"]);
    }

    #[test]
    fn a_workspace_without_a_chat_stays_out() {
        let home = tempfile::tempdir().unwrap();
        for path in ["a/workspace.json", "b/chatSessions/c.json", "b/workspace.json"] {
            let file = home.path().join(".config/Code/User/workspaceStorage").join(path);
            fs::create_dir_all(file.parent().unwrap()).and_then(|()| fs::write(file, "{}")).unwrap();
        }
        let (code, homes) = (client("vscode-copilot").unwrap(), Homes::without_overrides(home.path().into()));
        let found = code.roots(&homes).into_iter().flat_map(|root| survey(code, &root).found);
        let expected = ["workspaceStorage/b/chatSessions/c.json", "workspaceStorage/b/workspace.json"];
        assert_eq!(found.map(|file| file.path).collect::<Vec<_>>(), expected);
    }
}

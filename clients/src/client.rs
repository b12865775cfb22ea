//! What annals needs to know about a client.

use std::ops::Range;
use std::path::PathBuf;

use annals_model::thread::{Assembly, File, Related};

use crate::Homes;
use crate::read::{Damage, Parsed};
use crate::rows::Selection;

/// A coding agent whose history annals can archive.
///
/// Every `path` is relative to one of the client's [`Root`]s, with `/` between its parts.
///
/// Records are sorted into *groups*, usually one for each session. A group is the unit of work: when it
/// gains a record it is assembled again, and forgetting a conversation erases its group. Each
/// conversation must come from exactly one group.
pub trait Client: Sync {
    /// The source id, such as `qwen-code`.
    fn id(&self) -> &'static str;

    /// The product's name, such as `Qwen Code`.
    fn name(&self) -> &'static str;

    /// Raised whenever the same bytes would give other events or conversations, so that archives parse again.
    fn parser_version(&self) -> u32;

    /// The folders that may hold history. They need not exist.
    fn roots(&self, homes: &Homes) -> Vec<Root>;

    /// Whether history can lie below this folder.
    fn enter(&self, path: &str) -> Result<(), Skip>;

    /// The allowlist: how to read this file, or why it stays out of the archive.
    fn classify(&self, path: &str) -> Result<FileKind, Skip>;

    /// Whether the file lies in the folder that the client names after `project`. That decides an exclusion
    /// where the records name no project.
    fn is_in_folder_of(&self, _path: &str, _project: &str) -> bool {
        false
    }

    /// Whether only another file's records can tell whose side file this is. They may be written after it.
    fn names_no_session(&self, _path: &str) -> bool {
        false
    }

    /// The group of the session that started the subagent in this file and `group`, where their names tell.
    fn parent_group<'a>(&self, _path: &'a str, _group: &'a str) -> Option<&'a str> {
        None
    }

    /// The places of the records in a [`Framing::Document`] file.
    fn split(&self, _path: &str, document: &str) -> Result<Vec<Range<usize>>, Damage> {
        Ok(std::iter::once(0..document.len()).collect())
    }

    /// Reads one record into `out`.
    fn parse(&self, path: &str, record: &str, out: &mut Parsed) -> Result<(), Damage>;

    /// The other groups that assembling this one needs. Asked again for each of those.
    fn related(&self, _group: &str, _files: &[File<'_>]) -> Vec<String> {
        Vec::new()
    }

    /// Makes conversations from the current version of each of a group's files, given in path order.
    fn assemble<'a>(&self, group: &str, files: &[File<'a>], related: &Related<'a>) -> Assembly<'a>;
}

/// A folder in which a client keeps history.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Root {
    pub folder: PathBuf,
    /// Where the folder lies in a home that overrides nothing, such as `.claude`.
    pub in_home: &'static str,
    /// The one file to read, where the folder is not the client's own.
    pub only: Option<std::ffi::OsString>,
}

/// Why a file or folder stays out of the archive.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Skip(pub &'static str);

impl Skip {
    pub const SECRET: Self = Self("may hold credentials");
    pub const RUNTIME: Self = Self("runtime state of the client, not history");
    pub const UNKNOWN: Self = Self("not a known kind of history file");
}

/// How to read a history file.
#[derive(Clone, Debug)]
pub struct FileKind {
    pub encoding: Encoding,
    pub framing: Framing,
    pub grouping: Grouping,
    /// Files of one group with the same name are copies or versions of each other, wherever they lie.
    pub name: String,
}

impl FileKind {
    /// A plain file that is known by the last part of its path.
    pub fn new(path: &str, framing: Framing, grouping: Grouping) -> Self {
        let name = path.rsplit_once('/').map_or(path, |(_, name)| name).to_owned();
        Self { encoding: Encoding::Plain, framing, grouping, name }
    }
}

/// What lies between the file on disk and the bytes that spans count.
#[derive(Clone, Copy, Debug)]
pub enum Encoding {
    Plain,
    /// The file is archived as it is, and decompressed for reading.
    Zstd,
    /// An SQLite database, archived as a journal of these rows: see [`crate::rows`].
    Rows(&'static Selection),
}

/// How a file's bytes are cut into records.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Framing {
    /// A JSON object on each line.
    Lines,
    /// One JSON document, cut by [`Client::split`].
    Document,
    /// Free text, cut by [`Client::split`]. Bytes that are not UTF-8 are replaced, so a file that has
    /// them is one record.
    Text,
    /// Archived and restored with its group, but never parsed.
    Opaque,
}

/// Which group a file's records belong to.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Grouping {
    /// The path says.
    Path(String),
    /// The first record that sets [`Parsed::group`] says, for the whole file.
    Header,
    /// Many sessions share the file, and each record sets its own [`Parsed::group`].
    PerRecord,
}

//! Chooses sessions, and writes copies of them that the target can resume.
//!
//! No transcript format is parsed here. Planning hands the first lines of a file to its client's parser,
//! and applying reads the conversation from the archive.

mod archived;
mod choose;
mod copy;
mod find;
mod turns;

use std::path::{Path, PathBuf};

use annals_model::ConversationId;
use serde::{Deserialize, Serialize};

pub(crate) use self::choose::choose;
pub(crate) use self::copy::{Copy, Move};
pub(crate) use self::find::{count, projects_in};
pub(crate) use self::turns::Turn;
use crate::files;

/// The ledger's entry for a session that was copied.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Copied {
    pub conversation: ConversationId,
    /// The source's file as it was then, unless the copy was made from the archive alone.
    pub version: Option<Version>,
    /// The copy's id in the target.
    pub id: String,
    pub path: PathBuf,
    pub project: PathBuf,
    /// The copy's hash, by which it is known to be untouched.
    pub hash: String,
    /// How many of the source's turns it stands for, and their hash.
    pub turns: usize,
    pub digest: String,
    /// How many turns it holds, and their bytes of text.
    pub written: usize,
    pub size: usize,
}

#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Version {
    path: PathBuf,
    length: u64,
    hash: String,
}

impl Version {
    pub(crate) fn of(path: &Path) -> Option<Self> {
        Some(Self {
            path: path.to_owned(),
            length: path.metadata().ok()?.len(),
            hash: files::hash_file(path).ok()?,
        })
    }

    /// Whether the file at `path` has these bytes.
    fn is_at(&self, path: &Path) -> bool {
        path.metadata().is_ok_and(|it| it.len() == self.length)
            && files::hash_file(path).is_ok_and(|it| it == self.hash)
    }
}

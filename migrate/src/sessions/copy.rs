//! A session's copy, and what is remembered about it.

use std::path::{Path, PathBuf};

use annals_model::ConversationId;
use annals_store::Millis;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use uuid::Uuid;

use super::turns::Turn;
use crate::files;
use crate::model::Session;

/// The identity of a copy.
pub(crate) struct Copy {
    pub id: String,
    pub project: PathBuf,
    pub title: String,
    pub started: Millis,
}

impl Copy {
    /// An id for one of its records, which is the same each time that it is asked for.
    pub(crate) fn record_id(&self, record: impl std::fmt::Display) -> String {
        Uuid::new_v5(&Uuid::NAMESPACE_OID, format!("{}/{record}", self.id).as_bytes()).to_string()
    }

    /// The fields that link a turn into the tree, which Claude Code and Qwen Code spell alike.
    pub(crate) fn tree_record(&self, index: usize, turn: &Turn) -> Value {
        json!({
            "uuid": self.record_id(index),
            "parentUuid": index.checked_sub(1).map(|parent| self.record_id(parent)),
            "sessionId": self.id,
            "timestamp": turn.time,
            "type": turn.role,
            "cwd": self.project.to_string_lossy(),
        })
    }
}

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
    pub(crate) fn is_at(&self, path: &Path) -> bool {
        path.metadata().is_ok_and(|it| it.len() == self.length)
            && files::hash_file(path).is_ok_and(|it| it == self.hash)
    }
}

impl Copied {
    pub(crate) fn empty(session: &Session, version: Option<Version>, id: &str, path: &Path) -> Self {
        let (hash, turns, digest, written, size) = Default::default();
        let (conversation, project) = (session.conversation, session.project.clone());
        Self {
            conversation,
            version,
            id: id.to_owned(),
            path: path.to_owned(),
            project,
            hash,
            turns,
            digest,
            written,
            size,
        }
    }

    /// Notes that it got the turns `new`, now stands for `all`, and has these bytes.
    pub(crate) fn take(&mut self, new: &[Turn], all: &[Turn], bytes: &[u8]) {
        self.written += new.len();
        self.size += new.iter().map(|turn| turn.text.len()).sum::<usize>();
        (self.turns, self.digest, self.hash) = (all.len(), digest(all), files::hash(bytes));
    }

    /// Whether it is still there, in this project, and its source has only grown since and was not rewound.
    pub(crate) fn can_take(&self, turns: &[Turn], project: &Path) -> bool {
        self.project == project
            && self.path.exists()
            && turns.get(..self.turns).is_some_and(|it| digest(it) == self.digest)
    }
}

fn digest(turns: &[Turn]) -> String {
    files::hash(turns.iter().map(|turn| files::hash(turn.text.as_bytes())).collect::<String>().as_bytes())
}

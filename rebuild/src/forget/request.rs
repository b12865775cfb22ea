//! What to forget, and what that takes.

use std::collections::BTreeSet;
use std::path::PathBuf;

use annals_ingest::Exclusions;
use annals_model::Conversation;
use annals_store::Tombstone;
use serde::Serialize;

#[derive(Clone, Debug, Default)]
pub struct Forgetting {
    /// Conversations by what people call them. A session that yields none goes by its own id or its file's path.
    pub names: Vec<String>,
    /// The sessions in these folders that yield no conversation go too, but none below a folder that holds another project.
    pub folders: Exclusions,
    pub forks: Forks,
}

/// What to do with conversations that copy or inherit the turns to be erased.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Forks {
    /// For when none is known. A copy that annals made is erased whenever it turns up.
    #[default]
    Undecided,
    /// They are erased, also those that turn up later.
    Erase,
    /// They stay whole, and so do those turns in them.
    Keep,
}

/// What forgetting takes away, and what it leaves.
#[derive(Debug, Default, Serialize)]
pub struct Erasure {
    /// Those named, their subagents, and any others that lie in the same records.
    pub conversations: Vec<Conversation>,
    /// Forks that stay, with some of the erased turns.
    pub forks: Vec<Conversation>,
    /// Conversations that stay and may hold some of the text: a fork's original, a subagent's parent, or
    /// one that only looks like kin, such as a checkpoint with the same prompts.
    pub relatives: Vec<Conversation>,
    /// The clients' files in which the text was found. They are never touched.
    #[serde(serialize_with = "crate::paths::as_texts")]
    pub source_files: BTreeSet<PathBuf>,
    #[serde(skip)]
    pub tombstones: Vec<Tombstone>,
}

impl Erasure {
    /// Whether a plan has nothing to erase.
    pub fn is_empty(&self) -> bool {
        self.tombstones.is_empty()
    }
}

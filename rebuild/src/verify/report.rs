//! What a check or a repair has to say.

use std::path::Path;

use annals_model::ConversationId;
use annals_store::Hash;
use serde::Serialize;

#[derive(Clone, Debug, Serialize)]
pub struct Verification {
    pub ok: bool,
    /// Damage that no repair has seen yet, or what this repair had to give up on.
    pub problems: Vec<Problem>,
    /// Files that an earlier repair could not make whole.
    pub lost: Vec<Problem>,
    /// What this repair mended.
    pub repaired: Vec<Problem>,
    pub packs: u64,
    pub versions: u64,
    /// The original bytes that were hashed.
    pub bytes: u64,
}

/// A damaged file of the archive, or a client's file that can no longer be read back.
#[derive(Clone, Debug, Serialize)]
pub struct Problem {
    pub area: Area,
    pub path: String,
    pub reason: String,
    pub conversations: Vec<Affected>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub gaps: Vec<Gap>,
}

impl Problem {
    pub(super) fn new(area: Area, path: &Path, reason: impl ToString) -> Self {
        let path = path.to_string_lossy().into_owned();
        Self { area, path, reason: reason.to_string(), conversations: Vec::new(), gaps: Vec::new() }
    }
}

/// The folder in which damage lies. Only in `raw/` can it cost anything.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Area {
    Raw,
    Log,
    Derived,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Affected {
    pub id: ConversationId,
    pub title: String,
}

/// Bytes that a version lacks, as do the versions that it grew from where they reach that far.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Gap {
    pub version: Hash,
    pub offset: u64,
    pub length: u64,
}

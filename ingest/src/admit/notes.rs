//! What `raw/` remembers of the sessions in excluded projects: only hashes and times.
//!
//! A client may delete the one file that named a session's project, and keep its lines in a shared file.

use std::collections::BTreeMap;

use annals_model::event::{Key, Millis};
use annals_model::hash::Trace;
use serde::{Deserialize, Serialize};

use super::exclusions::Project;
use super::ties::{GroupKey, Stay, TIMELESS, Ties, latest};

/// By source, then by group. This is a stored format.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Notes(pub(super) BTreeMap<String, BTreeMap<GroupKey, Note>>);

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Note {
    stays: Vec<NotedStay>,
    parents: Vec<GroupKey>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    started: Vec<Trace>,
    related: Vec<GroupKey>,
    /// The client's notes that it wrote, with when it last did.
    written: Vec<(GroupKey, i64)>,
    lists: Vec<Key>,
    has_messages: bool,
}

/// The times are milliseconds since 1970.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
struct NotedStay {
    folders: Vec<Trace>,
    since: i64,
    before: Option<i64>,
    #[serde(default)]
    is_visit: bool,
}

impl Notes {
    /// Adds the notes of another file, as one that came with a copy of `raw/`.
    pub fn merge(&mut self, other: Self) {
        other.0.into_iter().for_each(|(source, notes)| self.0.entry(source).or_default().extend(notes));
    }
}

impl Note {
    pub(super) fn of(ties: &Ties) -> Self {
        let mut hashed = Vec::new();
        for stay in &ties.stays {
            let before = stay.before.or_else(|| ties.ends.range(..stay.since).next_back().copied());
            Stay { project: Project::Hashed(stay.project.lineage()), before, ..*stay }.add_to(&mut hashed);
        }
        let stay = |it: &Stay| NotedStay {
            folders: it.project.lineage(),
            since: it.since.0,
            before: it.before.map(|it| it.0),
            is_visit: it.is_visit,
        };
        let mut stays: Vec<_> = hashed.iter().map(stay).collect();
        stays.sort();
        Self {
            stays,
            parents: ties.parents.iter().copied().collect(),
            started: ties.started.iter().copied().collect(),
            related: ties.related.keys().copied().collect(),
            written: ties.written.iter().map(|(note, time)| (*note, time.0)).collect(),
            lists: ties.lists.iter().copied().collect(),
            has_messages: ties.has_messages,
        }
    }

    /// Adds to `ties` what they lack. What the group named in a welcome project is in the archive's own.
    pub(super) fn complete(&self, ties: &mut Ties) {
        for &NotedStay { ref folders, since, before, is_visit } in &self.stays {
            let project = Project::Hashed(folders.clone());
            Stay { project, since: Millis(since), before: before.map(Millis), is_visit }
                .add_to(&mut ties.stays);
        }
        ties.parents.extend(&self.parents);
        ties.started.extend(&self.started);
        self.related.iter().for_each(|group| _ = ties.related.entry(*group).or_insert(TIMELESS));
        self.written.iter().for_each(|&(note, time)| latest(&mut ties.written, note, Millis(time)));
        ties.lists.extend(&self.lists);
        ties.has_messages |= self.has_messages;
    }
}

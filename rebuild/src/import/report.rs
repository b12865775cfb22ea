//! What an import did.

use std::path::{Path, PathBuf};
use std::time::SystemTime;

use annals_ingest::capture::{Change, Outcome};
use annals_model::Millis;
use annals_model::event::Key;
use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};

use crate::{Problems, Remark};

/// Why a file was skipped by an import of recent changes only.
pub(super) const TOO_OLD: &str = "last changed before --since";

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct ImportReport {
    pub time: Millis,
    pub files_stored: u64,
    pub files_unchanged: u64,
    /// History files that stay out whole, because they are excluded or forgotten, or wait.
    pub files_barred: u64,
    /// Long transcripts whose growth was stored without reading their middle, which a later import does.
    #[serde(skip_serializing_if = "is_zero")]
    pub files_to_recheck: u64,
    pub conversations_changed: u64,
    /// The clients' folders that exist.
    pub sources: Vec<SourceReport>,
    /// Files and folders that stay out of the archive.
    pub skipped: Vec<Remark>,
    /// What cannot be judged yet, and so stays in the clients' folders for now.
    pub waiting: Vec<Waiting>,
    /// Files that are archived but yield no conversation.
    pub rejected: Vec<Remark>,
    /// Files that are archived, and of which some lines could not be read.
    pub damaged: Vec<Remark>,
    /// What could not be read, in a client's folder or in the archive.
    pub failed: Vec<Remark>,
    /// The projects that the archive knows now, in which the next import looks for history.
    #[serde(skip)]
    pub projects: Vec<String>,
    /// The files that were stored, each with its place in `sources`.
    #[serde(skip)]
    pub stored: Vec<(usize, PathBuf)>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SourceReport {
    pub source: String,
    pub folder: String,
    pub files: u64,
    pub files_stored: u64,
    /// It was found by way of a project, which its path may name.
    #[serde(skip)]
    pub is_of_project: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Waiting {
    pub source: String,
    pub reason: String,
    pub files: u64,
    pub records: u64,
}

impl ImportReport {
    pub(super) fn starting_at(time: SystemTime) -> Self {
        Self { time: time.into(), ..Self::default() }
    }

    /// Counts a file of the source at this position.
    pub(super) fn count(&mut self, source: usize, path: &Path, outcome: Outcome) {
        self.stored.extend((outcome.change == Change::Stored).then(|| (source, path.to_owned())));
        let source = &mut self.sources[source];
        let (stored, unchanged) =
            (u64::from(outcome.change == Change::Stored), u64::from(outcome.change == Change::Unchanged));
        (source.files, source.files_stored) =
            (source.files + stored + unchanged, source.files_stored + stored);
        (self.files_stored, self.files_unchanged) =
            (self.files_stored + stored, self.files_unchanged + unchanged);
        let Some(withheld) = outcome.withheld else { return };
        let reason = withheld.reason.text();
        if outcome.change == Change::Barred {
            self.files_barred += 1;
            self.skipped.push(Remark::new(path, reason));
        }
        if withheld.reason.is_waiting() {
            let known = self.waiting.iter().position(|it| it.source == source.source && it.reason == reason);
            let waiting = match known {
                Some(at) => &mut self.waiting[at],
                None => self.waiting.push_mut(Waiting {
                    source: source.source.clone(),
                    reason: reason.to_owned(),
                    files: 0,
                    records: 0,
                }),
            };
            (waiting.files, waiting.records) = (waiting.files + 1, waiting.records + withheld.records);
        }
    }

    /// Takes the problems of the files at `paths`.
    pub(super) fn add_problems(&mut self, Problems { rejected, damaged }: Problems, paths: &FxHashSet<Key>) {
        let seen = |remarks: Vec<Remark>| {
            remarks.into_iter().filter(|it| paths.contains(&Key::of(&it.path))).collect()
        };
        (self.rejected, self.damaged) = (seen(rejected), seen(damaged));
    }
}

fn is_zero(count: &u64) -> bool {
    *count == 0
}

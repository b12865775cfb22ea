//! Archives what is new in the clients' folders.

mod capture;
mod exclusions;
mod find;

use std::time::SystemTime;

use annals_clients::{Client, Homes};
use annals_ingest::Exclusions;
use annals_ingest::capture::Outcome;
use annals_model::event::{Key, Millis};
use annals_store::{FileKey, Frames, disk};
use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};

use self::capture::Round;
use self::find::{Candidate, find};
use crate::pipeline::Scope;
use crate::views::rows::{FileRow, ONLY};
use crate::{Archive, Problems, Remark, Result};

/// What to import.
#[derive(Clone)]
pub struct ImportOptions {
    pub homes: Vec<Homes>,
    pub clients: Vec<&'static dyn Client>,
    /// Leaves out files that were last changed before this.
    pub since: Option<Millis>,
    /// Projects of which nothing is captured.
    pub excluded: Exclusions,
    /// Only finds out what would be stored.
    pub dry_run: bool,
    /// The computer's name, from which the machine's id is made on the first import.
    pub host: String,
    /// From before any file is read.
    pub now: SystemTime,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct ImportReport {
    pub time: Millis,
    pub files_stored: u64,
    pub files_unchanged: u64,
    pub conversations_changed: u64,
    /// The clients' folders that exist.
    pub sources: Vec<SourceReport>,
    /// Files and folders that stay out of the archive.
    pub skipped: Vec<Remark>,
    /// Files that are archived but yield no conversation.
    pub rejected: Vec<Remark>,
    /// Files that are archived, and of which some lines could not be read.
    pub damaged: Vec<Remark>,
    /// What could not be read, in a client's folder or in the archive.
    pub failed: Vec<Remark>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SourceReport {
    pub source: String,
    pub folder: String,
    pub files: u64,
    pub files_stored: u64,
}

impl Archive {
    /// Stores what is new, and returns once it is searchable. No client's file is changed.
    pub fn import(&self, options: &ImportOptions) -> Result<ImportReport> {
        if options.dry_run { self.preview_import(options) } else { self.import_except(options, &[]) }
    }

    /// Like a real [`Self::import`], but the files of `known_failures` are reported again without being opened.
    pub fn import_except(&self, options: &ImportOptions, known_failures: &[Remark]) -> Result<ImportReport> {
        // A retry after damage in the views finds its files stored already, and must still report them.
        let mut stored = FxHashMap::default();
        let report = self.write("import", |update| {
            let unerased = match update.catch_up() {
                // Damage that holds up an erasure must not keep new history out.
                Err(error) if error.is_in_raw() => Some(Remark::new(&self.store.raw_folder(), error)),
                result => result.map(|()| None)?,
            };
            let (mut report, mut candidates, too_old) = find(options, &self.store.machine(&options.host)?);
            candidates.retain(|it| {
                !known_failures.iter().any(|known| it.found.full_path.as_os_str() == &*known.path)
            });
            report.failed.extend_from_slice(known_failures);
            let mut round = Round::new(&candidates, options, &update.draft.views, &update.draft.holdings)?;
            round.scout(options, &too_old);
            update.capture(&mut round, options, &mut report)?;
            stored.extend(round.outcomes.iter().filter(|(_, outcome)| **outcome == Outcome::Stored));
            round.outcomes.extend(&stored);
            report.count(&candidates, &round.outcomes);
            // With very many files, the candidates would take a third of the memory that deriving needs.
            drop(round);
            let paths = paths_of(&candidates);
            drop(candidates);
            update.queue_outdated()?;
            update.derive(Scope::New)?;
            update.commit()?;
            update.tidy()?;
            report.add_problems(Problems::all(&update.draft.views)?, &paths);
            report.conversations_changed = update.changed.len() as u64;
            report.failed.extend(update.take_unreadable().into_iter().chain(unerased));
            report.failed.extend(update.missing_packs()?);
            Ok(report)
        })?;
        self.note_import(&report);
        Ok(report)
    }

    fn preview_import(&self, options: &ImportOptions) -> Result<ImportReport> {
        let machine = self.store.machine_name()?.unwrap_or_default();
        let (mut report, candidates, too_old) = find(options, &machine);
        let frames = Frames::new(&self.store);
        let mut round = self.read(|it| {
            Round::new(&candidates, options, &it.views, &it.views.get(ONLY)?.unwrap_or_default())
        })?;
        round.scout(options, &too_old);
        for (candidate, _) in &round.to_read {
            let own = self.read(|snapshot| snapshot.views.get::<FileRow>(candidate.key.as_bytes()))?;
            match round.subject(candidate).preview(own.as_ref().map(|row| &row.stored), &frames) {
                Ok(outcome) => _ = round.outcomes.insert(candidate.key, outcome),
                Err(error) => report.failed.push(Remark::new(&candidate.found.full_path, error)),
            }
        }
        report.count(&candidates, &round.outcomes);
        report.add_problems(self.read(|snapshot| Problems::all(&snapshot.views))?, &paths_of(&candidates));
        Ok(report)
    }

    /// The report of the latest import.
    pub fn last_import(&self) -> Option<ImportReport> {
        serde_json::from_slice(&std::fs::read(self.store.last_import_path()).ok()?).ok()
    }

    /// When the latest import ran. It reads no file, so that every query can afford it.
    pub fn last_import_time(&self) -> Option<Millis> {
        std::fs::metadata(self.store.last_import_path()).and_then(|it| it.modified()).ok().map(Millis::from)
    }

    /// Dates the latest import now, for a caller that has found every file unchanged since. Returns false if
    /// the archive has no note of one.
    pub fn note_nothing_new(&self) -> bool {
        let note = std::fs::File::options().write(true).open(self.store.last_import_path());
        note.and_then(|note| note.set_modified(SystemTime::now())).is_ok()
    }

    /// The note is a convenience, so it is not synced and failing to write it fails no import.
    fn note_import(&self, report: &ImportReport) {
        let path = self.store.last_import_path();
        let written = disk::open_private(&path).map_err(std::io::Error::other).and_then(|mut file| {
            let json = serde_json::to_vec(report)?;
            std::io::Write::write_all(&mut file, &json).and_then(|()| file.set_len(json.len() as u64))
        });
        if let Err(error) = written {
            tracing::warn!(%error, "could not note the import");
        }
    }
}

impl ImportReport {
    /// A candidate without an outcome could not be read.
    fn count(&mut self, candidates: &[Candidate], outcomes: &FxHashMap<FileKey, Outcome>) {
        for candidate in candidates {
            let source = &mut self.sources[candidate.source];
            match outcomes.get(&candidate.key) {
                Some(Outcome::Stored) => {
                    (source.files, source.files_stored) = (source.files + 1, source.files_stored + 1)
                }
                Some(Outcome::Unchanged) => source.files += 1,
                Some(Outcome::Barred(reason)) => {
                    self.skipped.push(Remark::new(&candidate.found.full_path, reason.text()))
                }
                None => {}
            }
        }
        self.files_stored = self.sources.iter().map(|source| source.files_stored).sum();
        self.files_unchanged =
            self.sources.iter().map(|source| source.files).sum::<u64>() - self.files_stored;
    }

    /// Takes the problems of the files at `paths`.
    fn add_problems(&mut self, Problems { rejected, damaged }: Problems, paths: &FxHashSet<Key>) {
        let seen = |remarks: Vec<Remark>| {
            remarks.into_iter().filter(|it| paths.contains(&Key::of(&it.path))).collect()
        };
        (self.rejected, self.damaged) = (seen(rejected), seen(damaged));
    }
}

fn paths_of(candidates: &[Candidate]) -> FxHashSet<Key> {
    candidates.iter().map(|it| Key::of(&*it.found.full_path.to_string_lossy())).collect()
}

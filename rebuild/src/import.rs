//! Archives what is new in the clients' folders.

use std::path::Path;
use std::time::SystemTime;

use annals_ingest::capture::{Capturer, Known, Stamp, differs};
use annals_ingest::discover::{Found, survey};
use annals_ingest::event::Millis;
use annals_ingest::{Client, Homes, Root};
use annals_store::{FileId, FileKey, Frames, Pack, PackWriter, Recorder, disk};
use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};

use crate::pipeline::{Update, namesake_key};
use crate::views::Views;
use crate::views::rows::{ChunkRow, FileRow, Namesake, SameSize, StampRow};
use crate::{Archive, Problems, Progress, Remark, Result};

const LAST_IMPORT: &str = "last-import.json";

/// What to import.
#[derive(Clone)]
pub struct ImportOptions {
    pub homes: Vec<Homes>,
    pub clients: Vec<&'static dyn Client>,
    /// Leaves out files that were last changed before this.
    pub since: Option<Millis>,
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

/// A history file that may have changed.
struct Candidate {
    /// Its place in [`ImportReport::sources`].
    source: usize,
    id: FileId,
    found: Found,
}

impl Archive {
    /// Stores what is new, and returns once it is searchable. No client's file is changed.
    pub fn import(&self, options: &ImportOptions) -> Result<ImportReport> {
        if options.dry_run {
            return self.preview_import(options);
        }
        // A retry after damage in the views finds its files stored already, and must still report them.
        let mut stored = FxHashSet::default();
        let report = self.write("import", |update| {
            update.catch_up()?;
            let (mut report, candidates) = find(options, &self.store.machine(&options.host)?);
            let (packs, stamps) = update.capture(&candidates, options, &mut stored, &mut report)?;
            packs.into_iter().try_for_each(|pack| update.add_pack(pack))?;
            stamps.iter().try_for_each(|row| update.views.put(row.0.as_bytes(), row))?;
            update.queue_outdated()?;
            update.derive()?;
            update.commit()?;
            report.count(&candidates, &stored, &update.views)?;
            report.conversations_changed = update.changed.len() as u64;
            report.failed.extend(update.take_unreadable());
            Ok(report)
        })?;
        self.note_import(&report);
        Ok(report)
    }

    fn preview_import(&self, options: &ImportOptions) -> Result<ImportReport> {
        let machine = if self.exists() { self.store.machine(&options.host)? } else { String::new() };
        let (mut report, candidates) = find(options, &machine);
        let (frames, mut stored) = (Frames::new(&self.store), FxHashSet::default());
        let stamps = self.read(|snapshot| stamps(&snapshot.views))?;
        for (Candidate { id, found, .. }, key, _) in unstamped(&candidates, &stamps, options.now) {
            let own = self.read(|snapshot| snapshot.views.get::<FileRow>(key.as_bytes()))?;
            match differs(found, own.as_ref().map(|row| &row.stored), &frames) {
                Ok(differs) => stored.extend(differs.then(|| id.key())),
                Err(error) => report.failed.push(Remark::new(&found.full_path, error)),
            }
        }
        self.read(|snapshot| {
            let mut report = report.clone();
            report.count(&candidates, &stored, &snapshot.views).map(|()| report)
        })
    }

    /// The report of the latest import, unless `derived/` has been removed since.
    pub fn last_import(&self) -> Option<ImportReport> {
        serde_json::from_slice(&std::fs::read(self.store.derived_folder().join(LAST_IMPORT)).ok()?).ok()
    }

    /// When the latest import ran. It reads no file, so that every query can afford it.
    pub fn last_import_time(&self) -> Option<Millis> {
        std::fs::metadata(self.store.derived_folder().join(LAST_IMPORT))
            .and_then(|it| it.modified())
            .ok()
            .map(Millis::from)
    }

    /// The note is a convenience, so it is not synced and failing to write it fails no import.
    fn note_import(&self, report: &ImportReport) {
        let path = self.store.derived_folder().join(LAST_IMPORT);
        let written = disk::open_private(&path).map_err(std::io::Error::other).and_then(|mut file| {
            let json = serde_json::to_vec(report)?;
            std::io::Write::write_all(&mut file, &json).and_then(|()| file.set_len(json.len() as u64))
        });
        if let Err(error) = written {
            tracing::warn!(%error, "could not note the import");
        }
    }
}

/// Surveys every root once.
fn find(options: &ImportOptions, machine: &str) -> (ImportReport, Vec<Candidate>) {
    let mut report = ImportReport { time: options.now.into(), ..ImportReport::default() };
    let (mut candidates, mut seen) = (Vec::new(), FxHashSet::default());
    for (client, homes) in
        options.clients.iter().flat_map(|client| options.homes.iter().map(move |homes| (*client, homes)))
    {
        for root in
            client.roots(homes).into_iter().filter(|root| seen.insert((client.id(), root.folder.clone())))
        {
            let survey = survey(client, &root);
            report.skipped.extend(survey.skipped);
            report.failed.extend(survey.failed);
            if survey.folders.is_empty() {
                continue;
            }
            let (source, folder) = (report.sources.len(), root.folder.to_string_lossy().into_owned());
            report.sources.push(SourceReport {
                source: client.id().to_owned(),
                folder: folder.clone(),
                files: 0,
                files_stored: 0,
            });
            let in_home = in_home(&root, &homes.home);
            for found in survey.found {
                if options.since > found.metadata.modified().ok().map(Millis::from) {
                    report.skipped.push(Remark::new(&found.full_path, "last changed before --since"));
                    continue;
                }
                let [machine, source_id, root, in_home, path] =
                    [machine, client.id(), &folder, &in_home, &found.path].map(String::from);
                candidates.push(Candidate {
                    source,
                    id: FileId { machine, source: source_id, root, in_home, path },
                    found,
                });
            }
        }
    }
    (report, candidates)
}

/// Where a root's files go when they are restored to another home.
fn in_home(root: &Root, home: &Path) -> String {
    let parts = root
        .folder
        .strip_prefix(home)
        .ok()
        .and_then(|rest| rest.iter().map(|it| it.to_str()).collect::<Option<Vec<_>>>());
    parts
        .filter(|parts| !parts.contains(&".."))
        .map_or_else(|| root.in_home.to_owned(), |parts| parts.join("/"))
}

fn stamps(views: &Views) -> Result<FxHashMap<FileKey, Stamp>> {
    let mut stamps = FxHashMap::default();
    views.scan(&[], |StampRow(file, stamp)| _ = stamps.insert(file, stamp)).map(|()| stamps)
}

/// The candidates that must be read, each with its key and its stamp.
fn unstamped<'a>(
    candidates: &'a [Candidate],
    stamps: &FxHashMap<FileKey, Stamp>,
    now: SystemTime,
) -> Vec<(&'a Candidate, FileKey, Option<Stamp>)> {
    let all = candidates.iter().map(|it| (it, it.id.key(), Stamp::of(&it.found, now)));
    all.filter(|(_, key, stamp)| stamp.is_none() || stamps.get(key) != stamp.as_ref()).collect()
}

impl Update<'_> {
    /// Stores the candidates that changed, adding them to `stored`. Returns the new packs, and the stamps of all that were read.
    fn capture(
        &self,
        candidates: &[Candidate],
        options: &ImportOptions,
        stored: &mut FxHashSet<FileKey>,
        report: &mut ImportReport,
    ) -> Result<(Vec<Pack>, Vec<StampRow>)> {
        let (views, frames) = (&self.views, self.frames());
        let to_read = unstamped(candidates, &stamps(views)?, options.now);
        let is_empty = self.holdings.packs.is_empty();
        let is_archived = |chunk: annals_store::Hash| {
            !is_empty
                && views
                    .get::<ChunkRow>(chunk.as_bytes())
                    .is_ok_and(|row| row.is_some_and(|row| row.place.is_some()))
        };
        let recorder = Recorder::new(PackWriter::new(&self.archive.store, PackWriter::FAST), is_archived);
        let mut capturer = Capturer { recorder, frames: &frames, now: options.now.into() };
        let (mut done, total) = (0, to_read.iter().map(|(it, ..)| it.found.metadata.len()).sum());
        let mut stamps = Vec::new();
        for (Candidate { id, found, .. }, key, stamp) in to_read {
            self.archive.report(Progress::Working { stage: "storing", done, total });
            done += found.metadata.len();
            let file = |key: &FileKey| views.get::<FileRow>(key.as_bytes());
            let (own, mut namesake, mut same_size) = (file(&key)?, None, Vec::new());
            if own.is_none() && !is_empty {
                namesake =
                    views.get(namesake_key(id))?.map(|Namesake(key)| file(&key)).transpose()?.flatten();
                let SameSize(keys) = views.get(found.metadata.len().to_be_bytes())?.unwrap_or_default();
                same_size = keys.iter().filter_map(|key| file(key).transpose()).collect::<Result<_>>()?;
            }
            let known = Known {
                own: own.as_ref().map(|row| &row.stored),
                namesake: namesake.as_ref().map(|row| &row.stored),
                same_size: same_size.iter().map(|row| &row.stored).collect(),
            };
            match capturer.capture(id, found, &known) {
                Ok(is_new) => {
                    stored.extend(is_new.then_some(key));
                    stamps.extend(stamp.map(|stamp| StampRow(key, stamp)));
                }
                Err(annals_store::Error::Source(error)) if error.kind() == std::io::ErrorKind::NotFound => {
                    report.skipped.push(Remark::new(&found.full_path, "deleted before it could be read"));
                }
                Err(annals_store::Error::Source(error)) => {
                    report.failed.push(Remark::new(&found.full_path, error))
                }
                Err(error) => return Err(error.into()),
            }
        }
        let packs = capturer.recorder.into_packs().finish()?;
        Ok((packs, stamps))
    }
}

impl ImportReport {
    fn count(&mut self, candidates: &[Candidate], stored: &FxHashSet<FileKey>, views: &Views) -> Result<()> {
        let failed: FxHashSet<_> = self.failed.iter().map(|remark| Path::new(&remark.path)).collect();
        for candidate in
            candidates.iter().filter(|it| failed.is_empty() || !failed.contains(&*it.found.full_path))
        {
            let is_stored = !stored.is_empty() && stored.contains(&candidate.id.key());
            self.sources[candidate.source].files += 1;
            self.sources[candidate.source].files_stored += u64::from(is_stored);
            self.files_stored += u64::from(is_stored);
            self.files_unchanged += u64::from(!is_stored);
        }
        let Problems { mut rejected, mut damaged } = Problems::all(views)?;
        if !rejected.is_empty() || !damaged.is_empty() {
            let seen: FxHashSet<_> =
                candidates.iter().map(|it| it.found.full_path.to_string_lossy()).collect();
            rejected.retain(|remark| seen.contains(&*remark.path));
            damaged.retain(|remark| seen.contains(&*remark.path));
        }
        (self.rejected, self.damaged) = (rejected, damaged);
        Ok(())
    }
}

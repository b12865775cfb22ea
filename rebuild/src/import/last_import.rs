//! The note of the latest import, for `status` and for the hint that an archive is stale.

use std::collections::BTreeSet;
use std::path::Path;
use std::time::SystemTime;

use annals_clients::Client;
use annals_ingest::admit::Reason;
use annals_model::event::{Key, Millis};
use annals_model::path::SEPARATORS;
use serde::{Deserialize, Serialize};

use super::options::ImportOptions;
use super::report::{ImportReport, SourceReport, TOO_OLD};
use crate::{Archive, Remark, status_file};

#[derive(Default, Serialize, Deserialize)]
struct Note {
    #[serde(flatten)]
    report: ImportReport,
    /// Stand for all homes that were ever imported.
    #[serde(default)]
    homes: BTreeSet<u64>,
}

/// The report of the latest import, with what earlier ones found where that one did not look.
pub fn report(archive: &Archive) -> Option<ImportReport> {
    note(archive).map(|note| note.report)
}

/// Whether anybody has had this archive import `home`.
pub fn has_read(archive: &Archive, home: &Path) -> bool {
    note(archive).is_some_and(|note| note.homes.contains(&key_of(home)))
}

fn note(archive: &Archive) -> Option<Note> {
    status_file::read(&archive.store.last_import_path())
}

fn key_of(home: &Path) -> u64 {
    Key::of(&*home.to_string_lossy()).0
}

/// When the latest import ran. It reads no file, so that every query can afford it.
pub fn time(archive: &Archive) -> Option<Millis> {
    std::fs::metadata(archive.store.last_import_path()).and_then(|it| it.modified()).ok().map(Millis::from)
}

/// Dates the latest import now, for a caller that has found every file unchanged since. Returns false if
/// the archive has no note of one.
pub fn note_nothing_new(archive: &Archive) -> bool {
    let note = std::fs::File::options().write(true).open(archive.store.last_import_path());
    note.and_then(|note| note.set_modified(SystemTime::now())).is_ok()
}

pub(super) fn note_import(archive: &Archive, latest: &ImportReport, options: &ImportOptions) {
    let Note { report: mut earlier, mut homes } = note(archive).unwrap_or_default();
    let mut report = ImportReport { rejected: Vec::new(), damaged: Vec::new(), ..latest.clone() };
    let waiting = earlier.waiting.drain(..);
    report.waiting.extend(waiting.filter(|it| options.clients.iter().all(|client| client.id() != it.source)));
    keep_unvisited(&mut report, earlier);
    homes.extend(options.homes.iter().map(|it| key_of(&it.home)));
    let report = without_private_paths(report, archive.context().clients, options);
    status_file::write(&archive.store.last_import_path(), &Note { report, homes });
}

/// Adds what `earlier` says of the folders and files that `report`'s import passed by.
fn keep_unvisited(report: &mut ImportReport, earlier: ImportReport) {
    let too_old =
        BTreeSet::from_iter(report.skipped.extract_if(.., |it| it.reason == TOO_OLD).map(|it| it.path));
    let is_unvisited = |source: &&SourceReport| {
        report.sources.iter().all(|it| it.source != source.source || it.folder != source.folder)
            && Path::new(&source.folder).is_dir()
    };
    let unvisited = Vec::from_iter(earlier.sources.iter().filter(is_unvisited).cloned());
    let stands = |remark: &Remark| {
        // One client's folder may lie in another's.
        let around =
            earlier.sources.iter().map(|it| &it.folder).filter(|it| Path::new(&remark.path).starts_with(it));
        let folder = around.max_by_key(|it| it.len());
        too_old.contains(&remark.path) || unvisited.iter().any(|it| Some(&it.folder) == folder)
    };
    report.skipped.extend(earlier.skipped.into_iter().filter(stands));
    let failed =
        Vec::from_iter(earlier.failed.into_iter().filter(|it| stands(it) && !report.failed.contains(it)));
    report.failed.extend(failed);
    report.sources.extend(unvisited);
}

/// The report as the archive may keep it: a path can name an excluded project, or a session that is forgotten later.
fn without_private_paths(
    mut note: ImportReport,
    clients: &[&dyn Client],
    options: &ImportOptions,
) -> ImportReport {
    let sources = note.sources.clone();
    let hide_project = |remark: &mut Remark| {
        let name = sources.iter().find_map(|source| {
            let client = clients.iter().find(|it| it.id() == source.source)?;
            // A variable or a setting may name the folder with a separator at its end.
            let root = source.folder.trim_end_matches(SEPARATORS);
            let rest =
                remark.path.strip_prefix(root)?.strip_prefix(SEPARATORS)?.trim_start_matches(SEPARATORS);
            let (start, rest) = (remark.path.len() - rest.len(), rest.replace('\\', "/") + "/");
            let folder = client.profile().project_folder(&rest)?;
            Some(start + folder.rfind('/').map_or(0, |at| at + 1)..start + folder.len())
        });
        name.into_iter().for_each(|name| remark.path.replace_range(name, "*"));
    };
    let inside = options.clients.iter().filter(|client| client.profile().in_projects.is_some());
    for client in inside {
        for source in note.sources.extract_if(.., |it| it.source == client.id()) {
            note.skipped.retain(|it| Path::new(&it.path).parent() != Some(Path::new(&source.folder)));
        }
    }
    for source in note.sources.extract_if(.., |it| it.is_of_project) {
        note.skipped.retain(|it| !Path::new(&it.path).starts_with(&source.folder));
    }
    note.skipped.retain(|it| Reason::ALL.iter().all(|reason| it.reason != reason.text()));
    note.skipped
        .iter_mut()
        .chain(note.failed.iter_mut().filter(|_| !options.excluded.is_empty()))
        .for_each(hide_project);
    note.skipped.sort_by(|a, b| a.path.cmp(&b.path));
    note.skipped.dedup_by(|a, b| a.path == b.path);
    note
}

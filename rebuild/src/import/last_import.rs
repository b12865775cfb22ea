//! The note of the latest import, for `status` and for the hint that an archive is stale.

use std::time::SystemTime;

use annals_model::event::Millis;

use super::options::ImportOptions;
use super::report::ImportReport;
use crate::{Archive, health};

/// The report of the latest import.
pub fn report(archive: &Archive) -> Option<ImportReport> {
    health::read(&archive.store.last_import_path())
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
    let mut note = latest.without_private_paths();
    if options.clients.len() < archive.context().clients.len() {
        let earlier = report(archive).unwrap_or_default().waiting.into_iter();
        note.waiting
            .extend(earlier.filter(|it| options.clients.iter().all(|client| client.id() != it.source)));
    }
    health::write(&archive.store.last_import_path(), &note);
}

//! The note of the latest import, for `status` and for the hint that an archive is stale.

use std::path::Path;
use std::time::SystemTime;

use annals_ingest::admit::Reason;
use annals_model::event::Millis;

use super::options::ImportOptions;
use super::report::ImportReport;
use crate::{Archive, Remark, health};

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
    let mut note = without_private_paths(latest, options);
    if options.clients.len() < archive.context().clients.len() {
        let earlier = report(archive).unwrap_or_default().waiting.into_iter();
        note.waiting
            .extend(earlier.filter(|it| options.clients.iter().all(|client| client.id() != it.source)));
    }
    health::write(&archive.store.last_import_path(), &note);
}

/// The report as the archive may keep it: a path can name an excluded project, or a session that is forgotten later.
fn without_private_paths(report: &ImportReport, options: &ImportOptions) -> ImportReport {
    let hide_project = |remark: &mut Remark| {
        let name = report.sources.iter().find_map(|source| {
            let client = options.clients.iter().find(|it| it.id() == source.source)?;
            let start = source.folder.len() + 1;
            let rest =
                remark.path.strip_prefix(&source.folder)?.strip_prefix(['/', '\\'])?.replace('\\', "/") + "/";
            let folder = client.profile().project_folder(&rest)?;
            Some(start + folder.rfind('/').map_or(0, |at| at + 1)..start + folder.len())
        });
        name.into_iter().for_each(|name| remark.path.replace_range(name, "*"));
    };
    let mut note = ImportReport { rejected: Vec::new(), damaged: Vec::new(), ..report.clone() };
    let inside = options.clients.iter().filter(|client| client.profile().in_projects.is_some());
    for client in inside {
        for source in note.sources.extract_if(.., |it| it.source == client.id()) {
            note.skipped.retain(|it| Path::new(&it.path).parent() != Some(Path::new(&source.folder)));
        }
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

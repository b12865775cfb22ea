//! Lists the history files of every client and home.

use std::path::Path;

use annals_clients::{Client, Root};
use annals_ingest::discover::{Found, survey};
use annals_model::event::Millis;
use annals_store::{FileId, FileKey, names};
use rustc_hash::FxHashSet;

use super::options::ImportOptions;
use super::report::{ImportReport, SourceReport};
use crate::Remark;
use annals_clients::read::Reader;
use annals_ingest::admit::Gate;
use annals_ingest::capture::Subject;

/// A history file that may have changed.
pub(super) struct Candidate {
    /// Its place in [`ImportReport::sources`].
    pub source: usize,
    pub client: &'static dyn Client,
    pub id: FileId,
    pub key: FileKey,
    pub found: Found,
}

impl Candidate {
    pub(super) fn subject<'s>(&'s self, gate: &'s Gate) -> Subject<'s> {
        Subject { client: self.client, found: &self.found, gate }
    }

    pub(super) fn reader(&self) -> Reader<'_> {
        Reader { client: self.client, path: &self.found.path, kind: &self.found.kind }
    }
}

/// Surveys every root once. The last list has the files that are too old for this import.
pub(super) fn find(options: &ImportOptions, machine: &str) -> (ImportReport, Vec<Candidate>, Vec<Candidate>) {
    let mut report = ImportReport { time: options.now.into(), ..ImportReport::default() };
    let (mut candidates, mut too_old, mut seen) = (Vec::new(), Vec::new(), FxHashSet::default());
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
            let (in_home, encoded_root) =
                (in_home(&root, &homes.home), names::encode(root.folder.as_os_str()));
            for found in survey.found {
                let list = if options.since > found.metadata.modified().ok().map(Millis::from) {
                    report.skipped.push(Remark::new(&found.full_path, "last changed before --since"));
                    &mut too_old
                } else {
                    &mut candidates
                };
                let [machine, source_id, root, in_home, path] =
                    [machine, client.id(), &encoded_root, &in_home, &found.path].map(String::from);
                let id = FileId { machine, source: source_id, root, in_home, path };
                list.push(Candidate { source, client, key: id.key(), id, found });
            }
        }
    }
    (report, candidates, too_old)
}

/// Where a root's files go when they are restored to another home.
fn in_home(root: &Root, home: &Path) -> String {
    let parts =
        root.folder.strip_prefix(home).ok().map(|rest| Vec::from_iter(rest.iter().map(names::encode)));
    parts
        .filter(|parts| !parts.contains(&"..".into()))
        .map_or_else(|| root.in_home.to_owned(), |parts| parts.join("/"))
}

//! Gathers the parts of exports into batches of candidates, which are few enough to hold in memory.

use std::collections::BTreeMap;

use annals_clients::exports;
use annals_ingest::discover::{Content, Found};
use annals_ingest::exports::{Exports, Given, Part, Rest};
use annals_store::FileId;

use super::find::Candidate;
use super::options::ImportOptions;
use super::report::{ImportReport, SourceReport};
use crate::{Archive, Progress, Result};

/// A batch ends at this many bytes, where a file counts for its bookkeeping too.
const BATCH_SIZE: usize = 48 << 20;
const BOOKKEEPING: usize = 4 << 10;

pub(super) struct Batches<'a> {
    /// Hears of the progress.
    pub archive: &'a Archive,
    pub given: &'a [Given],
    pub options: &'a ImportOptions,
    pub machine: &'a str,
}

impl Batches<'_> {
    /// Passes each batch to `take` in path order, in which it will be read back from the packs.
    pub(super) fn each(
        &self,
        mut take: impl FnMut(Vec<Candidate>, &mut ImportReport) -> Result<()>,
    ) -> Result<ImportReport> {
        let mut report = ImportReport::starting_at(self.options.now);
        let (mut batch, mut size) = (BTreeMap::<FileId, Candidate>::new(), 0);
        let exports = Exports::open(self.given, &self.options.clients);
        let Rest { skipped, failed } = exports.cut(&mut |part, [done, total]| -> Result<()> {
            self.archive.report(Progress::Working { stage: "importing", done, total });
            let length = part.bytes.len();
            let Some(candidate) = self.candidate(part, &mut report) else { return Ok(()) };
            match batch.get(&candidate.id).map(|it| &it.found.content).zip(Some(&candidate.found.content)) {
                Some((Content::Held(known), Content::Held(new))) if known == new => return Ok(()),
                // A round captures one version of a file.
                None if size < BATCH_SIZE => {}
                _ => {
                    size = 0;
                    take(std::mem::take(&mut batch).into_values().collect(), &mut report)?;
                }
            }
            size += length + BOOKKEEPING;
            batch.insert(candidate.id.clone(), candidate);
            Ok(())
        })?;
        take(batch.into_values().collect(), &mut report)?;
        report.skipped.extend(skipped);
        report.failed.extend(failed);
        Ok(report)
    }

    /// A part lies in the same folder whichever export it came from, so the next export meets it there.
    fn candidate(&self, part: Part, report: &mut ImportReport) -> Option<Candidate> {
        let Part { client, given, path, bytes } = part;
        let (source, folder) = (client.id(), self.given[given].name().to_string_lossy());
        let known = report.sources.iter().position(|it| it.source == source && it.folder == folder);
        let at = known.unwrap_or(report.sources.len());
        let new = || SourceReport {
            source: source.into(),
            folder: folder.into(),
            files: 0,
            files_stored: 0,
            is_of_project: false,
        };
        report.sources.extend(known.is_none().then(new));
        let (machine, root) = (self.machine.to_owned(), exports::folder(client));
        let id =
            FileId { machine, source: source.to_owned(), in_home: root.clone(), root, path: path.clone() };
        let (kind, content) = (client.classify(&path).ok()?, Content::Held(bytes.into()));
        let found = Found { path, full_path: id.full_path(), kind, content };
        Some(Candidate { source: at, client, key: id.key(), id, found })
    }
}

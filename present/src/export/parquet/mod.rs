//! Keeps a set of Parquet tables in a folder or a bucket in step with the archive.
//!
//! A file's name holds its archive's key and a digest of all that its rows depend on. So a listing tells what is
//! current, no other state is kept, and no archive touches another's files. `docs/parquet.md` has the layout.

mod cell;
mod messages;
mod output;
mod plan;
mod summaries;
mod table;

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};

use annals_model::ConversationId;
use annals_model::event::Key;
use annals_query::prices::Prices;
use annals_query::{Branches, Progress, Queries, Result, Tools};
use annals_remote::{Access, Location};
use object_store::path::Path;
use serde::Serialize;

use self::messages::{MessageLine, ToolCallLine};
use self::output::Output;
use self::plan::Part;
use self::summaries::{ConversationLine, ResponseLine};
use self::table::{Line, Table};
use crate::mask::{Masker, Maskers};

/// Each holds a page of messages and a row group of two tables.
const MAX_WRITERS: usize = 8;
const TABLES: [&str; 4] =
    [ConversationLine::TABLE, ResponseLine::TABLE, MessageLine::TABLE, ToolCallLine::TABLE];

pub struct ParquetOptions<'a> {
    pub location: &'a Location,
    pub access: &'a Access,
    /// The computer's name, for an archive that has no machine id yet.
    pub host: &'a str,
    pub prices: &'a Prices,
    pub branches: Branches,
    pub tools: Tools,
    pub masker: &'a Masker,
}

#[derive(Clone, Debug, Serialize)]
pub struct ParquetReport {
    /// Starts the name of each of this archive's files.
    pub archive: String,
    pub conversations: usize,
    pub files_written: usize,
    pub files_unchanged: usize,
    pub files_removed: usize,
    /// In the files that were written.
    pub masked: usize,
}

/// Makes this archive's files at the location hold these conversations, and no others.
pub fn export_parquet(
    archive: &Queries,
    ids: &[ConversationId],
    options: &ParquetOptions<'_>,
) -> Result<ParquetReport> {
    let key = Key::of(archive.machine(options.host)?);
    let output = Output::open(options.location, options.access, key)?;
    let present = output.list(&TABLES)?;
    let maskers = Maskers::new(archive.clone(), options.masker.clone());
    let export = Export { archive, options, maskers, key, output };
    let entries = plan::entries(archive, ids)?;
    let parts = plan::parts(&export, &entries)?;

    let wanted: BTreeSet<_> = parts.iter().flat_map(|part| part.paths.iter().cloned()).collect();
    let is_missing = |part: &&Part<'_>| part.paths.iter().any(|path| !present.contains(path));
    let missing: Vec<_> = parts.iter().filter(is_missing).collect();
    export.write_all(&missing)?;
    // Old files go last, so that a query never misses a row.
    let stale: Vec<_> = present.difference(&wanted).cloned().collect();
    let files_removed = stale.len();
    export.output.remove(stale)?;
    export.output.tidy(&TABLES)?;

    let files_written = missing.iter().map(|part| part.paths.len()).sum();
    Ok(ParquetReport {
        archive: key.to_string(),
        conversations: entries.len(),
        files_written,
        files_unchanged: wanted.len() - files_written,
        files_removed,
        masked: options.masker.count(),
    })
}

/// An export in progress.
struct Export<'a> {
    archive: &'a Queries,
    options: &'a ParquetOptions<'a>,
    maskers: Maskers,
    /// Stands for the archive without telling its host's name.
    key: Key,
    output: Output<'a>,
}

impl Export<'_> {
    /// Writes the parts side by side.
    fn write_all(&self, parts: &[&Part<'_>]) -> Result<()> {
        let (next, done) = (AtomicUsize::new(0), AtomicU64::new(0));
        let total = parts.iter().map(|part| part.weight).sum();
        let work = || -> Result<()> {
            while let Some(part) = parts.get(next.fetch_add(1, Relaxed)) {
                part.write(self).inspect_err(|_| next.store(parts.len(), Relaxed))?;
                let done = done.fetch_add(part.weight, Relaxed) + part.weight;
                self.archive.report(Progress::Counting { stage: "exporting", done, total });
            }
            Ok(())
        };
        // Not rayon's threads: one that holds the views could take up another part, and wait for itself.
        std::thread::scope(|scope| {
            let count = rayon::current_num_threads().clamp(2, MAX_WRITERS);
            let writers: Vec<_> = (0..count).map(|_| scope.spawn(work)).collect();
            writers
                .into_iter()
                .try_for_each(|it| it.join().unwrap_or_else(|it| std::panic::resume_unwind(it)))
        })
    }

    /// Its masker knows the secrets of the text that has been read by now.
    fn table<L: Line>(&self, path: &Path) -> Result<Table<'_, L>> {
        Table::new(self.output.create(path), self.maskers.current()?)
    }

    fn write_table<L: Line>(&self, path: &Path, lines: impl Iterator<Item = L>) -> Result<()> {
        let mut table = self.table(path)?;
        for line in lines {
            table.push(line)?;
        }
        table.finish()
    }
}

//! One archive's files in a folder or a bucket that others may share. A file appears whole or not at all.

use std::collections::BTreeSet;
use std::pin::Pin;
use std::sync::Arc;
use std::{fs, future};

use annals_model::event::Key;
use annals_query::{Error, Result};
use annals_remote::{Access, Location};
use annals_store::disk;
use futures_util::{StreamExt, TryStreamExt, stream};
use object_store::ObjectStore;
use object_store::buffered::BufWriter;
use object_store::path::Path;
use tokio::io::AsyncWrite;
use tokio::runtime::{Builder, Runtime};
use walkdir::WalkDir;

/// How many pieces of one file are on their way at a time.
const PIECES_IN_FLIGHT: usize = 2;
/// A file lies below its source and its month.
const DEPTH: usize = 3;

pub(super) struct Output<'a> {
    location: &'a Location,
    objects: Arc<dyn ObjectStore>,
    runtime: Runtime,
    /// Starts the names of the archive's own files.
    stem: String,
}

/// A file being written. Dropping it takes back what was sent.
pub(super) struct Upload<'a> {
    output: &'a Output<'a>,
    writer: BufWriter,
}

impl<'a> Output<'a> {
    pub(super) fn open(location: &'a Location, access: &Access, archive: Key) -> Result<Self> {
        let runtime = Builder::new_multi_thread().worker_threads(2).enable_all().build();
        let runtime = runtime.map_err(|cause| failed(location, &cause))?;
        Ok(Self { location, objects: location.open(access)?, runtime, stem: format!("{archive}-") })
    }

    /// The archive's own files in these tables.
    pub(super) fn list(&self, tables: &[&str]) -> Result<BTreeSet<Path>> {
        let is_own = |path: &Path| {
            path.parts_count() == 1 + DEPTH
                && path.filename().is_some_and(|name| self.ending(name) == Some(""))
        };
        let all = stream::iter(tables).flat_map(|&table| self.objects.list(Some(&table.into())));
        let own = all.map_ok(|it| it.location).try_filter(|path| future::ready(is_own(path)));
        self.wait(own.try_collect())
    }

    pub(super) fn create(&self, path: &Path) -> Upload<'_> {
        let writer = BufWriter::new(self.objects.clone(), path.clone());
        Upload { output: self, writer: writer.with_max_concurrency(PIECES_IN_FLIGHT) }
    }

    pub(super) fn remove(&self, paths: Vec<Path>) -> Result<()> {
        let removals = self.objects.delete_stream(stream::iter(paths).map(Ok).boxed());
        // Another run of the same export may have been first.
        let is_gone = |it: &Result<Path, _>| matches!(it, Err(object_store::Error::NotFound { .. }));
        self.wait(removals.filter(|it| future::ready(!is_gone(it))).try_for_each(|_| future::ready(Ok(()))))
    }

    /// Clears a folder of empty partitions, and of the `NAME#1` files of a killed run, which no listing shows.
    pub(super) fn tidy(&self, tables: &[&str]) -> Result<()> {
        let Location::Folder(folder) = self.location else { return Ok(()) };
        let walk =
            |table| WalkDir::new(folder.join(table)).min_depth(1).max_depth(DEPTH).contents_first(true);
        for entry in tables.iter().flat_map(walk).flatten() {
            let name = entry.file_name().to_string_lossy();
            if self.ending(&name).is_some_and(|ending| ending.starts_with('#')) {
                disk::remove(entry.path())?;
            } else if name.starts_with("source=") || name.starts_with("month=") {
                // This fails unless it is empty.
                drop(fs::remove_dir(entry.path()));
            }
        }
        Ok(())
    }

    /// What follows the extension, if the name is that of one of the archive's own files.
    fn ending<'n>(&self, name: &'n str) -> Option<&'n str> {
        Some(name.strip_prefix(&self.stem)?.split_once(".parquet")?.1)
    }

    fn wait<T, E: std::error::Error + 'static>(&self, work: impl Future<Output = Result<T, E>>) -> Result<T> {
        self.runtime.block_on(work).map_err(|cause| failed(self.location, &cause))
    }
}

impl Upload<'_> {
    pub(super) fn write(&mut self, bytes: Vec<u8>) -> Result<()> {
        self.output.wait(self.writer.put(bytes.into()))
    }

    pub(super) fn finish(mut self) -> Result<()> {
        self.output.wait(future::poll_fn(|context| Pin::new(&mut self.writer).poll_shutdown(context)))
    }

    pub(super) fn failed(&self, cause: &(dyn std::error::Error + 'static)) -> Error {
        failed(self.output.location, cause)
    }
}

impl Drop for Upload<'_> {
    fn drop(&mut self) {
        // This fails for a finished file, and leaves it.
        drop(self.output.wait(self.writer.abort()));
    }
}

fn failed(location: &Location, cause: &(dyn std::error::Error + 'static)) -> Error {
    location.failed(cause).into()
}

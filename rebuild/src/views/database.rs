//! Takes turns at fjall, which admits one process at a time.
//!
//! Whoever opens it holds the *turn* lock. A process that wants it holds the *queue* lock while it waits,
//! and a writer that sees this closes the database until it next needs it. So no reader waits for an import.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::{Arc, PoisonError, RwLock};
use std::time::{Duration, Instant};

use annals_store::{IoContext, Store, disk};
use fjall::config::CompressionPolicy;
use fjall::{AbstractTree, AnyTree, CompressionType, Keyspace, KeyspaceCreateOptions, SeqNo};
use lsm_tree::compaction::PullDown;
use tempfile::TempDir;

use super::files;
use crate::{Error, Result};

const TURN_LOCK: &str = "views.lock";
const QUEUE_LOCK: &str = "views-queue.lock";
const KEYSPACE: &str = "rows";
/// Ingestion has no back-pressure, and fjall cannot reopen a level of more than 255 runs.
const MAX_RUNS: usize = 8;
const LAST_LEVEL: u8 = 6;
const TABLE_SIZE: u64 = 64 << 20;
const QUEUE_POLL: Duration = Duration::from_millis(2);

/// How far a write merges the database's files.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Compaction {
    AsNeeded,
    /// Leaves no replaced row in them.
    Whole,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Access {
    Read,
    Write,
}

/// The right to open or replace the views.
pub(crate) struct Turn {
    _lock: Option<File>,
}

impl Turn {
    pub(crate) fn take(store: &Store) -> Result<Self> {
        let lock = |name| {
            let file = open_lock(store, name)?;
            file.iter().try_for_each(File::lock).context("lock", &store.folder().join(name))?;
            Ok::<_, Error>(file)
        };
        let _queue = lock(QUEUE_LOCK)?;
        Ok(Self { _lock: lock(TURN_LOCK)? })
    }

    /// Gives up unless whoever has the turn makes way within `patience`. It creates no file.
    pub(crate) fn take_within(store: &Store, patience: Duration) -> Option<Self> {
        let start = Instant::now();
        let lock = |name| {
            let file = File::open(store.folder().join(name)).ok()?;
            while file.try_lock().is_err() {
                (start.elapsed() < patience).then_some(())?;
                std::thread::sleep(QUEUE_POLL / 8);
            }
            Some(file)
        };
        let _queue = lock(QUEUE_LOCK)?;
        Some(Self { _lock: Some(lock(TURN_LOCK)?) })
    }
}

/// A read-only archive's lock files can be locked all the same, and one that has none has no writer.
fn open_lock(store: &Store, name: &str) -> Result<Option<File>> {
    let path = store.folder().join(name);
    match disk::open_private(&path).map_err(Error::from) {
        Err(error) if error.is_unwritable() => {
            Ok(disk::unless_missing(File::open(&path)).context("open", &path)?)
        }
        file => file.map(Some),
    }
}

/// Fields are dropped in this order, the turn last.
struct Open {
    keyspace: Keyspace,
    _database: fjall::Database,
    /// Where the database was opened, if it is read-only.
    copy: Option<TempDir>,
    _turn: Option<Turn>,
}

/// A fjall database that is opened when it is needed.
pub(super) struct Database {
    folder: PathBuf,
    /// The archive whose turn this needs. A database that is still being built needs none.
    shared: Option<Store>,
    open: Arc<RwLock<Option<Open>>>,
}

impl Database {
    pub(super) fn new(folder: PathBuf, shared: Option<&Store>) -> Self {
        Self { folder, shared: shared.cloned(), open: Arc::default() }
    }

    pub(super) fn folder(&self) -> &Path {
        &self.folder
    }

    /// From now on, closes the database whenever another process waits for it.
    pub(super) fn give_way(&self) -> Result<()> {
        let Some(store) = &self.shared else { return Ok(()) };
        let Some(queue) = open_lock(store, QUEUE_LOCK)? else { return Ok(()) };
        let open = Arc::downgrade(&self.open);
        std::thread::spawn(move || {
            while let Some(open) = open.upgrade() {
                if queue.try_lock().is_ok() {
                    drop(queue.unlock());
                } else if let Ok(mut open) = open.try_write() {
                    *open = None;
                }
                drop(open);
                std::thread::sleep(QUEUE_POLL);
            }
        });
        Ok(())
    }

    pub(super) fn with<T>(&self, work: impl FnOnce(&Keyspace) -> Result<T>) -> Result<T> {
        self.while_open(|open| work(&open.keyspace))
    }

    /// Runs `work` on the folder of the open database.
    pub(super) fn with_files<T>(&self, work: impl FnOnce(&Path) -> Result<T>) -> Result<T> {
        self.while_open(|open| work(&self.folder_of(open.copy.as_ref())))
    }

    fn while_open<T>(&self, work: impl FnOnce(&Open) -> Result<T>) -> Result<T> {
        if let Some(open) = &*self.open.read().unwrap_or_else(PoisonError::into_inner) {
            return work(open);
        }
        let mut slot = self.open.write().unwrap_or_else(PoisonError::into_inner);
        let open = slot.take().map_or_else(|| self.open(Access::Read), Ok)?;
        work(slot.insert(open))
    }

    /// Writes sorted rows all at once or not at all; a row of `None` is removed.
    ///
    /// Only ingestion is used: fjall reads its whole journal at every start, and keeps deleted values in it.
    pub(super) fn write(
        &self,
        rows: impl Iterator<Item = (Vec<u8>, Option<Vec<u8>>)>,
        compaction: Compaction,
    ) -> Result<()> {
        let mut slot = self.open.write().unwrap_or_else(PoisonError::into_inner);
        let open =
            slot.take().filter(|open| open.copy.is_none()).map_or_else(|| self.open(Access::Write), Ok)?;
        let keyspace = &slot.insert(open).keyspace;
        let write = || {
            let mut ingestion = keyspace.start_ingestion()?;
            for (key, row) in rows {
                match row {
                    Some(row) => ingestion.write(key, row)?,
                    None => ingestion.write_tombstone(key)?,
                }
            }
            ingestion.finish()?;
            if compaction == Compaction::Whole || keyspace.l0_table_count() > MAX_RUNS {
                Ok(compact(&keyspace.tree, compaction)?)
            } else {
                Ok(())
            }
        };
        write().map_err(|error| self.error(error))
    }

    pub(super) fn close(&self) {
        *self.open.write().unwrap_or_else(PoisonError::into_inner) = None;
    }

    pub(super) fn error(&self, error: fjall::Error) -> Error {
        match error {
            fjall::Error::Io(cause) | fjall::Error::Storage(fjall::LsmError::Io(cause)) => {
                Error::derived_io(&self.folder, cause)
            }
            other => Error::derived(&self.folder, other),
        }
    }

    fn open(&self, access: Access) -> Result<Open> {
        let turn = self.shared.as_ref().map(Turn::take).transpose()?;
        if self.folder.is_dir() {
            files::check_frame(&self.folder)?;
        } else if access == Access::Read {
            return Err(Error::derived(&self.folder, "it is missing"));
        }
        let open = match self.open_in(None) {
            Err(error) if error.is_unwritable() && access == Access::Read => {
                self.open_in(Some(files::copy(&self.folder)?))
            }
            open => open,
        };
        open.map(|open| Open { _turn: turn, ..open })
    }

    fn open_in(&self, copy: Option<TempDir>) -> Result<Open> {
        let builder = fjall::Database::builder(self.folder_of(copy.as_ref()));
        // With a worker, opening could start a compaction that closing would then wait for.
        let database = builder.worker_threads_unchecked(0).cache_size(8 << 20).open();
        let database = database.map_err(|error| self.error(error))?;
        let keyspace = database.keyspace(KEYSPACE, options).map_err(|error| self.error(error))?;
        Ok(Open { keyspace, _database: database, copy, _turn: None })
    }

    fn folder_of(&self, copy: Option<&TempDir>) -> PathBuf {
        copy.map_or_else(|| self.folder.clone(), |copy| copy.path().join(files::COPY))
    }
}

/// Merges the ingested runs into a level of recent rows, and that into the last one once it has grown.
/// Readers wait meanwhile, so most compactions must not rewrite everything.
fn compact(tree: &AnyTree, compaction: Compaction) -> lsm_tree::Result<()> {
    let settled = tree.current_version().level(LAST_LEVEL.into()).map_or(0, |level| level.size());
    // Nobody else has the database open, so no replaced row is still needed.
    if compaction == Compaction::Whole || tree.disk_space().saturating_sub(settled) > settled / 8 {
        tree.major_compact(TABLE_SIZE, SeqNo::MAX)
    } else {
        tree.compact(Arc::new(PullDown(0, LAST_LEVEL - 1)), SeqNo::MAX)
    }
}

/// fjall would leave the first levels uncompressed, and ingested rows stay there.
fn options() -> KeyspaceCreateOptions {
    KeyspaceCreateOptions::default()
        .data_block_compression_policy(CompressionPolicy::all(CompressionType::Lz4))
}

impl Drop for Database {
    fn drop(&mut self) {
        self.close();
    }
}

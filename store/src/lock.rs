//! One writer at a time. The system frees the lock of a process that dies.

use std::fs::{self, File, TryLockError};
use std::io::Write;
use std::path::{Path, PathBuf};

use crate::{IoContext, Result, Store, disk};

const WRITER_LOCK: &str = "writer.lock";

/// The right to change the archive.
///
/// Its file names the holder until [`Self::finish`], so one that is unlocked but not empty is the trace of
/// interrupted work.
#[derive(Debug)]
pub struct WriterLock {
    file: File,
    path: PathBuf,
}

impl WriterLock {
    /// Takes the lock for `job`. If another process holds it, calls `waiting` with its description and waits.
    pub fn take(store: &Store, job: &str, waiting: impl FnOnce(&str)) -> Result<Self> {
        if let Some(lock) = Self::try_take(store, job)? {
            return Ok(lock);
        }
        waiting(Self::holder(store).as_deref().unwrap_or("another annals process"));
        let path = store.folder().join(WRITER_LOCK);
        let mut file = open_waiting(&path)?;
        if disk::unshare(&file, &path)? {
            drop(file);
            file = open_waiting(&path)?;
        }
        Self { file, path }.sign(store, job)
    }

    /// Takes the lock for `job`, unless another process holds it.
    pub fn try_take(store: &Store, job: &str) -> Result<Option<Self>> {
        let path = store.folder().join(WRITER_LOCK);
        let Some(file) = open_if_free(&path)? else { return Ok(None) };
        let file = if disk::unshare(&file, &path)? {
            drop(file);
            open_if_free(&path)?
        } else {
            Some(file)
        };
        file.map(|file| Self { file, path }.sign(store, job)).transpose()
    }

    /// The process whose work is under way or was interrupted.
    pub fn holder(store: &Store) -> Option<String> {
        fs::read_to_string(store.folder().join(WRITER_LOCK)).ok().filter(|holder| !holder.is_empty())
    }

    /// Makes the holder's trace outlast a power cut, so that even a query finishes its work.
    pub fn sync_trace(store: &Store) -> Result<()> {
        let path = store.folder().join(WRITER_LOCK);
        disk::sync_file(&disk::open_private(&path)?).context("sync", &path)?;
        disk::sync_folder(store.folder())
    }

    /// Gives the lock back, with the work complete.
    pub fn finish(self) -> Result<()> {
        self.file.set_len(0).context("write", &self.path)
    }

    fn sign(mut self, store: &Store, job: &str) -> Result<Self> {
        if self.file.metadata().context("read", &self.path)?.len() > 0 {
            // Interrupted work may have named files without making the names durable, and this work builds on them.
            let folders = [store.raw_folder(), store.log_folder(), store.derived_folder()];
            folders.iter().try_for_each(|folder| disk::sync_tree(folder))?;
            disk::sync_folder(store.folder())?;
        }
        let holder = format!("`annals {job}` (process {})", std::process::id());
        let written =
            self.file.write_all(holder.as_bytes()).and_then(|()| self.file.set_len(holder.len() as u64));
        written.context("write", &self.path)?;
        Ok(self)
    }
}

fn open_waiting(path: &Path) -> Result<File> {
    let file = disk::open_private(path)?;
    file.lock().context("lock", path).map(|()| file)
}

fn open_if_free(path: &Path) -> Result<Option<File>> {
    let file = disk::open_private(path)?;
    match file.try_lock() {
        Ok(()) => Ok(Some(file)),
        Err(TryLockError::WouldBlock) => Ok(None),
        Err(TryLockError::Error(error)) => Err(error).context("lock", path),
    }
}

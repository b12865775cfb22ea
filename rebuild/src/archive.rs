//! The handle through which everything reads and changes an archive.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use annals_clients::{CLIENTS, Client};
use annals_store::log::Log;
use annals_store::{Store, WriterLock, disk};

use crate::pipeline::Update;
use crate::views::rows::{Mark, ONLY, VIEWS_VERSION};
use crate::views::{Derived, Views};
use crate::{Error, Result};

const MAX_ERASURES: usize = 3;
const REBUILD_POLL: Duration = Duration::from_millis(50);

/// An archive. It holds no lock and no open file between calls, so it is cheap to keep and to clone.
#[derive(Clone)]
pub struct Archive {
    pub store: Store,
    pub(crate) clients: &'static [&'static dyn Client],
    observer: Arc<dyn Fn(Progress<'_>) + Send + Sync>,
}

/// What a long call is doing.
#[derive(Clone, Copy, Debug)]
pub enum Progress<'a> {
    /// Another process holds the writer's lock.
    Waiting { holder: &'a str },
    /// The views are derived again, for this reason.
    Rebuilding { reason: &'a str },
    /// `done` of `total` bytes have been through the step that `stage` names, such as `storing`.
    Working { stage: &'static str, done: u64, total: u64 },
    /// The same, for a step that counts things other than bytes.
    Counting { stage: &'static str, done: u64, total: u64 },
}

/// The views at one moment. Other processes wait while it lives, so drop it before slow work.
pub struct Snapshot {
    pub views: Views,
    pub mark: Mark,
}

impl Archive {
    /// The archive in `folder`, which the first import creates.
    pub fn open(folder: &Path) -> Result<Self> {
        Ok(Self { store: Store::open(folder)?, clients: CLIENTS, observer: Arc::new(|_| {}) })
    }

    #[must_use]
    pub fn observed_by(self, observer: impl Fn(Progress<'_>) + Send + Sync + 'static) -> Self {
        Self { observer: Arc::new(observer), ..self }
    }

    /// The same archive as another set of parsers sees it.
    #[must_use]
    pub fn with_clients(self, clients: &'static [&'static dyn Client]) -> Self {
        Self { clients, ..self }
    }

    pub fn folder(&self) -> &Path {
        self.store.folder()
    }

    /// Whether anything was ever imported.
    pub fn exists(&self) -> bool {
        self.store.exists()
    }

    pub fn client(&self, source: &str) -> Result<&'static dyn Client> {
        let client = self.clients.iter().find(|client| client.id() == source);
        client.copied().ok_or_else(|| Error::UnknownSource(source.to_owned()))
    }

    pub fn report(&self, progress: Progress<'_>) {
        (self.observer)(progress);
    }

    /// Runs `query`, and again after mending whatever it finds missing, outdated or damaged in `derived/`.
    pub fn read<T>(&self, query: impl Fn(Snapshot) -> Result<T>) -> Result<T> {
        if !self.exists() {
            return query(Snapshot {
                views: Views::empty(&Derived::current(&self.store)),
                mark: Mark::default(),
            });
        }
        if WriterLock::holder(&self.store).is_some()
            && let Err(error) = self.write_unless_busy(None)
        {
            // What was complete before the interruption can still be read.
            tracing::warn!(%error, "could not finish interrupted work");
        }
        let mut was_rebuilt = false;
        loop {
            match self.snapshot().and_then(&query) {
                Err(error) if error.is_in_derived() && !was_rebuilt => {
                    // The failure may have come from a writer swapping files, which a second look would show.
                    was_rebuilt =
                        match self.write_unless_busy(Some(&|| self.snapshot().and_then(&query).err())) {
                            Err(cause) if cause.is_unwritable() => {
                                return Err(Error::Unmendable(Box::new([error, cause])));
                            }
                            result => result?,
                        };
                    if !was_rebuilt {
                        std::thread::sleep(REBUILD_POLL);
                    }
                }
                Err(error) if error.is_missing_pack() => return query(self.snapshot()?),
                result => return result,
            }
        }
    }

    /// Brings the views up to date, unless another process is writing. They are derived again if `failure`,
    /// asked under the lock, gives an error in them.
    fn write_unless_busy(&self, failure: Option<&dyn Fn() -> Option<Error>>) -> Result<bool> {
        let Some(lock) = WriterLock::try_take(&self.store, "index rebuild")? else { return Ok(false) };
        let failure = failure.and_then(|failure| failure()).filter(Error::is_in_derived);
        self.update(failure.map(|error| error.to_string()), |update| update.catch_up())?;
        Ok(lock.finish().map(|()| true)?)
    }

    pub fn snapshot(&self) -> Result<Snapshot> {
        let views = Views::current(&self.store);
        let mark: Mark = views.require(ONLY)?;
        if mark.version != VIEWS_VERSION {
            return Err(Error::derived(views.folder(), "it was made by another version of annals"));
        }
        Ok(Snapshot { views, mark })
    }

    /// Takes the writer's lock for `job`, creating the archive if need be.
    pub(crate) fn lock(&self, job: &str) -> Result<WriterLock> {
        self.store.create()?;
        let lock = self.wait_for_lock(job)?;
        if self.store.format_version()?.is_none() {
            self.store.write_format_version()?;
        }
        disk::remove_unfinished(&self.store.packs_folder())?;
        Ok(lock)
    }

    /// Takes the writer's lock, and leaves the archive as it is.
    pub(crate) fn wait_for_lock(&self, job: &str) -> Result<WriterLock> {
        Ok(WriterLock::take(&self.store, job, |holder| self.report(Progress::Waiting { holder }))?)
    }

    /// Runs `work` under the writer's lock, and again from fresh views if these turn out to be damaged.
    pub(crate) fn write<T>(&self, job: &str, work: impl FnMut(&mut Update<'_>) -> Result<T>) -> Result<T> {
        let lock = self.lock(job)?;
        let result = self.update(None, work)?;
        Ok(lock.finish().map(|()| result)?)
    }

    /// Like [`Self::write`], for the holder of the lock. With a `reason`, starts from fresh views.
    pub(crate) fn update<T>(
        &self,
        reason: Option<String>,
        mut work: impl FnMut(&mut Update<'_>) -> Result<T>,
    ) -> Result<T> {
        let mut result = match reason {
            Some(reason) => Err(Error::derived(&self.store.derived_folder(), reason)),
            None => Update::resume(self).and_then(|update| update.run(&mut work)),
        };
        if let Err(error) = &result
            && error.is_in_derived()
        {
            if !self.store.pack_names()?.is_empty() {
                let reason = match error {
                    Error::Derived { cause, .. } => cause.clone(),
                    other => other.to_string(),
                };
                self.report(Progress::Rebuilding { reason: &reason });
            }
            result = Update::afresh(self)?.run(&mut work);
        }
        // A pack from another machine may erase something and bring more to erase.
        for _ in 0..MAX_ERASURES {
            if matches!(result, Err(Error::Erased)) {
                result = Update::from_raw(self)?.run(&mut work);
            }
        }
        result
    }

    /// Makes `derived/` again from the log. Readers use the old one until the new one is complete.
    pub fn rebuild_index(&self) -> Result<Vec<crate::Remark>> {
        let lock = self.lock("index rebuild")?;
        let unreadable = self.update(Some("that was asked for".to_owned()), |update| {
            update.catch_up().map(|()| update.take_unreadable())
        })?;
        Ok(lock.finish().map(|()| unreadable)?)
    }
}

impl Snapshot {
    pub fn log(&self, store: &Store) -> Result<Log> {
        Ok(Log::open(store, self.mark.log_generation)?)
    }
}

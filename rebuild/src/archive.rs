//! The handle through which everything reads and changes an archive.

use std::io::BufRead;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use annals_clients::{CLIENTS, Client};
use annals_store::{
    Frames, Harm, Hash, PackWriter, Presence, Role, Store, StoredFile, Tombstone, Version, WriterLock, disk,
};

use crate::context::{Context, Observer};
use crate::damage::{self, Notes};
use crate::pipeline::Update;
use crate::views::rows::{FileRow, Holdings, Mark, ONLY};
pub use crate::views::snapshot::Snapshot;
use crate::views::{Derived, Views};
use crate::{Error, Progress, Result};

const REBUILD_POLL: Duration = Duration::from_millis(50);
/// Longer than the views are missing while fresh ones take their place.
const SWAP: Duration = Duration::from_millis(1);
/// Longer than most commits take.
const PATIENCE: Duration = Duration::from_millis(8);

/// An archive. It holds no lock and no open file between calls, so it is cheap to keep and to clone.
#[derive(Clone)]
pub struct Archive {
    pub store: Store,
    clients: &'static [&'static dyn Client],
    observer: Arc<Observer>,
    waits_for_writers: bool,
}

impl Archive {
    /// The archive in `folder`, which the first import creates.
    pub fn open(folder: &Path) -> Result<Self> {
        Ok(Self {
            store: Store::open(folder)?,
            clients: CLIENTS,
            observer: Arc::new(|_| {}),
            waits_for_writers: true,
        }
        .observed_by(|_| {}))
    }

    #[must_use]
    pub fn observed_by(self, observer: impl Fn(Progress<'_>) + Send + Sync + 'static) -> Self {
        let observer: Arc<Observer> = Arc::new(observer);
        let (store, told) = (self.store.clone(), observer.clone());
        let on_damage = move |pack, harm| {
            Notes::of(&store).add(pack, harm);
            told(Progress::Warning(&damage::remark(&store, pack, harm)));
        };
        Self { store: self.store.on_damage(on_damage), observer, ..self }
    }

    /// The same archive for a job that reports all damage itself.
    pub(crate) fn without_warnings(&self) -> Self {
        let observer = self.observer.clone();
        self.clone().observed_by(move |progress| {
            if !matches!(progress, Progress::Warning(_)) {
                observer(progress);
            }
        })
    }

    /// The same archive for a job that fails with [`Error::Busy`] rather than wait for another writer.
    #[must_use]
    pub fn without_waiting(self) -> Self {
        Self { waits_for_writers: false, ..self }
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
        self.context().client(source)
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
        Notes::of(&self.store).with(Harm::Lasting).for_each(|pack| self.store.report(pack, Harm::Lasting));
        let mut was_rebuilt = false;
        loop {
            let snapshot = self.snapshot();
            let mark = snapshot.as_ref().ok().map(|it| it.mark.clone());
            let has_moved_on =
                || mark.as_ref().is_some_and(|it| self.snapshot().is_ok_and(|now| now.mark != *it));
            match snapshot.and_then(&query) {
                // A commit has removed a log or a pack that the snapshot named.
                Err(error) if (error.is_in_derived() || error.is_missing_pack()) && has_moved_on() => {}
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

    /// Runs `query` if the views are sound, and no commit holds it up for long. It mends nothing.
    pub fn glance<T>(&self, query: impl Fn(&Views) -> Result<T>) -> Option<T> {
        let open = || Views::within(&self.store, PATIENCE / 2);
        let views = open().or_else(|_| {
            std::thread::sleep(SWAP);
            open()
        });
        let answer = views.and_then(Snapshot::of).and_then(|it| query(&it.views));
        answer.inspect_err(|error| tracing::debug!(%error, "the views cannot be read")).ok()
    }

    /// Brings the views up to date, unless another process is writing. They are derived again if `failure`,
    /// asked under the lock, gives an error in them.
    fn write_unless_busy(&self, failure: Option<&dyn Fn() -> Option<Error>>) -> Result<bool> {
        let Some(lock) = WriterLock::try_take(&self.store, "index rebuild")? else { return Ok(false) };
        let failure = failure.and_then(|failure| failure()).filter(Error::is_in_derived);
        self.update(failure.map(|error| error.to_string()), |update| update.catch_up())?;
        Ok(lock.finish().map(|()| true)?)
    }

    pub fn tombstones(&self) -> Result<Vec<Tombstone>> {
        let holdings = self.read(|snapshot| snapshot.views.get::<Holdings>(ONLY))?;
        Ok(Vec::from_iter(holdings.unwrap_or_default().tombstones))
    }

    pub fn snapshot(&self) -> Result<Snapshot> {
        Snapshot::take(&self.store)
    }

    /// Passes a version's bytes to `each`, and carries on from their new places if its packs are folded meanwhile.
    pub fn read_stored<E: From<Error>>(
        &self,
        mut file: StoredFile,
        version: &Version,
        frames: &Frames,
        mut each: impl FnMut(&[u8]) -> Result<(), E>,
    ) -> Result<(), E> {
        let (mut hasher, mut failed_at) = (blake3::Hasher::new(), None);
        loop {
            let mut content = file.content(frames, version, hasher.count());
            let error = loop {
                match content.fill_buf() {
                    Ok([]) if Hash::from(hasher.finalize()) == version.capture.hash => return Ok(()),
                    Ok([]) => break Error::from(annals_store::Error::Missing(version.capture.hash)),
                    Ok(bytes) => {
                        let length = bytes.len();
                        hasher.update(bytes);
                        each(bytes)?;
                        content.consume(length);
                    }
                    Err(error) => break annals_store::Error::from_read(error).into(),
                }
            };
            if !error.is_missing_pack() || failed_at.replace(hasher.count()) == Some(hasher.count()) {
                return Err(error.into());
            }
            let key = file.history.file.key();
            file = self.read(|snapshot| snapshot.views.get::<FileRow>(key.as_bytes()))?.ok_or(error)?.stored;
        }
    }

    pub(crate) fn context(&self) -> Context<'_> {
        Context { store: &self.store, clients: self.clients, observer: &*self.observer }
    }

    /// Takes the writer's lock for `job`, creating the archive if need be.
    pub(crate) fn lock(&self, job: &str) -> Result<WriterLock> {
        self.store.create()?;
        let lock = self.wait_for_lock(job)?;
        let was_damaged = self.store.format_version().is_err();
        self.store.raise_format_version()?;
        // Made here, so that no reader has to.
        self.store.id_key()?;
        if was_damaged {
            let remark =
                crate::Remark::new(&self.store.format_path(), "it was damaged, and has been written again");
            self.report(Progress::Warning(&remark));
        }
        disk::remove_unfinished(&self.store.raw_folder())?;
        disk::remove_unfinished(&self.store.packs_folder())?;
        Ok(lock)
    }

    /// Takes the writer's lock, and leaves the archive as it is.
    pub(crate) fn wait_for_lock(&self, job: &str) -> Result<WriterLock> {
        if !self.waits_for_writers {
            return WriterLock::try_take(&self.store, job)?.ok_or(Error::Busy);
        }
        let mut _queued = None;
        Ok(WriterLock::take(&self.store, job, |holder| {
            _queued = Presence::announce(&self.store, Role::Waiting);
            self.report(Progress::Waiting { holder });
        })?)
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
        work: impl FnMut(&mut Update<'_>) -> Result<T>,
    ) -> Result<T> {
        Update::run(self.context(), reason, work)
    }

    /// Makes the tombstones that `decide` gives durable, and erases what they bar.
    pub(crate) fn bury<T>(
        &self,
        job: &str,
        decide: impl Fn(&Update<'_>) -> Result<(Vec<Tombstone>, T)>,
    ) -> Result<T> {
        let lock = self.lock(job)?;
        // Once the tombstones are durable, any later command finishes the erasure.
        WriterLock::sync_trace(&self.store)?;
        // An earlier erasure must be complete even if there turns out to be nothing to decide.
        self.update(None, |update| update.catch_up())?;
        let result = self.update(None, |update| {
            update.catch_up()?;
            let (tombstones, result) = decide(update)?;
            if !tombstones.is_empty() {
                self.store.discard_damaged()?;
            }
            PackWriter::new(&self.store, PackWriter::FAST).finish_with(tombstones, Vec::new())?;
            Ok(result)
        })?;
        annals_remote::discard_incoming(&self.store)?;
        self.update(None, |update| update.catch_up())
            .map_err(|error| if error.is_in_raw() { Error::ErasureHeldUp(Box::new(error)) } else { error })?;
        Ok(lock.finish().map(|()| result)?)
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

//! Exchanges `raw/` with a folder or a bucket. `docs/sync.md` specifies what a remote holds.
//!
//! Each side packs its chunks, captures and tombstones as it likes, and only those that the other lacks move.

mod batch;
mod catalog;
mod contents;
mod error;
mod exchange;
mod key;
mod location;
mod memory;
mod objects;
mod remote;
mod shelf;
mod unlock;

use std::path::PathBuf;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};

pub use self::error::RemoteError;
pub use self::exchange::{Admitted, Exchange, Traffic};
pub use self::location::{Access, Location};
pub use self::remote::Remote;
pub use self::unlock::{Create, Unlock};
use crate::{Hash, Result, Store, disk};

const MAX_TRANSFERS: u64 = 12;
/// The bytes of packs under way. Each is in memory twice, with its ciphertext.
const IN_FLIGHT: u64 = 72 << 20;

/// How a remote is kept in shape.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// Packs below this size travel together, and objects below it are folded.
    pub small: u64,
    /// How many small objects may gather.
    pub small_objects: usize,
    /// How many objects one request lists.
    pub page: usize,
}

impl Default for Limits {
    fn default() -> Self {
        Self { small: 4 << 20, small_objects: 32, page: 1000 }
    }
}

/// What a sync is doing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    /// For another sync of the same archive.
    Waiting,
    /// It counts objects. The others count bytes.
    Comparing,
    Receiving,
    Sending,
}

/// Hears how much of a stage is done, and its total.
pub type Watch<'a> = &'a (dyn Fn(Stage, u64, u64) + Sync);

/// Removes the packs that an unfinished sync has fetched, which an erasure would otherwise miss.
pub fn discard_incoming(store: &Store) -> Result<()> {
    disk::remove(&incoming_folder(store))
}

fn incoming_folder(store: &Store) -> PathBuf {
    store.sync_folder().join("incoming")
}

/// Where an archive keeps what it knows of a remote.
fn folder_for(store: &Store, location: &Location) -> PathBuf {
    store.sync_folder().join(format!("{:.16}", Hash::of(location.to_string().as_bytes())))
}

/// Adds up the progress of parallel work.
struct Tally<'a> {
    watch: Watch<'a>,
    stage: Stage,
    done: Mutex<u64>,
    total: u64,
}

impl<'a> Tally<'a> {
    fn new(watch: Watch<'a>, stage: Stage, total: u64) -> Self {
        watch(stage, 0, total);
        Self { watch, stage, done: Mutex::new(0), total }
    }

    fn add(&self, more: u64) {
        let mut done = self.done.lock().unwrap_or_else(std::sync::PoisonError::into_inner);
        *done += more;
        (self.watch)(self.stage, *done, self.total);
    }
}

/// The results of `work`, in any order. It waits for the network, so it has threads of its own.
fn in_parallel<T: Sync, R: Send>(
    jobs: &[T],
    size: impl Fn(&T) -> u64,
    work: impl Fn(&T) -> Result<R> + Sync,
) -> Result<Vec<R>> {
    let largest = jobs.iter().map(size).fold(1, u64::max);
    let transfers = (IN_FLIGHT / largest).clamp(1, MAX_TRANSFERS) as usize;
    let next = AtomicUsize::new(0);
    let worker = || {
        let results = std::iter::from_fn(|| jobs.get(next.fetch_add(1, Ordering::Relaxed))).map(&work);
        results.collect::<Result<Vec<_>>>().inspect_err(|_| next.store(jobs.len(), Ordering::Relaxed))
    };
    std::thread::scope(|scope| {
        let workers: Vec<_> = jobs.iter().take(transfers).map(|_| scope.spawn(worker)).collect();
        let mut results = Vec::new();
        for worker in workers {
            results.extend(worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?);
        }
        Ok(results)
    })
}

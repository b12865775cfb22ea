//! Runs transfers side by side, within a bound on memory.

use std::sync::atomic::{AtomicUsize, Ordering};

use crate::error::Result;

const MAX_TRANSFERS: u64 = 12;
/// The bytes of packs under way. Each is in memory twice, with its ciphertext.
const IN_FLIGHT: u64 = 72 << 20;

/// The results of `work`, in any order. It waits for the network, so it has threads of its own.
pub(crate) fn in_parallel<T: Sync, R: Send>(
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

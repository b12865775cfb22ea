//! How many seeded cases a test tries, and which.

use std::fmt::Display;

use fastrand::Rng;

fn setting(name: &str) -> Option<u64> {
    std::env::var(name).ok().map(|value| value.parse().unwrap())
}

pub(crate) fn random() -> Rng {
    Rng::with_seed(setting("ANNALS_FAULT_SEED").unwrap_or(1))
}

/// How many cases to try where a quick run tries `quick`.
pub(crate) fn effort(quick: usize) -> usize {
    quick * setting("ANNALS_FAULT_EFFORT").unwrap_or(1) as usize
}

/// Names a case if its test fails.
pub(crate) struct Trying<T: Display>(pub T);

impl<T: Display> Drop for Trying<T> {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("the failing case: {}", self.0);
        }
    }
}

//! Faults of the machine, thrown at the real binary. `docs/reliability.md` says what each test promises.
//!
//! Each test tries a seeded sample of its cases: `ANNALS_FAULT_EFFORT` multiplies their number, and
//! `ANNALS_FAULT_SEED` picks others.
#![cfg(target_os = "linux")]
#![allow(clippy::unwrap_used)]

mod crashes;
mod damage;
mod disk;
mod fuzz;
#[allow(dead_code)]
#[path = "../cli/home.rs"]
mod home;
mod limits;
mod mutate;
mod scene;
mod stepper;
mod surroundings;

use std::fmt::Display;

use fastrand::Rng;

fn setting(name: &str) -> Option<u64> {
    std::env::var(name).ok().map(|value| value.parse().unwrap())
}

fn random() -> Rng {
    Rng::with_seed(setting("ANNALS_FAULT_SEED").unwrap_or(1))
}

/// How many cases to try where a quick run tries `quick`.
fn effort(quick: usize) -> usize {
    quick * setting("ANNALS_FAULT_EFFORT").unwrap_or(1) as usize
}

/// Runs `check` on a sample of `cases`, each named in what a failure prints, and says how many that were.
fn try_some<T: Display>(what: &str, mut cases: Vec<T>, quick: usize, mut check: impl FnMut(&T)) {
    let all = cases.len();
    assert!(all > 0, "no {what}");
    random().shuffle(&mut cases);
    cases.truncate(effort(quick));
    for case in &cases {
        let _trying = Trying(case);
        check(case);
    }
    eprintln!("{what}: {} of {all}", cases.len());
}

/// Names a case if its test fails.
struct Trying<T: Display>(T);

impl<T: Display> Drop for Trying<T> {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("the failing case: {}", self.0);
        }
    }
}

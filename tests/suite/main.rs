//! The promises that hold for every client, each tried on every client's home in `fixtures/homes/`.
//!
//! A client joins by adding its home: see `fixtures/README.md`. `ANNALS_FAULT_EFFORT` multiplies the number
//! of seeded cases, and `ANNALS_FAULT_SEED` picks others. `ANNALS_SUITE_CLIENTS=pi,codex` tries only those.
#![allow(clippy::unwrap_used)]

mod bytes;
#[path = "../common/decoded.rs"]
mod decoded;
mod determinism;
mod fixture;
mod fuzz;
mod machine;
#[path = "../common/mutate.rs"]
mod mutate;
#[path = "../common/objects.rs"]
mod objects;
mod privacy;
mod reading;
mod redaction;
#[path = "../common/trials.rs"]
mod trials;
mod writer;

//! Migrations between scratch homes, through the crate's own interface.
#![allow(clippy::unwrap_used, reason = "a test that cannot set itself up should stop")]

mod home;
mod hooks;
mod plugins;
mod prompts;
mod safety;
mod servers;
mod sessions;
mod undo;

//! Finds the clients' history files, captures them, and reads their bytes into typed events.
//!
//! Each client is a folder in `clients/` that implements [`Client`]. Parsing is a pure function of one
//! record and its file's path, so it can start at any record, run in parallel and be repeated for display.
//! Whatever needs several records (branches, forks, running totals) happens in [`Client::assemble`].

pub mod capture;
mod client;
mod clients;
pub mod content;
pub mod discover;
pub mod event;
mod homes;
mod json;
pub mod read;
pub mod rows;
#[cfg(test)]
mod testing;
pub mod thread;

pub use client::{Client, Encoding, FileKind, Framing, Grouping, Root, Skip};
pub use clients::{CLIENTS, client};
pub use homes::Homes;

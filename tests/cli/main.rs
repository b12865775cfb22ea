//! Tests that drive the real binary, each in a scratch home with a cleared environment.
#![allow(clippy::unwrap_used)]

mod compact;
mod exclude;
mod export;
mod forget;
mod home;
mod import;
mod mcp;
mod migrate;
mod read;
mod rebuild;
mod restore;
mod search;
mod service;
mod usage;
mod watch;

//! Tests that drive the real binary, each in a scratch home with a cleared environment.
#![allow(clippy::unwrap_used)]

mod compact;
mod concurrency;
mod exclude;
mod export;
mod forget;
mod home;
mod import;
mod mcp;
mod migrate;
mod parquet;
mod read;
mod rebuild;
mod restore;
mod search;
mod service;
mod sources;
mod usage;
mod verify;
mod watch;

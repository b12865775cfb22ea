//! Tests that drive the real binary, each in a scratch home with a cleared environment.
#![allow(clippy::unwrap_used)]

mod compact;
mod concurrency;
mod convergence;
mod exclude;
mod export;
mod filters;
mod forget;
mod formats;
mod home;
mod import;
mod losses;
mod mcp;
mod migrate;
mod mirrored;
mod parity;
mod parquet;
mod plain_bucket;
mod read;
mod rebuild;
mod redact;
mod reference;
mod remote;
mod restore;
mod s3;
mod search;
mod secrets;
mod serve;
mod service;
mod sources;
mod sync;
mod unknown_source;
mod usage;
mod verify;
mod watch;

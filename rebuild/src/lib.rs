//! The views, search index and queries of an archive.

pub mod config;
pub mod markup;
pub mod prices;
pub mod search;
pub mod secrets;

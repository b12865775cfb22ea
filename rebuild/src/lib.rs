//! The views, search index and queries of an archive.

pub mod search;

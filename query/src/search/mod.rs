//! Searches the archive's messages.

mod hits;
mod origins;

pub use annals_search::{Hide, Mask, Query, Snippet};

pub use self::hits::{Hit, Hits, Search};

//! Searches the archive's messages.

mod authors;
mod hits;
mod origins;

pub use annals_search::{Hide, Mask, Query, Rules, Snippet};

pub use self::hits::{Hit, Hits, Search};

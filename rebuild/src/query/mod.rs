//! Questions to the views. None of them waits for an import.

pub(crate) mod events;
pub(crate) mod files;
pub(crate) mod filter;
mod join;
pub(crate) mod list;
pub(crate) mod lookup;
pub(crate) mod revision;
pub(crate) mod status;
pub(crate) mod transcript;

//! Which remotes hold the whole archive, by what it remembers. No remote is asked.

use annals_store::{Millis, Store};
use serde::Serialize;

use crate::error::Result;
use crate::known::known_remotes;
use crate::memory::{Memory, hash_of_names};

/// A remote that held all of the archive at the end of a sync.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct FullCopy {
    pub remote: String,
    /// It has all that was archived before this.
    pub synced_at: Millis,
    /// `raw/` has not changed since.
    pub is_current: bool,
}

/// Newest first. It reads two small files for each remote, and the names of the packs.
pub fn full_copies(store: &Store) -> Result<Vec<FullCopy>> {
    let (mut copies, packs) = (Vec::new(), hash_of_names(&store.pack_names()?));
    for location in known_remotes(store)? {
        copies.extend(Memory::read(store, &location).complete.map(|it| FullCopy {
            remote: location.to_string(),
            synced_at: it.time,
            is_current: it.packs == packs,
        }));
    }
    copies.sort_by_key(|it| std::cmp::Reverse(it.synced_at));
    Ok(copies)
}

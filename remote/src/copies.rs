//! Which remotes hold the whole archive, by what it remembers. No remote is asked.

use annals_store::{Millis, Store};
use serde::Serialize;

use crate::error::Result;
use crate::folders::absence_path;
use crate::known::known_remotes;
use crate::memory::{Memory, hash_of_names};

/// A remote that held all of the archive at the end of a sync.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct FullCopy {
    pub remote: String,
    /// It has all that was archived before this.
    pub synced_at: Millis,
    /// `raw/` has not changed since, and the remote is neither absent nor damaged.
    pub is_current: bool,
    /// The last sync found no archive there. Its disk may only be unplugged.
    pub is_absent: bool,
    /// A sync found an object there damaged or gone, and none has made up for that yet.
    pub is_damaged: bool,
}

impl FullCopy {
    /// Why it is not current, in words for the user.
    pub fn caveat(&self) -> Option<&'static str> {
        if self.is_absent {
            return Some("the last sync did not find it");
        }
        if self.is_damaged {
            return Some("the last sync found it damaged");
        }
        (!self.is_current).then_some("the archive has changed since")
    }
}

/// Newest first, and absent or damaged ones last. It reads two small files for each remote, and the names of the packs.
pub fn full_copies(store: &Store) -> Result<Vec<FullCopy>> {
    let (mut copies, packs) = (Vec::new(), hash_of_names(&store.pack_names()?));
    for location in known_remotes(store)? {
        let is_absent = absence_path(store, &location).exists();
        let Memory { complete, falls_short: is_damaged, .. } = Memory::read(store, &location);
        copies.extend(complete.map(|it| FullCopy {
            remote: location.to_string(),
            synced_at: it.time,
            is_current: it.packs == packs && !is_absent && !is_damaged,
            is_absent,
            is_damaged,
        }));
    }
    copies.sort_by_key(|it| (it.is_absent || it.is_damaged, std::cmp::Reverse(it.synced_at)));
    Ok(copies)
}

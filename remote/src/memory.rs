//! What an archive remembers of its last sync with a remote. Losing it costs only time.

use std::fs;
use std::path::Path;

use annals_model::hash::Item;
use annals_store::{Hash, IoContext, Millis, Result, disk};
use serde::{Deserialize, Serialize};

use crate::objects::Listing;

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Memory {
    /// The set of tombstones that the remote had when this archive first looked.
    pub first_tombstones: Option<Item>,
    pub agreed: Option<Agreed>,
}

/// A state of both sides in which there was nothing to do.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) struct Agreed {
    pub listing: Hash,
    pub packs: Hash,
    pub objects: usize,
    pub stranded: u64,
    pub time: Millis,
}

impl Memory {
    pub(crate) fn read(path: &Path) -> Self {
        fs::read(path).ok().and_then(|json| serde_json::from_slice(&json).ok()).unwrap_or_default()
    }

    pub(crate) fn write(&self, path: &Path) -> Result<()> {
        disk::publish(path, &serde_json::to_vec(self).map_err(std::io::Error::from).context("write", path)?)
    }
}

pub(crate) fn hash_of_listing(listing: &Listing) -> Hash {
    Hash::of(listing.iter().map(|(name, size)| format!("{name} {size}\n")).collect::<String>().as_bytes())
}

pub(crate) fn hash_of_names(names: &[Hash]) -> Hash {
    Hash::of(&names.iter().flat_map(|name| *name.as_bytes()).collect::<Vec<_>>())
}

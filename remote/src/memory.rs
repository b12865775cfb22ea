//! What an archive remembers of its syncs with a remote. Losing it costs only time.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::PathBuf;

use annals_model::hash::Item;
use annals_store::{Hash, IoContext, Millis, Result, Store, disk};
use serde::{Deserialize, Serialize};

use crate::deletion::Evidence;
use crate::folders::folder_for;
use crate::location::Location;
use crate::objects::Listing;

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Memory {
    #[serde(skip)]
    path: PathBuf,
    #[serde(flatten)]
    pub evidence: Evidence,
    pub agreed: Option<Agreed>,
    /// The last time that the remote had everything.
    pub complete: Option<Stock>,
    /// It was found to have lost some of that since.
    pub falls_short: bool,
    pub seen: BTreeMap<Hash, Seen>,
    /// The sources whose files the archive could hold against its tombstones.
    pub sources: BTreeSet<String>,
    /// A pack whose file is newer than this is checked against its name.
    pub checked: Option<Millis>,
    /// The packs that were damaged or missing.
    pub damaged: BTreeSet<Hash>,
}

/// An object as it was listed.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) struct Seen {
    pub size: u64,
    pub stamp: Option<Item>,
    /// When it was first seen, or last read whole.
    pub trusted: Millis,
}

/// The archive's packs at one time.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Stock {
    pub packs: Hash,
    pub time: Millis,
}

/// A state of both sides in which there was nothing to do.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Agreed {
    pub listing: Hash,
    pub packs: Hash,
    pub objects: usize,
    pub stranded: u64,
    #[serde(default)]
    pub withheld: u64,
    #[serde(default)]
    pub spared: u64,
    pub time: Millis,
}

impl Memory {
    pub(crate) fn read(store: &Store, location: &Location) -> Self {
        let path = folder_for(store, location).join("state");
        let memory = fs::read(&path).ok().and_then(|json| serde_json::from_slice(&json).ok());
        Self { path, ..memory.unwrap_or_default() }
    }

    pub(crate) fn write(&self) -> Result<()> {
        let json = serde_json::to_vec(self).map_err(std::io::Error::from).context("write", &self.path)?;
        disk::publish(&self.path, &json)
    }
}

pub(crate) fn hash_of_listing(listing: &Listing) -> Hash {
    Hash::of(listing.iter().map(|(name, size)| format!("{name} {size}\n")).collect::<String>().as_bytes())
}

pub(crate) fn hash_of_names(names: &[Hash]) -> Hash {
    Hash::of(&names.iter().flat_map(|name| *name.as_bytes()).collect::<Vec<_>>())
}

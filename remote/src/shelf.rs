//! The packs in a folder, by what they hold.

use std::collections::BTreeMap;
use std::fs::File;
use std::path::PathBuf;

use annals_store::{Error, Hash, IoContext, Pack, Result, Store, disk};
use rayon::prelude::*;

use crate::batch::Batch;
use crate::contents::{Contents, Items};

/// About what a capture or a tombstone takes in a manifest.
const RECORD_WEIGHT: u64 = 100;

/// The packs of an archive, or those that wait to enter one.
pub(crate) struct Shelf {
    pub store: Store,
    packs: BTreeMap<Hash, Shelved>,
}

struct Shelved {
    contents: Contents,
    /// About the compressed size of each chunk.
    weights: Vec<u64>,
    /// Whether it speaks of other packs, which would mean something else in another archive.
    names_others: bool,
}

impl Shelf {
    pub(crate) fn new(store: Store) -> Self {
        Self { store, packs: BTreeMap::new() }
    }

    /// Looks at the folder again. A pack whose manifest is damaged counts as absent, so the remote fills in.
    pub(crate) fn refresh(&mut self) -> Result<()> {
        let names = self.store.pack_names()?;
        self.packs.retain(|name, _| names.binary_search(name).is_ok());
        let new = names.into_par_iter().filter(|name| !self.packs.contains_key(name));
        let new = new.map(|name| Ok(Shelved::read(self.store.pack_path(name), name)?.map(|it| (name, it))));
        let new: Vec<_> = new.collect::<Result<_>>()?;
        self.packs.extend(new.into_iter().flatten());
        Ok(())
    }

    pub(crate) fn has(&self, pack: Hash) -> bool {
        self.packs.contains_key(&pack)
    }

    pub(crate) fn contents(&self) -> impl Iterator<Item = &Contents> + Clone {
        self.packs.values().map(|pack| &pack.contents)
    }

    pub(crate) fn items(&self) -> Items {
        self.contents().flat_map(Contents::items).collect()
    }

    /// Takes the items that are here out of `wanted`, into batches that end once they pass `size`.
    pub(crate) fn batches(&self, wanted: &mut Items, size: u64) -> Vec<Batch> {
        let (mut batches, mut open) = (Vec::new(), Batch::default());
        for (&name, pack) in &self.packs {
            let weights = pack.weights.iter().copied().chain(std::iter::repeat(RECORD_WEIGHT));
            let taken = pack.contents.items().zip(weights).filter(|(item, _)| wanted.remove(item));
            let (items, weights): (Items, Vec<_>) = taken.unzip();
            if items.is_empty() {
                continue;
            }
            let is_whole = !pack.names_others && items.len() == pack.contents.items().count();
            let has_tombstones = pack.contents.tombstones.iter().any(|it| items.contains(it));
            let batch =
                Batch { packs: vec![name], items, weight: weights.iter().sum(), is_whole, has_tombstones };
            if batch.weight >= size {
                batches.push(batch);
            } else {
                open.absorb(batch);
                batches.extend((open.weight >= size).then(|| std::mem::take(&mut open)));
            }
        }
        batches.extend((!open.packs.is_empty()).then_some(open));
        batches
    }
}

impl Shelved {
    fn read(path: PathBuf, name: Hash) -> Result<Option<Self>> {
        let Some(file) = disk::unless_missing(File::open(&path)).context("open", &path)? else {
            return Ok(None);
        };
        let manifest = match Pack::read_from(file, name, &path) {
            Err(Error::Damaged { .. }) => return Ok(None),
            pack => pack?.manifest,
        };
        let weights = manifest.frames.iter().flat_map(|frame| {
            let plain = frame.chunks.iter().map(|(_, length)| u64::from(*length)).sum::<u64>().max(1);
            frame.chunks.iter().map(move |(_, length)| u64::from(*length) * u64::from(frame.size) / plain)
        });
        Ok(Some(Self {
            contents: Contents::of(&manifest),
            weights: weights.collect(),
            names_others: !manifest.replaces.is_empty() || !manifest.siblings.is_empty() || manifest.erases,
        }))
    }
}

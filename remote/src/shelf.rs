//! The packs in a folder, by what they hold.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io::Cursor;

use annals_model::hash::Item;
use annals_store::{Error, Hash, IoContext, Millis, Pack, Result, Store, disk, names, read_pack};
use rayon::prelude::*;

use crate::batch::Batch;
use crate::contents::{Contents, Items, Link, capture_item};

/// About what a capture or a tombstone takes in a manifest.
const RECORD_WEIGHT: u64 = 100;

/// The packs of an archive, or those that wait to enter one.
pub(crate) struct Shelf {
    pub store: Store,
    /// The sources that this annals can read.
    pub sources: BTreeSet<String>,
    /// These count as absent, so the remote fills in.
    pub damaged: BTreeSet<Hash>,
    packs: BTreeMap<Hash, Shelved>,
}

struct Shelved {
    contents: Contents,
    /// About the compressed size of each chunk.
    weights: Vec<u64>,
    /// Whether it speaks of other packs, which would mean something else in another archive.
    names_others: bool,
    has_escaped_names: bool,
    /// Its captures of sources that this annals cannot read.
    foreign: Vec<Item>,
}

impl Shelf {
    pub(crate) fn new(store: Store, sources: BTreeSet<String>) -> Self {
        Self { store, sources, damaged: BTreeSet::new(), packs: BTreeMap::new() }
    }

    /// Looks at the folder again, where damaged packs may have been mended.
    pub(crate) fn refresh(&mut self) -> Result<()> {
        let suspects = std::mem::take(&mut self.damaged);
        self.check(suspects)?;
        let names = self.store.pack_names()?;
        self.packs.retain(|name, _| names.binary_search(name).is_ok());
        let new =
            names.into_par_iter().filter(|it| !self.packs.contains_key(it) && !self.damaged.contains(it));
        for (name, pack) in new.map(|name| (name, self.read(name))).collect::<Vec<_>>() {
            match pack {
                Err(Error::Damaged { .. }) => _ = self.damaged.insert(name),
                pack => self.packs.extend(pack?.map(|pack| (name, pack))),
            }
        }
        Ok(())
    }

    /// Holds these packs against their names. One that its parity makes up for passes.
    pub(crate) fn check(&mut self, names: impl IntoIterator<Item = Hash>) -> Result<()> {
        for name in names.into_iter().filter(|&name| self.store.pack_path(name).exists()) {
            match read_pack(&self.store, name) {
                Err(Error::Damaged { .. }) => {
                    self.packs.remove(&name);
                    self.damaged.insert(name);
                }
                Err(error) if !error.is_loss() => return Err(error),
                _ => {}
            }
        }
        Ok(())
    }

    /// The packs whose files were written after `time`.
    pub(crate) fn written_since(&self, time: Millis) -> Result<Vec<Hash>> {
        let written = |name: Hash| self.store.pack_path(name).metadata().and_then(|it| it.modified());
        let mut names = self.store.pack_names()?;
        names.retain(|&name| written(name).is_ok_and(|it| Millis::from(it) > time));
        Ok(names)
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

    pub(crate) fn links(&self) -> impl Iterator<Item = &Link> {
        self.contents().flat_map(|it| &it.captures)
    }

    pub(crate) fn has_tombstones(&self) -> bool {
        self.contents().any(|it| !it.tombstones.is_empty())
    }

    pub(crate) fn has_escaped_names(&self) -> bool {
        self.packs.values().any(|pack| pack.has_escaped_names)
    }

    pub(crate) fn knows_all(&self, sources: &BTreeSet<String>) -> bool {
        sources.is_subset(&self.sources)
    }

    /// The captures and chunks that a tombstone may bar without this annals being able to tell.
    pub(crate) fn unjudged(&self) -> Items {
        let mut items: Items = self.packs.values().flat_map(|pack| &pack.foreign).copied().collect();
        if items.is_empty() || !self.has_tombstones() {
            return Items::default();
        }
        let (foreign, judged): (Vec<_>, Vec<_>) = self.links().partition(|link| items.contains(&link.item));
        items.extend(foreign.iter().flat_map(|link| &link.chunks));
        judged.iter().flat_map(|link| &link.chunks).for_each(|chunk| _ = items.remove(chunk));
        items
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

    fn read(&self, name: Hash) -> Result<Option<Shelved>> {
        let path = self.store.pack_path(name);
        let Some(file) = disk::unless_missing(File::open(&path)).context("open", &path)? else {
            return Ok(None);
        };
        let Pack { manifest, .. } = Pack::read_from(file, name, &path)
            .or_else(|_| Pack::read_from(Cursor::new(read_pack(&self.store, name)?), name, &path))?;
        let foreign = manifest.files.iter().filter(|it| !self.sources.contains(&it.file.source));
        let foreign = foreign.flat_map(|it| {
            it.captures.iter().map(|capture| capture_item(capture.id(it.file.key()), capture))
        });
        let weights = manifest.frames.iter().flat_map(|frame| {
            let plain = frame.chunks.iter().map(|(_, length)| u64::from(*length)).sum::<u64>().max(1);
            frame.chunks.iter().map(move |(_, length)| u64::from(*length) * u64::from(frame.size) / plain)
        });
        let mut paths = manifest.files.iter().flat_map(|it| [&it.file.root, &it.file.in_home, &it.file.path]);
        Ok(Some(Shelved {
            has_escaped_names: paths.any(|path| names::has_escapes(path)),
            foreign: foreign.collect(),
            contents: Contents::of(&manifest),
            weights: weights.collect(),
            names_others: !manifest.replaces.is_empty() || !manifest.siblings.is_empty() || manifest.erases,
        }))
    }
}

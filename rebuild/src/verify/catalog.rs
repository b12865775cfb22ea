//! Checks each pack against its name, and knows where every manifest can still be read.

use std::collections::{BTreeMap, BTreeSet};

use annals_store::mend::{is_pack_sound, is_parity_sound};
use annals_store::{
    FileKey, Frames, Hash, Manifest, Pack, Place, Store, read_pack, read_what_is_left, salvage,
};
use rayon::prelude::*;

use super::log::LogCheck;
use crate::entry::Entry;
use crate::error::unless_damaged;
use crate::{Archive, Progress, Result};

/// How many packs are checked at a time.
const STEP: usize = 64;

/// The packs that an archive should have. Manifests are read again when needed, which bounds the memory.
pub(super) struct Catalog {
    store: Store,
    log: LogCheck,
    /// The sound packs that no other has replaced.
    sound: BTreeSet<Hash>,
    damaged: BTreeMap<Hash, DamagedPack>,
    pub replaced: BTreeSet<Hash>,
    /// How many chunks, captures and parts the manifests list.
    pub items: usize,
}

pub(super) struct DamagedPack {
    pub name: Hash,
    pub cause: String,
    pub is_mendable: bool,
    /// The files whose captures only the log still describes.
    pub undescribed: Vec<FileKey>,
    /// Where the frames start that cannot be read.
    bad_frames: BTreeSet<u64>,
}

impl Catalog {
    /// Checks the packs on disk, and those that are `known` from elsewhere.
    pub(super) fn survey(archive: &Archive, mut known: BTreeSet<Hash>, log: LogCheck) -> Result<Self> {
        let store = archive.store.clone();
        known.extend(store.known_packs()?);
        let (sound, damaged, replaced, items) = Default::default();
        let mut catalog = Self { store, log, sound, damaged, replaced, items };
        let mut replacements = Vec::new();
        for (step, names) in Vec::from_iter(&known).chunks(STEP).enumerate() {
            let (done, total) = ((step * STEP) as u64, known.len() as u64);
            archive.report(Progress::Counting { stage: "checking packs", done, total });
            let check = |name: &&Hash| {
                let manifest = catalog.manifest(**name)?.unwrap_or_default();
                let damage = catalog.check(**name, &manifest)?;
                Ok((**name, damage, items_in(&manifest), (manifest.siblings, manifest.replaces)))
            };
            for (name, damage, items, replacement) in
                names.par_iter().map(check).collect::<Result<Vec<_>>>()?
            {
                catalog.items += items;
                replacements.push(replacement);
                match damage {
                    Some(damage) => _ = catalog.damaged.insert(name, damage),
                    None => _ = catalog.sound.insert(name),
                }
            }
        }
        let named: BTreeSet<_> = replacements.iter().flat_map(|(_, replaces)| replaces).collect();
        for (siblings, replaces) in &replacements {
            if siblings.iter().all(|sibling| known.contains(sibling) || named.contains(sibling)) {
                catalog.replaced.extend(replaces.iter().filter(|it| !siblings.contains(it)));
            }
        }
        catalog.sound.retain(|name| !catalog.replaced.contains(name));
        catalog.damaged.retain(|name, _| !catalog.replaced.contains(name));
        Ok(catalog)
    }

    pub(super) fn count(&self) -> u64 {
        (self.sound.len() + self.damaged.len()) as u64
    }

    pub(super) fn damaged(&self) -> impl Iterator<Item = &DamagedPack> {
        self.damaged.values()
    }

    /// The packs in use, sound or not, as far as their manifests survive.
    pub(super) fn packs(&self) -> impl Iterator<Item = Result<Pack>> {
        let pack = |&name| Ok(self.manifest(name)?.map(|manifest| Pack { name, manifest }));
        self.sound.iter().chain(self.damaged.keys()).map(pack).filter_map(Result::transpose)
    }

    pub(super) fn is_sound(&self, pack: Hash) -> bool {
        self.sound.contains(&pack)
    }

    pub(super) fn is_readable(&self, place: &Place) -> bool {
        self.damaged.get(&place.pack).is_none_or(|pack| !pack.bad_frames.contains(&place.frame_start))
    }

    /// A pack's own manifest, or else the copy in its parity or in the log.
    pub(super) fn manifest(&self, name: Hash) -> Result<Option<Manifest>> {
        if let Ok(pack) = unless_damaged(Pack::read(&self.store, name))? {
            return Ok(Some(pack.manifest));
        }
        if let (Some(log), Some(&at)) = (&self.log.log, self.log.packs.get(&name)) {
            return Ok(Entry::open_pack(&log.sealed(at)?).flatten().map(|pack| pack.manifest));
        }
        Ok(salvage::manifest(&read_what_is_left(&self.store.pack_path(name)).unwrap_or_default()))
    }

    /// The sound packs whose parity is damaged. Missing parity is no damage: the next writer makes it.
    pub(super) fn damaged_parity(&self) -> Result<Vec<Hash>> {
        let check =
            |name| Ok((unless_damaged(is_parity_sound(&self.store, name))? != Ok(true)).then_some(name));
        let names = self.store.parity_names()?.into_par_iter().filter(|name| self.is_sound(*name));
        names.filter_map(|name| check(name).transpose()).collect()
    }

    fn check(&self, name: Hash, manifest: &Manifest) -> Result<Option<DamagedPack>> {
        let cause = match unless_damaged(is_pack_sound(&self.store, name))? {
            Ok(false) => "its bytes no longer have the hash in its name".to_owned(),
            Ok(true) if *manifest == Manifest::default() => "its manifest cannot be read".to_owned(),
            Ok(true) => return Ok(None),
            Err(cause) => cause,
        };
        let is_mendable =
            *manifest != Manifest::default() && unless_damaged(read_pack(&self.store, name))?.is_ok();
        let cause = if is_mendable { format!("{cause}, but its parity makes up for that") } else { cause };
        let (frames, mut bad_frames) = (Frames::new(&self.store), BTreeSet::new());
        for (_, place) in manifest.places(name).filter(|(_, place)| place.offset == 0) {
            bad_frames.extend(unless_damaged(frames.frame(&place))?.err().map(|_| place.frame_start));
        }
        let is_described = unless_damaged(Pack::read(&self.store, name))?.is_ok();
        let undescribed = manifest.files.iter().filter(|_| !is_described).map(|it| it.file.key()).collect();
        Ok(Some(DamagedPack { name, cause, is_mendable, undescribed, bad_frames }))
    }
}

fn items_in(manifest: &Manifest) -> usize {
    let captures = manifest.files.iter().flat_map(|file| &file.captures);
    let chunks = manifest.frames.iter().map(|frame| frame.chunks.len());
    manifest.files.len() * 4 + captures.map(|it| 2 + it.parts.len()).chain(chunks).sum::<usize>()
}

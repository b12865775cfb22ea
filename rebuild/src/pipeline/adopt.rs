//! Finds the packs on disk that the log does not know, as after a crash, a sync or the loss of the log.

use std::collections::BTreeSet;

use annals_store::{Hash, Pack, Store, StoredTombstone, Tombstone, read_pack};

use super::apply::Draft;
use crate::{Error, Remark, Result};

pub(super) struct Strays {
    /// In the order in which to log them.
    pub packs: Vec<Pack>,
    /// Those that others among them replace.
    pub replaced: Vec<Hash>,
    pub unreadable: Vec<Remark>,
    /// The tombstones of missing packs that only their parity still tells of. They bar what they always did.
    pub orphaned: Vec<Tombstone>,
}

impl Strays {
    /// Fails with [`Error::Erased`] if one of them erases something that `draft` holds.
    pub(super) fn find(store: &Store, draft: &Draft) -> Result<Self> {
        let (mut packs, mut unreadable) = (Vec::new(), Vec::new());
        let on_disk = store.pack_names()?;
        // A backup that was cut short can hold damaged packs beside the sound ones that they were to replace.
        let would_cost = |Pack { name, manifest }: &Pack| {
            let is_on_disk = |name: &&Hash| on_disk.binary_search(name).is_ok();
            let mut heirs = manifest.siblings.iter().chain([name]).filter(is_on_disk);
            manifest.replaces.iter().any(|it| is_on_disk(&it))
                && heirs.any(|&it| read_pack(store, it).is_err())
        };
        for &name in &on_disk {
            if !draft.holdings.packs.contains_key(&name) && !draft.is_replaced(name)? {
                match Pack::read(store, name) {
                    Ok(pack) if would_cost(&pack) => {
                        unreadable.push(Remark::new(
                            &store.pack_path(name),
                            "it is damaged, or needs a pack that is; the packs that it replaces stay in use",
                        ));
                    }
                    Ok(pack) => packs.push(pack),
                    Err(error) => unreadable.push(Remark::new(&store.pack_path(name), error)),
                }
            }
        }
        let present: BTreeSet<_> =
            packs.iter().map(|pack| pack.name).chain(draft.holdings.packs.keys().copied()).collect();
        let mut needless = BTreeSet::new();
        for Pack { manifest, .. } in
            packs.iter().filter(|it| it.manifest.siblings.iter().all(|sibling| present.contains(sibling)))
        {
            if manifest.erases
                && manifest.replaces.iter().any(|replaced| draft.holdings.packs.contains_key(replaced))
            {
                return Err(Error::Erased);
            }
            needless.extend(manifest.replaces.iter().filter(|it| !manifest.siblings.contains(it)).copied());
        }
        let replaced =
            packs.extract_if(.., |pack| needless.contains(&pack.name)).map(|pack| pack.name).collect();
        // A pack that replaces others goes after its siblings. Otherwise the order is that of the files.
        packs.sort_by_cached_key(|Pack { manifest, .. }| {
            let first =
                manifest.files.first().map(|it| (it.captures.first().map(|it| it.time), it.file.clone()));
            (!manifest.siblings.is_empty(), first)
        });
        let missing = store.missing_packs()?.into_iter().filter_map(|name| Pack::read(store, name).ok());
        let tombstones =
            missing.flat_map(|pack| pack.manifest.tombstones).map(StoredTombstone::into_tombstone);
        let orphaned = tombstones.filter(|it| !draft.holdings.tombstones.contains(it)).collect();
        Ok(Self { packs, replaced, unreadable, orphaned })
    }
}

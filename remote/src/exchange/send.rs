//! The half of a round that changes the remote.

use std::io::ErrorKind;

use annals_store::{Error as StoreError, Hash};
use rustc_hash::FxHashSet;

use super::Exchange;
use crate::batch::Batch;
use crate::catalog::Object;
use crate::contents::{Contents, Items, continuing, tombstone_set};
use crate::error::Result;
use crate::memory::{Agreed, hash_of_listing};
use crate::parallel::in_parallel;
use crate::progress::{Stage, Tally};
use crate::remote::Label;

impl Exchange<'_> {
    /// Sends what the remote lacks, and then deletes what it must not keep.
    pub fn send(&mut self) -> Result<()> {
        self.memory.agreed = None;
        let held = self.own.items();
        let doomed = self.doomed(&held);
        let mut missing = self.readable();
        for (_, object) in self.catalog.objects().filter(|(name, _)| !doomed.contains(name)) {
            object.label.contents.items().for_each(|item| _ = missing.remove(&item));
        }
        // Tombstones go first, so that whoever finds an object gone also finds the reason.
        let (first, rest): (Vec<_>, Vec<_>) =
            self.own.batches(&mut missing, self.limits.small).into_iter().partition(|it| it.has_tombstones);
        let tally =
            Tally::new(self.watch, Stage::Sending, first.iter().chain(&rest).map(|it| it.weight).sum());
        if !(self.upload(&first, &held, &tally)? && self.upload(&rest, &held, &tally)?) {
            return Ok(());
        }
        self.delete(&Vec::from_iter(doomed))?;
        // A machine that only receives may have no right to write.
        if !first.is_empty() || !rest.is_empty() {
            let folded = self.own.batches(&mut self.catalog.foldable(&held, self.limits), u64::MAX);
            let tally = Tally::new(self.watch, Stage::Sending, folded.iter().map(|it| it.weight).sum());
            self.upload(&folded, &held, &tally)?;
            self.delete(&self.catalog.needless(&held))?;
            self.remote.objects.clear_abandoned()?;
        }
        let listing = self.catalog.listing();
        let (objects, listing) = (listing.len(), hash_of_listing(&listing));
        let stranded = self.catalog.stranded(&self.own);
        self.memory.agreed =
            self.packs.map(|packs| Agreed { listing, packs, objects, stranded, time: self.now });
        self.point_head(listing);
        Ok(())
    }

    /// The archive's tombstones, its captures that lack no earlier one, and their chunks.
    fn readable(&self) -> Items {
        let links = continuing(&FxHashSet::default(), self.own.contents().flat_map(|it| &it.captures));
        let items = links.into_iter().flat_map(|link| link.chunks.iter().chain([&link.item]));
        items.chain(self.own.contents().flat_map(|it| &it.tombstones)).copied().collect()
    }

    /// The objects that hold something erased, or may.
    ///
    /// What was sent in ignorance of a tombstone and cannot be read may be the rest of an erased file. Only
    /// an archive that knew the remote before that tombstone can tell it from a copy that is still arriving.
    fn doomed(&self, held: &Items) -> FxHashSet<Hash> {
        if self.own.contents().all(|it| it.tombstones.is_empty()) {
            return FxHashSet::default();
        }
        let enforced = tombstone_set(self.own.contents());
        let is_witness = self.memory.first_tombstones != Some(enforced);
        let is_doomed = |label: &Label| {
            let is_suspect = is_witness && label.enforced != enforced;
            label
                .contents
                .items()
                .any(|item| !held.contains(&item) && (is_suspect || self.admitted.contains(&item)))
        };
        self.catalog.objects().filter(|(_, it)| is_doomed(&it.label)).map(|(name, _)| name).collect()
    }

    /// Tells whether every pack was still there: an import may have folded some meanwhile.
    fn upload(&mut self, batches: &[Batch], held: &Items, tally: &Tally<'_>) -> Result<bool> {
        let enforced = tombstone_set(self.own.contents());
        let sent = in_parallel(
            batches,
            |batch| batch.weight,
            |batch| {
                let (bytes, pack) = match batch.pack(&self.own.store) {
                    Err(StoreError::Io { cause, .. }) if cause.kind() == ErrorKind::NotFound => {
                        return Ok(None);
                    }
                    result => result?,
                };
                let contents = Contents::of(&pack.manifest);
                let named = contents.captures.iter().flat_map(|link| &link.chunks);
                let lost = named.filter(|chunk| !held.contains(chunk)).copied().collect();
                let mut label = Label { pack: pack.name, size: 0, enforced, lost, contents };
                let size = self.remote.put(bytes, &mut label)?;
                tally.add(batch.weight);
                Ok(Some(Object { size, label }))
            },
        )?;
        let is_complete = sent.iter().all(Option::is_some);
        for object in sent.into_iter().flatten() {
            self.traffic.objects_sent += 1;
            self.traffic.bytes_sent += object.size;
            self.catalog.insert(self.remote.key.name(object.label.pack), object)?;
        }
        Ok(is_complete)
    }

    fn delete(&mut self, names: &[Hash]) -> Result<()> {
        self.remote.objects.delete(names)?;
        self.traffic.objects_deleted += names.len() as u64;
        self.catalog.remove(names)
    }
}

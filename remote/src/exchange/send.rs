//! The half of a round that changes the remote.

use std::io::ErrorKind;

use annals_store::{Error as StoreError, Hash};
use rustc_hash::FxHashSet;

use super::Exchange;
use crate::batch::Batch;
use crate::catalog::Object;
use crate::contents::{Contents, Items, continuing, tombstone_set};
use crate::deletion::Case;
use crate::error::Result;
use crate::keyring::if_allowed;
use crate::label::Label;
use crate::memory::{Agreed, Stock, hash_of_listing};
use crate::parallel::in_parallel;
use crate::progress::{Stage, Tally};

impl Exchange<'_> {
    /// Sends what the remote lacks, and then deletes what it must not keep.
    pub fn send(&mut self) -> Result<()> {
        self.memory.agreed = None;
        self.remote.objects.flush()?;
        let (held, unjudged) = (self.own.items(), self.own.unjudged());
        let verdict = self.memory.evidence.judge(&Case {
            catalog: &self.catalog,
            own: &self.own,
            held: &held,
            admitted: &self.admitted,
            unjudged: &unjudged,
            sender: self.sender,
            now: self.now,
        });
        let mut missing = self.readable();
        for (_, object) in
            self.catalog.objects().filter(|(name, _)| verdict.doomed.binary_search(name).is_err())
        {
            object.label.contents.items().for_each(|item| _ = missing.remove(&item));
        }
        let withheld: Items = missing.extract_if(|item| unjudged.contains(item)).collect();
        // Tombstones go first, so that whoever finds an object gone also finds the reason.
        let (first, rest): (Vec<_>, Vec<_>) =
            self.own.batches(&mut missing, self.limits.small).into_iter().partition(|it| it.has_tombstones);
        // A machine that only receives may have no right to write.
        let sends = !first.is_empty() || !rest.is_empty();
        if sends && self.memory.complete.is_some_and(|it| Some(it.packs) == self.packs) {
            // It had all of this once, so some has vanished.
            self.note_shortfall()?;
        }
        // Format 1 knows neither every tombstone nor every file that one bars, and would send those again. It would
        // restore a name that is not UTF-8 as another.
        let erases = self.own.has_tombstones() && (sends || !verdict.doomed.is_empty());
        if erases || sends && self.own.has_escaped_names() {
            self.remote.keyring_mut().mark(&self.remote.objects)?;
        }
        if_allowed(self.remote.keyring_mut().join(&self.remote.objects));
        let tally =
            Tally::new(self.watch, Stage::Sending, first.iter().chain(&rest).map(|it| it.weight).sum());
        if !(self.upload(&first, &held, &tally)? && self.upload(&rest, &held, &tally)?) {
            return Ok(());
        }
        if !verdict.doomed.is_empty() {
            // Once some of them are gone, the others can no longer be read to see what they are.
            self.memory.write()?;
        }
        self.delete(&verdict.doomed)?;
        self.memory.evidence.close(&verdict);
        if sends {
            self.fold(&held, &held.difference(&unjudged).copied().collect())?;
        }
        let withheld = self.own.links().filter(|link| withheld.contains(&link.item)).count();
        self.agree(withheld as u64, verdict.spared);
        Ok(())
    }

    /// Sends small objects again as one, and deletes those that others make needless. Only `judged` items count.
    fn fold(&mut self, held: &Items, judged: &Items) -> Result<()> {
        let folded = self.own.batches(&mut self.catalog.foldable(judged, self.limits), u64::MAX);
        let tally = Tally::new(self.watch, Stage::Sending, folded.iter().map(|it| it.weight).sum());
        self.upload(&folded, held, &tally)?;
        self.delete(&self.catalog.needless(judged))?;
        self.remote.objects.tidy()
    }

    /// Notes that nothing is left to do, unless the next listing says otherwise.
    fn agree(&mut self, withheld: u64, spared: u64) {
        let Some(packs) = self.packs else { return };
        let listing = self.catalog.listing();
        let (objects, listing, time) = (listing.len(), hash_of_listing(&listing), self.now);
        let stranded = self.catalog.stranded(&self.own, &self.memory.evidence.erased_captures);
        self.memory.agreed = Some(Agreed { listing, packs, objects, stranded, withheld, spared, time });
        self.memory.damaged = &self.own.damaged | &self.missing;
        if withheld == 0 && self.memory.damaged.is_empty() {
            self.memory.falls_short = false;
            self.memory.complete = Some(Stock { packs, time });
        }
        self.point_head(listing);
    }

    /// The archive's tombstones, its captures that lack no earlier one, and their chunks.
    fn readable(&self) -> Items {
        let links = continuing(&FxHashSet::default(), self.own.links());
        let items = links.into_iter().flat_map(|link| link.chunks.iter().chain([&link.item]));
        items.chain(self.own.contents().flat_map(|it| &it.tombstones)).copied().collect()
    }

    /// Tells whether every pack was still there and sound: an import may have folded some meanwhile.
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
                    Err(StoreError::Damaged { .. }) => return Ok(None),
                    result => result?,
                };
                let contents = Contents::of(&pack.manifest);
                let named = contents.captures.iter().flat_map(|link| &link.chunks);
                let lost = named.filter(|chunk| !held.contains(chunk)).copied().collect();
                let mut label =
                    Label { pack: pack.name, size: 0, enforced, lost, contents, sender: self.sender };
                let (name, size) = self.remote.put(bytes, &mut label)?;
                tally.add(batch.weight);
                Ok(Some((name, Object { size, label })))
            },
        )?;
        let is_complete = sent.iter().all(Option::is_some);
        for (name, object) in sent.into_iter().flatten() {
            self.traffic.objects_sent += 1;
            self.traffic.bytes_sent += object.size;
            self.catalog.insert(name, object)?;
        }
        if !is_complete {
            self.own.check(batches.iter().flat_map(|batch| batch.packs.iter().copied()))?;
        }
        Ok(is_complete)
    }

    fn delete(&mut self, names: &[Hash]) -> Result<()> {
        self.remote.objects.delete(names)?;
        self.traffic.objects_deleted += names.len() as u64;
        self.catalog.remove(names)
    }
}

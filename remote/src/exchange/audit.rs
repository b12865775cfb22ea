//! Reads again the objects that the archive counts on as its second copy, and has damaged ones replaced.

use std::collections::BTreeMap;

use annals_store::Hash;

use super::Exchange;
use crate::contents::Items;
use crate::error::Result;
use crate::memory::Seen;
use crate::objects::Listing;
use crate::parallel::in_parallel;

/// An object that looks unchanged is read again after this long, since decay leaves no trace in a listing.
const TRUST_MILLIS: i64 = 30 * 24 * 60 * 60 * 1000;
/// One sync reads about this many bytes of such objects, those that have waited longest.
const STEP: u64 = 256 << 20;

impl Exchange<'_> {
    /// Tells whether `listing` still holds. A damaged object is deleted if the archive can send all of it again.
    pub(super) fn audit(&mut self, listing: &Listing) -> Result<bool> {
        let before = &self.memory.seen;
        let (mut seen, mut suspects, mut due) = (BTreeMap::new(), Vec::new(), Vec::new());
        for (&name, &size) in listing {
            let now = Seen { size, stamp: self.remote.objects.stamp_of(name), trusted: self.now };
            let last = *seen.entry(name).or_insert(before.get(&name).copied().unwrap_or(now));
            if (last.size, last.stamp) != (now.size, now.stamp) {
                suspects.push((name, now));
            } else if self.now.0.saturating_sub(last.trusted.0) >= TRUST_MILLIS {
                due.push((last.trusted, name, now));
            }
        }
        due.sort_unstable_by_key(|&(trusted, name, _)| (trusted, name));
        for (_, name, now) in due {
            if self.audited < STEP {
                self.audited += now.size;
                suspects.push((name, now));
            }
        }
        let check = |&(name, now): &(Hash, Seen)| match self.remote.check(name, now.size) {
            Err(error) if !error.is_damage() => Err(error),
            result => Ok((name, now, result.err())),
        };
        let mut damaged = Vec::new();
        for (name, now, fault) in in_parallel(&suspects, |(_, now)| now.size, check)? {
            match fault {
                None => _ = seen.insert(name, now),
                Some(error) if !self.can_send_again(name)? => return Err(error),
                Some(_) => damaged.push(name),
            }
        }
        self.has_news |= seen != self.memory.seen;
        self.memory.seen = seen;
        if !damaged.is_empty() {
            self.note_shortfall()?;
            self.remote.objects.delete(&damaged)?;
            self.traffic.objects_damaged += damaged.len() as u64;
        }
        Ok(damaged.is_empty())
    }

    /// Whether sound packs of the archive have all that the object had when it was last seen.
    fn can_send_again(&mut self, name: Hash) -> Result<bool> {
        let label = self.memory.seen.get(&name).and_then(|seen| self.catalog.kept(name, seen.size));
        let Some(label) = label else { return Ok(false) };
        let mut items: Items = label.contents.items().collect();
        self.own.refresh()?;
        let batches = self.own.batches(&mut items, u64::MAX);
        let packs = Vec::from_iter(batches.into_iter().flat_map(|batch| batch.packs));
        self.own.check(packs.iter().copied())?;
        let unjudged = self.own.unjudged();
        let is_withheld = label.contents.items().any(|item| unjudged.contains(&item));
        Ok(items.is_empty() && !is_withheld && packs.iter().all(|&pack| self.own.has(pack)))
    }

    /// Notes that the remote has lost some of what it held, until a sync ends well.
    pub(super) fn note_shortfall(&mut self) -> Result<()> {
        self.memory.agreed = None;
        if !std::mem::replace(&mut self.memory.falls_short, true) {
            self.memory.write()?;
        }
        Ok(())
    }
}

//! Which objects must leave the remote, because they hold something erased or may.
//!
//! What was sent in ignorance of a tombstone and cannot be read is in doubt: it is the rest of an erased file, or
//! what it builds on is still on its way. Deleting the latter would lose it if its sender never came back.

use std::collections::{BTreeMap, BTreeSet};

use annals_model::hash::Item;
use annals_store::{CaptureId, Hash, Millis};
use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};

use crate::catalog::Catalog;
use crate::contents::{Items, continuing, tombstone_set};
use crate::label::{Label, Sender};
use crate::shelf::Shelf;

/// How long an object may be in doubt. A mirrored folder takes far less to deliver what has left its sender.
const GRACE_MILLIS: i64 = 24 * 60 * 60 * 1000;

/// What an archive has learnt about a remote's objects, and must still know after a crash.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Evidence {
    /// The set of tombstones that the remote had when this archive first looked.
    pub first_tombstones: Option<Item>,
    /// Captures that came from the remote and were erased here.
    pub erased_captures: BTreeSet<CaptureId>,
    /// The same for all items, while an object holds them.
    erased_items: BTreeSet<Item>,
    /// When the grace of each object in doubt ends.
    deadlines: BTreeMap<Hash, Millis>,
}

/// One round's facts.
pub(crate) struct Case<'a> {
    pub catalog: &'a Catalog,
    pub own: &'a Shelf,
    pub held: &'a Items,
    /// What this sync has put in the archive. Any of it that is no longer there was erased.
    pub admitted: &'a Items,
    pub unjudged: &'a Items,
    pub sender: Option<Sender>,
    pub now: Millis,
}

#[derive(Default)]
pub(crate) struct Verdict {
    pub doomed: Vec<Hash>,
    /// Objects with erased items that stay, since this annals could not send the rest of them again.
    pub spared: u64,
}

impl Evidence {
    /// When the next object's grace ends.
    pub(crate) fn next_deadline(&self) -> Option<Millis> {
        self.deadlines.values().copied().min()
    }

    pub(crate) fn judge(&mut self, case: &Case<'_>) -> Verdict {
        let &Case { catalog, own, held, admitted, unjudged, sender, now } = case;
        let (mut verdict, deadlines) = (Verdict::default(), std::mem::take(&mut self.deadlines));
        if !own.has_tombstones() {
            return verdict;
        }
        let own_ids: FxHashSet<_> = own.links().map(|link| link.id).collect();
        let absent = || catalog.contents().flat_map(|it| &it.captures).filter(|it| !own_ids.contains(&it.id));
        self.erased_captures.retain(|id| !own_ids.contains(id));
        self.erased_captures.extend(absent().filter(|it| admitted.contains(&it.item)).map(|it| it.id));
        let is_erased =
            |it: &Item| !held.contains(it) && (admitted.contains(it) || self.erased_items.contains(it));
        self.erased_items = catalog.contents().flat_map(|it| it.items()).filter(is_erased).collect();
        let erased = self.erased_captures.iter().copied().collect();
        let sequels = continuing(&erased, absent().filter(|link| link.previous.is_some()));
        let sequels: FxHashSet<_> = sequels.into_iter().map(|link| link.id).collect();

        let enforced = tombstone_set(own.contents());
        // An archive that came later cannot tell the remains of an erasure from a copy that is still arriving.
        let is_witness = self.first_tombstones != Some(enforced);
        for (name, object) in catalog.objects() {
            let Label { contents, .. } = &object.label;
            let holds_erased = contents.items().any(|item| self.erased_items.contains(&item))
                || contents.captures.iter().any(|link| erased.contains(&link.id));
            let is_in_doubt = is_witness && object.label.enforced != enforced && !object.is_within(held);
            if !holds_erased && !is_in_doubt {
                continue;
            }
            if !own.knows_all(&contents.sources) || contents.items().any(|item| unjudged.contains(&item)) {
                verdict.spared += u64::from(holds_erased);
                continue;
            }
            let is_own = sender.zip(object.label.sender).is_some_and(|(own, it)| own.machine == it.machine);
            let goes_on_erased = contents.captures.iter().any(|link| sequels.contains(&link.id));
            let deadline =
                deadlines.get(&name).copied().unwrap_or(Millis(now.0.saturating_add(GRACE_MILLIS)));
            if holds_erased || is_own || goes_on_erased || deadline <= now {
                verdict.doomed.push(name);
            } else {
                self.deadlines.insert(name, deadline);
            }
        }
        verdict
    }

    /// Notes that the doomed objects are gone.
    pub(crate) fn close(&mut self, verdict: &Verdict) {
        if verdict.spared == 0 {
            self.erased_items.clear();
        }
    }
}

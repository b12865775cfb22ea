//! Counts each response once, however many conversations hold a copy of it.
//!
//! It counts for the conversation with the least [`Claim`]: an original before a known copy, then the earliest.

use std::collections::BTreeMap;

use annals_model::ConversationId;
use annals_model::event::{Key, Usage};
use rustc_hash::FxHashMap;

use crate::Result;
use crate::views::Views;
use crate::views::charges::{self, Verdicts};
use crate::views::rows::{Charge, Claim, Claims, ConversationRow};
use crate::views::spend::{Brief, Models, Site, Spend};

/// What a conversation now claims of a response.
type Change = (Key, ConversationId, Option<Claim>);

pub(super) struct Settlement<'a> {
    views: &'a mut Views,
    /// The conversations whose usage must be summed again, each with the responses that it has won or lost.
    verdicts: BTreeMap<ConversationId, Verdicts>,
    changes: Vec<Change>,
    /// The responses that were just stored, which spares decoding them again.
    fresh: BTreeMap<ConversationId, Vec<Charge>>,
}

impl<'a> Settlement<'a> {
    /// Replaces the responses of some conversations, and returns all whose usage changes by that.
    pub(super) fn run(
        views: &'a mut Views,
        charges: Vec<(ConversationId, Vec<Charge>)>,
    ) -> Result<Vec<ConversationId>> {
        let (verdicts, changes, fresh) = Default::default();
        let mut settlement = Self { views, verdicts, changes, fresh };
        charges.into_iter().try_for_each(|(id, charges)| settlement.claim(id, charges))?;
        let mut changes = std::mem::take(&mut settlement.changes);
        changes.sort_by_key(|&(key, id, _)| (key, id));
        changes.chunk_by(|a, b| a.0 == b.0).try_for_each(|changes| settlement.judge(changes))?;
        drop(changes);
        settlement.settle()
    }

    fn claim(&mut self, id: ConversationId, mut new: Vec<Charge>) -> Result<()> {
        let stored = charges::read(self.views, id)?;
        // As a conversation grows, its responses keep their places.
        let in_place = stored.iter().zip(&new).take_while(|(old, charge)| old.key == charge.key).count();
        let mut others: FxHashMap<_, _> = stored[in_place..].iter().map(|it| (it.key, it)).collect();
        let claim =
            |it: &Charge| Claim { copy: it.copy, time: it.time, conversation: id, output: it.usage.output };
        self.verdicts.entry(id).or_default();
        for (at, charge) in new.iter_mut().enumerate() {
            let old = stored[..in_place].get(at).or_else(|| others.remove(&charge.key));
            match old.filter(|old| claim(old) == claim(charge)) {
                Some(old) => charge.counted_output = old.counted_output,
                None => self.changes.push((charge.key, id, Some(claim(charge)))),
            }
        }
        self.changes.extend(others.into_keys().map(|key| (key, id, None)));
        charges::replace(self.views, id, &stored, &new)?;
        self.fresh.insert(id, new);
        Ok(())
    }

    /// Only the last winner and the new one hear of it, since a response may have thousands of copies.
    fn judge(&mut self, changes: &[Change]) -> Result<()> {
        let key = changes[0].0;
        let Claims(mut claims) = self.views.get(key.0.to_be_bytes())?.unwrap_or_default();
        let last = claims.first().map(|it| (it.conversation, None));
        claims.retain(|it| changes.binary_search_by_key(&it.conversation, |change| change.1).is_err());
        // A conversation that moves to another group is claimed twice, and the later claim holds.
        claims.extend(changes.chunk_by(|a, b| a.1 == b.1).filter_map(|own| own.last()?.2));
        claims.sort_unstable();
        let output = claims.iter().map(|claim| claim.output).max();
        for (id, output) in last.into_iter().chain(claims.first().map(|it| (it.conversation, output))) {
            self.verdicts.entry(id).or_default().insert(key, output);
        }
        self.views.set_or_remove(key.0.to_be_bytes(), Some(Claims(claims)).filter(|it| !it.0.is_empty()))
    }

    fn settle(mut self) -> Result<Vec<ConversationId>> {
        let mut changed = Vec::new();
        for (id, verdicts) in self.verdicts {
            let Some(mut row) = self.views.get::<ConversationRow>(id.key())? else {
                self.views.remove::<Spend>(id.key());
                self.views.remove::<Models>(id.key());
                self.views.remove::<Brief>(id.key());
                self.views.remove::<Site>(id.key());
                continue;
            };
            let mut stored = match self.fresh.remove(&id) {
                Some(fresh) => fresh,
                None => charges::read(self.views, id)?,
            };
            charges::amend(self.views, id, &mut stored, &verdicts)?;
            let mut usage = Usage::default();
            stored.iter().filter_map(Charge::counted).for_each(|counted| usage += counted);
            let is_partial = stored.iter().filter_map(Charge::bill).any(|it| it.particulars.lacks_tokens());
            if (usage, is_partial) != (row.conversation.usage, row.conversation.tokens_partial) {
                (row.conversation.usage, row.conversation.tokens_partial) = (usage, is_partial);
                changed.push(id);
                self.views.put(id.key(), &row)?;
            }
            let spend = Spend::of(&row, &stored);
            self.views.put(id.key(), &Models::of(&spend))?;
            self.views.set_or_remove(id.key(), Site::of(&spend))?;
            self.views.put(id.key(), &spend)?;
            self.views.put::<Brief>(id.key(), &spend.into())?;
        }
        Ok(changed)
    }
}

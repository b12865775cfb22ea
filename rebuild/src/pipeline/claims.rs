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

pub(super) struct Settlement<'a> {
    views: &'a mut Views,
    /// The conversations whose usage must be summed again, each with the responses that it has won or lost.
    verdicts: BTreeMap<ConversationId, Verdicts>,
    /// By response: what each conversation claims now, if that has changed.
    changes: BTreeMap<Key, BTreeMap<ConversationId, Option<Claim>>>,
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
        std::mem::take(&mut settlement.changes)
            .into_iter()
            .try_for_each(|(key, it)| settlement.judge(key, it))?;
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
                None => _ = self.changes.entry(charge.key).or_default().insert(id, Some(claim(charge))),
            }
        }
        others.into_keys().for_each(|key| _ = self.changes.entry(key).or_default().insert(id, None));
        charges::replace(self.views, id, &stored, &new)?;
        self.fresh.insert(id, new);
        Ok(())
    }

    /// Only the last winner and the new one hear of it, since a response may have thousands of copies.
    fn judge(&mut self, key: Key, changes: BTreeMap<ConversationId, Option<Claim>>) -> Result<()> {
        let Claims(mut claims) = self.views.get(key.0.to_be_bytes())?.unwrap_or_default();
        let last = claims.first().map(|it| (it.conversation, None));
        claims.retain(|it| !changes.contains_key(&it.conversation));
        claims.extend(changes.into_values().flatten());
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

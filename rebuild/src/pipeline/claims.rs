//! Counts each response once, however many conversations hold a copy of it.
//!
//! It counts for the conversation with the least [`Claim`]: an original before a known copy, then the earliest.

use std::collections::BTreeMap;

use annals_model::ConversationId;
use annals_model::event::{Key, Usage};
use rustc_hash::FxHashMap;

use super::Update;
use crate::Result;
use crate::views::rows::{Charge, Charges, Claim, Claims, ConversationRow};
use crate::views::spend::Spend;

/// The conversations whose usage must be summed again, each with the responses that it has won or lost.
#[derive(Default)]
pub(super) struct Settlement(BTreeMap<ConversationId, FxHashMap<Key, Option<u64>>>);

impl Update<'_> {
    /// Replaces a conversation's responses with `charges`.
    pub(super) fn claim(
        &mut self,
        id: ConversationId,
        mut charges: Vec<Charge>,
        settlement: &mut Settlement,
    ) -> Result<()> {
        let Charges(old) = self.views.get(id.key())?.unwrap_or_default();
        let mut old: FxHashMap<_, _> = old.into_iter().map(|charge| (charge.key, charge)).collect();
        let claim =
            |it: &Charge| Claim { copy: it.copy, time: it.time, conversation: id, output: it.usage.output };
        settlement.0.entry(id).or_default();
        for charge in &mut charges {
            match old.remove(&charge.key).filter(|old| claim(old) == claim(charge)) {
                Some(old) => charge.counted_output = old.counted_output,
                None => self.set_claim(charge.key, id, Some(claim(charge)), settlement)?,
            }
        }
        old.into_keys().try_for_each(|key| self.set_claim(key, id, None, settlement))?;
        self.views.put(id.key(), &Charges(charges))
    }

    fn set_claim(
        &mut self,
        key: Key,
        id: ConversationId,
        claim: Option<Claim>,
        settlement: &mut Settlement,
    ) -> Result<()> {
        let Claims(mut claims) = self.views.get(key.0.to_be_bytes())?.unwrap_or_default();
        claims.retain(|other| other.conversation != id);
        claims.extend(claim);
        claims.sort_unstable();
        let mut output = claims.iter().map(|claim| claim.output).max();
        for claim in &claims {
            settlement.0.entry(claim.conversation).or_default().insert(key, output.take());
        }
        self.views.set_or_remove(key.0.to_be_bytes(), Some(Claims(claims)).filter(|it| !it.0.is_empty()))
    }

    pub(super) fn settle(&mut self, settlement: Settlement) -> Result<()> {
        for (id, verdicts) in settlement.0 {
            let Some(mut row) = self.views.get::<ConversationRow>(id.key())? else {
                self.views.remove::<Charges>(id.key());
                self.views.remove::<Spend>(id.key());
                continue;
            };
            let mut charges: Charges = self.views.require(id.key())?;
            let mut usage = Usage::default();
            for charge in &mut charges.0 {
                charge.counted_output = verdicts.get(&charge.key).copied().unwrap_or(charge.counted_output);
                usage += charge.counted().unwrap_or_default();
            }
            if usage != row.conversation.usage {
                row.conversation.usage = usage;
                self.changed.insert(id);
                self.views.put(id.key(), &row)?;
            }
            self.views.put(id.key(), &Spend::of(&row, &charges.0))?;
            self.views.put(id.key(), &charges)?;
        }
        Ok(())
    }
}

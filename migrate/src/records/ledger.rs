//! What earlier migrations have brought to a target. It is read from their journals, so undoing one
//! takes its entries out.

use std::collections::HashMap;
use std::path::Path;

use annals_model::ConversationId;

use super::journal::{self, Stage};
use super::receipt::{self, Receipt, State};
use crate::sessions::Copied;
use crate::{Client, Result};

#[derive(Default)]
pub(crate) struct Ledger {
    /// The latest copy of each session.
    copies: HashMap<ConversationId, Copied>,
    /// The ids of the pending items, with their migrations'.
    pub pending: HashMap<String, String>,
}

impl Ledger {
    pub(crate) fn read(records: &Path, to: Client) -> Result<Self> {
        let receipts = receipt::folders(records).into_iter().map(|folder| Receipt::load(&folder));
        let mut receipts = receipts.collect::<Result<Vec<_>>>()?;
        receipts.retain(|receipt| receipt.plan.to == to);
        receipts.sort_by_key(|receipt| receipt.started_at);
        let mut ledger = Self::default();
        for receipt in receipts {
            let steps = journal::read(&records.join(&receipt.id))?.into_iter();
            let copies = steps.filter_map(|(step, stage)| step.copied.filter(|_| stage == Stage::Published));
            ledger.copies.extend(copies.map(|it| (it.conversation, it)));
            if matches!(receipt.state, State::Done | State::Incomplete) {
                let pending = receipt.plan.items.into_iter().filter(|item| !item.pending.is_empty());
                ledger.pending.extend(pending.map(|item| (item.id, receipt.id.clone())));
            }
        }
        Ok(ledger)
    }

    pub(crate) fn copy_of(&self, conversation: ConversationId) -> Option<&Copied> {
        self.copies.get(&conversation)
    }
}

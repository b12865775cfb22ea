//! Whose subagent each conversation is.

use std::ops::ControlFlow;

use annals_model::{ConversationId, Id};
use annals_rebuild::Result;
use annals_rebuild::views::Views;
use annals_rebuild::views::rows::Child;
use rustc_hash::FxHashMap;

/// The parent of each conversation that has one. The archive may lack it.
pub(crate) fn parents(views: &Views) -> Result<FxHashMap<ConversationId, ConversationId>> {
    let mut parents = FxHashMap::default();
    views.scan_bytes::<Child>(&[], |key, row| {
        let child: Child = views.decode(row)?;
        parents.extend(key.first_chunk().map(|parent| (child.id, Id(u64::from_be_bytes(*parent)))));
        Ok(ControlFlow::Continue(()))
    })?;
    Ok(parents)
}

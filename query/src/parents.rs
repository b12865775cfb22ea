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

/// A conversation and those above it, the nearest first. Damaged records can make a circle, which is gone round once.
pub(crate) fn lineage(
    id: ConversationId,
    parent_of: impl Fn(ConversationId) -> Option<ConversationId>,
) -> Vec<ConversationId> {
    let (mut lineage, mut last) = (vec![id], id);
    while let Some(parent) = parent_of(last).filter(|parent| !lineage.contains(parent)) {
        lineage.push(parent);
        last = parent;
    }
    lineage
}

/// The conversation at the top of a lineage. Of a circle, that is the least.
pub(crate) fn root(
    id: ConversationId,
    parent_of: impl Fn(ConversationId) -> Option<ConversationId>,
) -> ConversationId {
    let top = lineage(id, &parent_of).pop().unwrap_or(id);
    lineage(top, parent_of).into_iter().min().unwrap_or(top)
}

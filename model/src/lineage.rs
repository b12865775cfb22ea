//! The way from a subagent up to the conversation that started it all.

use crate::ConversationId;

/// A conversation and those above it, the nearest first. Damaged records can make a circle, which is gone round once.
pub fn lineage(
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
pub fn root(
    id: ConversationId,
    parent_of: impl Fn(ConversationId) -> Option<ConversationId>,
) -> ConversationId {
    let top = lineage(id, &parent_of).pop().unwrap_or(id);
    lineage(top, parent_of).into_iter().min().unwrap_or(top)
}

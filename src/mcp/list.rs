//! The `list` tool.

use annals_model::Conversation;
use annals_present::mask::Masked;
use anyhow::Result;
use rmcp::schemars::{self, JsonSchema};
use serde::Deserialize;
use serde_json::{Value, json};

use super::filters::{Filters, choice, given};
use super::gate::Gate;
use super::page;
use crate::arguments;

#[derive(Deserialize, JsonSchema)]
pub(super) struct Request {
    /// The order: newest (the default), oldest, messages, tokens or title.
    sort: Option<String>,
    #[serde(flatten)]
    filters: Filters,
}

impl Request {
    pub(super) fn answer(self, gate: &Gate) -> Result<Value> {
        let (archive, mut filter, window) =
            (gate.archive()?, self.filters.filter()?, self.filters.paging.window(20)?);
        if !self.filters.has_kind() {
            arguments::narrow_listing(&mut filter);
        }
        let sort = choice("sort", given(&self.sort))?.unwrap_or_default();
        let found =
            archive.list(&filter, sort, window.offset, window.offset.saturating_add(window.limit + 1))?;
        Ok(window.fill(page::start(&archive), "conversations", found.map(|it| describe(&it))))
    }
}

pub(super) fn describe(it: &Masked<Conversation>) -> Value {
    json!({
        "conversation": it.id, "title": it.title, "source": it.source, "kind": it.kind, "parent": it.parent,
        "project": it.project, "branch": it.branch, "started_at": it.started_at, "ended_at": it.ended_at,
        "message_count": it.message_count, "tool_calls": it.tool_calls, "files_changed": it.files.len(),
        "commits_made": it.commits.len(), "total_tokens": it.tokens_recorded.then(|| it.usage.total()),
    })
}

//! The `usage_breakdown` tool.

use std::cmp::Reverse;

use anyhow::Result;
use rmcp::schemars::{self, JsonSchema};
use serde::Deserialize;
use serde_json::{Value, json};

use super::gate::Gate;
use super::page::{self, Paging};

const CONTEXTS_SHOWN: usize = 30;
const SUBAGENTS_SHOWN: usize = 10;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Request {
    /// The id of the conversation.
    conversation: String,
    #[serde(flatten)]
    paging: Paging,
}

impl Request {
    pub(super) fn answer(self, gate: &Gate) -> Result<Value> {
        let (archive, window) = (gate.archive()?, self.paging.window(10)?);
        let it = archive.breakdown(&self.conversation, &gate.prices()?)?;
        let subagents = it.spent.subagents.iter().take(SUBAGENTS_SHOWN);
        let subagents =
            subagents.map(|it| json!({"conversation": it.conversation, "cost": it.own.known_cost()}));
        let mut page = page::entry(json!({
            "conversation": it.conversation, "title": it.title, "total": it.spent.total, "own": it.spent.own,
            "conversations_without_tokens": it.spent.conversations_without_tokens,
            "recorded_cost": it.recorded_cost, "subagents": it.spent.subagents.len(),
            "costliest_subagents": Vec::from_iter(subagents), "active_seconds": it.active_seconds,
            "elapsed_seconds": it.elapsed_seconds, "turns": it.turns.len(), "cache_miss_count": it.cache_misses.len(),
            "cache_miss_cost": it.cache_miss_cost,
        }));
        page["context"] = json!(it.contexts(CONTEXTS_SHOWN));
        let mut misses = Vec::from_iter(&it.cache_misses);
        misses.sort_by_key(|miss| Reverse((miss.cost, miss.tokens)));
        Ok(window.fill(page, "cache_misses", misses.into_iter().skip(window.offset).map(|miss| json!(miss))))
    }
}

//! The `list` tool.

use annals_present::facts::brief;
use anyhow::Result;
use rmcp::schemars::{self, JsonSchema};
use serde::Deserialize;
use serde_json::Value;

use super::argument::{choice, given};
use super::filters::Filters;
use super::gate::Gate;
use super::page;

#[derive(Deserialize, JsonSchema)]
pub(super) struct Request {
    /// The order: newest (the default), oldest, messages, tokens or title.
    sort: Option<String>,
    #[serde(flatten)]
    filters: Filters,
}

impl Request {
    pub(super) fn answer(self, gate: &Gate) -> Result<Value> {
        let (archive, window) = (gate.archive()?, self.filters.paging.window(20)?);
        let filter = self.filters.filter()?.or_started_by_person();
        let sort = choice("sort", given(&self.sort))?.unwrap_or_default();
        let found =
            archive.list(&filter, sort, window.offset, window.offset.saturating_add(window.limit + 1))?;
        Ok(window.fill(page::start(&archive), "conversations", found.map(|it| brief(&it))))
    }
}

//! The `why` tool. It never gives the file's own text, which is not the archive's to give.

use annals_query::why::Passage;
use anyhow::Result;
use rmcp::schemars::{self, JsonSchema};
use serde::Deserialize;
use serde_json::{Value, json};

use super::filters::Filters;
use super::gate::Gate;
use super::page;

#[derive(Deserialize, JsonSchema)]
pub(super) struct Request {
    /// A file on this computer: PATH:LINE, PATH:FIRST-LAST, or PATH for all of it. An absolute path is best.
    path: String,
    #[serde(flatten)]
    filters: Filters,
}

impl Request {
    pub(super) fn answer(self, gate: &Gate) -> Result<Value> {
        let (archive, window) = (gate.archive()?, self.filters.paging.window(10)?);
        let passage = Passage::read(&self.path, &std::env::current_dir()?)?;
        let (unknown, origins) =
            archive.why(&passage, &self.filters.filter()?, window.offset, window.limit + 1)?;
        let mut page = page::start(&archive);
        page["unknown"] = page::entry(json!(unknown));
        Ok(window.fill(page, "origins", origins.map(|origin| json!(origin))))
    }
}

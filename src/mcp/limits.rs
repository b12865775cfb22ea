//! The `limits` tool.

use anyhow::Result;
use jiff::Timestamp;
use rmcp::schemars::{self, JsonSchema};
use serde::Deserialize;
use serde_json::{Value, json};

use super::gate::Gate;
use super::page::{self, Paging};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Request {
    #[serde(flatten)]
    paging: Paging,
}

impl Request {
    pub(super) fn answer(self, gate: &Gate) -> Result<Value> {
        let (archive, window, prices) = (gate.archive()?, self.paging.window(10)?, gate.prices()?);
        let (block, plans) = archive.limits(Timestamp::now().into(), &prices)?;
        let mut page = page::start(&archive);
        page["block"] = json!(block);
        Ok(window.fill(page, "plans", plans.skip(window.offset).map(|reading| json!(*reading))))
    }
}

//! Tokens, as responses and ledgers record them.

use std::collections::BTreeMap;
use std::ops::AddAssign;

use serde::{Deserialize, Serialize};

use super::{Key, Millis, is_default};

/// Token counts. `input` excludes cached tokens, and `output` includes reasoning.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Usage {
    pub input: u64,
    pub cache_read: u64,
    pub cache_write: u64,
    pub output: u64,
}

impl Usage {
    /// The size of the prompt, cached or not.
    pub fn context(&self) -> u64 {
        self.input.saturating_add(self.cache_read).saturating_add(self.cache_write)
    }

    pub fn total(&self) -> u64 {
        self.context().saturating_add(self.output)
    }
}

impl AddAssign for Usage {
    fn add_assign(&mut self, other: Self) {
        self.input = self.input.saturating_add(other.input);
        self.cache_read = self.cache_read.saturating_add(other.cache_read);
        self.cache_write = self.cache_write.saturating_add(other.cache_write);
        self.output = self.output.saturating_add(other.output);
    }
}

/// One answer of a model. A client that records no tokens yields none of these: unknown is not zero.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Response {
    /// The same for every copy of the response, where the record alone can tell.
    #[serde(skip_serializing_if = "is_default")]
    pub key: Option<Key>,
    #[serde(skip_serializing_if = "is_default")]
    pub kind: ResponseKind,
    /// The model that the client asked for.
    #[serde(skip_serializing_if = "is_default")]
    pub recorded_model: Option<String>,
    /// The model that the server named. Never copied from the recorded one.
    #[serde(skip_serializing_if = "is_default")]
    pub served_model: Option<String>,
    /// A service tier with prices of its own, such as `priority`.
    #[serde(skip_serializing_if = "is_default")]
    pub tier: Option<String>,
    pub usage: Usage,
    /// The part of `usage.cache_write` that is kept for an hour, which has its own price.
    #[serde(skip_serializing_if = "is_default")]
    pub cache_write_hour: u64,
    /// Reasoning tokens, for clients where only assembly can tell whether `usage.output` holds them.
    #[serde(skip_serializing_if = "is_default")]
    pub reasoning: u64,
    /// What the client itself says that it cost, in US dollars.
    #[serde(skip_serializing_if = "is_default")]
    pub recorded_cost: Option<f64>,
}

impl Response {
    /// The name under which it is priced: the served model, else the recorded one, as in `gpt-5:priority`.
    pub fn billed_model(&self) -> Option<String> {
        let model = self.served_model.as_ref().or(self.recorded_model.as_ref())?;
        Some(self.tier.as_ref().map_or_else(|| model.clone(), |tier| format!("{model}:{tier}")))
    }
}

/// Where a client wrote a response's tokens. Several kinds may describe the same response.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ResponseKind {
    /// With the message, or in a record of its own.
    #[default]
    Own,
    /// In telemetry or a running count, which may repeat another record.
    Telemetry,
    /// In a copy of another conversation's message.
    Copy,
    /// For a request that has no message, such as a compaction.
    Side,
    /// As a sum over one run of the client.
    RunTotal,
    /// As a sum over the session so far.
    SessionTotal,
}

/// A client's own summary of a session. It stands beside the transcript's figures and is never added to them.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Ledger {
    pub time: Option<Millis>,
    pub project: Option<String>,
    pub duration_ms: Option<u64>,
    pub tool_calls: Option<u64>,
    pub failed_tool_calls: Option<u64>,
    pub lines_added: Option<u64>,
    pub lines_removed: Option<u64>,
    pub models: BTreeMap<String, Usage>,
}

/// The tokens of one response, or of a client's sum over several.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Bill {
    pub time: Option<Millis>,
    pub usage: Usage,
    /// The part of `usage.cache_write` that is kept for an hour.
    pub cache_write_hour: u64,
    /// A sum says nothing of its prompts' sizes, so it is priced at the base rates.
    pub is_sum: bool,
}

impl Bill {
    /// The size that chooses the tier.
    pub fn prompt(&self) -> u64 {
        if self.is_sum { 0 } else { self.usage.context() }
    }
}

//! What a usage query returns. Its JSON is a fixed interface.

use annals_model::ConversationId;
use annals_model::event::Usage;
use serde::Serialize;

use super::Grouping;
use crate::prices::Cost;

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct UsageReport {
    pub by: Grouping,
    pub total: Usage,
    /// The clients' own summaries. They are never part of `total`.
    pub ledger_total: Usage,
    pub ledger: Option<LedgerComparison>,
    /// The same total, with its cost and what is unknown about it.
    pub summary: Tally,
    pub prices_checked: &'static str,
    pub rows: Vec<UsageRow>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct UsageRow {
    /// `None` where the records name no model or project.
    pub key: Option<String>,
    #[serde(flatten)]
    pub tally: Tally,
    /// Of a conversation.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub title: Option<annals_model::Title>,
    /// Of a subagent.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub parent: Option<ConversationId>,
    /// Of a project: short, and unlike any other's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    /// The working directories that a project takes in.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub folders: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub parts: Vec<UsageRow>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Tally {
    pub usage: Usage,
    /// Of the tokens that have a price. `None` where none has.
    pub cost: Option<Cost>,
    pub unpriced_tokens: u64,
    /// With none, `usage` is unknown, not zero.
    pub responses: u64,
    pub conversations: u64,
    /// Those of the conversations that have replies but record no tokens.
    pub conversations_without_tokens: u64,
    /// Costliest first.
    pub models: Vec<ModelUsage>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct ModelUsage {
    pub model: Option<String>,
    pub basis: ModelBasis,
    pub usage: Usage,
    pub cost: Option<Cost>,
    pub unpriced_tokens: u64,
}

/// Who named a model.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum ModelBasis {
    /// The server, in its responses.
    Served,
    /// Only the client, which asked for it.
    Recorded,
    /// The server for some responses, and only the client for others.
    Mixed,
    Unknown,
}

/// Ledgers beside the transcripts of the same sessions, subagents included.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct LedgerComparison {
    pub sessions: u64,
    pub sessions_without_transcript: u64,
    pub transcripts: Usage,
    pub difference: Difference,
}

/// The ledgers' tokens less the transcripts'.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Difference {
    pub input: i64,
    pub cache_read: i64,
    pub cache_write: i64,
    pub output: i64,
}

impl Tally {
    /// Whether the true cost is more than `cost`.
    pub fn is_partial(&self) -> bool {
        self.unpriced_tokens > 0 || self.conversations_without_tokens > 0
    }

    pub fn unpriced_models(&self) -> impl Iterator<Item = &ModelUsage> {
        self.models.iter().filter(|model| model.unpriced_tokens > 0)
    }
}

impl ModelBasis {
    pub fn name(self) -> &'static str {
        match self {
            Self::Served => "served",
            Self::Recorded => "recorded",
            Self::Mixed => "mixed",
            Self::Unknown => "unknown",
        }
    }
}

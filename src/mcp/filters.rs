//! The arguments that choose conversations, and a page of the results.

use std::collections::BTreeMap;

use annals_query::{Bound, Filter};
use anyhow::{Result, anyhow, bail};
use jiff::Timestamp;
use jiff::tz::TimeZone;
use rmcp::schemars::{self, JsonSchema};
use serde::Deserialize;
use serde::de::{DeserializeOwned, IgnoredAny};

use super::page::Paging;
use crate::arguments;

#[derive(Deserialize, JsonSchema)]
pub(super) struct Filters {
    /// Only this client: qwen-code, claude-code, codex, gemini-cli, opencode, cursor, copilot-cli or pi.
    source: Option<String>,
    /// Only in this folder (a full path) or below it, or in a folder of this name.
    project: Option<String>,
    /// From this time on: an age such as 30d or 12h, a local date such as 2026-01-31, or an RFC 3339 time.
    since: Option<String>,
    /// Up to this time, written like `since`. A date takes in the whole day.
    until: Option<String>,
    /// Only with a model whose name contains this.
    model: Option<String>,
    /// Only this kind of conversation: chat, subagent, checkpoint, prompt-log, or all.
    kind: Option<String>,
    /// Only conversations that changed this file, given by its path or the end of it.
    file: Option<String>,
    /// Only the conversation that made the commit with this hash.
    commit: Option<String>,
    #[serde(flatten)]
    pub paging: Paging,
    // A mistyped filter would otherwise widen the answer unnoticed.
    #[serde(flatten)]
    #[schemars(skip)]
    unknown: BTreeMap<String, IgnoredAny>,
}

impl Filters {
    pub(super) fn has_kind(&self) -> bool {
        given(&self.kind).is_some()
    }

    pub(super) fn filter(&self) -> Result<Filter> {
        if let Some(name) = self.unknown.keys().next() {
            bail!("this tool has no argument `{name}`");
        }
        let bound = |name, text| {
            given(text).map(str::parse::<Bound>).transpose().map_err(|error| anyhow!("`{name}`: {error}"))
        };
        let source = given(&self.source).map(arguments::source).transpose();
        let kind = given(&self.kind).filter(|kind| *kind != "all");
        let [project, model, file, commit] =
            [&self.project, &self.model, &self.file, &self.commit].map(|it| given(it).map(str::to_owned));
        let now = Timestamp::now();
        Ok(Filter {
            sources: Vec::from_iter(source.map_err(|error| anyhow!("`source`: {error}"))?),
            kinds: Vec::from_iter(choice("kind", kind)?),
            since: bound("since", &self.since)?.and_then(|bound| bound.start(now, TimeZone::system)),
            until: bound("until", &self.until)?.and_then(|bound| bound.end(now, TimeZone::system)),
            project: project.as_deref().map(arguments::folder),
            model,
            file,
            commit,
            ..Filter::default()
        })
    }
}

/// Models often pass an empty string for an argument that they do not mean to set.
pub(super) fn given(text: &Option<String>) -> Option<&str> {
    text.as_deref().filter(|text| !text.trim().is_empty())
}

/// The variant that the argument `name` spells.
pub(super) fn choice<T: DeserializeOwned>(name: &str, text: Option<&str>) -> Result<Option<T>> {
    text.map(|text| serde_json::from_value(text.into()).map_err(|error| anyhow!("`{name}`: {error}")))
        .transpose()
}

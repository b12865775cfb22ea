//! Where each kind of history file lies, and how a subagent is named.

pub(super) type Paths = &'static [&'static str];

/// With the copies that the client sets aside.
pub(super) const TRANSCRIPTS: Paths = &[
    "projects/*/{session}.orphaned-*.jsonl",
    "projects/*/{session}.jsonl",
    "projects/*/{session}.jsonl.superseded-*",
];
pub(super) const AGENTS: Paths = &[
    "projects/*/{session}/subagents/agent-{agent}.orphaned-*.jsonl",
    "projects/*/{session}/subagents/agent-{agent}.jsonl",
    "projects/*/{session}/subagents/agent-{agent}.jsonl.superseded-*",
    "projects/*/{session}/subagents/**/agent-{agent}.jsonl",
];
/// Version 2.0 keeps subagents beside the sessions, so that their paths name none.
pub(super) const AGENTS_BESIDE: Paths = &["projects/*/agent-{agent}.jsonl"];
pub(super) const AGENT_NOTES: Paths = &[
    "projects/*/{session}/subagents/agent-{agent}.meta.json",
    "projects/*/{session}/subagents/**/agent-{agent}.meta.json",
];
/// The requests made for compaction.
pub(super) const MODEL_CALLS: Paths = &["projects/*/{session}/subagents/model-calls/calls.jsonl.record"];
pub(super) const TITLES: Paths = &["projects/*/{session}/custom-title.json"];
/// Tool outputs that were too long for the transcript.
pub(super) const SPILLS: Paths = &[
    "projects/*/{session}/tool-results/*.txt",
    "projects/*/{session}/tool-results/*.json",
    "projects/*/{session}/tool-results/*.md",
    "projects/*/{session}/tool-results/*.log",
];
pub(super) const PROMPT_LOG: Paths = &["history.jsonl"];
pub(super) const PASTES: Paths = &["paste-cache/*.txt"];

/// A subagent's group and identity. Its own id is as short as seven digits, so it needs the session's.
pub(super) fn agent_group(session: &str, agent: &str) -> String {
    format!("{session}/agent-{agent}")
}

/// The session in the name of a subagent's group.
pub(super) fn session_of(group: &str) -> Option<&str> {
    Some(group.split_once("/agent-").filter(|_| !group.starts_with("file:"))?.0)
}

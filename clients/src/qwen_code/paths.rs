//! Where each kind of history file lies.

type Paths = &'static [&'static str];

pub(super) const CHATS: Paths =
    &["projects/*/chats/{session}.jsonl", "projects/*/chats/archive/{session}.jsonl"];
pub(super) const JOURNALS: Paths = &["projects/*/subagents/{session}/agent-{agent}.jsonl"];
pub(super) const JOURNAL_NOTES: Paths = &["projects/*/subagents/{session}/agent-{agent}.meta.json"];
pub(super) const LEDGER: Paths = &["usage_record.jsonl"];
pub(super) const SINGLE_FILE_CHATS: Paths = &["tmp/*/chats/session-*.json"];
pub(super) const EXPORTS: Paths = &["exported/*/*"];

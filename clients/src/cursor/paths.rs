//! Where Cursor's history lies.

pub(super) const DATABASES: &[&str] =
    &["globalStorage/state.vscdb", "workspaceStorage/{workspace}/state.vscdb"];
pub(super) const WORKSPACE_FOLDERS: &[&str] = &["workspaceStorage/{workspace}/workspace.json"];
pub(super) const STORES: &[&str] = &["chats/*/{session}/store.db", "acp-sessions/{session}/store.db"];
pub(super) const STORE_NOTES: &[&str] = &["chats/*/{session}/meta.json", "acp-sessions/{session}/meta.json"];
pub(super) const TRANSCRIPTS: &[&str] = &[
    "projects/*/agent-transcripts/*/{session}.jsonl",
    "projects/*/agent-transcripts/{session}.jsonl",
    "projects/*/agent-transcripts/{parent}/subagents/{session}.jsonl",
];
pub(super) const TEXTS: &[&str] = &[
    "projects/*/agent-transcripts/*/{session}.txt",
    "projects/*/agent-transcripts/{session}.txt",
    "projects/*/agent-transcripts/{parent}/subagents/{session}.txt",
];

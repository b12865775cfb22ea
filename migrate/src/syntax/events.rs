//! The events and timeouts of hooks.

use crate::Client;

/// Qwen Code reads a timeout this large as milliseconds.
pub(crate) const QWEN_MILLISECONDS_FROM: f64 = 1000.0;
/// Each client has the events up to some point of this list.
const EVENTS: [&str; 19] = [
    "PreToolUse",
    "PermissionRequest",
    "UserPromptSubmit",
    "SubagentStart",
    "PostToolUse",
    "SessionStart",
    "SessionEnd",
    "Stop",
    "SubagentStop",
    "PreCompact",
    "PostCompact",
    "PostToolUseFailure",
    "StopFailure",
    "Notification",
    "InstructionsLoaded",
    "PostToolBatch",
    "PermissionDenied",
    "UserPromptExpansion",
    "MessageDisplay",
];

/// The events that `client` shares with others.
pub(crate) fn events(client: Client) -> impl Iterator<Item = &'static str> {
    let first_missing = match client {
        Client::Codex => "PostToolUseFailure",
        Client::Qoder => "PostToolBatch",
        _ => "",
    };
    EVENTS.into_iter().take_while(move |event| *event != first_missing)
}

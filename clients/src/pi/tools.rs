//! What the default tools' calls and results mean: edits, commands and failures.

use annals_model::content::{Block, Change, ToolCall, ToolKind, ToolResult};
use serde::Deserialize;
use serde_json::Value;

use crate::loose::Loose;

/// Starts the last line of the output of a command that failed.
pub(super) const EXIT_LABEL: &str = "Command exited with code ";

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Details<'a> {
    /// The unified diff that an edit applied. 0.30.2 has none.
    #[serde(borrow)]
    patch: Loose<'a>,
}

pub(super) fn call(id: Option<String>, name: Option<String>, input: Value) -> Block {
    let name = name.unwrap_or_default();
    let kind = if is_shell(&name) { ToolKind::Shell } else { ToolKind::Other };
    let changes = requested_changes(&name, &input);
    Block::ToolCall(ToolCall { id: id.unwrap_or_default(), name, kind, input, changes })
}

fn is_shell(tool: &str) -> bool {
    matches!(tool, "bash" | "powershell")
}

fn requested_changes(tool: &str, input: &Value) -> Vec<Change> {
    let Some(path) = input["path"].as_str().map(without_mention) else { return Vec::new() };
    let replace = |edit: &Value, new: &str| {
        Change::replacing(
            path,
            edit["oldText"].as_str().unwrap_or_default(),
            edit[new].as_str().unwrap_or_default(),
        )
    };
    match (tool, input["edits"].as_array()) {
        ("edit", Some(edits)) => edits.iter().map(|edit| replace(edit, "newText")).collect(),
        ("edit", None) => vec![replace(input, "newText")],
        ("write", _) => vec![replace(input, "content")],
        _ => Vec::new(),
    }
}

/// The client takes `@cart.py` to mean `cart.py`.
fn without_mention(path: &str) -> &str {
    path.strip_prefix('@').unwrap_or(path)
}

/// The result that holds the text of `content`, followed by its images.
pub(super) fn result(
    id: Option<String>,
    tool: Option<&str>,
    failed: bool,
    details: Option<Details<'_>>,
    content: Vec<Block>,
) -> Vec<Block> {
    let mut result = ToolResult { id: id.unwrap_or_default(), failed, ..ToolResult::default() };
    let mut blocks = Vec::new();
    for block in content {
        match block {
            Block::Text { text } if result.text.is_empty() => result.text = text,
            Block::Text { text } => result.text.extend(["\n", &text]),
            other => blocks.push(other),
        }
    }
    if failed && tool.is_some_and(is_shell) {
        let last = result.text.lines().next_back();
        result.exit_code = last.and_then(|line| line.strip_prefix(EXIT_LABEL)?.parse().ok());
    }
    if !failed && tool == Some("edit") {
        result.changes.extend(details.and_then(|details| applied_change(details.patch.string()?)));
    }
    blocks.insert(0, Block::ToolResult(result));
    blocks
}

fn applied_change(patch: String) -> Option<Change> {
    let path = patch.lines().take(4).find_map(|line| line.strip_prefix("+++ "))?;
    // A path that the diff had to quote is better taken from the call.
    let path = (!path.starts_with('"')).then(|| without_mention(path).to_owned())?;
    Some(Change { path, diff: Some(patch) })
}

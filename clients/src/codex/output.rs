//! A call's output. It has no status field, so the outcome is read from how its text begins.

use serde_json::Value;

use super::patch;
use super::records::{self, Payload, Wrapped};
use crate::json;
use crate::kit::*;

/// How the output begins when the client itself refused or failed.
const FAILURES: &[&str] = &[
    "aborted by user",
    "apply_patch verification failed",
    "collab spawn failed",
    "collab tool failed",
    "error: Failed to find",
    "error: invalid hunk",
    "exec command rejected by user",
    "exec_command failed",
    "execution error:",
    "failed in sandbox",
    "failed to parse function arguments",
    "patch rejected",
    "unsupported call:",
    "write_stdin failed",
];
/// How the lines before `Output:` begin.
const HEADERS: &[&str] = &["Chunk ID: ", "Command: ", "Exit code: ", "Process ", "Script ", "Wall time"];

pub(super) fn result(item: Payload<'_>, out: &mut Parsed) {
    let mut result = ToolResult { id: item.call(), ..ToolResult::default() };
    let mut blocks = Vec::new();
    for (at, block) in records::blocks(item.output).into_iter().enumerate() {
        match block {
            Block::Text { text } if at == 0 => read_outcome(text, &mut result, out),
            Block::Text { text } => {
                let is_open = !result.text.is_empty() && !result.text.ends_with('\n');
                result.text.extend([if is_open { "\n" } else { "" }, &text]);
            }
            image => blocks.push(image),
        }
    }
    if let Some(tools) = item.tools.and_then(json::read) {
        write_tool_names(&tools, &mut result.text);
    }
    let reported =
        ToolResult { id: result.id.clone(), changes: patch::reported(&result.text), ..ToolResult::default() };
    let has_reported = !result.failed && !reported.changes.is_empty();
    blocks.insert(0, Block::ToolResult(result));
    out.message(Role::Tool, blocks);
    if has_reported {
        // A second message, since assembly uses these bare names only where nothing better is recorded.
        out.message(Role::Tool, vec![Block::ToolResult(reported)]);
    }
}

fn read_outcome(mut text: String, result: &mut ToolResult, out: &mut Parsed) {
    if text.starts_with('{') {
        let wrapped: Wrapped<'_> = serde_json::from_str(&text).unwrap_or_default();
        if let Some(agent) = wrapped.agent_id.owned() {
            out.link(Link::Spawn { call: Key::of(&result.id), agent });
        }
        if let Some(code) = wrapped.metadata.as_object().and_then(|metadata| metadata.exit_code.number()) {
            set_exit_code(code, result);
            text = wrapped.output.into_string();
        }
    } else if HEADERS.iter().any(|start| text.starts_with(start)) {
        let length = read_header(&text, result);
        text.drain(..length);
    } else {
        result.failed = text == "aborted" || FAILURES.iter().any(|start| text.starts_with(start));
    }
    result.text = text;
}

/// Reads the lines up to `Output:`, and returns their length if there is such a line.
fn read_header(text: &str, result: &mut ToolResult) -> usize {
    // The command is echoed first, and may itself have lines that look like a header's.
    let mut read = if text.starts_with("Command: ") { text.find("\nWall time").unwrap_or(0) } else { 0 };
    for whole in text[read..].split_inclusive('\n').take(8) {
        read += whole.len();
        let line = whole.trim_end();
        let code =
            line.strip_prefix("Process exited with code ").or_else(|| line.strip_prefix("Exit code: "));
        if let Some(code) = code.and_then(|code| code.parse().ok()) {
            set_exit_code(code, result);
        } else if line == "Output:" {
            return read;
        } else if line.starts_with("aborted by user") {
            result.failed = true;
        } else if line.starts_with("Script ") || line.starts_with("Process running") {
            result.failed |= line == "Script failed";
            result.status = line.split(' ').nth(1).map(str::to_owned);
        }
    }
    0
}

fn set_exit_code(code: i64, result: &mut ToolResult) {
    (result.failed, result.exit_code) = (code != 0, code.try_into().ok());
}

fn write_tool_names(tools: &Value, out: &mut String) {
    for tool in tools.as_array().into_iter().flatten() {
        out.extend(tool["name"].as_str().into_iter().flat_map(|name| [name, "\n"]));
        write_tool_names(&tool["tools"], out);
    }
}

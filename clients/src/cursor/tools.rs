//! Cursor's tools, whose names and arguments vary by store and version.

use annals_model::content::{Change, ToolCall, ToolKind};
use serde_json::Value;

use crate::kit::patch::requested as patch_changes;

pub(super) fn call(id: String, name: String, input: Value) -> ToolCall {
    let kind =
        if name == "Shell" || name.starts_with("run_terminal_") { ToolKind::Shell } else { ToolKind::Other };
    ToolCall { changes: changes(&name, &input), id, name, kind, input }
}

fn changes(tool: &str, input: &Value) -> Vec<Change> {
    let text = |names: &[&str]| names.iter().find_map(|name| input[name].as_str());
    let path = text(&["path", "relativeWorkspacePath", "file_path", "target_file", "targetFile"]);
    match (tool, path) {
        ("ApplyPatch" | "apply_patch", None) => patch_changes(input.get("patch").unwrap_or(input), false),
        (
            "StrReplace" | "Write" | "MultiEdit" | "edit_file" | "edit_file_v2" | "search_replace" | "write"
            | "apply_patch",
            Some(path),
        ) => vec![match text(&["new_string", "contents", "content"]) {
            Some(new) => Change::replacing(path, text(&["old_string"]).unwrap_or_default(), new),
            None => Change { path: path.to_owned(), diff: None },
        }],
        _ => Vec::new(),
    }
}

/// A value as the text of a result.
pub(super) fn text(value: Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text,
        other => other.to_string(),
    }
}

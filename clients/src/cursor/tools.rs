//! Cursor's tools, whose names and arguments vary by store and version.

use annals_model::content::Change;
use serde_json::Value;

use crate::kit::*;

/// `code_edit`, and a `streamingContent` that is no patch, say nothing of the old text, so their diff is unknown.
#[rustfmt::skip]
pub(super) const TOOLS: Tools = Tools {
    read: &["Read", "read_file", "read_file_v2"],
    edit: &[
        "StrReplace", "MultiEdit", "MultiStrReplace", "ApplyPatch", "EditNotebook", "Delete", "edit_file",
        "edit_file_v2", "search_replace", "apply_patch", "edit_notebook", "delete_file",
    ],
    write: &["Write", "write"],
    shell: &["Shell", "run_terminal_cmd", "run_terminal_command_v2"],
    subagent: &["Task", "task_v2"],
    path: &["path", "file_path", "relativeWorkspacePath", "target_file", "targetFile", "target_notebook"],
    old: &["old_string", "oldString"],
    new: &["new_string", "newString", "contents", "content"],
    edits: &["edits"],
    patch: &["patch", "streamingContent", "rawArgs"],
    exit_code: ExitCode::FirstLine("Exit code: "),
};

/// The diff that the editor applied to the one file that it was asked to change.
pub(super) fn applied(asked: &[Change], result: &Value, details: &Value) -> Option<Change> {
    let [Change { path, .. }] = asked else { return None };
    let diff = chunks(&result["diff"]["chunks"]).or_else(|| lines(&details["precomputedDiff"]["lines"]));
    let diff = diff.or_else(|| Some(result["diffString"].as_str()?.to_owned()))?;
    Some(Change { path: path.clone(), diff: Some(diff) })
}

fn chunks(chunks: &Value) -> Option<String> {
    let mut diff = String::new();
    for chunk in chunks.as_array().filter(|chunks| !chunks.is_empty())? {
        let [old, removed, new, added] =
            ["oldStart", "oldLines", "newStart", "newLines"].map(|field| chunk[field].as_u64().unwrap_or(0));
        diff += &format!("@@ -{old},{removed} +{new},{added} @@\n");
        // Cursor puts a space after each line's sign.
        for (sign, line) in chunk["diffString"].as_str()?.lines().filter_map(|it| it.split_at_checked(1)) {
            diff.extend([sign, line.strip_prefix(' ').unwrap_or(line), "\n"]);
        }
    }
    Some(diff)
}

fn lines(lines: &Value) -> Option<String> {
    let lines = lines.as_array().filter(|lines| !lines.is_empty())?.iter().flat_map(|line| {
        let sign = match line["type"].as_str() {
            Some("added") => "+",
            Some("removed") => "-",
            _ => " ",
        };
        [sign, line["content"].as_str().unwrap_or_default(), "\n"]
    });
    Some(["@@\n"].into_iter().chain(lines).collect())
}

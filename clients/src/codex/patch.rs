//! The files that a patch changes, from its event, its text or its output: whichever a version records.

use std::collections::BTreeMap;

use annals_model::content::Change;
use serde::Deserialize;
use serde_json::Value;

use crate::loose::Loose;

const BEGIN: &str = "*** Begin Patch";

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct FileChange<'a> {
    #[serde(borrow, rename = "type")]
    kind: Loose<'a>,
    unified_diff: Loose<'a>,
    content: Loose<'a>,
    move_path: Loose<'a>,
}

/// The changes that an event records. A move changes both of its paths.
pub(super) fn applied(files: BTreeMap<String, Loose<'_, FileChange<'_>>>) -> Vec<Change> {
    let mut changes = Vec::new();
    for (path, file) in files {
        let file = file.object().unwrap_or_default();
        changes.push(match file.kind.as_str() {
            "add" => Change::replacing(path, "", file.content.as_str()),
            "delete" => Change::replacing(path, file.content.as_str(), ""),
            _ => Change { path, diff: file.unified_diff.owned() },
        });
        changes.extend(file.move_path.owned().map(|path| Change { path, diff: None }));
    }
    changes
}

/// The changes that a call asks for, through the patch tool or through its command in a shell.
pub(crate) fn requested(input: &Value, in_shell: bool) -> Vec<Change> {
    let words = [input, &input["input"], &input["cmd"], &input["command"]].into_iter();
    let words = words.flat_map(|value| value.as_array().map_or(std::slice::from_ref(value), |words| words));
    let mut folder =
        input["workdir"].as_str().or(input["working_directory"].as_str()).unwrap_or("").to_owned();
    let mut is_applied = !in_shell;
    for word in words.filter_map(Value::as_str) {
        let (before, patch) = word.split_once(BEGIN).unwrap_or((word, ""));
        is_applied |= before.contains("apply_patch") || before.contains("applypatch");
        if is_applied && !patch.is_empty() {
            if let Some((into, _)) = before.strip_prefix("cd ").and_then(|rest| rest.split_once(" &&")) {
                folder = within(&folder, into.trim_matches(['"', '\'']));
            }
            return read_patch(patch, &folder);
        }
    }
    Vec::new()
}

fn read_patch(patch: &str, folder: &str) -> Vec<Change> {
    let mut changes: Vec<Change> = Vec::new();
    for line in patch.lines().take_while(|line| !line.starts_with("*** End Patch")) {
        match line.strip_prefix("*** ").map(|marker| marker.split_once(": ")) {
            Some(Some(("Add File" | "Update File" | "Delete File" | "Move to", path))) => {
                changes.push(Change { path: within(folder, path.trim()), diff: None });
            }
            Some(_) => {}
            None => {
                let Some(change) = changes.last_mut() else { continue };
                let header = if line.starts_with("@@") { "" } else { "@@\n" };
                change.diff.get_or_insert_with(|| header.to_owned()).extend([line, "\n"]);
            }
        }
    }
    changes
}

/// The files that the patch tool lists when it succeeds.
pub(super) fn reported(output: &str) -> Vec<Change> {
    let list = output.strip_prefix("Success. Updated the following files:\n").unwrap_or_default();
    let paths = list.lines().map_while(|line| line.strip_prefix(['A', 'M', 'D'])?.strip_prefix(' '));
    paths.map(|path| Change { path: path.to_owned(), diff: None }).collect()
}

fn within(folder: &str, path: &str) -> String {
    if folder.is_empty() || path.starts_with(['/', '\\']) || path.get(1..2) == Some(":") {
        return path.to_owned();
    }
    let separator = if folder.contains('\\') { "\\" } else { "/" };
    let path = path.trim_start_matches("./").replace('/', separator);
    format!("{}{separator}{path}", folder.trim_end_matches(separator))
}

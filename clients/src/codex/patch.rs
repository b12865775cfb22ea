//! The files that a patch changes, from its event, its text or its output: whichever a version records.

use std::collections::BTreeMap;

use annals_model::content::Change;
use serde::Deserialize;

use crate::loose::Loose;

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

/// The files that the patch tool lists when it succeeds.
pub(super) fn reported(output: &str) -> Vec<Change> {
    let list = output.strip_prefix("Success. Updated the following files:\n").unwrap_or_default();
    let paths = list.lines().map_while(|line| line.strip_prefix(['A', 'M', 'D'])?.strip_prefix(' '));
    paths.map(|path| Change { path: path.to_owned(), diff: None }).collect()
}

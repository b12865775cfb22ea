//! The files that a patch changes, from its event or its output: whichever a version records.

use annals_model::content::Change;

use super::records::FileChanges;

/// The changes that an event records. A move changes both of its paths.
pub(super) fn applied(files: FileChanges<'_>) -> Vec<Change> {
    let mut changes = Vec::new();
    for (path, file) in files {
        let file = file.object().unwrap_or_default();
        changes.push(match file.r#type.as_str() {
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

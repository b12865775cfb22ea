//! Reads patches: unified diffs, and the form of the `apply_patch` tool that OpenAI's models are trained on.

use annals_model::content::{Change, ToolKind};
use serde_json::Value;

const BEGIN: &str = "*** Begin Patch";

/// The changes in a patch of either form. Bare hunks are taken to change `path`.
pub(crate) fn read(patch: &str, path: Option<&str>) -> Vec<Change> {
    let is_marked = patch.trim_start().starts_with("*** ") || patch.contains(&format!("\n{BEGIN}"));
    let changes = if is_marked { read_patch(patch, "") } else { unified(patch) };
    match path
        .zip(patch.find("@@").filter(|at| *at == 0 || patch[..*at].ends_with('\n')))
        .filter(|_| changes.is_empty())
    {
        Some((path, hunks)) => vec![Change { path: path.to_owned(), diff: Some(patch[hunks..].to_owned()) }],
        None => changes,
    }
}

/// Each file of a unified diff. None, if a path had to be quoted: that is better taken from the call.
fn unified(patch: &str) -> Vec<Change> {
    let mut files = Vec::new();
    for (at, _) in patch.match_indices("--- ").filter(|(at, _)| *at == 0 || patch[..*at].ends_with('\n')) {
        let mut lines = patch[at..].lines().map(|line| line.split('\t').next().unwrap_or(line));
        if let [Some(old), Some(new), Some(hunk)] = [lines.next(), lines.next(), lines.next()]
            && let Some(new) = new.strip_prefix("+++ ").filter(|_| hunk.starts_with("@@"))
        {
            let path = match (&old["--- ".len()..], new) {
                (old, "/dev/null") => old.strip_prefix("a/").unwrap_or(old),
                (old, new) if old == new => new.strip_prefix('@').unwrap_or(new),
                (_, new) => new.strip_prefix("b/").unwrap_or(new),
            };
            files.push((if files.is_empty() { 0 } else { at }, path));
        }
    }
    if files.iter().any(|(_, path)| path.starts_with('"')) {
        return Vec::new();
    }
    let ends = files.iter().skip(1).map(|(start, _)| *start).chain([patch.len()]);
    let change = |(&(start, path), end): (&(usize, &str), usize)| Change {
        path: path.to_owned(),
        diff: Some(patch[start..end].to_owned()),
    };
    files.iter().zip(ends).map(change).collect()
}

/// The changes that a call asks for, through the patch tool or through its command in a shell.
pub(crate) fn requested(input: &Value, kind: ToolKind) -> Vec<Change> {
    let in_shell = kind == ToolKind::Shell;
    let words = [input, &input["input"], &input["patch"], &input["cmd"], &input["command"]].into_iter();
    let words = words.flat_map(|value| value.as_array().map_or(std::slice::from_ref(value), |words| words));
    let mut folder =
        input["workdir"].as_str().or(input["working_directory"].as_str()).unwrap_or("").to_owned();
    let mut is_applied = !in_shell;
    let mut changes = Vec::new();
    for mut word in words.filter_map(Value::as_str) {
        loop {
            let (before, patch) = word.split_once(BEGIN).unwrap_or((word, ""));
            is_applied |= before.contains("apply_patch") || before.contains("applypatch");
            if patch.is_empty() {
                break;
            }
            if is_applied {
                for (into, _) in before.lines().filter_map(|line| line.strip_prefix("cd ")?.split_once(" &&"))
                {
                    folder = within(&folder, into.trim_matches(['"', '\'']));
                }
                changes.append(&mut read_patch(patch, &folder));
            }
            is_applied = !in_shell;
            word = patch.split_once("\n*** End Patch").unwrap_or_default().1;
        }
    }
    changes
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

/// The changes in `<<<<<<< SEARCH` blocks. Each is to the file that was last named on a line of its own before it.
pub(crate) fn search_and_replace(text: &str) -> Vec<Change> {
    let (mut changes, mut path, mut lines) = (Vec::new(), "", text.lines());
    while let Some(line) = lines.next() {
        if line.starts_with("<<<<<") {
            let mut until =
                |mark| Vec::from_iter(lines.by_ref().take_while(|it| !it.starts_with(mark))).join("\n");
            let (old, new) = (until("======="), until(">>>>>"));
            changes.push(Change::replacing(path, &old, &new));
        } else if !line.starts_with("```") && !line.starts_with('<') {
            let name = line.trim_matches([' ', '`', '*', '#', ':']);
            let is_name =
                !name.is_empty() && !name.ends_with('.') && (!name.contains(' ') || name.contains('.'));
            path = if is_name { name } else { path };
        }
    }
    changes
}

/// On any system.
pub(crate) fn is_absolute(path: &str) -> bool {
    path.starts_with(['/', '\\']) || path.get(1..2) == Some(":")
}

pub(crate) fn within(folder: &str, path: &str) -> String {
    if folder.is_empty() || is_absolute(path) {
        return path.to_owned();
    }
    let separator = if folder.contains('\\') { "\\" } else { "/" };
    let path = path.trim_start_matches("./").replace('/', separator);
    format!("{}{separator}{path}", folder.trim_end_matches(separator))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_patch_that_a_command_applies_counts() {
        let run =
            |command, file| format!("{command} <<E\n{BEGIN}\n*** Add File: {file}\n+x\n*** End Patch\nE\n");
        let script = run("apply_patch", "a") + &run("cat", "b") + &run("cd src && apply_patch", "c");
        let paths: Vec<_> =
            requested(&script.into(), ToolKind::Shell).into_iter().map(|it| it.path).collect();
        assert_eq!(paths, ["a", "src/c"]);
    }
}

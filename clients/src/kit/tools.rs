//! What a client's tools do, and which of their fields say how.

use annals_model::content::{Block, Change, ToolCall, ToolKind, ToolResult};
use serde_json::Value;

use super::patch;

type Names = &'static [&'static str];

/// A client's table of tools. Of several fields, the first that is present counts.
pub(crate) struct Tools {
    pub read: Names,
    /// Tools that replace some text of a file, or apply a patch.
    pub edit: Names,
    /// Tools that write a whole file.
    pub write: Names,
    /// Tools that run commands, or return the output of one that runs on.
    pub shell: Names,
    pub subagent: Names,
    /// The field for the file's path.
    pub path: Names,
    /// The field for the text that is replaced.
    pub old: Names,
    /// The field for the text that takes its place, or for the whole file.
    pub new: Names,
    /// The field for a list of objects, each with its `old` and `new`.
    pub edits: Names,
    /// The field for a patch. An input that is only a text is taken for one too.
    pub patch: Names,
    pub exit_code: ExitCode,
}

/// Where the text of a command's result has its exit code.
pub(crate) enum ExitCode {
    Nowhere,
    /// After this label, which starts the first line.
    FirstLine(&'static str),
    /// After this label, which starts the last line.
    LastLine(&'static str),
}

impl Tools {
    pub(crate) const NONE: Self = Self {
        read: &[],
        edit: &[],
        write: &[],
        shell: &[],
        subagent: &[],
        path: &[],
        old: &[],
        new: &[],
        edits: &[],
        patch: &[],
        exit_code: ExitCode::Nowhere,
    };

    pub(crate) fn kind(&self, tool: &str) -> ToolKind {
        let kinds = [
            (self.shell, ToolKind::Shell),
            (self.read, ToolKind::Read),
            (self.edit, ToolKind::Edit),
            (self.write, ToolKind::Write),
            (self.subagent, ToolKind::Subagent),
        ];
        kinds.iter().find(|(names, _)| names.contains(&tool)).map_or(ToolKind::Other, |(_, kind)| *kind)
    }

    /// A call with its whole input, and the edits that it asks for.
    pub(crate) fn call(&self, id: String, name: String, input: Value) -> ToolCall {
        let kind = self.kind(&name);
        ToolCall { changes: self.changes(kind, &input), id, name, kind, input }
    }

    /// Like [`Self::call`], where an editor's `command` says whether it only reads a file, or writes all of it.
    pub(crate) fn call_by_command(&self, id: String, name: String, input: Value) -> ToolCall {
        let kind = match (self.kind(&name), input["command"].as_str()) {
            (ToolKind::Edit, Some("view")) => ToolKind::Read,
            (ToolKind::Edit, Some("create" | "write")) => ToolKind::Write,
            (kind, _) => kind,
        };
        ToolCall { changes: self.changes(kind, &input), id, name, kind, input }
    }

    /// The edits that a tool of this kind is asked for. Models send JSON inside a text too.
    pub(crate) fn changes(&self, kind: ToolKind, input: &Value) -> Vec<Change> {
        if !matches!(kind, ToolKind::Edit | ToolKind::Write) {
            return Vec::new();
        }
        let decoded = decode(input);
        let input = decoded.as_ref().unwrap_or(input);
        // Clients take `@cart.py` to mean `cart.py`.
        let path =
            text(input, self.path).filter(|it| !it.is_empty()).map(|it| it.strip_prefix('@').unwrap_or(it));
        let patched = input.as_str().or(text(input, self.patch)).map(|it| patch::read(it, path));
        if let Some(changes) = patched.filter(|changes| !changes.is_empty()) {
            return changes;
        }
        let Some(path) = path else { return Vec::new() };
        let list = self.edits.iter().find_map(|field| input.get(field)).unwrap_or(&Value::Null);
        let decoded = decode(list);
        let edits = decoded.as_ref().unwrap_or(list).as_array().into_iter().flatten().chain([input]);
        let diffs = edits.filter_map(|edit| match (text(edit, self.old), text(edit, self.new)) {
            (None, None) => None,
            (old, new) => Change::replacing("", old.unwrap_or_default(), new.unwrap_or_default()).diff,
        });
        vec![Change { path: path.to_owned(), diff: diffs.reduce(|all, diff| all + &diff) }]
    }

    /// The exit code in the text of a command's result.
    pub(crate) fn exit_code(&self, output: &str) -> Option<i32> {
        let rest = match self.exit_code {
            ExitCode::Nowhere => None,
            ExitCode::FirstLine(label) => output.strip_prefix(label),
            ExitCode::LastLine(label) => output.lines().next_back()?.strip_prefix(label),
        };
        rest?.split_whitespace().next()?.trim_end_matches(['.', ']']).parse().ok()
    }

    /// The `result` of a `tool` with the text of `content`, followed by the images.
    ///
    /// Only a failed command is searched for an exit code, since another's output may merely quote one.
    pub(crate) fn result(&self, tool: &str, mut result: ToolResult, content: Vec<Block>) -> Vec<Block> {
        let mut blocks = Vec::new();
        for block in content {
            match block {
                Block::Text { text } if result.text.is_empty() => result.text = text,
                Block::Text { text } => result.text.extend(["\n", &text]),
                other => blocks.push(other),
            }
        }
        if result.failed && result.exit_code.is_none() && self.kind(tool) == ToolKind::Shell {
            result.exit_code = self.exit_code(&result.text);
        }
        result.failed |= result.exit_code.is_some_and(|code| code != 0);
        blocks.insert(0, Block::ToolResult(result));
        blocks
    }
}

fn text(object: &Value, fields: Names) -> Option<&str> {
    fields.iter().find_map(|field| object[field].as_str())
}

fn decode(value: &Value) -> Option<Value> {
    serde_json::from_str(value.as_str()?).ok()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    const TOOLS: Tools = Tools {
        edit: &["edit"],
        path: &["path"],
        old: &["old"],
        new: &["new"],
        edits: &["edits"],
        patch: &["patch"],
        ..Tools::NONE
    };

    #[test]
    fn every_form_of_an_edit_has_its_patch() {
        for input in [
            json!({"path": "a.py", "old": "x\ny", "new": "z"}),
            json!({"path": "@a.py", "edits": [{"old": "x", "new": "z"}, {"old": "y"}]}),
            json!({"path": "a.py", "edits": r#"[{"old": "x\ny", "new": "z"}]"#}),
            json!(r#"{"path": "a.py", "old": "x\ny", "new": "z"}"#),
            json!({"path": "a.py", "patch": "@@\n-x\n-y\n+z"}),
            json!({"patch": "--- a/a.py\n+++ b/a.py\n@@ -1,2 +1 @@\n-x\n-y\n+z\n"}),
            json!("*** Begin Patch\n*** Update File: a.py\n-x\n-y\n+z\n*** End Patch"),
        ] {
            let changes = TOOLS.call(String::new(), "edit".to_owned(), input.clone()).changes;
            let found: Vec<_> = changes.iter().map(|it| (&*it.path, it.line_counts())).collect();
            assert_eq!(found, [("a.py", (1, 2))], "{input}");
        }
    }
}

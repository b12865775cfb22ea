//! What tool calls do to files, in the same terms for every client.

mod commands;
mod plain;
mod shell;
mod snapshot;
#[cfg(test)]
mod tests;

use annals_model::content::{Change, How, ToolCall, ToolKind, leaves};
use serde_json::Value;

pub use self::snapshot::{excerpt, snapshot};

/// What the clients' tools for reading call the file.
const READ_PATHS: [&str; 5] = ["file_path", "path", "filePath", "absolute_path", "target_file"];

/// A file that a call reads or changes, beside those in its [`ToolCall::changes`].
#[derive(Clone, Debug, PartialEq)]
pub struct Touch {
    pub how: How,
    /// For a command, its added lines are all the texts that it may have put in the file.
    pub change: Change,
    /// The whole file afterwards, if the call spells it out.
    pub content: Option<String>,
}

impl Touch {
    fn naming(how: How, path: String) -> Self {
        Self { how, change: Change { path, diff: None }, content: None }
    }
}

/// The file that `call` reads, or those that its commands write.
pub fn touches(call: &ToolCall) -> Vec<Touch> {
    match call.kind {
        ToolKind::Shell => {
            let mut all = commands::touches(&call.input);
            // The call's own changes spell out its patch, but not what else its script does.
            all.retain(|it| call.changes.is_empty() || matches!(it.how, How::Command | How::Sweep));
            all
        }
        ToolKind::Read => {
            let path = READ_PATHS.iter().find_map(|field| call.input[field].as_str());
            Vec::from_iter(path.map(|path| Touch::naming(How::Read, path.to_owned())))
        }
        _ => Vec::new(),
    }
}

/// The whole file that `call` asks for with `change`, which is one of its own.
pub fn written(call: &ToolCall, change: &Change) -> Option<String> {
    let lines = change.diff.as_deref()?.lines().skip(1).map(|line| line.strip_prefix('+'));
    let lines: Vec<_> = lines.collect::<Option<_>>()?;
    let mut texts = leaves(&call.input).filter_map(Value::as_str);
    if call.kind == ToolKind::Write {
        let appends = call.input["append"] == true || call.input["mode"] == "append";
        // A diff has lost the line ends.
        return texts
            .find(|text| Vec::from_iter(text.lines()) == lines)
            .filter(|_| !appends)
            .map(str::to_owned);
    }
    let mut added = texts.flat_map(str::lines).filter_map(|line| line.strip_prefix("*** Add File: "));
    added.any(|path| change.path.ends_with(path.trim())).then_some(())?;
    Some(lines.iter().flat_map(|line| [line, "\n"]).collect())
}

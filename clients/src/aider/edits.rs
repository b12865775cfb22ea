//! Aider has no tool calls. It applies the edits in a reply and reports that, and each report becomes a call.

use annals_model::content::{Change, ToolCall, ToolKind};
use serde_json::{Value, json};

use crate::kit::*;

#[derive(Default)]
pub(super) struct Edits {
    /// Those of the latest reply.
    proposed: Vec<Change>,
    /// The files that it wrote out whole, with their text.
    listed: Vec<(String, String)>,
    calls: u32,
    /// Its message.
    pub last_commit: Option<String>,
}

impl Edits {
    pub(super) fn propose(&mut self, reply: &str) {
        self.proposed = patch::search_and_replace(reply);
        let diffs = reply.split("```diff").skip(1).filter_map(|rest| rest.split("\n```").next());
        self.proposed.extend(diffs.flat_map(|diff| patch::read(diff, None)));
        self.listed = listings(reply);
    }

    /// Adds what Aider printed: its reports as calls with their results, and the rest as context.
    pub(super) fn report(&mut self, output: &str, out: &mut Parsed) {
        let mut rest = String::new();
        for line in output.lines() {
            let Some((call, result)) = self.exchange(line) else {
                rest.extend([line, "\n"]);
                continue;
            };
            self.calls += 1;
            self.last_commit = call.input["message"].as_str().map(str::to_owned).or(self.last_commit.take());
            let id = format!("report-{}", self.calls);
            out.add(Role::Context, trimmed(&std::mem::take(&mut rest)));
            out.add(Role::Assistant, [Block::ToolCall(ToolCall { id: id.clone(), ..call })]);
            out.add(Role::Tool, [Block::ToolResult(ToolResult { id, text: line.to_owned(), ..result })]);
        }
        out.add(Role::Context, trimmed(&rest));
    }

    fn exchange(&self, line: &str) -> Option<(ToolCall, ToolResult)> {
        let call =
            |name: &str, kind, input| ToolCall { name: name.to_owned(), kind, input, ..ToolCall::default() };
        if let Some(path) = line.strip_prefix("Applied edit to ") {
            let diffs =
                self.proposed.iter().filter(|it| names(&it.path, path)).filter_map(|it| it.diff.clone());
            let diff = diffs.reduce(|all, diff| all + &diff);
            let (edit, change) = match self.listed.iter().rfind(|(name, _)| names(name, path)) {
                Some((_, text)) if diff.is_none() => {
                    let input = json!({"path": path, "content": text});
                    (call("edit", ToolKind::Write, input), Change::replacing(path, "", text))
                }
                _ => (
                    call("edit", ToolKind::Edit, json!({"path": path})),
                    Change { path: path.to_owned(), diff },
                ),
            };
            return Some((ToolCall { changes: vec![change], ..edit }, ToolResult::default()));
        }
        if line == "The LLM did not conform to the edit format." {
            let failure = ToolResult { failed: true, ..ToolResult::default() };
            return Some((call("edit", ToolKind::Edit, Value::Null), failure));
        }
        let (hash, message) = line.strip_prefix("Commit ")?.split_once(' ')?;
        (hash.len() >= 7 && hash.bytes().all(|byte| byte.is_ascii_hexdigit())).then(|| {
            let result = ToolResult { commits: vec![hash.to_owned()], ..ToolResult::default() };
            (call("commit", ToolKind::Shell, json!({"message": message})), result)
        })
    }
}

/// Whether a model means `path` by `name`, which may be only its last parts.
fn names(name: &str, path: &str) -> bool {
    let [name, path] = [name, path].map(|it| it.replace('\\', "/"));
    path.strip_suffix(&name).is_some_and(|rest| rest.is_empty() || rest.ends_with('/'))
}

/// The text of each fenced block, with the name on the line before it. One with a search is no whole file.
fn listings(reply: &str) -> Vec<(String, String)> {
    let (mut all, mut lines, mut before) = (Vec::new(), reply.lines(), "");
    while let Some(line) = lines.next() {
        let fence = &line[..line.len() - line.trim_start_matches('`').len()];
        if fence.len() < 3 {
            before = line;
            continue;
        }
        let name = std::mem::take(&mut before).trim_matches([' ', '`', '*', '#', ':']);
        let text = String::from_iter(
            lines.by_ref().take_while(|it| !it.starts_with(fence)).flat_map(|it| [it, "\n"]),
        );
        if !name.is_empty() && !text.contains("<<< SEARCH") {
            all.push((name.to_owned(), text));
        }
    }
    all
}

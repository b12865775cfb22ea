//! Tool calls, their results, and the edits that they ask for and apply.

use annals_model::content::{Block, Change, ToolCall, ToolKind, ToolResult};
use annals_model::event::{Key, Link};
use serde::Deserialize;
use serde_json::Value;

use super::messages::Part;
use crate::json;
use crate::loose::Loose;
use crate::read::Parsed;

/// The tool with which version 1 starts a subagent.
pub(super) const TASK: &str = "Task";

/// The few fields of `toolUseResult` that the result itself lacks. The rest is a second copy of it.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Outcome<'a> {
    #[serde(borrow, rename = "type")]
    kind: Loose<'a>,
    status: Loose<'a>,
    interrupted: Loose<'a>,
    agent_id: Loose<'a>,
    file_path: Loose<'a>,
    structured_patch: Loose<'a, Hunk<'a>>,
    git_operation: Loose<'a, GitOperation<'a>>,
    persisted_output_path: Loose<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Hunk<'a> {
    old_start: Loose<'a>,
    old_lines: Loose<'a>,
    new_start: Loose<'a>,
    new_lines: Loose<'a>,
    #[serde(borrow)]
    lines: Loose<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct GitOperation<'a> {
    #[serde(borrow)]
    commit: Loose<'a, Commit<'a>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Commit<'a> {
    #[serde(borrow)]
    sha: Loose<'a>,
}

pub(super) fn call(part: Part<'_>, out: &mut Parsed) -> Block {
    // Input that is nested too deeply for serde_json stays text.
    let input = part.input.map_or(Value::Null, |raw| json::read(raw).unwrap_or_else(|| raw.get().into()));
    let name = part.name.into_string();
    if name == TASK {
        out.link(Link::Echo(Key::of(input["prompt"].as_str().unwrap_or_default())));
    }
    let kind = match &*name {
        "Bash" | "BashOutput" | "PowerShell" | "TaskOutput" => ToolKind::Shell,
        _ => ToolKind::Other,
    };
    let changes = requested_change(&name, &input).into_iter().collect();
    Block::ToolCall(ToolCall { id: part.id.into_string(), name, kind, input, changes })
}

fn requested_change(tool: &str, input: &Value) -> Option<Change> {
    let path = input["file_path"].as_str().or(input["notebook_path"].as_str())?;
    let replacing = |edit: &Value, new: &str| {
        Change::replacing(path, edit["old_string"].as_str().unwrap_or(""), edit[new].as_str().unwrap_or(""))
    };
    match tool {
        "Edit" => Some(replacing(input, "new_string")),
        "Write" => Some(replacing(input, "content")),
        "NotebookEdit" => Some(replacing(input, "new_source")),
        "MultiEdit" => {
            let edits = input["edits"].as_array().into_iter().flatten();
            let diff = edits.filter_map(|edit| replacing(edit, "new_string").diff).collect();
            Some(Change { path: path.to_owned(), diff: Some(diff) })
        }
        _ => None,
    }
}

/// The result's block, followed by its images.
pub(super) fn result(
    part: Part<'_>,
    outcome: Option<&Outcome<'_>>,
    denial: Option<&str>,
    out: &mut Parsed,
) -> Vec<Block> {
    let id = part.tool_use_id.into_string();
    let mut result = ToolResult { id, failed: part.is_error.is_true(), ..ToolResult::default() };
    let mut blocks = Vec::new();
    read_content(part.content, &mut result, &mut blocks);
    if result.failed {
        let code = result.text.strip_prefix("Exit code ").and_then(|rest| rest.split_whitespace().next());
        result.exit_code = code.and_then(|code| code.parse().ok());
    }
    result.status = denial.map(str::to_owned);
    if let Some(outcome) = outcome {
        outcome.complete(&mut result, out);
    }
    let spill =
        outcome.and_then(|it| it.persisted_output_path.filled()).or_else(|| announced_spill(&result.text));
    if let Some(path) = spill {
        // The path is the writer's, so only its end is of use: `<session>/tool-results/<name>`.
        let mut end: Vec<_> = path.rsplit(['/', '\\']).take(3).collect();
        end.reverse();
        out.link(Link::PartOf(Key::of(&result.id)));
        out.link(Link::SideFile(end.join("/")));
    }
    blocks.insert(0, Block::ToolResult(result));
    blocks
}

fn read_content<'a>(content: Loose<'a, Part<'a>>, result: &mut ToolResult, images: &mut Vec<Block>) {
    for mut part in content.parts() {
        // Tools that the server runs have no `is_error`, and answer in fields of their own.
        result.failed |= part.kind.as_str().ends_with("_error");
        for field in [&part.tool_name, &part.title, &part.url, &part.stdout, &part.error_code] {
            add_text(field.as_str().to_owned(), &mut result.text);
        }
        read_content(std::mem::take(&mut part.content), result, images);
        match part.into_block() {
            Some(Block::Text { text }) => add_text(text, &mut result.text),
            image => images.extend(image),
        }
    }
}

fn add_text(more: String, text: &mut String) {
    if text.is_empty() {
        *text = more;
    } else if !more.is_empty() {
        text.extend(["\n", &more]);
    }
}

/// The path in the notice that stands in for a long output. Subagents record it nowhere else.
fn announced_spill(text: &str) -> Option<&str> {
    let notice =
        text.strip_prefix("<persisted-output>\n").or_else(|| text.strip_prefix("Error: result ("))?;
    let (_, path) = notice.lines().next()?.split_once(" saved to")?;
    Some(path.trim_start_matches([':', ' ']).trim_end_matches('.'))
}

impl Outcome<'_> {
    fn complete(&self, result: &mut ToolResult, out: &mut Parsed) {
        if result.status.is_none() {
            result.status =
                if self.interrupted.is_true() { Some("interrupted".to_owned()) } else { self.status.owned() };
        }
        result.changes.extend(self.applied_change());
        let commit = self.git_operation.as_object().and_then(|git| git.commit.as_object());
        result.commits.extend(commit.and_then(|commit| commit.sha.owned()));
        if let Some(agent) = self.agent_id.owned() {
            out.link(Link::Spawn { call: Key::of(&result.id), agent });
        }
    }

    /// A new file has an empty patch, and is left to its call, which holds the content.
    fn applied_change(&self) -> Option<Change> {
        if self.structured_patch.as_list().is_empty() && self.kind.as_str() != "update" {
            return None;
        }
        let mut diff = String::new();
        for hunk in self.structured_patch.as_list().iter().filter_map(Loose::as_object) {
            let [old, removed, new, added] =
                [&hunk.old_start, &hunk.old_lines, &hunk.new_start, &hunk.new_lines]
                    .map(|it| it.count().unwrap_or(0));
            diff.push_str(&format!("@@ -{old},{removed} +{new},{added} @@\n"));
            diff.extend(hunk.lines.as_list().iter().flat_map(|line| [line.as_str(), "\n"]));
        }
        Some(Change { path: self.file_path.owned()?, diff: Some(diff) })
    }
}

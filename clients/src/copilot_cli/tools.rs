//! Reads tool calls, their results, and the images that those point at.

use annals_model::content::{Block, Change, Image, ToolCall, ToolKind, ToolResult};
use annals_model::event::{Key, Link, Role};
use serde::Deserialize;
use serde_json::Value;

use crate::kit::patch::requested as patch_changes;
use crate::loose::Loose;
use crate::read::{Damage, Parsed};

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound = "'de: 'a")]
pub(super) struct Request<'a> {
    tool_call_id: Loose<'a>,
    name: Loose<'a>,
    arguments: Value,
}

impl Request<'_> {
    pub(super) fn block(self) -> Block {
        let (name, input) = (self.name.into_string(), self.arguments);
        let text = |field: &str| input[field].as_str().unwrap_or_default();
        let changes = match if name == "str_replace_editor" { text("command") } else { &name } {
            "apply_patch" => patch_changes(&input, false),
            _ if text("path").is_empty() => Vec::new(),
            "edit" | "str_replace" | "insert" => {
                vec![Change::replacing(text("path"), text("old_str"), text("new_str"))]
            }
            "create" => vec![Change::replacing(text("path"), "", text("file_text"))],
            _ => Vec::new(),
        };
        // `read_bash` and its like return the output of a command that runs on.
        let kind = if name.ends_with("bash") || name.ends_with("powershell") {
            ToolKind::Shell
        } else {
            ToolKind::Other
        };
        Block::ToolCall(ToolCall { id: self.tool_call_id.into_string(), name, kind, input, changes })
    }
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound = "'de: 'a")]
struct Completion<'a> {
    tool_call_id: Loose<'a>,
    parent_tool_call_id: Loose<'a>,
    success: Loose<'a>,
    result: Loose<'a, Output<'a>>,
    error: Value,
    shell_execution: Value,
    file_edits: Loose<'a, Edit<'a>>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound = "'de: 'a")]
struct Output<'a> {
    content: Loose<'a>,
    detailed_content: Loose<'a>,
    binary_results_for_llm: Loose<'a, Binary<'a>>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound = "'de: 'a")]
struct Edit<'a> {
    path: Loose<'a>,
}

/// Reads a result, and returns the call that started its subagent, if it has one.
pub(super) fn result(data: &str, out: &mut Parsed) -> Result<Option<String>, Damage> {
    let done: Completion<'_> = serde_json::from_str(data)?;
    let output = done.result.object().unwrap_or_default();
    let error = done.error["message"].as_str().or(done.error.as_str()).map(str::to_owned);
    let failed = if done.success.is_present() { !done.success.is_true() } else { error.is_some() };
    let text = output.content.string().into_iter().chain(error).collect::<Vec<_>>().join("\n");
    let exit_code =
        done.shell_execution["exitCode"].as_i64().map(|code| code as i32).or_else(|| exit_code(&text));

    let edits: Vec<_> = done.file_edits.objects().filter_map(|edit| edit.path.string()).collect();
    let diffs: Vec<_> = output.detailed_content.as_str().split("\ndiff --git ").skip(1).collect();
    let diff = |at: usize| (diffs.len() == edits.len()).then(|| format!("diff --git {}", diffs[at]));
    let changes = edits.iter().enumerate().map(|(at, path)| Change { path: path.clone(), diff: diff(at) });
    let mut blocks = vec![Block::ToolResult(ToolResult {
        id: done.tool_call_id.into_string(),
        text,
        failed: failed || exit_code.is_some_and(|code| code != 0),
        status: done.error["code"].as_str().map(str::to_owned),
        exit_code,
        changes: changes.collect(),
        commits: Vec::new(),
    })];
    attach(output.binary_results_for_llm, &mut blocks, out);
    out.message(Role::Tool, blocks);
    Ok(done.parent_tool_call_id.string())
}

/// 1.0.50 and 1.0.75 have the code only in a last line such as `<exited with exit code 1>`.
fn exit_code(output: &str) -> Option<i32> {
    let (start, code) = output.trim_end().strip_suffix('>')?.rsplit_once("exit code ")?;
    start.lines().next_back()?.contains('<').then(|| code.parse().ok())?
}

/// A file's bytes, or the id of the event that has them.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound = "'de: 'a")]
pub(super) struct Binary<'a> {
    asset_id: Loose<'a>,
    mime_type: Loose<'a>,
    data: Loose<'a>,
}

impl Binary<'_> {
    fn image(self) -> Option<Block> {
        let media_type = self.mime_type.text().filter(|mime| mime.starts_with("image/"))?;
        Some(Block::Image(Image::embedded(media_type, self.data.string()?)))
    }
}

/// Adds the images that are at hand to `blocks`, and says whether it linked to others.
pub(super) fn attach(binaries: Loose<'_, Binary<'_>>, blocks: &mut Vec<Block>, out: &mut Parsed) -> bool {
    let mut linked = false;
    for binary in binaries.objects() {
        let asset = binary.asset_id.owned();
        match (binary.image(), asset) {
            (Some(image), _) => blocks.push(image),
            (None, Some(asset)) => {
                linked = true;
                out.link(Link::SideFile(asset));
            }
            (None, None) => {}
        }
    }
    linked
}

pub(super) fn asset(data: &str, out: &mut Parsed) -> Result<(), Damage> {
    let asset: Binary<'_> = serde_json::from_str(data)?;
    let id = asset.asset_id.text().map(Key::of);
    out.link(Link::Aside);
    if let Some(image) = asset.image() {
        out.message(Role::Tool, vec![image]).id = id;
    }
    Ok(())
}

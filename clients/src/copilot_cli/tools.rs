//! Reads tool calls, their results, and the images that those point at.

use annals_model::content::{Change, Image};
use serde_json::Value;

use crate::kit::*;

const TOOLS: Tools = Tools {
    read: &["view"],
    edit: &["edit", "str_replace", "insert", "apply_patch"],
    write: &["create"],
    shell: &["bash", "read_bash", "write_bash", "powershell", "read_powershell", "write_powershell"],
    subagent: &["task"],
    path: &["path"],
    old: &["old_str"],
    new: &["new_str", "file_text"],
    patch: &["input", "patch"],
    ..Tools::NONE
};

records! { "camelCase";
    pub(super) struct Request { tool_call_id, parent_tool_call_id, name, tool_name, arguments = Value }
    struct Completion {
        tool_call_id, parent_tool_call_id, success, result: Output, error = Value, shell_execution = Value,
        file_edits: Edit, is_user_requested,
    }
    struct Output { content, detailed_content, binary_results_for_llm: Binary }
    struct Edit { path }
    /// A file's bytes, or the id of the event that has them.
    pub(super) struct Binary { asset_id, mime_type, data }
}

impl Request<'_> {
    pub(super) fn block(self) -> Block {
        let name = self.name.string().or(self.tool_name.string()).unwrap_or_default();
        let mut call = TOOLS.call(self.tool_call_id.into_string(), name, self.arguments);
        if call.name == "str_replace_editor" {
            call.kind = TOOLS.kind(call.input["command"].as_str().unwrap_or_default());
            call.changes = TOOLS.changes(call.kind, &call.input);
        }
        Block::ToolCall(call)
    }
}

/// Reads a call as it begins to run, and returns the call that started its subagent, if it has one.
pub(super) fn start(data: &str, out: &mut Parsed) -> Result<Option<String>, Damage> {
    let request: Request<'_> = serde_json::from_str(data)?;
    let parent = request.parent_tool_call_id.owned();
    out.add(Role::Assistant, [request.block()]);
    Ok(parent)
}

/// Reads a command that the person ran, and returns its call id.
pub(super) fn own_command(data: &str, out: &mut Parsed) -> Result<Option<String>, Damage> {
    let request: Request<'_> = serde_json::from_str(data)?;
    out.add(Role::Context, request.arguments["command"].as_str().map(|it| Block::text(format!("$ {it}"))));
    Ok(request.tool_call_id.string())
}

/// Reads a result, and returns the call that started its subagent, if it has one.
pub(super) fn result(data: &str, out: &mut Parsed) -> Result<Option<String>, Damage> {
    let done: Completion<'_> = serde_json::from_str(data)?;
    let output = done.result.object().unwrap_or_default();
    let error = done.error["message"].as_str().or(done.error.as_str()).map(str::to_owned);
    let failed = if done.success.is_present() { !done.success.is_true() } else { error.is_some() };
    let text = output.content.string().into_iter().chain(error).collect::<Vec<_>>().join("\n");
    if done.is_user_requested.is_true() {
        out.add(Role::Context, trimmed(&text));
        return Ok(None);
    }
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

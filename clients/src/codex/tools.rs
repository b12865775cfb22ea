//! Tool calls, and the events that describe how they went.

use annals_model::content::{Image, ToolCall, ToolKind};
use serde_json::{Value, json};

use super::patch::applied;
use super::records::{Payload, blocks, text_of};
use crate::json;
use crate::kit::*;

/// The tools of code mode. The commands that a script runs appear only as events.
pub(super) const SCRIPT_TOOLS: [&str; 2] = ["exec", "wait"];
const TOOLS: Tools = Tools {
    read: &["read_file", "view_image"],
    edit: &["apply_patch"],
    shell: &["shell", "shell_command", "exec_command", "write_stdin", "local_shell", "container.exec"],
    subagent: &["spawn_agent"],
    ..Tools::NONE
};

pub(super) fn call(item: Payload<'_>, out: &mut Parsed) {
    let id = item.call();
    let name = item.name.filled().unwrap_or(item.r#type.as_str().trim_end_matches("_call"));
    // Newer versions keep an MCP tool's server apart from its name.
    let name = match item.namespace.filled().filter(|it| it.starts_with("mcp__")) {
        Some(server) => format!("{}__{}", server.trim_end_matches('_'), name.trim_start_matches('_')),
        None => name.to_owned(),
    };
    let input = match item.arguments.or(item.action).map(json::whole) {
        // The model wrote these, so they need not be JSON.
        Some(Value::String(arguments)) => {
            serde_json::from_str(&arguments).unwrap_or(Value::String(arguments))
        }
        Some(input) => input,
        None if item.revised_prompt.filled().is_none() => item.input.into_string().into(),
        None => json!({ "prompt": item.revised_prompt.as_str() }),
    };
    let (kind, changes) = match TOOLS.kind(&name) {
        kind @ (ToolKind::Shell | ToolKind::Edit) => (kind, patch::requested(&input, kind)),
        _ if SCRIPT_TOOLS.contains(&&*name) => (ToolKind::Shell, Vec::new()),
        kind => (kind, Vec::new()),
    };
    out.add(Role::Assistant, [Block::ToolCall(ToolCall { id: id.clone(), name, kind, input, changes })]);

    if item.r#type.as_str() == "image_generation_call" {
        let result = ToolResult {
            id,
            failed: item.status.as_str() == "failed",
            status: item.status.owned(),
            ..ToolResult::default()
        };
        let image = Some(text_of(item.result)).filter(|data| !data.is_empty());
        let image = image.map(|data| Block::Image(Image::embedded("image/png", data)));
        out.message(Role::Tool, std::iter::once(Block::ToolResult(result)).chain(image).collect());
    }
}

pub(super) fn command_ended(mut event: Payload<'_>, out: &mut Parsed) {
    let mut result = outcome(&event);
    result.text = std::mem::take(&mut event.aggregated_output).string().unwrap_or_else(|| streams(&event));
    if is_step(&result) {
        let command: Vec<String> = event.command.and_then(json::read).unwrap_or_default();
        let command = match &command[..] {
            [_shell, flag, script] if flag.starts_with('-') && flag.ends_with('c') => script.clone(),
            words => words.join(" "),
        };
        result.text = format!("$ {command}\n{}", result.text);
    }
    add_detail(result, out);
}

pub(super) fn patch_ended(event: Payload<'_>, out: &mut Parsed) {
    let result = ToolResult { text: streams(&event), ..outcome(&event) };
    add_detail(ToolResult { changes: applied(event.changes.object().unwrap_or_default()), ..result }, out);
}

/// The end of a call to an MCP server or to the application around Codex.
pub(super) fn remote_call_ended(event: Payload<'_>, out: &mut Parsed) {
    let mut result = outcome(&event);
    let answer: Value = event.result.and_then(json::read).unwrap_or_default();
    let body = answer.get("Ok").unwrap_or(&answer);
    let errors = blocks(event.error);
    result.failed |= !errors.is_empty() || answer.get("Err").is_some() || body["isError"] == true;
    let texts = body["content"].as_array().into_iter().flatten().map(|block| &block["text"]);
    result.text = texts.chain([&answer["Err"]]).filter_map(Value::as_str).collect::<Vec<_>>().join("\n");
    errors.iter().for_each(|error| error.write_text(&mut result.text));
    add_detail(result, out);
}

fn outcome(event: &Payload<'_>) -> ToolResult {
    let exit_code = event.exit_code.number().and_then(|code| code.try_into().ok());
    ToolResult {
        id: event.call(),
        failed: matches!(event.status.as_str(), "failed" | "declined")
            || event.exit_code.number().is_some_and(|code| code != 0)
            || matches!(event.success, Loose::Flag(false)),
        status: event.status.owned(),
        exit_code,
        ..ToolResult::default()
    }
}

fn streams(event: &Payload<'_>) -> String {
    text_of(event.stdout) + &text_of(event.stderr)
}

fn is_step(result: &ToolResult) -> bool {
    result.id.starts_with("exec-")
}

/// A detail names its call with [`Link::PartOf`]. A script's step cannot, and stands [`Link::Aside`].
fn add_detail(result: ToolResult, out: &mut Parsed) {
    out.link(if is_step(&result) { Link::Aside } else { Link::PartOf(Key::of(&result.id)) });
    out.message(Role::Tool, vec![Block::ToolResult(result)]);
}

//! The tools of every generation.

use annals_model::content::{Image, ToolKind};
use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::Value;

use crate::kit::*;

pub(super) const TOOLS: Tools = Tools {
    read: &["read", "fs_read", "read_file", "read_files", "readFiles", "readCode"],
    edit: &["str_replace", "fs_append", "replace", "append"],
    write: &["write", "fs_write", "create"],
    shell: &["shell", "execute_bash", "execute_cmd", "execute_pwsh", "runCommand"],
    subagent: &["subagent", "use_subagent", "invoke_sub_agent", "invokeSubAgent"],
    path: &["path", "file"],
    old: &["oldStr", "old_str", "originalContent"],
    new: &["newStr", "new_str", "content", "file_text", "text", "modifiedContent"],
    ..Tools::NONE
};

pub(super) fn call(id: Loose<'_>, name: Loose<'_>, input: Value) -> Block {
    let mut call = TOOLS.call(id.into_string(), name.into_string(), input);
    // The terminal has one tool for both.
    if call.kind == ToolKind::Write && call.input["command"].as_str().is_some_and(|it| it != "create") {
        call.kind = ToolKind::Edit;
    }
    Block::ToolCall(call)
}

/// A result of the terminal's, whose `content` is texts and JSON. A command that fails has the `status` of success.
pub(super) fn result(id: Loose<'_>, status: &str, content: impl Iterator<Item = Value>) -> Vec<Block> {
    let failed = status.eq_ignore_ascii_case("error");
    let mut result = ToolResult { id: id.into_string(), failed, ..ToolResult::default() };
    let mut texts = Vec::new();
    for value in content {
        if let Some(status) = value["exit_status"].as_str() {
            result.exit_code = status.rsplit(' ').next().and_then(|it| it.parse().ok());
            texts.extend(["stdout", "stderr"].iter().filter_map(|it| trimmed(value[it].as_str()?)));
        } else {
            texts.push(Block::text(parts::text(value)));
        }
    }
    TOOLS.result("", result, texts)
}

/// An image as the terminal keeps it: a list of numbers.
pub(super) fn image(image: &Value) -> Option<Block> {
    let source = &image["source"];
    let bytes = source["data"].as_array().or(source["Bytes"].as_array())?;
    let bytes = Vec::from_iter(bytes.iter().filter_map(|it| u8::try_from(it.as_u64()?).ok()));
    let media_type = format!("image/{}", image["format"].as_str()?.to_lowercase());
    Some(Block::Image(Image::embedded(media_type, BASE64_STANDARD.encode(bytes))))
}

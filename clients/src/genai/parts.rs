//! Reads the parts of a message into blocks.

use annals_model::content::Image;
use serde_json::Value;

use super::records::{Media, Part};
use super::{cut, tools};
use crate::kit::*;

/// How early versions answer a call whose real output follows in text parts.
const STAND_IN_OUTPUT: &str = "Tool execution succeeded.";

/// A string, a part, or a list of either.
type Parts<'a> = Loose<'a, Part<'a>>;

pub(crate) fn blocks(parts: Parts<'_>) -> Vec<Block> {
    let mut blocks = Vec::new();
    read(parts, &mut blocks);
    blocks
}

/// The text blocks, each on lines of its own.
pub(crate) fn text(blocks: &[Block]) -> String {
    let texts =
        blocks.iter().filter_map(|block| if let Block::Text { text } = block { Some(&**text) } else { None });
    texts.collect::<Vec<_>>().join("\n")
}

pub(crate) fn is_result(block: &Block) -> bool {
    matches!(block, Block::ToolResult(_))
}

/// Cuts `blocks` before each tool result, so that a result keeps the images that follow it.
pub(super) fn by_result(blocks: Vec<Block>) -> Vec<Vec<Block>> {
    let mut groups: Vec<Vec<Block>> = Vec::new();
    for block in blocks {
        match groups.last_mut() {
            Some(group) if !is_result(&block) => group.push(block),
            _ => groups.push(vec![block]),
        }
    }
    groups
}

/// Adds a message for each tool result, followed by a link to its full output if that was cut.
pub(crate) fn results(blocks: Vec<Block>, out: &mut Parsed) {
    for blocks in by_result(blocks) {
        let full = match blocks.first() {
            Some(Block::ToolResult(result)) => cut::named_in(&result.text),
            _ => None,
        };
        out.message(Role::Tool, blocks);
        if let Some(name) = full {
            out.link(Link::SideFile(name));
        }
    }
}

fn read(parts: Parts<'_>, blocks: &mut Vec<Block>) {
    for item in parts.items() {
        let Loose::Object(part) = item else {
            blocks.extend(item.string().map(Block::text));
            continue;
        };
        match (part.text.string(), blocks.last_mut()) {
            (Some(text), _) if part.thought.is_true() => blocks.push(Block::reasoning(text)),
            (Some(text), Some(Block::ToolResult(result))) if result.text.starts_with(STAND_IN_OUTPUT) => {
                result.text.extend(["\n", &text]);
            }
            (text, _) => blocks.extend(text.map(Block::text)),
        }
        if let Some(call) = part.function_call.object() {
            blocks.push(tools::call(call.id.into_string(), call.name.into_string(), call.args));
        }
        if let Some(answer) = part.function_response.object() {
            blocks.push(result(answer.id.string(), answer.name.text(), answer.response));
            read(answer.parts, blocks);
        }
        blocks.extend(part.inline_data.objects().chain(part.file_data.objects()).map(media));
    }
}

fn result(id: Option<String>, tool: Option<&str>, mut response: Value) -> Block {
    let mut take = |name| response.get_mut(name).map(Value::take).filter(|value| !value.is_null());
    let (output, error) = (take("output"), take("error"));
    let has_error = error.is_some();
    let text = match (output.map(parts::text), error.map(parts::text)) {
        (Some(output), Some(error)) => format!("{output}\n{error}"),
        (output, error) => output.or(error).unwrap_or_else(|| parts::text(response)),
    };
    let exit_code = tool.filter(|&name| name == tools::SHELL).and_then(|_| tools::exit_code(&text));
    let failed = has_error || exit_code.is_some_and(|code| code != 0);
    Block::ToolResult(ToolResult {
        id: id.unwrap_or_default(),
        text,
        failed,
        exit_code,
        ..ToolResult::default()
    })
}

fn media(media: Media<'_>) -> Block {
    let media_type = media.mime_type.string().unwrap_or_default();
    match media.data.string() {
        Some(data) if media_type.starts_with("image/") => Block::Image(Image::embedded(media_type, data)),
        Some(_) => Block::text(format!("[Attachment: {media_type}]")),
        None => Block::Image(Image { media_type, data: None, reference: media.file_uri.string() }),
    }
}

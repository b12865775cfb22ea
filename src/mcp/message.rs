//! A message as one text.

use annals_model::Message;
use annals_model::content::{Block, ToolResult};
use annals_model::event::Role;
use annals_present::mask::Masked;

/// Unless a message is wanted whole, each piece of text that nobody said keeps this many bytes.
const BRIEF: usize = 400;

pub(super) fn text(message: Masked<Message>, is_whole: bool) -> String {
    let is_spoken = matches!(message.role, Role::User | Role::Assistant);
    let render = |block: Block| {
        let is_said = is_spoken && matches!(block, Block::Text { .. });
        let mut text = block_text(block);
        if !is_whole && !is_said && text.len() > 2 * BRIEF {
            let kept = text.floor_char_boundary(BRIEF);
            let rest = text.len() - kept;
            text = format!("{}… [{rest} more bytes: read this `message` for them]", &text[..kept]);
        }
        text
    };
    message.into_inner().blocks.into_iter().map(render).collect::<Vec<_>>().join("\n\n")
}

fn block_text(block: Block) -> String {
    match block {
        Block::Text { text } => text,
        Block::Reasoning { text } => format!("[reasoning] {text}"),
        Block::ToolCall(call) => format!("[call {}] {}", call.name, call.input),
        Block::ToolResult(result) => result_text(&result),
        Block::Image(image) => format!("[image {}]", image.media_type),
    }
}

fn result_text(result: &ToolResult) -> String {
    let outcome = if result.failed { "failed" } else { "result" };
    let code = result.exit_code.map(|code| format!(", exit code {code}")).unwrap_or_default();
    let mut text = format!("[{outcome}{code}] {}", result.text);
    for change in &result.changes {
        text.extend(["\n[changed ", &change.path, "]\n", change.diff.as_deref().unwrap_or_default()]);
    }
    text
}

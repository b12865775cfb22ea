//! A message as one text.

use annals_model::Message;
use annals_model::content::{Block, ToolResult};
use annals_model::event::Role;
use annals_present::mask::Masked;
use annals_query::{Reason, shorten};

use super::quotes::Quotes;

/// Each long piece of text that nobody said keeps this many bytes.
const BRIEF: usize = 400;
/// What a message keeps on each side of the snippet that led to it.
const MARGIN: usize = 700;

/// How much of a message is given.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Length {
    Whole,
    /// As much as the reason for reading it calls for.
    For(Reason),
}

pub(super) fn text(message: Masked<Message>, length: Length, quotes: &Quotes) -> String {
    let id = message.id;
    let is_spoken = matches!(message.role, Role::User | Role::Assistant);
    let render = |block: Block| {
        let is_said = is_spoken && matches!(block, Block::Text { .. });
        let mut text = block_text(block);
        if !is_said
            && !matches!(length, Length::Whole | Length::For(Reason::Sought))
            && text.len() > 2 * BRIEF
        {
            shorten(&mut text, BRIEF);
        }
        text
    };
    let mut text = message.into_inner().blocks.into_iter().map(render).collect::<Vec<_>>().join("\n\n");
    if length == Length::For(Reason::Sought)
        && text.len() > length.limit()
        && let Some(place) = quotes.place(id, &text).filter(|place| place + MARGIN > length.limit())
    {
        let start = text.floor_char_boundary(place - MARGIN);
        text.replace_range(..start, &format!("[{start} bytes before] …"));
    }
    shorten(&mut text, length.limit());
    text
}

impl Length {
    /// A message with a context of two then takes about 5 kB.
    fn limit(self) -> usize {
        match self {
            Self::Whole | Self::For(Reason::InOrder) => usize::MAX,
            Self::For(Reason::Sought) => 2 * MARGIN + 400,
            Self::For(Reason::Ending) => 1200,
            Self::For(Reason::Prompt) => 600,
            Self::For(Reason::Neighbour) => 150,
            Self::For(Reason::Outline(limit)) => limit,
        }
    }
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

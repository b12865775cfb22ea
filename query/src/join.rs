//! Joins the pieces of a message into its blocks.

use annals_model::content::{Block, ToolResult};
use annals_model::event::Key;
use annals_model::thread::Joining;

pub(super) fn join(blocks: &mut Vec<Block>, more: Vec<Block>, joining: Joining) {
    for block in more {
        match (joining, block) {
            (Joining::Amend(call), Block::ToolResult(detail)) => match result_of(blocks, call) {
                Some(result) => amend(result, detail),
                None => blocks.push(Block::ToolResult(detail)),
            },
            (Joining::Amend(_), _) => {}
            (Joining::Step(call), Block::ToolResult(step)) => {
                // Only the id ties a result to its call for whoever reads the blocks.
                let id = result_of(blocks, call).map_or(step.id, |result| result.id.clone());
                blocks.push(Block::ToolResult(ToolResult { id, ..step }));
            }
            (Joining::Paste(number), Block::Text { text }) => paste(blocks, number, text),
            (Joining::Continue, Block::Text { text: rest }) => match blocks.last_mut() {
                Some(Block::Text { text }) => text.push_str(&rest),
                _ => blocks.push(Block::text(rest)),
            },
            (_, block) => blocks.push(block),
        }
    }
}

fn result_of(blocks: &mut [Block], call: Key) -> Option<&mut ToolResult> {
    blocks.iter_mut().find_map(|block| match block {
        Block::ToolResult(result) if Key::of(&result.id) == call => Some(result),
        _ => None,
    })
}

fn amend(result: &mut ToolResult, detail: ToolResult) {
    result.failed |= detail.failed;
    result.status = detail.status.or(result.status.take());
    result.exit_code = detail.exit_code.or(result.exit_code);
    result.commits.extend(detail.commits);
    if !detail.changes.is_empty() {
        result.changes = detail.changes;
    }
    if detail.text.len() > result.text.len() {
        result.text = detail.text;
    }
}

fn paste(blocks: &mut Vec<Block>, number: u32, pasted: String) {
    let opening = format!("[Pasted text #{number}");
    for block in blocks.iter_mut() {
        if let Block::Text { text } = block
            && let Some((start, _)) = text
                .match_indices(&opening)
                .find(|(at, _)| text[at + opening.len()..].starts_with([' ', ']']))
            && let Some(length) = text[start..].find(']')
        {
            return text.replace_range(start..=start + length, &pasted);
        }
    }
    blocks.push(Block::text(pasted));
}

//! A conversation as plain text that any model can be sent: no reasoning, injected context or usage.

use annals_model::content::Block;
use annals_model::event::Role;
use annals_model::{Conversation, Message};
use annals_store::Millis;

/// The most text that a copy holds, in bytes: about 100,000 tokens, which every target's models take.
pub(crate) const BUDGET: usize = 360_000;
/// The most that one prompt or reply keeps.
const LONGEST_TEXT: usize = BUDGET / 4;
const LONGEST_CALL: usize = 1_000;
const LONGEST_RESULT: usize = 2_000;

/// A prompt, or something that the assistant said or did.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Turn {
    pub role: Role,
    pub time: Millis,
    pub text: String,
}

/// Adds the next message of a conversation, from its first prompt on. Times are made to rise, since Claude
/// Code drops a reply that is no later than its prompt.
pub(super) fn add(turns: &mut Vec<Turn>, message: &Message, conversation: &Conversation) {
    let role = match message.role {
        Role::User => Role::User,
        // What a subagent was asked to do came from its parent, and not from the person.
        Role::Context if turns.is_empty() && conversation.parent.is_some() => Role::User,
        Role::Assistant | Role::Tool if !turns.is_empty() => Role::Assistant,
        _ => return,
    };
    let text = message.blocks.iter().filter_map(describe).collect::<Vec<_>>().join("\n\n");
    let earliest = turns.last().map(|turn| Millis(turn.time.0.saturating_add(1)));
    let time = message.time.max(earliest).unwrap_or(conversation.started_at);
    turns.extend((!text.is_empty()).then(|| Turn { role, time, text: shorten(&text, LONGEST_TEXT) }));
}

/// The first prompt and as many of the last turns as fit, and how many were cut. A note stands for those.
pub(crate) fn within_budget(turns: &[Turn], archive_id: &str) -> (Vec<Turn>, usize) {
    let Some((first, rest)) = turns.split_first() else { return (Vec::new(), 0) };
    let mut size = first.text.len();
    let overflows = |turn: &Turn| {
        size += turn.text.len();
        size > BUDGET
    };
    let Some(last_cut) = rest.iter().rposition(overflows) else { return (turns.to_vec(), 0) };
    let cut = last_cut + 1;
    let text = format!(
        "[{cut} earlier messages are left out to fit the context. `annals show {archive_id}` has them all.]"
    );
    let note = Turn { role: Role::Assistant, time: rest[last_cut].time, text };
    ([first.clone(), note].into_iter().chain(rest[cut..].iter().cloned()).collect(), cut)
}

fn describe(block: &Block) -> Option<String> {
    match block {
        Block::Text { text } => Some(text.clone()).filter(|text| !text.trim().is_empty()),
        Block::Reasoning { .. } => None,
        Block::Image(_) => Some("[An image, which was not copied]".to_owned()),
        Block::ToolCall(call) => {
            let input = call.input.as_str().map_or_else(|| call.input.to_string(), str::to_owned);
            Some(format!("[Tool call: {}]\n{}", call.name, shorten(&input, LONGEST_CALL)))
        }
        Block::ToolResult(result) => {
            let outcome = if result.failed { ": failed" } else { "" };
            Some(format!("[Tool result{outcome}]\n{}", shorten(result.text.trim_end(), LONGEST_RESULT)))
        }
    }
}

/// The start and the end of a long text.
fn shorten(text: &str, longest: usize) -> String {
    if text.len() <= longest {
        return text.to_owned();
    }
    let (head, tail) =
        (text.floor_char_boundary(longest * 3 / 4), text.ceil_char_boundary(text.len() - longest / 4));
    format!("{}\n[… {} bytes left out …]\n{}", &text[..head], tail - head, &text[tail..])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_conversation_keeps_its_first_prompt_and_its_end_and_says_what_was_cut() {
        let turn = |n| Turn { role: Role::User, time: Millis(n), text: "é".repeat(BUDGET / 20) };
        let (kept, cut) = within_budget(&(0..25).map(turn).collect::<Vec<_>>(), "c0ffee");
        assert_eq!((kept.len(), cut), (11, 15));
        assert_eq!([&kept[0], &kept[2], &kept[10]], [&turn(0), &turn(16), &turn(24)]);
        assert!(kept[1].text.contains("15 earlier messages") && kept[1].text.contains("annals show c0ffee"));
    }
}

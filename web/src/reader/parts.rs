//! Cuts a conversation into the parts that the browser loads as they come near.
//!
//! A cut depends only on the messages up to it, so a growing conversation keeps its earlier parts.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::Range;

use annals_model::Message;
use annals_model::event::Role;

const MESSAGES: usize = 50;
const BYTES: u64 = 256 << 10;
/// How many times over a part may run in order to keep results with their calls.
const OVERRUN: usize = 8;

pub(super) struct Part {
    pub range: Range<usize>,
    /// Changes when any of its messages does.
    pub version: u64,
    /// A guess, in pixels.
    pub height: u64,
    pub has_prompts: bool,
}

pub(super) fn split(outline: &[Message]) -> impl Iterator<Item = Part> {
    let from = |start: usize| (start < outline.len()).then(|| part_at(outline, start));
    std::iter::successors(from(0), move |part| from(part.range.end))
}

pub(super) fn part_at(outline: &[Message], start: usize) -> Part {
    let (mut part, mut hasher) =
        (Part { range: start..start, version: 0, height: 0, has_prompts: false }, DefaultHasher::new());
    let mut bytes = 0;
    for (count, message) in outline.iter().skip(start).enumerate() {
        // One record can hold a whole conversation, and is read once for all its messages.
        let is_new = count == 0 || outline[start + count - 1].raw != message.raw;
        let is_full = |times: usize| count >= MESSAGES * times || is_new && bytes >= BYTES * times as u64;
        // Results may be followed by context, and then by more results.
        if is_full(if matches!(message.role, Role::User | Role::Assistant) { 1 } else { OVERRUN }) {
            break;
        }
        let size: u64 = message.raw.iter().map(|span| u64::from(span.length)).sum();
        bytes += if is_new { size } else { 0 };
        (message.id, size, message.usage, message.abandoned, &message.subagents).hash(&mut hasher);
        part.range.end += 1;
        part.has_prompts |= message.role == Role::User;
        part.height += match message.role {
            Role::User => 110,
            Role::Assistant => 80,
            Role::Context => 34,
            Role::Tool => 4,
        };
    }
    Part { version: hasher.finish(), ..part }
}

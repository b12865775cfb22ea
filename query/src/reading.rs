//! Picks the part of a conversation that is to be read. `show`, MCP and exports only arrange it.

use annals_model::Message;
use annals_model::content::Block;
use annals_model::event::Role;
use annals_rebuild::Result;
use annals_rebuild::views::layout::Stub;

use crate::Transcript;

/// An outline takes this fraction of a conversation's text, so that it is within a tenth with JSON's escapes too.
const OUTLINE_FRACTION: usize = 11;
/// The bytes that the outline of a short conversation may take all the same.
const SHORT_OUTLINE: usize = 4000;
/// About what a conversation's facts take, and what a message's heading and the note of a cut do.
const FACTS: usize = 1000;
const HEADING: usize = 150;
/// An outline's texts are cut at a multiple of this, so that the cut does not tell how long a secret is.
const CUT_STEP: usize = 25;

/// Which messages to read. The numbers are positions in [`Transcript::outline`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Extent {
    From(usize),
    /// The same, after the prompt of that message's turn.
    FromWithPrompt(usize),
    /// A message with `context` others on each side, between the prompt and the last reply of its turn.
    Around {
        at: usize,
        context: usize,
    },
    /// Each prompt, with the last reply of its turn.
    Outline,
}

/// Whether tool calls and their results go along.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Tools {
    #[default]
    Included,
    LeftOut,
}

/// A message to read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Pick {
    pub position: usize,
    pub reason: Reason,
    tools: Tools,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reason {
    /// All are read, from some point on.
    InOrder,
    Sought,
    Neighbour,
    /// It starts the turn of the message that was sought.
    Prompt,
    /// It is that turn's last reply.
    Ending,
    /// Only its words belong to an outline, which has room for this many bytes of them.
    Outline(usize),
}

impl Transcript {
    /// The messages of `extent`, in order.
    pub fn pick(&self, extent: Extent, tools: Tools) -> Result<Vec<Pick>> {
        let pick = |reason| move |position| Pick { position, reason, tools };
        let from = |start| (start..self.outline.len()).map(pick(Reason::InOrder));
        let mut picks = Vec::new();
        match extent {
            Extent::From(start) => picks.extend(from(start)),
            Extent::FromWithPrompt(start) => {
                picks.extend(from(start).chain(self.prompt_of(start).map(pick(Reason::Prompt))));
            }
            Extent::Around { at, context } => {
                picks.push(Pick { position: at, reason: Reason::Sought, tools: Tools::Included });
                picks.extend(self.prompt_of(at).map(pick(Reason::Prompt)));
                picks.extend(self.ending_of(at).map(pick(Reason::Ending)));
                let before = self.first_left((0..at).rev(), context, tools)?;
                let after = self.first_left(at + 1..self.outline.len(), context, tools)?;
                picks.extend(before.into_iter().chain(after).map(pick(Reason::Neighbour)));
            }
            Extent::Outline => {
                let positions = self.prompts_and_endings();
                let sizes = positions.iter().map(|&at| self.outline[at].words as usize).collect();
                let text_size: usize = self.outline.iter().map(|it| it.text_size as usize).sum();
                let room = (text_size / OUTLINE_FRACTION).max(SHORT_OUTLINE) - FACTS;
                picks.extend(positions.into_iter().map(pick(Reason::Outline(longest_within(room, sizes)))));
            }
        }
        // The sort is stable, so a message keeps its first reason.
        picks.sort_by_key(|it| it.position);
        picks.dedup_by_key(|it| it.position);
        if let [first, .., last] = picks[..] {
            self.read_ahead(first.position, last.position)?;
        }
        Ok(picks)
    }

    /// What is left of these messages, a few megabytes at a time.
    pub fn picked(&self, picks: Vec<Pick>) -> impl Iterator<Item = Result<Vec<(Pick, Message)>>> {
        let pages = self.pages_at(picks.iter().map(|it| it.position).collect());
        let mut picks = picks.into_iter();
        pages.map(move |page| {
            let paired = page?.into_iter().zip(&mut picks);
            Ok(paired.filter_map(|(message, pick)| Some((pick, pick.sift(message)?))).collect())
        })
    }

    /// The last words for the user among the messages at `positions`.
    pub(crate) fn last_words(&self, positions: &[usize]) -> Result<Option<String>> {
        for &at in positions.iter().rev().filter(|&&at| self.outline[at].role == Role::Assistant) {
            if let Some(words) = self.read(at..at + 1)?.first().map(words_of).filter(|it| !it.is_empty()) {
                return Ok(Some(words));
            }
        }
        Ok(None)
    }

    /// An abandoned branch may start in the middle of a turn, so it sees all messages. The active one sees its own.
    fn is_seen_from(&self, at: usize, other: usize) -> bool {
        self.outline[at].abandoned || !self.outline[other].abandoned
    }

    fn prompt_of(&self, at: usize) -> Option<usize> {
        let mut earlier = self.outline.iter().enumerate().take(at + 1).rev();
        earlier.find(|&(other, it)| it.role == Role::User && self.is_seen_from(at, other)).map(|it| it.0)
    }

    /// The last message with words for the user, from `at` up to the next prompt.
    fn ending_of(&self, at: usize) -> Option<usize> {
        let ends = |&other: &usize| self.outline[other].role == Role::User && self.is_seen_from(at, other);
        let end = (at + 1..self.outline.len()).find(ends).unwrap_or(self.outline.len());
        (at..end).rfind(|&position| {
            let Stub { role, abandoned, words, .. } = self.outline[position];
            role == Role::Assistant && abandoned == self.outline[at].abandoned && words > 0
        })
    }

    fn prompts_and_endings(&self) -> Vec<usize> {
        let mut found = Vec::new();
        for (at, message) in self.outline.iter().enumerate() {
            found.extend((message.role == Role::User).then_some(at));
            // A conversation that a client started by itself has replies before any prompt.
            if message.role == Role::User || at == 0 {
                found.extend(self.ending_of(at));
            }
        }
        found
    }

    /// The first `count` of these messages of which anything is left.
    fn first_left(
        &self,
        mut positions: impl Iterator<Item = usize>,
        count: usize,
        tools: Tools,
    ) -> Result<Vec<usize>> {
        let mut left = Vec::new();
        while left.len() < count
            && let Some(at) = positions.next()
        {
            if tools == Tools::Included
                || self.read(at..at + 1)?.pop().and_then(|it| tools.sift(it)).is_some()
            {
                left.push(at);
            }
        }
        Ok(left)
    }
}

impl Pick {
    fn sift(self, message: Message) -> Option<Message> {
        match self.reason {
            Reason::Outline(_) => Some(Message { blocks: vec![Block::text(words_of(&message))], ..message }),
            _ => self.tools.sift(message),
        }
    }
}

impl Tools {
    /// What is left of `message`, if anything.
    pub fn sift(self, mut message: Message) -> Option<Message> {
        let is_tool = |block: &Block| matches!(block, Block::ToolCall(_) | Block::ToolResult(_));
        if self == Self::Included {
            return Some(message);
        }
        let had_tools = message.blocks.extract_if(.., |block| is_tool(block)).count() > 0;
        (message.role != Role::Tool && !(had_tools && message.blocks.is_empty())).then_some(message)
    }
}

/// Cuts `text` to `limit` bytes, and says how many are missing. Whoever masks it does so first.
pub fn shorten(text: &mut String, limit: usize) {
    let kept = text.floor_char_boundary(limit);
    let note = format!("… [{} more bytes]", text.len() - kept);
    if kept + note.len() < text.len() {
        text.replace_range(kept.., &note);
    }
}

/// The words of `text` that fit in `limit` bytes, on one line. Whoever masks it does so first.
pub fn gist(text: &str, limit: usize) -> String {
    let mut line = String::new();
    for word in text.split_whitespace() {
        if line.len() + word.len() > limit {
            // Some scripts are written without spaces.
            line.push_str(
                word[..word.floor_char_boundary(limit.saturating_sub(line.len()))]
                    .trim_end_matches(|it: char| it.is_ascii()),
            );
            return format!("{}…", line.trim_end());
        }
        line.extend([word, " "]);
    }
    line.pop();
    line
}

fn words_of(message: &Message) -> String {
    let texts = message.blocks.iter().filter_map(|block| match block {
        Block::Text { text } => Some(text.as_str()).filter(|text| !text.trim().is_empty()),
        _ => None,
    });
    Vec::from_iter(texts).join("\n\n")
}

/// The length to which texts of these sizes must be cut to fit in `room`. Short ones leave more to the others.
fn longest_within(room: usize, mut sizes: Vec<usize>) -> usize {
    sizes.sort_unstable();
    let mut room = room.saturating_sub(sizes.len() * HEADING);
    for (&size, count) in sizes.iter().zip((1..=sizes.len()).rev()) {
        if size > room / count {
            return (room / count / CUT_STEP).max(1) * CUT_STEP;
        }
        room -= size;
    }
    usize::MAX
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_longest_texts_are_cut() {
        let room = 3 * HEADING + 1000;
        assert_eq!(longest_within(room, vec![100, 600, 300]), usize::MAX);
        assert_eq!(longest_within(room, vec![9000, 150, 5000]), 425);
        assert_eq!(longest_within(0, vec![9000]), CUT_STEP);
    }

    #[test]
    fn a_cut_falls_between_characters_and_never_lengthens() {
        let shortened = |mut text: String| {
            shorten(&mut text, 4);
            text
        };
        assert_eq!(shortened("购".repeat(20)), "购… [57 more bytes]");
        assert_eq!(shortened("nearly fits".to_owned()), "nearly fits");
    }
}

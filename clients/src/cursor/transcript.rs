//! Reads transcripts, as JSON lines and as the older plain text. They have no results, models or tokens.

use std::ops::Range;

use annals_model::content::Block;
use annals_model::event::{Role, StateKind};
use serde::Deserialize;
use serde_json::{Map, Value};

use super::message::{self, Message};
use super::tools;
use crate::loose::Loose;
use crate::read::{Damage, Parsed};

const USER: &str = "user:";
const ASSISTANT: &str = "assistant:";
const THINKING: &str = "[Thinking]";
const CALL: &str = "[Tool call]";
const RESULT: &str = "[Tool result]";

#[derive(Default, Deserialize)]
#[serde(default, bound = "'de: 'a")]
struct Line<'a> {
    role: Loose<'a>,
    message: Loose<'a, Message<'a>>,
    r#type: Loose<'a>,
    status: Loose<'a>,
}

pub(super) fn line(record: &str, out: &mut Parsed) -> Result<(), Damage> {
    let line: Line<'_> = serde_json::from_str(record)?;
    match (line.message.object(), line.r#type.text()) {
        (Some(mut message), _) => {
            if line.role.is_present() {
                message.role = line.role;
            }
            message.read(out);
        }
        (None, Some(kind @ "turn_ended")) => out.state(StateKind::TurnOutcome, kind, line.status.string()),
        (None, _) => out.state(StateKind::Unknown, "line", None),
    }
    Ok(())
}

/// Cuts a text transcript before each line that names a speaker.
pub(super) fn split(document: &str) -> Vec<Range<usize>> {
    let speakers =
        starts(document, |line, in_query| !in_query && matches!(line.trim_end(), USER | ASSISTANT));
    sections(document, speakers)
}

pub(super) fn text(record: &str, out: &mut Parsed) {
    if let Some(text) = record.strip_prefix(USER) {
        return message::user(vec![Block::text(text.trim())], out);
    }
    let Some(text) = record.strip_prefix(ASSISTANT) else {
        return out.state(StateKind::Unknown, "text", None);
    };
    let openers =
        starts(text, |line, _| [THINKING, CALL, RESULT].iter().any(|opener| line.starts_with(opener)));
    let mut blocks = Vec::new();
    for section in sections(text, openers).into_iter().map(|place| &text[place]) {
        if let Some(thought) = section.strip_prefix(THINKING) {
            blocks.push(Block::reasoning(thought.trim()));
        } else if let Some(call) = section.strip_prefix(CALL) {
            let (name, arguments, rest) = indented(call);
            blocks.push(Block::ToolCall(tools::call(String::new(), name.to_owned(), input(arguments))));
            blocks.extend(message::trimmed(rest));
        } else if let Some(result) = section.strip_prefix(RESULT) {
            // It does not say how the call went, so it must not pass for a success.
            let (_, output, rest) = indented(result);
            if let Some(output) = message::trimmed(output) {
                message::reply(std::mem::take(&mut blocks), out);
                out.message(Role::Tool, vec![output]);
            }
            blocks.extend(message::trimmed(rest));
        } else {
            blocks.extend(message::trimmed(section));
        }
    }
    message::reply(blocks, out);
}

/// Where the lines start for which `opens` holds. It is told whether the line lies within a query.
fn starts(text: &str, opens: impl Fn(&str, bool) -> bool) -> Vec<usize> {
    let (mut starts, mut at, mut in_query) = (Vec::new(), 0, false);
    for line in text.split_inclusive('\n') {
        starts.extend(opens(line, in_query).then_some(at));
        in_query = (in_query || line.starts_with("<user_query>")) && !line.contains("</user_query>");
        at += line.len();
    }
    starts
}

fn sections(text: &str, starts: Vec<usize>) -> Vec<Range<usize>> {
    let cuts: Vec<_> = [0].into_iter().chain(starts).chain([text.len()]).collect();
    cuts.windows(2)
        .map(|pair| pair[0]..pair[1])
        .filter(|place| !text[place.clone()].trim().is_empty())
        .collect()
}

/// A block's first line, the lines that follow it directly or are indented, and the text after those.
fn indented(block: &str) -> (&str, &str, &str) {
    let (first, rest) = block.split_once('\n').unwrap_or((block, ""));
    let mut after_gap = false;
    let lines = rest.split_inclusive('\n').take_while(|line| {
        let is_blank = line.trim().is_empty();
        !std::mem::replace(&mut after_gap, is_blank) || is_blank || line.starts_with([' ', '\t'])
    });
    let (body, rest) = rest.split_at(lines.map(str::len).sum());
    (first.trim(), body, rest)
}

/// Reads `  name: value` lines. Any other line continues the value before it.
fn input(arguments: &str) -> Value {
    let mut fields: Vec<(&str, String)> = Vec::new();
    for line in arguments.trim_end().lines() {
        let field = line.strip_prefix("  ").and_then(|line| line.split_once(": "));
        match (field.filter(|(name, _)| !name.contains(' ')), fields.last_mut()) {
            (Some((name, value)), _) => fields.push((name, value.to_owned())),
            (None, Some((_, value))) => value.extend(["\n", line]),
            (None, None) => fields.push(("input", line.to_owned())),
        }
    }
    let count = fields.len();
    let object: Map<_, _> = fields.into_iter().map(|(name, value)| (name.to_owned(), value.into())).collect();
    // A name that comes twice was part of a value, which must not be lost.
    if object.len() == count { object.into() } else { arguments.trim_end().into() }
}

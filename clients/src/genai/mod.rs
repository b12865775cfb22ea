//! What Qwen Code and Gemini CLI have in common. One is a fork of the other, and both keep messages as the
//! parts of Google's GenAI API.

pub(super) mod checkpoint;
mod cut;
pub(super) mod message;
pub(super) mod parts;
pub(super) mod prompt;
pub(super) mod prompt_log;
mod tools;

use annals_model::event::{Event, Key, Link, Record, Response, Usage};
use annals_model::thread::{Counted, File, Joining, Piece, Rejection, Thread, Turn};

pub(super) use self::tools::Display;
use crate::kit::output::Outputs;
pub(super) use crate::kit::projects::sha256;

/// The turns that some of a record's `events` make, each with the full output that it points to.
pub(super) fn turns<'a>(
    file: &File<'a>,
    record: &'a Record,
    events: &'a [Event],
    outputs: &Outputs<'a>,
) -> Vec<Turn<'a>> {
    let mut turns: Vec<Turn<'a>> = Vec::new();
    for event in events {
        match event {
            Event::Message(message) => turns.push(Turn::new(Piece::new(file, record, message))),
            Event::Link(Link::SideFile(name)) => {
                if let Some((turn, output)) = turns.last_mut().zip(outputs.get(name))
                    && let Some(result) = turn.pieces[0].message.results().next()
                {
                    turn.pieces.push(Piece { joining: Joining::Amend(result.id), ..output });
                }
            }
            _ => {}
        }
    }
    turns
}

/// Adds the messages and responses of a file that has no branches.
pub(super) fn append<'a>(thread: &mut Thread<'a>, file: &File<'a>, outputs: &Outputs<'a>) {
    thread.describe(file.records);
    for record in file.records {
        let mut own = turns(file, record, &record.events, outputs);
        for counted in record.responses().map(|response| counted(record, response)) {
            own.iter_mut().take(1).for_each(|turn| turn.response = Some(counted.key));
            thread.responses.push(counted);
        }
        thread.turns.append(&mut own);
    }
}

/// A claim to a response that has its own key.
pub(super) fn counted(record: &Record, response: &Response) -> Counted {
    let copy = is_copy(record);
    Counted { key: response.key.unwrap_or_default(), time: record.time, copy, response: response.clone() }
}

pub(super) fn is_copy(record: &Record) -> bool {
    record.links().any(|link| *link == Link::Copy)
}

/// The key of the response in the message with this id. Every copy has the same prompt size too.
pub(super) fn response_key(id: &str, response: &Response) -> Key {
    Key::of(id).and_number(response.usage.context())
}

/// Tokens from a `prompt` count that includes the `cached` ones, or `None` if nothing was counted.
///
/// Providers differ on whether `output` includes reasoning. The total always does.
pub(super) fn usage(
    prompt: Option<u64>,
    cached: Option<u64>,
    output: Option<u64>,
    total: Option<u64>,
) -> Option<Usage> {
    let beyond_prompt = total.zip(prompt).map(|(total, prompt)| total.saturating_sub(prompt));
    let cache_read = cached.unwrap_or(0);
    let input = prompt.unwrap_or(0).saturating_sub(cache_read);
    let usage = Usage { input, cache_read, cache_write: 0, output: output.max(beyond_prompt).unwrap_or(0) };
    (usage.total() > 0).then_some(usage)
}

/// The rejection of a file of which nothing at all can be read.
pub(super) fn unreadable(file: &File<'_>) -> Option<Rejection> {
    let first = file.records.first().filter(|first| first.offset == 0)?;
    let [Event::Damaged(reason)] = &first.events[..] else { return None };
    let rejection = || Rejection { file: file.handle, offset: 0, reason: reason.clone() };
    file.records.iter().all(crate::kit::tree::is_damaged).then(rejection)
}

pub(super) fn is_sha256(name: &str) -> bool {
    name.len() == 64 && name.bytes().all(|byte| byte.is_ascii_hexdigit())
}

/// Whether a file with this name may hold credentials.
pub(super) fn is_secret(name: &str) -> bool {
    ["settings.json", ".env", "oauth_creds.json", "google_accounts.json", "gemini-credentials.json"]
        .contains(&name)
        || name.ends_with("-oauth-tokens.json")
}

/// Whether a turn has nothing to show, like a response that only counted tokens.
pub(super) fn is_blank(turn: &Turn<'_>) -> bool {
    turn.pieces.iter().all(|piece| piece.message.digest == Key::default())
}

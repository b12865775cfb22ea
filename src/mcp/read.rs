//! The `read` tool.

use std::sync::{Arc, Mutex, PoisonError};

use annals_model::{Conversation, Message, Span};
use annals_present::mask::{Masked, MaskedArchive, MaskedTranscript};
use annals_query::Branches;
use anyhow::{Context as _, Result};
use rmcp::schemars::{self, JsonSchema};
use serde::Deserialize;
use serde_json::{Value, json};

use super::argument::given;
use super::gate::Gate;
use super::message;
use super::page::{self, ROOM};

/// With less room than this, a message starts on the next page rather than be split.
const LEAST_PIECE: usize = 1000;
const CONTINUES: &str = r#","continues":true"#;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Request {
    /// The conversation's id, as `search` and `list` give it, or the client's own session id.
    conversation: String,
    /// Start at the message with this id, and give it whole.
    message: Option<String>,
    /// Start this many messages before `message`, or, without one, before the conversation's end.
    #[schemars(with = "Option<i32>")]
    before: Option<usize>,
    /// Give all reasoning, context and tool text whole. This can be very long.
    full: Option<bool>,
    /// Also give the messages of branches that were abandoned.
    all_branches: Option<bool>,
    /// The `next_cursor` of the previous page. It stands for all arguments but `conversation`.
    cursor: Option<String>,
}

/// Where a page starts and how it shows messages. Ids keep it right while the conversation grows.
#[derive(Default)]
struct Cursor {
    /// The page's first message. Empty for the conversation's first.
    first: String,
    /// The bytes of its text that earlier pages gave.
    offset: usize,
    /// The message to give whole, if any.
    sought: String,
    full: bool,
    all_branches: bool,
}

/// The text of the message in which the last page ended, so that a huge one is read and masked only once.
#[derive(Clone, Default)]
pub(super) struct Unfinished(Arc<Mutex<Option<Rendered>>>);

struct Rendered {
    /// The message, the bytes that it was read from, and whether the text is whole.
    of: (annals_model::MessageId, Vec<Span>, bool),
    text: String,
}

impl Request {
    pub(super) fn answer(self, gate: &Gate, unfinished: &Unfinished) -> Result<Value> {
        let archive = gate.archive()?;
        let mut page = page::start(&archive);
        if let Some(cursor) = given(&self.cursor) {
            let mut cursor = Cursor::parse(cursor).context("`cursor` is not a `next_cursor` of `read`")?;
            let (transcript, at) = cursor.open(&archive, &self.conversation)?;
            return fill(page, &transcript, at, cursor, unfinished);
        }
        let sought = given(&self.message).unwrap_or_default().to_owned();
        let (full, all_branches) = (self.full.unwrap_or_default(), self.all_branches.unwrap_or_default());
        let mut cursor = Cursor { first: sought, full, all_branches, ..Cursor::default() };
        let (transcript, mut at) = cursor.open(&archive, &self.conversation)?;
        let before = self.before.unwrap_or_default();
        if let Some(sought) = transcript.outline(at).next().filter(|_| !cursor.first.is_empty()) {
            cursor.sought = sought.id.to_string();
        } else if before > 0 {
            at = transcript.message_count();
        }
        page["about"] = page::entry(about(&transcript.conversation()));
        fill(page, &transcript, at.saturating_sub(before), cursor, unfinished)
    }
}

fn about(conversation: &Masked<Conversation>) -> Value {
    let mut about = annals_present::facts::brief(conversation);
    about["recorded_models"] = json!(conversation.recorded_models);
    about["response_models"] = json!(conversation.response_models);
    about["files"] = json!(conversation.files);
    about["commits"] = json!(conversation.commits);
    about
}

/// Adds the messages from position `from` on, as far as they fit.
fn fill(
    mut page: Value,
    transcript: &MaskedTranscript,
    from: usize,
    mut cursor: Cursor,
    unfinished: &Unfinished,
) -> Result<Value> {
    let mut kept = unfinished.0.lock().unwrap_or_else(PoisonError::into_inner).take();
    let (mut room, mut messages, mut next) = (ROOM.saturating_sub(page::size(&page)), Vec::new(), None);
    for (at, outline) in (from..).zip(transcript.outline(from)) {
        cursor.first = outline.id.to_string();
        let of = (outline.id, outline.raw.clone(), cursor.full || cursor.sought == cursor.first);
        let text = match kept.take().filter(|kept| kept.of == of) {
            Some(kept) => kept.text,
            None => transcript.message(at)?.map(|it| message::text(it, of.2)).unwrap_or_default(),
        };
        let rest = text.get(cursor.offset..).context("`cursor` does not fit this message; start again")?;
        let mut entry = page::entry(heading(&outline, at));
        let space = room.saturating_sub(page::size(&entry) + CONTINUES.len() + 1);
        let piece = page::fitting(rest, space);
        let is_complete = piece.len() == rest.len() && space > 0;
        if is_complete || space >= LEAST_PIECE {
            entry["text"] = piece.into();
            if !is_complete {
                entry["continues"] = true.into();
            }
            room = room.saturating_sub(page::size(&entry) + 1);
            cursor.offset = if is_complete { 0 } else { cursor.offset + piece.len() };
            messages.push(entry);
        }
        if !is_complete {
            next = Some(cursor.to_string());
            *unfinished.0.lock().unwrap_or_else(PoisonError::into_inner) = Some(Rendered { of, text });
            break;
        }
    }
    page["messages"] = messages.into();
    page["next_cursor"] = next.into();
    Ok(page)
}

fn heading(message: &Message, at: usize) -> Value {
    let mut heading = json!({"number": at + 1, "message": message.id, "role": message.role, "time": message.time, "text": ""});
    if message.abandoned {
        heading["abandoned"] = true.into();
    }
    if !message.subagents.is_empty() {
        heading["subagents"] = json!(message.subagents);
    }
    heading
}

impl Cursor {
    fn parse(text: &str) -> Option<Self> {
        let [first, offset, sought, flags] = text.split('.').collect::<Vec<_>>()[..] else { return None };
        Some(Self {
            first: first.to_owned(),
            offset: offset.parse().ok()?,
            sought: (sought.len() <= first.len()).then(|| sought.to_owned())?,
            full: flags.contains('f'),
            all_branches: flags.contains('a'),
        })
    }

    /// The conversation and the first message's position. If that is off the active branch, all are shown.
    fn open(&mut self, archive: &MaskedArchive, conversation: &str) -> Result<(MaskedTranscript, usize)> {
        let transcript = archive.transcript(conversation, Branches::all_if(self.all_branches))?;
        match if self.first.is_empty() { Some(0) } else { transcript.position(&self.first) } {
            Some(at) => Ok((transcript, at)),
            None if self.all_branches => {
                anyhow::bail!("this conversation has no message `{}`; read it from its start", self.first)
            }
            None => {
                self.all_branches = true;
                self.open(archive, conversation)
            }
        }
    }
}

impl std::fmt::Display for Cursor {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Self { first, offset, sought, .. } = self;
        let (full, all) = (if self.full { "f" } else { "b" }, if self.all_branches { "a" } else { "" });
        write!(f, "{first}.{offset}.{sought}.{full}{all}")
    }
}

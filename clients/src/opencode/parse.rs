//! Reads sessions and messages, from the tree's files and from rows.

use annals_model::content::{Block, Image};
use annals_model::event::{
    Event, Key, Link, Response, ResponseKind, Role, Session, StateKind, TitleOrigin, Usage,
};
use base64::prelude::{BASE64_STANDARD, Engine};
use serde::Deserialize;
use serde_json::value::RawValue;

use super::part::{self, Attachment, Part, Time};
use super::{BLOB, BLOB_REF, MESSAGE, MESSAGE_V2, PART, PART_V2, SESSION, SESSION_V2};
use crate::loose::Loose;
use crate::read::{Damage, Parsed};
use crate::rows::{Cell, Row, mark_draft};

/// The columns of every table, under the tree's names too.
#[derive(Default, Deserialize)]
#[serde(default, bound = "'de: 'a")]
struct Columns<'a> {
    #[serde(alias = "hash")]
    id: Loose<'a>,
    #[serde(alias = "sessionID")]
    session_id: Loose<'a>,
    #[serde(alias = "messageID")]
    message_id: Loose<'a>,
    #[serde(alias = "parentID")]
    parent_id: Loose<'a>,
    fork_session_id: Loose<'a>,
    #[serde(alias = "worktree")]
    directory: Loose<'a>,
    title: Loose<'a>,
    version: Loose<'a>,
    revert: Loose<'a, Revert<'a>>,
    model: Loose<'a, Model<'a>>,
    r#type: Loose<'a>,
    #[serde(alias = "ordinal")]
    seq: Loose<'a>,
    time_created: Loose<'a>,
    time: Loose<'a, Time<'a>>,
    mime: Loose<'a>,
    data: Option<Cell<'a>>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound = "'de: 'a")]
struct Revert<'a> {
    #[serde(rename = "messageID")]
    message: Loose<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound = "'de: 'a")]
struct Model<'a> {
    #[serde(alias = "modelID")]
    id: Loose<'a>,
}

pub(super) fn file(table: &str, path: &str, document: &str, out: &mut Parsed) -> Result<(), Damage> {
    #[derive(Deserialize)]
    struct Owner {
        #[serde(rename = "sessionID")]
        session: String,
    }
    let mut names = path.trim_end_matches(".json").rsplit('/');
    identify(table, names.next().unwrap_or_default(), out);
    match table {
        SESSION => session(serde_json::from_str(document)?, out),
        MESSAGE => message(None, serde_json::from_str(document)?, out),
        _ => {
            out.group = Some(serde_json::from_str::<Owner>(document)?.session);
            out.record.parent = names.next().map(Key::of);
            part::read(serde_json::from_str(document)?, out);
        }
    }
    Ok(())
}

pub(super) fn row(line: &str, out: &mut Parsed) -> Result<(), Damage> {
    let Some(Row::<Columns<'_>> { table, key, columns, .. }) = Row::parse(line, out)? else { return Ok(()) };
    let is_session = matches!(table, SESSION | SESSION_V2);
    out.group = if is_session { &key.id } else { &key.session_id }.owned();
    match (table, key.message_id.text()) {
        (PART_V2, Some(message)) => {
            identify(table, &format!("{message}/{:020}", key.seq.count().unwrap_or(0)), out);
        }
        (BLOB_REF, Some(message)) => identify(table, &format!("{message}/{}", key.id.as_str()), out),
        _ => identify(table, key.id.as_str(), out),
    }
    let Some(columns) = columns else { return Ok(()) };
    out.record.parent = columns.message_id.text().map(Key::of);
    // A row that cannot be read stays in its session's group, or forgetting the session would miss it.
    if let Err(Damage(reason)) = content(table, columns, out) {
        out.record.events = vec![Event::Damaged(reason)];
    }
    Ok(())
}

fn identify(table: &str, id: &str, out: &mut Parsed) {
    out.record.id = Some(Key::of(id));
    out.state(StateKind::Other, table, Some(id.to_owned()));
}

fn content(table: &str, columns: Columns<'_>, out: &mut Parsed) -> Result<(), Damage> {
    let data = || columns.data.ok_or_else(|| Damage("the row has no data".to_owned()))?.json();
    match table {
        SESSION | SESSION_V2 => session(columns, out),
        MESSAGE | MESSAGE_V2 => {
            (out.record.time, out.record.ordinal) = (columns.time_created.time(), columns.seq.count());
            message(columns.r#type.text(), serde_json::from_str(&data()?)?, out);
        }
        PART | PART_V2 => part::read(serde_json::from_str(&data()?)?, out),
        BLOB_REF => out.link(Link::SideFile(columns.id.into_string())),
        BLOB => {
            let mime = columns.mime.text().filter(|mime| mime.starts_with("image/"));
            if let Some((mime, bytes)) = mime.zip(columns.data.and_then(Cell::bytes)) {
                out.message(
                    Role::Context,
                    vec![Block::Image(Image::embedded(mime, BASE64_STANDARD.encode(bytes)))],
                );
            }
        }
        "project" => out.session(Session { project: columns.directory.string(), ..Session::default() }),
        _ => {}
    }
    Ok(())
}

fn session(session: Columns<'_>, out: &mut Parsed) {
    out.record.time =
        session.time.object().and_then(|time| time.created.time()).or(session.time_created.time());
    out.session(Session {
        parent: session.parent_id.string(),
        forked_from: session.fork_session_id.string(),
        project: session.directory.string(),
        client_version: session.version.string(),
        ..Session::default()
    });
    let is_placeholder =
        |title: &String| ["New session - 2", "Child session - 2"].iter().any(|it| title.starts_with(it));
    if let Some(title) = session.title.string().filter(|title| !is_placeholder(title)) {
        out.title(title, TitleOrigin::Generated);
    }
    if let Some(revert) = session.revert.object() {
        out.link(Link::RewindTo(Key::of(revert.message.as_str())));
    }
    if let Some(model) = session.model.object() {
        out.state(StateKind::ModelSelection, "model", model.id.string());
    }
}

/// A message of version 1, whose content is in its parts, or of version 2, which may hold its own.
#[derive(Default, Deserialize)]
#[serde(default, bound = "'de: 'a")]
struct Message<'a> {
    role: Loose<'a>,
    time: Loose<'a, Time<'a>>,
    #[serde(rename = "modelID")]
    model_id: Loose<'a>,
    model: Loose<'a, Model<'a>>,
    tokens: Loose<'a, Tokens<'a>>,
    /// `true` on a summary in version 1, and its text in version 2.
    summary: Loose<'a>,
    error: Option<&'a RawValue>,
    text: Loose<'a>,
    files: Loose<'a, Attachment<'a>>,
    content: Loose<'a, Part<'a>>,
    command: Loose<'a>,
    output: Option<&'a RawValue>,
    outcome: Loose<'a>,
}

fn message(kind: Option<&str>, message: Message<'_>, out: &mut Parsed) {
    let time = message.time.object().unwrap_or_default();
    out.record.time = time.created.time().or(out.record.time);
    let kind = kind.or(message.role.text()).unwrap_or_default();
    let is_summary = kind == "compaction" || message.summary.is_true();
    let role = match kind {
        "user" => Role::User,
        "assistant" if !is_summary => Role::Assistant,
        _ => Role::Context,
    };
    let model = message.model_id.string().or(message.model.object().and_then(|model| model.id.string()));
    // The first message has no content. It gives the turn its role, time and model.
    out.message(role, Vec::new()).model = model.clone().filter(|_| role == Role::Assistant);

    let output = message.output.and_then(part::text_of);
    let texts = [message.text.string(), message.summary.string(), message.command.string(), output];
    for text in texts.into_iter().flatten().filter(|text| !text.is_empty()) {
        out.message(role, vec![Block::text(text)]);
    }
    message.files.objects().for_each(|file| file.read(role, out));
    message.content.objects().for_each(|part| part.content(role, out));
    if let Some(error) = message.error.and_then(part::text_of) {
        out.message(Role::Context, vec![Block::text(error)]);
    }

    if let Some(tokens) = message.tokens.object() {
        tokens.read(model.clone(), is_summary, time.streamed.is_present(), out);
    }
    if model.is_some() {
        out.state(StateKind::ModelSelection, "model", model);
    }
    match kind {
        _ if is_summary => out.state(StateKind::Compaction, "compaction", None),
        "idle" => out.state(StateKind::TurnOutcome, kind, message.outcome.string()),
        "assistant" | "shell" if !time.completed.is_present() => mark_draft("", out),
        _ => {}
    }
}

#[derive(Default, Deserialize)]
#[serde(default, bound = "'de: 'a")]
struct Tokens<'a> {
    total: Loose<'a>,
    input: Loose<'a>,
    output: Loose<'a>,
    reasoning: Loose<'a>,
    cache: Loose<'a, Cache<'a>>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound = "'de: 'a")]
struct Cache<'a> {
    read: Loose<'a>,
    write: Loose<'a>,
}

impl Tokens<'_> {
    /// Leaves `reasoning` apart unless the record shows whether `output` holds it, as it did before 1.3.16.
    fn read(self, model: Option<String>, is_summary: bool, written_by_v2: bool, out: &mut Parsed) {
        let count = |field: &Loose<'_>| field.count().unwrap_or(0);
        let (cache, mut reasoning) = (self.cache.object().unwrap_or_default(), count(&self.reasoning));
        let mut usage = Usage {
            input: count(&self.input),
            cache_read: count(&cache.read),
            cache_write: count(&cache.write),
            output: count(&self.output),
        };
        if usage.total() == 0 && reasoning == 0 {
            return;
        }
        // A fork copies messages under new ids and records no link, but keeps all of these.
        let created = out.record.time.map_or(out.record.id.unwrap_or_default().0, |time| time.0 as u64);
        let key = [created, usage.input, usage.cache_read, usage.cache_write, usage.output]
            .into_iter()
            .fold(Key::of(model.as_deref().unwrap_or_default()), Key::and_number);
        if self.total.count() == Some(usage.total()) {
            reasoning = 0;
        } else if written_by_v2
            || self.total.count() == usage.total().checked_add(reasoning)
            || reasoning > usage.output
        {
            usage.output = usage.output.saturating_add(std::mem::take(&mut reasoning));
        }
        let kind = if is_summary { ResponseKind::Side } else { ResponseKind::Own };
        out.response(Response {
            key: Some(key),
            kind,
            recorded_model: model,
            usage,
            reasoning,
            ..Response::default()
        });
    }
}

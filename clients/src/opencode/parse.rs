//! Reads sessions and messages, from the tree's files and from rows.

use annals_model::content::Image;
use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::value::RawValue;

use super::part::{self, Attachment, Part, Time};
use super::saved;
use super::tables::*;
use crate::kit::*;
use crate::rows::{Cell, Row, mark_draft};

const COUNTING: Counting = Counting(Input::WithoutCache, Output::WithoutReasoning);

records! { "snake_case";
    /// The columns of every table, under the tree's names too.
    struct Columns {
        #[serde(alias = "hash")] id, #[serde(alias = "sessionID")] session_id,
        #[serde(alias = "messageID")] message_id, #[serde(alias = "parentID")] parent_id, fork_session_id,
        #[serde(alias = "projectID")] project_id,
        #[serde(alias = "worktree")] directory, title, version, revert: Revert, model: Model, r#type,
        #[serde(alias = "ordinal")] seq, time_created, time: Time, mime, data = Option<Cell<'a>>,
        agent_id, message_ids,
    }
    struct Revert { #[serde(rename = "messageID")] message }
    struct Model { #[serde(alias = "modelID")] id }
    /// A message of version 1, whose content is in its parts, or of version 2, which may hold its own.
    struct Message {
        role, time: Time, #[serde(rename = "modelID")] model_id, model: Model, tokens: Tokens, cost,
        /// `true` on a summary in version 1, and its text in version 2.
        summary, error = Option<&'a RawValue>, text, files: Attachment, content: Part, command,
        output = Option<&'a RawValue>, outcome, #[serde(alias = "location")] path: Folder,
        #[serde(rename = "shellID")] shell,
    }
    struct Folder { #[serde(alias = "directory")] cwd }
    struct Tokens { total, input, output, reasoning, cache: Cache }
    struct Cache { read, write }
}

pub(super) fn project_file(_: Place<'_>, document: &str, out: &mut Parsed) -> Result<(), Damage> {
    content(PROJECT, serde_json::from_str(document)?, out)
}

pub(super) fn session_file(place: Place<'_>, document: &str, out: &mut Parsed) -> Result<(), Damage> {
    identify(SESSION, &place.fill("{id}"), out);
    content(SESSION, serde_json::from_str(document)?, out)
}

pub(super) fn message_file(place: Place<'_>, document: &str, out: &mut Parsed) -> Result<(), Damage> {
    identify(MESSAGE, &place.fill("{id}"), out);
    message(None, serde_json::from_str(document)?, out);
    Ok(())
}

pub(super) fn part_file(place: Place<'_>, document: &str, out: &mut Parsed) -> Result<(), Damage> {
    identify(PART, &place.fill("{id}"), out);
    let part: Part<'_> = serde_json::from_str(document)?;
    out.group = Some(part.session.owned().ok_or_else(|| Damage("the part names no session".to_owned()))?);
    out.record.parent = place.get("message").map(Key::of);
    part::read(part, out);
    Ok(())
}

pub(super) fn row(_: Place<'_>, line: &str, out: &mut Parsed) -> Result<(), Damage> {
    let Some(Row::<Columns<'_>> { table, key, columns, .. }) = Row::parse(line, out)? else { return Ok(()) };
    out.group = match table {
        PROJECT => Some(format!("project:{}", key.id.as_str())),
        SESSION | SESSION_V2 => key.id.owned(),
        _ => key.session_id.owned(),
    };
    match (table, key.message_id.text()) {
        (PART_V2, Some(message)) => {
            identify(table, &format!("{message}/{:020}", key.seq.or_zero()), out);
        }
        (BLOB_REF, Some(message)) => identify(table, &format!("{message}/{}", key.id.as_str()), out),
        _ => identify(table, key.id.as_str(), out),
    }
    let Some(columns) = columns else { return Ok(()) };
    out.record.parent = columns.message_id.text().map(Key::of);
    let outcome = content(table, columns, out);
    out.keep_despite(outcome);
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
            if let Some(agent) = columns.agent_id.string().filter(|it| it != "main") {
                out.link(Link::Agent(Some(agent)));
            }
        }
        PART | PART_V2 => {
            part::read(serde_json::from_str(&data()?)?, out);
            if let (None, Some(written)) = (out.record.time, columns.time_created.time()) {
                out.link(Link::Written(written));
            }
        }
        BLOB_REF => out.link(Link::SideFile(columns.id.into_string())),
        BLOB => {
            let mime = columns.mime.text().filter(|mime| mime.starts_with("image/"));
            if let Some((mime, bytes)) = mime.zip(columns.data.and_then(Cell::bytes)) {
                let image = Image::embedded(mime, BASE64_STANDARD.encode(bytes));
                out.add(Role::Context, [Block::Image(image)]);
            }
        }
        IMPORT => {
            let messages: Vec<&str> = serde_json::from_str(columns.message_ids.as_str()).unwrap_or_default();
            out.link(Link::Imported);
            messages.into_iter().for_each(|id| out.link(Link::PartOf(Key::of(id))));
        }
        PROJECT => out.project(columns.directory.string()),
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
    // Outside a repository, every session is in the project `global`.
    if let Some(id) = session.project_id.string().filter(|id| !matches!(&**id, "" | "global")) {
        out.state(StateKind::Other, PROJECT, Some(id));
    }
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
    out.project(message.path.object().and_then(|folder| folder.cwd.string()));

    let output = message.output.and_then(part::text_of);
    if kind == "shell" {
        saved::link_shell(message.shell.text(), output.as_deref(), out);
    }
    let texts = [message.text.string(), message.summary.string(), message.command.string(), output];
    texts.into_iter().flatten().filter(|text| !text.is_empty()).for_each(|text| part::say(role, text, out));
    message.files.objects().for_each(|file| file.read(role, out));
    message.content.objects().for_each(|part| part.content(role, out));
    out.add(Role::Context, message.error.and_then(part::text_of).map(Block::text));

    if let Some(tokens) = message.tokens.object() {
        let kind = if is_summary { ResponseKind::Side } else { ResponseKind::Own };
        tokens.read(model.clone(), kind, message.cost.dollars(), &time, out);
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

impl Tokens<'_> {
    /// Leaves `reasoning` apart unless the record shows whether `output` holds it, as it did before 1.3.16.
    fn read(
        self,
        model: Option<String>,
        kind: ResponseKind,
        cost: Option<f64>,
        time: &Time<'_>,
        out: &mut Parsed,
    ) {
        let cache = self.cache.object().unwrap_or_default();
        let counts = [self.input, cache.read, cache.write, self.output, self.reasoning, self.total];
        let counts @ Counts { input, cache_read, cache_write, output, reasoning, total } = counts.into();
        let written_by_v2 = time.streamed.is_present();
        let is_settled = total > 0 || written_by_v2 || reasoning > output;
        let (reasoning, apart) = if is_settled { (reasoning, 0) } else { (0, reasoning) };
        let usage = COUNTING.usage(Counts { reasoning, ..counts });
        if usage.total() == 0 {
            return;
        }
        // A fork copies messages under new ids and records no link, but keeps all of these.
        let created = out.record.time.map_or(out.record.id.unwrap_or_default().0, |time| time.0 as u64);
        let key = [created, input, cache_read, cache_write, output]
            .into_iter()
            .fold(Key::of(model.as_deref().unwrap_or_default()), Key::and_number);
        out.response(Response {
            key: Some(key),
            kind,
            recorded_model: model,
            usage,
            reasoning: apart,
            recorded_cost: cost,
            ..Response::default()
        });
        // Version 2 names the original.
        if !written_by_v2 {
            out.share_with_forks(key);
        }
    }
}

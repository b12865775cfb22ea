//! The unified format: a journal of changes, which is folded into generations and then deleted.
//!
//! The conversation is the list of entries that the client shows. A generation's manifest names the chunks that hold
//! it, and the journal has what came since. The chunks of the model's own context are archived, but not read.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use annals_model::content::Image;
use annals_model::event::{Event, Record};
use annals_model::thread::{Kind, Piece, Thread, Turn};
use serde_json::Value;
use serde_json::value::RawValue;

use super::tools::{self, TOOLS};
use crate::json;
use crate::kit::*;

pub(super) const FOLDER: &str = "logs/session/unified/";

records! { "camelCase";
    struct Projection { snapshot = Snapshot<'a> }
    struct Snapshot { history = History<'a>, session = Option<&'a RawValue> }
    struct History { entries = Vec<&'a RawValue> }
    /// An entry, or the summary of the session.
    struct Item {
        r#type, id, created_at, updated_at, generation_status, role, source, content: Content, text, message,
        detail: Detail, state: Outcome, title, title_source, token_usage: Tokens,
    }
    struct Content { text, data, #[serde(alias = "mime_type")] mime_type, attachment: Content, source: Content, path }
    struct Detail { tool_name, input = Value, child_session_id }
    struct Outcome { status, output: Returned, output_text, error: Item, reason }
    struct Tokens {
        #[serde(alias = "input_tokens")] input_tokens, #[serde(alias = "cached_input_tokens")] cached_input_tokens,
        #[serde(alias = "output_tokens")] output_tokens,
    }
}

records! { "snake_case";
    struct Returned { content: Content, structured_content = Value }
    struct Change { sequence, payload: Payload }
    struct Payload { delta: Step, snapshot: Shown, input: Delivery }
    struct Step { entry: Item, entries: Item, state: Shown }
    struct Shown { session: Item, history: Step }
    struct Delivery { command: Command, determinism: Clock }
    struct Command { action_id, result: Completion }
    struct Completion { usage: Tokens }
    struct Clock { time_unix_ms }
    /// A generation's manifest, or its runtime state.
    struct State { snapshot_sequence, projection_state: Pooled, identity: Identity, session_metadata: Settings }
    struct Pooled { chunks }
    struct Identity { kind, parent_session_id }
    struct Settings { cwd, active_model }
}

pub(super) fn split_chunk(chunk: &str) -> Result<Vec<Range<usize>>, Damage> {
    Ok(json::places(chunk, serde_json::from_str::<Vec<&RawValue>>(chunk)?))
}

/// Before chunks, the entries lay in this document.
pub(super) fn split_projection(document: &str) -> Result<Vec<Range<usize>>, Damage> {
    let Snapshot { history, session } = serde_json::from_str::<Projection<'_>>(document)?.snapshot;
    let mut places = json::places(document, history.entries.into_iter().chain(session));
    places.sort_by_key(|place| place.start);
    Ok(places)
}

pub(super) fn item(_: Place<'_>, item: &str, out: &mut Parsed) -> Result<(), Damage> {
    let item: Item<'_> = serde_json::from_str(item)?;
    if item.r#type.is_present() {
        entry(item, out)
    } else {
        summary(item, out)
    }
    Ok(())
}

pub(super) fn change(_: Place<'_>, line: &str, out: &mut Parsed) -> Result<(), Damage> {
    let Change { sequence, payload } = serde_json::from_str(line)?;
    out.record.ordinal = sequence.count();
    let Payload { delta, snapshot, input } = payload.object().unwrap_or_default();
    let whole = Step { state: snapshot, ..Step::default() };
    for step in delta.objects().chain([whole]) {
        let Shown { session, history } = step.state.object().unwrap_or_default();
        let listed = history.objects().flat_map(|it| it.entries.objects());
        step.entry.objects().chain(step.entries.objects()).chain(listed).for_each(|it| entry(it, out));
        session.objects().for_each(|it| summary(it, out));
    }
    let Delivery { command, determinism } = input.object().unwrap_or_default();
    let Command { action_id, result } = command.object().unwrap_or_default();
    if let Some(tokens) = result.object().and_then(|it| it.usage.object()) {
        out.record.time = determinism.object().and_then(|it| it.time_unix_ms.time());
        out.response(Response { key: Some(Key::of(action_id.as_str())), ..spent(&tokens) });
    }
    Ok(())
}

pub(super) fn state(_: Place<'_>, document: &str, out: &mut Parsed) -> Result<(), Damage> {
    let state: State<'_> = serde_json::from_str(document)?;
    if let Some(pooled) = state.projection_state.object() {
        out.record.ordinal = state.snapshot_sequence.count();
        out.link(Link::Order(pooled.chunks.items().map(|name| Key::of(name.as_str())).collect()));
        return Ok(());
    }
    let Identity { kind, parent_session_id } = state.identity.object().unwrap_or_default();
    let Settings { cwd, active_model } = state.session_metadata.object().unwrap_or_default();
    let of = |wanted| parent_session_id.owned().filter(|_| kind.as_str() == wanted);
    out.session(Session {
        parent: of("subagent"),
        forked_from: of("fork"),
        project: cwd.string(),
        ..Session::default()
    });
    out.state(StateKind::ModelSelection, "active_model", active_model.string());
    Ok(())
}

fn spent(it: &Tokens<'_>) -> Response {
    Response {
        usage: tools::usage([&it.input_tokens, &it.cached_input_tokens, &it.output_tokens]),
        ..Response::default()
    }
}

fn summary(session: Item<'_>, out: &mut Parsed) {
    out.record.time = out.record.time.or(session.updated_at.time());
    session.created_at.time().into_iter().for_each(|time| out.link(Link::Written(time)));
    if let Some(title) = session.title.string() {
        let is_chosen = session.title_source.as_str() == "manual";
        out.title(title, if is_chosen { TitleOrigin::Chosen } else { TitleOrigin::Generated });
    }
    session.token_usage.objects().for_each(|tokens| out.session_total(spent(&tokens)));
}

fn entry(entry: Item<'_>, out: &mut Parsed) {
    out.record.time = out.record.time.or(entry.created_at.time());
    let (id, is_draft) = (entry.id.as_str(), entry.generation_status.as_str() == "in_progress");
    let add = |role, blocks: Vec<Block>, out: &mut Parsed| {
        let first = out.record.events.len();
        images::add(role, blocks, out);
        for event in &mut out.record.events[first..] {
            if let Event::Message(message) = event {
                message.id = Some(Key::of(id));
            }
        }
    };
    match entry.r#type.as_str() {
        "effect" => {
            let Detail { tool_name, input, child_session_id } = entry.detail.object().unwrap_or_default();
            child_session_id
                .string()
                .into_iter()
                .for_each(|agent| out.link(Link::Spawn { call: Key::of(id), agent }));
            let tool = tool_name.filled().unwrap_or(entry.title.as_str());
            add(Role::Assistant, vec![tools::call(id.to_owned(), tool.to_owned(), input)], out);
            let outcome = entry.state.object().filter(|_| !is_draft);
            add(Role::Tool, outcome.map(|it| result(id, tool, it)).unwrap_or_default(), out);
        }
        _ if is_draft => {}
        "message" => {
            let role = match (entry.role.as_str(), entry.source.as_str()) {
                ("assistant", _) => Role::Assistant,
                ("user", source) if source != "harness" => Role::User,
                _ => Role::Context,
            };
            add(role, entry.content.objects().filter_map(block).collect(), out);
        }
        "reasoning" => add(Role::Assistant, Vec::from_iter(entry.text.string().map(Block::reasoning)), out),
        "checkpoint" | "notice" => {
            add(Role::Context, Vec::from_iter(entry.message.string().map(Block::text)), out)
        }
        "callback" => out.state(StateKind::Approval, "callback", None),
        other => out.state(StateKind::Unknown, other, None),
    }
}

fn block(content: Content<'_>) -> Option<Block> {
    let Content { text, data, mime_type, source, .. } = match content.attachment {
        Loose::Object(attachment) => *attachment,
        _ => content,
    };
    if !mime_type.as_str().starts_with("image/") {
        return text.string().map(Block::text);
    }
    let source = source.object().unwrap_or_default();
    let data = data.string().or(source.data.string());
    let reference = source.path.string().filter(|_| data.is_none());
    Some(Block::Image(Image { media_type: mime_type.into_string(), data, reference }))
}

fn result(id: &str, tool: &str, outcome: Outcome<'_>) -> Vec<Block> {
    let Returned { content, structured_content } = outcome.output.object().unwrap_or_default();
    let exit_code = structured_content["returncode"].as_i64().and_then(|code| code.try_into().ok());
    let texts = ["stdout", "stderr", "content", "value"].map(|field| structured_content[field].as_str());
    let mut blocks = Vec::from_iter(content.objects().filter_map(block));
    if blocks.is_empty() {
        let streams =
            texts.iter().any(Option::is_some).then(|| String::from_iter(texts.into_iter().flatten()));
        blocks.push(Block::text(
            streams.or(outcome.output_text.string()).unwrap_or_else(|| parts::text(structured_content)),
        ));
    }
    let text = outcome
        .error
        .object()
        .and_then(|it| it.message.string())
        .or(outcome.reason.string())
        .unwrap_or_default();
    let failed = matches!(outcome.status.as_str(), "failed" | "cancelled" | "skipped");
    TOOLS.result(
        tool,
        ToolResult { id: id.to_owned(), text, failed, exit_code, ..ToolResult::default() },
        blocks,
    )
}

/// One record's version of an entry. Of several, the greatest counts.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Rank {
    is_shown: bool,
    messages: usize,
    is_folded: bool,
    /// Its chunk's place in the manifest, after which the journal comes.
    chunk: usize,
    position: usize,
}

pub(super) fn thread<'a>(group: &str, files: &[File<'a>]) -> Thread<'a> {
    let records = || files.iter().flat_map(|file| file.records);
    let links = || records().flat_map(Record::links);
    let session =
        records().flat_map(Record::sessions).find(|it| it.parent.is_some() || it.forked_from.is_some());
    let parent = session.and_then(|it| it.parent.clone());
    let mut thread = Thread::new(group, if parent.is_some() { Kind::Subagent } else { Kind::Chat });
    (thread.parent, thread.forked_from) = (parent, session.and_then(|it| it.forked_from.clone()));
    thread.describe(records());
    let spawn = |link: &Link| {
        if let Link::Spawn { call, agent } = link { Some((*call, agent.clone())) } else { None }
    };
    thread.spawned = BTreeMap::from_iter(links().filter_map(spawn)).into_iter().collect();

    let created = links().find_map(|link| if let Link::Written(time) = link { Some(*time) } else { None });
    let forked_at = created.filter(|_| thread.forked_from.is_some());
    for (rank, pieces) in entries(files) {
        let copied = pieces[0].record.time < forked_at;
        thread.turns.extend(pieces.into_iter().map(|it| Turn {
            abandoned: !rank.is_shown,
            copied,
            ..Turn::new(it)
        }));
    }
    images::join(&mut thread.turns, &images::among(files.iter()));

    // The journal has each request, but is deleted soon. What it no longer has is in the total.
    for record in records() {
        let responses = record.responses().filter(|it| !totals::is_total(it));
        thread.responses.extend(responses.map(|response| turns::counted(record, response)));
    }
    totals::count(&mut thread, records());
    // No request names its model.
    let model = totals::only_model(&thread.recorded_models);
    thread.responses.iter_mut().for_each(|it| it.response.recorded_model.clone_from(&model));
    thread
}

/// The best version of each entry, in order. One that only an earlier generation shows was rewound.
fn entries<'a>(files: &[File<'a>]) -> Vec<(Rank, Vec<Piece<'a>>)> {
    let name = |file: &File<'_>| file.path.rsplit('/').next()?.strip_suffix(".json").map(Key::of);
    let present = BTreeSet::from_iter(files.iter().filter_map(name));
    let manifest = files.iter().rev().find_map(|file| match file.records {
        [Record { ordinal, events, .. }] => match &events[..] {
            [Event::Link(Link::Order(chunks))] if chunks.iter().all(|it| present.contains(it)) => {
                Some((file.path.strip_suffix("manifest.json")?, *ordinal, chunks))
            }
            _ => None,
        },
        _ => None,
    });
    let chunks =
        BTreeMap::from_iter(manifest.iter().flat_map(|(.., chunks)| chunks.iter().copied().zip(0..)));

    let (mut best, mut position) = (BTreeMap::<_, (Rank, Vec<Piece<'a>>)>::new(), 0);
    for file in files.iter().filter(|file| images::name_in(file.path).is_none()) {
        let chunk = name(file).and_then(|name| chunks.get(&name).copied());
        for record in file.records {
            let is_shown = manifest.is_none_or(|(generation, folded, _)| {
                chunk.is_some() || file.path.starts_with(generation) || record.ordinal > folded
            });
            let pieces = Vec::from_iter(record.messages().map(|message| Piece::new(file, record, message)));
            for pieces in pieces.chunk_by(|a, b| a.message.id == b.message.id) {
                position += 1;
                let (is_folded, chunk) = (record.ordinal.is_none(), chunk.unwrap_or(usize::MAX));
                let rank = Rank { is_shown, messages: pieces.len(), is_folded, chunk, position };
                if best.get(&pieces[0].message.id).is_none_or(|(known, _)| *known < rank) {
                    best.insert(pieces[0].message.id, (rank, pieces.to_vec()));
                }
            }
        }
    }
    let mut entries = Vec::from_iter(best.into_values());
    entries.sort_by_key(|(rank, pieces)| (pieces[0].record.time, rank.chunk, rank.position));
    entries
}

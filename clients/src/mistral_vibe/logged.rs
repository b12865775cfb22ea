//! The older format: messages without times, and the session's totals beside them. Version 1 had both in one file.

use std::borrow::Cow;
use std::ops::Range;

use annals_model::content::Image;
use annals_model::event::Record;
use annals_model::path::SEPARATORS;
use annals_model::thread::{Kind, Thread};
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::tools::{self, TOOLS};
use crate::kit::*;
use crate::{json, text};

/// A session's `meta.json` is copied to the group of its id, by which its successor knows it.
const BY_ID: &str = "id:";
const PREDECESSOR: &str = "parent_session_id";
/// One for each prompt and each request.
const STEPS: &str = "steps";

records! { "snake_case";
    struct Whole { metadata = Option<&'a RawValue>, messages = Vec<&'a RawValue> }
    struct Meta {
        session_id, parent_session_id, start_time, end_time, git_branch, environment: Environment, origin_directory,
        title, title_source, stats: Stats, #[serde(alias = "agent_config")] config: Config, child_sessions: Child,
    }
    struct Environment { working_directory }
    struct Stats { steps, session_prompt_tokens, session_cached_tokens, session_completion_tokens, session_cost = Value }
    struct Config { active_model }
    struct Child { tool_call_id, relative_path }
    struct Message {
        role, content: Part, reasoning_content, injected, images: Attachment, tool_calls: Call, name, tool_call_id,
        context_boundary,
    }
    struct Attachment { source: Attachment, path, data, mime_type }
    struct Call { id, function: Call, name, arguments }
}

/// Of the whole configuration, with its servers' keys, only the model's name stays.
pub(super) fn without_settings(document: &[u8]) -> Cow<'_, [u8]> {
    scrub::reduced(document, &["config", "agent_config", "overrides"], |settings| {
        let model = serde_json::from_slice::<Config<'_>>(settings).ok()?.active_model.string()?;
        Some(json!({"active_model": model}).to_string())
    })
}

pub(super) fn split(document: &str) -> Result<Vec<Range<usize>>, Damage> {
    let Whole { metadata, messages } = serde_json::from_str(document)?;
    let mut places = json::places(document, metadata.into_iter().chain(messages));
    places.sort_by_key(|place| place.start);
    Ok(places)
}

/// A message, or the metadata, of version 1.
pub(super) fn part(place: Place<'_>, part: &str, out: &mut Parsed) -> Result<(), Damage> {
    let read: Message<'_> = serde_json::from_str(part)?;
    if !read.role.is_present() {
        return meta(place, part, out);
    }
    message(read, out);
    Ok(())
}

pub(super) fn line(_: Place<'_>, line: &str, out: &mut Parsed) -> Result<(), Damage> {
    message(serde_json::from_str(line)?, out);
    Ok(())
}

pub(super) fn meta(place: Place<'_>, document: &str, out: &mut Parsed) -> Result<(), Damage> {
    let meta: Meta<'_> = serde_json::from_str(document)?;
    let started = text::time(meta.start_time.as_str());
    text::date_locally(meta.end_time.filled().unwrap_or(meta.start_time.as_str()), out);
    started.into_iter().for_each(|time| out.link(Link::Written(time)));
    let (id, branch) = (meta.session_id.string(), meta.git_branch.string());
    let present = meta.environment.object().and_then(|it| it.working_directory.string());
    let project = meta.origin_directory.string().or(present.clone());
    out.visits(present.filter(|it| Some(it) != project.as_ref()));
    if let Some(title) = meta.title.string() {
        out.title(
            title,
            if meta.title_source.as_str() == "manual" { TitleOrigin::Chosen } else { TitleOrigin::Generated },
        );
    }
    for child in meta.child_sessions.objects() {
        let agent = child.relative_path.as_str().rsplit(SEPARATORS).next().unwrap_or_default().to_owned();
        out.link(Link::Spawn { call: Key::of(child.tool_call_id.as_str()), agent });
    }
    let recorded_model = meta.config.object().and_then(|it| it.active_model.string());
    out.state(StateKind::ModelSelection, "active_model", recorded_model.clone());
    if let Some(it) = meta.stats.object() {
        let usage = tools::usage([
            &it.session_prompt_tokens,
            &it.session_cached_tokens,
            &it.session_completion_tokens,
        ]);
        let recorded_cost = it.session_cost.as_f64().filter(|cost| *cost > 0.0);
        out.session_total(Response { recorded_model, usage, recorded_cost, ..Response::default() });
        if place.get("parent").is_none() {
            out.also_in = id.as_ref().map(|id| [BY_ID, id].concat());
            out.state(StateKind::Other, STEPS, it.steps.count().map(|it| it.to_string()));
            id.iter().for_each(|id| out.link(Link::HandsDown(Key::of(id))));
            meta.parent_session_id.filled().into_iter().for_each(|id| out.link(Link::Inherits(Key::of(id))));
            out.state(StateKind::Other, PREDECESSOR, meta.parent_session_id.string());
        }
    }
    out.session(Session { id, project, branch, ..Session::default() });
    Ok(())
}

fn message(message: Message<'_>, out: &mut Parsed) {
    let mut content = parts::blocks(message.content, &TOOLS);
    content.extend(message.images.objects().map(image));
    match message.role.as_str() {
        "system" => out.state(StateKind::Other, "system", None),
        "tool" => {
            let text = if let Some(Block::Text { text }) = content.first() { text } else { "" };
            let failed = text.starts_with("<tool_error>") || text.starts_with("<user_cancellation>");
            let code = text.lines().find_map(|line| line.strip_prefix("Return code: ")?.parse().ok());
            let (id, exit_code) = (message.tool_call_id.into_string(), code.filter(|_| failed));
            let result = ToolResult { id, failed, exit_code, ..ToolResult::default() };
            out.add(Role::Tool, TOOLS.result(message.name.as_str(), result, content));
        }
        _ if message.injected.is_true() || message.context_boundary.is_present() => {
            images::add(Role::Context, content, out)
        }
        "user" => images::add(Role::User, content, out),
        "assistant" => {
            let calls = message.tool_calls.objects().map(|Call { id, function, .. }| {
                let Call { name, arguments, .. } = function.object().unwrap_or_default();
                tools::call(id.into_string(), name.into_string(), json::arguments(arguments.as_str()))
            });
            let reasoning = message.reasoning_content.string().map(Block::reasoning);
            out.add(Role::Assistant, reasoning.into_iter().chain(content).chain(calls));
        }
        other => out.state(StateKind::Unknown, other, None),
    }
}

fn image(Attachment { source, path, mime_type, .. }: Attachment<'_>) -> Block {
    let source = source.object().unwrap_or_default();
    let data = source.data.string();
    let reference = source.path.string().or(path.string()).filter(|_| data.is_none());
    Block::Image(Image { media_type: mime_type.into_string(), data, reference })
}

/// A session needs the copy of its predecessor's `meta.json`, and that leads on to the predecessor's messages.
pub(super) fn related(group: &str, files: &[File<'_>]) -> Vec<String> {
    let wanted =
        if group.starts_with(BY_ID) { home_of(files).map(str::to_owned) } else { predecessor(files) };
    Vec::from_iter(wanted)
}

fn predecessor(files: &[File<'_>]) -> Option<String> {
    Some([BY_ID, state(files, PREDECESSOR)?].concat())
}

/// The group from which a `meta.json` was copied.
fn home_of<'a>(copies: &[File<'a>]) -> Option<&'a str> {
    Some(copies.first()?.path.split('/').nth(2)?.trim_end_matches(".json"))
}

fn state<'a>(files: &[File<'a>], name: &str) -> Option<&'a str> {
    records(files).flat_map(Record::states).find(|it| it.name == name)?.value.as_deref()
}

fn records<'a>(files: &[File<'a>]) -> impl Iterator<Item = &'a Record> {
    files.iter().filter(|file| images::name_in(file.path).is_none()).flat_map(|file| file.records)
}

pub(super) fn thread<'a>(group: &str, files: &[File<'a>], related: &Related<'a>) -> Thread<'a> {
    let parent = files.iter().find_map(|file| file.path.split_once("/agents/")?.0.rsplit('/').next());
    let mut thread = Thread::new(group, if parent.is_some() { Kind::Subagent } else { Kind::Chat });
    thread.parent = parent.map(str::to_owned);
    let steps = steps(files);
    let before = predecessor(files).and_then(|it| related.get(&*it));
    // A fork's messages point into its original's folder.
    let attached = images::among(files.iter().chain(related.values().flatten()));
    // Version 2 makes a folder of version 1's file.
    let has_folder = files.iter().any(|file| file.path.ends_with(".jsonl"));
    let files = files.iter().filter(|file| !has_folder || !file.path.ends_with(&format!("{group}.json")));
    let files = files.filter(|file| images::name_in(file.path).is_none());
    files.clone().for_each(|file| turns::append(&mut thread, file, &Default::default()));
    let records = files.flat_map(|file| file.records);
    if let Some(id) = records.clone().flat_map(|it| it.sessions()).find_map(|it| it.id.clone()) {
        thread.native_id = id;
    }
    for link in records.clone().flat_map(|record| record.links()) {
        if let Link::Spawn { call, agent } = link {
            thread.spawned.push((*call, agent.clone()));
        }
    }
    totals::count(&mut thread, records);
    before.into_iter().for_each(|before| mark_copies(before, &mut thread, related));
    images::join(&mut thread.turns, &attached);
    before.into_iter().for_each(|before| go_on_from(before, steps, &mut thread));
    thread
}

fn steps(files: &[File<'_>]) -> Option<usize> {
    state(files, STEPS)?.parse().ok()
}

/// A rewind and a fork copy messages of the session `before`.
fn mark_copies(before: &[File<'_>], thread: &mut Thread<'_>, related: &Related<'_>) {
    let original = home_of(before).and_then(|it| related.get(it)).map_or(&[][..], Vec::as_slice);
    for (turn, earlier) in thread.turns.iter_mut().zip(records(original).flat_map(Record::messages)) {
        if turn.pieces[0].message.digest != earlier.digest {
            break;
        }
        turn.copied = true;
        thread.forked_from = home_of(before).map(str::to_owned);
    }
}

/// A rewind and a compaction go on from the totals of the session `before`.
fn go_on_from(before: &[File<'_>], all_steps: Option<usize>, thread: &mut Thread<'_>) {
    let Some((inherited, own)) =
        records(before).flat_map(Record::responses).next().zip(thread.responses.first_mut())
    else {
        return;
    };
    let said = thread.turns.iter().filter(|it| !it.copied && matches!(it.role, Role::User | Role::Assistant));
    let is_inherited = match all_steps.zip(steps(before)) {
        // A request that failed is a step without a message, so the nearer reading holds.
        Some((all, earlier)) => all.saturating_sub(said.count()) > earlier / 2,
        None => inherited.usage.beyond(own.response.usage).total() == 0,
    };
    if is_inherited {
        own.response.subtract(inherited);
    }
}

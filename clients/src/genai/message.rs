//! The records of a session file: Gemini CLI's transcripts, and Qwen Code's single-file chats.

use std::ops::Range;

use annals_model::content::{Block, ToolResult};
use annals_model::event::{Key, Link, Response, Role, Session, StateKind, TitleOrigin, Usage};
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use super::parts::{self, Parts};
use super::prompt::{self, Prompt};
use super::tools::{self, Display};
use crate::json;
use crate::loose::Loose;
use crate::read::{Damage, Parsed};

/// The names of the states that a header leaves.
pub(crate) const PROJECT_HASH: &str = "projectHash";
pub(crate) const SESSION_KIND: &str = "kind";
/// The names of the two compaction states: the summary, and the reply that the client makes up for it.
const SUMMARY: &str = "summary";
pub(crate) const SUMMARY_REPLY: &str = "summary_reply";

/// A header, a message, or a change to those before it. Only the fields tell which.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Entry<'a> {
    #[serde(borrow)]
    session_id: Loose<'a>,
    project_hash: Loose<'a>,
    start_time: Loose<'a>,
    kind: Loose<'a>,
    directories: Loose<'a>,
    summary: Loose<'a>,

    id: Loose<'a>,
    timestamp: Loose<'a>,
    #[serde(rename = "type")]
    author: Loose<'a>,
    content: Parts<'a>,
    display_content: Parts<'a>,
    thoughts: Loose<'a, Thought<'a>>,
    tool_calls: Loose<'a, Call<'a>>,
    tokens: Loose<'a, Tokens<'a>>,
    model: Loose<'a>,

    #[serde(rename = "$set")]
    set: Loose<'a, Set<'a>>,
    #[serde(rename = "$rewindTo")]
    rewind_to: Loose<'a>,
    #[serde(rename = "$patch")]
    patch: Loose<'a, Patch<'a>>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Set<'a> {
    #[serde(borrow)]
    session_id: Loose<'a>,
    summary: Loose<'a>,
    messages: Loose<'a, Entry<'a>>,
}

/// A patch also rewrites messages into what the model is sent, which repeats them and so is not read.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Patch<'a> {
    #[serde(borrow)]
    remove_ids: Loose<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Thought<'a> {
    #[serde(borrow)]
    subject: Loose<'a>,
    description: Loose<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Call<'a> {
    #[serde(borrow)]
    id: Loose<'a>,
    name: Loose<'a>,
    args: Value,
    status: Loose<'a>,
    result: Parts<'a>,
    result_display: Loose<'a, Display<'a>>,
    agent_id: Loose<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Tokens<'a> {
    #[serde(borrow)]
    input: Loose<'a>,
    output: Loose<'a>,
    cached: Loose<'a>,
    thoughts: Loose<'a>,
    total: Loose<'a>,
}

/// Cuts a session that is one document into its header, which spans the whole, and its messages.
pub(crate) fn split(document: &str) -> Result<Vec<Range<usize>>, Damage> {
    #[derive(Deserialize)]
    struct Document<'a> {
        #[serde(borrow)]
        messages: Vec<&'a RawValue>,
    }
    let Document { messages } = serde_json::from_str(document)?;
    let places = messages.iter().map(|message| json::place(document, message));
    Ok(std::iter::once(0..document.len()).chain(places).collect())
}

pub(crate) fn parse(record: &str, out: &mut Parsed) -> Result<(), Damage> {
    let entry: Entry<'_> = serde_json::from_str(record)?;
    if let Some(id) = entry.rewind_to.text() {
        out.link(Link::RewindTo(Key::of(id)));
    } else if let Loose::Object(patch) = entry.patch {
        out.link(Link::Remove(patch.remove_ids.items().filter_map(|id| id.text().map(Key::of)).collect()));
    } else if let Some(id) = entry.id.text() {
        (out.record.id, out.record.time) = (Some(Key::of(id)), entry.timestamp.time());
        message(entry, out);
    } else if let Loose::Object(set) = entry.set {
        update(*set, out);
    } else if entry.session_id.is_present() {
        header(entry, out);
    } else {
        out.state(StateKind::Unknown, "record", None);
    }
    Ok(())
}

fn header(entry: Entry<'_>, out: &mut Parsed) {
    out.group = entry.session_id.string();
    out.record.time = entry.start_time.time();
    let project = entry.directories.items().find_map(Loose::string);
    out.session(Session { id: out.group.clone(), project, ..Session::default() });
    for (name, value) in [(PROJECT_HASH, entry.project_hash.string()), (SESSION_KIND, entry.kind.string())] {
        if value.is_some() {
            out.state(StateKind::Other, name, value);
        }
    }
    if let Some(summary) = entry.summary.string() {
        out.title(summary, TitleOrigin::Summary);
    }
}

/// A new list of messages is its order, and then each message's events behind a [`Link::PartOf`].
fn update(set: Set<'_>, out: &mut Parsed) {
    out.group = set.session_id.string();
    if let Some(summary) = set.summary.string() {
        out.title(summary, TitleOrigin::Summary);
    }
    if matches!(set.messages, Loose::List(_)) {
        let listed: Vec<_> =
            set.messages.objects().filter_map(|it| Some((Key::of(it.id.text()?), it))).collect();
        out.link(Link::Order(listed.iter().map(|(id, _)| *id).collect()));
        for (id, entry) in listed {
            out.record.time = out.record.time.max(entry.timestamp.time());
            out.link(Link::PartOf(id));
            message(entry, out);
        }
    }
}

fn message(entry: Entry<'_>, out: &mut Parsed) {
    match entry.author.text() {
        Some("user") => from_user(entry, out),
        Some("gemini" | "qwen") => from_model(entry, out),
        _ => parts::context(parts::blocks(entry.content), out),
    }
}

fn from_user(entry: Entry<'_>, out: &mut Parsed) {
    let blocks = parts::blocks(entry.content);
    match &blocks[..] {
        // Qwen Code 0.1.4 flattens some results to text.
        [Block::Text { text }] if text.starts_with("[Function Response: ") => {
            let result = ToolResult { text: text.clone(), ..ToolResult::default() };
            return parts::results(vec![Block::ToolResult(result)], out);
        }
        _ if blocks.iter().any(parts::is_result) => return parts::results(blocks, out),
        _ => {}
    }
    if blocks.iter().any(|block| matches!(block, Block::Text { text } if prompt::is_summary(text))) {
        out.state(StateKind::Compaction, SUMMARY, None);
    }
    if let project @ Some(_) = prompt::directory(&blocks) {
        out.session(Session { project, ..Session::default() });
    }
    let shown = Some(parts::text(&parts::blocks(entry.display_content))).filter(|text| !text.is_empty());
    Prompt::new(blocks, shown, prompt::is_injected).add_to(out);
}

fn from_model(entry: Entry<'_>, out: &mut Parsed) {
    let model = entry.model.string();
    let mut content = parts::blocks(entry.content);
    if model.is_none() && matches!(&content[..], [Block::Text { text }] if text == prompt::SUMMARY_REPLY) {
        return out.state(StateKind::Compaction, SUMMARY_REPLY, None);
    }
    let mut blocks: Vec<_> = entry.thoughts.objects().filter_map(reasoning).collect();
    let calls: Vec<_> = entry.tool_calls.objects().collect();
    // Content that was brought in line with the model's history repeats the thoughts and the calls.
    content.retain(|block| match block {
        Block::Reasoning { .. } => blocks.is_empty(),
        Block::ToolCall(_) => calls.is_empty(),
        _ => true,
    });
    blocks.append(&mut content);
    let mut results = Vec::new();
    for mut call in calls {
        let id = call.id.text().unwrap_or_default().to_owned();
        if let Some(agent) = call.agent_id.text() {
            out.link(Link::Spawn { call: Key::of(&id), agent: agent.to_owned() });
        }
        let mut request =
            tools::call(Some(id.clone()), call.name.text().map(str::to_owned), call.args.take());
        let mut outcome = result(id, call);
        if let (Block::ToolCall(request), Some(Block::ToolResult(outcome))) = (&mut request, outcome.first())
        {
            request.changes.iter_mut().for_each(|change| tools::locate(change, &outcome.text));
        }
        blocks.push(request);
        results.append(&mut outcome);
    }
    out.message(Role::Assistant, blocks).model.clone_from(&model);
    parts::results(results, out);

    if let Some(usage) = entry.tokens.object().and_then(|tokens| tokens.usage(entry.author.text())) {
        let response = Response { recorded_model: model, usage, ..Response::default() };
        let key = super::response_key(entry.id.text().unwrap_or_default(), &response);
        let key = key.and(entry.timestamp.text().unwrap_or_default());
        out.response(Response { key: Some(key), ..response });
    }
}

fn reasoning(thought: Thought<'_>) -> Option<Block> {
    let text = match (thought.subject.string(), thought.description.string()) {
        (Some(subject), description) => format!("**{subject}** {}", description.unwrap_or_default()),
        (None, description) => description?,
    };
    Some(Block::reasoning(text))
}

/// The result of a call that has ended, with its images. The record may hold its siblings' results too.
fn result(id: String, call: Call<'_>) -> Vec<Block> {
    let mut all = parts::by_result(parts::blocks(call.result));
    let own = all.iter().position(|blocks| matches!(&blocks[..], [Block::ToolResult(it), ..] if it.id == id));
    let mut blocks = if all.is_empty() { Vec::new() } else { all.swap_remove(own.unwrap_or(0)) };
    if !blocks.first().is_some_and(parts::is_result) {
        if blocks.is_empty() && !matches!(call.status.text(), Some("success" | "error" | "cancelled")) {
            return blocks;
        }
        let shown = call.result_display.text().filter(|_| blocks.is_empty());
        let text = shown.map_or_else(|| parts::text(&blocks), str::to_owned);
        blocks.retain(|block| !matches!(block, Block::Text { .. }));
        blocks.insert(0, Block::ToolResult(ToolResult { text, ..ToolResult::default() }));
    }
    if let Some(Block::ToolResult(result)) = blocks.first_mut() {
        result.id = id;
        call.result_display.object().unwrap_or_default().complete(call.status.string(), result);
    }
    blocks
}

impl Tokens<'_> {
    fn usage(&self, author: Option<&str>) -> Option<Usage> {
        let output = match author {
            Some("gemini") => Some(self.output.count().unwrap_or(0) + self.thoughts.count().unwrap_or(0)),
            _ => self.output.count(),
        };
        let total = self.total.count().filter(|_| author != Some("gemini"));
        super::usage(self.input.count(), self.cached.count(), output, total)
    }
}

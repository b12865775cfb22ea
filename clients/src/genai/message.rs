//! The records of a session file: Gemini CLI's transcripts, and Qwen Code's single-file chats.

use std::ops::Range;

use annals_model::event::Usage;
use serde::Deserialize;
use serde_json::value::RawValue;

use super::prompt::{self, Prompt};
use super::records::{Call, Entry, Set, Thought, Tokens};
use super::{parts, tokens, tools};
use crate::json;
use crate::kit::replay::{OPENED, SUMMARY_REPLY};
use crate::kit::*;

/// The names of the states that a header leaves.
pub(crate) const PROJECT_HASH: &str = "projectHash";
pub(crate) const SESSION_KIND: &str = "kind";

/// Cuts a session that is one document into its header, which spans the whole, and its messages.
pub(crate) fn split(document: &str) -> Result<Vec<Range<usize>>, Damage> {
    #[derive(Deserialize)]
    struct Document<'a> {
        #[serde(borrow)]
        messages: Vec<&'a RawValue>,
    }
    let Document { messages } = serde_json::from_str(document)?;
    Ok(std::iter::once(0..document.len()).chain(json::places(document, messages)).collect())
}

pub(crate) fn parse(_: Place<'_>, record: &str, out: &mut Parsed) -> Result<(), Damage> {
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
    out.open(entry.session_id.string());
    out.record.time = entry.start_time.time();
    out.state(StateKind::Other, OPENED, None);
    let mut folders = entry.directories.items().filter_map(Loose::string);
    out.session(Session { id: out.group.clone(), project: folders.next(), ..Session::default() });
    out.visits(folders);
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
    out.open(set.session_id.string());
    if out.group.is_some() {
        out.state(StateKind::Other, OPENED, None);
    }
    out.visits(set.directories.items().filter_map(Loose::string));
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
    match entry.r#type.text() {
        Some("user") => from_user(entry, out),
        Some("gemini" | "qwen") => from_model(entry, out),
        _ => out.add(Role::Context, parts::blocks(entry.content)),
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
        _ if blocks.iter().any(parts::is_result) => {
            // What the person types during a turn is sent along with the next results.
            let is_typed = |it: &Block| matches!(it, Block::Text { text } if prompt::INJECTED.wraps(text));
            let (typed, results) = blocks.into_iter().partition(is_typed);
            parts::results(results, out);
            return Prompt::new(typed, None).add_to(out);
        }
        _ => {}
    }
    if blocks.iter().any(|block| matches!(block, Block::Text { text } if prompt::is_summary(text))) {
        out.state(StateKind::Compaction, "summary", None);
    }
    out.workspace(prompt::directories(&blocks));
    let shown = Some(parts::text(&parts::blocks(entry.display_content))).filter(|text| !text.is_empty());
    Prompt::new(blocks, shown).add_to(out);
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
        let id = call.id.as_str().to_owned();
        if let Some(agent) = call.agent_id.text() {
            out.link(Link::Spawn { call: Key::of(&id), agent: agent.to_owned() });
        }
        let mut request = tools::call(id.clone(), call.name.as_str().to_owned(), call.args.take());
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

    if let Some(usage) = entry.tokens.object().and_then(|tokens| tokens.usage(entry.r#type.text())) {
        let key = Some(tokens::key(entry.id.as_str(), usage).and(entry.timestamp.as_str()));
        out.response(Response { key, recorded_model: model, usage, ..Response::default() });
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
    fn usage(self, author: Option<&str>) -> Option<Usage> {
        let usual = if author == Some("gemini") { Output::WithoutReasoning } else { Output::WithReasoning };
        // What the server's own tools add to the prompt is counted apart, unless the total has no room for it.
        let [input, tool, output, thoughts] =
            [&self.input, &self.tool, &self.output, &self.thoughts].map(|it| it.or_zero());
        let prompt = input.saturating_add(tool);
        let is_apart = self
            .total
            .count()
            .is_none_or(|total| total >= prompt.saturating_add(output).saturating_add(thoughts));
        let prompt = if is_apart { Loose::Number(prompt.try_into().unwrap_or(i64::MAX)) } else { self.input };
        tokens::usage(usual, [&prompt, &self.cached, &self.output, &self.thoughts, &self.total])
    }
}

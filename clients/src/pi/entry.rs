//! Reads the entries of a session file, in formats 1 to 3.

use annals_model::content::{Block, Image};
use annals_model::event::{Key, Link, Response, ResponseKind, Role, Session, StateKind, TitleOrigin, Usage};
use serde::Deserialize;
use serde_json::{Map, Value};

use super::tools::{self, Details};
use crate::loose::Loose;
use crate::read::{Damage, Parsed};

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Entry<'a> {
    #[serde(borrow, rename = "type")]
    kind: Loose<'a>,
    id: Loose<'a>,
    parent_id: Loose<'a>,
    timestamp: Loose<'a>,
    cwd: Loose<'a>,
    parent_session: Loose<'a>,
    message: Loose<'a, Message<'a>>,
    content: Loose<'a, Part<'a>>,
    summary: Loose<'a>,
    usage: Loose<'a, Tokens<'a>>,
    model: Loose<'a>,
    model_id: Loose<'a>,
    thinking_level: Loose<'a>,
    custom_type: Loose<'a>,
    name: Loose<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Message<'a> {
    #[serde(borrow)]
    role: Loose<'a>,
    content: Loose<'a, Part<'a>>,
    model: Loose<'a>,
    response_model: Loose<'a>,
    response_id: Loose<'a>,
    usage: Loose<'a, Tokens<'a>>,
    error_message: Loose<'a>,
    tool_call_id: Loose<'a>,
    tool_name: Loose<'a>,
    is_error: Loose<'a>,
    details: Loose<'a, Details<'a>>,
    sections: Loose<'a, Map<String, Value>>,
    summary: Loose<'a>,
    command: Loose<'a>,
    output: Loose<'a>,
    exit_code: Loose<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Part<'a> {
    #[serde(borrow, rename = "type")]
    kind: Loose<'a>,
    text: Loose<'a>,
    thinking: Loose<'a>,
    redacted: Loose<'a>,
    data: Loose<'a>,
    mime_type: Loose<'a>,
    id: Loose<'a>,
    name: Loose<'a>,
    arguments: Value,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Tokens<'a> {
    #[serde(borrow)]
    input: Loose<'a>,
    output: Loose<'a>,
    cache_read: Loose<'a>,
    cache_write: Loose<'a>,
}

pub(super) fn parse(line: &str, out: &mut Parsed) -> Result<(), Damage> {
    let entry: Entry<'_> = serde_json::from_str(line)?;
    let kind = entry.kind.text().ok_or_else(|| Damage("the entry has no type".to_owned()))?;
    out.record.time = entry.timestamp.time();
    if kind == "session" {
        out.group = entry.id.string();
        let forked_from = entry.parent_session.text().and_then(id_in).map(str::to_owned);
        out.session(Session {
            id: out.group.clone(),
            forked_from,
            project: entry.cwd.string(),
            ..Session::default()
        });
        out.link(Link::Aside);
        return Ok(());
    }
    out.record.id = entry.id.text().map(Key::of);
    out.record.parent = entry.parent_id.text().map(Key::of);
    match kind {
        "message" => message(entry.message.object().unwrap_or_default(), out),
        "custom_message" => add(Role::Context, blocks(entry.content), out),
        "compaction" | "branch_summary" => {
            add(Role::Context, Vec::from_iter(entry.summary.string().map(Block::text)), out);
            out.state(StateKind::Compaction, kind, None);
            side_response(entry.usage, entry.model.string(), out);
        }
        "usage" => side_response(entry.usage, entry.model.string(), out),
        "session_info" => {
            entry.name.string().into_iter().for_each(|name| out.title(name, TitleOrigin::Chosen));
        }
        "model_change" => out.state(StateKind::ModelSelection, kind, entry.model_id.string()),
        "thinking_level_change" => out.state(StateKind::Other, kind, entry.thinking_level.string()),
        "label" | "custom" | "context_edit" => out.state(StateKind::Other, kind, entry.custom_type.string()),
        _ => out.state(StateKind::Unknown, kind, None),
    }
    Ok(())
}

/// The id in a path that ends in `<time>_<id>.jsonl`.
pub(super) fn id_in(path: &str) -> Option<&str> {
    Some(path.rsplit(['/', '\\']).next()?.strip_suffix(".jsonl")?.split_once('_')?.1)
}

fn message(message: Message<'_>, out: &mut Parsed) {
    let mut content = blocks(message.content);
    match message.role.text() {
        Some("user") => add(Role::User, content, out),
        Some("assistant") => {
            let recorded_model = message.model.string();
            let mut digest = Key::default();
            if !content.is_empty() {
                let reply = out.message(Role::Assistant, content);
                reply.model.clone_from(&recorded_model);
                digest = reply.digest;
            } else if recorded_model.is_some() {
                out.state(StateKind::ModelSelection, "message", recorded_model.clone());
            }
            add(Role::Context, Vec::from_iter(message.error_message.string().map(Block::text)), out);
            let Some(usage) = usage(message.usage) else { return };
            // Format 1 has no ids, and its migration makes up new ones, so the content stands in for the id.
            let key = Some(key(digest.and(message.response_id.text().unwrap_or_default()), usage, out));
            let served_model = message.response_model.string();
            out.response(Response { key, recorded_model, served_model, usage, ..Response::default() });
        }
        Some("toolResult") => {
            let (id, details) = (message.tool_call_id.string(), message.details.object());
            let blocks =
                tools::result(id, message.tool_name.text(), message.is_error.is_true(), details, content);
            out.message(Role::Tool, blocks);
            side_response(message.usage, None, out);
        }
        Some("bashExecution") => {
            let (command, output) = (message.command.text(), message.output.text());
            let mut text = format!("$ {}\n{}", command.unwrap_or_default(), output.unwrap_or_default());
            if let Some(code) = message.exit_code.number().filter(|&code| code != 0) {
                text = format!("{}\n{}{code}", text.trim_end(), tools::EXIT_LABEL);
            }
            out.message(Role::Context, vec![Block::text(text)]);
        }
        _ => {
            let sections = message.sections.objects().flat_map(Map::into_values);
            content.extend(sections.filter_map(|section| section.as_str().map(Block::text)));
            content.extend(message.summary.string().map(Block::text));
            add(Role::Context, content, out);
        }
    }
}

fn add(role: Role, blocks: Vec<Block>, out: &mut Parsed) {
    if !blocks.is_empty() {
        out.message(role, blocks);
    }
}

fn blocks(content: Loose<'_, Part<'_>>) -> Vec<Block> {
    let block = |item: Loose<'_, Part<'_>>| {
        let Loose::Object(part) = item else { return item.string().map(Block::text) };
        match part.kind.text() {
            Some("thinking") => {
                part.thinking.string().filter(|_| !part.redacted.is_true()).map(Block::reasoning)
            }
            Some("toolCall") => Some(tools::call(part.id.string(), part.name.string(), part.arguments)),
            Some("image") => {
                let media_type = part.mime_type.string().unwrap_or_default();
                Some(Block::Image(Image { media_type, data: part.data.string(), reference: None }))
            }
            _ => part.text.string().map(Block::text),
        }
    };
    content.items().filter_map(block).collect()
}

/// Notes the tokens that were spent outside an assistant message.
fn side_response(tokens: Loose<'_, Tokens<'_>>, recorded_model: Option<String>, out: &mut Parsed) {
    if let Some(usage) = usage(tokens) {
        let key = Some(key(out.record.id.unwrap_or_default(), usage, out));
        out.response(Response {
            key,
            kind: ResponseKind::Side,
            recorded_model,
            usage,
            ..Response::default()
        });
    }
}

fn usage(tokens: Loose<'_, Tokens<'_>>) -> Option<Usage> {
    let Tokens { input, output, cache_read, cache_write } = tokens.object()?;
    let [input, output, cache_read, cache_write] =
        [input, output, cache_read, cache_write].map(|it| it.count().unwrap_or(0));
    Some(Usage { input, cache_read, cache_write, output })
}

/// A key that a fork's copy of the entry has too.
fn key(id: Key, usage: Usage, out: &Parsed) -> Key {
    id.and(out.record.time.unwrap_or_default().0.to_le_bytes())
        .and_number(usage.context())
        .and_number(usage.output)
}

//! Reads the messages of transcripts and of `store.db`, which hold what was sent to the model.

use annals_model::content::{Block, Image, ToolResult};
use annals_model::event::{Millis, Role, StateKind};
use jiff::civil::DateTime;
use jiff::tz::Offset;
use serde::Deserialize;
use serde_json::Value;

use super::tools;
use crate::loose::Loose;
use crate::read::Parsed;

const CONTEXT_TAGS: [&str; 4] =
    ["<user_info>", "<system_reminder>", "<attached_files>", "<available_subagent_types>"];

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound = "'de: 'a")]
pub(super) struct Message<'a> {
    pub role: Loose<'a>,
    content: Loose<'a, Part<'a>>,
    provider_options: Value,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound = "'de: 'a")]
struct Part<'a> {
    r#type: Loose<'a>,
    text: Loose<'a>,
    tool_call_id: Loose<'a>,
    tool_name: Loose<'a>,
    name: Loose<'a>,
    args: Option<Value>,
    input: Value,
    result: Value,
    is_error: Loose<'a>,
    image: Loose<'a>,
    mime_type: Loose<'a>,
}

impl Message<'_> {
    pub(super) fn read(self, out: &mut Parsed) {
        let options = &self.provider_options["cursor"];
        let is_error = options["highLevelToolCallResult"]["isError"] == true;
        let blocks = self
            .content
            .items()
            .filter_map(|item| match item {
                Loose::Object(part) => part.block(is_error),
                text => text.string().map(Block::text),
            })
            .collect();
        match self.role.as_str() {
            _ if options["isSummary"] == true => {
                out.state(StateKind::Compaction, "summary", None);
                add(Role::Context, blocks, out);
            }
            "user" => user(blocks, out),
            "assistant" => reply(blocks, out),
            "tool" => add(Role::Tool, blocks, out),
            "system" => add(Role::Context, blocks, out),
            _ => out.state(StateKind::Unknown, "message", None),
        }
    }
}

impl Part<'_> {
    fn block(self, is_error: bool) -> Option<Block> {
        let (id, name) = (
            self.tool_call_id.into_string(),
            self.tool_name.string().or(self.name.string()).unwrap_or_default(),
        );
        match self.r#type.as_str() {
            "text" => self.text.string().map(Block::text),
            "reasoning" => self.text.string().map(Block::reasoning),
            "tool-call" | "tool_use" => {
                Some(Block::ToolCall(tools::call(id, name, self.args.unwrap_or(self.input))))
            }
            "tool-result" => {
                let text = tools::text(self.result);
                let code = text.strip_prefix("Exit code: ").filter(|_| matches!(&*name, "Shell" | ""));
                let exit_code = code.and_then(|rest| rest.split_whitespace().next()?.parse().ok());
                let failed = is_error || self.is_error.is_true() || exit_code.is_some_and(|code| code != 0);
                Some(Block::ToolResult(ToolResult { id, text, failed, exit_code, ..ToolResult::default() }))
            }
            "image" => self.image.string().map(|image| match self.mime_type.string() {
                Some(media_type) if !image.contains(':') => Block::Image(Image::embedded(media_type, image)),
                _ => Block::Image(Image::from_url(&image)),
            }),
            _ => None,
        }
    }
}

/// Parts what the person typed from what Cursor put round it.
pub(super) fn user(blocks: Vec<Block>, out: &mut Parsed) {
    let has_query = blocks.iter().any(|block| matches!(block, Block::Text { text } if query(text).is_some()));
    let (mut context, mut typed) = (Vec::new(), Vec::new());
    for block in blocks {
        let Block::Text { text } = block else {
            typed.push(block);
            continue;
        };
        let (before, prompt, after) = query(&text).unwrap_or((&text, "", ""));
        let (head, stamp, tail) = tagged(before, "<timestamp>", "</timestamp>").unwrap_or((before, "", ""));
        out.record.time = out.record.time.or_else(|| timestamp(stamp));
        let rest = [head, tail, after].concat();
        let is_context = has_query || CONTEXT_TAGS.iter().any(|tag| rest.trim_start().starts_with(tag));
        if is_context { &mut context } else { &mut typed }.extend(trimmed(&rest));
        typed.extend(trimmed(prompt));
    }
    add(Role::Context, context, out);
    add(Role::User, typed, out);
}

/// Adds a reply, less the marks that stand for withheld reasoning.
pub(super) fn reply(blocks: Vec<Block>, out: &mut Parsed) {
    let visible = blocks.into_iter().filter_map(|block| match block {
        Block::Text { text } if text.contains("[REDACTED]") => trimmed(
            &text.split_inclusive('\n').filter(|line| line.trim() != "[REDACTED]").collect::<String>(),
        ),
        other => Some(other),
    });
    add(Role::Assistant, visible.collect(), out);
}

pub(super) fn add(role: Role, blocks: Vec<Block>, out: &mut Parsed) {
    if !blocks.is_empty() {
        out.message(role, blocks);
    }
}

pub(super) fn trimmed(text: &str) -> Option<Block> {
    Some(text.trim()).filter(|text| !text.is_empty()).map(Block::text)
}

fn query(text: &str) -> Option<(&str, &str, &str)> {
    tagged(text, "<user_query>", "</user_query>")
}

/// The text before, within and after a tag. One that opens within a sentence is only talked about.
fn tagged<'t>(text: &'t str, open: &str, close: &str) -> Option<(&'t str, &'t str, &'t str)> {
    let opens = |at: &usize| *at == 0 || text[..*at].trim_end_matches(' ').ends_with(['\n', '>']);
    let start = text.match_indices(open).map(|(at, _)| at).find(opens)?;
    let (within, after) = text[start + open.len()..].rsplit_once(close)?;
    Some((&text[..start], within, after))
}

/// Reads `Tuesday, Dec 1, 2026, 3:05 PM (UTC+5:30)`.
fn timestamp(text: &str) -> Option<Millis> {
    let (local, zone) = text.trim().split_once(", ")?.1.strip_suffix(')')?.split_once(" (UTC")?;
    let local = ["%b %d, %Y, %I:%M %p", "%B %d, %Y, %I:%M %p"]
        .iter()
        .find_map(|form| DateTime::strptime(form, local).ok())?;
    let (hours, minutes) = zone.split_once(':').unwrap_or((zone, "0"));
    let hours = if hours.is_empty() { 0 } else { hours.parse::<i8>().ok()? };
    let minutes = i32::from(minutes.parse::<u8>().ok()?) * if zone.starts_with('-') { -1 } else { 1 };
    let offset = Offset::from_seconds(i32::from(hours) * 3600 + minutes * 60).ok()?;
    offset.to_timestamp(local).ok().map(Millis::from)
}

//! Reads the messages of transcripts and of `store.db`, which hold what was sent to the model.

use annals_model::event::Millis;
use jiff::civil::DateTime;
use jiff::tz::Offset;
use serde_json::Value;

use super::tools::TOOLS;
use crate::kit::*;

#[rustfmt::skip]
pub(super) const INJECTED: Injected = Injected {
    tags: &[
        "agent_skills", "attached_files", "code_selection", "cursor_commands", "external_links", "image_files",
        "manually_attached_skills", "system_reminder", "terminal_selection", "timestamp", "uploaded_documents",
    ],
    openings: &[
        "<additional_data>", "<agent_transcripts>", "<available_skills", "<available_subagent_types>", "<dynamic_tool",
        "<git_status>", "<open_and_recently_viewed_files>", "<rules>", "<user_info>",
    ],
    notices: &[
        "<system_notification>", "Briefly inform the user about the task result",
        "Perform any necessary follow-up actions in response to the subagent completion",
    ],
    typed: &[QUERY],
};
/// A bubble holds only what was typed, unless Cursor wrote all of it.
pub(super) const IN_BUBBLE: Injected = Injected { notices: INJECTED.notices, ..Injected::NONE };
const QUERY: (&str, &str) = ("<user_query>", "</user_query>");

records! { "camelCase";
    pub(super) struct Message { role, content: Part, provider_options = Value }
}

impl Message<'_> {
    pub(super) fn read(self, out: &mut Parsed) {
        let options = &self.provider_options["cursor"];
        let mut blocks = parts::blocks(self.content, &TOOLS);
        for block in &mut blocks {
            if let Block::ToolResult(result) = block {
                result.failed |= options["highLevelToolCallResult"]["isError"] == true;
            }
        }
        match self.role.as_str() {
            _ if options["isSummary"] == true => {
                out.state(StateKind::Compaction, "summary", None);
                out.add(Role::Context, blocks);
            }
            "user" => user(blocks, out),
            "assistant" => reply(blocks, out),
            "tool" => out.add(Role::Tool, blocks),
            "system" => out.add(Role::Context, blocks),
            _ => out.state(StateKind::Unknown, "message", None),
        }
    }
}

/// Parts what the person typed from what Cursor put round it.
pub(super) fn user(mut blocks: Vec<Block>, out: &mut Parsed) {
    for block in &mut blocks {
        if let Block::Text { text } = block
            && let Some([head, _, _]) = between(text, QUERY.0, QUERY.1).or(Some([text, "", ""]))
            && let Some([before, stamp, after]) = between(head, "<timestamp>", "</timestamp>")
        {
            out.record.time = out.record.time.or_else(|| timestamp(stamp));
            *text = [before, after, &text[head.len()..]].concat();
        }
    }
    let is_query = |block: &Block| matches!(block, Block::Text { text } if INJECTED.wraps(text));
    let has_query = blocks.iter().any(is_query);
    let (mut context, mut typed) = (Vec::new(), Vec::new());
    for block in blocks {
        let (own, words) = match block {
            Block::Text { ref text } if !is_query(&block) && has_query => {
                (Vec::from_iter(trimmed(text)), Vec::new())
            }
            Block::Text { text } => INJECTED.part(Vec::from_iter(trimmed(&text))),
            image => (Vec::new(), vec![image]),
        };
        context.extend(own);
        typed.extend(words);
    }
    out.add(Role::Context, context);
    out.add(Role::User, typed);
}

/// Adds a reply, less the marks that stand for withheld reasoning.
pub(super) fn reply(blocks: Vec<Block>, out: &mut Parsed) {
    let visible = blocks.into_iter().filter_map(|block| match block {
        Block::Text { text } if text.contains("[REDACTED]") => trimmed(
            &text.split_inclusive('\n').filter(|line| line.trim() != "[REDACTED]").collect::<String>(),
        ),
        other => Some(other),
    });
    out.add(Role::Assistant, visible);
}

/// Notes and returns a selected model, unless it is `default`, which leaves the choice to Cursor.
pub(super) fn select_model(name: Option<String>, out: &mut Parsed) -> Option<String> {
    let name = name.filter(|name| !name.is_empty() && name != "default")?;
    out.state(StateKind::ModelSelection, "model", Some(name.clone()));
    Some(name)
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

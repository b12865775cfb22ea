//! A line of `updates.jsonl`: a notification of the Agent Client Protocol, or of xAI's own.

use std::collections::BTreeMap;

use annals_model::content::{Change, Image, leaves};
use serde_json::Value;
use serde_json::value::RawValue;

use super::{INJECTED, TOOLS, project};
use crate::json;
use crate::kit::*;

/// The state of a record whose ordinal is the index of the first prompt that was taken back.
pub(super) const REWIND: &str = "rewind";
const TICKS_PER_DOLLAR: f64 = 1e10;

records! { "camelCase";
    /// The first releases wrote a notification without the `params` around it.
    struct Line { timestamp, params: Line, update: Update, #[serde(rename = "_meta")] meta: Meta }
    struct Update {
        session_update, content: Content, #[serde(rename = "_meta")] meta: Meta, tool_call_id, title, status,
        raw_input = Option<&'a RawValue>, raw_output = Option<&'a RawValue>, usage: Tokens, entries: Entry,
        #[serde(rename = "prompt_id", alias = "parent_prompt_id")] prompt, #[serde(rename = "stop_reason")] stop_reason,
        #[serde(rename = "child_session_id")] child, #[serde(rename = "target_prompt_index")] rewound_to,
        #[serde(rename = "model_id", alias = "new_model_id")] model,
    }
    struct Meta {
        agent_timestamp_ms, model_id, prompt_index, host_turn, hide_from_scrollback, display_text,
        #[serde(rename = "bash_command")] bash_command, #[serde(rename = "x.ai/tool")] tool: Tool,
    }
    struct Tool { name }
    struct Content { text, data, mime_type, content: Content, path, old_text, new_text, #[serde(rename = "_meta")] meta: Meta }
    struct Entry { content, status }
    struct Tokens {
        input_tokens, cached_read_tokens, cache_creation_tokens, output_tokens, reasoning_tokens, total_tokens,
        cost_usd_ticks, model_calls, num_turns, model_usage = Loose<'a, BTreeMap<String, Loose<'a, Tokens<'a>>>>,
    }
}
records! { "snake_case";
    struct Returned { r#type, exit_code, truncated, output_file, path, stdout = Option<&'a RawValue> }
}

pub(super) fn parse(place: Place<'_>, text: &str, out: &mut Parsed) -> Result<(), Damage> {
    let mut line: Line<'_> = serde_json::from_str(text)?;
    let written = line.timestamp.unix_time().filter(|time| time.0 > 0);
    let line = std::mem::take(&mut line.params).object().unwrap_or(line);
    // A fork's copy has a new time on its envelope only.
    out.record.time = line.meta.object().and_then(|meta| meta.agent_timestamp_ms.time()).or(written);
    let mut update = line.update.object().unwrap_or_default();
    let meta = std::mem::take(&mut update.meta).object().unwrap_or_default();
    let id = update.tool_call_id.into_string();
    match update.session_update.as_str() {
        "user_message_chunk" => {
            out.project(project(place));
            prompt(update.content, meta, out);
        }
        "agent_message_chunk" => out.add(Role::Assistant, update.content.objects().filter_map(block)),
        "agent_thought_chunk" => {
            out.add(
                Role::Assistant,
                update.content.objects().filter_map(|it| it.text.string()).map(Block::reasoning),
            );
        }
        "tool_call" => {
            let name = meta.tool.object().map_or(update.title, |tool| tool.name).into_string();
            let input = update.raw_input.map(json::whole).unwrap_or_default();
            out.add(Role::Assistant, [Block::ToolCall(TOOLS.call(id, name, input))]);
        }
        "tool_call_update" => {
            if let status @ ("completed" | "failed") = update.status.as_str() {
                let returned: Returned<'_> = update.raw_output.and_then(json::read).unwrap_or_default();
                if let Some(name) = returned.log() {
                    out.link(Link::Saved { slot: 0, call: Key::of(&id), output: Key::of(&name) });
                }
                let result = ToolResult { id, failed: status == "failed", ..ToolResult::default() };
                let generated = Vec::from_iter(returned.image());
                out.add(Role::Tool, outcome(result, update.content, update.raw_output, returned));
                images::attach(Role::Tool, generated, out);
            }
        }
        "plan" => {
            let lines = update
                .entries
                .objects()
                .map(|it| format!("{}: {}\n", it.status.as_str(), it.content.as_str()));
            out.add(Role::Context, trimmed(&lines.collect::<String>()));
        }
        kind @ "turn_completed" => {
            out.state(StateKind::TurnOutcome, kind, update.stop_reason.string());
            totals(update.prompt.as_str(), update.usage.object().unwrap_or_default(), out);
        }
        "subagent_spawned" => {
            out.link(Link::Spawn {
                call: Key::of(update.prompt.as_str()),
                agent: update.child.into_string(),
            });
        }
        "rewind_marker" => {
            out.record.ordinal = update.rewound_to.count();
            out.state(StateKind::Other, REWIND, None);
        }
        kind @ ("model_changed" | "model_auto_switched") => {
            out.state(StateKind::ModelSelection, kind, update.model.string())
        }
        kind @ ("compaction_checkpoint" | "auto_compact_completed") => {
            out.state(StateKind::Compaction, kind, None)
        }
        kind => out.state(StateKind::Other, kind, None),
    }
    Ok(())
}

fn block(content: Content<'_>) -> Option<Block> {
    if let Some(inner) = content.content.object() {
        return block(inner);
    }
    match content.data.string() {
        Some(data) => Some(Block::Image(Image::embedded(content.mime_type.into_string(), data))),
        None => content.text.string().map(Block::text),
    }
}

fn prompt(content: Loose<'_, Content<'_>>, meta: Meta<'_>, out: &mut Parsed) {
    out.record.ordinal = meta.prompt_index.count();
    out.state(StateKind::ModelSelection, "prompt", meta.model_id.string());
    for mut part in content.objects() {
        let own = std::mem::take(&mut part.meta).object().unwrap_or_default();
        // A skill is sent whole, and shown as the words that called it.
        let shown = own.display_text.string().map(Block::text);
        if meta.host_turn.is_true() || meta.hide_from_scrollback.is_true() || own.bash_command.is_present() {
            out.add(Role::Context, block(part));
        } else if shown.is_some() {
            out.add(Role::Context, block(part).filter(|sent| Some(sent) != shown.as_ref()));
            out.add(Role::User, shown);
        } else {
            INJECTED.add(Vec::from_iter(block(part)), out);
        }
    }
}

impl Returned<'_> {
    /// The name of the command's log, where that has more than the result.
    fn log(&self) -> Option<String> {
        let lacks_some = self.truncated.is_true() || self.r#type.as_str() == "BackgroundTaskStarted";
        self.output_file.filled().filter(|_| lacks_some).map(|path| output::end_of(path, 1))
    }

    /// The name of the image that the tool made.
    fn image(&self) -> Option<String> {
        let is_made = matches!(self.r#type.as_str(), "ImageGen" | "ImageEdit");
        self.path.filled().filter(|_| is_made).and_then(images::name_in).map(str::to_owned)
    }
}

/// Many tools show nothing, or only a count, and have their output in a structure of their own.
fn outcome(
    mut result: ToolResult,
    content: Loose<'_, Content<'_>>,
    raw: Option<&RawValue>,
    output: Returned<'_>,
) -> Vec<Block> {
    let mut blocks = Vec::new();
    for part in content.objects() {
        match part.path.filled() {
            Some(path) => {
                result.changes.push(Change::replacing(path, part.old_text.as_str(), part.new_text.as_str()))
            }
            None => blocks.extend(block(part)),
        }
    }
    if output.r#type.as_str() == "Bash" {
        result.exit_code = output.exit_code.number().and_then(|code| code.try_into().ok());
    } else if let Some(bytes) = output.stdout.and_then(json::read::<Vec<u8>>) {
        blocks.push(Block::text(String::from_utf8_lossy(&bytes)));
    } else if let Some(value) = raw.filter(|_| blocks.is_empty()).map(json::whole) {
        let said = &value["EditsApplied"]["tool_output_for_prompt"];
        let texts = leaves(if said.is_null() { &value } else { said }).filter_map(Value::as_str);
        blocks.extend(texts.filter(|it| !it.is_empty() && *it != output.r#type.as_str()).map(Block::text));
    }
    TOOLS.result("", result, blocks)
}

/// Notes a whole prompt's tokens for each model. [`Link::PartOf`] says that they may hold those of its subagents.
fn totals(prompt: &str, mut all: Tokens<'_>, out: &mut Parsed) {
    if all.model_calls.or_zero() > all.num_turns.or_zero() {
        out.link(Link::PartOf(Key::of(prompt)));
    }
    let by_model = std::mem::take(&mut all.model_usage).object().unwrap_or_default();
    let mut shares: Vec<_> =
        by_model.into_iter().filter_map(|(model, it)| Some((Some(model), it.object()?))).collect();
    if shares.is_empty() {
        shares.push((None, all));
    }
    for (served_model, it) in shares {
        let counts = [
            it.input_tokens,
            it.cached_read_tokens,
            it.cache_creation_tokens,
            it.output_tokens,
            it.reasoning_tokens,
            it.total_tokens,
        ];
        let usage = Counting(Input::WithCache, Output::WithReasoning).usage(counts.into());
        let key = Key::of(prompt).and(served_model.as_deref().unwrap_or_default());
        let key = Some(key.and(out.record.time.unwrap_or_default().0.to_le_bytes()));
        let kind = if it.model_calls.or_zero() == 1 { ResponseKind::Own } else { ResponseKind::RunTotal };
        let recorded_cost = it.cost_usd_ticks.dollars().map(|ticks| ticks / TICKS_PER_DOLLAR);
        out.response(Response { key, kind, served_model, usage, recorded_cost, ..Response::default() });
    }
}

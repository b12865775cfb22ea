//! The Python CLI's `wire.jsonl`, which has what was shown, and `context.jsonl`, which has what was sent.

use annals_model::content::Change;

use super::history;
use super::message::{self, INJECTED, Message, STEP, TOOLS, Tokens};
use crate::kit::parts::Call;
use crate::kit::*;

const BEFORE_PROJECT: &str = "working directory is `";

records! { "snake_case";
    struct Line { timestamp, message: Event }
    struct Event { r#type, payload: Payload }
    struct Payload {
        user_input: Part, text, think, id, function: Call, tool_call_id, return_value: Outcome, token_usage: Tokens,
        message_id, event: Event, agent_id, #[serde(alias = "task_tool_call_id")] parent_tool_call_id,
    }
    struct Outcome { is_error, output: Part, message, display: Display }
    struct Display { r#type, path, old_text, new_text, is_summary }
}

pub(super) fn event(_: Place<'_>, line: &str, out: &mut Parsed) -> Result<(), Damage> {
    let Line { timestamp, message } = serde_json::from_str(line)?;
    out.record.time = timestamp.unix_time();
    read(message.object().unwrap_or_default(), out);
    // Its microseconds part the sessions that a script starts together.
    let instant = if let Loose::Fraction(seconds) = timestamp { seconds.to_bits() } else { 0 };
    out.dated_prompt().into_iter().for_each(|prompt| out.share_with_forks(prompt.and_number(instant)));
    history::link_prompts(out);
    Ok(())
}

fn read(event: Event<'_>, out: &mut Parsed) {
    let payload = event.payload.object().unwrap_or_default();
    match event.r#type.as_str() {
        "TurnBegin" | "SteerInput" => INJECTED.add(parts::blocks(payload.user_input, &TOOLS), out),
        "StepBegin" => out.state(StateKind::Other, STEP, None),
        "ContentPart" | "TextPart" | "ThinkPart" => {
            let reasoning = payload.think.string().map(Block::reasoning);
            out.add(Role::Assistant, reasoning.into_iter().chain(payload.text.string().map(Block::text)));
        }
        "ToolCall" => {
            let call = Call { id: payload.id, function: payload.function, ..Call::default() }.block(&TOOLS);
            // Another event came in between, so the rest of its arguments follow in parts.
            if let Block::ToolCall(call) = &call
                && !call.input.is_object()
            {
                out.link(Link::PartOf(Key::of(&call.id)));
            }
            out.add(Role::Assistant, [call]);
        }
        "ToolResult" => {
            let Outcome { is_error, output, message, display } =
                payload.return_value.object().unwrap_or_default();
            let diffs =
                display.objects().filter(|it| it.r#type.as_str() == "diff" && !it.is_summary.is_true());
            let changes = diffs
                .map(|it| Change::replacing(it.path.as_str(), it.old_text.as_str(), it.new_text.as_str()));
            let (id, failed) = (payload.tool_call_id.into_string(), is_error.is_true());
            let mut content = parts::blocks(output, &TOOLS);
            content.extend(message.string().map(Block::text));
            message::result(
                ToolResult { id, failed, changes: changes.collect(), ..ToolResult::default() },
                content,
                out,
            );
        }
        "StatusUpdate" => {
            let time = || Key::of(out.record.time.unwrap_or_default().0.to_le_bytes());
            let key = payload.message_id.filled().map_or_else(time, Key::of);
            payload.token_usage.object().unwrap_or_default().respond(key, Response::default(), out);
        }
        "SubagentEvent" => {
            let call = payload.parent_tool_call_id.as_str();
            // The innermost comes first, and is the one that speaks.
            read(payload.event.object().unwrap_or_default(), out);
            out.link(Link::Spawn {
                call: Key::of(call),
                agent: payload.agent_id.filled().unwrap_or(call).to_owned(),
            });
            out.link(Link::Agent(Some(payload.agent_id.filled().unwrap_or(call).to_owned())));
        }
        kind @ "CompactionEnd" => out.state(StateKind::Compaction, kind, None),
        kind => out.state(StateKind::Other, kind, None),
    }
}

pub(super) fn context(_: Place<'_>, line: &str, out: &mut Parsed) -> Result<(), Damage> {
    let message: Message<'_> = serde_json::from_str(line)?;
    if message.role.as_str() == "_system_prompt" {
        let rest = message.content.as_str().split_once(BEFORE_PROJECT);
        out.project(rest.and_then(|(_, rest)| Some(rest.split_once('`')?.0.to_owned())));
    }
    message.read(out);
    history::link_prompts(out);
    Ok(())
}

//! Reads `system` records: telemetry, commands, summaries, and state that adds no turn and no tokens.

use crate::genai::records::Content;
use crate::genai::{parts, tokens};
use crate::kit::*;

/// The name of the state that a slash command leaves. Its value is one of the three below.
pub(super) const COMMAND: &str = "slash_command";
pub(super) const SENT_TO_MODEL: &str = "sent_to_model";
pub(super) const RESULT: &str = "result";
const LOCAL: &str = "local";

/// Logs the model that the server named. Up to 0.20.1, telemetry has the requested one in its place.
const LOGS_SERVED_MODEL: (u32, u32) = (0, 21);

records! { "camelCase";
    /// The fields of every subtype's payload that are read.
    pub(super) struct Payload {
        display_text, author, ui_event: Telemetry, compressed_history: Content, phase, raw_command, sent_to_model,
        output_history_items: Shown, custom_title, title_source, model_id, mode, state, status, attempt,
        subagent_session_ready, revision, engine, kind, last_sequence, truncated_count, assistant_record_uuid,
        parent_session_id, source_type,
    }
    pub(super) struct Shown { text }
}

records! { "snake_case";
    pub(super) struct Telemetry {
        #[serde(rename = "event.name")] name, model, prompt_id, input_token_count, cached_content_token_count,
        output_token_count, thoughts_token_count, total_token_count,
    }
}

pub(super) fn parse(
    uuid: &str,
    subtype: &str,
    version: Option<&str>,
    payload: Payload<'_>,
    out: &mut Parsed,
) {
    let (kind, value) = match subtype {
        "ui_telemetry" => {
            return telemetry(uuid, version, payload.ui_event.object().unwrap_or_default(), out);
        }
        COMMAND => return command(payload, out),
        "custom_title" => {
            let is_generated = payload.title_source.text() == Some("auto");
            if let Some(title) = payload.custom_title.string() {
                out.title(title, if is_generated { TitleOrigin::Generated } else { TitleOrigin::Chosen });
            }
            return;
        }
        "chat_compression" => {
            // What follows the summary repeats earlier turns and images.
            let summary = payload.compressed_history.objects().next().map(|first| parts::blocks(first.parts));
            let texts = summary.into_iter().flatten().filter(|block| matches!(block, Block::Text { .. }));
            out.add(Role::Context, texts);
            (StateKind::Compaction, Loose::Absent)
        }
        "session_model" => (StateKind::ModelSelection, payload.model_id),
        "session_approval_mode" => (StateKind::Approval, payload.mode),
        "agent_retry" | "turn_attempt" => (StateKind::Retry, payload.attempt),
        "agent_session_ready" => (StateKind::ChildReady, payload.subagent_session_ready),
        "turn_result" => (StateKind::TurnOutcome, payload.state),
        "omni_recall" => (StateKind::Recall, Loose::Absent),
        "branch_checkpoint" => (StateKind::BranchCheckpoint, payload.assistant_record_uuid),
        "session_sources_snapshot" => (StateKind::SourceSnapshot, payload.revision),
        "managed_session_header_v1" => (StateKind::ManagedHeader, payload.engine),
        "managed_session_event_v1" => (StateKind::ManagedEvent, payload.kind),
        "managed_session_commit_v1" => (StateKind::ManagedCommit, payload.last_sequence),
        "session_execution_engine" => (StateKind::Other, payload.engine),
        "session_workflow_mode" => (StateKind::Other, payload.mode),
        "session_source" => (StateKind::Other, payload.source_type),
        "parent_session" => (StateKind::Other, payload.parent_session_id),
        "rewind" => (StateKind::Other, payload.truncated_count),
        "at_command" => (StateKind::Other, payload.status),
        "agent_bootstrap"
        | "agent_launch_prompt"
        | "attribution_snapshot"
        | "background_task_completed"
        | "file_history_snapshot"
        | "generated_ui_state"
        | "goal_state"
        | "goal_turn_end"
        | "memory_catalog_snapshot"
        | "permission_context_snapshot"
        | "session_artifact_event"
        | "session_artifact_snapshot"
        | "tool_loop_end"
        | "user_text_elements" => (StateKind::Other, Loose::Absent),
        _ => (StateKind::Unknown, Loose::Absent),
    };
    let value = match value {
        Loose::Flag(flag) => Some(flag.to_string()),
        Loose::Number(number) => Some(number.to_string()),
        text => text.string(),
    };
    out.state(kind, subtype, value);
    if is_aside(subtype) {
        out.link(Link::Aside);
    }
}

fn is_aside(subtype: &str) -> bool {
    ["session_artifact_event", "session_artifact_snapshot", "session_sources_snapshot", "generated_ui_state"]
        .contains(&subtype)
        || subtype.starts_with("managed_session_")
}

fn telemetry(uuid: &str, version: Option<&str>, event: Telemetry<'_>, out: &mut Parsed) {
    if event.name.text() != Some("qwen-code.api_response") {
        return out.state(StateKind::Telemetry, "ui_telemetry", event.name.string());
    }
    // A subagent's requests have the id `<session>#<agent>#<round>`.
    if let Some(agent) =
        event.prompt_id.text().and_then(|id| id.split('#').nth(1)).filter(|it| !it.is_empty())
    {
        out.link(Link::Agent(Some(agent.to_owned())));
    }
    let (prompt, cached) = (&event.input_token_count, &event.cached_content_token_count);
    let counts =
        [prompt, cached, &event.output_token_count, &event.thoughts_token_count, &event.total_token_count];
    let usage = tokens::usage(Output::WithReasoning, counts).unwrap_or_default();
    let key = Some(tokens::key(uuid, usage));
    let mut response = Response { key, kind: ResponseKind::Telemetry, usage, ..Response::default() };
    if version.and_then(release).is_some_and(|release| release < LOGS_SERVED_MODEL) {
        response.recorded_model = event.model.string();
    } else {
        response.served_model = event.model.string();
    }
    out.response(response);
}

fn release(version: &str) -> Option<(u32, u32)> {
    let mut numbers = version.split('.');
    Some((numbers.next()?.parse().ok()?, numbers.next()?.parse().ok()?))
}

/// A command that goes to the model is the prompt, as it was typed. Any other is context.
fn command(payload: Payload<'_>, out: &mut Parsed) {
    let typed = payload.raw_command.string();
    if let Some(typed) = &typed {
        out.link(Link::Echo(Key::of(typed.trim())));
    }
    let (phase, role, texts) = if payload.phase.text() == Some(RESULT) {
        let shown = payload.output_history_items.objects().filter_map(|item| item.text.string());
        (RESULT, Role::Context, shown.collect())
    } else if payload.sent_to_model.is_true() {
        (SENT_TO_MODEL, Role::User, Vec::from_iter(typed))
    } else {
        (LOCAL, Role::Context, Vec::from_iter(typed))
    };
    out.state(StateKind::Other, COMMAND, Some(phase.to_owned()));
    out.add(role, texts.into_iter().map(Block::text));
}

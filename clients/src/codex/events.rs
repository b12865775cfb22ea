//! Events for the interface. Most repeat an item; some hold what no item does.

use super::files::RolloutName;
use super::records::{Payload, blocks, text_of};
use super::{limits, messages, tools, usage};
use crate::kit::*;

pub(super) fn event(path: &str, mut event: Payload<'_>, out: &mut Parsed) {
    if let Some(item) =
        std::mem::take(&mut event.item).object().filter(|_| event.r#type.as_str() == "item_completed")
    {
        event = item;
    }
    out.project(projects::in_uri(event.cwd.as_str()).or(event.cwd.owned()));
    let name = std::mem::take(&mut event.r#type);
    let (mut kind, mut value) = (StateKind::Other, None);
    match name.as_str() {
        "token_count" => {
            limits::note(event.rate_limits.as_object(), out);
            return usage::count(event.info.as_object(), out);
        }
        "user_message" => out.link(Link::Echo(Key::of(text_of(event.message)))),
        "UserMessage" => {
            out.link(Link::Echo(Key::of(event.content.parts().last().unwrap_or_default().text.as_str())));
        }
        "task_started" | "turn_started" => out.link(Link::Turn(event.turn_id.into_string())),
        "task_complete" | "turn_complete" | "turn_aborted" => {
            (kind, value) = (StateKind::TurnOutcome, event.reason.owned());
            let error = blocks(event.error);
            if !error.is_empty() {
                value = Some("error".to_owned());
                out.message(Role::Context, error);
            }
        }
        "error" => messages::notice(&event, out),
        "thread_rolled_back" => {
            out.link(Link::RewindPrompts(event.num_turns.or_zero().try_into().unwrap_or(u32::MAX)));
        }
        "thread_name_updated" => {
            // A fork copies its parent's names along with the rest.
            let is_own = event
                .thread_id
                .filled()
                .zip(RolloutName::of(path))
                .is_none_or(|(id, name)| id == name.thread);
            if let Some(title) = event.thread_name.filled().filter(|_| is_own) {
                out.title(title, TitleOrigin::Generated);
            }
        }
        "thread_settings_applied" => {
            let settings = event.thread_settings.object().unwrap_or_default();
            out.project(settings.cwd.string());
            kind = StateKind::ServiceTier;
            value = settings.service_tier.string().filter(|tier| !matches!(&**tier, "default" | "auto"));
        }
        "context_compacted" | "ContextCompaction" => kind = StateKind::Compaction,
        // The person's own `!` command is no call, and a message repeats it.
        "exec_command_end" | "CommandExecution" if text_of(event.source) == "user_shell" => {}
        "exec_command_end" | "CommandExecution" => return tools::command_ended(event, out),
        "patch_apply_end" | "FileChange" => return tools::patch_ended(event, out),
        "mcp_tool_call_end" | "McpToolCall" | "dynamic_tool_call_response" | "DynamicToolCall" => {
            return tools::remote_call_ended(event, out);
        }
        "sub_agent_activity" | "SubAgentActivity" | "collab_agent_spawn_end" | "CollabAgentToolCall" => {
            note_spawn(&event, out);
        }
        _ => {}
    }
    out.state(kind, name.into_string(), value);
}

fn note_spawn(event: &Payload<'_>, out: &mut Parsed) {
    let agent = match (event.activity.as_str(), event.tool.as_str()) {
        ("started", _) => event.agent_thread_id.owned(),
        (_, "spawn_agent") => event.receiver_thread_ids.as_list().first().and_then(Loose::owned),
        _ => event.new_thread_id.owned(),
    };
    if let Some(agent) = agent {
        let call = event.call_id.filled().or(event.event_id.filled()).unwrap_or(event.id.as_str());
        out.link(Link::Spawn { call: Key::of(call), agent });
    }
}

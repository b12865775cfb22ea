//! Reads one line of `events.jsonl`.

use serde_json::value::RawValue;

use super::tools::{self, Binary, Request};
use super::usage::{self, Tokens};
use crate::kit::*;

/// The state whose value is the model that a server named.
pub(super) const SERVED_MODEL: &str = "model.model_call_success";
/// The state of a record whose call a reply usually has too.
pub(super) const CALL_STARTED: &str = "tool.execution_start";
/// The state whose value is the call id of a command that the person ran with `!`.
pub(super) const OWN_COMMAND: &str = "tool.user_requested";
pub(super) const INJECTED: Injected = Injected {
    tags: &[
        "skill-context",
        "system_notification",
        "system_reminder",
        "agent_instructions",
        "current_datetime",
    ],
    ..Injected::NONE
};

records! { "camelCase";
    struct Line { r#type, data = Option<&'a RawValue>, id, parent_id, timestamp, agent_id }
    /// The fields of every type of event but tool results and exit totals.
    struct Data {
        session_id, copilot_version, #[serde(alias = "input")] context: Context, selected_model, new_model,
        model, title, content, message, source, attachments: Binary, reasoning_text, tool_requests: Request,
        api_call_id, output_tokens, tool_call_id, parent_tool_call_id, usage: Tokens, summary_content,
        compaction_tokens_used: Tokens, response_chunk: Chunk, is_autopilot_continuation,
    }
    struct Context { cwd, git_root, branch, repository, repository_host }
    struct Chunk { model }
}

pub(super) fn parse(_: Place<'_>, record: &str, out: &mut Parsed) -> Result<(), Damage> {
    let line: Line<'_> = serde_json::from_str(record)?;
    let kind = line.r#type.text().ok_or_else(|| Damage("the event has no type".to_owned()))?;
    let data = line.data.map_or("{}", RawValue::get);
    out.record.id =
        Some(line.id.text().map_or_else(|| Key::of(record).and_number(out.record.offset), Key::of));
    (out.record.parent, out.record.time) = (line.parent_id.text().map(Key::of), line.timestamp.time());
    let mut agent = line.agent_id.string();
    match kind {
        "tool.execution_complete" => agent = agent.or(tools::result(data, out)?),
        CALL_STARTED => {
            out.state(StateKind::Other, kind, None);
            agent = agent.or(tools::start(data, out)?);
        }
        OWN_COMMAND => {
            let call = tools::own_command(data, out)?;
            out.state(StateKind::Other, kind, call);
        }
        "session.binary_asset" => tools::asset(data, out)?,
        "session.shutdown" => usage::totals(data, out)?,
        "session.context_changed" => out.session(serde_json::from_str::<Context<'_>>(data)?.session()),
        _ => match bookkeeping(kind) {
            Some(class) => out.state(class, kind, None),
            None => {
                let data: Data<'_> = serde_json::from_str(data)?;
                // Older versions name a subagent only by the call that started it.
                agent = agent.or(data.parent_tool_call_id.owned());
                data.read(kind, agent.as_deref(), out);
            }
        },
    }
    if agent.is_some() {
        out.link(Link::Agent(agent));
    }
    Ok(())
}

/// The class of an event whose data is not needed.
fn bookkeeping(kind: &str) -> Option<StateKind> {
    Some(match kind.split_once('.').unwrap_or_default() {
        ("session", "start" | "resume" | "model_change" | "title_changed" | "error" | "usage_record")
        | ("session", "compaction_complete")
        | ("user" | "system" | "assistant", "message")
        | ("system", "notification")
        | ("subagent", "started")
        | ("hook", "start")
        | ("model", "model_call_success") => return None,
        ("model" | "hook", _) | ("session", "usage_checkpoint") => StateKind::Telemetry,
        ("session", "compaction_start") => StateKind::Compaction,
        ("session", "permissions_changed") => StateKind::Approval,
        ("subagent", _) | ("assistant", "turn_start" | "turn_end") => StateKind::Other,
        _ => StateKind::Unknown,
    })
}

impl Context<'_> {
    fn session(self) -> Session {
        // Below the checkout's top, that folder tells more than the remote, since other clients name it too.
        let is_at_top = self.git_root.filled().is_none_or(|root| root == self.cwd.as_str());
        let remote = self.repository_host.filled().zip(self.repository.filled()).filter(|_| is_at_top);
        let remote = remote.map(|(host, name)| format!("https://{host}/{name}"));
        let (project, repository) = (self.cwd.string(), remote.or(self.git_root.string()));
        Session { project, repository, branch: self.branch.string(), ..Session::default() }
    }
}

impl Data<'_> {
    fn read(self, kind: &str, agent: Option<&str>, out: &mut Parsed) {
        match kind {
            "session.start" | "session.resume" => {
                let (id, client_version) = (self.session_id.string(), self.copilot_version.string());
                out.opens = id.clone().map(Header::SessionOrCopy);
                out.session(Session {
                    id,
                    client_version,
                    ..self.context.object().unwrap_or_default().session()
                });
                out.state(StateKind::ModelSelection, kind, self.selected_model.string());
            }
            "hook.start" => {
                out.state(StateKind::Telemetry, kind, None);
                out.project(self.context.object().and_then(|input| input.cwd.string()));
            }
            "session.model_change" => out.state(StateKind::ModelSelection, kind, self.new_model.string()),
            "session.title_changed" => {
                let title = self.title.string();
                title.into_iter().for_each(|title| out.title(title, TitleOrigin::Summary));
            }
            "user.message" => self.prompt(agent, out),
            "assistant.message" => self.reply(out),
            "session.usage_record" => self.usage.object().unwrap_or_default().record(out),
            "session.compaction_complete" => {
                out.state(StateKind::Compaction, kind, None);
                context(self.summary_content, out);
                self.compaction_tokens_used.object().unwrap_or_default().compaction(out);
            }
            "subagent.started" => {
                let call = self.tool_call_id.into_string();
                out.link(Link::Spawn { call: Key::of(&call), agent: agent.map_or(call, str::to_owned) });
            }
            SERVED_MODEL => out.state(
                StateKind::Telemetry,
                kind,
                self.response_chunk.object().and_then(|chunk| chunk.model.string()),
            ),
            "session.error" => context(self.message, out),
            _ => context(self.content, out),
        }
    }

    fn prompt(self, agent: Option<&str>, out: &mut Parsed) {
        let is_typed = match self.source.as_str() {
            "" | "user" => !self.is_autopilot_continuation.is_true(),
            source => agent.is_some() && source.starts_with("agent-"),
        };
        let mut blocks = Vec::from_iter(self.content.string().map(Block::text));
        if is_typed {
            let context;
            (context, blocks) = INJECTED.part(blocks);
            out.add(Role::Context, context);
        }
        let has_assets = tools::attach(self.attachments, &mut blocks, out);
        if has_assets || !blocks.is_empty() {
            out.message(if is_typed { Role::User } else { Role::Context }, blocks);
        }
    }

    fn reply(self, out: &mut Parsed) {
        let texts =
            [self.reasoning_text.string().map(Block::reasoning), self.content.string().map(Block::text)];
        let calls = self.tool_requests.objects().map(Request::block);
        let model = self.model.owned();
        usage::reply(self.output_tokens, self.model, out);
        let message = out.message(Role::Assistant, texts.into_iter().flatten().chain(calls).collect());
        (message.model, message.id) = (model, self.api_call_id.text().map(Key::of));
    }
}

fn context(text: Loose<'_>, out: &mut Parsed) {
    out.add(Role::Context, text.string().map(Block::text));
}

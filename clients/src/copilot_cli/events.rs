//! Reads one line of `events.jsonl`.

use annals_model::content::Block;
use annals_model::event::{Key, Link, Role, Session, StateKind, TitleOrigin};
use serde::Deserialize;
use serde_json::value::RawValue;

use super::tools::{self, Binary, Request};
use super::usage::{self, Tokens};
use crate::loose::Loose;
use crate::read::{Damage, Parsed};

/// The state whose value is the model that a server named.
pub(super) const SERVED_MODEL: &str = "model.model_call_success";

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", bound = "'de: 'a")]
struct Line<'a> {
    r#type: &'a str,
    data: Option<&'a RawValue>,
    #[serde(default)]
    id: Loose<'a>,
    #[serde(default)]
    timestamp: Loose<'a>,
    #[serde(default)]
    agent_id: Loose<'a>,
}

/// The fields of every type of event but tool results and exit totals.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound = "'de: 'a")]
struct Data<'a> {
    session_id: Loose<'a>,
    copilot_version: Loose<'a>,
    context: Loose<'a, Context<'a>>,
    selected_model: Loose<'a>,
    new_model: Loose<'a>,
    model: Loose<'a>,
    title: Loose<'a>,
    content: Loose<'a>,
    message: Loose<'a>,
    source: Loose<'a>,
    attachments: Loose<'a, Binary<'a>>,
    reasoning_text: Loose<'a>,
    tool_requests: Loose<'a, Request<'a>>,
    api_call_id: Loose<'a>,
    output_tokens: Loose<'a>,
    tool_call_id: Loose<'a>,
    parent_tool_call_id: Loose<'a>,
    usage: Loose<'a, Tokens<'a>>,
    summary_content: Loose<'a>,
    compaction_tokens_used: Loose<'a, Tokens<'a>>,
    response_chunk: Loose<'a, Chunk<'a>>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound = "'de: 'a")]
struct Context<'a> {
    cwd: Loose<'a>,
    git_root: Loose<'a>,
    branch: Loose<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound = "'de: 'a")]
struct Chunk<'a> {
    model: Loose<'a>,
}

pub(super) fn parse(record: &str, out: &mut Parsed) -> Result<(), Damage> {
    let line: Line<'_> = serde_json::from_str(record)?;
    let (kind, data) = (line.r#type, line.data.map_or("{}", RawValue::get));
    out.record.id =
        Some(line.id.text().map_or_else(|| Key::of(record).and_number(out.record.offset), Key::of));
    out.record.time = line.timestamp.time();
    let mut agent = line.agent_id.string();
    match kind {
        "tool.execution_complete" => agent = agent.or(tools::result(data, out)?),
        "session.binary_asset" => tools::asset(data, out)?,
        "session.shutdown" => usage::totals(data, out)?,
        "session.start"
        | "session.resume"
        | "session.model_change"
        | "session.title_changed"
        | "session.error"
        | "user.message"
        | "system.message"
        | "assistant.message"
        | "session.usage_record"
        | "session.compaction_complete"
        | "subagent.started"
        | SERVED_MODEL => {
            let data: Data<'_> = serde_json::from_str(data)?;
            // Older versions name a subagent only by the call that started it.
            agent = agent.or(data.parent_tool_call_id.owned());
            data.read(kind, agent.as_deref(), out);
        }
        _ => out.state(bookkeeping(kind), kind, None),
    }
    if agent.is_some() {
        out.link(Link::Agent(agent));
    }
    Ok(())
}

fn bookkeeping(kind: &str) -> StateKind {
    match kind.split_once('.') {
        Some(("model" | "hook", _) | ("session", "usage_checkpoint")) => StateKind::Telemetry,
        Some(("session", "compaction_start")) => StateKind::Compaction,
        Some(("session", "permissions_changed")) => StateKind::Approval,
        Some(("subagent", _) | ("tool", "execution_start") | ("assistant", "turn_start" | "turn_end")) => {
            StateKind::Other
        }
        _ => StateKind::Unknown,
    }
}

impl Data<'_> {
    fn read(self, kind: &str, agent: Option<&str>, out: &mut Parsed) {
        match kind {
            "session.start" | "session.resume" => self.start(kind, out),
            "session.model_change" => out.state(StateKind::ModelSelection, kind, self.new_model.string()),
            "session.title_changed" => {
                self.title.string().into_iter().for_each(|it| out.title(it, TitleOrigin::Summary));
            }
            "user.message" => self.prompt(agent.is_some(), out),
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

    fn start(self, kind: &str, out: &mut Parsed) {
        let context = self.context.object().unwrap_or_default();
        out.session(Session {
            id: self.session_id.string(),
            project: context.cwd.string(),
            repository: context.git_root.string(),
            branch: context.branch.string(),
            client_version: self.copilot_version.string(),
            ..Session::default()
        });
        out.state(StateKind::ModelSelection, kind, self.selected_model.string());
    }

    fn prompt(self, in_subagent: bool, out: &mut Parsed) {
        let is_typed = match self.source.as_str() {
            "" | "user" => true,
            source => in_subagent && source.starts_with("agent-"),
        };
        let mut blocks: Vec<_> = self.content.string().map(Block::text).into_iter().collect();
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
    if let Some(text) = text.string() {
        out.message(Role::Context, vec![Block::text(text)]);
    }
}

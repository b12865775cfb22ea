//! Reads the records of a chat or a journal.

use annals_model::content::Block;
use annals_model::event::{Key, Link, Response, Role, Session, StateKind, TitleOrigin};
use serde::Deserialize;

use super::system::{self, Payload};
use crate::genai::parts::{self, Content};
use crate::genai::prompt::Prompt;
use crate::genai::{self, Display};
use crate::loose::Loose;
use crate::read::{Damage, Parsed};

/// The name of the state that a record leaves if it has no place in a chat. Its value says why.
pub(super) const FOREIGN: &str = "foreign_record";

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Line<'a> {
    #[serde(borrow)]
    uuid: Loose<'a>,
    parent_uuid: Loose<'a>,
    session_id: Loose<'a>,
    timestamp: Loose<'a>,
    #[serde(rename = "type")]
    kind: Loose<'a>,
    subtype: Loose<'a>,
    provenance: Loose<'a>,
    cwd: Loose<'a>,
    version: Loose<'a>,
    git_branch: Loose<'a>,
    forked_from: Loose<'a, Origin<'a>>,
    annals_origin: Loose<'a>,
    agent_id: Loose<'a>,
    external_input_kind: Loose<'a>,
    model: Loose<'a>,
    message: Loose<'a, Content<'a>>,
    usage_metadata: Loose<'a, Tokens<'a>>,
    tool_call_result: Loose<'a, Outcome<'a>>,
    system_payload: Loose<'a, Payload<'a>>,
    managed_session: Loose<'a, Payload<'a>>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Origin<'a> {
    #[serde(borrow)]
    session_id: Loose<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Tokens<'a> {
    #[serde(borrow)]
    prompt_token_count: Loose<'a>,
    cached_content_token_count: Loose<'a>,
    candidates_token_count: Loose<'a>,
    total_token_count: Loose<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Outcome<'a> {
    #[serde(borrow)]
    call_id: Loose<'a>,
    status: Loose<'a>,
    result_display: Loose<'a, Display<'a>>,
}

pub(super) fn parse(line: &str, in_journal: bool, out: &mut Parsed) -> Result<(), Damage> {
    let mut line: Line<'_> = serde_json::from_str(line)?;
    if let reason @ Some(_) = line.why_foreign() {
        out.state(StateKind::Unknown, FOREIGN, reason);
        // The file is rejected, but an exclusion must still reach it.
        if let project @ Some(_) = line.cwd.string() {
            out.session(Session { project, ..Session::default() });
        }
        return Ok(());
    }
    let uuid = line.uuid.text().ok_or_else(|| Damage("the record has no uuid".to_owned()))?;
    out.record.id = Some(Key::of(uuid));
    out.record.parent = line.parent_uuid.text().filter(|parent| !parent.is_empty()).map(Key::of);
    out.record.time = line.timestamp.time();
    let forked_from = line.forked_from.object().and_then(|origin| origin.session_id.string());
    if forked_from.is_some() {
        out.link(Link::Copy);
    }
    out.imported_from(line.annals_origin.owned());
    out.session(Session {
        id: line.session_id.string(),
        forked_from,
        agent: line.agent_id.string().filter(|_| in_journal),
        project: line.cwd.string(),
        branch: line.git_branch.string(),
        client_version: line.version.text().map(str::to_owned),
        ..Session::default()
    });

    let blocks = line.message.object().map(|message| parts::blocks(message.parts)).unwrap_or_default();
    if line.managed_session.is_present() {
        line.system_payload = line.managed_session;
    }
    let payload = line.system_payload.object().unwrap_or_default();
    match line.kind.text() {
        Some("user") => {
            let is_typed = match line.subtype.text() {
                None | Some("mid_turn_user_message" | "realtime_message") => true,
                Some("agent_mention") => !payload.author.is_present(),
                Some("cron" | "notification" | "goal_runtime" | "agent_message") => false,
                Some(_) => line.provenance.text() == Some("real_user"),
            };
            let is_notice =
                matches!(line.provenance.text(), Some("system" | "goal_runtime" | "external_agent"))
                    || line.external_input_kind.text() == Some("notification");
            if is_typed && !is_notice { prompt(blocks, payload, out) } else { parts::context(blocks, out) }
        }
        Some("assistant") => {
            let model = line.model.string();
            out.message(Role::Assistant, blocks).model.clone_from(&model);
            let usage = line.usage_metadata.object().and_then(|tokens| {
                let (prompt, cached) = (tokens.prompt_token_count, tokens.cached_content_token_count);
                let (output, total) = (tokens.candidates_token_count, tokens.total_token_count);
                genai::usage(prompt.count(), cached.count(), output.count(), total.count())
            });
            if let Some(usage) = usage {
                let response = Response { recorded_model: model, usage, ..Response::default() };
                out.response(Response { key: Some(genai::response_key(uuid, &response)), ..response });
            }
        }
        Some("tool_result") => results(blocks, line.tool_call_result.object(), out),
        _ => {
            system::parse(uuid, line.subtype.text().unwrap_or("system"), line.version.text(), payload, out);
            parts::context(blocks, out);
        }
    }
    Ok(())
}

impl Line<'_> {
    fn why_foreign(&self) -> Option<String> {
        const EXPORT: &str = "an export, not a chat: it lacks the links that order the messages";
        let is_name =
            |kind: &str| kind.len() <= 40 && kind.bytes().all(|b| b.is_ascii_lowercase() || b == b'_');
        Some(match self.kind.text() {
            Some("user" | "assistant" | "tool_result" | "system") => match self.parent_uuid {
                Loose::Absent => EXPORT.to_owned(),
                _ => return None,
            },
            Some("session_metadata") => EXPORT.to_owned(),
            Some(kind) if is_name(kind) => format!("a record has the unknown type `{kind}`"),
            _ => "a record has no known type".to_owned(),
        })
    }
}

fn prompt(blocks: Vec<Block>, payload: Payload<'_>, out: &mut Parsed) {
    let prompt = Prompt::new(blocks, payload.display_text.string(), is_injected);
    if let Some(Block::Text { text }) = prompt.typed.first().filter(|_| prompt.typed.len() == 1)
        && text.trim_start().starts_with(['/', '?'])
    {
        out.link(Link::Echo(Key::of(text.trim())));
    }
    prompt.add_to(out);
}

fn is_injected(text: &str) -> bool {
    let text = text.trim();
    [
        ("<qwen:user-prompt-submit-context>", "</qwen:user-prompt-submit-context>"),
        ("<system-reminder>", "</system-reminder>"),
    ]
    .iter()
    .any(|(open, close)| text.starts_with(open) && text.ends_with(close))
}

fn results(mut blocks: Vec<Block>, outcome: Option<Outcome<'_>>, out: &mut Parsed) {
    if let Some(outcome) = outcome {
        let mut results: Vec<_> = blocks
            .iter_mut()
            .filter_map(|it| if let Block::ToolResult(it) = it { Some(it) } else { None })
            .collect();
        let own = results.iter().position(|result| Some(&*result.id) == outcome.call_id.text());
        if let Some(result) = results.get_mut(own.unwrap_or(0)) {
            outcome.result_display.object().unwrap_or_default().complete(outcome.status.string(), result);
        }
    }
    parts::results(blocks, out);
}

/// Reads the file beside a journal, which ties it to the call and the agent that started it.
pub(super) fn parse_meta(document: &str, out: &mut Parsed) -> Result<(), Damage> {
    #[derive(Default, Deserialize)]
    #[serde(default, rename_all = "camelCase")]
    struct Meta<'a> {
        #[serde(borrow)]
        agent_id: Loose<'a>,
        parent_agent_id: Loose<'a>,
        tool_use_id: Loose<'a>,
        description: Loose<'a>,
        status: Loose<'a>,
        model: Loose<'a>,
        persisted_cli_flags: Loose<'a, Meta<'a>>,
    }
    let meta: Meta<'_> = serde_json::from_str(document)?;
    out.link(Link::Agent(meta.parent_agent_id.string()));
    if let Some((call, agent)) = meta.tool_use_id.text().map(Key::of).zip(meta.agent_id.string()) {
        out.link(Link::Spawn { call, agent });
    }
    if let Some(description) = meta.description.string() {
        out.title(description, TitleOrigin::Generated);
    }
    if let model @ Some(_) = meta.model.string().or_else(|| meta.persisted_cli_flags.object()?.model.string())
    {
        out.state(StateKind::ModelSelection, "model", model);
    }
    out.state(StateKind::TurnOutcome, "status", meta.status.string());
    Ok(())
}

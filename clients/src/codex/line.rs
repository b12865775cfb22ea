//! One line of a rollout: its envelope, and the records that describe the thread and its turns.

use std::collections::BTreeMap;

use annals_model::content::Block;
use annals_model::event::{Link, Role, Session, StateKind, TitleOrigin};
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use super::messages::{self, Labels, Part};
use super::patch::FileChange;
use super::usage::{self, Counts, Tokens};
use super::{events, output, tools};
use crate::json;
use crate::loose::Loose;
use crate::read::{Damage, Parsed};

/// The [`Session::agent`] of a subagent that the model started. The others are named for their job.
const SPAWNED: &str = "thread_spawn";

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct Envelope<'a> {
    #[serde(rename = "type")]
    kind: Loose<'a>,
    timestamp: Loose<'a>,
    ordinal: Loose<'a>,
    payload: Loose<'a, Payload<'a>>,
    metadata: Loose<'a, Metadata<'a>>,
    #[serde(rename = "annalsOrigin")]
    annals_origin: Loose<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Metadata<'a> {
    #[serde(borrow)]
    compaction_output: Loose<'a>,
}

/// The fields of every type of payload together. Those that are mostly second copies are left raw.
#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
pub(super) struct Payload<'a> {
    #[serde(rename = "type")]
    pub kind: Loose<'a>,
    pub id: Loose<'a>,
    pub turn_id: Loose<'a>,
    pub thread_id: Loose<'a>,
    pub model: Loose<'a>,
    pub source: Option<&'a RawValue>,

    cwd: Loose<'a>,
    cli_version: Loose<'a>,
    git: Loose<'a, Git<'a>>,
    forked_from_id: Loose<'a>,
    parent_thread_id: Loose<'a>,
    history_base: Loose<'a, Base<'a>>,
    subagent_history_start_ordinal: Loose<'a>,

    pub role: Loose<'a>,
    pub content: Loose<'a, Part<'a>>,
    pub summary: Loose<'a, Part<'a>>,
    #[serde(rename = "internal_chat_message_metadata_passthrough")]
    pub labels: Loose<'a, Labels<'a>>,
    pub message: Option<&'a RawValue>,

    pub call_id: Loose<'a>,
    pub name: Loose<'a>,
    pub arguments: Option<&'a RawValue>,
    pub action: Option<&'a RawValue>,
    pub input: Loose<'a>,
    pub output: Loose<'a, Part<'a>>,
    pub tools: Option<&'a RawValue>,
    pub revised_prompt: Loose<'a>,
    pub result: Option<&'a RawValue>,

    pub item: Loose<'a, Payload<'a>>,
    pub status: Loose<'a>,
    pub success: Loose<'a>,
    pub command: Option<&'a RawValue>,
    pub exit_code: Loose<'a>,
    pub aggregated_output: Loose<'a>,
    pub stdout: Option<&'a RawValue>,
    pub stderr: Option<&'a RawValue>,
    pub changes: Loose<'a, BTreeMap<String, Loose<'a, FileChange<'a>>>>,
    pub error: Loose<'a, Part<'a>>,

    #[serde(rename = "kind")]
    pub activity: Loose<'a>,
    pub tool: Loose<'a>,
    pub event_id: Loose<'a>,
    pub agent_thread_id: Loose<'a>,
    pub new_thread_id: Loose<'a>,
    pub receiver_thread_ids: Loose<'a>,

    pub info: Loose<'a, Counts<'a>>,
    pub usage: Loose<'a, Tokens<'a>>,
    pub response_id: Loose<'a>,
    pub thread_settings: Loose<'a, super::usage::Settings<'a>>,
    pub num_turns: Loose<'a>,
    pub thread_name: Loose<'a>,
    pub reason: Loose<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Git<'a> {
    #[serde(borrow)]
    branch: Loose<'a>,
    repository_url: Loose<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Base<'a> {
    /// Despite its name, the id of a rollout.
    #[serde(borrow)]
    thread_id: Loose<'a>,
    end_ordinal_exclusive: Loose<'a>,
}

pub(super) fn parse(path: &str, record: &str, out: &mut Parsed) -> Result<(), Damage> {
    let line: Envelope<'_> = serde_json::from_str(record)?;
    out.record.time = line.timestamp.time();
    out.record.ordinal = line.ordinal.count();
    let Some(payload) = line.payload.object() else {
        bare(serde_json::from_str(record)?, out);
        return Ok(());
    };
    out.imported_from(line.annals_origin.owned());
    // Codex's own importer names the turns that it copies.
    if payload.turn_id.as_str().starts_with("external-import-turn-") {
        out.link(Link::Imported);
    }
    match line.kind.as_str() {
        "session_meta" => session(&payload, out),
        "response_item"
            if line.metadata.as_object().is_some_and(|it| it.compaction_output.is_true())
                && payload.kind.as_str() == "message" =>
        {
            messages::whole(Role::Context, payload.content, out);
        }
        "response_item" => item(payload, out),
        "event_msg" => events::event(path, payload, out),
        "token_usage_record" => usage::record(&payload, out),
        "turn_context" => {
            out.state(StateKind::ModelSelection, "turn_context", payload.model.owned());
            out.session(Session { project: payload.cwd.owned(), ..Session::default() });
        }
        "compacted" => {
            out.state(StateKind::Compaction, "compacted", None);
            add_context(text_of(payload.message), out);
        }
        name @ ("world_state" | "inter_agent_communication_metadata") => {
            out.state(StateKind::Other, name, None);
        }
        name => out.state(StateKind::Unknown, name, None),
    }
    Ok(())
}

/// A record without an envelope, as versions up to 0.29 at least wrote them.
fn bare(payload: Payload<'_>, out: &mut Parsed) {
    match (payload.kind.filled(), payload.id.filled()) {
        (None, Some(_)) => session(&payload, out),
        (None, None) => out.state(StateKind::Other, "state", None),
        (Some(_), _) => item(payload, out),
    }
    let environment = out.contents.iter().flatten().find_map(|block| match block {
        Block::Text { text } => text.strip_prefix("<environment_context>"),
        _ => None,
    });
    if let Some((cwd, _)) = environment.and_then(|text| text.split_once("<cwd>")?.1.split_once("</cwd>")) {
        out.session(Session { project: Some(cwd.to_owned()), ..Session::default() });
    }
}

fn item(item: Payload<'_>, out: &mut Parsed) {
    match item.kind.as_str() {
        "message" => messages::message(item, out),
        "agent_message" => messages::mail(item, out),
        "reasoning" => messages::reasoning(item, out),
        "function_call"
        | "custom_tool_call"
        | "local_shell_call"
        | "web_search_call"
        | "tool_search_call"
        | "image_generation_call" => tools::call(item, out),
        name if name.ends_with("_output") => output::result(item, out),
        "ghost_snapshot" => out.state(StateKind::SourceSnapshot, "ghost_snapshot", None),
        "additional_tools" => out.state(StateKind::Other, "additional_tools", None),
        name => out.state(StateKind::Unknown, name, None),
    }
}

fn session(meta: &Payload<'_>, out: &mut Parsed) {
    let source: Value = meta.source.and_then(json::read).unwrap_or_default();
    let subagent = &source["subagent"];
    let spawn = &subagent[SPAWNED];
    let agent =
        (!subagent.is_null()).then(|| subagent.as_str().or(subagent["other"].as_str()).unwrap_or(SPAWNED));
    let parent = meta
        .parent_thread_id
        .filled()
        .or(spawn["parent_thread_id"].as_str())
        .or(meta.forked_from_id.filled());
    out.group = meta.id.owned();
    out.session(Session {
        id: meta.id.owned(),
        parent: agent.and(parent).map(str::to_owned),
        forked_from: meta.forked_from_id.owned(),
        agent: agent.map(str::to_owned),
        project: meta.cwd.owned(),
        repository: meta.git.as_object().and_then(|git| git.repository_url.filled()).map(without_password),
        branch: meta.git.as_object().and_then(|git| git.branch.owned()),
        client_version: meta.cli_version.owned(),
    });
    // Where there are such names, the task is encrypted and would make a poor title.
    if let Some(name) = spawn["agent_path"].as_str().and_then(|path| path.rsplit('/').next()) {
        out.title(name, TitleOrigin::Summary);
    }
    if let Some(base) = meta.history_base.as_object() {
        out.link(Link::Base {
            file: base.thread_id.as_str().to_owned(),
            before: base.end_ordinal_exclusive.count().unwrap_or(0),
        });
    }
    if let Some(ordinal) = meta.subagent_history_start_ordinal.count() {
        out.link(Link::OwnFrom(ordinal));
    }
}

/// Whether a subagent of this kind works for the client, as the approval checks do, and not for the person.
pub(super) fn is_housekeeping(agent: &str) -> bool {
    agent != SPAWNED && agent != "review"
}

/// A remote's URL may carry a token as its user or password.
fn without_password(remote: &str) -> String {
    match remote.split_once("://") {
        Some((scheme, rest)) if scheme.starts_with("http") => {
            let authority = rest.split('/').next().unwrap_or_default();
            format!("{scheme}://{}", &rest[authority.rfind('@').map_or(0, |at| at + 1)..])
        }
        _ => remote.to_owned(),
    }
}

pub(super) fn text_of(raw: Option<&RawValue>) -> String {
    raw.and_then(json::read).unwrap_or_default()
}

pub(super) fn add_context(text: String, out: &mut Parsed) {
    if !text.is_empty() {
        out.message(Role::Context, vec![Block::text(text)]);
    }
}

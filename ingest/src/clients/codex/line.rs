//! One line of a rollout: its envelope, and the records that describe the thread and its turns.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use super::messages::{self, Labels, Part};
use super::patch::FileChange;
use super::usage::{self, Counts, Tokens};
use super::{events, output, tools};
use crate::content::Block;
use crate::event::{Link, Millis, Role, Session, StateKind, TitleOrigin};
use crate::json;
use crate::loose::{Flag, List, Number, Object, Parts, Text};
use crate::read::{Damage, Parsed};

/// The [`Session::agent`] of a subagent that the model started. The others are named for their job.
const SPAWNED: &str = "thread_spawn";

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a, 'a: 'de"))]
struct Envelope<'a> {
    #[serde(rename = "type")]
    kind: Text<'a>,
    timestamp: Text<'a>,
    ordinal: Number,
    payload: Object<Payload<'a>>,
    metadata: Object<Metadata>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Metadata {
    compaction_output: Flag,
}

/// The fields of every type of payload together. Those that are mostly second copies are left raw.
#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a, 'a: 'de"))]
pub(super) struct Payload<'a> {
    #[serde(rename = "type")]
    pub kind: Text<'a>,
    pub id: Text<'a>,
    pub turn_id: Text<'a>,
    pub thread_id: Text<'a>,
    pub model: Text<'a>,
    pub source: Option<&'a RawValue>,

    cwd: Text<'a>,
    cli_version: Text<'a>,
    git: Object<Git<'a>>,
    forked_from_id: Text<'a>,
    parent_thread_id: Text<'a>,
    history_base: Object<Base<'a>>,
    subagent_history_start_ordinal: Number,

    pub role: Text<'a>,
    pub content: Parts<Part<'a>>,
    pub summary: Parts<Part<'a>>,
    #[serde(rename = "internal_chat_message_metadata_passthrough")]
    pub labels: Object<Labels<'a>>,
    pub message: Option<&'a RawValue>,

    pub call_id: Text<'a>,
    pub name: Text<'a>,
    pub arguments: Option<&'a RawValue>,
    pub action: Option<&'a RawValue>,
    pub input: Text<'a>,
    pub output: Parts<Part<'a>>,
    pub tools: Option<&'a RawValue>,
    pub revised_prompt: Text<'a>,
    pub result: Option<&'a RawValue>,

    pub item: Object<Payload<'a>>,
    pub status: Text<'a>,
    pub success: Option<Flag>,
    pub command: Option<&'a RawValue>,
    pub exit_code: Number,
    pub aggregated_output: Text<'a>,
    pub stdout: Option<&'a RawValue>,
    pub stderr: Option<&'a RawValue>,
    pub changes: Object<BTreeMap<String, Object<FileChange<'a>>>>,
    pub error: Parts<Part<'a>>,

    #[serde(rename = "kind")]
    pub activity: Text<'a>,
    pub tool: Text<'a>,
    pub event_id: Text<'a>,
    pub agent_thread_id: Text<'a>,
    pub new_thread_id: Text<'a>,
    pub receiver_thread_ids: List<Text<'a>>,

    pub info: Object<Counts>,
    pub usage: Object<Tokens>,
    pub response_id: Text<'a>,
    pub num_turns: Number,
    pub thread_name: Text<'a>,
    pub reason: Text<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Git<'a> {
    #[serde(borrow)]
    branch: Text<'a>,
    repository_url: Text<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Base<'a> {
    /// Despite its name, the id of a rollout.
    #[serde(borrow)]
    thread_id: Text<'a>,
    end_ordinal_exclusive: Number,
}

pub(super) fn parse(path: &str, record: &str, out: &mut Parsed) -> Result<(), Damage> {
    let line: Envelope<'_> = serde_json::from_str(record)?;
    out.record.time = line.timestamp.get().and_then(Millis::parse);
    out.record.ordinal = line.ordinal.is_some().then(|| line.ordinal.count());
    let Some(payload) = line.payload.0 else {
        bare(serde_json::from_str(record)?, out);
        return Ok(());
    };
    match line.kind.as_str() {
        "session_meta" => session(&payload, out),
        "response_item"
            if line.metadata.get().is_some_and(|it| *it.compaction_output)
                && payload.kind.as_str() == "message" =>
        {
            messages::whole(Role::Context, payload.content, out);
        }
        "response_item" => item(*payload, out),
        "event_msg" => events::event(path, *payload, out),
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
    match (payload.kind.get(), payload.id.get()) {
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
    let parent =
        meta.parent_thread_id.get().or(spawn["parent_thread_id"].as_str()).or(meta.forked_from_id.get());
    out.group = meta.id.owned();
    out.session(Session {
        id: meta.id.owned(),
        parent: agent.and(parent).map(str::to_owned),
        forked_from: meta.forked_from_id.owned(),
        agent: agent.map(str::to_owned),
        project: meta.cwd.owned(),
        repository: meta.git.get().and_then(|git| git.repository_url.get()).map(without_password),
        branch: meta.git.get().and_then(|git| git.branch.owned()),
        client_version: meta.cli_version.owned(),
    });
    // Where there are such names, the task is encrypted and would make a poor title.
    if let Some(name) = spawn["agent_path"].as_str().and_then(|path| path.rsplit('/').next()) {
        out.title(name, TitleOrigin::Summary);
    }
    if let Some(base) = meta.history_base.get() {
        out.link(Link::Base {
            file: base.thread_id.as_str().to_owned(),
            before: base.end_ordinal_exclusive.count(),
        });
    }
    if meta.subagent_history_start_ordinal.is_some() {
        out.link(Link::OwnFrom(meta.subagent_history_start_ordinal.count()));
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

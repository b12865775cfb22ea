//! One line of a transcript: its place in the tree, its session, and the records that are only state.

use annals_model::event::{Event, Key, Link, Session, StateKind, Title, TitleOrigin};
use serde::Deserialize;

use super::context::{self, Attachment, Prose};
use super::files::{Place, agent_group};
use super::messages::{self, Body, Origin};
use super::tools::Outcome;
use super::usage::{self, Progress};
use crate::loose::Loose;
use crate::read::{Damage, Parsed};

/// The fields of every type of record together, since `type` may come after the large ones.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
pub(super) struct Line<'a> {
    #[serde(rename = "type")]
    kind: Loose<'a>,
    pub subtype: Loose<'a>,
    uuid: Loose<'a>,
    parent_uuid: Loose<'a>,
    logical_parent_uuid: Loose<'a>,
    timestamp: Loose<'a>,
    is_sidechain: Loose<'a>,

    session_id: Loose<'a>,
    request_session_id: Loose<'a>,
    forked_from: Loose<'a, ForkedFrom<'a>>,
    annals_origin: Loose<'a>,
    cwd: Loose<'a>,
    git_branch: Loose<'a>,
    version: Loose<'a>,
    worktree_session: Loose<'a, Worktree<'a>>,

    pub message: Loose<'a, Body<'a>>,
    pub is_meta: Loose<'a>,
    pub is_compact_summary: Loose<'a>,
    pub origin: Loose<'a, Origin<'a>>,
    pub request_id: Loose<'a>,
    pub requested_model: Loose<'a>,
    pub tool_use_result: Loose<'a, Outcome<'a>>,
    pub tool_denial_kind: Loose<'a>,

    attachment: Loose<'a, Attachment<'a>>,
    pub rendered: Loose<'a, Prose<'a>>,
    pub content: Loose<'a>,
    data: Loose<'a, Progress<'a>>,

    custom_title: Loose<'a>,
    ai_title: Loose<'a>,
    summary: Loose<'a>,
    leaf_uuid: Loose<'a>,
    mode: Loose<'a>,
    permission_mode: Loose<'a>,
    pr_url: Loose<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ForkedFrom<'a> {
    #[serde(borrow)]
    session_id: Loose<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Worktree<'a> {
    #[serde(borrow)]
    original_cwd: Loose<'a>,
}

pub(super) fn parse(place: Place<'_>, record: &str, out: &mut Parsed) -> Result<(), Damage> {
    let mut line: Line<'_> = serde_json::from_str(record)?;
    out.record.time = line.timestamp.time();
    out.record.id = line.uuid.filled().map(Key::of);
    out.record.parent = line.parent_uuid.filled().or(line.logical_parent_uuid.filled()).map(Key::of);
    line.note_session(place, out);
    out.imported_from(line.annals_origin.owned());

    let kind = std::mem::take(&mut line.kind);
    match kind.as_str() {
        // The prompt of a compaction request belongs to no conversation.
        "user" | "assistant" if matches!(place, Place::ModelCalls { .. }) => {
            out.state(StateKind::Compaction, kind.as_str(), None);
        }
        "user" => messages::user(line, out),
        "assistant" => messages::assistant(line, out),
        "attachment" => context::attachment(line.attachment.object().unwrap_or_default(), line.rendered, out),
        "system" => context::system(line, out),
        "progress" => usage::progress(&line.data.object().unwrap_or_default(), out),
        kind => line.note_state(kind, out),
    }
    Ok(())
}

impl Line<'_> {
    fn note_session(&self, place: Place<'_>, out: &mut Parsed) {
        let mut forked_from = None;
        match place {
            Place::Transcript { .. } if self.is_sidechain.is_true() => {
                out.link(Link::Agent(self.uuid.owned()));
            }
            Place::Transcript { session } if self.uuid.filled().is_some() => {
                let marked = self.forked_from.as_object().and_then(|from| from.session_id.filled());
                let writer = marked.or(self.request_session_id.filled()).or(self.session_id.filled());
                forked_from = writer.filter(|&writer| writer != session).map(str::to_owned);
            }
            Place::Agent { session: None, agent } => {
                out.group = self.session_id.filled().map(|session| agent_group(session, agent));
            }
            _ => {}
        }
        if forked_from.is_some() {
            out.link(Link::Copy);
        }
        let repository = self.repository();
        if self.cwd.filled().is_some() || repository.is_some() || forked_from.is_some() {
            out.session(Session {
                id: self.session_id.owned(),
                forked_from,
                project: self.cwd.owned(),
                repository,
                branch: self.git_branch.owned(),
                client_version: self.version.owned(),
                ..Session::default()
            });
        }
    }

    /// The main folder of the worktree that the client made for this session.
    fn repository(&self) -> Option<String> {
        if let Some(worktree) = self.worktree_session.as_object() {
            return worktree.original_cwd.owned();
        }
        let cwd = self.cwd.as_str();
        let (main, _) = cwd.match_indices('.').map(|(at, _)| cwd.split_at(at)).find(|(_, rest)| {
            rest.starts_with(".claude/worktrees/") || rest.starts_with(r".claude\worktrees\")
        })?;
        main.strip_suffix(['/', '\\']).map(str::to_owned)
    }

    fn note_state(&self, name: &str, out: &mut Parsed) {
        let title = match name {
            "custom-title" => self.custom_title.owned().map(|text| (text, TitleOrigin::Chosen)),
            "ai-title" => self.ai_title.owned().map(|text| (text, TitleOrigin::Generated)),
            "summary" => self.summary.owned().map(|text| (text, TitleOrigin::Summary)),
            _ => None,
        };
        if let Some((text, origin)) = title {
            let about = self.leaf_uuid.filled().filter(|_| origin == TitleOrigin::Summary).map(Key::of);
            return out.record.events.push(Event::Title(Box::new(Title { text, origin, about })));
        }
        let (kind, value) = match name {
            "permission-mode" => (StateKind::Approval, self.permission_mode.owned()),
            "mode" => (StateKind::Other, self.mode.owned()),
            "pr-link" => (StateKind::Other, self.pr_url.owned()),
            "file-history-snapshot" | "file-history-delta" => (StateKind::SourceSnapshot, None),
            "cost-state" | "api-request" | "api-request-blob" | "api-request-route" | "api-request-shape" => {
                (StateKind::Telemetry, None)
            }
            "agent-name" | "agent-setting" | "ai-title" | "bridge-session" | "call-started"
            | "custom-title" | "last-prompt" | "queue-operation" | "summary" | "tools-used"
            | "worktree-state" => (StateKind::Other, None),
            _ => (StateKind::Unknown, None),
        };
        out.state(kind, name, value);
    }
}

//! GitHub Copilot CLI: a file of events for each session, subagents included, and a usage ledger in SQLite.

mod assemble;
mod events;
mod ledger;
mod tools;
mod usage;

use annals_model::event::{Session, TitleOrigin};
use annals_model::thread::{Assembly, File, Related};
use serde::Deserialize;

use crate::kit::{Location, Move, Profile, SourceId};
use crate::read::{Damage, Parsed};
use crate::{Client, Encoding, FileKind, Framing, Grouping, Skip};

const SESSIONS: &str = "session-state";
const EVENTS: &str = "events.jsonl";
const WORKSPACE: &str = "workspace.yaml";
const STORE: &str = "session-store.db";

const PROFILE: Profile = Profile {
    id: SourceId("copilot-cli"),
    name: "Copilot CLI",
    parser_version: 2,
    locations: &[Location::new(".copilot", &[Move::Variable("COPILOT_HOME")])],
    has_projects: true,
    resume: Some("copilot --resume="),
    project_folders: &[],
    files: &[],
};

pub(super) struct CopilotCli;

impl Client for CopilotCli {
    fn profile(&self) -> &'static Profile {
        &PROFILE
    }

    fn enter(&self, path: &str) -> Result<(), Skip> {
        match path.split('/').collect::<Vec<_>>()[..] {
            [SESSIONS] | [SESSIONS, _] | [SESSIONS, _, "checkpoints"] => Ok(()),
            ["mcp-oauth-config"] => Err(Skip::SECRET),
            ["logs"] | [SESSIONS, _, "rewind-file-snapshots"] => Err(Skip::RUNTIME),
            _ => Err(Skip::UNKNOWN),
        }
    }

    fn classify(&self, path: &str) -> Result<FileKind, Skip> {
        let of_session = |id: &str, framing| FileKind::new(path, framing, Grouping::Path(id.to_owned()));
        match path.split('/').collect::<Vec<_>>()[..] {
            [SESSIONS, id, EVENTS] => Ok(of_session(id, Framing::Lines)),
            [SESSIONS, name] if name.ends_with(".jsonl") => Ok(FileKind {
                name: EVENTS.to_owned(),
                ..of_session(name.trim_end_matches(".jsonl"), Framing::Lines)
            }),
            [SESSIONS, id, WORKSPACE] => Ok(of_session(id, Framing::Text)),
            [SESSIONS, id, "checkpoints", name] if name.ends_with(".md") => {
                Ok(of_session(id, Framing::Opaque))
            }
            [STORE] => {
                let kind = FileKind::new(path, Framing::Lines, Grouping::PerRecord);
                Ok(FileKind { encoding: Encoding::Rows(&ledger::HISTORY), ..kind })
            }
            ["config.json" | "mcp-config.json"] => Err(Skip::SECRET),
            [.., name] if name.starts_with("session.db") || name.ends_with(".lock") => Err(Skip::RUNTIME),
            _ => Err(crate::rows::skip(path)),
        }
    }

    fn parse(&self, path: &str, record: &str, out: &mut Parsed) -> Result<(), Damage> {
        match path {
            STORE => ledger::parse(record, out),
            _ if path.ends_with(WORKSPACE) => workspace(record, out),
            _ => events::parse(record, out),
        }
    }

    fn assemble<'a>(&self, group: &str, files: &[File<'a>], _related: &Related<'a>) -> Assembly<'a> {
        let records =
            |name| files.iter().filter(move |file| file.path.ends_with(name)).flat_map(|file| file.records);
        let events = files.iter().find(|file| file.path.ends_with(".jsonl"));
        let threads = events.map_or_else(Vec::new, |file| assemble::threads(group, file, records(WORKSPACE)));
        Assembly { threads, ledger: ledger::sum(records(STORE)), rejections: Vec::new() }
    }
}

#[derive(Deserialize)]
struct Workspace {
    cwd: Option<String>,
    git_root: Option<String>,
    branch: Option<String>,
    name: Option<String>,
    summary: Option<String>,
}

fn workspace(text: &str, out: &mut Parsed) -> Result<(), Damage> {
    let Workspace { cwd, git_root, branch, name, summary } =
        serde_norway::from_str(text).map_err(|_| Damage("not a YAML mapping of texts".to_owned()))?;
    out.session(Session { project: cwd, repository: git_root, branch, ..Session::default() });
    if let Some(title) = name.into_iter().chain(summary).find(|title| !title.trim().is_empty()) {
        out.title(title, TitleOrigin::Generated);
    }
    Ok(())
}

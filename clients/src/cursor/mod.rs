//! Cursor: abridged transcripts, the terminal client's `store.db` and the editor's `state.vscdb`.
//!
//! The formats are known only from other parsers' descriptions, so every field is optional, and a file
//! that does not fit is rejected with a reason. A group is one chat in all the places where it lies.

mod assemble;
mod bubble;
mod editor;
mod message;
mod scrub;
mod store;
mod tools;
mod transcript;
mod workspace;

use std::ops::Range;

use annals_model::event::StateKind;
use annals_model::thread::{Assembly, File, Related};

use crate::kit::{Location, Move, Os, Profile, ProjectFolder, SourceId, projects};
use crate::read::{Damage, Parsed};
use crate::{Client, Encoding, FileKind, Framing, Grouping, Skip};

const TRANSCRIPTS: &str = "agent-transcripts";
/// The group of all the editor's workspaces, since an older chat does not name its own.
const WORKSPACES: &str = "workspaces";

const PROFILE: Profile = Profile {
    id: SourceId("cursor"),
    name: "Cursor",
    parser_version: 2,
    locations: &[
        Location::new(".cursor", &[]),
        Location::new(".config/cursor", &[]),
        Location::part(
            ".cursor",
            &[Move::Variable("CURSOR_CONFIG_DIR"), Move::Below("XDG_CONFIG_HOME", "cursor")],
        ),
        Location::new(".config/Cursor/User", &[Move::Below("XDG_CONFIG_HOME", "Cursor/User")]).on(Os::Linux),
        Location::new("Library/Application Support/Cursor/User", &[]).on(Os::MacOs),
        Location::new("AppData/Roaming/Cursor/User", &[Move::Below("APPDATA", "Cursor/User")])
            .on(Os::Windows),
    ],
    has_projects: true,
    resume: Some("cursor-agent --resume "),
    project_folders: &[
        ProjectFolder("projects/", projects::ascii_words),
        ProjectFolder("projects/", projects::words),
        ProjectFolder("chats/", projects::md5),
    ],
    files: &[],
};

pub(super) struct Cursor;

/// What a path holds.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Place<'p> {
    Transcript { chat: &'p str, parent: Option<&'p str>, is_text: bool },
    Store(&'p str),
    StoreNote(&'p str),
    Editor,
    WorkspaceFolder(&'p str),
    WorkspaceChats(&'p str),
}

impl<'p> Place<'p> {
    fn of(path: &'p str) -> Option<Self> {
        let transcript = |name: &'p str, parent| match name.rsplit_once('.')? {
            (chat, form @ ("jsonl" | "txt")) => {
                Some(Self::Transcript { chat, parent, is_text: form == "txt" })
            }
            _ => None,
        };
        // This runs for every record, and most come from here.
        if path == "globalStorage/state.vscdb" {
            return Some(Self::Editor);
        }
        match path.split('/').collect::<Vec<_>>()[..] {
            ["projects", _, TRANSCRIPTS, name] | ["projects", _, TRANSCRIPTS, _, name] => {
                transcript(name, None)
            }
            ["projects", _, TRANSCRIPTS, parent, "subagents", name] => transcript(name, Some(parent)),
            ["chats", _, chat, "store.db"] | ["acp-sessions", chat, "store.db"] => Some(Self::Store(chat)),
            ["chats", _, chat, "meta.json"] | ["acp-sessions", chat, "meta.json"] => {
                Some(Self::StoreNote(chat))
            }
            ["workspaceStorage", id, "workspace.json"] => Some(Self::WorkspaceFolder(id)),
            ["workspaceStorage", id, "state.vscdb"] => Some(Self::WorkspaceChats(id)),
            _ => None,
        }
    }
}

impl Client for Cursor {
    fn profile(&self) -> &'static Profile {
        &PROFILE
    }

    fn enter(&self, path: &str) -> Result<(), Skip> {
        match path.split('/').collect::<Vec<_>>()[..] {
            ["projects" | "chats" | "acp-sessions" | "workspaceStorage" | "globalStorage"]
            | ["projects" | "chats" | "acp-sessions" | "workspaceStorage", _]
            | ["projects", _, TRANSCRIPTS]
            | ["projects", _, TRANSCRIPTS, _]
            | ["projects", _, TRANSCRIPTS, _, "subagents"]
            | ["chats", _, _] => Ok(()),
            _ => Err(Skip::RUNTIME),
        }
    }

    fn classify(&self, path: &str) -> Result<FileKind, Skip> {
        let Some(place) = Place::of(path) else {
            return Err(if matches!(path, "mcp.json" | "auth.json") {
                Skip::SECRET
            } else {
                crate::rows::skip(path)
            });
        };
        let of_chat = |chat: &str, framing| FileKind::new(path, framing, Grouping::Path(chat.to_owned()));
        let of_workspace = |framing| FileKind { name: path.to_owned(), ..of_chat(WORKSPACES, framing) };
        let rows = |selection, kind| FileKind { encoding: Encoding::Rows(selection), ..kind };
        Ok(match place {
            Place::Transcript { chat, is_text: true, .. } => of_chat(chat, Framing::Text),
            Place::Transcript { chat, .. } => of_chat(chat, Framing::Lines),
            Place::Store(chat) => rows(&store::HISTORY, of_chat(chat, Framing::Lines)),
            Place::StoreNote(chat) => of_chat(chat, Framing::Document),
            Place::Editor => rows(&editor::HISTORY, FileKind::new(path, Framing::Lines, Grouping::PerRecord)),
            Place::WorkspaceFolder(_) => of_workspace(Framing::Document),
            Place::WorkspaceChats(_) => rows(&workspace::HISTORY, of_workspace(Framing::Lines)),
        })
    }

    fn parent_group<'a>(&self, path: &'a str, _group: &'a str) -> Option<&'a str> {
        if let Place::Transcript { parent, .. } = Place::of(path)? { parent } else { None }
    }

    fn split(&self, path: &str, document: &str) -> Result<Vec<Range<usize>>, Damage> {
        Ok(if path.ends_with(".txt") {
            transcript::split(document)
        } else {
            std::iter::once(0..document.len()).collect()
        })
    }

    fn parse(&self, path: &str, record: &str, out: &mut Parsed) -> Result<(), Damage> {
        match Place::of(path) {
            Some(Place::Transcript { is_text: true, .. }) => transcript::text(record, out),
            Some(Place::Transcript { .. }) => transcript::line(record, out)?,
            Some(Place::Store(_)) => store::row(record, out)?,
            Some(Place::StoreNote(_)) => store::note(record, out)?,
            Some(Place::Editor) => editor::row(record, out)?,
            Some(Place::WorkspaceFolder(id)) => workspace::folder(id, record, out)?,
            Some(Place::WorkspaceChats(_)) => workspace::chats(record, out)?,
            None => {}
        }
        Ok(())
    }

    fn related(&self, _group: &str, files: &[File<'_>]) -> Vec<String> {
        let in_editor = files.iter().any(|file| Place::of(file.path) == Some(Place::Editor));
        let mut sessions = files.iter().flat_map(|file| file.records).flat_map(|record| record.sessions());
        let needs_project = in_editor && sessions.all(|session| session.project.is_none());
        needs_project.then(|| WORKSPACES.to_owned()).into_iter().collect()
    }

    fn assemble<'a>(&self, group: &str, files: &[File<'a>], related: &Related<'a>) -> Assembly<'a> {
        assemble::chat(group, files, related.get(WORKSPACES).map_or(&[], Vec::as_slice))
    }
}

/// A selected model, unless it is `default`, which leaves the choice to Cursor.
fn model(name: Option<String>) -> Option<String> {
    name.filter(|name| !name.is_empty() && name != "default")
}

fn select_model(name: Option<String>, out: &mut Parsed) {
    if let Some(name) = model(name) {
        out.state(StateKind::ModelSelection, "model", Some(name));
    }
}

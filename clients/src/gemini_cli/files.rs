//! Which of Gemini CLI's files are history.

use super::project;
use crate::genai::{self, checkpoint};
use crate::kit::output;
use crate::{FileKind, Framing, Grouping, Skip};

pub(super) fn enter(path: &str) -> Result<(), Skip> {
    match path.split('/').collect::<Vec<_>>()[..] {
        ["tmp", _, "checkpoints" | "logs"] => Err(Skip::RUNTIME),
        ["" | "tmp"]
        | ["tmp", _]
        | ["tmp", _, _]
        | ["tmp", _, "chats" | "tool-outputs", _]
        | ["tmp", _, _, "plans"] => Ok(()),
        _ => Err(Skip::RUNTIME),
    }
}

/// A file that belongs in the archive.
#[derive(Clone, Copy)]
pub(super) enum History<'a> {
    /// A subagent's transcript has a `parent`.
    Transcript {
        parent: Option<&'a str>,
        stem: &'a str,
        form: Form,
    },
    Checkpoint {
        folder: &'a str,
        tag: &'a str,
    },
    PromptLog,
    Projects,
    ProjectRoot {
        folder: &'a str,
    },
    /// A long output in full, named by its path below `tool-outputs/`.
    Output {
        name: &'a str,
    },
    Plan {
        session: Option<&'a str>,
    },
}

/// The forms of one transcript, in the order in which the client writes them.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Form {
    Document,
    /// Renamed when the client could not read it.
    SetAside,
    Lines,
}

impl<'a> History<'a> {
    pub(super) fn at(path: &'a str) -> Result<Self, Skip> {
        let history = match path.split('/').collect::<Vec<_>>()[..] {
            ["tmp", _, "chats", name] => {
                Self::transcript(None, name).filter(|_| name.starts_with("session-"))
            }
            ["tmp", _, "chats", parent, name] => Self::transcript(Some(parent), name),
            ["tmp", _, "tool-outputs", _] | ["tmp", _, "tool-outputs", _, _] => path
                .splitn(4, '/')
                .last()
                .filter(|name| name.ends_with(".txt"))
                .map(|name| Self::Output { name }),
            ["tmp", _, "plans", name] => name.ends_with(".md").then_some(Self::Plan { session: None }),
            ["tmp", _, session, "plans", name] => {
                name.ends_with(".md").then_some(Self::Plan { session: Some(session) })
            }
            ["tmp", _, "logs.json"] => Some(Self::PromptLog),
            ["tmp", folder, ".project_root"] => Some(Self::ProjectRoot { folder }),
            ["tmp", folder, name] => checkpoint::tag(name).map(|tag| Self::Checkpoint { folder, tag }),
            ["projects.json"] => Some(Self::Projects),
            [name] if genai::is_secret(name) => return Err(Skip::SECRET),
            _ => return Err(Skip::UNKNOWN),
        };
        history.ok_or(Skip::RUNTIME)
    }

    fn transcript(parent: Option<&'a str>, name: &'a str) -> Option<Self> {
        let (stem, ending) = name.rsplit_once(".json")?;
        let form = match ending {
            "" => Form::Document,
            "l" => Form::Lines,
            _ => ending.starts_with("l.unreadable-").then_some(Form::SetAside)?,
        };
        Some(Self::Transcript { parent, stem, form })
    }

    pub(super) fn kind(self, path: &str) -> FileKind {
        let of_session = |id: &str| Grouping::Path(id.to_owned());
        let (framing, grouping) = match self {
            Self::Transcript { parent, form, .. } => (
                if form == Form::Document { Framing::Document } else { Framing::Lines },
                parent.map_or(Grouping::Header, of_session),
            ),
            Self::Checkpoint { .. } => (Framing::Document, Grouping::Header),
            Self::PromptLog | Self::Projects => (Framing::Document, Grouping::PerRecord),
            Self::ProjectRoot { folder } => (Framing::Text, Grouping::Path(project::group(folder))),
            Self::Output { name } => (Framing::Text, Grouping::Path(group_of_output(name))),
            Self::Plan { session } => (Framing::Opaque, session.map_or(Grouping::Header, of_session)),
        };
        FileKind::new(path, framing, grouping)
    }
}

pub(super) fn group_of_output(name: &str) -> String {
    let session = name.strip_prefix("session-").and_then(|rest| rest.split_once('/'));
    session.map_or_else(|| output::group(name), |(session, _)| session.to_owned())
}

//! Which of Qwen Code's files are history.

use crate::genai::{self, checkpoint};
use crate::{FileKind, Framing, Grouping, Skip};

pub(super) fn enter(path: &str) -> Result<(), Skip> {
    match path.split('/').collect::<Vec<_>>()[..] {
        ["" | "projects" | "tmp"]
        | ["projects" | "tmp", _]
        | ["projects", _, "chats" | "subagents"]
        | ["projects", _, "chats", "archive"]
        | ["projects", _, "subagents", _]
        | ["tmp", _, "chats" | "tool-results"] => Ok(()),
        _ => Err(Skip::RUNTIME),
    }
}

/// A file that belongs in the archive.
#[derive(Clone, Copy)]
pub(super) enum History<'a> {
    Chat {
        session: &'a str,
    },
    Journal {
        session: &'a str,
        agent: &'a str,
    },
    JournalMeta {
        session: &'a str,
        agent: &'a str,
    },
    Ledger,
    SingleFileChat,
    Checkpoint {
        folder: &'a str,
        tag: &'a str,
    },
    PromptLog,
    /// A long output in full. One that is named after its call has no `name`, since call ids repeat.
    Output {
        name: Option<&'a str>,
    },
}

impl<'a> History<'a> {
    pub(super) fn at(path: &'a str) -> Result<Self, Skip> {
        let history = match path.split('/').collect::<Vec<_>>()[..] {
            ["projects", _, "chats", name] | ["projects", _, "chats", "archive", name] => name
                .strip_suffix(".jsonl")
                .filter(|id| is_session_id(id))
                .map(|session| Self::Chat { session }),
            ["projects", _, "subagents", session, name] => name.strip_prefix("agent-").and_then(|name| {
                let journal = name.strip_suffix(".jsonl").map(|agent| Self::Journal { session, agent });
                journal.or(name.strip_suffix(".meta.json").map(|agent| Self::JournalMeta { session, agent }))
            }),
            ["usage_record.jsonl"] => Some(Self::Ledger),
            ["tmp", _, "chats", name] => {
                (name.starts_with("session-") && name.ends_with(".json")).then_some(Self::SingleFileChat)
            }
            ["tmp", _, "logs.json"] => Some(Self::PromptLog),
            ["tmp", _, "tool-results", name] => name.ends_with(".txt").then_some(Self::Output { name: None }),
            ["tmp", _, name] if name.ends_with(".output") => Some(Self::Output { name: Some(name) }),
            ["tmp", folder, name] => checkpoint::tag(name).map(|tag| Self::Checkpoint { folder, tag }),
            [name] if genai::is_secret(name) || name == "installation_id" => return Err(Skip::SECRET),
            _ => return Err(Skip::UNKNOWN),
        };
        history.ok_or(Skip::RUNTIME)
    }

    pub(super) fn kind(self, path: &str) -> FileKind {
        let (framing, grouping) = match self {
            Self::Chat { session } | Self::Journal { session, .. } => {
                (Framing::Lines, Grouping::Path(session.to_owned()))
            }
            Self::JournalMeta { session, .. } => (Framing::Document, Grouping::Path(session.to_owned())),
            Self::Ledger => (Framing::Lines, Grouping::PerRecord),
            Self::SingleFileChat | Self::Checkpoint { .. } => (Framing::Document, Grouping::Header),
            Self::Output { .. } => (Framing::Text, Grouping::Header),
            Self::PromptLog => {
                // A session that changes directory has entries in two logs, which are not versions of each other.
                let kind = FileKind::new(path, Framing::Document, Grouping::PerRecord);
                return FileKind { name: path.to_owned(), ..kind };
            }
        };
        FileKind::new(path, framing, grouping)
    }
}

fn is_session_id(name: &str) -> bool {
    (32..=36).contains(&name.len()) && name.bytes().all(|byte| byte.is_ascii_hexdigit() || byte == b'-')
}

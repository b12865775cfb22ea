//! Which of Claude Code's files are history, and whose.

use crate::{FileKind, Framing, Grouping, Skip};

const NOT_A_TRANSCRIPT: Skip = Skip("notes, plans or copies of project files, not a transcript");

/// What a history file is, by its path.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Place<'a> {
    PromptLog,
    Paste,
    /// A session's transcript, or a copy of it that the client set aside.
    Transcript {
        session: &'a str,
    },
    /// A subagent's transcript. Version 2.0 keeps it beside the sessions, so that its path names none.
    Agent {
        session: Option<&'a str>,
        agent: &'a str,
    },
    AgentMeta {
        session: &'a str,
        agent: &'a str,
    },
    /// The requests made for compaction.
    ModelCalls {
        session: &'a str,
    },
    Title {
        session: &'a str,
    },
    /// A tool's output that was too long for the transcript.
    Spill {
        session: &'a str,
    },
    /// Anything else that a session's tools or subagents left, at this path within its folder.
    Other {
        session: &'a str,
        within: &'a str,
    },
}

impl<'a> Place<'a> {
    pub(super) fn of(path: &'a str) -> Option<Self> {
        let Some(rest) = path.strip_prefix("projects/") else {
            let is_paste = path.starts_with("paste-cache/") && path.ends_with(".txt");
            return if path == "history.jsonl" {
                Some(Self::PromptLog)
            } else {
                is_paste.then_some(Self::Paste)
            };
        };
        let (_project, rest) = rest.split_once('/')?;
        match rest.split_once('/') {
            None => Self::in_project(rest),
            Some(("memory", _)) => None,
            Some((session, within)) => Self::in_session(session, within),
        }
    }

    fn in_project(name: &'a str) -> Option<Self> {
        Some(match transcript_stem(name)? {
            stem if stem.starts_with("agent-") => {
                Self::Agent { session: None, agent: &stem["agent-".len()..] }
            }
            session => Self::Transcript { session },
        })
    }

    fn in_session(session: &'a str, within: &'a str) -> Option<Self> {
        let name = file_name(within);
        let other = Self::Other { session, within };
        Some(match within.split_once('/') {
            None if within == "custom-title.json" => Self::Title { session },
            Some(("tool-results", rest)) => match rest.rsplit_once('.') {
                Some((_, "txt" | "json" | "md" | "log")) if rest == name => Self::Spill { session },
                _ => other,
            },
            Some(("subagents", "model-calls/calls.jsonl.record")) => Self::ModelCalls { session },
            Some(("subagents", _)) => {
                let name = name.strip_prefix("agent-").unwrap_or_default();
                match (name.strip_suffix(".meta.json"), transcript_stem(name)) {
                    (Some(agent), _) => Self::AgentMeta { session, agent },
                    (_, Some(agent)) => Self::Agent { session: Some(session), agent },
                    _ => other,
                }
            }
            _ => return None,
        })
    }
}

pub(super) fn enter(path: &str) -> Result<(), Skip> {
    match path.split('/').collect::<Vec<_>>()[..] {
        ["projects", _, "memory", ..] => Err(NOT_A_TRANSCRIPT),
        [""] | ["paste-cache" | "projects"] | ["projects", _] | ["projects", _, _] => Ok(()),
        ["projects", _, _, "subagents" | "tool-results", ..] => Ok(()),
        _ => Err(why_not(path)),
    }
}

pub(super) fn classify(path: &str) -> Result<FileKind, Skip> {
    let kind = |framing, group: &str| FileKind::new(path, framing, Grouping::Path(group.to_owned()));
    Ok(match Place::of(path).ok_or_else(|| why_not(path))? {
        Place::PromptLog => FileKind::new(path, Framing::Lines, Grouping::PerRecord),
        Place::Paste => kind(Framing::Text, path),
        Place::Transcript { session } => {
            FileKind { name: format!("{session}.jsonl"), ..kind(Framing::Lines, session) }
        }
        Place::Agent { session, agent } => {
            let grouping = session.map_or(Grouping::Header, |it| Grouping::Path(agent_group(it, agent)));
            FileKind { name: format!("agent-{agent}.jsonl"), ..FileKind::new(path, Framing::Lines, grouping) }
        }
        Place::AgentMeta { session, agent } => kind(Framing::Document, &agent_group(session, agent)),
        Place::ModelCalls { session } => kind(Framing::Lines, session),
        Place::Title { session } => kind(Framing::Document, session),
        Place::Spill { session } => kind(Framing::Text, session),
        Place::Other { session, within } => {
            FileKind { name: within.to_owned(), ..kind(Framing::Opaque, session) }
        }
    })
}

/// A subagent's group and identity. Its own id is as short as seven digits, so it needs the session's.
pub(super) fn agent_group(session: &str, agent: &str) -> String {
    format!("{session}/agent-{agent}")
}

pub(super) fn file_name(path: &str) -> &str {
    path.rsplit_once('/').map_or(path, |(_, name)| name)
}

fn transcript_stem(name: &str) -> Option<&str> {
    let stem = name.strip_suffix(".jsonl").or_else(|| Some(name.split_once(".jsonl.superseded-")?.0))?;
    Some(stem.split_once('.').filter(|(_, rest)| rest.starts_with("orphaned-")).map_or(stem, |(id, _)| id))
        .filter(|stem| !stem.is_empty())
}

fn why_not(path: &str) -> Skip {
    match path.split('/').next().unwrap_or_default() {
        ".credentials.json" | "backups" | "shell-snapshots" | "session-env" | "sessions" | "ide"
        | "daemon" => Skip::SECRET,
        name if name.starts_with("settings") || name.starts_with(".claude.json") => Skip::SECRET,
        "plans" | "todos" | "tasks" | "file-history" => NOT_A_TRANSCRIPT,
        "debug" | "plugins" | "cache" | "statsig" | "telemetry" => Skip::RUNTIME,
        _ if path.ends_with("/sessions-index.json") => Skip::RUNTIME,
        _ => Skip::UNKNOWN,
    }
}

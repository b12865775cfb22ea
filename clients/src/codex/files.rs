//! Which of Codex's files are history, and whose.

use crate::{Encoding, FileKind, Framing, Grouping, Skip};

pub(super) const PROMPT_LOG: &str = "history.jsonl";
pub(super) const IMPORTS: &str = "external_agent_session_imports.json";
pub(super) const TITLES: &str = "session_index.jsonl";

/// The ids in `rollout-<time>-<thread>[_<rollout>].jsonl[.zst]`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct RolloutName<'a> {
    pub thread: &'a str,
    /// The thread's own id, except in the files that continue it after a rewind.
    pub rollout: &'a str,
}

impl<'a> RolloutName<'a> {
    pub(super) fn of(path: &'a str) -> Option<Self> {
        let stem = rollout_stem(path)?;
        let (before, rollout) = split_uuid(stem)?;
        let thread = before.strip_suffix('_').and_then(split_uuid).map_or(rollout, |(_, thread)| thread);
        Some(Self { thread, rollout })
    }
}

pub(super) fn enter(path: &str) -> Result<(), Skip> {
    if path.is_empty() || is_in_sessions(path) { Ok(()) } else { Err(why_not(path)) }
}

pub(super) fn classify(path: &str) -> Result<FileKind, Skip> {
    if path == PROMPT_LOG || path == TITLES {
        return Ok(FileKind::new(path, Framing::Lines, Grouping::PerRecord));
    }
    if path == IMPORTS {
        return Ok(FileKind::new(path, Framing::Document, Grouping::PerRecord));
    }
    let stem = rollout_stem(path).ok_or_else(|| why_not(path))?;
    let (grouping, name) = match RolloutName::of(path) {
        Some(name) => (Grouping::Path(name.thread.to_owned()), name.rollout),
        None => (Grouping::Header, stem),
    };
    let encoding = if path.ends_with(".zst") { Encoding::Zstd } else { Encoding::Plain };
    Ok(FileKind { encoding, framing: Framing::Lines, grouping, name: name.to_owned() })
}

/// What follows `rollout-` in the name of a rollout.
pub(super) fn rollout_stem(path: &str) -> Option<&str> {
    let (_, name) = path.rsplit_once('/').filter(|_| is_in_sessions(path))?;
    name.strip_suffix(".zst").unwrap_or(name).strip_suffix(".jsonl")?.strip_prefix("rollout-")
}

/// Whether `id` is a UUID of version 7, which sorts by the time at which it was made.
pub(super) fn is_ordered(id: &str) -> bool {
    split_uuid(id).is_some_and(|(before, id)| before.is_empty() && id.as_bytes()[14] == b'7')
}

fn split_uuid(text: &str) -> Option<(&str, &str)> {
    let (before, id) = text.split_at_checked(text.len().checked_sub(36)?)?;
    let fits = |(at, byte): (usize, u8)| {
        if matches!(at, 8 | 13 | 18 | 23) { byte == b'-' } else { byte.is_ascii_hexdigit() }
    };
    id.bytes().enumerate().all(fits).then_some((before, id))
}

fn is_in_sessions(path: &str) -> bool {
    matches!(path.split('/').next(), Some("sessions" | "archived_sessions"))
}

fn why_not(path: &str) -> Skip {
    match path.split('/').next().unwrap_or_default() {
        "auth.json" | "config.toml" | "shell_snapshots" | ".credentials.json" | ".env" => Skip::SECRET,
        "log" | "skills" | "tmp" | ".tmp" | "thread-writer-locks" => Skip::RUNTIME,
        name if name.contains(".sqlite") => Skip::RUNTIME,
        _ => Skip::UNKNOWN,
    }
}

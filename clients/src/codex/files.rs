//! What the names of Codex's files say.

use crate::kit::*;

pub(super) const PROMPT_LOG: &str = "history.jsonl";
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

/// A rollout is known by its ids, since archiving moves it and compression renames it.
pub(super) fn identify(path: &str, kind: FileKind) -> FileKind {
    let (grouping, name) = match RolloutName::of(path) {
        Some(name) => (Grouping::Path(name.thread.to_owned()), name.rollout),
        None => (kind.grouping, rollout_stem(path).unwrap_or(path)),
    };
    let encoding = if path.ends_with(".zst") { Encoding::Zstd } else { Encoding::Plain };
    FileKind { encoding, grouping, name: name.to_owned(), ..kind }
}

/// What follows `rollout-` in the name of a rollout.
pub(super) fn rollout_stem(path: &str) -> Option<&str> {
    let name = path.rsplit_once('/')?.1.strip_prefix("rollout-")?;
    [".jsonl", ".jsonl.zst", ".json"].iter().find_map(|ending| name.strip_suffix(ending))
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

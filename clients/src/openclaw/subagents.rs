//! Ties subagents to their parents, whom their transcripts do not name.
//!
//! A parent names one by its key when it starts it, and by its id when it hears back. The index has the id for a key.

use std::collections::BTreeSet;

use annals_model::event::Record;

use super::DATABASE;
use crate::kit::*;

pub(super) const TOOL: &str = "sessions_spawn";
/// The state that says whose record a mention is.
const STARTER: &str = "starter";
/// Has the records that name several subagents, since a record is copied to only one group.
const SEVERAL: &str = "several";

pub(super) fn is_key(key: &str) -> bool {
    key.contains(":subagent:") || key.contains(":acp:")
}

/// Links an entry to the subagents that it names. Only a result of [`TOOL`] counts, as others list anybody's.
pub(super) fn link(first_message: usize, is_result_of_tool: bool, out: &mut Parsed) {
    let mut names: Vec<&str> = Vec::new();
    for message in out.record.messages().skip(first_message).filter(|it| it.role != Role::Assistant) {
        for block in out.contents.get(message.slot as usize).into_iter().flatten() {
            match block {
                Block::ToolResult(result) if is_result_of_tool => names.extend(started(&result.text)),
                Block::Text { text } if message.role != Role::Tool => names.extend(announced(text)),
                _ => {}
            }
        }
    }
    let keys = BTreeSet::from_iter(names.into_iter().map(Key::of));
    keys.into_iter().for_each(|key| out.link(Link::Starts(key)));
}

fn started(result: &str) -> Option<&str> {
    result.split_once("\"childSessionKey\":")?.1.split('"').nth(1).filter(|it| is_key(it))
}

/// The ids in notices of completion, as January's, February's and later releases of 2026 write them.
/// Scheduled jobs are announced alike, and are no subagents.
fn announced(text: &str) -> Vec<&str> {
    let (mut ids, mut previous) = (Vec::new(), "");
    for line in text.lines() {
        let id = if let Some(stats) = line.strip_prefix("Stats: ").filter(|it| is_key(it)) {
            stats.split(" • ").find_map(|it| it.strip_prefix("sessionId "))
        } else if previous.starts_with("session_key: ") && is_key(previous) {
            line.strip_prefix("session_id: ")
        } else {
            let rest = line.split_once("[System Message] [sessionId: ").map(|(_, rest)| rest);
            rest.and_then(|it| it.split_once("] A subagent task ")).map(|(id, _)| id)
        };
        ids.extend(id.map(str::trim).filter(|it| *it != "unknown"));
        previous = line;
    }
    ids
}

/// Copies a record of `session` to where the subagents that it names look for it.
pub(super) fn mention(session: &str, out: &mut Parsed) {
    let names = Vec::from_iter(starts(&out.record));
    out.also_in = match names[..] {
        [] => return,
        [name] => Some(mentions_group(name)),
        _ => Some(mentions_group(SEVERAL)),
    };
    out.state(StateKind::Other, STARTER, Some(session.to_owned()));
}

/// The groups that may tell a session's parent. The database tells that by itself.
pub(super) fn related(group: &str, files: &[File<'_>]) -> Vec<String> {
    let names = names(files);
    if names.is_empty()
        || is_mentions_group(group)
        || files.iter().any(|it| Place::of(DATABASE, it.path).is_some())
    {
        return Vec::new();
    }
    names.into_iter().map(mentions_group).chain([mentions_group(SEVERAL)]).collect()
}

/// The session that started this one, unless several may have.
pub(super) fn parent(group: &str, files: &[File<'_>], related: &Related<'_>) -> Option<String> {
    let (names, mut found) = (names(files), BTreeSet::new());
    for file in related.values().flatten() {
        // A fork repeats the entries of its original, and only its file's name starts with a time.
        let is_fork = file.path.contains("Z_");
        for record in file.records.iter().filter(|it| starts(it).any(|name| names.contains(&name))) {
            // A notice goes to whichever session has the parent's place by then.
            let is_notice = starts(record).any(|name| name == Key::of(group));
            let starter = record.states().find(|it| it.name == STARTER).and_then(|it| it.value.as_deref());
            found.extend(starter.filter(|it| *it != group).map(|it| ((is_notice, is_fork), it)));
        }
    }
    let (rank, starter) = found.pop_first()?;
    found.first().is_none_or(|(next, _)| *next != rank).then(|| starter.to_owned())
}

fn starts(record: &Record) -> impl Iterator<Item = Key> {
    record.links().filter_map(|it| if let Link::Starts(name) = it { Some(*name) } else { None })
}

fn names(files: &[File<'_>]) -> BTreeSet<Key> {
    let links = files.iter().flat_map(|file| file.records).flat_map(Record::links);
    links.filter_map(|it| if let Link::GoesBy(name) = it { Some(*name) } else { None }).collect()
}

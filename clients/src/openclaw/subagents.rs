//! Ties subagents to their parents, whom their transcripts do not name.
//!
//! A parent names one by its key when it starts it, and by its id when it hears back. The index has the id for a key.

use std::collections::BTreeSet;

use annals_model::event::Record;

use super::prompt::without_prefaces;
use crate::kit::*;

pub(super) const TOOL: &str = "sessions_spawn";
/// The state that says whose record a mention is.
const STARTER: &str = "starter";
/// Has the records that name several subagents, since a record is copied to only one group.
const SEVERAL: &str = "several";
/// What opens the notices that came while the agent was busy, and what stands before each.
const QUEUE: (&str, &str) = ("[Queued announce messages", "\n---\nQueued #");
const EVENT: &str = "[Internal task completion event]";
/// How the messages open in which the gateway hands over events.
const CARRIERS: [&str; 5] = [
    EVENT,
    "<<<BEGIN_OPENCLAW_INTERNAL_CONTEXT>>>",
    "OpenClaw runtime context",
    "[Inter-session message]",
    "A background task completed.",
];

pub(super) fn is_key(key: &str) -> bool {
    key.contains(":subagent:") || key.contains(":acp:")
}

/// Links an entry to the subagents that it names. Only a result of [`TOOL`] counts, as others list anybody's.
pub(super) fn link(path: &str, first_message: usize, is_result_of_tool: bool, out: &mut Parsed) {
    // A fork repeats the entries of its original, and only its file's name starts with a time.
    let by_result = u8::from(path.contains("Z_"));
    // A notice goes to whichever session has the parent's place by then.
    let by_notice = by_result + 2;
    let mut names = BTreeSet::new();
    for message in out.record.messages().skip(first_message).filter(|it| it.role != Role::Assistant) {
        for block in out.contents.get(message.slot as usize).into_iter().flatten() {
            match block {
                Block::ToolResult(result) if is_result_of_tool => {
                    names.extend(started(&result.text).map(|key| (Key::of(key), by_result)));
                }
                Block::Text { text } if message.role != Role::Tool => {
                    names.extend(announced(text).into_iter().map(|id| (Key::of(id), by_notice)));
                }
                _ => {}
            }
        }
    }
    names.into_iter().for_each(|(name, doubt)| out.link(Link::Starts { name, doubt }));
}

fn started(result: &str) -> Option<&str> {
    result.split_once("\"childSessionKey\":")?.1.split('"').nth(1).filter(|it| is_key(it))
}

/// The ids in a message that is nothing but notices of completion, since anybody may quote one.
/// Scheduled jobs are announced alike, and are no subagents.
fn announced(text: &str) -> Vec<&str> {
    let text = without_prefaces(text).trim_start();
    let notices = if text.starts_with(QUEUE.0) {
        text.split(QUEUE.1).skip(1).filter_map(|it| Some(it.split_once('\n')?.1)).collect()
    } else {
        vec![text]
    };
    let mut ids = Vec::new();
    for notice in notices {
        if CARRIERS.iter().any(|it| notice.starts_with(it)) {
            ids.extend(in_events(notice));
        } else {
            ids.extend(in_report(notice));
        }
    }
    ids.into_iter().map(str::trim).filter(|it| *it != "unknown").collect()
}

/// The id in a notice of January or February 2026.
fn in_report(notice: &str) -> Option<&str> {
    if let Some(rest) = notice.strip_prefix("[System Message] [sessionId: ") {
        let (id, rest) = rest.split_once("] ")?;
        return rest.starts_with("A subagent task \"").then_some(id);
    }
    let rest = notice.strip_prefix("A background task \"").or(notice.strip_prefix("A subagent task \""))?;
    let (report, _) = rest.rsplit_once("\n\nSummarize this naturally")?;
    let stats = report.lines().next_back()?.strip_prefix("Stats: ").filter(|it| is_key(it))?;
    stats.split(" • ").find_map(|it| it.strip_prefix("sessionId "))
}

/// The ids in the events of later releases, but for any that a subagent's result quotes.
fn in_events(notice: &str) -> Vec<&str> {
    let (lines, mut ids, mut is_quoted) = (Vec::from_iter(notice.lines()), Vec::new(), false);
    for window in lines.windows(4) {
        match *window {
            ["<<<BEGIN_UNTRUSTED_CHILD_RESULT>>>" | "<prompt-data>", ..] => is_quoted = true,
            ["<<<END_UNTRUSTED_CHILD_RESULT>>>" | "</prompt-data>", ..] => is_quoted = false,
            [EVENT, _, key, id] if !is_quoted && key.starts_with("session_key: ") && is_key(key) => {
                ids.extend(id.strip_prefix("session_id: "));
            }
            _ => {}
        }
    }
    ids
}

/// Copies a record of `session` to where the subagents that it names look for it.
pub(super) fn mention(session: &str, out: &mut Parsed) {
    let names = Vec::from_iter(starts(&out.record).map(|(name, _)| name));
    out.also_in = match names[..] {
        [] => return,
        [name] => Some(mentions_group(name)),
        _ => Some(mentions_group(SEVERAL)),
    };
    out.state(StateKind::Other, STARTER, Some(session.to_owned()));
}

/// The groups that may tell a session's parent, unless its own records do.
pub(super) fn related(group: &str, files: &[File<'_>]) -> Vec<String> {
    let names = names(files);
    let mut sessions = files.iter().flat_map(|file| file.records).flat_map(Record::sessions);
    if names.is_empty() || is_mentions_group(group) || sessions.any(|it| it.parent.is_some()) {
        return Vec::new();
    }
    names.into_iter().map(mentions_group).chain([mentions_group(SEVERAL)]).collect()
}

/// The session that started this one, unless several may have.
pub(super) fn parent(group: &str, files: &[File<'_>], related: &Related<'_>) -> Option<String> {
    let (names, mut found) = (names(files), BTreeSet::new());
    for record in related.values().flatten().flat_map(|file| file.records) {
        for (_, doubt) in starts(record).filter(|(name, _)| names.contains(name)) {
            let starter = record.states().find(|it| it.name == STARTER).and_then(|it| it.value.as_deref());
            found.extend(starter.filter(|it| *it != group).map(|it| (doubt, it)));
        }
    }
    let (doubt, starter) = found.pop_first()?;
    found.first().is_none_or(|(next, _)| *next != doubt).then(|| starter.to_owned())
}

fn starts(record: &Record) -> impl Iterator<Item = (Key, u8)> {
    record
        .links()
        .filter_map(|it| if let Link::Starts { name, doubt } = it { Some((*name, *doubt)) } else { None })
}

fn names(files: &[File<'_>]) -> BTreeSet<Key> {
    let links = files.iter().flat_map(|file| file.records).flat_map(Record::links);
    links.filter_map(|it| if let Link::GoesBy(name) = it { Some(*name) } else { None }).collect()
}

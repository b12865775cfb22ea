//! Hashes that tie a record to a session which it does not name.
//!
//! A session *leaves* a trace for each thing by which it can be known, and a loose record *bears* one. A
//! tombstone keeps the traces, so the tie outlasts the session's text.

use annals_clients::read::Reader;
use annals_clients::{Framing, Grouping};
use annals_model::Hash;
use annals_model::event::{Event, Key, Link, Message, Millis, Record, Role};
use annals_model::hash::Trace;

use super::exclusions::with_parents;

pub(super) const HOUR: i64 = 60 * 60 * 1000;

/// Borne by the copies that `resume` and `migrate` make of a conversation.
pub fn copy_trace(source: &str, identity: &str) -> Trace {
    trace("copy", source, &[identity.as_bytes()])
}

/// Borne by a conversation's forks.
pub fn fork_trace(source: &str, identity: &str) -> Trace {
    trace("fork", source, &[identity.as_bytes()])
}

/// Borne by the forks that name no original, and have this `key` from it.
pub(super) fn heir_trace(source: &str, key: Key) -> Trace {
    trace("heir", source, &[&key.0.to_le_bytes()])
}

/// Shared by the sessions that may be kin by this `key`. No tombstone holds one.
pub(super) fn likeness_trace(source: &str, key: Key) -> Trace {
    trace("likeness", source, &[&key.0.to_le_bytes()])
}

/// Borne by the subagent that goes by this `name`, and left by a session that names it with this much `doubt`.
pub(super) fn subagent_trace(source: &str, name: Key, doubt: u8) -> Trace {
    trace("subagent", source, &[&name.0.to_le_bytes(), &[doubt]])
}

/// The likenesses of a task that is handed out at `time`. The subagent bears the first of its own time, as it may have waited its turn.
pub(super) fn task_traces(source: &str, task: Key, time: Millis) -> impl Iterator<Item = Trace> {
    const STEP: i64 = HOUR / 6;
    let steps = (0..4).map(move |later| time.0.div_euclid(STEP) + later);
    steps.map(move |step| trace("task", source, &[&task.0.to_le_bytes(), &step.to_le_bytes()]))
}

/// Borne by the side file that `name` ends with, among the files of `group`.
pub(super) fn side_file_trace(source: &str, group: &str, name: &str) -> Trace {
    let name = name.rsplit('/').next().unwrap_or_default();
    trace("side file", source, &[group.as_bytes(), name.as_bytes()])
}

/// The [`side_file_trace`] that the file of `reader` bears in `group`.
pub(super) fn file_trace(reader: Reader<'_>, group: &str) -> Trace {
    side_file_trace(reader.client.id(), group, reader.client.output_name(reader.path).unwrap_or(reader.path))
}

/// Borne by each version at `path` that does not name its session, such as a torn one.
pub(super) fn draft_trace(source: &str, path: &str) -> Trace {
    trace("draft", source, &[path.as_bytes()])
}

/// Borne by a side file that no session names, and that was last written in the hour of `time`.
pub(super) fn hour_trace(source: &str, time: Millis) -> Trace {
    trace("hour", source, &[&time.0.div_euclid(HOUR).to_le_bytes()])
}

/// Borne by a side file or a logged prompt that no session names, and that lies in the folder or workspace with this `name`.
pub(super) fn place_trace(source: &str, name: Hash) -> Trace {
    trace("place", source, &[name.as_bytes()])
}

/// Borne by a `group` that only says where a project is, such as its entry in a client's list, while no session lies there.
pub fn entry_trace(source: &str, group: Hash) -> Trace {
    trace("entry", source, &[group.as_bytes()])
}

/// Says that the prompts of a forgotten `group` lie in this `log`. With the default key, it says that its logs are known.
pub(super) fn home_trace(source: &str, group: Hash, log: Key) -> Trace {
    trace("home", source, &[group.as_bytes(), &log.0.to_le_bytes()])
}

/// The traces that a record bears, the most exact first: of the record that a title is about, or a twin's.
/// A twin without an id is a logged prompt with a time.
pub(super) fn borne(source: &str, record: &Record) -> Vec<Trace> {
    let subject = record.events.iter().find_map(|it| if let Event::Title(it) = it { it.about } else { None });
    match (subject, twin_id(record)) {
        (Some(id), _) => vec![record_trace(source, id)],
        (None, Some(id)) if is_session(record) => {
            vec![reply_trace(source, id, first_reply(record)), record_trace(source, id)]
        }
        (None, Some(id)) => {
            let project = record.sessions().find_map(|it| it.project.as_deref());
            let folder = spelled(project.unwrap_or_default());
            let above = with_parents(&folder).skip(1).filter(|it| !it.is_empty());
            let folders = std::iter::once(&*folder).chain(above);
            let log =
                record.links().find_map(|it| if let Link::PartOf(log) = it { Some(*log) } else { None });
            let in_log = log.map(|log| log_trace(source, id, log));
            let in_folders = folders.map(|it| folder_trace(source, id, it));
            in_log.into_iter().chain(in_folders).chain([record_trace(source, id)]).collect()
        }
        (None, None) => Vec::from_iter(is_twin(record).then(|| of_prompt(source, record)).flatten()),
    }
}

/// A line of a prompt log that has only its words and its place to tell whose it is.
#[derive(Clone, Debug)]
pub(super) struct LoggedPrompt {
    /// All of them. The id by which it is barred may stand for fewer.
    pub words: Key,
    /// Its log, or its folder and those above it. Without any, it may have been typed anywhere.
    pub places: Vec<Key>,
}

impl LoggedPrompt {
    pub(super) fn of(record: &Record) -> Option<Self> {
        let mut words = twin_id(record).filter(|_| !is_session(record))?;
        let project = record.sessions().find_map(|it| it.project.as_deref());
        let folder = spelled(project.unwrap_or_default());
        let mut places = Vec::from_iter(with_parents(&folder).filter(|it| !it.is_empty()).map(Key::of));
        for link in record.links() {
            match link {
                Link::Logged(all) => words = *all,
                Link::PartOf(log) => places.push(*log),
                _ => {}
            }
        }
        Some(Self { words, places })
    }
}

/// The traces of a record that lies in a shared file and names no session: a title's, or else a prompt's.
pub(super) fn borne_by_loose(source: &str, record: &Record) -> Vec<Trace> {
    let traces = borne(source, record);
    if traces.is_empty() { Vec::from_iter(of_prompt(source, record)) } else { traces }
}

fn of_prompt(source: &str, record: &Record) -> Option<Trace> {
    let prompt = record.messages().next()?;
    let project = record.sessions().find_map(|it| it.project.as_deref());
    Some(prompt_trace(source, project?, prompt.digest, record.time?.0))
}

fn is_twin(record: &Record) -> bool {
    record.links().any(|it| *it == Link::Twin)
}

pub(super) fn twin_id(record: &Record) -> Option<Key> {
    record.id.filter(|_| is_twin(record))
}

/// Whether a twin is a whole session, rather than a logged prompt.
pub(super) fn is_session(twin: &Record) -> bool {
    twin.messages().nth(1).is_some()
}

pub(super) fn first_reply(record: &Record) -> Option<Key> {
    record.messages().find(|it| it.role == Role::Assistant).map(|it| it.digest)
}

/// One spelling for a folder that a client writes now as a path and now as a URI.
pub(super) fn spelled(folder: &str) -> String {
    folder.to_lowercase().replace('\\', "/").trim_matches('/').to_owned()
}

/// The traces that tell one version of a file whose name the client gives to new history too, as it does a
/// checkpoint's. The last is the version's own, and a version bears those of all that it continues.
pub fn version_traces(reader: Reader<'_>, group: &str, records: &[Record]) -> Vec<Trace> {
    if !has_versions(reader) {
        return Vec::new();
    }
    // Injected context has the date in it, so it changes when the same turns are saved again.
    let is_said = |it: &&Message| matches!(it.role, Role::User | Role::Assistant);
    let messages = || records.iter().flat_map(Record::messages);
    let has_turns = messages().any(|it| is_said(&it));
    let chain = messages().filter(|it| !has_turns || is_said(it)).scan(Key::default(), |chain, it| {
        *chain = chain.and_number(it.digest.0);
        Some(chain.0.to_le_bytes())
    });
    chain.map(|chain| trace("version", reader.client.id(), &[group.as_bytes(), &chain])).collect()
}

pub(super) fn has_versions(reader: Reader<'_>) -> bool {
    reader.kind.framing == Framing::Document && reader.kind.grouping == Grouping::Header
}

pub(super) fn record_trace(source: &str, id: Key) -> Trace {
    trace("record", source, &[&id.0.to_le_bytes()])
}

pub(super) fn reply_trace(source: &str, opening: Key, reply: Option<Key>) -> Trace {
    trace("reply", source, &[&opening.0.to_le_bytes(), &reply.unwrap_or_default().0.to_le_bytes()])
}

pub(super) fn folder_trace(source: &str, words: Key, folder: &str) -> Trace {
    trace("logged", source, &[&words.0.to_le_bytes(), folder.as_bytes()])
}

pub(super) fn log_trace(source: &str, words: Key, log: Key) -> Trace {
    trace("in log", source, &[&words.0.to_le_bytes(), &log.0.to_le_bytes()])
}

pub(super) fn prompt_trace(source: &str, project: &str, prompt: Key, time: i64) -> Trace {
    let (digest, hour) = (prompt.0.to_le_bytes(), time.div_euclid(HOUR).to_le_bytes());
    trace("prompt", source, &[project.as_bytes(), &digest, &hour])
}

fn trace(kind: &str, source: &str, fields: &[&[u8]]) -> Trace {
    Trace::of_fields(&[&[kind.as_bytes(), source.as_bytes()], fields].concat())
}

//! The task folders of Cline's extension, Roo Code and the first Kilo Code.

use std::collections::VecDeque;

use annals_model::event::Record;
use annals_model::thread::{Joining, Kind, Piece, Thread, Turn};
use rustc_hash::FxHashSet;

use super::calls::SPOKEN;
use super::request::REQUEST;
use super::{sent, shown};
use crate::kit::*;

const SENT: &[&str] = &["tasks/{session}/api_conversation_history.json"];
const SHOWN: &[&str] = &["tasks/{session}/ui_messages.json", "tasks/{session}/claude_messages.json"];
const OUTPUTS: &[&str] = &["tasks/{session}/command-output/{name}"];

pub(super) const OF_CLINE: &[Rule] = &[
    Rule::document(SHOWN, Group::SESSION, shown::of_cline).split_by(document::items).named("shown"),
    Rule::document(&["state/taskHistory.json"], Group::PerRecord, listed).split_by(document::items),
];
pub(crate) const OF_FORKS: &[Rule] = &[
    Rule::document(SHOWN, Group::SESSION, shown::of_fork).split_by(document::items).named("shown"),
    Rule::document(&["tasks/{session}/history_item.json"], Group::SESSION, item),
];
pub(crate) const FILES: &[Rule] = &[
    Rule::skip(
        Skip::SECRET,
        &["secrets.json", "settings", "globalState.json", "global-state.json", "tasks/*/settings.json"],
    ),
    Rule::notes(&["tasks/{parent}/focus_chain_*.md"]),
    Rule::document(SENT, Group::SESSION, sent::message).split_by(document::items),
    Rule::document(&["tasks/{session}/task_metadata.json"], Group::SESSION, selection)
        .split_by(|text| document::around("model_usage", text)),
    Rule::text(OUTPUTS, Group::SESSION, saved_output),
    Rule::opaque(&["tasks/{session}/context_history.json"], Group::SESSION),
    Rule::skip(Skip::RUNTIME, &["tasks/*/checkpoints", "tasks/_index.json", "tasks/**.lock", "tasks/**.tmp"]),
    Rule::skip(
        Skip::RUNTIME,
        &["checkpoints", "cache", "state", "puppeteer", "logs", "db", "locks", "workspaces"],
    ),
];

records! { "camelCase";
    struct Item { id, parent_task_id, #[serde(alias = "cwdOnTaskInitialization")] workspace }
    struct Selection { ts, #[serde(rename = "model_id")] model }
}

/// Free text has no start to be known by, so it must have the name that the extension gives it.
pub(crate) fn owns(path: &str, start: &str) -> bool {
    let parts: Vec<&str> = path.split('/').collect();
    let ["tasks", _, rest @ ..] = &parts[..] else { return false };
    match *rest {
        ["api_conversation_history.json"] => start.contains("\"role\""),
        ["ui_messages.json" | "claude_messages.json" | "history_item.json"] => start.contains("\"ts\""),
        ["task_metadata.json"] => start.contains("\"files_in_context\"") || start.contains("\"model_usage\""),
        ["context_history.json"] => start.starts_with("[["),
        ["command-output", name] => name.starts_with("cmd-") && name.ends_with(".txt"),
        [name] => name.starts_with("focus_chain_taskid_"),
        _ => false,
    }
}

fn item(_: Place<'_>, document: &str, out: &mut Parsed) -> Result<(), Damage> {
    let item: Item<'_> = serde_json::from_str(document)?;
    out.session(Session {
        parent: item.parent_task_id.string(),
        project: item.workspace.string(),
        ..Session::default()
    });
    Ok(())
}

fn listed(place: Place<'_>, record: &str, out: &mut Parsed) -> Result<(), Damage> {
    out.group = serde_json::from_str::<Item<'_>>(record)?.id.string();
    item(place, record, out)
}

fn saved_output(place: Place<'_>, text: &str, out: &mut Parsed) -> Result<(), Damage> {
    output::parse(place.get("name").unwrap_or_default(), text, out);
    Ok(())
}

fn selection(_: Place<'_>, record: &str, out: &mut Parsed) -> Result<(), Damage> {
    if document::fields(record).is_none() {
        let selection: Selection<'_> = serde_json::from_str(record)?;
        out.record.time = selection.ts.time();
        out.state(StateKind::ModelSelection, "model_usage", selection.model.string());
    }
    Ok(())
}

pub(crate) fn assemble<'a>(group: &str, files: &[File<'a>]) -> Assembly<'a> {
    turns::assembly([thread(group, files)])
}

/// What was sent is the conversation. What was shown dates and counts it, and stands in where it is missing.
pub(super) fn thread<'a>(group: &str, files: &[File<'a>]) -> Thread<'a> {
    let mut thread = Thread::new(group, Kind::Chat);
    let records = || files.iter().flat_map(|file| file.records);
    thread.describe(records());
    thread.parent = records().flat_map(Record::sessions).find_map(|it| it.parent.clone());
    thread.kind = if thread.parent.is_some() { Kind::Subagent } else { Kind::Chat };

    let [sent, shown] = [SENT, SHOWN].map(|it| files.iter().find(|file| Place::of(it, file.path).is_some()));
    let entries = shown.map_or(&[][..], |file| file.records);
    let requests = Requests::of(entries);
    if let Some(file) = sent.or(shown) {
        append(&mut thread, file, &requests);
    }
    let saved = files.iter().filter(|file| Place::of(OUTPUTS, file.path).is_some());
    output::Outputs::of(saved).complete(&mut thread.turns);
    // Roo Code shows the task as it does a reply.
    thread
        .turns
        .iter_mut()
        .take(1)
        .filter(|it| sent.is_none() && it.role == Role::Assistant)
        .for_each(|it| it.role = Role::User);

    // A model that a message names was selected before that message's request started.
    let mut selections = Vec::new();
    for file in files {
        let is_sent = sent.is_some_and(|it| it.handle == file.handle);
        for (position, record) in file.records.iter().enumerate() {
            let request = requests.at(position, record).filter(|_| is_sent);
            let models = record.states().filter(|it| it.kind == StateKind::ModelSelection);
            selections.extend(models.map(|it| (request.unwrap_or(record).time, &it.value)));
        }
    }
    selections.sort_by_key(|(time, _)| *time);
    for record in entries {
        for mut counted in record.responses().map(|it| turns::counted(record, it)) {
            let selected =
                selections.get(selections.partition_point(|it| it.0 <= record.time).saturating_sub(1));
            let model = &mut counted.response.recorded_model;
            *model = model.take().or_else(|| selected?.1.clone());
            if counted.response.kind == ResponseKind::DeletedTotal {
                let earlier =
                    selections.iter().filter(|it| it.0 <= record.time).filter_map(|it| it.1.as_ref());
                counted.response.recorded_model =
                    totals::only_model(earlier.chain(&counted.response.recorded_model));
            }
            thread.responses.push(counted);
        }
    }
    thread
}

/// The entries that start a request, each with the position of the message that it sent.
struct Requests<'a>(Vec<(u64, &'a Record)>);

impl<'a> Requests<'a> {
    fn of(entries: &'a [Record]) -> Self {
        let requests = entries.iter().filter(|it| is_request(it)).zip((0..).step_by(2));
        Self(requests.map(|(record, usual)| (record.ordinal.unwrap_or(usual), record)).collect())
    }

    /// The latest request at the time of a record, or else at its position.
    fn at(&self, position: usize, record: &Record) -> Option<&'a Record> {
        let is_earlier = |(sent, request): &(u64, &Record)| match record.time {
            Some(time) => request.time.is_none_or(|started| started <= time),
            None => *sent <= position as u64,
        };
        Some(self.0.get(self.0.partition_point(is_earlier).checked_sub(1)?)?.1)
    }
}

fn is_request(record: &Record) -> bool {
    record.states().any(|state| state.name == REQUEST)
}

fn append<'a>(thread: &mut Thread<'a>, file: &File<'a>, requests: &Requests<'a>) {
    let (mut waiting, mut spoken) = (VecDeque::<(Key, Piece<'a>)>::new(), FxHashSet::default());
    for (position, record) in file.records.iter().enumerate() {
        let request = requests.at(position, record);
        let time = request.and_then(|it| it.time).filter(|_| record.time.is_none());
        let response = request.and_then(|it| it.responses().next()?.key);
        let is_request = is_request(record);
        spoken.extend(
            record.states().filter(|it| it.name == SPOKEN).filter_map(|it| it.value.as_ref()).map(Key::of),
        );
        for message in record.messages() {
            let piece = Piece::new(file, record, message);
            let pieces = match message.results().next().map(|result| result.id) {
                None => vec![piece],
                Some(call) if !is_request => {
                    waiting.push_back((call, piece));
                    continue;
                }
                Some(call) if call == Key::of("") => match waiting.pop_front() {
                    Some((call, blank)) => vec![blank, Piece { joining: Joining::Amend(call), ..piece }],
                    None => vec![piece],
                },
                Some(call) if spoken.contains(&call) => continue,
                Some(call) => {
                    waiting.retain(|(own, _)| *own != call);
                    vec![piece]
                }
            };
            let response = response.filter(|_| message.role == Role::Assistant);
            thread.turns.push(Turn { pieces, time, response, ..Turn::new(piece) });
        }
        if is_request {
            waiting.clear();
        }
        for link in record.links() {
            if let Link::Spawn { call, agent } = link {
                thread.spawned.push((*call, agent.clone()));
            }
        }
    }
}

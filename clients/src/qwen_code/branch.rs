//! Makes the turns of one chat or journal, and marks those off the branch that the client would resume.

use annals_model::event::{Event, Record};
use annals_model::thread::{Counted, Kind, Rejection, Thread, Turn};

use super::{record, system};
use crate::kit::output::Outputs;
use crate::kit::tree::{Fault, Node, Tree};
use crate::kit::*;

/// Fills `thread` from `source`, with the responses that its own messages record.
pub(super) fn read<'a>(
    thread: &mut Thread<'a>,
    source: &Reunited<'a>,
    outputs: &Outputs<'a>,
) -> Result<(), Rejection> {
    let tree = Tree::of(source.records.iter().copied());
    if let Some(file) = source.own() {
        let fault = tree.fault.filter(|it| source.file(it.record).handle == file.handle);
        let faults = [foreign_record(file), second_session(file), fault.map(broken_chain)];
        // A record of an unknown type breaks the chain after it too, and is the better reason.
        if let Some((offset, reason)) = faults.into_iter().flatten().min_by_key(|(offset, _)| *offset) {
            return Err(Rejection { file: file.handle, offset, reason });
        }
    }
    thread.describe(source.records.iter().copied());
    thread.title = last_title(&source.records).or(thread.title.take());

    let mut commands = Commands::default();
    for node in &tree.nodes {
        let first = node.records[0];
        let mut turns = joined_pieces(source, node, outputs);
        commands.sort_out(first, &mut turns, &mut thread.turns);
        let counted = response(node);
        for mut turn in turns {
            (turn.abandoned, turn.copied) = (node.abandoned, turns::is_copy(first));
            turn.response = counted.as_ref().map(|counted| counted.key);
            match thread.turns.last_mut() {
                Some(last) if thread.kind == Kind::Subagent && continues(last, &turn) => {
                    last.pieces.append(&mut turn.pieces);
                }
                _ => thread.turns.push(turn),
            }
        }
        thread.responses.extend(counted);
    }
    thread.turns.retain(|turn| !turns::is_blank(turn));
    thread.mark_imported(Record::is_imported);
    Ok(())
}

fn foreign_record(file: &File<'_>) -> Option<(u64, String)> {
    file.records.iter().find_map(|record| {
        let state = record.states().find(|state| state.name == record::FOREIGN)?;
        Some((record.offset, state.value.clone()?))
    })
}

fn second_session(file: &File<'_>) -> Option<(u64, String)> {
    let mut ids = file.records.iter().filter_map(|it| Some((it.offset, it.sessions().next()?.id.as_ref()?)));
    let (_, first) = ids.next()?;
    let (offset, _) = ids.find(|(_, id)| *id != first)?;
    Some((offset, "the file holds records of more than one session".to_owned()))
}

fn broken_chain(Fault { record, is_cycle }: Fault<'_>) -> (u64, String) {
    let cause = if is_cycle { "the records' parents form a cycle" } else { "a record's parent is missing" };
    (record.offset, format!("broken chain: {cause}"))
}

/// The client takes the last title, whoever wrote it and on whichever branch.
fn last_title(records: &[&Record]) -> Option<String> {
    let mut events = records.iter().flat_map(|record| &record.events).rev();
    events.find_map(|event| if let Event::Title(title) = event { Some(title.text.clone()) } else { None })
}

/// The turns of the records that share a uuid, which are pieces of one message.
fn joined_pieces<'a>(source: &Reunited<'a>, node: &Node<'a>, outputs: &Outputs<'a>) -> Vec<Turn<'a>> {
    let turns_of = |record: &'a Record| turns::of(source.file(record), record, &record.events, outputs);
    let mut turns = turns_of(node.records[0]);
    for mut piece in node.records[1..].iter().copied().flat_map(turns_of) {
        // A prompt may be followed by its context, so the turn to join is one of the last two.
        match turns.iter_mut().rev().take(2).find(|turn| turn.role == piece.role) {
            Some(turn) => turn.pieces.append(&mut piece.pieces),
            None => turns.push(piece),
        }
    }
    turns
}

/// A message's tokens are those of its last piece that has any, and its model is that of the first.
fn response(node: &Node<'_>) -> Option<Counted> {
    let with_message = node.records.iter().rev().filter(|record| record.messages().next().is_some());
    let mut counted =
        with_message.flat_map(|it| it.responses().map(|response| turns::counted(it, response))).next()?;
    counted.time = node.records.iter().filter_map(|record| record.time).max();
    let mut messages = node.records.iter().flat_map(|record| record.messages());
    counted.response.recorded_model = messages.find_map(|message| message.model.clone());
    Some(counted)
}

/// In a journal, each call of a response follows it in a record of its own.
fn continues(last: &Turn<'_>, next: &Turn<'_>) -> bool {
    (last.role, next.role) == (Role::Assistant, Role::Assistant)
        && last.abandoned == next.abandoned
        && next.response.is_none()
        && next.pieces[0].message.calls().next().is_some()
}

/// Tells slash commands from prompts, where the client writes a command both as itself and as a user record.
#[derive(Default)]
struct Commands {
    /// The latest prompt, if it looks like a command and has no reply yet, with its place among the turns.
    unanswered: Option<(Key, usize)>,
    /// The command that was sent to the model, until the user record that holds its expansion.
    unexpanded: Option<Key>,
}

impl Commands {
    /// Corrects the roles in the `own` turns of `record`, and in the `earlier` ones.
    fn sort_out<'a>(&mut self, record: &Record, own: &mut Vec<Turn<'a>>, earlier: &mut [Turn<'a>]) {
        let echo = record.links().find_map(|link| if let Link::Echo(key) = link { Some(*key) } else { None });
        let phase = record.states().find(|it| it.name == system::COMMAND).and_then(|it| it.value.as_deref());
        let same_prompt = self.unanswered.filter(|(key, _)| Some(*key) == echo).map(|(_, at)| at);
        match (phase, own.iter().position(|turn| turn.role == Role::User)) {
            (Some(system::SENT_TO_MODEL), _) if same_prompt.is_some() => {
                own.clear();
                self.unanswered = None;
            }
            (Some(system::SENT_TO_MODEL), _) => *self = Self { unanswered: None, unexpanded: echo },
            (Some(system::RESULT), _) => {
                if let Some(turn) = same_prompt.and_then(|at| earlier.get_mut(at)) {
                    turn.role = Role::Context;
                }
            }
            (_, Some(at)) => match self.unexpanded.take() {
                Some(command) if Some(command) == echo => drop(own.remove(at)),
                Some(_) => own[at].role = Role::Context,
                None => self.unanswered = echo.map(|key| (key, earlier.len() + at)),
            },
            _ if own.iter().any(|turn| turn.role == Role::Assistant) => *self = Self::default(),
            _ => {}
        }
    }
}

//! Joins the records of one tree into a thread's turns, and lays claim to their responses.

use annals_model::event::Record;
use annals_model::thread::{Piece, Thread, Turn};
use rustc_hash::FxHashSet;

use super::branch::Tree;
use super::messages::SERVED_MODEL;
use super::side_files::SideFiles;
use super::usage;
use crate::kit::turns::is_copy;
use crate::kit::*;

/// Fills `thread` from `records`, which are those of `source` that belong to it.
pub(super) fn fill<'a>(
    thread: &mut Thread<'a>,
    source: &Reunited<'a>,
    records: &[&'a Record],
    side: &SideFiles<'a>,
) {
    thread.describe(records.iter().copied());
    thread.responses.extend(records.iter().flat_map(|record| usage::counted(record)));
    let served = records.iter().flat_map(|record| record.states()).filter(|state| state.name == SERVED_MODEL);
    thread.response_models.extend(served.filter_map(|state| state.value.clone()));

    let nodes = Tree::new(records.iter().copied()).branches();
    // A fork may mark only the model's lines as copies, but it copies all that came before them.
    let last_copy = nodes.iter().rposition(|(node, _)| is_copy(node));
    let mut shown_responses = FxHashSet::default();
    for (at, (record, abandoned)) in nodes.into_iter().enumerate() {
        for message in record.messages() {
            let mut turn = Turn {
                abandoned,
                copied: Some(at) <= last_copy,
                ..Turn::new(Piece::new(source.file(record), record, message))
            };
            if message.slot == 0 {
                turn.pieces.extend(side.completing(record));
            }
            match thread.turns.last_mut() {
                Some(last) if continues(last, &turn) => last.pieces.append(&mut turn.pieces),
                _ => {
                    // Results can come between a response's lines, and its tokens belong on one of the parts.
                    let is_counted = record.responses().next().is_some();
                    turn.response = message.id.filter(|&key| is_counted && shown_responses.insert(key));
                    thread.turns.push(turn);
                }
            }
        }
    }
}

/// The same for a `file` that has no others around it.
pub(crate) fn fill_alone<'a>(thread: &mut Thread<'a>, file: &File<'a>, records: &[&'a Record]) {
    fill(thread, &Reunited::alone(file), records, &SideFiles::new(&[], &Related::new()));
}

/// A response is written one block a line.
fn continues(last: &Turn<'_>, next: &Turn<'_>) -> bool {
    let id = |turn: &Turn<'_>| turn.pieces[0].message.id.filter(|_| turn.role == Role::Assistant);
    id(next).is_some() && id(next) == id(last) && last.abandoned == next.abandoned
}

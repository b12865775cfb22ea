//! A chat that is one document. Its first record is the whole of it, and each further one a message.

use annals_model::event::{Millis, Record};
use annals_model::thread::{Joining, Kind, Piece, Thread, Turn};

use super::images;
use crate::kit::export::{self, Item};
use crate::kit::tree::Tree;
use crate::kit::*;

/// All exports of a chat have one name, so the store keeps only what differs between them.
pub(super) const PATHS: &[&str] = &["*/{session}.json"];

/// What the profiles of chat services share.
pub(super) const SERVICE: Profile =
    Profile { has_projects: false, shape: Shape::Own(assemble), ..Profile::USUAL };

pub(super) fn item(id: &str, updated: Option<Millis>, images: Vec<String>) -> Item {
    let session = export::session(id);
    Item { path: format!("{}/{session}.json", export::moment(updated)), session, images }
}

/// Notes what the document says of the whole chat. `leaf` is the message that was last shown.
pub(super) fn describe(title: Option<String>, leaf: Option<&str>, out: &mut Parsed) {
    title.into_iter().for_each(|it| out.title(it, TitleOrigin::Generated));
    leaf.into_iter().for_each(|it| out.link(Link::Head(Key::of(it))));
}

/// The note of files whose content the export lacks.
pub(super) fn attachments(names: impl Iterator<Item = String>) -> Option<Block> {
    names.reduce(|all, name| all + ", " + &name).map(|names| Block::text(format!("Attached: {names}")))
}

fn assemble<'a>(group: &str, files: &[File<'a>], _: &Related<'a>) -> Assembly<'a> {
    let (images, files) = images::apart(files);
    let mut thread = Thread::new(group, Kind::Chat);
    for file in &files {
        let Some((whole, messages)) = file.records.split_first() else { continue };
        thread.describe(file.records);
        let mut previous = None;
        for node in Tree::of(ending_at_leaf(whole, messages)).nodes {
            let record = node.records[0];
            let follows = record.parent.is_some() && record.parent == previous;
            for turn in images::turns(file, record, &images) {
                add(&mut thread.turns, Turn { abandoned: node.abandoned, ..turn }, follows);
            }
            previous = record.id;
        }
    }
    let threads = Vec::from_iter((!thread.turns.is_empty()).then_some(thread));
    Assembly { threads, ..Assembly::default() }
}

/// The messages of a tree by their time, and the leaf last. Those of a list keep their order.
fn ending_at_leaf<'a>(whole: &Record, messages: &'a [Record]) -> Vec<&'a Record> {
    let leaf = whole.links().find_map(|link| if let Link::Head(it) = link { Some(*it) } else { None });
    let mut messages = Vec::from_iter(messages);
    if messages.iter().any(|it| it.id.is_some()) {
        messages.sort_by_key(|it| (it.id.is_some() && it.id == leaf, it.time));
    }
    messages
}

/// A tool may answer in several messages, of which each `follows` the last and only the first names the call.
fn add<'a>(turns: &mut Vec<Turn<'a>>, turn: Turn<'a>, follows: bool) {
    let continues =
        |last: &&mut Turn<'a>| follows && turn.role == Role::Tool && last.abandoned == turn.abandoned;
    if let Some(last) = turns.last_mut().filter(continues)
        && let Some(call) = last.pieces[0].message.results().next().map(|it| it.id)
        && turn.pieces[0].message.results().all(|it| Some(it.id) == turn.pieces[0].record.parent)
    {
        last.pieces.extend(turn.pieces.into_iter().map(|it| Piece { joining: Joining::Step(call), ..it }));
    } else {
        turns.push(turn);
    }
}

//! A session whose messages are one row each, in the order of their times.

use annals_model::event::{Key, Link};
use annals_model::thread::{Assembly, File, Kind, Thread};
use rustc_hash::{FxHashMap, FxHashSet};

use super::versions::{Version, Versions, message_turns};
use crate::kit::{totals, turns};

/// A row's versions, and the place in the journal of the last thing that happened to it.
#[derive(Default)]
struct Life<'a> {
    versions: Versions<'a>,
    end: usize,
}

/// Assembles the rows of one session. Only the records of messages have an id.
pub(crate) fn session<'a>(group: &str, files: &[File<'a>]) -> Assembly<'a> {
    let records = || files.iter().flat_map(|file| file.records);
    let parent = records().flat_map(|it| it.sessions()).find_map(|it| it.parent.clone());
    let mut thread = Thread::new(group, if parent.is_some() { Kind::Subagent } else { Kind::Chat });
    thread.parent = parent;
    thread.describe(records());
    append_messages(&mut thread, files);
    for record in records() {
        let responses = record.responses().filter(|it| !totals::is_total(it));
        thread.responses.extend(responses.map(|response| turns::counted(record, response)));
    }
    totals::count(&mut thread, records());
    let is_empty = thread.turns.is_empty() && thread.responses.is_empty();
    Assembly { threads: Vec::from_iter((!is_empty).then_some(thread)), ..Assembly::default() }
}

fn append_messages<'a>(thread: &mut Thread<'a>, files: &[File<'a>]) {
    let (mut rows, mut places, mut last_written) = (Vec::<Life<'a>>::new(), FxHashMap::default(), 0);
    let records = files.iter().flat_map(|file| file.records.iter().map(move |record| (file, record)));
    for (at, (file, record)) in records.enumerate() {
        let Some(id) = record.id else { continue };
        let place = *places.entry(id).or_insert(rows.len());
        rows.resize_with(rows.len().max(place + 1), Life::default);
        rows[place].end = at;
        if record.links().any(|link| *link == Link::Deleted) {
            rows[place].versions.deleted = true;
        } else {
            rows[place].versions.push(Version::of(file, record));
            last_written = at;
        }
    }
    let time = |row: &Life<'a>| row.versions.last().and_then(|version| version.record.time);
    let content = |row: &Life<'a>| {
        (time(row), row.versions.pieces().fold(Key::default(), |key, it| key.and_number(it.message.digest.0)))
    };
    // A client may write a conversation again, into new rows.
    let mut seen = FxHashSet::from_iter(rows.iter().filter(|row| !row.versions.deleted).map(content));
    let is_deleted_whole = seen.is_empty();
    rows.reverse();
    rows.retain(|row| !row.versions.deleted || seen.insert(content(row)));
    rows.reverse();
    rows.sort_by_key(time);
    for Life { versions, end } in &rows {
        let is_taken_back = versions.deleted && !(is_deleted_whole && *end > last_written);
        let mut own = message_turns(versions.pieces().collect(), versions.superseded(), |it| it.message.role);
        own.iter_mut().for_each(|turn| turn.abandoned |= is_taken_back);
        thread.turns.append(&mut own);
    }
}

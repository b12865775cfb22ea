//! The shared ways in which records make a conversation. Database rows have theirs in [`crate::rows`].

use annals_model::event::{Key, Link, Millis, Record};
use annals_model::thread::{Assembly, Counted, File, Kind, Piece, Rejection, Thread, Turn};
use rustc_hash::{FxHashMap, FxHashSet};

use super::strays::{Reunited, opens_file};
use super::totals;
use super::tree::Tree;

/// Assembles a session that is one file, whose last record ends the active branch.
///
/// Of several copies, the one that got furthest is read, with the records that lie in other sessions' files.
/// A file without messages lies beside it, and may describe it and hold its totals.
pub(crate) fn session<'a>(group: &str, parent: Option<&str>, files: &[File<'a>]) -> Assembly<'a> {
    let mut assembly = Assembly::default();
    let progress = |file: &File<'a>| (file.records.iter().filter_map(|it| it.time).max(), file.records.len());
    let (copies, mut files): (Vec<File<'a>>, Vec<_>) = files.iter().copied().partition(opens_file);
    let has_messages = |file: &File<'a>| file.records.iter().any(|it| it.messages().next().is_some());
    let has_transcript = copies.iter().any(has_messages);
    let (beside, copies): (Vec<_>, Vec<_>) =
        copies.into_iter().partition(|it| has_transcript && !has_messages(it));
    files.extend(copies.into_iter().max_by_key(progress));
    let Some(source) = Reunited::of(files, opens_file) else { return assembly };
    let file = source.files[0];
    let header = file.records.iter().find_map(|record| Some((record.time, record.sessions().next()?)));
    let (started, session) = header.unzip();
    let mut thread = Thread::new(group, Kind::Chat);
    let records = || source.records.iter().copied().chain(beside.iter().flat_map(|file| file.records));
    thread.describe(records());
    thread.native_id = session.and_then(|it| it.id.as_deref()).unwrap_or(group).to_owned();
    thread.parent = parent.or_else(|| session?.parent.as_deref()).map(str::to_owned);
    thread.forked_from = session.and_then(|it| it.forked_from.clone());
    // The records that a fork takes over keep their times.
    let forked_at = started.flatten().filter(|_| thread.forked_from.is_some());
    append_tree(&mut thread, &source, forked_at);
    totals::count(&mut thread, records());
    if thread.parent.is_some() {
        thread.kind = Kind::Subagent;
        thread.forked_from.take_if(|_| !thread.turns.iter().any(|turn| turn.copied));
    }

    if !thread.turns.is_empty() || !thread.responses.is_empty() {
        assembly.threads.push(thread);
    } else if !file.records.is_empty() && session.is_none() {
        let reason = "no session header and no message".to_owned();
        assembly.rejections.push(Rejection { file: file.handle, offset: 0, reason });
    }
    assembly
}

/// Adds every branch. Records from before `forked_at` are copies.
pub(crate) fn append_tree<'a>(thread: &mut Thread<'a>, source: &Reunited<'a>, forked_at: Option<Millis>) {
    for mut node in Tree::of(source.records.iter().copied()).nodes {
        // Ids can be short, so only an equal record under the same id is a repeat.
        node.records.dedup_by_key(|record| (record.time, &record.events));
        let first = thread.turns.len();
        node.records.iter().for_each(|record| append(thread, source.file(record), record, forked_at));
        thread.turns[first..].iter_mut().for_each(|turn| turn.abandoned = node.abandoned);
    }
}

/// Adds a record's messages as turns, and its responses, the last of which belongs to the first message.
fn append<'a>(thread: &mut Thread<'a>, file: &File<'a>, record: &'a Record, forked_at: Option<Millis>) {
    let copy = record.time.is_some() && record.time < forked_at;
    let mut key = None;
    for response in record.responses().filter(|it| !totals::is_total(it)) {
        key = response.key.filter(|_| response.usage.total() > 0);
        match key {
            Some(key) => {
                thread.responses.push(Counted { key, time: record.time, copy, response: response.clone() })
            }
            None => thread.response_models.extend(response.served_model.clone()),
        }
    }
    let turn =
        |message| Turn { copied: copy, response: key.take(), ..Turn::new(Piece::new(file, record, message)) };
    thread.turns.extend(record.messages().map(turn));
}

/// Makes `thread` the fork or subagent that `records` say it is. A header names the call with [`Link::PartOf`].
pub(crate) fn relate<'r>(thread: &mut Thread<'_>, records: impl IntoIterator<Item = &'r Record>) {
    for record in records {
        let Some(session) = record.sessions().next() else { continue };
        thread.forked_from = thread.forked_from.take().or_else(|| session.forked_from.clone());
        if thread.parent.is_none() && session.parent.is_some() {
            (thread.kind, thread.parent) = (Kind::Subagent, session.parent.clone());
            thread.started_by =
                record.links().find_map(|it| if let Link::PartOf(call) = it { Some(*call) } else { None });
        }
    }
}

/// Moves each result that was written before its call to just after that call, and onto its branch.
pub(super) fn results_after_calls(turns: &mut Vec<Turn<'_>>) {
    let unnamed = Key::of("");
    let (mut called, mut early) = (FxHashSet::default(), FxHashMap::<Key, Vec<usize>>::default());
    let mut moves = FxHashMap::default();
    for (at, turn) in turns.iter().enumerate() {
        let mut has_calls = false;
        for call in turn.pieces.iter().flat_map(|piece| piece.message.calls()) {
            has_calls = true;
            called.insert(call.id);
            moves.extend(early.remove(&call.id).into_iter().flatten().map(|result| (result, at)));
        }
        let results =
            turn.pieces.iter().flat_map(|piece| piece.message.results().map(|it| piece.call_of(it)));
        for call in results.filter(|call| !has_calls && *call != unnamed && !called.contains(call)) {
            early.entry(call).or_default().push(at);
        }
    }
    if moves.is_empty() {
        return;
    }
    moves.iter().for_each(|(&result, &call)| turns[result].abandoned = turns[call].abandoned);
    let mut placed: Vec<_> = turns.drain(..).enumerate().collect();
    placed.sort_by_key(|(at, _)| moves.get(at).map_or((*at, false), |call| (*call, true)));
    turns.extend(placed.into_iter().map(|(_, turn)| turn));
}

/// All messages in reading order, with whether each is abandoned.
///
/// One that only an older list has follows the active message that it followed there. The `rest` come last.
pub(crate) fn weave(active: &[Key], older: Vec<&[Key]>, rest: impl Iterator<Item = Key>) -> Vec<(Key, bool)> {
    let on_branch: FxHashSet<_> = active.iter().copied().collect();
    let mut placed = on_branch.clone();
    let mut after: FxHashMap<Option<Key>, Vec<Key>> = FxHashMap::default();
    for list in older {
        let mut anchor = None;
        for &id in list {
            if on_branch.contains(&id) {
                anchor = Some(id);
            } else if placed.insert(id) {
                after.entry(anchor).or_default().push(id);
            }
        }
    }
    let mut woven = Vec::new();
    for anchor in std::iter::once(None).chain(active.iter().copied().map(Some)) {
        woven.extend(anchor.map(|id| (id, false)));
        woven.extend(after.remove(&anchor).into_iter().flatten().map(|id| (id, true)));
    }
    woven.extend(rest.filter(|id| placed.insert(*id)).map(|id| (id, true)));
    woven
}

//! Keeps what only an earlier version of a file holds.

use annals_model::event::{Event, Key, Record, ResponseKind};
use annals_model::thread::{Counted, Joining, Kind, Piece, Thread, Turn};
use rustc_hash::{FxHashMap, FxHashSet};

use super::placement::identity;

/// Adds the conversations, messages and responses of `earlier` that `threads` lacks.
pub(super) fn merge<'a>(threads: &mut Vec<Thread<'a>>, earlier: Vec<Thread<'a>>) {
    for old in earlier {
        match threads.iter_mut().find(|thread| thread.identity == old.identity) {
            None => threads.push(old),
            Some(thread) if thread.kind == old.kind => merge_thread(thread, old),
            // A transcript beats the prompt log that stands in for it.
            Some(thread) if thread.kind == Kind::PromptLog => *thread = old,
            Some(_) => {}
        }
    }
}

/// Whether `start` holds the first of `records`, and nothing else.
pub(super) fn starts_with(records: &[Record], start: &[Record]) -> bool {
    let is_same = |(a, b): (&Record, &Record)| {
        (a.offset, a.length, a.time, a.id) == (b.offset, b.length, b.time, b.id)
            && a.messages().eq(b.messages())
            && a.responses().eq(b.responses())
    };
    start.len() <= records.len() && records.iter().zip(start).all(is_same)
}

/// Whether the `later` version of a document says all that the `earlier` one did, in the same order.
pub(crate) fn is_outgrown(earlier: &[Record], later: &[Record]) -> bool {
    fn events(records: &[Record]) -> impl Iterator<Item = (Option<Key>, &Event)> {
        records.iter().flat_map(|record| record.events.iter().map(|event| (record.id, event)))
    }
    let says = |new: &Event, old: &Event| match (new, old) {
        (Event::Response(new), Event::Response(old)) if old.kind == ResponseKind::SessionTotal => {
            (new.kind, new.key) == (old.kind, old.key)
                && new.usage.output >= old.usage.output
                && (old.recorded_model.is_none() || new.recorded_model == old.recorded_model)
        }
        _ => new == old,
    };
    let mut later = events(later);
    events(earlier).all(|(id, old)| later.any(|(own, new)| own == id && says(new, old)))
}

/// Drops the responses with `keys` from the threads that a longer version counts again.
///
/// A response's key can depend on later records, so the longer version's are the ones to keep.
pub(super) fn drop_recounted(threads: &mut [Thread<'_>], longer: &[Thread<'_>], keys: &FxHashSet<Key>) {
    for thread in threads {
        if let Some(longer) =
            longer.iter().find(|it| (&it.identity, it.kind) == (&thread.identity, thread.kind))
        {
            let kept: FxHashSet<_> = longer.responses.iter().map(|it| it.key).collect();
            thread.responses.retain(|it| kept.contains(&it.key) || !keys.contains(&it.key));
        }
    }
}

fn merge_thread<'a>(thread: &mut Thread<'a>, old: Thread<'a>) {
    let pieces = thread.turns.iter().enumerate().flat_map(|(at, turn)| {
        turn.pieces.iter().flat_map(move |it| [(identity(it), at), (it.message.digest, at)])
    });
    // An upgrade may give ids to records that had none, so those are known by their content alone.
    let key = |it: &Piece<'_>| {
        if it.record.id.or(it.message.id).is_some() { identity(it) } else { it.message.digest }
    };
    let places: FxHashMap<Key, usize> = pieces.collect();
    // Each lost turn goes after the last one that both versions have.
    let mut lost: Vec<(usize, Turn<'a>)> = Vec::new();
    let mut next = 0;
    for mut turn in old.turns {
        turn.pieces.retain(|piece| places.get(&key(piece)).inspect(|&&at| next = at + 1).is_none());
        if let Some(first) = turn.pieces.first_mut() {
            first.joining = Joining::Append;
            lost.push((next, Turn { abandoned: true, ..turn }));
        }
    }
    if !lost.is_empty() {
        lost.extend(std::mem::take(&mut thread.turns).into_iter().enumerate());
        lost.sort_by_key(|(at, _)| *at);
        thread.turns = lost.into_iter().map(|(_, turn)| turn).collect();
    }
    let mixed = totals_of_other_models(thread, &old.responses);
    let counted: FxHashMap<Key, u64> =
        thread.responses.iter().map(|it| (it.key, it.response.usage.output)).collect();
    for lost in old.responses.into_iter().filter(|it| counted.get(&it.key) < Some(&it.response.usage.output))
    {
        if !counted.contains_key(&lost.key) {
            take_out_of_deleted(&mut thread.responses, &lost);
        }
        thread.responses.push(lost);
    }
    for (key, model) in mixed {
        thread
            .responses
            .iter_mut()
            .filter(|it| it.key == key)
            .for_each(|it| it.response.recorded_model = None);
        if !thread.recorded_models.contains(&model) {
            thread.recorded_models.insert(0, model);
        }
    }
    thread.project = thread.project.take().or(old.project);
    thread.mounts.extend(old.mounts);
    thread.title = thread.title.take().or(old.title);
}

/// A session's total names only the model that was selected last. These had tokens under another, whose share is unknown.
fn totals_of_other_models(thread: &Thread<'_>, earlier: &[Counted]) -> Vec<(Key, String)> {
    let has_changed = |old: &&Counted| {
        let is_other =
            |it: &Counted| it.key == old.key && it.response.recorded_model != old.response.recorded_model;
        old.response.kind == ResponseKind::SessionTotal && thread.responses.iter().any(is_other)
    };
    earlier
        .iter()
        .filter(has_changed)
        .filter_map(|it| Some((it.key, it.response.recorded_model.clone()?)))
        .collect()
}

/// A deleted response that is known after all counts by itself, and so no longer in the client's next sum of such.
fn take_out_of_deleted(responses: &mut [Counted], deleted: &Counted) {
    let sums = responses.iter_mut().filter(|it| it.response.kind == ResponseKind::DeletedTotal);
    if let Some(Counted { response: sum, .. }) =
        sums.filter(|it| it.time > deleted.time).min_by_key(|it| it.time)
    {
        sum.subtract(&deleted.response);
    }
}

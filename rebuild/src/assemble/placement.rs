//! Gives a thread's messages their ids and times.

use annals_ingest::event::{Key, Millis};
use annals_ingest::thread::{Counted, Piece, Thread, Turn};
use rustc_hash::FxHashMap;

use crate::MessageId;

/// The same for every copy of a piece, in any file.
pub(crate) fn identity(piece: &Piece<'_>) -> Key {
    let id = |id: Option<Key>| id.unwrap_or_default().0;
    piece.message.digest.and_number(id(piece.record.id)).and_number(id(piece.message.id))
}

/// The id of each turn. It stays the same as the conversation grows.
pub(crate) fn message_ids(thread: &Thread<'_>) -> Vec<MessageId> {
    let mut seen: FxHashMap<Key, u64> = FxHashMap::default();
    let id = |turn: &Turn<'_>| {
        let key = turn.pieces.first().map(identity).unwrap_or_default();
        let count = seen.entry(key).or_default();
        *count += 1;
        crate::Id(key.and_number(*count).0)
    };
    thread.turns.iter().map(id).collect()
}

pub(crate) fn time_of(turn: &Turn<'_>) -> Option<Millis> {
    turn.pieces.iter().find_map(|piece| piece.record.time)
}

/// The thread's responses in order, each once, with its first time and its largest output.
pub(crate) fn distinct_responses(thread: &Thread<'_>) -> Vec<Counted> {
    let mut responses: Vec<Counted> = Vec::new();
    let mut places = FxHashMap::default();
    for counted in &thread.responses {
        let at = *places.entry(counted.key).or_insert(responses.len());
        match responses.get_mut(at) {
            None => responses.push(counted.clone()),
            Some(known) => {
                known.time = known.time.into_iter().chain(counted.time).min();
                known.copy &= counted.copy;
                if counted.response.usage.output > known.response.usage.output {
                    known.response.clone_from(&counted.response);
                }
            }
        }
    }
    responses
}

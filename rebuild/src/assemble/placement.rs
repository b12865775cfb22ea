//! Gives a thread's messages their ids and times.

use annals_model::MessageId;
use annals_model::event::{Key, Millis, Record, Response};
use annals_model::thread::{Counted, Piece, Thread, Turn};
use rustc_hash::{FxBuildHasher, FxHashMap};

/// The same for every copy of a piece, in any file.
pub fn identity(piece: &Piece<'_>) -> Key {
    let id = |id: Option<Key>| id.unwrap_or_default().0;
    piece.message.digest.and_number(id(piece.record.id)).and_number(id(piece.message.id))
}

/// The id of each turn. It stays the same as the conversation grows.
pub fn message_ids(thread: &Thread<'_>) -> Vec<MessageId> {
    let mut seen = FxHashMap::<Key, u64>::with_capacity_and_hasher(thread.turns.len(), FxBuildHasher);
    let id = |turn: &Turn<'_>| {
        let key = turn.pieces.first().map(identity).unwrap_or_default();
        let count = seen.entry(key).or_default();
        *count += 1;
        annals_model::Id(key.and_number(*count).0)
    };
    thread.turns.iter().map(id).collect()
}

/// Stands for all the thread's messages, wherever their bytes lie.
pub fn content_digest(thread: &Thread<'_>) -> Key {
    thread.turns.iter().fold(Key::default(), |digest, turn| {
        let digest = digest.and([turn.role as u8, turn.abandoned.into(), turn.copied.into()]);
        let digest = turn.time.map_or(digest, |time| digest.and(time.0.to_le_bytes()));
        turn.pieces.iter().fold(digest, |digest, piece| {
            let Record { time, length, .. } = *piece.record;
            let outcomes = piece.message.results().map(|it| (it.failed, it.exit_code.unwrap_or(-1)));
            // The length stands in for what no event holds, such as a result's status.
            let facts = [identity(piece).0, time.unwrap_or_default().0.cast_unsigned(), length.into()];
            let digest = facts.into_iter().fold(digest, Key::and_number);
            outcomes
                .fold(digest, |digest, (failed, code)| digest.and([failed.into()]).and(code.to_le_bytes()))
        })
    })
}

pub fn time_of(turn: &Turn<'_>) -> Option<Millis> {
    turn.time.or_else(|| turn.pieces.iter().find_map(|piece| piece.record.time))
}

/// A response, with the best claim that any of its copies in a thread has.
pub struct Distinct<'a> {
    pub key: Key,
    pub time: Option<Millis>,
    pub copy: bool,
    pub response: &'a Response,
}

/// The thread's responses in order, each once, with its first time and its largest output.
pub fn distinct_responses<'a>(thread: &'a Thread<'_>) -> Vec<Distinct<'a>> {
    let mut responses: Vec<Distinct<'a>> = Vec::new();
    let mut places = FxHashMap::with_capacity_and_hasher(thread.responses.len(), FxBuildHasher);
    for &Counted { key, time, copy, ref response } in &thread.responses {
        let at = *places.entry(key).or_insert(responses.len());
        match responses.get_mut(at) {
            None => responses.push(Distinct { key, time, copy, response }),
            Some(known) => {
                known.time = known.time.into_iter().chain(time).min();
                known.copy &= copy;
                if response.usage.output > known.response.usage.output {
                    known.response = response;
                }
            }
        }
    }
    responses
}

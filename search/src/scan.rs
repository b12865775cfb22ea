//! Reads the stored text of every entry, for questions that no token answers.

use std::path::Path;

use annals_model::event::{Millis, Role};
use rayon::prelude::*;
use tantivy::{DocId, TantivyDocument};

use super::schema::Traits;
use super::segment::Segment;
use super::{Part, schema};

/// Neighbours share a compressed block, so a thread takes this many at a time.
pub(crate) const STRETCH: usize = 2048;

/// What is kept of an [`Entry`](crate::Entry).
#[derive(Clone, Copy)]
pub struct Stored<'a> {
    pub conversation: u64,
    pub message: u64,
    pub role: Role,
    pub time: Option<Millis>,
    pub text: &'a str,
    pub shape: &'a [u8],
}

/// All that `look` finds in any entry, in no order.
pub fn scan<T: Send>(folder: &Path, look: impl Fn(Stored<'_>) -> Vec<T> + Sync) -> tantivy::Result<Vec<T>> {
    let segments = Segment::open_all(folder)?;
    let wanted = Vec::from_iter(segments.iter().map(|it| entries(it, |traits| traits.part() != Part::Name)));
    look_through_all(&segments, &wanted, STRETCH, look)
}

/// The same for the entries that are `wanted` of each segment. A thread takes `stretch` of them at a time.
pub(crate) fn look_through_all<T: Send>(
    segments: &[Segment],
    wanted: &[Vec<(u64, DocId)>],
    stretch: usize,
    look: impl Fn(Stored<'_>) -> Vec<T> + Sync,
) -> tantivy::Result<Vec<T>> {
    let stretches = segments
        .iter()
        .zip(wanted)
        .flat_map(|(segment, all)| all.chunks(stretch).map(move |it| (segment, it)));
    let anywhere = |_: DocId, stored: Stored<'_>| look(stored);
    let found =
        Vec::from_iter(stretches).into_par_iter().map(|(segment, it)| look_through(segment, it, &anywhere));
    Ok(found.collect::<tantivy::Result<Vec<_>>>()?.into_iter().flatten().collect())
}

pub(crate) fn look_through<T>(
    segment: &Segment,
    entries: &[(u64, DocId)],
    look: &impl Fn(DocId, Stored<'_>) -> Vec<T>,
) -> tantivy::Result<Vec<T>> {
    let (store, mut found) = (segment.reader.get_store_reader(1)?, Vec::new());
    for &(conversation, entry) in entries {
        let (document, facts): (TantivyDocument, _) = (store.get(entry)?, segment.facts(conversation, entry));
        let (text, shape) = (schema::text_of(&document), schema::shape_of(&document));
        let (message, role, time) = (facts.message, facts.traits.role(), facts.time);
        found.extend(look(entry, Stored { conversation, message, role, time, text, shape }));
    }
    Ok(found)
}

/// Each entry of the bundles that start with one that is `wanted`, with its conversation.
pub(crate) fn entries(segment: &Segment, wanted: fn(Traits) -> bool) -> Vec<(u64, DocId)> {
    let starts = |traits: Traits| !traits.follows() && wanted(traits);
    let firsts = segment.reader.doc_ids_alive().filter(|&entry| starts(segment.traits(entry)));
    let bundles = firsts.map(|first| (segment.conversation(first), first));
    bundles
        .flat_map(|(conversation, first)| segment.bundle(first).map(move |entry| (conversation, entry)))
        .collect()
}

//! What a pack holds, without any text or path. Sync is a union of these items, and never of pack names.

use std::collections::BTreeSet;

use annals_model::hash::Item;
use annals_store::{Capture, CaptureId, Hash, Manifest, StoredTombstone};
use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};

pub(crate) type Items = FxHashSet<Item>;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Contents {
    pub chunks: Vec<Item>,
    pub captures: Vec<Link>,
    pub tombstones: Vec<Item>,
    /// Of the captures. Format 1 did not tell.
    #[serde(default)]
    pub sources: BTreeSet<String>,
}

/// A capture, and what reading it needs.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Link {
    /// Unlike the id, it covers the parts: an erasure stores captures again from other chunks.
    pub item: Item,
    pub id: CaptureId,
    pub previous: Option<CaptureId>,
    pub chunks: Vec<Item>,
}

impl Contents {
    pub(crate) fn of(manifest: &Manifest) -> Self {
        let chunks = manifest.frames.iter().flat_map(|frame| &frame.chunks);
        let captures = manifest.files.iter().flat_map(|it| {
            let key = it.file.key();
            it.captures.iter().map(move |capture| {
                let (id, chunks) = (capture.id(key), capture.chunks().map(chunk_item).collect());
                Link { item: capture_item(id, capture), id, previous: capture.previous, chunks }
            })
        });
        Self {
            chunks: chunks.map(|(chunk, _)| chunk_item(*chunk)).collect(),
            captures: captures.collect(),
            tombstones: manifest.tombstones.iter().map(tombstone_item).collect(),
            sources: manifest.files.iter().map(|it| it.file.source.clone()).collect(),
        }
    }

    /// Chunks first, in the pack's order.
    pub(crate) fn items(&self) -> impl Iterator<Item = Item> {
        let captures = self.captures.iter().map(|link| link.item);
        self.chunks.iter().copied().chain(captures).chain(self.tombstones.iter().copied())
    }
}

/// How a label names a chunk.
pub fn chunk_item(chunk: Hash) -> Item {
    blake3::Hash::from_bytes(*chunk.as_bytes()).into()
}

pub(crate) fn capture_item(id: CaptureId, capture: &Capture) -> Item {
    Item::of_fields(&[id.as_bytes(), &serde_json::to_vec(&capture.parts).unwrap_or_default()])
}

pub(crate) fn tombstone_item(tombstone: &StoredTombstone) -> Item {
    Item::of(tombstone.json().as_bytes())
}

/// Names the set of all tombstones in `contents`.
pub(crate) fn tombstone_set<'a>(contents: impl Iterator<Item = &'a Contents>) -> Item {
    let all: BTreeSet<_> = contents.flat_map(|it| &it.tombstones).collect();
    Item::of(&all.into_iter().flat_map(|it| *it.as_bytes()).collect::<Vec<_>>())
}

/// The captures of `links` that are not `known`, and whose earlier ones are all known or among them.
///
/// Of two with one id, the first is taken.
pub(crate) fn continuing<'a>(
    known: &FxHashSet<CaptureId>,
    links: impl Iterator<Item = &'a Link>,
) -> Vec<&'a Link> {
    let (mut seen, mut found) = (FxHashSet::default(), Vec::new());
    let mut waiting = FxHashMap::<_, Vec<_>>::default();
    for link in links.filter(|link| !known.contains(&link.id) && seen.insert(link.id)) {
        match link.previous.filter(|previous| !known.contains(previous)) {
            Some(previous) => waiting.entry(previous).or_default().push(link),
            None => found.push(link),
        }
    }
    let mut at = 0;
    while let Some(link) = found.get(at) {
        found.extend(waiting.remove(&link.id).unwrap_or_default());
        at += 1;
    }
    found
}

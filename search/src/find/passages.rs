//! Chooses the entries that show best why a conversation was found.

use std::cmp::Reverse;

use rustc_hash::FxHashSet;

use super::mentions::Mention;
use super::score::{Numbered, Scorer, by_entry};
use crate::Part;
use crate::segment::Segment;

/// What a term is still worth once a passage has shown it.
const SHOWN_AGAIN: f32 = 0.4;
/// A name is short, which would put it before any sentence.
const NAME_WEIGHT: f32 = 0.3;

/// Up to `count` entries of different messages, the best first.
pub(super) fn choose(
    mentions: &[Numbered],
    scorer: &Scorer,
    segments: &[Segment],
    count: usize,
) -> Vec<Mention> {
    let facts = |it: &Mention| segments[it.segment as usize].facts(it.conversation, it.entry);
    let mut entries = Vec::from_iter(by_entry(mentions).map(|entry| (entry, facts(&entry[0].0))));
    // Of equals the last is chosen: the earliest on the active branch.
    entries.sort_by_key(|(_, it)| Reverse((it.traits.abandoned(), it.time, it.message, it.digest)));
    let (mut chosen, mut shown) = (Vec::new(), FxHashSet::default());
    while chosen.len() < count {
        let worth = |it: &Numbered| match (it.0.traits.part(), shown.contains(&it.1)) {
            (Part::Name, true) => 0.0,
            (Part::Name, false) => NAME_WEIGHT * scorer.in_entry(it),
            (_, true) => SHOWN_AGAIN * scorer.in_entry(it),
            (_, false) => scorer.in_entry(it),
        };
        let scored = entries
            .iter()
            .map(|(entry, facts)| (entry.iter().map(worth).sum::<f32>(), *entry, facts.message));
        let Some((_, entry, message)) = scored.filter(|it| it.0 > 0.0).max_by(|a, b| a.0.total_cmp(&b.0))
        else {
            break;
        };
        chosen.push(entry[0].0);
        shown.extend(entry.iter().map(|(_, term)| *term));
        entries.retain(|(_, facts)| facts.message != message);
    }
    chosen
}

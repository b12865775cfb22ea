//! Finds the redacted texts in plain bytes, in one pass however many there are.

use std::ops::Range;
use std::sync::{Mutex, PoisonError};

use annals_store::{Hash, Redaction};
use rustc_hash::FxHashMap;

use super::cut::up_to_cut;
use super::plain::Plain;
use super::text::{ANCHOR, SHORTEST, anchor, check, digest, fold, slow_hash};

#[derive(Default)]
pub(super) struct Known {
    /// By anchor, and in the same order on every machine.
    entries: Vec<Entry>,
    /// Which anchors have an entry.
    anchors: Vec<bool>,
    lengths: Option<(usize, usize)>,
}

struct Entry {
    redaction: Redaction,
    /// What the slow hash said of each digest that passed the check.
    answers: Mutex<FxHashMap<Hash, bool>>,
}

impl Known {
    pub(super) fn new(redactions: &[Redaction]) -> Self {
        let mut redactions =
            Vec::from_iter(redactions.iter().filter(|it| usize::from(it.length) >= SHORTEST));
        redactions.sort_unstable_by_key(|&it| (it.anchor, it));
        redactions.dedup();
        let mut anchors = vec![false; 1 << 16];
        redactions.iter().for_each(|it| anchors[usize::from(it.anchor)] = true);
        let lengths = redactions.iter().map(|it| usize::from(it.length));
        let entries = redactions.iter().map(|&&redaction| Entry { redaction, answers: Mutex::default() });
        Self { entries: entries.collect(), anchors, lengths: lengths.clone().min().zip(lengths.max()) }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    pub(super) fn shortest(&self) -> Option<usize> {
        self.lengths.map(|(shortest, _)| shortest)
    }

    pub(super) fn longest(&self) -> Option<usize> {
        self.lengths.map(|(_, longest)| longest)
    }

    /// Every occurrence, also those that overlap. Of one that starts within an escape, the part after that.
    pub(super) fn find(&self, plain: &Plain<'_>) -> Vec<Range<usize>> {
        let (folded, mut found) = (fold(&plain.bytes), Vec::new());
        let Some(anchors) = self.anchors.first_chunk::<{ 1 << 16 }>() else { return found };
        for (at, window) in folded.array_windows().enumerate() {
            let anchor = anchor(window);
            if anchors[usize::from(anchor)] {
                let first = self.entries.partition_point(|it| it.redaction.anchor < anchor);
                let entries = self.entries[first..].iter().take_while(|it| it.redaction.anchor == anchor);
                found.extend(entries.filter_map(|entry| entry.ending_at(at + ANCHOR, plain, &folded)));
            }
        }
        found.sort_unstable_by_key(|it| (it.start, it.end));
        found
    }
}

impl Entry {
    fn ending_at(&self, end: usize, plain: &Plain<'_>, folded: &[u8]) -> Option<Range<usize>> {
        let length = usize::from(self.redaction.length);
        let whole = end.checked_sub(length).and_then(|start| self.at(&folded[start..end], start..end, plain));
        whole.or_else(|| {
            let mut others = plain.starts_within_escapes(end, length);
            others.find_map(|(tail, start)| self.at(&[tail, &folded[start..end]].concat(), start..end, plain))
        })
    }

    /// What to cover, if the `candidate` that lies at `place` is this text.
    fn at(&self, candidate: &[u8], place: Range<usize>, plain: &Plain<'_>) -> Option<Range<usize>> {
        let Redaction { salt, hash, stump, .. } = self.redaction;
        let digest = Some(digest(salt, candidate)).filter(|it| check(*it) == self.redaction.check)?;
        let found = match stump {
            Some(stump) => up_to_cut(&plain.bytes, place, stump)?,
            None => place,
        };
        let mut answers = self.answers.lock().unwrap_or_else(PoisonError::into_inner);
        answers
            .entry(digest)
            .or_insert_with(|| slow_hash(salt, digest, candidate.len()) == hash)
            .then_some(found)
    }
}

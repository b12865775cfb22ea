//! Finds known secrets where nothing around them tells what they are.

use std::collections::BTreeSet;
use std::hash::BuildHasher;
use std::ops::Range;

use aho_corasick::AhoCorasick;
use rustc_hash::FxBuildHasher;

use crate::secrets::{finder_of, spellings_of};

#[derive(Clone, Debug, Default)]
pub(super) struct Repeats {
    finder: Option<AhoCorasick>,
    /// Of what it finds.
    pub digest: u64,
}

impl Repeats {
    /// Leaves out the secrets that ordinary text has too.
    pub(super) fn of(secrets: &BTreeSet<String>) -> Self {
        let spellings = BTreeSet::from_iter(secrets.iter().flat_map(|it| spellings_of(it)));
        if spellings.is_empty() {
            return Self::default();
        }
        Self { finder: Some(finder_of(&spellings)), digest: FxBuildHasher.hash_one(spellings) }
    }

    pub(super) fn find(&self, text: &str) -> impl Iterator<Item = Range<usize>> {
        self.finder.iter().flat_map(move |it| it.find_overlapping_iter(text)).map(|found| found.range())
    }
}

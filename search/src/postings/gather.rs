//! Gathers the tokens of a segment's bundles as they come, and sorts them by token at the end.

use std::io::{self, Write};
use std::ops::Range;

use rustc_hash::FxHashMap;
use tantivy::DocId;
use tantivy::fieldnorm::FieldNormReader;

use super::write::{Bundles, SectionWriter};
use super::{Posting, Tier};
use crate::token::{Spelling, Token};
use crate::tokenizer::Counted;

/// About so many postings are sorted at a time, which bounds the memory for it.
const SORT_STEP: u32 = 1 << 20;

pub(super) struct Gatherer {
    tier: Tier,
    bundles: Bundles,
    /// Each token's number, in the order in which they first came.
    numbers: FxHashMap<Spelling, u32>,
    /// The numbers of all bundles' tokens, with how often what was said holds them, and where each bundle ends.
    held: Vec<u32>,
    counts: Vec<u8>,
    ends: Vec<usize>,
}

impl Gatherer {
    pub(super) fn new(tier: Tier) -> Self {
        let (bundles, numbers, held, counts, ends) = Default::default();
        Self { tier, bundles, numbers, held, counts, ends }
    }

    pub(super) fn add(&mut self, first: DocId, tokens: &[Counted]) {
        let length = tokens.iter().map(|it| it.count).fold(0, u32::saturating_add);
        self.bundles.push(first, FieldNormReader::fieldnorm_to_id(length));
        self.held.extend(tokens.iter().map(|it| {
            let next = self.numbers.len() as u32;
            *self.numbers.entry(it.token).or_insert(next)
        }));
        if self.tier == Tier::Said {
            self.counts.extend(tokens.iter().map(|it| u8::try_from(it.count).unwrap_or(u8::MAX)));
        }
        self.ends.push(self.held.len());
    }

    pub(super) fn memory(&self) -> usize {
        self.numbers.capacity() * size_of::<(Spelling, u32)>()
            + size_of_val(&self.held[..])
            + self.counts.len()
    }

    pub(super) fn write(self, file: impl Write) -> io::Result<()> {
        let Self { tier, bundles, numbers, mut held, counts, ends } = self;
        let mut tokens = Vec::from_iter(numbers);
        // Numbers compare in a fraction of the time that bytes do.
        tokens.sort_unstable_by_key(|(token, _)| Token::spelt(*token).rank());
        let mut ranks = vec![0; tokens.len()];
        (0..).zip(&tokens).for_each(|(rank, (_, number))| ranks[*number as usize] = rank);
        // For each rank, where its postings start among those of all tokens.
        let mut starts = vec![0_u32; tokens.len() + 1];
        for number in &mut held {
            *number = ranks[*number as usize];
            starts[*number as usize + 1] += 1;
        }
        (1..starts.len()).for_each(|rank| starts[rank] += starts[rank - 1]);

        let ranked = Ranked { tokens, starts, held, counts, ends };
        let (mut section, all) = (SectionWriter::new(file, tier, bundles), ranked.tokens.len());
        if ranked.held.len() < SORT_STEP as usize / 4 {
            ranked.write(0..all, &mut section)?;
            return section.finish();
        }
        // The threads of the pool may all be waiting for this segment, so it has a second thread of its own.
        let middle = ranked.starts.partition_point(|&start| (start as usize) < ranked.held.len() / 2);
        let mut rest = section.sequel();
        std::thread::scope(|scope| {
            scope.spawn(|| ranked.write(middle..all, &mut rest).expect("memory takes any write"));
            ranked.write(0..middle, &mut section)
        })?;
        section.append(rest)?;
        section.finish()
    }
}

/// What was gathered, with each token's rank in the place of its number.
struct Ranked {
    tokens: Vec<(Spelling, u32)>,
    starts: Vec<u32>,
    held: Vec<u32>,
    counts: Vec<u8>,
    ends: Vec<usize>,
}

impl Ranked {
    fn write(&self, ranks: Range<usize>, section: &mut SectionWriter<impl Write>) -> io::Result<()> {
        let Self { tokens, starts, held, counts, ends } = self;
        let (mut sorted, mut from) = (Vec::new(), ranks.start);
        while from < ranks.end {
            let base = starts[from];
            let to =
                starts.partition_point(|&start| start <= base + SORT_STEP).clamp(from + 2, ranks.end + 1) - 1;
            let mut next = Vec::from_iter(starts[from..to].iter().map(|start| start - base));
            // The postings of other steps land in one spare place, since a branch for them would be mispredicted.
            let (spare, count) = (next.len(), starts[to] - base);
            next.push(count);
            sorted.resize(count as usize + 1, Posting::default());
            let mut start = 0;
            for (bundle, &end) in (0..).zip(ends) {
                for (at, &rank) in (start..).zip(&held[start..end]) {
                    let own = (rank as usize).wrapping_sub(from).min(spare);
                    sorted[next[own] as usize] = (bundle, counts.get(at).copied().unwrap_or(1));
                    next[own] += u32::from(own < spare);
                }
                start = end;
            }
            for rank in from..to {
                let postings =
                    &mut sorted[(starts[rank] - base) as usize..(starts[rank + 1] - base) as usize];
                section.add(tokens[rank].0, joined(postings))?;
            }
            from = to;
        }
        Ok(())
    }
}

/// One posting for each bundle, as the tokenizer may list a token more than once.
fn joined(postings: &mut [Posting]) -> &[Posting] {
    let mut last = 0;
    for at in 1..postings.len() {
        let (bundle, count) = postings[at];
        if bundle == postings[last].0 {
            postings[last].1 = postings[last].1.saturating_add(count);
        } else {
            last += 1;
            postings[last] = (bundle, count);
        }
    }
    &postings[..=last]
}

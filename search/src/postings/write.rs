//! Writes one tier's section of the file.
//!
//! | Part | Holds |
//! | --- | --- |
//! | blocks | tokens in order: what each adds to the one before, its number of postings, their width, and they |
//! | heads | for each block, its first token, how many it has, and where it ends |
//! | firsts | the first entry of each bundle |
//! | lengths | a byte for each entry up to the last bundle: how many tokens it has, as tantivy rounds that |
//! | footer | the sizes of those four |

use std::io::{self, Write};

use tantivy::DocId;

use super::bits::{BitWriter, code_width};
use super::{Posting, Tier};
use crate::token::Spelling;

/// A lookup reads one block, and passes over the tokens before its own.
const BLOCK_TOKENS: u32 = 64;
/// A length of up to a whole token.
pub(super) const LENGTH_BITS: u32 = 4;
pub(super) const WIDTH_ORDER: u32 = 4;
pub(super) const HEAD: usize = size_of::<Spelling>() + 2 * size_of::<u32>();

/// The order of the codes for the gaps between so many postings. Bundles that share a token tend to lie close.
pub(super) fn gap_order(bundles: usize, postings: usize) -> u32 {
    (bundles / postings / 2).max(1).ilog2()
}

pub(super) fn length(token: &Spelling) -> usize {
    token.iter().position(|&byte| byte == 0).unwrap_or(token.len())
}

/// The bundles of one tier of a segment.
#[derive(Clone, Default)]
pub(super) struct Bundles {
    firsts: Vec<DocId>,
    lengths: Vec<u8>,
}

impl Bundles {
    /// Adds the bundle that starts with `first`, and gives its number.
    pub(super) fn push(&mut self, first: DocId, length: u8) -> u32 {
        self.lengths.resize(first as usize, 0);
        self.lengths.push(length);
        self.firsts.push(first);
        self.firsts.len() as u32 - 1
    }
}

pub(super) struct SectionWriter<W> {
    file: W,
    tier: Tier,
    bundles: Bundles,
    block: BitWriter,
    block_tokens: u32,
    last: Spelling,
    heads: Vec<u8>,
    written: u32,
}

impl<W: Write> SectionWriter<W> {
    pub(super) fn new(file: W, tier: Tier, bundles: Bundles) -> Self {
        let (block, block_tokens, last, heads, written) = Default::default();
        Self { file, tier, bundles, block, block_tokens, last, heads, written }
    }

    /// Tokens come in order, and so do the bundles of each.
    pub(super) fn add(&mut self, token: Spelling, postings: &[Posting]) -> io::Result<()> {
        if postings.is_empty() {
            return Ok(());
        }
        if self.block_tokens == 0 {
            self.heads.extend(token);
            self.last = Spelling::default();
        }
        let shared = token.iter().zip(self.last).take_while(|(own, last)| **own == *last).count();
        let added = &token[shared..length(&token)];
        self.block.bits(shared as u32, LENGTH_BITS);
        self.block.bits(added.len() as u32, LENGTH_BITS);
        added.iter().for_each(|&byte| self.block.bits(byte.into(), u8::BITS));
        self.add_postings(postings);
        (self.last, self.block_tokens) = (token, self.block_tokens + 1);
        if self.block_tokens == BLOCK_TOKENS { self.end_block() } else { Ok(()) }
    }

    /// A writer for later tokens, which [`Self::append`] takes back.
    pub(super) fn sequel(&self) -> SectionWriter<Vec<u8>> {
        SectionWriter::new(Vec::new(), self.tier, self.bundles.clone())
    }

    pub(super) fn append(&mut self, mut sequel: SectionWriter<Vec<u8>>) -> io::Result<()> {
        self.end_block()?;
        sequel.end_block()?;
        for head in sequel.heads.as_chunks::<HEAD>().0 {
            let [start @ .., a, b, c, d] = *head;
            self.heads.extend(start);
            self.heads.extend((self.written + u32::from_le_bytes([a, b, c, d])).to_le_bytes());
        }
        self.written += sequel.written;
        self.file.write_all(&sequel.file)
    }

    fn add_postings(&mut self, postings: &[Posting]) {
        let (order, is_counted) =
            (gap_order(self.bundles.firsts.len(), postings.len()), self.tier == Tier::Said);
        let codes = || {
            postings.iter().scan(0, |next, &(bundle, count)| {
                Some((bundle - std::mem::replace(next, bundle + 1), is_counted.then(|| u32::from(count) - 1)))
            })
        };
        let widths =
            codes().map(|(gap, more)| code_width(gap, order) + more.map_or(0, |it| code_width(it, 0)));
        self.block.code(postings.len() as u32 - 1, 0);
        self.block.code(widths.sum(), WIDTH_ORDER);
        for (gap, more) in codes() {
            self.block.code(gap, order);
            more.into_iter().for_each(|more| self.block.code(more, 0));
        }
    }

    fn end_block(&mut self) -> io::Result<()> {
        if self.block_tokens == 0 {
            return Ok(());
        }
        let block = self.block.take();
        self.written += block.len() as u32;
        self.heads
            .extend([std::mem::take(&mut self.block_tokens), self.written].map(u32::to_le_bytes).concat());
        self.file.write_all(&block)
    }

    pub(super) fn finish(mut self) -> io::Result<()> {
        self.end_block()?;
        let firsts = Vec::from_iter(self.bundles.firsts.iter().flat_map(|first| first.to_le_bytes()));
        let parts = [self.heads, firsts, self.bundles.lengths];
        parts.iter().try_for_each(|part| self.file.write_all(part))?;
        let mut sizes = [self.written].into_iter().chain(parts.map(|part| part.len() as u32));
        sizes.try_for_each(|size| self.file.write_all(&size.to_le_bytes()))
    }
}

//! Chooses the starts and ends of a text by which its cut copies are known.
//!
//! A tombstone lets anyone test guesses, so those of many lengths would give the text away bit by bit. The stumps that
//! every text gets are therefore too far apart to guess one from the other, and each reaches up to the next. Any other
//! is made only for a copy that the archive held, and so tells less than that did.

use std::collections::BTreeSet;
use std::io::{self, Read};
use std::sync::{Mutex, PoisonError};

use annals_store::{Side, Stump};
use memchr::memmem::Finder;

use super::edits::edits;
use super::plain::Plain;
use super::surprise::{Nature, Surprise};
use super::text::{SHORTEST, Text, fold};
use super::{cut, reader};

/// A part with this many bits gives something away, and one with this many cannot be guessed.
const TELLING: u32 = 32;
const UNGUESSABLE: u32 = 80;
/// Leaves enough after a prefix that looks random, such as `AIzaSy`.
const SHORTEST_UNSEEN: usize = 20;
/// The text may go on with the first bytes of the mark that a client put at the cut.
const LONGEST_MARK: usize = 3;

/// One side of a text, and the lengths to which the archive has it cut.
struct Edge<'a> {
    text: &'a Text,
    side: Side,
    nature: Nature,
    /// The bits in the stump of each length.
    bits: Vec<u32>,
    /// Finds the shortest stump that is telling.
    finder: Finder<'a>,
    seen: Mutex<BTreeSet<usize>>,
}

/// Looks for the cut copies of some texts.
pub struct Stumps<'a>(Vec<Edge<'a>>);

impl<'a> Stumps<'a> {
    pub fn of(texts: impl IntoIterator<Item = &'a Text>) -> Self {
        let edges = |text| [Side::Start, Side::End].map(|side| Edge::of(text, side));
        Self(texts.into_iter().flat_map(edges).flatten().collect())
    }

    pub fn look_into(&self, file: impl Read) -> io::Result<()> {
        let Some(shortest) = self.0.iter().map(|it| it.finder.needle().len()).min() else { return Ok(()) };
        let longest = self.0.iter().map(|it| it.text.bytes().len()).max();
        let look = |plain: &Plain<'_>| {
            let folded = fold(&plain.bytes);
            self.0.iter().for_each(|edge| edge.look_into(&plain.bytes, &folded));
            Vec::new()
        };
        // The end of a window is no cut, so the file's own ends are marked.
        let file = io::repeat(0).take(1).chain(file).chain(io::repeat(0).take(1));
        let mut windows =
            reader::Windows::new(file, longest, |it: &mut [u8]| drop(edits(it, shortest, &look)));
        io::copy(&mut windows, &mut io::sink()).map(drop)
    }

    pub fn has_seen(&self, text: &Text) -> bool {
        self.0.iter().any(|edge| edge.text == text && !edge.seen().is_empty())
    }

    /// The stumps for the copies that were seen.
    pub fn seen(&self) -> impl Iterator<Item = Text> {
        self.0.iter().flat_map(Edge::seen)
    }

    /// The stumps for the copies that may yet come.
    pub fn unseen(&self) -> impl Iterator<Item = Text> {
        self.0.iter().filter(|it| it.nature != Nature::Structure).flat_map(Edge::unseen)
    }
}

impl<'a> Edge<'a> {
    fn of(text: &'a Text, side: Side) -> Option<Self> {
        let (Surprise { mut bits, nature }, whole) = (Surprise::of(text.bytes()), text.bytes().len());
        if side == Side::End {
            bits.reverse();
        }
        let sums = bits.iter().scan(0, |sum, bits| {
            *sum += bits;
            Some(*sum)
        });
        let bits = Vec::from_iter([0].into_iter().chain(sums));
        let telling = bits.partition_point(|it| *it < TELLING);
        let shortest = match nature {
            Nature::Key => telling,
            Nature::Phrase => telling.min(whole / 2),
            Nature::Structure => telling.max(whole / 2),
        };
        let shortest = Some(shortest.max(SHORTEST)).filter(|it| *it < whole)?;
        let finder = Finder::new(text.side(side, shortest));
        Some(Self { text, side, nature, bits, finder, seen: Mutex::default() })
    }

    fn look_into(&self, plain: &[u8], folded: &[u8]) {
        let (text, shortest) = (self.text.bytes(), self.finder.needle().len());
        for at in self.finder.find_iter(folded) {
            let is_same = |(a, b): &(&u8, &u8)| a == b;
            let same = match self.side {
                Side::Start => text.iter().zip(&folded[at..]).take_while(is_same).count(),
                Side::End => {
                    text.iter().rev().zip(folded[..at + shortest].iter().rev()).take_while(is_same).count()
                }
            };
            let is_cut = |&length: &usize| {
                let part = match self.side {
                    Side::Start => at..at + length,
                    Side::End => at + shortest - length..at + shortest,
                };
                let beyond = cut::beyond(plain, &part, self.side);
                // Where the text itself goes on with a new line, a tool has only numbered it.
                let is_parted = length < same && self.text.side(self.side, same).contains(&b'\n');
                beyond.len() > same - length && !is_parted && cut::is_cut(&plain[part], beyond, self.side)
            };
            let mut lengths = (shortest.max(same - LONGEST_MARK)..=same).rev().filter(|_| same < text.len());
            if let Some(length) = lengths.find(is_cut) {
                self.seen.lock().unwrap_or_else(PoisonError::into_inner).insert(length);
            }
        }
    }

    /// Lengths that lie close together share one stump.
    fn seen(&self) -> Vec<Text> {
        let seen = self.seen.lock().unwrap_or_else(PoisonError::into_inner);
        let (mut lengths, mut stumps) = (seen.iter().copied().peekable(), Vec::new());
        while let Some(first) = lengths.next() {
            let is_reached =
                |length: &usize| *length < self.next_after(first) && !self.seems_cut(first, *length);
            let last = std::iter::from_fn(|| lengths.next_if(is_reached)).last().unwrap_or(first);
            stumps.extend(self.stump(first, last));
        }
        stumps
    }

    fn unseen(&self) -> Vec<Text> {
        let whole = self.text.bytes().len();
        let first = self.next_after(0).max(SHORTEST_UNSEEN);
        let lengths = std::iter::successors(Some(first), |it| (*it < whole).then(|| self.next_after(*it)));
        let lengths = lengths.take_while(|it| *it < whole);
        lengths.filter_map(|it| self.stump(it, self.next_after(it).min(whole) - 1)).collect()
    }

    /// The first length that cannot be guessed from this one. The steps grow, so that a long text has few.
    fn next_after(&self, length: usize) -> usize {
        self.bits.partition_point(|it| *it < self.bits[length] + UNGUESSABLE).max(length + length / 4)
    }

    /// Whether the text's own bytes between two lengths would be taken for a cut.
    fn seems_cut(&self, first: usize, last: usize) -> bool {
        let text = self.text.bytes();
        let part = if self.side == Side::Start { 0..first } else { text.len() - first..text.len() };
        cut::up_to_cut(text, part, Stump { side: self.side, reach: (last - first - 1) as u16 }).is_some()
    }

    fn stump(&self, length: usize, longest: usize) -> Option<Text> {
        self.text.stump(length, Stump { side: self.side, reach: (longest - length) as u16 })
    }
}

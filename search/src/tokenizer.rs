//! The tokens of a text: each run of consecutive parts within an identifier, and each two characters in
//! a script without spaces.
//!
//! `loadUser_id` gives `load`, `user`, `loaduser`, `id`, `user_id` and `loaduser_id`. Whatever a query
//! names of an identifier is therefore one token, in whichever case it is typed. As tokens are cut short,
//! a long identifier has few different runs.

use std::ops::Range;

use super::pairs::Pairs;
use super::token::{Spelling, Token};
use super::words::{Class, fold, humps};

const RECENT_BITS: u32 = 14;

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Counted {
    pub(crate) token: Spelling,
    pub(crate) count: u32,
}

impl Counted {
    pub(crate) fn is_small_number(&self) -> bool {
        Token::spelt(self.token).is_small_number()
    }
}

pub(crate) struct Tokenizer {
    splitter: Splitter,
    counted: Vec<Counted>,
    /// By a token's hash, where in `counted` the last one with that hash stands, or once stood.
    recent: Box<[u32; 1 << RECENT_BITS]>,
}

impl Default for Tokenizer {
    fn default() -> Self {
        Self { splitter: Splitter::default(), counted: Vec::new(), recent: Box::new([0; _]) }
    }
}

impl Tokenizer {
    /// The tokens of `texts` together. A few are listed more than once, each time with a part of their count.
    pub(crate) fn tokens<'a>(&mut self, texts: impl Iterator<Item = &'a str>) -> Vec<Counted> {
        let Self { splitter, counted, recent } = self;
        counted.clear();
        let mut emit = |token: Token| {
            let (slot, token) =
                (&mut recent[(token.hash() >> (64 - RECENT_BITS)) as usize], token.spelling());
            match counted.get_mut(*slot as usize).filter(|it| it.token == token) {
                Some(known) => known.count += 1,
                None => {
                    *slot = counted.len() as u32;
                    counted.push(Counted { token, count: 1 });
                }
            }
        };
        for text in texts {
            let mut pairs = Pairs::default();
            splitter.split(text, |token, place| {
                emit(token);
                pairs.note(token, &place, &mut emit);
            });
        }
        counted.clone()
    }
}

#[derive(Clone, Default)]
pub(crate) struct Splitter {
    folded: String,
    parts: Vec<Range<usize>>,
}

impl Splitter {
    /// Emits each token with the place of its whole run, in the order of their ends.
    pub(crate) fn split(&mut self, text: &str, mut emit: impl FnMut(Token, Range<usize>)) {
        stretches(text.as_bytes(), |stretch| {
            let start = stretch.start;
            match Token::of_plain_word(&text.as_bytes()[start..], stretch.len()) {
                Some(token) => emit(token, stretch),
                None => self.split_any(&text[stretch], &mut |token, run| {
                    emit(token, start + run.start..start + run.end);
                }),
            }
        });
    }

    fn split_any(&mut self, text: &str, emit: &mut impl FnMut(Token, Range<usize>)) {
        fold(text, &mut self.folded);
        self.folded.push_str(Token::PADDING);
        let mut emit = |run: Range<usize>| emit(Token::starting(&self.folded[run.start..], run.len()), run);
        // Such a stretch is one identifier.
        if text.is_ascii() {
            find_parts(text, 0..text.len(), &mut self.parts);
            return emit_runs(&self.parts, &mut emit);
        }
        let mut at = 0;
        while at < text.len() {
            let start = at;
            let (first, length) = Class::at(text, at);
            at += length;
            if first == Class::Unspaced {
                let (next, length) = Class::at(text, at);
                emit(start..if next == Class::Unspaced { at + length } else { at });
            } else if first.in_identifier() {
                at = text.len() - text[at..].trim_start_matches(|c| Class::of(c).in_identifier()).len();
                find_parts(text, start..at, &mut self.parts);
                emit_runs(&self.parts, &mut emit);
            }
        }
    }
}

/// Visits the stretches of `text` that lie between ASCII spaces and punctuation.
#[inline]
fn stretches(text: &[u8], mut visit: impl FnMut(Range<usize>)) {
    let mut start = 0;
    let mut inside = false;
    for (number, chunk) in text.chunks(64).enumerate() {
        // A branch for each byte would be mispredicted at both ends of every word.
        let mask = word_mask(chunk);
        let mut edges = mask ^ (mask << 1 | u64::from(inside));
        while edges != 0 {
            let at = 64 * number + edges.trailing_zeros() as usize;
            if inside {
                visit(start..at);
            }
            (start, inside, edges) = (at, !inside, edges & (edges - 1));
        }
    }
    if inside {
        visit(start..text.len());
    }
}

/// A bit for each byte that is a letter, a digit, an underscore or beyond ASCII.
#[inline]
fn word_mask(chunk: &[u8]) -> u64 {
    let mut flags = [0; 64];
    for (flag, byte) in flags.iter_mut().zip(chunk) {
        *flag = u8::from(byte.is_ascii_alphanumeric() | (*byte == b'_') | !byte.is_ascii());
    }
    // The product gathers the lowest bit of each of eight bytes in its top byte.
    let gather = |eight: &[u8; 8]| u64::from_le_bytes(*eight).wrapping_mul(0x0102_0408_1020_4080) >> 56;
    flags.as_chunks().0.iter().rev().fold(0, |mask, eight| mask << 8 | gather(eight))
}

pub(crate) fn find_parts(text: &str, identifier: Range<usize>, parts: &mut Vec<Range<usize>>) {
    parts.clear();
    let mut at = identifier.start;
    for word in text.as_bytes()[identifier].split(|&byte| byte == b'_') {
        let (word, mut start) = (&text[at..at + word.len()], at);
        for end in humps(word).chain([word.len()]).filter(|end| *end > 0) {
            parts.push(start..at + end);
            start = at + end;
        }
        at += word.len() + 1;
    }
}

fn emit_runs(parts: &[Range<usize>], emit: &mut impl FnMut(Range<usize>)) {
    let mut end_before = 0;
    for (index, last) in parts.iter().enumerate() {
        // A run that had filled its token before this part would only give the same token again.
        let firsts = parts[..=index].iter().rev().take_while(|first| end_before < first.start + Token::BYTES);
        firsts.for_each(|first| emit(first.start..last.end));
        end_before = last.end;
    }
}

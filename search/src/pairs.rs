//! Tokens for short words that stand side by side.
//!
//! Short words are common, so nearly every text has all the words of `"out of date"` or `src/lib.rs`.
//! Few have them next to each other. A pair is hashed, since it only has to rule texts out.

use std::ops::Range;

use super::token::Token;

const HASH_BITS: u32 = 14;
/// Characters for private use, which no word can hold.
const FIRST_CHARACTER: u32 = 0xf_0000;

/// Is shown all tokens of a text in the order of their ends, and reports the pairs among them.
#[derive(Default)]
pub(crate) struct Pairs {
    word_start: usize,
    /// The short tokens that end the word before, and those that end at `end`.
    before: Endings,
    latest: Endings,
    end: usize,
}

/// Runs of parts overlap, so a word can end in one short token of each length. Zero stands for none.
type Endings = [u32; 3];

impl Pairs {
    #[inline]
    pub(crate) fn note(&mut self, token: Token, place: &Range<usize>, mut emit: impl FnMut(Token)) {
        if place.start > self.end {
            (self.before, self.word_start) = (self.latest, place.start);
        }
        if place.end > self.end {
            (self.latest, self.end) = (Endings::default(), place.end);
        }
        let Some(letters) = token.short_word() else { return };
        self.latest = [letters, self.latest[0], self.latest[1]];
        if place.start == self.word_start {
            self.before.iter().take_while(|first| **first != 0).for_each(|first| emit(pair(*first, letters)));
        }
    }
}

fn pair(first: u32, second: u32) -> Token {
    let hash = (u64::from(first) << 32 | u64::from(second)).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    let character = char::from_u32(FIRST_CHARACTER + (hash >> (64 - HASH_BITS)) as u32).unwrap_or_default();
    Token::new(character.encode_utf8(&mut [0; 4]))
}

//! The tokens of a text: each run of consecutive parts within an identifier, and each pair of characters
//! in a script without spaces.
//!
//! `loadUser_id` gives `load`, `loaduser`, `loaduser_id`, `user`, `user_id` and `id`. Whatever a query
//! names of an identifier is therefore one token, in whichever case it is typed. Tokens are cut short,
//! which keeps both the runs and the dictionary few.

use std::ops::Range;

use tantivy::tokenizer::{Token, TokenStream, Tokenizer};

use super::words::{Class, fold, humps};

const TOKEN_BYTES: usize = size_of::<u128>();
const RECENT_BITS: u32 = 12;

#[derive(Clone, Default)]
pub(super) struct CodeTokenizer {
    folded: String,
    tokens: Vec<Range<usize>>,
    recent: Option<Recent>,
    token: Token,
}

impl CodeTokenizer {
    pub(super) fn every() -> Self {
        Self::default()
    }

    /// Leaves out most repeats, which is much cheaper than having the index ignore them.
    pub(super) fn distinct() -> Self {
        Self { recent: Some(Recent { text: 0, slots: vec![(0, 0); 1 << RECENT_BITS] }), ..Self::default() }
    }
}

impl Tokenizer for CodeTokenizer {
    type TokenStream<'a> = Tokens<'a>;

    fn token_stream<'a>(&'a mut self, text: &'a str) -> Tokens<'a> {
        let Self { folded, tokens, recent, token } = self;
        fold(text, folded);
        // Lets any token be read as one number.
        folded.extend(['\0'; TOKEN_BYTES]);
        tokens.clear();
        recent.iter_mut().for_each(|recent| recent.text += 1);
        split(text, |range| {
            if recent.as_mut().is_none_or(|recent| recent.insert(folded.as_bytes(), &range)) {
                tokens.push(range);
            }
        });
        Tokens { folded, ranges: tokens.iter(), token }
    }
}

fn split(text: &str, mut emit: impl FnMut(Range<usize>)) {
    let mut parts = Vec::new();
    let mut at = 0;
    while at < text.len() {
        let start = at;
        let (first, length) = Class::at(text, at);
        at += length;
        if first == Class::Unspaced {
            let (next, length) = Class::at(text, at);
            emit(start..if next == Class::Unspaced { at + length } else { at });
        } else if first.in_identifier() {
            let mut later = 0;
            while let (class, length) = Class::at(text, at)
                && class.in_identifier()
            {
                later |= class as u8;
                at += length;
            }
            if first != Class::Underscore && later & (Class::Upper as u8 | Class::Underscore as u8) == 0 {
                emit(cut(text, start..at));
            } else {
                find_parts(text, start..at, &mut parts);
                emit_runs(text, &parts, &mut emit);
            }
        }
    }
}

fn find_parts(text: &str, identifier: Range<usize>, parts: &mut Vec<Range<usize>>) {
    parts.clear();
    let mut at = identifier.start;
    for word in text[identifier].split('_') {
        let mut start = at;
        for end in humps(word).chain([word.len()]).filter(|end| *end > 0) {
            parts.push(start..at + end);
            start = at + end;
        }
        at += word.len() + 1;
    }
}

fn emit_runs(text: &str, parts: &[Range<usize>], emit: &mut impl FnMut(Range<usize>)) {
    for (index, first) in parts.iter().enumerate() {
        for last in &parts[index..] {
            emit(cut(text, first.start..last.end));
            if last.end - first.start >= TOKEN_BYTES {
                break;
            }
        }
    }
}

#[inline]
fn cut(text: &str, run: Range<usize>) -> Range<usize> {
    if run.len() <= TOKEN_BYTES { run } else { run.start..text.floor_char_boundary(run.start + TOKEN_BYTES) }
}

/// A cache of the tokens that the current text has had. It may forget one, but never invents one.
#[derive(Clone)]
struct Recent {
    text: u64,
    slots: Vec<(u128, u64)>,
}

impl Recent {
    /// Whether the token is new.
    #[inline]
    fn insert(&mut self, padded: &[u8], token: &Range<usize>) -> bool {
        let Some(bytes) = padded[token.start..].first_chunk() else { return true };
        let key = u128::from_le_bytes(*bytes) << (8 * (TOKEN_BYTES - token.len()));
        let hash = ((key >> 64) as u64 ^ (key as u64).rotate_left(29)).swap_bytes();
        let slot = hash.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (64 - RECENT_BITS);
        std::mem::replace(&mut self.slots[slot as usize], (key, self.text)) != (key, self.text)
    }
}

pub(super) struct Tokens<'a> {
    folded: &'a str,
    ranges: std::slice::Iter<'a, Range<usize>>,
    token: &'a mut Token,
}

impl TokenStream for Tokens<'_> {
    fn advance(&mut self) -> bool {
        let Some(range) = self.ranges.next() else { return false };
        self.token.position = 0;
        self.token.text.clear();
        self.token.text.push_str(&self.folded[range.clone()]);
        true
    }

    fn token(&self) -> &Token {
        self.token
    }

    fn token_mut(&mut self) -> &mut Token {
        self.token
    }
}

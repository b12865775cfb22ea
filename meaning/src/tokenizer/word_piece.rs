//! BERT's own tokenizer: words, each cut into the longest pieces that fit.

use rustc_hash::FxHashMap;
use serde::Deserialize;
use unicode_general_category::{GeneralCategory, get_general_category};
use unicode_normalization::UnicodeNormalization;

use super::piece::{Marks, Piece};

/// A longer word is unknown.
const MAX_WORD: usize = 100;

pub(crate) struct WordPiece {
    tokens: FxHashMap<Piece, u32>,
    normalizer: Normalizer,
    pub(super) marks: Marks,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Normalizer {
    lowercase: bool,
    /// Unless it is given, it goes with `lowercase`.
    strip_accents: Option<bool>,
}

impl WordPiece {
    pub(super) fn parse(vocabulary: &str, normalizer: Normalizer) -> serde_json::Result<Self> {
        let tokens: FxHashMap<Piece, u32> = serde_json::from_str(vocabulary)?;
        let marks = Marks::find(["[CLS]", "[SEP]", "[UNK]"], |it| tokens.get(&it).copied())?;
        Ok(Self { tokens, normalizer, marks })
    }

    pub(super) fn tokens(&self, text: &str) -> Vec<u32> {
        let text = self.normalizer.spaced(text);
        text.split_whitespace()
            .flat_map(|word| self.cut(word).unwrap_or_else(|| vec![self.marks.unknown]))
            .collect()
    }

    fn cut(&self, word: &str) -> Option<Vec<u32>> {
        let (mut rest, mut tokens) = (Some(word).filter(|it| it.chars().count() <= MAX_WORD)?, Vec::new());
        while !rest.is_empty() {
            let prefix = if tokens.is_empty() { "" } else { "##" };
            let marked = [prefix, rest].concat();
            let token = |end| Some((*self.tokens.get(&Piece::of(marked.get(..prefix.len() + end)?))?, end));
            let (token, end) = (1..=rest.len()).rev().find_map(token)?;
            tokens.push(token);
            rest = &rest[end..];
        }
        Some(tokens)
    }
}

impl Normalizer {
    /// The text as the vocabulary spells it, with spaces around whatever is a word by itself.
    fn spaced(&self, text: &str) -> String {
        use GeneralCategory::{Control, Format, NonspacingMark, PrivateUse};
        let text = if self.strip_accents.unwrap_or(self.lowercase) {
            text.nfd().filter(|&it| get_general_category(it) != NonspacingMark).collect()
        } else {
            text.to_owned()
        };
        let mut spaced = String::new();
        for it in text.chars() {
            match get_general_category(it) {
                _ if it.is_whitespace() => spaced.push(' '),
                Control | Format | PrivateUse => {}
                _ if it == char::REPLACEMENT_CHARACTER => {}
                kind if kind.abbreviation().starts_with('P') || it.is_ascii_punctuation() || is_han(it) => {
                    spaced.extend([' ', it, ' ']);
                }
                _ if self.lowercase => spaced.extend(it.to_lowercase()),
                _ => spaced.push(it),
            }
        }
        spaced
    }
}

fn is_han(it: char) -> bool {
    matches!(it, '\u{3400}'..='\u{4dbf}' | '\u{4e00}'..='\u{9fff}' | '\u{f900}'..='\u{faff}' | '\u{20000}'..='\u{2fa1f}')
}

//! Finds one term of a query in a text. This alone decides what matches.

use std::cell::OnceCell;
use std::ops::Range;

use annals_model::content::MASK;
use memchr::memmem;
use regex::Regex;

use super::words::{Class, folded, is_boundary};

/// A text, with its lower-case form made when it is first needed.
pub(crate) struct Text<'a> {
    pub(crate) original: &'a str,
    folded: OnceCell<String>,
    /// Where secrets were, in order.
    masks: Vec<Range<usize>>,
}

impl<'a> Text<'a> {
    pub(crate) fn new(original: &'a str) -> Self {
        Self { original, folded: OnceCell::new(), masks: Vec::new() }
    }

    /// No match takes in a mask. So what matches here matched before masking too, whatever the secrets were.
    pub(crate) fn masked(text: &'a str) -> Self {
        Self {
            masks: text.match_indices(MASK).map(|(at, _)| at..at + MASK.len()).collect(),
            ..Self::new(text)
        }
    }

    pub(crate) fn is_masked_at(&self, place: &Range<usize>) -> bool {
        let next = self.masks.get(self.masks.partition_point(|mask| mask.end <= place.start));
        next.is_some_and(|mask| mask.start < place.end)
    }

    fn folded(&self) -> &str {
        self.folded.get_or_init(|| folded(self.original))
    }
}

#[derive(Clone, Debug)]
pub(crate) enum Pattern {
    Phrase(Phrase),
    /// In lower case.
    Substring(String),
    Regex(Regex),
}

impl Pattern {
    /// The first match that starts at `from` or later.
    pub(crate) fn find(&self, text: &Text<'_>, mut from: usize) -> Option<Range<usize>> {
        // A regular expression also sees the characters beside its match.
        let reach = usize::from(matches!(self, Self::Regex(_)));
        loop {
            let found = self.next(text, from)?;
            let later = &text.masks[text.masks.partition_point(|mask| mask.end + reach <= found.start)..];
            let Some(last) = later.iter().take_while(|mask| mask.start < found.end + reach).last() else {
                return Some(found);
            };
            from = (last.end + reach <= text.original.len())
                .then(|| text.original.ceil_char_boundary(last.end + reach))?;
        }
    }

    fn next(&self, text: &Text<'_>, from: usize) -> Option<Range<usize>> {
        match self {
            Self::Phrase(phrase) => phrase.find(text, from),
            Self::Substring(needle) => {
                let start = from + memmem::find(&text.folded().as_bytes()[from..], needle.as_bytes())?;
                Some(start..start + needle.len())
            }
            Self::Regex(regex) => regex.find_at(text.original, from).map(|found| found.range()),
        }
    }
}

/// Literal text that starts and ends with a word or a part of one. A single term is a phrase of one piece.
#[derive(Clone, Debug)]
pub(crate) struct Phrase {
    /// What stood between spaces, in lower case. None is empty.
    pub(crate) pieces: Vec<String>,
    pub(crate) ending: Ending,
}

/// Whether a word may go on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Ending {
    Whole,
    Open,
}

impl Phrase {
    pub(crate) fn new(typed: &str, ending: Ending) -> Self {
        Self { pieces: typed.split_whitespace().map(folded).collect(), ending }
    }

    fn find(&self, text: &Text<'_>, mut from: usize) -> Option<Range<usize>> {
        let folded = text.folded();
        let first = self.pieces.first()?;
        let finder = memmem::Finder::new(first);
        loop {
            let start = from + finder.find(&folded.as_bytes()[from..])?;
            if let Some(end) = self.follow(folded, start + first.len())
                && is_boundary(text.original, start)
                && (self.ending == Ending::Open || is_boundary(text.original, end))
            {
                return Some(start..end);
            }
            from = folded.ceil_char_boundary(start + 1);
        }
    }

    /// Where the phrase ends, if its later pieces follow the first, which ends at `end`.
    fn follow(&self, folded: &str, mut end: usize) -> Option<usize> {
        let in_word = |c| !Class::of(c).is_between_words();
        for [before, piece] in self.pieces.array_windows() {
            // People remember a sentence's words, but not its commas or its Markdown.
            let rest = if before.ends_with(in_word) && piece.starts_with(in_word) {
                folded[end..].trim_start_matches(|c| !in_word(c))
            } else {
                folded[end..].trim_start()
            };
            let start = folded.len() - rest.len();
            end = (start > end && rest.starts_with(piece.as_str())).then_some(start + piece.len())?;
        }
        Some(end)
    }
}

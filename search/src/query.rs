//! Reads what a person typed. Nothing but a regular expression can be malformed.

use std::ops::Range;

use regex::RegexBuilder;

use super::pattern::{Ending, Pattern, Phrase, Text};
use super::words::{Class, folded};

/// What an entry must and must not hold. The default query matches every entry.
#[derive(Clone, Debug, Default)]
pub struct Query {
    /// One of each list.
    pub(crate) wanted: Vec<Vec<Pattern>>,
    unwanted: Vec<Pattern>,
}

/// What a `-` before a term means.
#[derive(Clone, Copy, PartialEq)]
enum Dash {
    Excludes,
    IsText,
}

impl Dash {
    /// What follows the dash, if `text` starts with an exclusion. `--force` and `->` are text.
    fn excluded(self, text: &str) -> Option<&str> {
        let starts_term = |c| matches!(c, '"' | '.' | '/') || Class::of(c) != Class::Gap;
        text.strip_prefix('-').filter(|term| self == Self::Excludes && term.starts_with(starts_term))
    }
}

impl Query {
    /// Words, `"phrases"`, `prefixes*` and `-exclusions`, in any letter case, and `OR` between two terms.
    pub fn words(typed: &str) -> Self {
        let query = Self::read(typed, Dash::Excludes);
        // Nobody looks for everything but `Wall`: on its own, `-Wall` is a flag that somebody used.
        if query.wanted.is_empty() { Self::read(typed, Dash::IsText) } else { query }
    }

    /// These characters anywhere, also inside a word, in any letter case.
    pub fn substring(typed: &str) -> Self {
        Self { wanted: vec![vec![Pattern::Substring(folded(typed))]], unwanted: Vec::new() }
    }

    /// A regular expression, in which `^` and `$` match at each line.
    pub fn regex(typed: &str) -> Result<Self, regex::Error> {
        let regex = RegexBuilder::new(typed).multi_line(true).crlf(true).build()?;
        Ok(Self { wanted: vec![vec![Pattern::Regex(regex)]], unwanted: Vec::new() })
    }

    pub fn is_empty(&self) -> bool {
        self.wanted.is_empty()
    }

    pub fn has_exclusions(&self) -> bool {
        !self.unwanted.is_empty()
    }

    fn read(typed: &str, dash: Dash) -> Self {
        let mut query = Self::default();
        let mut rest = typed.trim_start();
        while !rest.is_empty() {
            if let Some(excluded) = dash.excluded(rest) {
                let (pattern, after) = term(excluded);
                query.unwanted.push(pattern);
                rest = after;
                continue;
            }
            let mut choice = Vec::new();
            let mut next = Some(rest);
            while let Some((pattern, after)) = next.map(term) {
                choice.push(pattern);
                rest = after;
                let other = after.strip_prefix("OR").and_then(|it| it.strip_prefix(char::is_whitespace));
                next = other.map(str::trim_start).filter(|it| !it.is_empty() && dash.excluded(it).is_none());
            }
            query.wanted.push(choice);
        }
        query
    }

    pub(crate) fn matches(&self, text: &Text<'_>) -> bool {
        self.finds_wanted(text) && !self.unwanted.iter().any(|pattern| pattern.find(text, 0).is_some())
    }

    pub(crate) fn finds_wanted(&self, text: &Text<'_>) -> bool {
        self.wanted.iter().all(|choice| choice.iter().any(|pattern| pattern.find(text, 0).is_some()))
    }

    /// The first places at which each wanted pattern matches, with the pattern's number, in text order.
    pub(crate) fn places(&self, text: &Text<'_>) -> Vec<(Range<usize>, usize)> {
        const PER_PATTERN: usize = 64;
        let mut places = Vec::new();
        for (number, pattern) in self.wanted.iter().flatten().enumerate() {
            let next = |last: &Range<usize>| pattern.find(text, last.end).filter(|place| !place.is_empty());
            let all = std::iter::successors(pattern.find(text, 0), next);
            places.extend(all.take(PER_PATTERN).map(|place| (place, number)));
        }
        places.sort_by_key(|(place, _)| place.start);
        places
    }
}

/// The term at the start of `text`, and the text from the next one on.
fn term(text: &str) -> (Pattern, &str) {
    let (phrase, rest) = quoted(text).unwrap_or_else(|| bare(text));
    (Pattern::Phrase(phrase), rest.trim_start())
}

/// The phrase in quotes at the start of `text`, and the rest. A quote without a partner is text.
fn quoted(text: &str) -> Option<(Phrase, &str)> {
    let inner = text.strip_prefix('"')?;
    inner.match_indices('"').find_map(|(close, _)| {
        let after = &inner[close + 1..];
        let (rest, ending) =
            after.strip_prefix('*').map_or((after, Ending::Whole), |rest| (rest, Ending::Open));
        let ends = rest.chars().next().is_none_or(char::is_whitespace) && !inner[..close].trim().is_empty();
        ends.then(|| (Phrase::new(&inner[..close], ending), rest))
    })
}

fn bare(text: &str) -> (Phrase, &str) {
    let (term, rest) = text.split_at(text.find(char::is_whitespace).unwrap_or(text.len()));
    let stem = term.strip_suffix('*').filter(|stem| stem.contains(char::is_alphanumeric));
    (stem.map_or_else(|| Phrase::new(term, Ending::Whole), |stem| Phrase::new(stem, Ending::Open)), rest)
}

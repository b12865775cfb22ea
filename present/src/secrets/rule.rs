//! A pattern that holds a secret. It is compiled only once a text has one of its cues.

use std::sync::OnceLock;

use regex::bytes::{Regex, RegexBuilder};

use super::finding::{Kind, Spot};

pub(super) struct Rule {
    /// Parted by `|`. Each match holds one of them, in any letter case.
    cues: &'static str,
    /// The secret is the first group that takes part in the match.
    pattern: String,
    kind: Kind,
    /// Tells a secret from what else can stand in its place.
    fits: fn(&str) -> bool,
    compiled: OnceLock<Regex>,
}

impl Rule {
    pub(super) fn new(cues: &'static str, pattern: String, kind: Kind, fits: fn(&str) -> bool) -> Self {
        Self { cues, pattern, kind, fits, compiled: OnceLock::new() }
    }

    pub(super) fn cues(&self) -> impl Iterator<Item = &'static str> + use<> {
        self.cues.split('|')
    }

    pub(super) fn find(&self, text: &str) -> impl Iterator<Item = Spot> {
        let pattern = self.compiled.get_or_init(|| compile(&self.pattern));
        pattern.captures_iter(text.as_bytes()).filter_map(move |groups| {
            let range = groups.iter().skip(1).flatten().next()?.range();
            text.get(range.clone()).is_some_and(self.fits).then_some(Spot { range, kind: self.kind })
        })
    }
}

/// Classes are ASCII, and white space in the pattern means nothing.
pub(crate) fn compile(pattern: &str) -> Regex {
    RegexBuilder::new(pattern).unicode(false).ignore_whitespace(true).build().expect("a constant pattern")
}

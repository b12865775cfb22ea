//! Reads a text once for the words that hint at a secret, and runs only the rules that they call for.

use std::sync::LazyLock;

use super::colours::uncoloured;
use super::cues::Cues;
use super::finding::Spot;
use super::rule::Rule;
use super::{inserts, issuers, manifests, named, names, places, private_keys};

#[derive(Clone, Copy, PartialEq)]
enum Cue {
    Name,
    PrivateKey,
    Insert,
    Manifest,
    /// By its place in [`Scanner::rules`].
    Rule(usize),
}

struct Scanner {
    cues: Cues<Cue>,
    rules: Vec<Rule>,
}

/// The secrets in `text`, in order. Those that overlap are joined.
pub(crate) fn spots(text: &str) -> Vec<Spot> {
    static SCANNER: LazyLock<Scanner> = LazyLock::new(Scanner::new);
    let plain = uncoloured(text);
    let mut spots = SCANNER.scan(plain.as_ref().map_or(text, |plain| &plain.text));
    if let Some(plain) = plain {
        spots.iter_mut().for_each(|spot| spot.range = plain.original(&spot.range));
    }
    spots.sort_by_key(|spot| spot.range.start);
    spots.dedup_by(|next, first| {
        let overlaps = next.range.start < first.range.end;
        if overlaps {
            *first = Spot {
                range: first.range.start..first.range.end.max(next.range.end),
                kind: first.kind.min(next.kind),
            };
        }
        overlaps
    });
    spots
}

impl Scanner {
    fn new() -> Self {
        let rules: Vec<_> = issuers::rules().chain(places::rules()).collect();
        let mut all = vec![(private_keys::CUE, Cue::PrivateKey), (inserts::CUE, Cue::Insert)];
        all.extend(names::CUES.map(|word| (word, Cue::Name)));
        all.extend(manifests::CUES.map(|word| (word, Cue::Manifest)));
        for (number, rule) in rules.iter().enumerate() {
            all.extend(rule.cues().map(|word| (word, Cue::Rule(number))));
        }
        Self { cues: Cues::new(all), rules }
    }

    fn scan(&self, text: &str) -> Vec<Spot> {
        let (mut spots, mut called, mut names_from) = (Vec::new(), Vec::new(), 0);
        self.cues.each_in(text, |word, cue| match cue {
            Cue::Name if word.start < names_from => {}
            Cue::Name => names_from = named::find_at(text, word, &mut spots),
            // The others read the whole text, once.
            cue if called.contains(&cue) => {}
            cue => {
                called.push(cue);
                spots.extend(self.read_for(cue, text));
            }
        });
        spots
    }

    fn read_for(&self, cue: Cue, text: &str) -> Vec<Spot> {
        match cue {
            Cue::Name => Vec::new(),
            Cue::PrivateKey => private_keys::find(text),
            Cue::Insert => inserts::find(text),
            Cue::Manifest => manifests::find(text),
            Cue::Rule(number) => self.rules[number].find(text).collect(),
        }
    }
}

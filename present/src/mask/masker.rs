//! What is masked, and the type of what has been.

use std::collections::BTreeSet;
use std::ops::{Deref, Range};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use annals_model::Title;
use annals_model::content::{MASK, leaf_text};
use regex::{Regex, RegexBuilder};
use serde::Serialize;
use serde_json::Value;

use super::covers::{self, Cover};
use super::people::{Anonymizer, People};
use super::repeats::Repeats;
use crate::secrets;

/// A value whose texts a [`Masker`] has seen. Its field is private to this file.
#[derive(Clone, Debug, Serialize)]
#[serde(transparent)]
pub struct Masked<T>(T);

impl<T> Masked<T> {
    pub fn into_inner(self) -> T {
        self.0
    }
}

impl<T> Deref for Masked<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

/// A value with texts from a transcript.
pub trait Maskable {
    fn mask_with(&mut self, masker: &Masker);
}

/// What to hide. By default, secrets.
#[derive(Clone, Debug, Default, Hash)]
pub struct Masking {
    pub secrets: Secrets,
    /// Hidden in any letter case.
    pub texts: Vec<String>,
    /// With these, names of users and hosts and e-mail addresses are hidden.
    pub people: Option<People>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Secrets {
    #[default]
    Masked,
    /// The one way for a secret to leave, which a person has to ask for.
    Kept,
}

/// Masks any number of values, from any thread, and counts the places. Clones share the count.
#[derive(Clone, Debug, Default)]
pub struct Masker {
    shared: Arc<Shared>,
    /// The secrets that `repeats` finds.
    known: Arc<BTreeSet<String>>,
    repeats: Repeats,
}

#[derive(Debug, Default)]
struct Shared {
    masking: Masking,
    texts: Vec<Regex>,
    anonymizer: Option<Anonymizer>,
    count: AtomicUsize,
}

impl Masker {
    /// Fails on a text or a name that is too long to look for.
    pub fn new(masking: Masking) -> Result<Self, regex::Error> {
        let shared = Shared {
            texts: masking.texts.iter().map(|text| pattern_of(text)).collect::<Result<_, _>>()?,
            anonymizer: masking.people.as_ref().map(Anonymizer::new).transpose()?,
            masking,
            count: AtomicUsize::new(0),
        };
        Ok(Self { shared: Arc::new(shared), ..Self::default() })
    }

    /// A masker that also hides these secrets wherever they stand.
    pub(super) fn knowing(&self, secrets: &BTreeSet<String>) -> Self {
        if secrets.is_subset(&self.known) {
            return self.clone();
        }
        let known = secrets | &*self.known;
        Self { shared: self.shared.clone(), repeats: Repeats::of(&known), known: Arc::new(known) }
    }

    pub fn mask<T: Maskable>(&self, mut value: T) -> Masked<T> {
        value.mask_with(self);
        Masked(value)
    }

    pub fn masking(&self) -> &Masking {
        &self.shared.masking
    }

    /// Changes with the secrets that it knows.
    pub(crate) fn knowledge(&self) -> u64 {
        self.repeats.digest
    }

    /// How many places it has masked so far.
    pub fn count(&self) -> usize {
        self.shared.count.load(Relaxed)
    }

    fn secrets_in(&self, text: &str) -> impl Iterator<Item = Range<usize>> + use<> {
        let spots = (self.shared.masking.secrets == Secrets::Masked).then(|| secrets::spots(text));
        spots.into_iter().flatten().map(|spot| spot.range)
    }

    /// All that is to be hidden in `text`, given its secrets.
    fn covers(&self, text: &str, secrets: impl Iterator<Item = Range<usize>>) -> Vec<Cover> {
        let mut covers = Vec::from_iter(secrets.chain(self.known_in(text)).map(|range| (range, MASK)));
        // `grep --color` puts codes within a word, and an export takes them out again.
        if let Some(plain) = secrets::uncoloured(text) {
            covers.extend(self.known_in(&plain.text).iter().map(|range| (plain.original(range), MASK)));
        }
        covers.extend(self.shared.anonymizer.iter().flat_map(|anonymizer| anonymizer.covers(text)));
        covers
    }

    /// Where `text` has a secret that it knows, or a text that was named.
    fn known_in(&self, text: &str) -> Vec<Range<usize>> {
        let named =
            self.shared.texts.iter().flat_map(|pattern| pattern.find_iter(text)).map(|found| found.range());
        self.repeats.find(text).chain(named).filter(|range| !range.is_empty()).collect()
    }

    fn apply(&self, text: &mut String, covers: Vec<Cover>) {
        if !covers.is_empty() {
            self.shared.count.fetch_add(covers::apply(text, covers), Relaxed);
        }
    }

    /// `secrets` has those of each leaf, in order.
    fn mask_leaves(&self, value: &mut Value, secrets: &mut impl Iterator<Item = Vec<Range<usize>>>) {
        match value {
            Value::Array(items) => items.iter_mut().for_each(|item| self.mask_leaves(item, secrets)),
            Value::Object(fields) => {
                for (mut key, mut field) in std::mem::take(fields) {
                    self.mask_leaves(&mut field, secrets);
                    key.mask_with(self);
                    if fields.contains_key(&key) {
                        key = format!("{key} {}", fields.len());
                    }
                    fields.insert(key, field);
                }
            }
            leaf => {
                let Some(text) = leaf_text(leaf) else { return };
                let covers = self.covers(&text, secrets.next().into_iter().flatten());
                if !covers.is_empty() {
                    let mut text = text.into_owned();
                    self.apply(&mut text, covers);
                    *leaf = text.into();
                }
            }
        }
    }
}

impl Maskable for String {
    fn mask_with(&mut self, masker: &Masker) {
        let covers = masker.covers(self, masker.secrets_in(self));
        masker.apply(self, covers);
    }
}

/// A tool's input, in which the name of a field tells of its value.
impl Maskable for Value {
    fn mask_with(&mut self, masker: &Masker) {
        let leaves = (masker.masking().secrets == Secrets::Masked).then(|| secrets::spots_in_value(self));
        let ranges = leaves.into_iter().flatten().map(|spots| spots.into_iter().map(|it| it.range).collect());
        masker.mask_leaves(self, &mut ranges.fuse());
    }
}

/// The line loses what its context would.
impl Maskable for Title {
    fn mask_with(&mut self, masker: &Masker) {
        let (context, words) = (self.context(), self.trim_end_matches(['…', '.']));
        let secrets: Vec<_> = masker.secrets_in(context).chain(masker.repeats.find(context)).collect();
        let mut covers = masker.covers(context, secrets.iter().cloned());
        covers.retain(|(range, _)| range.start < words.len());
        covers.iter_mut().for_each(|(range, _)| range.end = range.end.min(words.len()));
        // A title that the client made of the prompt may repeat a secret of it, or end within one.
        for secret in secrets.into_iter().filter(|it| it.start > words.len()).map(|it| &context[it]) {
            let starts = words
                .char_indices()
                .map(|(at, _)| at)
                .filter(|&at| !words[..at].ends_with(char::is_alphanumeric));
            let repeats =
                starts.filter(|&at| words[at..].starts_with(secret) || secret.starts_with(&words[at..]));
            covers.extend(repeats.map(|at| (at..words.len().min(at + secret.len()), MASK)));
        }
        let mut line = self.to_string();
        masker.apply(&mut line, covers);
        *self = line.into();
    }
}

/// Finds `text` as it is and as JSON writes it, however its lines are wrapped.
fn pattern_of(text: &str) -> Result<Regex, regex::Error> {
    let quoted = Value::from(text.trim()).to_string();
    let word = |word: &str| word.chars().map(spellings_of).collect::<String>();
    let spelling = |text: &str| text.split_whitespace().map(word).collect::<Vec<_>>().join(r"\s+");
    let pattern = [spelling(&quoted[1..quoted.len() - 1]), spelling(text)].join("|");
    RegexBuilder::new(&pattern).case_insensitive(true).build()
}

/// A pattern for `letter`, and for the `\u` escapes of its cases in JSON that keeps to ASCII.
fn spellings_of(letter: char) -> String {
    let plain = regex::escape(&letter.to_string());
    if letter.is_ascii() {
        return plain;
    }
    let escaped = |case: String| {
        case.encode_utf16().map(|unit| format!(r"\\+u{unit:04x}")).collect::<Vec<_>>().concat()
    };
    let cases = [letter.to_string(), letter.to_lowercase().collect(), letter.to_uppercase().collect()];
    format!("(?:{plain}|{})", cases.map(escaped).join("|"))
}

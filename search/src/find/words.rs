//! Cuts what a person typed into words. No character has a special meaning.

use crate::words::{Class, folded};

/// English words that shape a question and say nothing of its subject.
const FILLERS: &str = "a about after again all also am an and any are as at be because been before being between \
    both but by can could did do does doing done for from get got had has have having he her here him his how i \
    if in into is it its just me more most much my no nor not of off on once only or other our out over own same \
    she should so some such than that the their them then there these they this those through to too under until \
    up us very was we were what when where which while who whom why will with would you your";

/// The distinct identifiers and runs of a script without spaces. Fillers count only if there is nothing else.
pub(super) fn words(typed: &str) -> Vec<&str> {
    let mut words: Vec<&str> = Vec::new();
    for stretch in typed.split_whitespace().filter_map(without_contraction) {
        let identifiers = stretch.split(|c| !Class::of(c).in_identifier()).map(|it| it.trim_matches('_'));
        words.extend(identifiers.chain(stretch.split(|c| Class::of(c) != Class::Unspaced)));
    }
    let mut seen = rustc_hash::FxHashSet::default();
    words.retain(|word| !word.is_empty() && seen.insert(folded(word)));
    if !words.iter().all(|word| is_filler(word)) {
        words.retain(|word| !is_filler(word));
    }
    words
}

pub(super) fn is_filler(word: &str) -> bool {
    FILLERS.split(' ').any(|filler| filler.eq_ignore_ascii_case(word))
}

/// `cart` for `cart's`, and nothing for `didn't`.
fn without_contraction(stretch: &str) -> Option<&str> {
    let end = stretch.trim_end_matches(|c: char| c.is_ascii_punctuation()).rsplit_once(['\'', '’']);
    match end {
        Some((word, "t")) if word.ends_with('n') => None,
        Some((word, "s" | "d" | "m" | "ll" | "re" | "ve")) if word.ends_with(char::is_alphanumeric) => {
            Some(word)
        }
        _ => Some(stretch),
    }
}

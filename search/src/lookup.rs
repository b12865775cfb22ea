//! What the index must hold for an entry to match a query. It mirrors the tokenizer.

use super::Query;
use super::pairs::Pairs;
use super::pattern::{Ending, Pattern, Phrase};
use super::token::Token;
use super::words::Class;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Lookup {
    pub(crate) token: Token,
    pub(crate) ending: Ending,
}

/// All the lookups of any one of its lists.
pub(crate) type Choice = Vec<Vec<Lookup>>;

impl Lookup {
    /// The choices that an entry must meet, in lookups that are `usable`. Without any, all entries must be read.
    pub(crate) fn choices(query: &Query, usable: impl Fn(&Self) -> bool) -> Vec<Choice> {
        let (plain, others): (Vec<_>, Vec<_>) = query.wanted.iter().partition(|choice| choice.len() == 1);
        let plain = vec![Self::all(plain.into_iter().flatten(), &usable)];
        let each = |choice: &Vec<Pattern>| choice.iter().map(|it| Self::all([it], &usable)).collect();
        let choices = std::iter::once(plain).chain(others.into_iter().map(each));
        choices.filter(|choice: &Choice| choice.iter().all(|lookups| !lookups.is_empty())).collect()
    }

    fn all<'a>(patterns: impl IntoIterator<Item = &'a Pattern>, usable: impl Fn(&Self) -> bool) -> Vec<Self> {
        let mut lookups = Vec::new();
        let mut add = |token, ending| lookups.push(Self { token, ending });
        for pattern in patterns {
            let Pattern::Phrase(Phrase { pieces, ending }) = pattern else { continue };
            let text = pieces.join(" ");
            of_unspaced(&text, &mut add);
            of_identifiers(&text, *ending, &mut add);
            of_pairs(&text, *ending, &mut add);
        }
        lookups.retain(usable);
        lookups.sort_unstable();
        lookups.dedup();
        lookups
    }
}

pub(crate) fn of_unspaced(text: &str, add: &mut impl FnMut(Token, Ending)) {
    for run in text.split(|c| Class::of(c) != Class::Unspaced) {
        let edges: Vec<usize> = run.char_indices().map(|(at, _)| at).chain([run.len()]).collect();
        edges.array_windows().for_each(|[start, _, end]| add(Token::new(&run[*start..*end]), Ending::Whole));
        // A single character starts a token of two, or else it ends a run and is a token itself.
        if edges.len() == 2 {
            add(Token::new(run), Ending::Open);
        }
    }
}

fn of_identifiers(text: &str, ending: Ending, add: &mut impl FnMut(Token, Ending)) {
    let mut identifiers = text.split(|c| !Class::of(c).in_identifier()).peekable();
    while let Some(identifier) = identifiers.next() {
        let open = identifiers.peek().is_none() && !identifier.ends_with('_');
        // The text's humps are unknown, so only an underscore is sure to start another run.
        let mut run = identifier.trim_matches('_');
        while !run.is_empty() {
            let whole = run.len() <= Token::BYTES;
            add(Token::new(run), if open && whole { ending } else { Ending::Whole });
            run = run.split_once('_').filter(|_| !whole).map_or("", |(_, rest)| rest.trim_start_matches('_'));
        }
    }
}

fn of_pairs(text: &str, ending: Ending, add: &mut impl FnMut(Token, Ending)) {
    let mut pairs = Pairs::default();
    let mut start = 0;
    for word in text.split(|c| Class::of(c).is_between_words()) {
        let end = start + word.len();
        if !word.is_empty() && (ending == Ending::Whole || end < text.len()) {
            pairs.note(Token::new(word), &(start..end), |pair| add(pair, Ending::Whole));
        }
        start = text.ceil_char_boundary(end + 1);
    }
}

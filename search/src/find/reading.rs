//! Decides what each typed word is taken for, by what the archive holds.

use annals_model::content::MASK;
use serde::Serialize;

use super::forms::{SHORTEST_TYPO, forms, neighbours, starting_with};
use super::mentions::{Mention, Source, holders};
use super::words::{is_filler, words};
use crate::lookup::of_unspaced;
use crate::pattern::Ending;
use crate::token::Token;
use crate::tokenizer::find_parts;
use crate::words::{Class, folded};

/// Where the words were not taken as they were typed.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Reading {
    pub corrected: Vec<Correction>,
    /// The words that the archive does not hold.
    pub dropped: Vec<String>,
    pub meaning: Meaning,
}

/// Whether the words' meaning counted too. That is for the caller to add, and to say here.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Meaning {
    #[default]
    Off,
    Used,
    /// More than a tenth of the conversations have no vectors.
    Partial,
    /// The words are in no language that the model knows.
    NotUnderstood,
    /// The model cannot be loaded.
    Unusable,
}

impl Reading {
    /// Says so in sentences.
    pub fn remarks(&self) -> Vec<String> {
        let corrected = self.corrected.iter().map(|it| format!("Read “{}” as “{}”.", it.from, it.to));
        let words = self.dropped.join("”, “");
        let dropped = (!words.is_empty()).then(|| match self.meaning {
            Meaning::Used | Meaning::Partial => {
                format!("No conversation has “{words}”, so that counted only by meaning.")
            }
            _ => format!("Left out “{words}”, which no conversation has."),
        });
        let meaning = match self.meaning {
            Meaning::Partial => {
                Some("Some conversations are found only by their words until `annals index meaning` runs.")
            }
            Meaning::Unusable => {
                Some("Only words counted, as the model cannot be used. Run `annals index meaning`.")
            }
            Meaning::Off | Meaning::Used | Meaning::NotUnderstood => None,
        };
        corrected.chain(dropped).chain(meaning.map(str::to_owned)).collect()
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Correction {
    pub from: String,
    pub to: String,
}

/// A word in all its forms, or a piece of one.
pub(super) struct Term {
    /// Sorted.
    pub tokens: Vec<Token>,
    /// How much of a typed word it is.
    pub share: f32,
    pub mentions: Vec<Mention>,
}

#[derive(Default)]
pub(super) struct Terms {
    pub all: Vec<Term>,
    /// How many words they were read from, without the dropped ones.
    pub words: usize,
    /// Whether the archive has any of them as it was typed.
    knows_any: bool,
    pub reading: Reading,
}

impl Terms {
    pub(super) fn read(typed: &str, source: &Source<'_>) -> tantivy::Result<Self> {
        let mut terms = Self::default();
        // Cut into words, a secret would no longer be known for one when it is said back.
        let masked =
            source.scope.mask.as_ref().map(|mask| mask.typed(typed)).filter(|masked| masked != typed);
        if masked.is_some() {
            terms.add_word(MASK, Vec::new());
        }
        for word in words(&masked.map_or_else(|| typed.to_owned(), |it| it.replace(MASK, " "))) {
            if word.starts_with(|c| Class::of(c) == Class::Unspaced) {
                terms.read_unspaced(word, source)?;
            } else {
                terms.read_identifier(word, source)?;
            }
        }
        // Among words that the archive lacks, one that happens to be near another is no typo.
        let Reading { corrected, dropped, .. } = &mut terms.reading;
        let is_nonsense =
            dropped.len() > corrected.len() || dropped.iter().any(|it| it.len() >= SHORTEST_TYPO);
        if is_nonsense && !terms.knows_any {
            dropped.extend(corrected.drain(..).map(|it| it.from));
            terms.all.clear();
        }
        Ok(terms)
    }

    /// Nobody knows where its words end, so each two characters that the archive has are a piece of it.
    fn read_unspaced(&mut self, run: &str, source: &Source<'_>) -> tantivy::Result<()> {
        let (mut lookups, mut pieces) = (Vec::new(), Vec::new());
        of_unspaced(run, &mut |token, ending| lookups.push((token, ending)));
        for (token, ending) in lookups {
            let tokens = match ending {
                Ending::Whole => vec![token],
                Ending::Open => starting_with(source.segments, run, |_| true)?,
            };
            pieces.extend(Term::said(tokens, source)?);
        }
        if pieces.is_empty() {
            pieces.extend(Term::printed(run, source)?);
        }
        let count = pieces.len();
        self.add_word(run, Vec::from_iter(pieces.into_iter().map(|piece| piece.one_of(count))));
        Ok(())
    }

    fn read_identifier(&mut self, identifier: &str, source: &Source<'_>) -> tantivy::Result<()> {
        let mut parts = Vec::new();
        find_parts(identifier, 0..identifier.len(), &mut parts);
        if parts.len() < 2 {
            return self.read_word(identifier, source);
        }
        let parts =
            parts.into_iter().map(|part| &identifier[part]).filter(|it| it.len() > 1 && !is_filler(it));
        let parts = Vec::from_iter(parts);
        let mut whole = Term::word(identifier, source)?;
        if whole.is_none() {
            whole = Term::printed(identifier, source)?;
        }
        if whole.is_none() && !parts.is_empty() {
            return parts.iter().try_for_each(|part| self.read_word(part, source));
        }
        let mut terms = Vec::from_iter(whole);
        for part in &parts {
            terms.extend(Term::word(part, source)?.map(|term| term.one_of(parts.len() + 1)));
        }
        self.add_word(identifier, terms);
        Ok(())
    }

    fn read_word(&mut self, word: &str, source: &Source<'_>) -> tantivy::Result<()> {
        let said = Term::word(word, source)?;
        let meant = if said.is_none() { meant(word, source)? } else { None };
        let typed = if said.is_none() { Term::printed(word, source)? } else { said };
        let Some(meant) = meant else {
            self.add_word(word, Vec::from_iter(typed));
            return Ok(());
        };
        // Tool text holds rare words and other people's typos alike, so both readings count.
        self.words += 1;
        self.knows_any |= typed.is_some();
        self.all.extend(typed.into_iter().chain(Term::word(&meant, source)?));
        self.reading.corrected.push(Correction { from: word.to_owned(), to: meant });
        Ok(())
    }

    fn add_word(&mut self, word: &str, terms: Vec<Term>) {
        self.words += usize::from(!terms.is_empty());
        self.knows_any |= !terms.is_empty();
        self.reading.dropped.extend(terms.is_empty().then(|| word.to_owned()));
        self.all.extend(terms);
    }
}

impl Term {
    fn word(word: &str, source: &Source<'_>) -> tantivy::Result<Option<Self>> {
        Self::said(forms(source.segments, &folded(word))?, source)
    }

    fn said(tokens: Vec<Token>, source: &Source<'_>) -> tantivy::Result<Option<Self>> {
        let mentions = source.said(&tokens)?;
        Ok((!mentions.is_empty()).then_some(Self { tokens, share: 1.0, mentions }))
    }

    fn printed(word: &str, source: &Source<'_>) -> tantivy::Result<Option<Self>> {
        let mut tokens = Vec::new();
        of_unspaced(word, &mut |token, _| tokens.push(token));
        tokens.extend(tokens.is_empty().then(|| Token::new(&folded(word))));
        tokens.sort_unstable();
        // Tool text is not indexed by these.
        if tokens.iter().any(|token| token.is_small_number()) {
            return Ok(None);
        }
        let mentions = source.printed(word)?;
        Ok((!mentions.is_empty()).then_some(Self { tokens, share: 1.0, mentions }))
    }

    fn one_of(self, pieces: usize) -> Self {
        Self { share: 1.0 / pieces as f32, ..self }
    }
}

/// Of the words at one edit from `word` or its singular, the one that most conversations hold.
fn meant(word: &str, source: &Source<'_>) -> tantivy::Result<Option<String>> {
    let word = folded(word);
    match (commonest_neighbour(&word, source)?, word.strip_suffix('s')) {
        (None, Some(singular)) => commonest_neighbour(singular, source),
        (meant, _) => Ok(meant),
    }
}

fn commonest_neighbour(word: &str, source: &Source<'_>) -> tantivy::Result<Option<String>> {
    let mut best = (0, None);
    for spelling in neighbours(word).into_iter().filter(|it| !is_filler(it)) {
        let holders = holders(&source.said(&[Token::new(&spelling)])?);
        if holders > best.0 {
            best = (holders, Some(spelling));
        }
    }
    Ok(best.1)
}

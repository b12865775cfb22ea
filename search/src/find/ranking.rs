//! Gives the conversations that fit some words, best first, and the passages of any of them.

use rustc_hash::FxHashMap;

use super::mentions::{Reader, Source, holders};
use super::passages;
use super::reading::{Reading, Terms};
use super::score::{Fit, Numbered, Scorer, by_entry};
use crate::token::Token;
use crate::{Match, Scope};

pub struct Finder<'a> {
    source: Source<'a>,
    reading: Reading,
    /// The sorted tokens of each term.
    terms: Vec<Vec<Token>>,
    scorer: Scorer,
    conversations: FxHashMap<u64, Mentions>,
    /// The conversations that are yet to be given, with their scores. The best is last.
    waiting: Vec<(u64, f32)>,
}

#[derive(Default)]
struct Mentions {
    /// By entry, and then by term.
    all: Vec<Numbered>,
    /// Whether those within secrets have been taken out.
    is_masked: bool,
}

impl<'a> Finder<'a> {
    /// Of `scope`, give only the conversations and the mask.
    pub fn new(reader: &'a Reader, typed: &str, scope: &'a Scope) -> tantivy::Result<Self> {
        let source = Source::new(reader, scope);
        let Terms { all, words, reading, .. } = Terms::read(typed, &source)?;
        let mut scorer = Scorer::new(source.segments, if all.is_empty() { 0 } else { words })?;
        let mut conversations = FxHashMap::<u64, Mentions>::default();
        for (number, term) in all.iter().enumerate() {
            for run in term.mentions.chunk_by(|a, b| a.conversation == b.conversation) {
                let own = &mut conversations.entry(run[0].conversation).or_default().all;
                own.extend(run.iter().map(|mention| (*mention, number)));
            }
            scorer.weigh(holders(&term.mentions), term.share);
        }
        conversations.retain(|conversation, _| scope.admits_conversation(*conversation));
        let mut waiting = Vec::new();
        for (&conversation, Mentions { all, .. }) in &mut conversations {
            all.sort_by_key(|(mention, _)| (mention.segment, mention.entry));
            waiting.extend(scorer.conversation(all).map(|score| (conversation, score)));
        }
        waiting.sort_unstable_by(worse_first);
        let terms = all.into_iter().map(|term| term.tokens).collect();
        Ok(Self { source, reading, terms, scorer, conversations, waiting })
    }

    pub fn reading(&self) -> &Reading {
        &self.reading
    }

    /// The best conversation that has not been given yet, and its score.
    ///
    /// Behind a mask each one is read and masked first, so take no more than are needed.
    pub fn next_best(&mut self) -> tantivy::Result<Option<(u64, f32)>> {
        while let Some((conversation, score)) = self.waiting.pop() {
            if !self.mask(conversation)? {
                return Ok(Some((conversation, score)));
            }
            // Masking only lowers a score, so no conversation that still waits can have been better.
            if let Some(score) = self.scorer.conversation(self.mentions(conversation)) {
                let at = self.waiting.partition_point(|it| worse_first(it, &(conversation, score)).is_lt());
                self.waiting.insert(at, (conversation, score));
            }
        }
        Ok(None)
    }

    /// Each conversation that has any of the words, with the best that its [`fit`](Self::fit) can be.
    pub fn bounds(&self) -> impl Iterator<Item = (u64, Fit)> {
        self.conversations.iter().filter_map(|(&id, it)| Some((id, self.scorer.fit(&it.all)?)))
    }

    pub fn fit(&mut self, conversation: u64) -> tantivy::Result<Fit> {
        self.mask(conversation)?;
        Ok(self.scorer.fit(self.mentions(conversation)).unwrap_or_default())
    }

    /// What a message says, whether or not it has any of the words.
    pub fn quote(&self, conversation: u64, message: u64) -> tantivy::Result<Option<Match>> {
        let terms = Vec::from_iter(self.terms.iter().map(Vec::as_slice));
        self.source.last_said(conversation, message)?.map(|it| self.source.quote(&it, &terms)).transpose()
    }

    /// Up to `count` passages of any conversation, the best first. There are none if it has none of the words.
    pub fn passages(&mut self, conversation: u64, count: usize) -> tantivy::Result<Vec<Match>> {
        self.mask(conversation)?;
        let chosen = passages::choose(self.mentions(conversation), &self.scorer, self.source.segments, count);
        let terms = Vec::from_iter(self.terms.iter().map(Vec::as_slice));
        chosen.iter().map(|mention| self.source.quote(mention, &terms)).collect()
    }

    fn mentions(&self, conversation: u64) -> &[Numbered] {
        self.conversations.get(&conversation).map_or(&[], |mentions| &mentions.all)
    }

    /// Counts a conversation's mentions again in its masked text. Says whether that was still to do.
    fn mask(&mut self, conversation: u64) -> tantivy::Result<bool> {
        let is_due = |mentions: &&mut Mentions| self.source.scope.mask.is_some() && !mentions.is_masked;
        let Some(mentions) = self.conversations.get_mut(&conversation).filter(is_due) else {
            return Ok(false);
        };
        let terms = Vec::from_iter(self.terms.iter().map(Vec::as_slice));
        let mut shown = Vec::new();
        for entry in by_entry(&mentions.all) {
            let places = self.source.read(&entry[0].0)?.places(&terms);
            for &(mut mention, term) in entry {
                mention.count = mention.count.min(places.iter().filter(|it| it.1 == term).count() as u32);
                shown.extend((mention.count > 0).then_some((mention, term)));
            }
        }
        *mentions = Mentions { all: shown, is_masked: true };
        Ok(true)
    }
}

fn worse_first(a: &(u64, f32), b: &(u64, f32)) -> std::cmp::Ordering {
    a.1.total_cmp(&b.1).then(b.0.cmp(&a.0))
}

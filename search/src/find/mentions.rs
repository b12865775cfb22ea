//! Where a term occurs: by the index, and by the text that the one who asks may see.

use std::ops::Range;
use std::path::Path;

use rustc_hash::{FxHashMap, FxHashSet};
use tantivy::{DocId, TantivyDocument};

use crate::copies::drop_copies;
use crate::exact::{self, Match};
use crate::pattern::Text;
use crate::schema::{Traits, text_of};
use crate::segment::Segment;
use crate::token::Token;
use crate::tokenizer::Splitter;
use crate::{Part, Query, Scope, Snippet};

/// Tool text has no postings for single entries, so each of these has to be read.
const MOST_PRINTED: usize = 48;
/// If no more conversations hold a word, each is read to see whether a secret hides it. The index does not lead to a
/// secret that other letters are joined to.
const FEW_HOLDERS: usize = 16;

/// The index as of one commit.
pub struct Reader(Vec<Segment>);

impl Reader {
    pub fn open(folder: &Path) -> tantivy::Result<Self> {
        Segment::open_all(folder).map(Self)
    }

    /// Whether it holds any text of this conversation.
    pub fn has(&self, conversation: u64) -> tantivy::Result<bool> {
        Segment::any_has(&self.0, conversation)
    }
}

/// An entry that holds a term.
#[derive(Clone, Copy)]
pub(super) struct Mention {
    pub conversation: u64,
    pub segment: u32,
    pub entry: DocId,
    pub traits: Traits,
    pub count: u32,
    /// Of the entry, in tokens. Zero for tool text.
    pub length: u32,
}

/// How many conversations these are of.
pub(super) fn holders(mentions: &[Mention]) -> usize {
    let runs = mentions.chunk_by(|a, b| a.conversation == b.conversation);
    FxHashSet::from_iter(runs.map(|run| run[0].conversation)).len()
}

pub(super) struct Source<'a> {
    pub segments: &'a [Segment],
    pub scope: &'a Scope,
}

impl<'a> Source<'a> {
    pub(super) fn new(Reader(segments): &'a Reader, scope: &'a Scope) -> Self {
        Self { segments, scope }
    }

    /// The titles, names, prompts and replies of the whole archive that hold any of `tokens`, which are sorted.
    pub(super) fn said(&self, tokens: &[Token]) -> tantivy::Result<Vec<Mention>> {
        let mut mentions = Vec::new();
        for (number, segment) in (0..).zip(self.segments) {
            let postings = segment.saying_any(tokens)?;
            if postings.is_empty() {
                continue;
            }
            let lengths = segment.said().lengths()?;
            mentions.extend(postings.into_iter().map(|(entry, count)| Mention {
                conversation: segment.conversation(entry),
                segment: number,
                entry,
                traits: segment.traits(entry),
                count,
                length: lengths.fieldnorm(entry),
            }));
        }
        // What the scope leaves out still tells how rare a word is, but stands in for no copy.
        let outside =
            Vec::from_iter(mentions.extract_if(.., |it| !self.scope.admits_conversation(it.conversation)));
        drop_copies(&mut mentions, self.segments, self.scope, |it| {
            (it.segment as usize, it.entry, it.traits)
        })?;
        self.drop_repeats(&mut mentions);
        mentions.extend(outside);
        self.keep_shown(&mut mentions, tokens)?;
        Ok(mentions)
    }

    /// Where a fork does not say whose it is, a message that both hold counts for the lesser id, as its tokens do.
    fn drop_repeats(&self, mentions: &mut Vec<Mention>) {
        let digest = |it: &Mention| self.segments[it.segment as usize].digest(it.entry);
        let mut owners = FxHashMap::<u64, u64>::default();
        for mention in mentions.iter().filter(|it| it.traits.shared()) {
            let owner = owners.entry(digest(mention)).or_insert(u64::MAX);
            *owner = mention.conversation.min(*owner);
        }
        mentions.retain(|it| !it.traits.shared() || owners.get(&digest(it)) == Some(&it.conversation));
    }

    /// The newest entries within the scope that show exactly `word`, which nobody said.
    pub(super) fn printed(&self, word: &str) -> tantivy::Result<Vec<Mention>> {
        let found = exact::best(self.segments, &Query::words(word), self.scope, MOST_PRINTED)?;
        let mentions = found.into_iter().map(|(it, _)| Mention {
            conversation: it.facts.conversation,
            segment: it.segment as u32,
            entry: it.entry,
            traits: it.facts.traits,
            count: 1,
            length: 0,
        });
        Ok(mentions.collect())
    }

    /// The last entry of a message's speech. Reasoning comes before a reply.
    pub(super) fn last_said(&self, conversation: u64, message: u64) -> tantivy::Result<Option<Mention>> {
        let mut last = None;
        for (number, segment) in (0..).zip(self.segments) {
            for (entry, _) in segment.of_conversation(conversation)? {
                let traits = segment.traits(entry);
                if traits.said()
                    && traits.part() == Part::Message
                    && segment.facts(conversation, entry).message == message
                {
                    last =
                        Some(Mention { conversation, segment: number, entry, traits, count: 0, length: 0 });
                }
            }
        }
        Ok(last)
    }

    /// Behind a mask, drops the conversations that hold `tokens` only in secrets. Otherwise the weight of a
    /// guess would tell whether it is right.
    fn keep_shown(&self, mentions: &mut Vec<Mention>, tokens: &[Token]) -> tantivy::Result<()> {
        let Some(mask) = &self.scope.mask else { return Ok(()) };
        let words = Vec::from_iter(tokens.iter().map(Token::to_string));
        // A secret may start within a token, as after `-p`, and a long token keeps only its start.
        let overlaps = |part: &str| {
            words.iter().any(|it| it.len() == Token::BYTES || it.contains(part) || part.contains(it))
        };
        // The conversations that mark such a secret, and a token that leads to the bare repeats of each.
        let (mut hiding, mut signs) = (FxHashSet::<u64>::default(), Vec::<Token>::new());
        let mut splitter = Splitter::default();
        for (secret, places) in mask.secrets() {
            for line in secret.lines() {
                let mut parts = Vec::<(Token, String)>::new();
                splitter.split(line, |part, _| parts.push((part, part.to_string())));
                if parts.iter().any(|it| overlaps(&it.1)) {
                    hiding.extend(places.iter().map(|it| it.0));
                    let longest = parts.iter().max_by_key(|it| it.1.len());
                    signs.extend(longest.filter(|_| mask.hides(line)).map(|it| it.0));
                }
            }
        }
        let signed = self.segments.iter().map(|it| it.saying_any(&signs));
        let signed = signed.collect::<tantivy::Result<Vec<_>>>()?;
        let is_rare = !signs.is_empty() && holders(mentions) <= FEW_HOLDERS;
        let may_repeat = |mention: &&Mention| {
            is_rare
                || signed[mention.segment as usize].binary_search_by_key(&mention.entry, |it| it.0).is_ok()
        };
        hiding.extend(mentions.iter().filter(may_repeat).map(|it| it.conversation));
        for mention in mentions.iter() {
            if hiding.contains(&mention.conversation) && !self.read(mention)?.places(&[tokens]).is_empty() {
                hiding.remove(&mention.conversation);
            }
        }
        mentions.retain(|mention| !hiding.contains(&mention.conversation));
        Ok(())
    }

    pub(super) fn read(&self, mention: &Mention) -> tantivy::Result<Shown> {
        let document: TantivyDocument = self.segments[mention.segment as usize].document(mention.entry)?;
        let original = text_of(&document);
        let text = match &self.scope.mask {
            Some(mask) => exact::masked(&document, original, mask.hider()),
            None => Some(original.to_owned()),
        };
        Ok(Shown { is_masked: self.scope.mask.is_some(), text: text.unwrap_or_default(), document })
    }

    /// The entry of `mention`, around the places of `terms`.
    pub(super) fn quote(&self, mention: &Mention, terms: &[&[Token]]) -> tantivy::Result<Match> {
        let shown = self.read(mention)?;
        let facts = self.segments[mention.segment as usize].facts(mention.conversation, mention.entry);
        Ok(Match::new(&shown.document, &facts, Snippet::around(&shown.text, &shown.places(terms))))
    }
}

/// An entry as the one who asks may see it.
pub(super) struct Shown {
    document: TantivyDocument,
    text: String,
    is_masked: bool,
}

impl Shown {
    /// Each place that has a token of a term, with that term's number, in text order. Tokens are sorted.
    pub(super) fn places(&self, terms: &[&[Token]]) -> Vec<(Range<usize>, usize)> {
        let text = if self.is_masked { Text::masked(&self.text) } else { Text::new(&self.text) };
        let mut places = Vec::new();
        Splitter::default().split(&self.text, |token, place| {
            for (number, tokens) in terms.iter().enumerate() {
                if tokens.binary_search(&token).is_ok() && !text.is_masked_at(&place) {
                    places.push((place.clone(), number));
                }
            }
        });
        places.sort_by_key(|(place, _)| place.start);
        places
    }
}

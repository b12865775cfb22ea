//! Reads one segment of the index: which entries hold a token, and what is known of each.

use std::ops::RangeInclusive;
use std::path::Path;
use std::sync::OnceLock;

use annals_model::event::Millis;
use tantivy::columnar::Column;
use tantivy::index::SegmentComponent;
use tantivy::postings::TermInfo;
use tantivy::schema::IndexRecordOption;
use tantivy::store::StoreReader;
use tantivy::{DocId, InvertedIndexReader, SegmentReader, TantivyDocument, Term};

use super::lookup::Lookup;
use super::pattern::Ending;
use super::postings::{self, Section, Tier};
use super::schema::{self, Traits};
use super::token::{Spelling, Token};

/// Entries in ascending order, each with how often it holds the token.
pub(crate) type Postings = Vec<(DocId, u32)>;

/// How many blocks of stored text [`Segment::document`] keeps decompressed.
const BLOCKS_KEPT: usize = 16;

pub(crate) struct Segment {
    pub(crate) reader: SegmentReader,
    sections: [Section; 2],
    owner: Column<u64>,
    message: Column<u64>,
    digest: Column<u64>,
    traits: Column<u64>,
    time: Column<i64>,
    original: Column<u64>,
    store: OnceLock<tantivy::Result<StoreReader>>,
}

/// All that the index knows of an entry, but for its text and tools.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Facts {
    pub(crate) conversation: u64,
    pub(crate) message: u64,
    pub(crate) digest: u64,
    pub(crate) traits: Traits,
    pub(crate) time: Option<Millis>,
}

impl Segment {
    /// The segments of the last commit.
    ///
    /// tantivy's own reader takes a lock, which needs a writable folder. Without one a merge can delete a
    /// segment just before it is opened, and then there is a newer list to read.
    pub(crate) fn open_all(folder: &Path) -> tantivy::Result<Vec<Self>> {
        let index = schema::open(folder)?;
        let version = |list: &[tantivy::Segment]| -> Vec<_> {
            list.iter().map(|segment| (segment.id(), segment.meta().delete_opstamp())).collect()
        };
        let mut list = index.searchable_segments()?;
        loop {
            let opened: tantivy::Result<_> = list.iter().map(Self::open).collect();
            if opened.is_ok() {
                return opened;
            }
            let tried = std::mem::replace(&mut list, index.searchable_segments()?);
            if version(&tried) == version(&list) {
                return opened;
            }
        }
    }

    fn open(segment: &tantivy::Segment) -> tantivy::Result<Self> {
        let reader = SegmentReader::open(segment)?;
        // If a merge has just deleted this file, tantivy takes it for empty, and later the segment for damaged.
        segment.open_read(SegmentComponent::Positions)?;
        let columns = reader.fast_fields();
        Ok(Self {
            sections: postings::sections(reader.open_read(postings::component())?)?,
            owner: columns.u64("owner")?,
            message: columns.u64("message")?,
            digest: columns.u64("digest")?,
            traits: columns.u64("traits")?,
            time: columns.i64("time")?,
            original: columns.u64("original")?,
            store: OnceLock::new(),
            reader,
        })
    }

    /// The conversation of the bundle that starts with `first`.
    pub(crate) fn conversation(&self, first: DocId) -> u64 {
        self.owner.first(first).unwrap_or_default()
    }

    pub(crate) fn traits(&self, entry: DocId) -> Traits {
        Traits(self.traits.first(entry).unwrap_or_default())
    }

    pub(crate) fn original(&self, entry: DocId) -> Option<u64> {
        self.original.first(entry)
    }

    pub(crate) fn digest(&self, entry: DocId) -> u64 {
        self.digest.first(entry).unwrap_or_default()
    }

    pub(crate) fn any_has(segments: &[Self], conversation: u64) -> tantivy::Result<bool> {
        segments
            .iter()
            .try_fold(false, |has, segment| Ok(has || !segment.of_conversation(conversation)?.is_empty()))
    }

    pub(crate) fn facts(&self, conversation: u64, entry: DocId) -> Facts {
        Facts {
            conversation,
            message: self.message.first(entry).unwrap_or_default(),
            digest: self.digest(entry),
            traits: self.traits(entry),
            time: self.time.first(entry).map(Millis),
        }
    }

    /// For reading here and there. A pass through many entries has a reader of its own.
    pub(crate) fn document(&self, entry: DocId) -> tantivy::Result<TantivyDocument> {
        let store = self.store.get_or_init(|| Ok(self.reader.get_store_reader(BLOCKS_KEPT)?));
        store.as_ref().map_err(Clone::clone)?.get(entry)
    }

    /// The entries of the bundle that starts with `first`.
    pub(crate) fn bundle(&self, first: DocId) -> impl Iterator<Item = DocId> {
        (first..self.reader.max_doc())
            .take_while(move |entry| *entry == first || self.traits(*entry).follows())
    }

    pub(crate) fn holding(&self, tier: Tier, Lookup { token, ending }: &Lookup) -> tantivy::Result<Postings> {
        self.holding_any(tier, [if *ending == Ending::Whole { token.alone() } else { token.and_longer() }])
    }

    pub(crate) fn said(&self) -> &Section {
        &self.sections[Tier::Said as usize]
    }

    pub(crate) fn name(&self) -> String {
        self.reader.segment_id().uuid_string()
    }

    pub(crate) fn of_conversation(&self, conversation: u64) -> tantivy::Result<Postings> {
        let index = self.reader.inverted_index(schema::CONVERSATION)?;
        let term = index.get_term_info(&Term::from_field_u64(schema::CONVERSATION, conversation))?;
        self.union(&index, term.as_slice())
    }

    /// The traces with any of these tokens, but for a token that more entries have than its limit.
    pub(crate) fn traced(&self, tokens: &[(u64, u32)]) -> tantivy::Result<Postings> {
        let (index, mut terms) = (self.reader.inverted_index(schema::CUE)?, Vec::new());
        for &(token, limit) in tokens {
            terms.extend(index.terms().get(token.to_be_bytes())?.filter(|term| term.doc_freq <= limit));
        }
        self.union(&index, &terms)
    }

    pub(crate) fn saying_any(&self, tokens: &[Token]) -> tantivy::Result<Postings> {
        self.holding_any(Tier::Said, tokens.iter().map(|token| token.alone()))
    }

    fn holding_any(
        &self,
        tier: Tier,
        ranges: impl IntoIterator<Item = RangeInclusive<Spelling>>,
    ) -> tantivy::Result<Postings> {
        let mut postings = Postings::new();
        for range in ranges {
            let mut cursor = self.sections[tier as usize].from(*range.start());
            while cursor.advance()?.is_some_and(|token| range.contains(&token)) {
                postings.extend(cursor.entries());
            }
        }
        Ok(self.summed(postings))
    }

    /// Visits the tokens of what was said that start with `prefix`. Some may be only in removed entries.
    pub(crate) fn said_tokens(&self, prefix: Token, mut visit: impl FnMut(&str)) -> tantivy::Result<()> {
        let (range, mut cursor) = (prefix.and_longer(), self.said().from(prefix.spelling()));
        while cursor.advance()?.is_some_and(|token| range.contains(&token)) {
            visit(cursor.text());
        }
        Ok(())
    }

    /// The entries of any of these tools or MCP servers.
    pub(crate) fn of_tools(&self, tools: &[String]) -> tantivy::Result<Postings> {
        let index = self.reader.inverted_index(schema::TOOL)?;
        let mut stream = index.terms().stream()?;
        let mut terms = Vec::new();
        while let Some((name, term)) = stream.next() {
            if tools
                .iter()
                .any(|wanted| annals_model::tool::is_named(str::from_utf8(name).unwrap_or_default(), wanted))
            {
                terms.push(term.clone());
            }
        }
        self.union(&index, &terms)
    }

    fn union(&self, index: &InvertedIndexReader, terms: &[TermInfo]) -> tantivy::Result<Postings> {
        let mut postings = Postings::new();
        for term in terms {
            let mut block = index.read_block_postings_from_terminfo(term, IndexRecordOption::Basic)?;
            while !block.docs().is_empty() {
                postings.extend(block.docs().iter().map(|&entry| (entry, 1)));
                block.advance();
            }
        }
        Ok(self.summed(postings))
    }

    /// One posting for each entry that has not been removed.
    fn summed(&self, mut postings: Postings) -> Postings {
        postings.retain(|(entry, _)| !self.reader.is_deleted(*entry));
        postings.sort();
        postings.dedup_by(|next, kept| {
            kept.1 += if next.0 == kept.0 { next.1 } else { 0 };
            next.0 == kept.0
        });
        postings
    }
}

//! Reads one segment of the index: which entries hold a token, and what is known of each.

use std::path::Path;
use std::sync::OnceLock;

use annals_model::event::Millis;
use tantivy::columnar::Column;
use tantivy::postings::TermInfo;
use tantivy::schema::{Field, IndexRecordOption};
use tantivy::store::StoreReader;
use tantivy::{DocId, InvertedIndexReader, SegmentReader, TantivyDocument, Term};

use super::lookup::Lookup;
use super::pattern::Ending;
use super::schema::{self, Traits};
use super::token::Token;

/// Entries in ascending order, each with how often it holds the token.
pub(crate) type Postings = Vec<(DocId, u32)>;

/// How many blocks of stored text [`Segment::document`] keeps decompressed.
const BLOCKS_KEPT: usize = 16;

pub(crate) struct Segment {
    pub(crate) reader: SegmentReader,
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
        let columns = reader.fast_fields();
        Ok(Self {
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

    pub(crate) fn holding(&self, field: Field, lookup: &Lookup) -> tantivy::Result<Postings> {
        if lookup.ending == Ending::Whole {
            return self.holding_any(field, &[lookup.token]);
        }
        let (index, mut terms) = (self.reader.inverted_index(field)?, Vec::new());
        starting_with(&index, &lookup.token.to_string(), |_, term| terms.push(term.clone()))?;
        self.union(&index, &terms)
    }

    pub(crate) fn name(&self) -> String {
        self.reader.segment_id().uuid_string()
    }

    /// Those that have entries here, or had.
    pub(crate) fn conversations(&self) -> tantivy::Result<Vec<u64>> {
        let index = self.reader.inverted_index(schema::CONVERSATION)?;
        let mut stream = index.terms().stream()?;
        Ok(std::iter::from_fn(|| Some(u64::from_be_bytes(stream.next()?.0.try_into().ok()?))).collect())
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

    pub(crate) fn holding_any(&self, field: Field, tokens: &[Token]) -> tantivy::Result<Postings> {
        let (index, mut terms) = (self.reader.inverted_index(field)?, Vec::new());
        for token in tokens {
            terms.extend(index.terms().get(token.to_string())?);
        }
        self.union(&index, &terms)
    }

    /// Visits the tokens of what was said that start with `prefix`. Some may be only in removed entries.
    pub(crate) fn said_tokens(&self, prefix: &str, mut visit: impl FnMut(&str)) -> tantivy::Result<()> {
        let index = self.reader.inverted_index(schema::SAID)?;
        starting_with(&index, prefix, |token, _| visit(str::from_utf8(token).unwrap_or_default()))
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
            let mut block = index.read_block_postings_from_terminfo(term, IndexRecordOption::WithFreqs)?;
            while !block.docs().is_empty() {
                let entries = block.docs().iter().enumerate().map(|(at, entry)| (*entry, block.freq(at)));
                postings.extend(entries.filter(|(entry, _)| !self.reader.is_deleted(*entry)));
                block.advance();
            }
        }
        if terms.len() > 1 {
            postings.sort();
            postings.dedup_by(|next, kept| {
                kept.1 += if next.0 == kept.0 { next.1 } else { 0 };
                next.0 == kept.0
            });
        }
        Ok(postings)
    }
}

fn starting_with(
    index: &InvertedIndexReader,
    prefix: &str,
    mut visit: impl FnMut(&[u8], &TermInfo),
) -> tantivy::Result<()> {
    // No UTF-8 text holds this byte.
    let beyond = [prefix.as_bytes(), &[0xff]].concat();
    let mut stream = index.terms().range().ge(prefix).lt(beyond).into_stream()?;
    while let Some((token, term)) = stream.next() {
        visit(token, term);
    }
    Ok(())
}

//! An archive that answers only with what is masked. Whoever holds one cannot reach the text behind it.

use annals_model::content::Block;
use annals_model::event::{Millis, Role};
use annals_model::{Conversation, Message};
use annals_query::search::{Hit, Mask, Search};
use annals_query::usage::{Tally, UsageQuery, UsageRow};
use annals_query::{Branches, Filter, Queries, Result, Sort, Transcript};
use rayon::prelude::*;

use super::masker::{Maskable, Masked, Masker};

pub struct MaskedArchive {
    archive: Queries,
    masker: Masker,
}

/// Whether tool calls and their results go along.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Tools {
    #[default]
    Included,
    LeftOut,
}

impl Tools {
    /// What is left of `message`, if anything.
    pub(crate) fn sift(self, mut message: Message) -> Option<Message> {
        let is_tool = |block: &Block| matches!(block, Block::ToolCall(_) | Block::ToolResult(_));
        if self == Self::Included {
            return Some(message);
        }
        let had_tools = message.blocks.extract_if(.., |block| is_tool(block)).count() > 0;
        (message.role != Role::Tool && !(had_tools && message.blocks.is_empty())).then_some(message)
    }
}

impl MaskedArchive {
    pub fn new(archive: Queries, masker: Masker) -> Self {
        Self { archive, masker }
    }

    pub fn masker(&self) -> &Masker {
        &self.masker
    }

    pub fn exists(&self) -> bool {
        self.archive.exists()
    }

    pub fn last_import_time(&self) -> Option<Millis> {
        self.archive.last_import_time()
    }

    pub fn conversation(&self, name: &str) -> Result<Masked<Conversation>> {
        Ok(self.masker.mask(self.archive.conversation(name)?))
    }

    /// The conversations from `offset` on, of the first `limit`.
    pub fn list(
        &self,
        filter: &Filter,
        sort: Sort,
        offset: usize,
        limit: usize,
    ) -> Result<impl Iterator<Item = Masked<Conversation>>> {
        let found = self.archive.list(&blind(filter), sort, Some(limit))?;
        Ok(found.into_iter().skip(offset).map(|conversation| self.masker.mask(conversation)))
    }

    /// No query matches a secret, and snippets are cut from masked text.
    pub fn search(&self, search: Search) -> Result<impl Iterator<Item = Masked<Hit>>> {
        let found = self.archive.search(&Search { filter: blind(&search.filter), ..search })?;
        Ok(found.hits.into_iter().map(|hit| self.masker.mask(hit)))
    }

    /// The total, and the rows.
    pub fn usage(
        &self,
        query: UsageQuery<'_>,
    ) -> Result<(Masked<Tally>, impl DoubleEndedIterator<Item = Masked<UsageRow>> + use<'_>)> {
        let report = self.archive.usage(&UsageQuery { filter: &blind(query.filter), ..query })?;
        Ok((self.masker.mask(report.summary), report.rows.into_iter().map(|row| self.masker.mask(row))))
    }

    pub fn transcript(&self, name: &str, branches: Branches) -> Result<MaskedTranscript<'_>> {
        Ok(MaskedTranscript { transcript: self.archive.transcript(name, branches)?, masker: &self.masker })
    }
}

/// The same filter, unable to see secrets.
fn blind(filter: &Filter) -> Filter {
    let mask = Mask {
        part: |part| part.mask_with(&Masker::default()),
        title: |title| title.mask_with(&Masker::default()),
    };
    Filter { mask: Some(mask), ..filter.clone() }
}

/// A conversation's messages, which are read and masked on demand.
pub struct MaskedTranscript<'a> {
    transcript: Transcript,
    masker: &'a Masker,
}

impl MaskedTranscript<'_> {
    pub fn conversation(&self) -> Masked<Conversation> {
        self.masker.mask(self.transcript.conversation.clone())
    }

    pub fn message_count(&self) -> usize {
        self.transcript.outline.len()
    }

    /// The position of the message whose id starts with `prefix`.
    pub fn position(&self, prefix: &str) -> Option<usize> {
        self.transcript.position(prefix)
    }

    /// The messages from position `from` on, without their blocks.
    pub fn outline(&self, from: usize) -> impl Iterator<Item = Masked<Message>> {
        self.transcript.outline.iter().skip(from).map(|message| self.masker.mask(message.clone()))
    }

    pub fn message(&self, at: usize) -> Result<Option<Masked<Message>>> {
        Ok(self.transcript.read(at..at + 1)?.pop().map(|message| self.masker.mask(message)))
    }

    /// All messages, a few megabytes at a time.
    pub fn pages(&self, tools: Tools) -> impl Iterator<Item = Result<Vec<Masked<Message>>>> {
        let masker = self.masker;
        self.transcript.pages(0).map(move |page| {
            Ok(page?.into_par_iter().filter_map(|it| tools.sift(it)).map(|it| masker.mask(it)).collect())
        })
    }
}

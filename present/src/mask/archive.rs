//! An archive that answers only with what is masked. Whoever holds one cannot reach the text behind it.

use annals_model::event::Millis;
use annals_model::{Conversation, ConversationId, Message, MessageId, Span, Title};
use annals_query::search::{Hide, Hit, Mask, Search};
use annals_query::usage::{Tally, UsageQuery, UsageRow};
use annals_query::{Branches, Extent, Filter, Pick, Queries, Result, Sort, Tools, Transcript};
use rayon::prelude::*;
use serde_json::Value;

use super::masker::{Maskable, Masked, Masker};
use super::maskers::Maskers;
use super::repeats;

pub struct MaskedArchive {
    archive: Queries,
    maskers: Maskers,
}

impl MaskedArchive {
    pub fn new(archive: Queries, masker: Masker) -> Self {
        Self { maskers: Maskers::new(archive.clone(), masker), archive }
    }

    pub fn masker(&self) -> &Masker {
        self.maskers.general()
    }

    /// Makes reading many conversations quicker.
    pub(crate) fn prepare(&self, ids: &[ConversationId]) -> Result<()> {
        self.maskers.learn(ids.iter().copied())
    }

    pub fn exists(&self) -> bool {
        self.archive.exists()
    }

    pub fn last_import_time(&self) -> Option<Millis> {
        self.archive.last_import_time()
    }

    pub fn conversation(&self, name: &str) -> Result<Masked<Conversation>> {
        let conversation = self.archive.conversation(name)?;
        Ok(self.maskers.of(conversation.id)?.mask(conversation))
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
        self.mask_each(found.into_iter().skip(offset).collect(), |conversation| conversation.id)
    }

    /// No query matches a secret, and snippets are cut from masked text.
    pub fn search(&self, search: Search) -> Result<impl Iterator<Item = Masked<Hit>>> {
        let found = self.archive.search(&Search { filter: blind(&search.filter), ..search })?;
        self.mask_each(found.hits, |hit| hit.conversation)
    }

    /// The total, and the rows.
    pub fn usage(
        &self,
        query: UsageQuery<'_>,
    ) -> Result<(Masked<Tally>, impl DoubleEndedIterator<Item = Masked<UsageRow>> + use<'_>)> {
        let report = self.archive.usage(&UsageQuery { filter: &blind(query.filter), ..query })?;
        Ok((self.masker().mask(report.summary), report.rows.into_iter().map(|row| self.mask_row(row))))
    }

    pub fn transcript(&self, name: &str, branches: Branches) -> Result<MaskedTranscript> {
        let transcript = self.archive.transcript(name, branches)?;
        Ok(MaskedTranscript { masker: self.maskers.of(transcript.conversation.id)?, transcript })
    }

    fn mask_each<T: Maskable>(
        &self,
        values: Vec<T>,
        conversation: fn(&T) -> ConversationId,
    ) -> Result<std::vec::IntoIter<Masked<T>>> {
        self.maskers.learn(values.iter().map(conversation))?;
        let masked = values.into_iter().map(|it| Ok(self.maskers.of(conversation(&it))?.mask(it)));
        Ok(masked.collect::<Result<Vec<_>>>()?.into_iter())
    }

    /// A row keeps its title only if its conversation can be read for secrets.
    fn mask_row(&self, row: UsageRow) -> Masked<UsageRow> {
        let own = row
            .title
            .as_ref()
            .and(row.key.as_deref())
            .and_then(|id| self.maskers.of(self.archive.conversation(id).ok()?.id).ok());
        match own {
            Some(masker) => masker.mask(row),
            None => self.masker().mask(UsageRow { title: None, ..row }),
        }
    }
}

/// The same filter, unable to see secrets.
fn blind(filter: &Filter) -> Filter {
    let mask = Mask {
        secrets_in: repeats::secrets_in,
        knowing: |secrets| Box::new(Masker::default().knowing(secrets)),
    };
    Filter { mask: Some(mask), ..filter.clone() }
}

impl Hide for Masker {
    fn part(&self, part: &mut Value) {
        part.mask_with(self);
    }

    fn title(&self, title: &mut Title) {
        title.mask_with(self);
    }
}

/// A conversation's messages, which are read and masked on demand.
pub struct MaskedTranscript {
    transcript: Transcript,
    masker: Masker,
}

impl MaskedTranscript {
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

    /// The id of the message at this position, and the bytes that it is read from.
    pub fn origin(&self, at: usize) -> (MessageId, &[Span]) {
        (self.transcript.outline[at].id, &self.transcript.outline[at].raw)
    }

    pub fn pick(&self, extent: Extent, tools: Tools) -> Result<Vec<Pick>> {
        self.transcript.pick(extent, tools)
    }

    /// What is left of one message, if anything.
    pub fn message(&self, pick: Pick) -> Result<Option<Masked<Message>>> {
        let page = self.transcript.picked(vec![pick]).next().transpose()?;
        Ok(page.and_then(|mut page| page.pop()).map(|(_, message)| self.masker.mask(message)))
    }

    /// All messages, a few megabytes at a time.
    pub fn pages(&self, tools: Tools) -> impl Iterator<Item = Result<Vec<Masked<Message>>>> {
        let masker = &self.masker;
        self.transcript.pages(0).map(move |page| {
            Ok(page?.into_par_iter().filter_map(|it| tools.sift(it)).map(|it| masker.mask(it)).collect())
        })
    }
}

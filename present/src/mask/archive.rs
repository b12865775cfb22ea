//! An archive that answers only with what is masked. Whoever holds one cannot reach the text behind it.

use annals_model::event::Millis;
use annals_model::{Conversation, Message, MessageId, Span};
use annals_query::breakdown::Breakdown;
use annals_query::digest::Digest;
use annals_query::find::{Find, Found, Reading};
use annals_query::history::{Cause, Content, Edit, NoContent, Target};
use annals_query::limits::{self, OpenBlock};
use annals_query::prices::Prices;
use annals_query::search::{Hide, Hit, Mask, Search};
use annals_query::usage::{Tally, UsageQuery, UsageRow};
use annals_query::why::{Origin, Passage, Stretch};
use annals_query::{Branches, Error, Extent, Filter, Pick, Queries, Result, Sort, Tools, Transcript};
use jiff::tz::TimeZone;
use rayon::prelude::*;

use super::masker::{Maskable, Masked, Masker};
use super::maskers::Maskers;
use crate::secrets;

pub struct MaskedArchive {
    archive: Queries,
    maskers: Maskers,
}

impl MaskedArchive {
    pub fn new(archive: Queries, masker: Masker) -> Self {
        Self { maskers: Maskers::new(archive.clone(), masker), archive }
    }

    /// How many places it has masked so far.
    pub fn count(&self) -> usize {
        self.maskers.general().count()
    }

    pub fn exists(&self) -> bool {
        self.archive.exists()
    }

    pub fn last_import_time(&self) -> Option<Millis> {
        self.archive.last_import_time()
    }

    pub fn conversation(&self, name: &str) -> Result<Masked<Conversation>> {
        let conversation = self.archive.conversation(name)?;
        Ok(self.masker_of(&conversation, name)?.mask(conversation))
    }

    pub fn transcript(&self, name: &str, branches: Branches) -> Result<MaskedTranscript> {
        let transcript = self.archive.transcript(name, branches)?;
        Ok(MaskedTranscript { masker: self.masker_of(&transcript.conversation, name)?, transcript })
    }

    /// The conversations from `offset` on, of the first `limit`.
    pub fn list(
        &self,
        filter: &Filter,
        sort: Sort,
        offset: usize,
        limit: usize,
    ) -> Result<impl Iterator<Item = Masked<Conversation>>> {
        let found = self.ask(filter, |filter| self.archive.list(&filter, sort, Some(limit)))?;
        self.mask_each(Vec::from_iter(found.into_iter().skip(offset)))
    }

    /// No query matches a secret, and snippets are cut from masked text.
    pub fn search(&self, search: Search) -> Result<impl Iterator<Item = Masked<Hit>>> {
        let found =
            self.ask(&search.filter, |filter| self.archive.search(&Search { filter, ..search.clone() }))?;
        self.mask_each(found.hits)
    }

    /// A word that only secrets hold is as unknown as any other, and no typo is corrected to one.
    pub fn find(&self, find: &Find) -> Result<(Masked<Reading>, impl Iterator<Item = Masked<Found>>)> {
        let found = self.ask(&find.filter, |filter| self.archive.find(&Find { filter, ..find.clone() }))?;
        let conversations = self.mask_each(found.conversations)?;
        Ok((self.maskers.general().mask(found.reading), conversations))
    }

    /// The total, and `limit` rows from `offset` on. Rows of time come newest first.
    pub fn usage(
        &self,
        query: &UsageQuery<'_>,
        offset: usize,
        limit: usize,
    ) -> Result<(Masked<Tally>, impl Iterator<Item = Masked<UsageRow>>)> {
        let mut report = self.ask(query.filter, |filter| {
            self.archive.usage(&UsageQuery {
                filter: &filter,
                split: None,
                zone: query.zone.clone(),
                ..*query
            })
        })?;
        if query.by.is_time() {
            report.rows.reverse();
        }
        let rows: Vec<UsageRow> = report.rows.into_iter().skip(offset).take(limit).collect();
        Ok((self.maskers.current()?.mask(report.summary), self.mask_each(rows)?))
    }

    /// The unknown lines, and `limit` origins from `offset` on. A line that holds a secret is unknown.
    pub fn why(
        &self,
        passage: &Passage,
        filter: &Filter,
        offset: usize,
        limit: usize,
    ) -> Result<(Vec<Stretch>, impl Iterator<Item = Masked<Origin>> + use<>)> {
        let why = self.ask(filter, |filter| self.archive.why(passage, &filter))?;
        let origins: Vec<Origin> = why.origins.into_iter().skip(offset).take(limit).collect();
        Ok((why.unknown, self.mask_each(origins)?))
    }

    /// How many edits there are, and `limit` of them from `offset` on.
    pub fn history(
        &self,
        target: &Target,
        filter: &Filter,
        offset: usize,
        limit: usize,
    ) -> Result<(usize, impl Iterator<Item = Masked<Edit>>)> {
        let history = self.ask(filter, |filter| self.archive.history(target, &filter, offset, limit))?;
        Ok((history.total, self.mask_each(history.edits)?))
    }

    /// A file in which anything was masked is not exact.
    pub fn content(
        &self,
        target: &Target,
        at: Option<&str>,
        filter: &Filter,
    ) -> Result<Result<Masked<Content>, NoContent>> {
        let mut file = match self.ask(filter, |filter| self.archive.content(target, at, &filter))? {
            Ok(file) => file,
            Err(cause) => return Ok(Err(cause)),
        };
        // The whole may give away secrets that no message does.
        let own = secrets::find(&file.content).map(|found| found.secret.to_owned()).collect();
        let (original, masker) = (file.content.clone(), self.maskers.current()?.knowing(&own));
        if masker.mask(original.clone()).into_inner() != original {
            file.note(Cause::Hidden);
        }
        Ok(Ok(masker.mask(file)))
    }

    /// Its quotes are cut from masked text.
    pub fn digest(&self, filter: &Filter, zone: &TimeZone, prices: &Prices) -> Result<Masked<Digest>> {
        let digest = self.ask(filter, |filter| self.archive.digest(&filter, zone, prices))?;
        Ok(self.maskers.current()?.mask(digest))
    }

    pub fn breakdown(&self, name: &str, prices: &Prices) -> Result<Masked<Breakdown>> {
        let id = self.conversation(name)?.id;
        let breakdown = self.archive.breakdown(&id.to_string(), prices)?;
        Ok(self.maskers.current()?.mask(breakdown))
    }

    /// The open block holds no text.
    pub fn limits(
        &self,
        now: Millis,
        prices: &Prices,
    ) -> Result<(Option<OpenBlock>, impl Iterator<Item = Masked<limits::Reading>>)> {
        let report = self.archive.limits(now, prices)?;
        Ok((report.block, self.mask_each(report.plans)?))
    }

    /// Puts a question with a filter that cannot see secrets.
    fn ask<T>(&self, filter: &Filter, question: impl Fn(Filter) -> Result<T>) -> Result<T> {
        for name in filter.parts().flat_map(|it| it.conversation.iter().chain(&it.family)) {
            self.conversation(name)?;
        }
        let mut mask = self.maskers.mask()?;
        loop {
            let answer = question(Filter { mask: mask.clone(), ..filter.clone() });
            // An import may have brought secrets that the mask did not know.
            let later = self.maskers.mask()?;
            if later.as_ref().map(Mask::secrets) == mask.as_ref().map(Mask::secrets) {
                return answer;
            }
            mask = later;
        }
    }

    /// A session id that is masked does not name its conversation.
    fn masker_of(&self, conversation: &Conversation, name: &str) -> Result<Masker> {
        let masker = self.maskers.current()?;
        if conversation.native_id == name && masker.text(name) != name {
            return Err(Error::NoConversation(name.to_owned()));
        }
        Ok(masker)
    }

    fn mask_each<T: Maskable>(&self, values: Vec<T>) -> Result<std::vec::IntoIter<Masked<T>>> {
        let masker = self.maskers.current()?;
        let masked: Vec<_> = values.into_iter().map(|value| masker.mask(value)).collect();
        Ok(masked.into_iter())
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
    pub fn origin(&self, at: usize) -> Result<(MessageId, Vec<Span>)> {
        self.transcript.heading(at).map(|it| (it.id, it.raw))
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

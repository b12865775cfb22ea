//! Goes through the conversations that a filter chooses, and reads as few rows for that as it can.

use std::borrow::Cow;
use std::ops::ControlFlow;

use annals_model::ConversationId;
use annals_model::thread::Kind;
use annals_rebuild::Result;
use annals_rebuild::views::rows::ConversationRow;
use annals_rebuild::views::{Row, Views};
use rustc_hash::FxHashSet;

use super::choose::Chooser;
use super::criteria::Filter;
use super::marks::{self, Hidden, Sieve};
use crate::paths::ends_with_parts;

impl Filter {
    /// The same choice, in a form that costs nothing more where nothing is hidden.
    pub(crate) fn plainest(&self, views: &Views) -> Result<Cow<'_, Self>> {
        let mut filter = Cow::Borrowed(self);
        if self.marks.hidden == Hidden::LeftOut && marks::hidden(views)?.is_empty() {
            filter.to_mut().marks.hidden = Hidden::Included;
        }
        Ok(filter)
    }

    pub(super) fn sieve(&self, views: &Views) -> Result<Sieve> {
        let mut sieve = self.marks.sieve(views, |tag| self.shown(tag))?;
        for other in self.not.iter().filter(|other| !self.excepts(other)) {
            sieve.leave_out(Self { mask: self.mask.clone(), ..other.clone() }.ids(views)?);
        }
        Ok(sieve)
    }

    /// The conversations that fit, leaving aside what only their full rows tell. `None` stands for all.
    pub(crate) fn candidates(&self, views: &Views) -> Result<Option<FxHashSet<ConversationId>>> {
        if self.asks_only_for_kinds() {
            return Ok(None);
        }
        let mut all = Vec::new();
        let chooser = if self.project.is_some() {
            all = self.named_spends(views)?;
            if self.admits_kind(Kind::Note) {
                super::notes::place(views, &mut all)?;
            }
            Chooser::new(views, self, &all)?
        } else {
            let (chooser, only) = Chooser::narrowing(views, self)?;
            self.each_of(views, only, |spend| {
                all.push(spend);
                Ok(())
            })?;
            if self.needs_all_names() {
                self.mask_spends(&mut all);
            }
            chooser
        };
        let mut ids = FxHashSet::default();
        for spend in &all {
            ids.extend(chooser.admits_spend(views, spend)?.then_some(spend.about.id));
        }
        Ok(Some(ids))
    }

    /// Passes the row of each conversation that fits to `each`, in no order.
    pub(crate) fn each(&self, views: &Views, mut each: impl FnMut(ConversationRow)) -> Result<()> {
        self.each_of(views, self.candidates(views)?, |row: ConversationRow| {
            if self.admits_row(&row) {
                each(row);
            }
            Ok(())
        })
    }

    /// Passes on a row of each of `ids`, or of all conversations.
    fn each_of<R: Row>(
        &self,
        views: &Views,
        ids: Option<FxHashSet<ConversationId>>,
        mut each: impl FnMut(R) -> Result<()>,
    ) -> Result<()> {
        if let Some(ids) = ids.as_ref().filter(|_| self.conversation.is_some()) {
            return ids.iter().try_for_each(|id| each(views.require(id.key())?));
        }
        let keys: Option<FxHashSet<_>> = ids.map(|ids| ids.iter().map(|id| id.key()).collect());
        views.scan_bytes::<R>(&[], |key, row| {
            if keys.as_ref().is_none_or(|keys| keys.contains(key)) {
                each(views.decode(row)?)?;
            }
            Ok(ControlFlow::Continue(()))
        })
    }

    /// The conversations that fit, or `None` if all do.
    pub(crate) fn ids(&self, views: &Views) -> Result<Option<FxHashSet<ConversationId>>> {
        if let Cow::Owned(plainer) = self.plainest(views)? {
            return plainer.ids(views);
        } else if self.is_open() {
            return Ok(None);
        } else if !self.asks_only_for_kinds() && !self.names_a_change() && !self.hides_housekeeping {
            return self.candidates(views);
        }
        let mut ids = FxHashSet::default();
        self.each(views, |row| ids.extend([row.conversation.id])).map(|()| Some(ids))
    }

    /// Whether its meaning depends on the names of projects, models or work in any conversation.
    pub(crate) fn needs_all_names(&self) -> bool {
        self.parts().any(|it| it.project.is_some() || it.model.is_some() || it.names_work())
    }

    /// Whether a candidate fits in what only its full row tells.
    pub(crate) fn admits_row(&self, row: &ConversationRow) -> bool {
        let it = &row.conversation;
        let has = |texts: &[String], wanted: Option<&str>, fits: fn(&str, &str) -> bool| {
            wanted.is_none_or(|wanted| {
                texts.iter().any(|text| fits(text, wanted) && fits(&self.shown(text), wanted))
            })
        };
        self.admits_kind(it.kind)
            && !(self.hides_housekeeping && row.housekeeping)
            && has(&it.files, self.file.as_deref(), ends_with_parts)
            && has(&it.commits, self.commit.as_deref(), is_same_commit)
    }
}

/// Either hash may be the longer.
pub(crate) fn is_same_commit(a: &str, b: &str) -> bool {
    !b.is_empty() && a.bytes().zip(b.bytes()).all(|(a, b)| a.eq_ignore_ascii_case(&b))
}

//! Chooses conversations by the person's marks, and by whether a program ran them.

use annals_model::ConversationId;
use annals_model::lineage::lineage;
use annals_model::marks::Marks;
use annals_rebuild::Result;
use annals_rebuild::views::Views;
use annals_rebuild::views::marks::{Automated, Marked};
use rustc_hash::FxHashSet;

use crate::parents::parents;

type Ids = FxHashSet<ConversationId>;

/// What is true of a conversation counts for its subagents too.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct MarkFilter {
    pub starred: bool,
    /// One of them must fit.
    pub tags: Vec<String>,
    pub automated: bool,
    pub hidden: Hidden,
    /// For a list, in which only what bears a mark itself fits.
    pub(crate) spares_subagents: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Hidden {
    #[default]
    Included,
    LeftOut,
    Only,
}

/// A set of conversations, which starts as all.
#[derive(Default)]
pub(super) struct Sieve {
    only: Option<Ids>,
    without: Ids,
}

impl MarkFilter {
    /// Whether it asks for what the person has picked out.
    pub(crate) fn is_picky(&self) -> bool {
        self.starred || !self.tags.is_empty() || self.hidden == Hidden::Only
    }

    /// `shown` gives a tag as whoever asks may see it.
    pub(super) fn sieve(&self, views: &Views, shown: impl Fn(&str) -> String) -> Result<Sieve> {
        let mut sieve = Sieve::default();
        let widened = |ids| if self.spares_subagents { Ok(ids) } else { with_subagents(views, ids) };
        if self.automated {
            sieve.keep(widened(automated(views)?)?);
        }
        if self.starred {
            sieve.keep(widened(marked(views, |it| it.starred)?)?);
        }
        if !self.tags.is_empty() {
            let mut ids = Ids::default();
            for Marked(id, changes) in views.all(&[])? {
                for tag in changes.marks().tags {
                    ids.extend(self.tags.contains(&shown(&tag)).then_some(id));
                }
            }
            sieve.keep(widened(ids)?);
        }
        match self.hidden {
            Hidden::Included => {}
            Hidden::LeftOut => sieve.without = out_of_sight(views)?,
            Hidden::Only => sieve.keep(widened(hidden(views)?)?),
        }
        Ok(sieve)
    }
}

impl Sieve {
    pub(super) fn admits(&self, id: ConversationId) -> bool {
        self.only.as_ref().is_none_or(|ids| ids.contains(&id)) && !self.without.contains(&id)
    }

    /// `None` stands for all.
    pub(super) fn leave_out(&mut self, ids: Option<Ids>) {
        match ids {
            Some(ids) => self.without.extend(ids),
            None => self.keep(Ids::default()),
        }
    }

    fn keep(&mut self, mut ids: Ids) {
        ids.retain(|id| self.admits(*id));
        self.only = Some(ids);
    }
}

pub(super) fn hidden(views: &Views) -> Result<Ids> {
    marked(views, |it| it.hidden)
}

/// What is hidden, with its subagents.
pub(crate) fn out_of_sight(views: &Views) -> Result<Ids> {
    with_subagents(views, hidden(views)?)
}

pub(crate) fn automated(views: &Views) -> Result<Ids> {
    Ok(views.all(&[])?.into_iter().map(|Automated(id)| id).collect())
}

fn marked(views: &Views, fits: impl Fn(&Marks) -> bool) -> Result<Ids> {
    let mut ids = Ids::default();
    views.scan(&[], |Marked(id, changes)| ids.extend(fits(&changes.marks()).then_some(id))).map(|()| ids)
}

fn with_subagents(views: &Views, ids: Ids) -> Result<Ids> {
    if ids.is_empty() {
        return Ok(ids);
    }
    let parents = parents(views)?;
    let is_below = |id: &&ConversationId| {
        lineage(**id, |id| parents.get(&id).copied()).iter().any(|above| ids.contains(above))
    };
    Ok(parents.keys().filter(is_below).chain(&ids).copied().collect())
}

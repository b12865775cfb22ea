//! Tokens and their cost, summed by time, model, source, project or conversation.
//!
//! Every response is kept apart until the query, so that periods, local days and price tiers are exact.

mod days;
mod group;
mod ledger;
mod report;
mod repositories;
mod scan;

use std::ops::ControlFlow;
use std::str::FromStr;

use annals_model::{ConversationId, Message};
use annals_rebuild::views::Views;
use annals_rebuild::views::rows::{ConversationRow, LedgerRow};
use annals_rebuild::views::spend::Spend;
use annals_rebuild::{Error, Result};
use jiff::tz::TimeZone;
use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};

pub use self::report::{Difference, LedgerComparison, ModelBasis, ModelUsage, Tally, UsageReport, UsageRow};
use self::scan::Scan;
use crate::prices::{Bill, Priced, Prices};
use crate::{Filter, Queries};

pub struct UsageQuery<'a> {
    /// Its period and model choose single responses; the rest chooses conversations.
    pub filter: &'a Filter,
    pub by: Grouping,
    /// Divides each row into [`UsageRow::parts`].
    pub split: Option<Grouping>,
    pub zone: TimeZone,
    pub prices: &'a Prices,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Grouping {
    #[default]
    Day,
    /// From Monday, whose date is the key.
    Week,
    Month,
    Model,
    Source,
    Project,
    Conversation,
}

impl Queries {
    /// Rows of time come oldest first, and others costliest first.
    pub fn usage(&self, query: &UsageQuery<'_>) -> Result<UsageReport> {
        let (scan, ledgers) = self.archive.read(|snapshot| {
            let mut scan = Scan::new(query);
            let chosen = chosen_by_changes(&snapshot.views, query.filter)?;
            snapshot.views.scan_bytes::<Spend>(&[], |_, row| {
                let spend: Spend = snapshot.views.decode(row)?;
                let is_chosen = chosen.as_ref().is_none_or(|chosen| chosen.contains(&spend.about.id));
                let added = scan.add(spend, is_chosen).map(ControlFlow::Continue);
                added.map_err(|error| Error::derived(snapshot.views.folder(), error))
            })?;
            Ok((scan, snapshot.views.all::<LedgerRow>(&[])?))
        })?;
        Ok(group::report(&scan, &ledgers))
    }
}

/// The conversations that changed the filter's file or made its commit, which only their full rows tell.
fn chosen_by_changes(views: &Views, filter: &Filter) -> Result<Option<FxHashSet<ConversationId>>> {
    let changes = Filter { file: filter.file.clone(), commit: filter.commit.clone(), ..Filter::default() };
    if changes == Filter::default() {
        return Ok(None);
    }
    let mut chosen = FxHashSet::default();
    views.scan(&[], |row: ConversationRow| {
        chosen.extend(changes.admits(&row).then_some(row.conversation.id))
    })?;
    Ok(Some(chosen))
}

impl Prices {
    /// What the response behind a message cost, if it has one.
    pub fn of_message(&self, message: &Message) -> Option<Priced> {
        let model = message.billed_model.as_ref();
        let Message { time, cache_write_hour, .. } = *message;
        let bill = Bill { time, usage: message.usage?, cache_write_hour, is_sum: false };
        Some(model.map(|model| self.tariff(model)).unwrap_or_default().price(&bill))
    }
}

impl Grouping {
    pub const ALL: [Self; 7] =
        [Self::Day, Self::Week, Self::Month, Self::Model, Self::Source, Self::Project, Self::Conversation];

    pub fn name(self) -> &'static str {
        match self {
            Self::Day => "day",
            Self::Week => "week",
            Self::Month => "month",
            Self::Model => "model",
            Self::Source => "source",
            Self::Project => "project",
            Self::Conversation => "conversation",
        }
    }

    pub fn is_time(self) -> bool {
        matches!(self, Self::Day | Self::Week | Self::Month)
    }
}

impl FromStr for Grouping {
    type Err = &'static str;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        let found = Self::ALL.into_iter().find(|grouping| grouping.name() == name);
        found.ok_or("expected day, week, month, model, source, project or conversation")
    }
}

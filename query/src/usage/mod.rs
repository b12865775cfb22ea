//! Tokens and their cost, summed by time, model, source, project or conversation.
//!
//! Every response is kept apart until the query, so that periods, local days and price tiers are exact.

mod blocks;
mod days;
mod group;
mod ledger;
mod report;
mod scan;

use std::str::FromStr;

use annals_model::Message;
use annals_rebuild::views::rows::LedgerRow;
use annals_rebuild::{Error, Result};
use jiff::ToSpan;
use jiff::civil::Date;
use jiff::tz::TimeZone;
use serde::{Deserialize, Serialize};

pub use self::blocks::{Block, Blocks};
pub use self::report::{Difference, LedgerComparison, ModelBasis, ModelUsage, Tally, UsageReport, UsageRow};
use self::scan::Scan;
use crate::filter::Chooser;
use crate::prices::{Bill, Priced, Prices};
use crate::{Criterion, Filter, NOT_RECORDED, Queries};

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
        self.archive.read(|snapshot| {
            let Filter { file, commit, hides_housekeeping, mask, .. } = query.filter.clone();
            let by_rows = Filter { file, commit, hides_housekeeping, mask, ..Filter::default() }
                .ids(&snapshot.views)?;
            let all = if query.needs_all_names() {
                query.filter.named_spends(&snapshot.views)?
            } else {
                snapshot.views.all(&[])?
            };
            let ledgers = snapshot.views.all::<LedgerRow>(&[])?;
            let chooser = Chooser::new(&snapshot.views, query.filter, &all)?;
            let folder = snapshot.views.folder().to_owned();
            drop(snapshot);
            let scan = Scan::new(query, &chooser, &all, by_rows.as_ref());
            Ok(group::report(&scan.map_err(|error| Error::derived(&folder, error))?, &ledgers))
        })
    }
}

impl UsageQuery<'_> {
    /// Whether its rows depend on which projects and models there are.
    pub fn needs_all_names(&self) -> bool {
        let is_by_name = |by| matches!(by, Grouping::Project | Grouping::Model);
        self.filter.needs_all_names() || is_by_name(self.by) || self.split.is_some_and(is_by_name)
    }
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

    /// The filter that gives the figure and the conversations of the row with this key.
    pub fn criteria(self, key: Option<&str>) -> Vec<(Criterion, String)> {
        let key = key.unwrap_or(NOT_RECORDED);
        let criterion = match self {
            Self::Model => Criterion::Model,
            Self::Source => Criterion::Source,
            Self::Project => Criterion::Project,
            Self::Conversation => Criterion::Conversation,
            Self::Day | Self::Week | Self::Month => {
                let monday = key.parse::<Date>().ok().filter(|_| self == Self::Week);
                let last =
                    monday.map_or_else(|| key.to_owned(), |day| day.saturating_add(6.days()).to_string());
                return vec![(Criterion::Since, key.to_owned()), (Criterion::Until, last)];
            }
        };
        vec![(criterion, key.to_owned())]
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

//! Tokens and their cost, summed by time, origin or what they were spent on.
//!
//! Every response is kept apart until the query, so that periods, local days and price tiers are exact.

mod blocks;
mod days;
mod group;
mod grouping;
mod key;
mod ledger;
mod report;
mod scan;

use annals_model::Message;
use annals_rebuild::views::rows::LedgerRow;
use annals_rebuild::{Error, Result};
use jiff::tz::TimeZone;

pub use self::blocks::{Block, Blocks};
pub use self::grouping::Grouping;
pub use self::report::{
    Calls, Difference, LedgerComparison, ModelBasis, ModelUsage, Tally, UsageReport, UsageRow,
};
use self::scan::Scan;
use crate::filter::{Chooser, Works};
use crate::prices::{Bill, Prices, Sum};
use crate::{Filter, Queries};

pub struct UsageQuery<'a> {
    /// Its period, model and work choose single responses; the rest chooses conversations.
    pub filter: &'a Filter,
    pub by: Grouping,
    /// Divides each row into [`UsageRow::parts`].
    pub split: Option<Grouping>,
    pub zone: TimeZone,
    pub prices: &'a Prices,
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
            let mut chooser = Chooser::new(&snapshot.views, query.filter, &all)?;
            if query.has(Grouping::is_work) && !query.filter.names_work() {
                chooser.works = Works::read(&snapshot.views, query.filter)?;
            }
            let folder = snapshot.views.folder().to_owned();
            drop(snapshot);
            let scan = Scan::new(query, &chooser, &all, by_rows.as_ref());
            Ok(group::report(&scan.map_err(|error| Error::derived(&folder, error))?, &ledgers))
        })
    }
}

impl UsageQuery<'_> {
    /// Whether its rows depend on the names of projects, models or work in any conversation.
    pub fn needs_all_names(&self) -> bool {
        self.filter.needs_all_names()
            || self.has(|by| by.is_work() || matches!(by, Grouping::Project | Grouping::Model))
    }

    fn counts_calls(&self) -> bool {
        !self.filter.tools.is_empty() || self.has(|by| by == Grouping::Tool)
    }

    /// Whether its rows or their parts have such a grouping.
    fn has(&self, is_such: impl Fn(Grouping) -> bool) -> bool {
        is_such(self.by) || self.split.is_some_and(is_such)
    }
}

impl Prices {
    /// What the response behind a message cost, if it has one.
    pub fn of_message(&self, message: &Message) -> Option<Sum> {
        let Message { time, cache_write_hour, .. } = *message;
        let bill = Bill { time, usage: message.usage?, cache_write_hour, ..Bill::default() };
        Some(self.tariff_of(message.billed_model.as_deref()).price(&bill))
    }
}

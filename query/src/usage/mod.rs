//! Tokens and their cost, summed by time, origin or what they were spent on.
//!
//! Every response is kept apart until the query, so that periods, local days and price tiers are exact.

mod blocks;
mod cell;
mod days;
mod group;
mod grouping;
mod key;
mod ledger;
mod parts;
mod reckoner;
mod report;
mod scan;

use std::ops::Range;

use annals_model::Message;
use annals_rebuild::views::rows::LedgerRow;
use annals_rebuild::views::spend::{Brief, Spend};
use annals_rebuild::{Error, Result};
use jiff::tz::TimeZone;

pub use self::blocks::{Block, Blocks};
pub use self::grouping::Grouping;
pub(crate) use self::reckoner::{Reckoner, Subtotals};
pub use self::report::{
    Calls, Difference, LedgerComparison, ModelBasis, ModelUsage, Tally, UsageReport, UsageRow,
};
use self::scan::Scan;
use crate::filter::{Chooser, Works};
use crate::prices::{Bill, Prices, Sum};
use crate::projects::Sites;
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
            let (views, Filter { file, commit, hides_housekeeping, mask, .. }) =
                (&snapshot.views, query.filter.clone());
            let by_rows =
                Filter { file, commit, hides_housekeeping, mask, ..Filter::default() }.ids(views)?;
            let (mut rows, mut sites) = (Vec::new(), Sites::default());
            match (query.needs_all_rows(), query.needs_all_names()) {
                (false, _) if query.asks_about_projects() => sites = Sites::read(views)?,
                (false, _) => {}
                (true, false) => rows = views.all(&[])?,
                (true, true) => rows = query.filter.named_spends(views)?,
            }
            let all: &[Spend] = if query.needs_all_rows() { &rows } else { &sites.places };
            let ledgers = views.all::<LedgerRow>(&[])?;
            let mut chooser = Chooser::new(views, query.filter, all)?;
            if !query.needs_all_rows() {
                chooser.look_up_model(views)?;
            }
            if query.has(Grouping::is_work) && !query.filter.names_work() {
                chooser.works = Works::read(views, query.filter)?;
            }
            let damaged = |error: postcard::Error| Error::derived(views.folder(), error);
            let sum = |part: Range<usize>| {
                let mut scan = Scan::new(query, &chooser, all, by_rows.as_ref());
                scan.seen = (!ledgers.is_empty()).then(Vec::new);
                if query.needs_all_rows() {
                    all.iter().try_for_each(|spend| scan.add(spend)).map_err(damaged)?;
                } else if query.is_brief() {
                    views.scan_part::<Brief>(part, |key, row| {
                        let brief: Brief<&str> = views.decode(row)?;
                        if !scan.add_brief(&brief, sites.of(brief.id)) {
                            scan.add(&views.require(key)?).map_err(damaged)?;
                        }
                        Ok(())
                    })?;
                } else {
                    views
                        .scan_part::<Spend>(part, |_, row| scan.add(&views.decode(row)?).map_err(damaged))?;
                }
                Ok::<_, Error>(scan)
            };
            let scan = if query.needs_all_rows() || query.has(Grouping::has_titles) {
                sum(parts::ALL)?
            } else {
                let mut scans = parts::in_parts(sum).into_iter().collect::<Result<Vec<_>>>()?;
                let mut scan = scans.remove(0);
                for other in scans {
                    scan.seen =
                        scan.seen.zip(other.seen).map(|(own, more)| own.into_iter().chain(more).collect());
                    scan.grouper.absorb(other.grouper);
                }
                scan
            };
            let (ledger_total, ledger) = ledger::compare(&chooser, &scan.seen.unwrap_or_default(), &ledgers);
            let ((summary, rows), prices_checked) = (scan.grouper.finish(), Prices::CHECKED);
            Ok(UsageReport {
                by: query.by,
                total: summary.usage,
                ledger_total,
                ledger,
                summary,
                prices_checked,
                rows,
            })
        })
    }
}

impl UsageQuery<'_> {
    /// Whether its rows depend on the names of projects, models or work in any conversation.
    fn needs_all_names(&self) -> bool {
        self.filter.needs_all_names()
            || self.has(|by| by.is_work() || matches!(by, Grouping::Project | Grouping::Model))
    }

    /// Whether one conversation's figures depend on the others. If not, no row is kept once it is summed.
    fn needs_all_rows(&self) -> bool {
        self.filter.mask.is_some() && self.needs_all_names()
            || self.has(|by| matches!(by, Grouping::Family | Grouping::Block))
    }

    fn asks_about_projects(&self) -> bool {
        self.filter.project.is_some() || self.has(|by| by == Grouping::Project)
    }

    /// Whether it asks for no more than a [`Brief`] and [`Sites`] tell.
    fn is_brief(&self) -> bool {
        use Grouping::{Day, Model, Month, Project, Source, Week};
        Filter { since: None, until: None, project: None, model: None, ..self.filter.clone() }.is_open()
            && !self.has(|by| !matches!(by, Day | Week | Month | Model | Source | Project))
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

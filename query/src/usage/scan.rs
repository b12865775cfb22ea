//! Prices each response and sums them into cells, from which any grouping can be made.

use annals_model::ConversationId;
use annals_model::event::Usage;
use annals_rebuild::views::spend::{About, Series, Spend};
use rustc_hash::{FxHashMap, FxHashSet};

use super::UsageQuery;
use super::days::{Day, Days};
use crate::filter::Chooser;
use crate::prices::{Bill, Cost, Priced, Tariff};

pub(super) struct Scan<'a> {
    pub query: &'a UsageQuery<'a>,
    pub chooser: &'a Chooser<'a>,
    /// Even one that is filtered out may tie a worktree to its repository, or count towards a ledger.
    pub all: &'a [Spend],
    /// In the order of `all`.
    pub conversations: Vec<Seen<'a>>,
    pub models: Vec<Model<'a>>,
    /// In the order of `conversations`.
    pub cells: Vec<Cell>,
    model_numbers: FxHashMap<Option<&'a str>, usize>,
    days: Days<'a>,
}

pub(super) struct Seen<'a> {
    pub about: &'a About,
    pub is_admitted: bool,
    /// Of the models asked for, at any time.
    pub usage: Usage,
}

pub(super) struct Model<'a> {
    pub name: Option<&'a str>,
    tariff: Tariff,
    is_admitted: bool,
}

/// What one conversation spent on one model on one day.
pub(super) struct Cell {
    pub conversation: usize,
    pub model: usize,
    pub is_served: bool,
    pub day: Day,
    pub sum: Sum,
}

/// With no responses, it stands for a conversation that records no tokens.
#[derive(Clone, Copy, Default)]
pub(super) struct Sum {
    pub usage: Usage,
    pub cost: Cost,
    pub unpriced_tokens: u64,
    pub responses: u64,
}

impl<'a> Scan<'a> {
    /// `by_rows` are the conversations that fit in what only their full rows tell, unless all do.
    pub(super) fn new(
        query: &'a UsageQuery<'a>,
        chooser: &'a Chooser<'a>,
        all: &'a [Spend],
        by_rows: Option<&FxHashSet<ConversationId>>,
    ) -> postcard::Result<Self> {
        let (conversations, models, cells, model_numbers) = Default::default();
        let days = Days::new(&query.zone);
        let mut scan = Self { query, chooser, all, conversations, models, cells, model_numbers, days };
        for Spend { about, series } in all {
            let is_admitted = by_rows.is_none_or(|ids| ids.contains(&about.id)) && chooser.admits(about);
            let mut usage = Usage::default();
            for series in series {
                let model = scan.model(series.model.as_deref());
                if scan.models[model].is_admitted {
                    usage += series.usage;
                    if is_admitted {
                        scan.add_series(model, series)?;
                    }
                }
            }
            if is_admitted {
                scan.add_unknown(about);
            }
            scan.conversations.push(Seen { about, is_admitted, usage });
        }
        Ok(scan)
    }

    fn add_series(&mut self, model: usize, series: &Series) -> postcard::Result<()> {
        let (filter, Series { first, last, is_served, .. }) = (self.query.filter, series);
        let is_inside = filter.admits_time(*first) && filter.admits_time(*last);
        if is_inside
            && self.models[model].tariff.is_flat(*first, *last, series.longest_prompt)
            && let Some(day) = self.days.of_all(*first, *last)
        {
            self.add_bill((model, *is_served, day), &series.sum(), series.count);
        } else if filter.overlaps(*first, *last) {
            for (time, bill) in series.bills()?.filter(|&(time, _)| filter.admits_time(time)) {
                let day = self.days.of(time);
                self.add_bill((model, *is_served, day), &bill, 1);
            }
        }
        Ok(())
    }

    fn add_bill(&mut self, (model, is_served, day): (usize, bool, Day), bill: &Bill, responses: u64) {
        let Priced { cost, unpriced_tokens } = self.models[model].tariff.price(bill);
        let sum = Sum { usage: bill.usage, cost, unpriced_tokens, responses };
        let conversation = self.conversations.len();
        match self.cells.last_mut() {
            Some(it)
                if (it.conversation, it.model, it.is_served, it.day)
                    == (conversation, model, is_served, day) =>
            {
                it.sum.add(&sum);
            }
            _ => self.cells.push(Cell { conversation, model, is_served, day, sum }),
        }
    }

    fn add_unknown(&mut self, about: &'a About) {
        let (filter, chooser, conversation) = (self.query.filter, self.chooser, self.conversations.len());
        for name in about.unknown.iter().map(Option::as_deref).filter(|name| chooser.admits_model(*name)) {
            let model = self.model(name);
            let mut days: Vec<_> = about
                .moments
                .iter()
                .filter(|time| filter.admits_time(**time))
                .map(|time| self.days.of(*time))
                .collect();
            days.dedup();
            let cell = |day| Cell { conversation, model, is_served: false, day, sum: Sum::default() };
            self.cells.extend(days.into_iter().map(cell));
        }
    }

    fn model(&mut self, name: Option<&'a str>) -> usize {
        *self.model_numbers.entry(name).or_insert_with(|| {
            let tariff = name.map(|name| self.query.prices.tariff(name)).unwrap_or_default();
            self.models.push(Model { name, tariff, is_admitted: self.chooser.admits_model(name) });
            self.models.len() - 1
        })
    }
}

impl Sum {
    pub(super) fn add(&mut self, other: &Self) {
        self.usage += other.usage;
        self.cost += other.cost;
        self.unpriced_tokens = self.unpriced_tokens.saturating_add(other.unpriced_tokens);
        self.responses += other.responses;
    }

    pub(super) fn known_cost(&self) -> Option<Cost> {
        let is_known =
            self.responses > 0 && (self.unpriced_tokens == 0 || self.unpriced_tokens < self.usage.total());
        is_known.then_some(self.cost)
    }
}

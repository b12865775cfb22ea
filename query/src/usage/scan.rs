//! Prices each response and sums them into cells, from which any grouping can be made.

use annals_model::event::{Millis, Usage};
use annals_rebuild::views::spend::{About, Series, Spend};
use rustc_hash::FxHashMap;

use super::UsageQuery;
use super::days::{Day, Days};
use crate::Filter;
use crate::prices::{Bill, Cost, Priced, Tariff};

pub(super) struct Scan<'a> {
    pub query: &'a UsageQuery<'a>,
    /// All of them, since even one that is filtered out may tie a worktree to its repository.
    pub conversations: Vec<Seen>,
    pub models: Vec<Model>,
    /// In the order of `conversations`.
    pub cells: Vec<Cell>,
    model_numbers: FxHashMap<Option<String>, usize>,
    days: Days<'a>,
}

pub(super) struct Seen {
    pub about: About,
    pub is_admitted: bool,
    /// Of the models asked for, at any time.
    pub usage: Usage,
}

pub(super) struct Model {
    pub name: Option<String>,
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
    pub(super) fn new(query: &'a UsageQuery<'a>) -> Self {
        let (conversations, models, cells, model_numbers) = Default::default();
        Self { query, conversations, models, cells, model_numbers, days: Days::new(&query.zone) }
    }

    pub(super) fn add(&mut self, Spend { about, series }: Spend, is_chosen: bool) -> postcard::Result<()> {
        let is_admitted = is_chosen && admits(self.query.filter, &about);
        let mut usage = Usage::default();
        for series in &series {
            let model = self.model(&series.model);
            if self.models[model].is_admitted {
                usage += series.usage;
                if is_admitted {
                    self.add_series(model, series)?;
                }
            }
        }
        if is_admitted {
            self.add_unknown(&about);
        }
        self.conversations.push(Seen { about, is_admitted, usage });
        Ok(())
    }

    fn add_series(&mut self, model: usize, series: &Series) -> postcard::Result<()> {
        let (filter, Series { first, last, is_served, .. }) = (self.query.filter, series);
        let is_inside = overlaps(filter, *first, *first) && overlaps(filter, *last, *last);
        if is_inside
            && self.models[model].tariff.is_flat(*first, *last, series.longest_prompt)
            && let Some(day) = self.days.of_all(*first, *last)
        {
            self.add_bill((model, *is_served, day), &series.sum(), series.count);
        } else if overlaps(filter, *first, *last) {
            for (time, bill) in series.bills()?.filter(|&(time, _)| overlaps(filter, time, time)) {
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

    fn add_unknown(&mut self, about: &About) {
        let filter = self.query.filter;
        let Some(unknown) = about.unknown.as_ref().filter(|it| overlaps(filter, it.started_at, it.ended_at))
        else {
            return;
        };
        let model = self.model(&unknown.models.iter().find(|model| filter.admits_model(model)).cloned());
        if self.models[model].is_admitted {
            let day = self.days.of(unknown.started_at.max(filter.since.unwrap_or(unknown.started_at)));
            let conversation = self.conversations.len();
            self.cells.push(Cell { conversation, model, is_served: false, day, sum: Sum::default() });
        }
    }

    fn model(&mut self, name: &Option<String>) -> usize {
        if let Some(&number) = self.model_numbers.get(name) {
            return number;
        }
        let UsageQuery { filter, prices, .. } = self.query;
        self.model_numbers.insert(name.clone(), self.models.len());
        self.models.push(Model {
            name: name.clone(),
            tariff: name.as_ref().map(|name| prices.tariff(name)).unwrap_or_default(),
            is_admitted: name.as_ref().map_or(filter.model.is_none(), |name| filter.admits_model(name)),
        });
        self.models.len() - 1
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

fn admits(filter: &Filter, about: &About) -> bool {
    filter.admits_source(&about.source)
        && filter.admits_kind(about.kind)
        && filter
            .admits_project([&about.project, &about.repository].into_iter().flatten().map(String::as_str))
        && filter.admits_machines(about.machines.iter().map(String::as_str))
}

pub(super) fn overlaps(filter: &Filter, first: Millis, last: Millis) -> bool {
    filter.since.is_none_or(|since| since <= last) && filter.until.is_none_or(|until| first < until)
}

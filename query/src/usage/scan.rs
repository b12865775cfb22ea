//! Prices each response and sums them into cells, from which any grouping can be made.

use annals_model::ConversationId;
use annals_model::event::Usage;
use annals_rebuild::views::spend::{About, Series, Spend};
use rustc_hash::{FxHashMap, FxHashSet};

use super::UsageQuery;
use super::blocks::Blocks;
use super::days::{Day, Days};
use super::grouping::Grouping;
use super::key::Key;
use super::report::Calls;
use crate::filter::{Chooser, Deed, Step};
use crate::prices::{Bill, Sum, Tariff};

pub(super) struct Scan<'a> {
    pub query: &'a UsageQuery<'a>,
    pub chooser: &'a Chooser<'a>,
    /// Even one that is filtered out may tie a worktree to its repository, or count towards a ledger.
    pub all: &'a [Spend],
    /// In the order of `all`.
    pub conversations: Vec<Seen<'a>>,
    pub models: Vec<Model<'a>>,
    /// In the order of `conversations`.
    pub cells: Vec<Cell<'a>>,
    model_numbers: FxHashMap<Option<&'a str>, usize>,
    days: Days<'a>,
    /// By source, where they are asked for.
    blocks: FxHashMap<&'a str, Blocks>,
}

pub(super) struct Seen<'a> {
    pub about: &'a About,
    pub is_admitted: bool,
    /// Of the models asked for, at any time.
    pub usage: Usage,
}

pub(super) struct Model<'a> {
    pub name: Option<&'a str>,
    pub tariff: Tariff,
    is_admitted: bool,
}

/// What one conversation spent on one model on one day, and under one key of each fine grouping.
pub(super) struct Cell<'a> {
    pub conversation: usize,
    pub model: usize,
    pub is_served: bool,
    pub day: Day,
    /// Of the query's grouping and of its split, where those are fine.
    pub keys: [Option<Key<'a>>; 2],
    /// With no responses, it stands for calls, or for a conversation that records no tokens.
    pub sum: Sum,
    pub calls: Calls,
}

impl<'a> Scan<'a> {
    /// `by_rows` are the conversations that fit in what only their full rows tell, unless all do.
    pub(super) fn new(
        query: &'a UsageQuery<'a>,
        chooser: &'a Chooser<'a>,
        all: &'a [Spend],
        by_rows: Option<&FxHashSet<ConversationId>>,
    ) -> postcard::Result<Self> {
        let (conversations, models, cells, model_numbers, blocks) = Default::default();
        let days = Days::new(&query.zone);
        let mut scan =
            Self { query, chooser, all, conversations, models, cells, model_numbers, days, blocks };
        let is_fine = query.has(Grouping::is_fine) || query.filter.names_work();
        for spend @ Spend { about, series } in all {
            let is_admitted = by_rows.is_none_or(|ids| ids.contains(&about.id)) && chooser.admits(about);
            let mut usage = Usage::default();
            for series in series {
                let model = scan.model(series.model.as_deref());
                if scan.models[model].is_admitted {
                    usage += series.usage;
                    if is_admitted && !is_fine {
                        scan.add_series(model, series)?;
                    }
                }
            }
            if is_admitted && is_fine {
                scan.add_steps(spend)?;
            } else if is_admitted {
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
        let sum = Sum { responses, ..self.models[model].tariff.price(bill) };
        let conversation = self.conversations.len();
        match self.cells.last_mut() {
            Some(it)
                if (it.conversation, it.model, it.is_served, it.day)
                    == (conversation, model, is_served, day) =>
            {
                it.sum.add(&sum);
            }
            _ => self.cells.push(Cell {
                conversation,
                model,
                is_served,
                day,
                keys: [None; 2],
                sum,
                calls: Calls::default(),
            }),
        }
    }

    fn add_steps(&mut self, spend: &'a Spend) -> postcard::Result<()> {
        let (query, chooser, source) = (self.query, self.chooser, spend.about.source.as_str());
        if query.has(|by| by == Grouping::Block) && !self.blocks.contains_key(source) {
            self.blocks.insert(source, Blocks::of_source(self.all, source)?);
        }
        let (conversation, mut places) = (self.conversations.len(), FxHashMap::default());
        chooser.works.steps(spend, |step, deed| {
            let model = self.model(step.model);
            if !self.models[model].is_admitted || !query.filter.admits_step(&step) {
                return;
            }
            let (sum, calls) = match deed {
                Deed::Response(bill) => (self.models[model].tariff.price(bill), Calls::default()),
                Deed::Call(call) if query.counts_calls() => {
                    let calls = Calls {
                        calls: 1,
                        failed_calls: call.failed.into(),
                        output_bytes: call.output_bytes.into(),
                    };
                    (Sum::default(), calls)
                }
                Deed::Unrecorded => Default::default(),
                Deed::Call(_) | Deed::Free => return,
            };
            let (is_served, day) = (step.is_served, self.days.of(step.time));
            let keys = [Some(query.by), query.split].map(|by| self.fine_key(by?, &step, source));
            let at = *places.entry((model, is_served, day, keys)).or_insert(self.cells.len());
            match self.cells.get_mut(at) {
                Some(cell) => {
                    cell.sum.add(&sum);
                    cell.calls += calls;
                }
                None => self.cells.push(Cell { conversation, model, is_served, day, keys, sum, calls }),
            }
        })
    }

    fn fine_key(&mut self, by: Grouping, step: &Step<'a>, source: &'a str) -> Option<Key<'a>> {
        let works = &self.chooser.works;
        Some(match by {
            Grouping::Hour => Key::Hour(self.days.hour_of(step.time)),
            Grouping::Block => Key::Block(self.blocks.get(source)?.at(step.time)?, source),
            Grouping::Branch => Key::Name(step.stage.branch.as_deref()),
            Grouping::Pr => Key::Name(step.stage.pull_request.as_deref()),
            Grouping::Skill => Key::Name(step.stage.skill.as_deref()),
            Grouping::Tool => Key::Name(step.tool.and_then(|tool| works.group_of(tool))),
            _ => return None,
        })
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
            let cell = |day| Cell {
                conversation,
                model,
                is_served: false,
                day,
                keys: [None; 2],
                sum: Sum::default(),
                calls: Calls::default(),
            };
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

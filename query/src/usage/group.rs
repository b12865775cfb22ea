//! Sums cells into rows.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use annals_model::ConversationId;
use annals_rebuild::views::rows::LedgerRow;

use super::days::Day;
use super::scan::{Cell, Scan, Sum};
use super::{Grouping, ModelBasis, ModelUsage, Tally, UsageReport, UsageRow, ledger};
use crate::prices::Prices;
use crate::projects::{Place, Project, Projects};

pub(super) fn report(scan: &Scan<'_>, ledgers: &[LedgerRow]) -> UsageReport {
    let (by, split) = (scan.query.by, scan.query.split);
    let needs_projects = by == Grouping::Project || split == Some(Grouping::Project);
    let all = if needs_projects { scan.all } else { &[] };
    let known = Projects::of(all);
    let projects = all.iter().map(|spend| known.at(Place::of(&spend.about))).collect();
    let grouper = Grouper { scan, projects };
    let mut cells: Vec<_> = scan.cells.iter().collect();
    let summary = grouper.tally(&cells);
    let (ledger_total, ledger) = ledger::compare(scan, ledgers);
    let rows = grouper.rows(&mut cells, by, split);
    UsageReport {
        by,
        total: summary.usage,
        ledger_total,
        ledger,
        summary,
        prices_checked: Prices::CHECKED,
        rows,
    }
}

struct Grouper<'a> {
    scan: &'a Scan<'a>,
    /// For each conversation.
    projects: Vec<Option<&'a Project>>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Key<'a> {
    Day(Day),
    Month(Day),
    Name(Option<&'a str>),
    Conversation(ConversationId),
}

impl<'a> Grouper<'a> {
    fn rows(&self, cells: &mut [&Cell], by: Grouping, split: Option<Grouping>) -> Vec<UsageRow> {
        // The sort is stable, so each conversation's cells stay together.
        cells.sort_by_cached_key(|cell| self.key(cell, by));
        let groups = cells.chunk_by_mut(|a, b| self.key(a, by) == self.key(b, by));
        let mut rows: Vec<_> = groups.map(|cells| self.row(cells, by, split)).collect();
        if !by.is_time() {
            rows.sort_by_cached_key(|row| Reverse((row.tally.cost, row.tally.usage.total())));
        }
        rows
    }

    fn key(&self, cell: &Cell, by: Grouping) -> Key<'a> {
        let about = self.scan.conversations[cell.conversation].about;
        match by {
            Grouping::Day => Key::Day(cell.day),
            Grouping::Week => Key::Day(cell.day.monday()),
            Grouping::Month => Key::Month(cell.day.first_of_month()),
            Grouping::Model => Key::Name(self.scan.models[cell.model].name),
            Grouping::Source => Key::Name(Some(&about.source)),
            Grouping::Project => Key::Name(self.projects[cell.conversation].map(|it| &*it.key)),
            Grouping::Conversation => Key::Conversation(about.id),
        }
    }

    /// The row of `cells`, which are never none.
    fn row(&self, cells: &mut [&Cell], by: Grouping, split: Option<Grouping>) -> UsageRow {
        let about = |cell: &Cell| self.scan.conversations[cell.conversation].about;
        let key = match self.key(cells[0], by) {
            Key::Day(day) => Some(day.date().to_string()),
            Key::Month(day) => Some(day.date().strftime("%Y-%m").to_string()),
            Key::Name(name) => name.map(str::to_owned),
            Key::Conversation(id) => Some(id.to_string()),
        };
        let mut row = UsageRow { key, tally: self.tally(cells), ..UsageRow::default() };
        if by == Grouping::Conversation {
            (row.title, row.parent) = (Some(about(cells[0]).title.clone()), about(cells[0]).parent);
        } else if by == Grouping::Project {
            let folders: BTreeSet<_> = cells.iter().filter_map(|cell| about(cell).project.as_ref()).collect();
            row.name = self.projects[cells[0].conversation].map(|it| it.name.clone());
            row.folders = folders.into_iter().cloned().collect();
        }
        row.parts = split.map(|split| self.rows(cells, split, None)).unwrap_or_default();
        row
    }

    fn tally(&self, cells: &[&Cell]) -> Tally {
        let mut sum = Sum::default();
        cells.iter().for_each(|cell| sum.add(&cell.sum));
        let conversations = || cells.chunk_by(|a, b| a.conversation == b.conversation);
        Tally {
            usage: sum.usage,
            cost: sum.known_cost(),
            unpriced_tokens: sum.unpriced_tokens,
            responses: sum.responses,
            conversations: conversations().count() as u64,
            conversations_without_tokens: conversations().filter(|cells| cells[0].sum.responses == 0).count()
                as u64,
            models: self.models(cells),
        }
    }

    fn models(&self, cells: &[&Cell]) -> Vec<ModelUsage> {
        let mut spent: Vec<_> = cells.iter().filter(|cell| cell.sum.responses > 0).collect();
        spent.sort_unstable_by_key(|cell| cell.model);
        let model = |cells: &[&&Cell]| {
            let model = self.scan.models[cells[0].model].name.map(str::to_owned);
            let basis = match cells.iter().filter(|cell| cell.is_served).count() {
                _ if model.is_none() => ModelBasis::Unknown,
                0 => ModelBasis::Recorded,
                served if served == cells.len() => ModelBasis::Served,
                _ => ModelBasis::Mixed,
            };
            let mut sum = Sum::default();
            cells.iter().for_each(|cell| sum.add(&cell.sum));
            ModelUsage {
                model,
                basis,
                usage: sum.usage,
                cost: sum.known_cost(),
                unpriced_tokens: sum.unpriced_tokens,
            }
        };
        let mut models: Vec<_> = spent.chunk_by(|a, b| a.model == b.model).map(model).collect();
        models.sort_by(|a, b| (b.cost, b.usage.total(), &a.model).cmp(&(a.cost, a.usage.total(), &b.model)));
        models
    }
}

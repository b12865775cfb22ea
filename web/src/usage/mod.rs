//! Usage: cost and tokens over time, by model, source and project. Every figure leads to its conversations.

mod breakdown;
mod calendar;
mod chart;

use annals_query::usage::{Grouping, Tally, UsageReport, UsageRow};
use axum::response::Response;
use maud::{Markup, html};
use serde::Deserialize;

pub(crate) use self::calendar::calendar;
use self::chart::Chart;
use crate::failure::{Failure, Result};
use crate::filter::{self, PERIODS};
use crate::layout::{self, Section};
use crate::units::{self, compact, count, number, source_name};
use crate::visit::{Fields, Visit};
use crate::widgets::{empty_state, nothing_archived, segments, stat};

const SPLITS: [(Grouping, &str); 3] =
    [(Grouping::Model, "Model"), (Grouping::Source, "Source"), (Grouping::Project, "Project")];

#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Metric {
    #[default]
    Cost,
    Tokens,
}

pub(crate) fn page(visit: &Visit) -> Result<Response> {
    let catalog = visit.app.catalog()?;
    let state = visit.fields.only(&["since", "metric", "by", "year"]);
    let periods = PERIODS.into_iter().skip(1).chain([("", "All time")]);
    let main = html! {
        div.scroller tabindex="-1" {
            @if catalog.conversations.is_empty() { (nothing_archived()) } @else {
                div.sheet.wide {
                    header { h1 { "Usage" } (choices(&state, "since", "Period", periods)) }
                    (report(visit, &catalog, &state)?)
                    (activity(visit, &catalog.days.rows, &state)?)
                }
            }
        }
    };
    Ok(layout::page(Some(Section::Usage), "Usage", main))
}

fn report(visit: &Visit, catalog: &crate::catalog::Catalog, state: &Fields) -> Result<Markup> {
    let (now, period) = (visit.app.now(), state.only(&["since"]));
    let filter = filter::read(&period, &now)?;
    let ask = |by, split| visit.app.usage(&filter, by, split, &catalog.prices);
    let metric: Metric = state.choice("metric")?.unwrap_or_default();
    let by = state.choice("by")?.unwrap_or(Grouping::Model);
    let mut groups = Vec::new();
    for (grouping, _) in SPLITS {
        groups.push(metric.ranked(ask(grouping, None)?));
    }
    let series = groups.iter().find(|it| it.by == by);
    let series = series.ok_or_else(|| Failure::bad_request("The chart is by model, source or project."))?;
    if series.rows.is_empty() {
        return Ok(
            html! { div.card { (empty_state("No usage in this period", html! { p { "Choose a longer period." } })) } },
        );
    }
    let since = filter.since.map(|time| now.time_zone().to_datetime(time.timestamp()).date());
    let (first, last) = chart::span(&catalog.days.rows, since, now.date());
    let over_time = ask(chart::interval(first, last), Some(by))?;
    let splits = SPLITS
        .map(|(grouping, label)| (if grouping == Grouping::Model { "" } else { grouping.name() }, label));
    Ok(html! {
        (totals(series))
        section.card {
            header {
                h2 { @if metric == Metric::Cost { "Cost" } @else { "Tokens" } " by " (over_time.by.name()) }
                (choices(state, "metric", "Measure", [("", "Cost"), ("tokens", "Tokens")]))
                (choices(state, "by", "Split", splits))
            }
            (Chart { over_time: &over_time, series, metric, first, last, period: &period }.show())
        }
        div.cards { @for group in &groups { (breakdown::shares(group, metric, &period)) } }
        (breakdown::costliest(&metric.ranked(ask(Grouping::Conversation, None)?), metric, &period))
    })
}

fn totals(report: &UsageReport) -> Markup {
    let total = &report.summary;
    let cached = (total.usage.cache_read as f64 / total.usage.context().max(1) as f64 * 100.0).round();
    let unpriced: Vec<_> =
        total.unpriced_models().map(|it| it.model.as_deref().unwrap_or("an unnamed model")).collect();
    html! {
        dl.stats {
            (stat("Cost", units::spent(total), html! { span title={ "Checked on " (report.prices_checked) } { "at list prices" } }))
            (stat("Tokens", units::tokens(total), format!("{} of output", compact(total.usage.output))))
            (stat("Read from cache", format!("{cached}%"), "of all that was sent"))
            (stat("Responses", number(total.responses), format!("in {}", count(total.conversations, "conversation"))))
        }
        @if total.is_partial() {
            p.footnote {
                "A + means that the true cost is higher. "
                @if !unpriced.is_empty() {
                    (compact(total.unpriced_tokens)) " tokens have no price (" (unpriced.join(", ")) "); you can set one in the config file. "
                }
                @if total.conversations_without_tokens > 0 {
                    "No tokens were recorded for " (count(total.conversations_without_tokens, "conversation")) "."
                }
            }
        }
    }
}

fn activity(visit: &Visit, days: &[UsageRow], state: &Fields) -> Result<Markup> {
    let mut years: Vec<_> = days.iter().filter_map(|row| row.key.as_deref()?.get(..4)).collect();
    years.dedup();
    let years = years.iter().rev().map(|year| (*year, *year));
    Ok(html! {
        section.card {
            header { h2 { "Activity" } (choices(state, "year", "Year", [("", "Latest")].into_iter().chain(years))) }
            (calendar(days, state.parse("year")?, visit.app.now().date()))
        }
    })
}

/// Links that set the field `name` to each value.
fn choices<'a>(
    state: &Fields,
    name: &str,
    label: &str,
    values: impl IntoIterator<Item = (&'a str, &'a str)>,
) -> Markup {
    let link = |(value, label)| {
        (label, state.with(name, value).at("/usage"), state.get(name).unwrap_or_default() == value)
    };
    segments(label, values.into_iter().map(link))
}

impl Metric {
    fn of(self, tally: &Tally) -> f64 {
        match self {
            Self::Cost => tally.cost.unwrap_or_default().dollars(),
            Self::Tokens => tally.usage.total() as f64,
        }
    }

    fn show(self, tally: &Tally) -> String {
        match self {
            Self::Cost => units::spent(tally),
            Self::Tokens => units::tokens(tally),
        }
    }

    fn ranked(self, mut report: UsageReport) -> UsageReport {
        report.rows.sort_by(|a, b| self.of(&b.tally).total_cmp(&self.of(&a.tally)));
        report
    }
}

/// What a row of a model, source or project is called.
fn label(by: Grouping, row: &UsageRow) -> &str {
    match (by, row.key.as_deref()) {
        (_, None) => "Not recorded",
        (Grouping::Source, Some(id)) => source_name(id),
        (_, Some(key)) => row.name.as_deref().unwrap_or(key),
    }
}

/// The address of the conversations behind a row, within `period`.
fn conversations_of(by: Grouping, row: &UsageRow, period: &Fields) -> String {
    let criteria = by.criteria(row.key.as_deref()).into_iter();
    costliest_first(
        &criteria.fold(period.clone(), |fields, (it, value)| fields.with(filter::field(it), value)),
    )
}

fn costliest_first(filters: &Fields) -> String {
    filters.with("subagents", "yes").with("sort", "cost").at("/")
}

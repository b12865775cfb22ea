//! Stacked bars over time. Positions across are percentages, so the chart fits any width without a script.

use annals_query::usage::{Grouping, UsageReport, UsageRow};
use jiff::ToSpan;
use jiff::civil::Date;
use maud::{Markup, html};

use super::{Metric, conversations_of, costliest_first, label};
use crate::units::{compact, number};
use crate::visit::Fields;

/// The series that get a colour. The rest are drawn together.
const COLOURS: usize = 7;
const TOP: f64 = 10.0;
const HEIGHT: f64 = 230.0;
const AXIS_LABELS: usize = 6;
const MAX_BARS: usize = 400;

pub(super) struct Chart<'a> {
    pub over_time: &'a UsageReport,
    /// The largest first.
    pub series: &'a UsageReport,
    pub metric: Metric,
    pub first: Date,
    pub last: Date,
    pub period: &'a Fields,
}

struct Bar<'a> {
    start: Date,
    end: Date,
    row: Option<&'a UsageRow>,
}

/// The first and last day to draw: the chosen period, or else all the days that have usage.
pub(super) fn span(days: &[UsageRow], since: Option<Date>, today: Date) -> (Date, Date) {
    let day = |row: Option<&UsageRow>| row.and_then(start_of).unwrap_or(today);
    match since {
        Some(since) => (since, day(days.last()).max(today)),
        None => (day(days.first()), day(days.last())),
    }
}

pub(super) fn interval(first: Date, last: Date) -> Grouping {
    match (last - first).get_days() {
        ..100 => Grouping::Day,
        100..800 => Grouping::Week,
        _ => Grouping::Month,
    }
}

pub(super) fn start_of(row: &UsageRow) -> Option<Date> {
    let key = row.key.as_deref()?;
    key.parse().or_else(|_| format!("{key}-01").parse()).ok()
}

pub(super) fn monday(day: Date) -> Date {
    day.saturating_sub(i64::from(day.weekday().to_monday_zero_offset()).days())
}

impl Chart<'_> {
    pub(super) fn show(&self) -> Markup {
        let bars = self.bars();
        let highest = self.over_time.rows.iter().map(|row| self.metric.of(&row.tally)).fold(0.0, f64::max);
        let step = round_step(highest / 4.0).max(if self.metric == Metric::Cost { 0.01 } else { 1.0 });
        let lines = (highest / step).ceil().max(1.0);
        let (width, scale) = (100.0 / bars.len() as f64, HEIGHT / (step * lines));
        let ticks = (0..=lines as u32)
            .map(|line| (f64::from(line) * step, TOP + HEIGHT - f64::from(line) * step * scale));
        let format = match self.over_time.by {
            Grouping::Month => "%b %Y",
            Grouping::Week => "%-d %b ’%y",
            _ => "%-d %b",
        };
        html! {
            div.chart {
                svg.axis aria-hidden="true" { @for (value, y) in ticks.clone() { text x="100%" y=(y) { (self.tick(value, step)) } } }
                svg.plot role="group" aria-label="Usage over time" {
                    @for (_, y) in ticks { line x1="0" x2="100%" y1=(y) y2=(y) {} }
                    @for (at, bar) in bars.iter().enumerate() {
                        @let middle = (at as f64 + 0.5) * width;
                        @if at % bars.len().div_ceil(AXIS_LABELS) == 0 { text x=(percent(middle)) y=(TOP + HEIGHT + 18.0) { (bar.start.strftime(format)) } }
                        (self.stack(bar, middle, (width * 0.76).min(6.0), scale))
                    }
                }
            }
            ul.legend {
                @for (colour, row) in self.series.rows.iter().take(COLOURS).enumerate() {
                    li class=(self.colour(colour, row)) { a href=(conversations_of(self.series.by, row, self.period)) title=[&row.key] { (label(self.series.by, row)) } }
                }
                @if self.series.rows.len() > COLOURS { li.colour-other { (number(self.series.rows.len() - COLOURS)) " more" } }
            }
        }
    }

    fn bars(&self) -> Vec<Bar<'_>> {
        let (first, length) = match self.over_time.by {
            Grouping::Week => (monday(self.first), 1.week()),
            Grouping::Month => (self.first.first_of_month(), 1.month()),
            _ => (self.first, 1.day()),
        };
        let rows: Vec<_> = self.over_time.rows.iter().filter_map(|row| Some((start_of(row)?, row))).collect();
        let mut starts: Vec<_> =
            first.series(length).take_while(|start| *start <= self.last).take(MAX_BARS + 1).collect();
        if starts.len() > MAX_BARS {
            // A wrong clock may date a response decades away, so the gaps are left out.
            starts = rows.iter().map(|(start, _)| *start).collect();
        }
        let bar = |start: Date| Bar {
            start,
            end: start.saturating_add(length).saturating_sub(1.day()),
            row: rows.iter().find(|(own, _)| *own == start).map(|(_, row)| *row),
        };
        starts.into_iter().map(bar).collect()
    }

    fn stack(&self, bar: &Bar<'_>, middle: f64, width: f64, scale: f64) -> Markup {
        let Some(row) = bar.row else { return html! {} };
        let (by, metric) = (self.series.by, self.metric);
        let days = Fields::default().with("since", bar.start.max(self.first)).with("until", bar.end);
        let when = if bar.start == bar.end {
            bar.start.strftime("%-d %b %Y").to_string()
        } else {
            format!("{} to {}", bar.start.strftime("%-d %b"), bar.end.strftime("%-d %b %Y"))
        };
        let mut below = 0.0;
        let mut piece = |class: &str, value: f64, address: String, about: String| {
            below += value;
            html! {
                a href=(address) tabindex="-1" {
                    title { (about) (when) ": " (metric.show(&row.tally)) " in all" }
                    rect class=(class) x=(percent(middle - width / 2.0)) width=(percent(width))
                        y=(format!("{:.1}", TOP + HEIGHT - below * scale)) height=(format!("{:.1}", value * scale)) {}
                }
            }
        };
        let coloured = &self.series.rows[..self.series.rows.len().min(COLOURS)];
        let others = row.parts.iter().filter(|part| coloured.iter().all(|series| series.key != part.key));
        let rest: f64 = others.map(|part| metric.of(&part.tally)).sum();
        html! {
            @for (colour, series) in coloured.iter().enumerate() {
                @if let Some(part) = row.parts.iter().find(|part| part.key == series.key) {
                    @let about = format!("{}: {}\n", label(by, part), metric.show(&part.tally));
                    (piece(&self.colour(colour, part), metric.of(&part.tally), conversations_of(by, part, &days), about))
                }
            }
            @if rest > 0.0 { (piece("colour-other", rest, costliest_first(&days), String::new())) }
        }
    }

    /// A source has its own colour everywhere. Other series get theirs by rank.
    fn colour(&self, rank: usize, row: &UsageRow) -> String {
        match &row.key {
            Some(source) if self.series.by == Grouping::Source => format!("colour-{source}"),
            _ => format!("colour-{rank}"),
        }
    }

    fn tick(&self, value: f64, step: f64) -> String {
        match self.metric {
            Metric::Cost if step < 1.0 => format!("${value:.2}"),
            Metric::Cost => format!("${}", compact(value.round() as u64)),
            Metric::Tokens => compact(value.round() as u64),
        }
    }
}

/// The least of 1, 2 and 5 times a power of ten that is no less than `least`.
fn round_step(least: f64) -> f64 {
    let power = 10_f64.powf(least.log10().floor());
    [1.0, 2.0, 5.0].into_iter().map(|times| times * power).find(|step| *step >= least).unwrap_or(10.0 * power)
}

fn percent(share: f64) -> String {
    format!("{share:.2}%")
}

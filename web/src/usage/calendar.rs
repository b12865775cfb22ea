//! A year of days, shaded by how many responses each had.

use std::collections::BTreeMap;

use annals_query::usage::UsageRow;
use jiff::ToSpan;
use jiff::civil::Date;
use maud::{Markup, html};

use super::chart::monday;
use crate::filter;
use crate::units::{count, spent};
use crate::visit::Fields;

const PITCH: usize = 16;
const LEFT: usize = 30;
const TOP: usize = 18;
const SHADES: usize = 4;

/// The calendar of `year`, or else of the twelve months up to the last active day.
pub(crate) fn calendar(days: &[UsageRow], year: Option<i16>, today: Date) -> Markup {
    let days: BTreeMap<Date, _> =
        days.iter().filter_map(|row| Some((row.key.as_ref()?.parse().ok()?, row))).collect();
    let latest = days.range(..=today).next_back().map_or(today, |(day, _)| *day);
    let (first, last) = match year.and_then(|year| Date::new(year, 1, 1).ok()) {
        Some(first) => (first, first.last_of_year()),
        None => (monday(latest.saturating_sub(52.weeks())), latest),
    };
    let mut sizes: Vec<_> = days.range(first..=last).map(|(_, row)| row.tally.responses).collect();
    sizes.sort_unstable();
    // By rank, so that one very busy day does not make all the others pale.
    let shade =
        |responses| (sizes.partition_point(|size| *size <= responses) * SHADES).div_ceil(sizes.len().max(1));
    let cells = monday(first).series(1.day()).take_while(|day| *day <= last).enumerate();
    let cells = Vec::from_iter(cells.filter(|(_, day)| *day >= first));
    let entry = days.range(first..=last).next_back().map(|(day, _)| *day);
    html! {
        div.calendar {
            svg viewBox={ "0 0 " (LEFT + 54 * PITCH) " " (TOP + 7 * PITCH) } role="group" aria-label="Activity by day" data-next="ArrowDown" {
                @for (row, name) in [(0, "Mon"), (2, "Wed"), (4, "Fri")] { text x="0" y=(TOP + row * PITCH + 10) { (name) } }
                @for week in cells.chunk_by(|a, b| a.0 / 7 == b.0 / 7) { g {
                    @for &(at, day) in week {
                        @let (x, y) = (LEFT + at / 7 * PITCH, TOP + at % 7 * PITCH);
                        @if day.day() == 1 { text x=(x) y="10" { (day.strftime(if day.month() == 1 { "%Y" } else { "%b" })) } }
                        @if let Some(row) = days.get(&day) {
                            a href=(filter::conversations(&filter::of_row(&Fields::default(), row))) tabindex=(if entry == Some(day) { 0 } else { -1 }) {
                                title { (day.strftime("%a %-d %b %Y")) ": " (count(row.tally.conversations, "conversation")) ", " (spent(&row.tally)) }
                                rect class={ "shade-" (shade(row.tally.responses)) } x=(x) y=(y) width="13" height="13" rx="3" {}
                            }
                        } @else { rect x=(x) y=(y) width="13" height="13" rx="3" {} }
                    }
                } }
            }
        }
        p.readout { (count(sizes.len(), "active day")) " from " (first.strftime("%-d %b %Y")) " to " (last.strftime("%-d %b %Y")) ". A stronger colour means more responses." }
    }
}

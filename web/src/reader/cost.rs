//! The tab that explains what a conversation cost.

use annals_model::{Conversation, MessageId};
use annals_present::spending::{cause, cost, span};
use annals_query::breakdown::Breakdown;
use jiff::ZonedDateTime;
use maud::{Markup, html};

use crate::catalog::Catalog;
use crate::failure::Result;
use crate::units::{self, compact, count, number};
use crate::visit::{Fields, Visit};
use crate::widgets::stat;

const MAX_BARS: usize = 160;
/// A few turns keep narrow bars.
const LEAST_SLOTS: usize = 24;

pub(super) fn tab(visit: &Visit, catalog: &Catalog, conversation: &Conversation) -> Result<Markup> {
    let it = visit.app.queries.breakdown(&conversation.id.to_string(), &catalog.prices)?;
    let (spent, now) = (&it.spent, visit.app.now());
    let share = match spent.subagents.len() {
        0 => "at list prices".to_owned(),
        subagents => format!("{} without its {}", spent.own, count(subagents, "subagent")),
    };
    Ok(html! {
        div.sheet #cost {
            dl.stats {
                (stat("Cost", spent.marked_total(), share))
                @if let Some(recorded) = it.recorded_cost { (stat("Client’s figure", recorded.to_string(), "not added")) }
                (stat("Active time", span(it.active_seconds), format!("of {}", span(it.elapsed_seconds))))
                @if !it.cache_misses.is_empty() {
                    (stat("Cache misses", number(it.cache_misses.len()), format!("{} more than hits", cost(it.cache_miss_cost))))
                }
            }
            @if spent.total.is_partial() || spent.conversations_without_tokens > 0 {
                p.footnote { "A + or a ? means that some tokens have no price, or were not recorded." }
            }
            @if !it.turns.is_empty() { (context(&it)) }
            @if !it.cache_misses.is_empty() { (misses(&it, &now)) }
            @if !spent.subagents.is_empty() { (subagents(&it)) }
        }
    })
}

fn context(it: &Breakdown) -> Markup {
    let sizes = it.contexts(MAX_BARS);
    let largest = sizes.iter().copied().max().unwrap_or(1);
    let length = it.stretches(MAX_BARS).next().map_or(1, <[_]>::len);
    let slots = sizes.len().max(LEAST_SLOTS);
    html! {
        section.card {
            header { h2 { "Context over " (count(it.turns.len(), "turn")) } span.muted { (compact(largest)) " tokens at most" } }
            svg.contexts viewBox={ "0 0 " (slots) " 100" } preserveAspectRatio="none" role="group" aria-label="The context’s size in each turn" {
                @for (at, (turns, size)) in it.stretches(MAX_BARS).zip(&sizes).enumerate() {
                    @let height = (*size as f64 / largest as f64 * 100.0).max(1.0);
                    @let is_missed = it.cache_misses.iter().any(|miss| (miss.turn - 1) / length == at);
                    a href=[turns[0].message.map(|id| address(it, id))] tabindex="-1" {
                        title { "Turn " (number(at * length + 1)) ": " (compact(*size)) " tokens" }
                        rect.missed[is_missed] x=(at) width="0.85" y=(format!("{:.1}", 100.0 - height)) height=(format!("{height:.1}")) {}
                    }
                }
            }
            @if !it.cache_misses.is_empty() { p.footnote { "Red bars hold a cache miss." } }
        }
    }
}

fn misses(it: &Breakdown, now: &ZonedDateTime) -> Markup {
    html! {
        section.card #misses {
            header { h2 { "Cache misses" } }
            table {
                thead { tr { th { "Turn" } th.optional { "Time" } th { "Likely cause" } th.figure { "Missed" } th.figure { "Extra cost" } } }
                tbody {
                    @for miss in &it.cache_misses {
                        tr {
                            td { a href=[miss.message.map(|id| address(it, id))] { (number(miss.turn)) } }
                            td.optional { (units::time(miss.time, now, "%-d %b, %R")) }
                            td.stretch { (cause(miss)) }
                            td.figure { (compact(miss.tokens)) }
                            td.figure { (cost(miss.cost)) }
                        }
                    }
                }
            }
        }
    }
}

fn subagents(it: &Breakdown) -> Markup {
    html! {
        section.card {
            header { h2 { "Subagents" } }
            table { tbody {
                @for subagent in &it.spent.subagents {
                    tr {
                        td.stretch { a href={ "/c/" (subagent.conversation) "?tab=cost" } dir="auto" { (units::title(&subagent.title)) } }
                        td.figure { (subagent.own.to_string()) }
                    }
                }
            } }
        }
    }
}

fn address(it: &Breakdown, message: MessageId) -> String {
    Fields::default().with("at", message).at(&format!("/c/{}", it.conversation))
}

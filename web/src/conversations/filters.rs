//! The search box, and *Filter & sort*.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use annals_model::Conversation;
use annals_query::{Labels, NOT_RECORDED, last_part};
use maud::{Markup, html};

use super::selection::Selection;
use crate::filter::{self, PERIODS};
use crate::units::{self, number, source_name};
use crate::widgets::{Icon, option};

const ORDERS: [(&str, &str); 6] = [
    ("newest", "Newest first"),
    ("oldest", "Oldest first"),
    ("messages", "Most messages"),
    ("tokens", "Most tokens"),
    ("cost", "Highest cost"),
    ("title", "Title"),
];

pub(super) fn form(selection: &Selection<'_>) -> Markup {
    let Selection { state, .. } = selection;
    let chosen: Vec<_> = filter::fields().filter_map(|name| Some((name, state.get(name)?))).collect();
    let here = selection.visit.fields.get("id").map_or_else(|| "/".to_owned(), |id| format!("/c/{id}"));
    let (since, until, sort) = (state.get("since"), state.get("until"), state.get("sort"));
    let hint = if selection.within.is_some() { "Search this conversation" } else { "Search everything" };
    html! {
        form #finder role="search" action=(here) {
            label.search {
                (Icon::Search)
                input #q type="search" name="q" value=[state.get("q")] placeholder=(hint) aria-label="Search" autocomplete="off" spellcheck="false";
                kbd { "/" }
            }
            div #filters {
                details #filter-menu {
                    summary { (Icon::Filter) "Filter & sort" }
                    div.filter-grid {
                        (menu(selection, "Source", "source", |it, _| vec![(&it.source, source_name(&it.source))]))
                        label for="since" { "Time" }
                        select #since name="since" {
                            (option("", "Any time", since))
                            @for (value, label) in PERIODS { (option(value, format!("Last {label}"), since)) }
                            @if let Some(since) = since.filter(|since| PERIODS.iter().all(|(value, _)| value != since)) {
                                option value=(since) selected { "From " (since) @if let Some(until) = until { " to " (until) } }
                            }
                        }
                        (menu(selection, "Project", "folder", |_, it| it.project.iter().map(|it| (&*it.key, &*it.name)).collect()))
                        (menu(selection, "Model", "model", |_, it| it.models.iter().map(|it| (&**it, &**it)).collect()))
                        label for="sort" { "Sort" }
                        select #sort name="sort" {
                            (option("", if state.has("q") { "Best first" } else { "Newest first" }, sort))
                            @for (value, label) in ORDERS {
                                @if value != "newest" || state.has("q") { (option(value, label, sort)) }
                            }
                        }
                        label.check { input #subagents type="checkbox" name="subagents" value="yes" checked[state.has("subagents")]; "List subagents too" }
                    }
                }
                @if !chosen.is_empty() || state.has("sort") || state.has("q") { a.reset href=(here) data-list { "Reset" } }
                @for name in ["until", "kind", "machine", "file", "commit", "in"] {
                    @if let Some(value) = state.get(name) { input type="hidden" name=(name) value=(value); }
                }
                @if !chosen.is_empty() {
                    div.chips {
                        @for (name, value) in chosen {
                            a.chip href=(state.with(name, "").at(&here)) data-list title="Remove this filter" {
                                span { (chip(selection, name, value)) } (Icon::Close)
                            }
                        }
                    }
                }
            }
        }
    }
}

/// The values that a conversation is found under, each with its label.
type Values = for<'a> fn(&'a Conversation, &'a Labels) -> Vec<(&'a str, &'a str)>;

/// Offers the values that some conversation has, the commonest first, each with the length of its list.
fn menu(selection: &Selection<'_>, label: &str, name: &str, values: Values) -> Markup {
    let Selection { state, catalog, .. } = selection;
    let mut counts = BTreeMap::<_, usize>::new();
    for (id, labels) in &catalog.labels {
        let is_listed = state.has("subagents") || catalog.started_by_person.contains(id);
        let found = catalog.conversations.get(id).filter(|_| is_listed).map(|it| values(it, labels));
        found.into_iter().flatten().for_each(|value| *counts.entry(value).or_default() += 1);
    }
    let (mut facet, chosen) = (Vec::from_iter(counts), state.get(name));
    facet.sort_by_key(|(_, count)| Reverse(*count));
    html! {
        label for=(name) { (label) }
        select id=(name) name=(name) {
            (option("", format!("Any {}", label.to_lowercase()), chosen))
            @if let Some(other) = chosen.filter(|chosen| facet.iter().all(|((value, _), _)| value != chosen)) {
                (option(other, other, chosen))
            }
            @for ((value, shown), count) in facet {
                (option(value, html! { (shown) " (" (number(count)) ")" }, chosen))
            }
        }
    }
}

fn chip(selection: &Selection<'_>, name: &str, value: &str) -> String {
    match (name, PERIODS.iter().find(|(period, _)| *period == value)) {
        ("source", _) => source_name(value).to_owned(),
        ("since", Some((_, period))) => format!("Last {period}"),
        ("since", None) => format!("From {value}"),
        ("until", _) => format!("To {value}"),
        ("folder", _) if value == NOT_RECORDED => "No project".to_owned(),
        ("model", _) if value == NOT_RECORDED => "No model".to_owned(),
        ("folder", _) => last_part(value).to_owned(),
        ("subagents", _) => "With subagents".to_owned(),
        ("file", _) => format!("Changed {}", last_part(value)),
        ("commit", _) => format!("Made {value}"),
        ("in", _) => format!("In {}", selection.within.as_ref().map_or(value, |it| units::title(&it.title))),
        _ => value.to_owned(),
    }
}

//! The search box, and *Filter & sort*.

use maud::{Markup, html};

use super::selection::{FILTERS, PERIODS, Selection};
use crate::catalog::Facet;
use crate::units::{self, last_part, number, source_name};
use crate::widgets::{Icon, option};

const ORDERS: [(&str, &str); 6] = [
    ("", "Newest first"),
    ("oldest", "Oldest first"),
    ("messages", "Most messages"),
    ("tokens", "Most tokens"),
    ("cost", "Highest cost"),
    ("title", "Title"),
];

pub(super) fn form(selection: &Selection<'_>) -> Markup {
    let Selection { state, catalog, .. } = selection;
    let chosen: Vec<_> = FILTERS.iter().filter_map(|name| Some((*name, state.get(name)?))).collect();
    let here = selection.visit.fields.get("id").map_or_else(|| "/".to_owned(), |id| format!("/c/{id}"));
    let (since, until) = (state.get("since"), state.get("until"));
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
                        (menu("Source", "source", state.get("source"), &catalog.sources, |id| source_name(id).to_owned()))
                        label for="since" { "Time" }
                        select #since name="since" {
                            (option("", "Any time", since))
                            @for (value, label) in PERIODS { (option(value, format!("Last {label}"), since)) }
                            @if let Some(since) = since.filter(|since| PERIODS.iter().all(|(value, _)| value != since)) {
                                option value=(since) selected { "From " (since) @if let Some(until) = until { " to " (until) } }
                            }
                        }
                        (menu("Folder", "folder", state.get("folder"), &catalog.folders, |path| format!("{} · {path}", last_part(path))))
                        (menu("Model", "model", state.get("model"), &catalog.models, str::to_owned))
                        label for="sort" { "Sort" }
                        select #sort name="sort" { @for (value, label) in ORDERS { (option(value, label, state.get("sort"))) } }
                        label.check { input #subagents type="checkbox" name="subagents" value="yes" checked[state.has("subagents")]; "List subagents too" }
                    }
                }
                @if !chosen.is_empty() || state.has("sort") || state.has("q") { a.reset href=(here) data-list { "Reset" } }
                @for name in ["until", "file", "commit", "in"] {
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

fn menu(label: &str, name: &str, chosen: Option<&str>, facet: &Facet, show: fn(&str) -> String) -> Markup {
    html! {
        label for=(name) { (label) }
        select id=(name) name=(name) {
            (option("", format!("Any {}", label.to_lowercase()), chosen))
            @if let Some(other) = chosen.filter(|chosen| facet.iter().all(|(value, _)| value != chosen)) {
                (option(other, other, chosen))
            }
            @for (value, count) in facet {
                (option(value, html! { (show(value)) @if *count > 0 { " (" (number(*count)) ")" } }, chosen))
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
        ("folder", _) => last_part(value).to_owned(),
        ("subagents", _) => "With subagents".to_owned(),
        ("file", _) => format!("Changed {}", last_part(value)),
        ("commit", _) => format!("Made {value}"),
        ("in", _) => format!("In {}", selection.within.as_ref().map_or(value, |it| units::title(&it.title))),
        _ => value.to_owned(),
    }
}

//! The rows of the list: conversations, or the hits of a search under their conversations.

use std::cmp::Reverse;

use annals_model::Conversation;
use annals_model::event::Role;
use annals_query::Sort;
use annals_query::search::{Hit, Query, Search};
use maud::{Markup, html};

use super::selection::{Order, Selection};
use crate::failure::Result;
use crate::units::{self, count};
use crate::widgets::{empty_state, lazy};

const ROWS_AT_A_TIME: usize = 50;
const HITS_AT_A_TIME: usize = 30;
/// A shorter start of a word fits so many words that it finds nothing of use.
const SHORTEST_PREFIX: usize = 3;

pub(super) fn rows(selection: &Selection<'_>) -> Result<Markup> {
    let Selection { state, filter, .. } = selection;
    if state.has("q") || filter.names_a_change() {
        return hits(selection, state.get("q").unwrap_or_default());
    }
    let sort = if let Order::Listed(sort) = selection.order { sort } else { Sort::Tokens };
    let mut all = selection.visit.app.queries.list(&filter.clone().or_started_by_person(), sort, None)?;
    if let Order::Costliest = selection.order {
        all.sort_by_cached_key(|it| Reverse(selection.tallies().get(it.id).and_then(|tally| tally.cost)));
    }
    let next = selection.offset.saturating_add(ROWS_AT_A_TIME);
    Ok(html! {
        @if all.is_empty() {
            (nothing("No conversation fits", "Remove a filter, or reset them all."))
        } @else if selection.offset == 0 {
            p.list-heading { (count(all.len(), "conversation")) @if let Some(spent) = &selection.spent { ", " (units::spent(&spent.total)) } }
        }
        @for conversation in all.iter().take(next).skip(selection.offset) { (row(selection, conversation)) }
        @if next < all.len() { (lazy(&state.with("offset", next).at("/list"))) }
    })
}

fn hits(selection: &Selection<'_>, typed: &str) -> Result<Markup> {
    let Selection { state, offset, .. } = selection;
    let found = selection.visit.app.queries.search(&Search {
        query: Query::words(&as_typed_so_far(typed)),
        filter: selection.filter.clone(),
        offset: *offset,
        limit: Some(HITS_AT_A_TIME),
        ..Search::default()
    })?;
    let mut groups: Vec<(&Conversation, Vec<&Hit>)> = Vec::new();
    for hit in &found.hits {
        match groups.iter_mut().find(|(conversation, _)| conversation.id == hit.conversation) {
            Some((_, hits)) => hits.push(hit),
            None => groups
                .extend(selection.catalog.conversations.get(&hit.conversation).map(|it| (it, vec![hit]))),
        }
    }
    Ok(html! {
        @if *offset == 0 && !groups.is_empty() {
            p.list-heading { @if typed.is_empty() { "In messages" } @else { "In titles and messages, best first" } }
        } @else if *offset == 0 && !found.more {
            (nothing("Nothing found", "Try fewer words or remove a filter. Quotes find a phrase, and -word leaves a word out."))
        }
        @for (conversation, hits) in groups {
            section.hits {
                header { (selection.catalog.summary(conversation, selection.tallies(), &selection.now)) }
                @for hit in hits { (hit_row(selection, hit)) }
            }
        }
        @if found.more { (lazy(&state.with("offset", offset.saturating_add(HITS_AT_A_TIME)).at("/list"))) }
    })
}

/// Takes the last word for the start of one, since the person may still be typing it.
fn as_typed_so_far(typed: &str) -> String {
    let last = typed.rsplit(char::is_whitespace).next().unwrap_or_default();
    let is_open = last.chars().rev().take_while(|c| c.is_alphanumeric()).count() >= SHORTEST_PREFIX
        && !last.starts_with('-')
        && typed.matches('"').count().is_multiple_of(2);
    format!("{typed}{}", if is_open { "*" } else { "" })
}

fn row(selection: &Selection<'_>, conversation: &Conversation) -> Markup {
    html! {
        a.row href=(selection.state.at(&format!("/c/{}", conversation.id))) {
            (selection.catalog.summary(conversation, selection.tallies(), &selection.now))
        }
    }
}

fn hit_row(selection: &Selection<'_>, hit: &Hit) -> Markup {
    let speaker = match (hit.tools.first(), hit.role) {
        _ if hit.in_title => "title",
        (Some(tool), _) => tool,
        (None, Role::User) => "you",
        (None, role) => role.name(),
    };
    html! {
        a.row.hit href=(selection.state.with("at", hit.message).at(&format!("/c/{}", hit.conversation))) {
            span.snippet {
                span.hit-speaker { (speaker) @if hit.abandoned { ", other branch" } }
                @for (text, is_match) in hit.snippet.stretches() { @if is_match { mark { (text) } } @else { (text) } }
            }
        }
    }
}

fn nothing(title: &str, advice: &str) -> Markup {
    empty_state(title, html! { p { (advice) } })
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_a_word_that_may_go_on_becomes_a_prefix() {
        let typed = ["empty car", "cart ", "go", "\"empty cart", "\"empty cart\"", "cart -test"];
        let read = ["empty car*", "cart ", "go", "\"empty cart", "\"empty cart\"", "cart -test"];
        assert_eq!(typed.map(super::as_typed_so_far), read);
    }
}

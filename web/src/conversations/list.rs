//! The rows of the list: conversations, or what the search box finds.

use annals_model::Conversation;
use maud::{Markup, html};

use super::found;
use super::selection::Selection;
use crate::failure::Result;
use crate::units::{self, count};
use crate::widgets::{empty_state, lazy};

const ROWS_AT_A_TIME: usize = 50;

pub(super) fn rows(selection: &Selection<'_>) -> Result<Markup> {
    let Selection { state, filter, .. } = selection;
    if state.has("q") || filter.names_a_change() {
        return found::rows(selection, state.get("q").unwrap_or_default());
    }
    let all = selection.sorted(&filter.clone().or_started_by_person())?;
    let next = selection.offset.saturating_add(ROWS_AT_A_TIME);
    Ok(html! {
        @if all.is_empty() {
            (empty_state("No conversation fits", html! { p { "Remove a filter, or reset them all." } }))
        } @else if selection.offset == 0 {
            p.list-heading { (count(all.len(), "conversation")) @if let Some(spent) = &selection.spent { ", " (units::spent(&spent.total)) } }
        }
        @for conversation in all.iter().take(next).skip(selection.offset) { (row(selection, conversation)) }
        @if next < all.len() { (lazy(&state.with("offset", next).at("/list"))) }
    })
}

fn row(selection: &Selection<'_>, conversation: &Conversation) -> Markup {
    html! {
        a.row href=(selection.state.at(&format!("/c/{}", conversation.id))) {
            (selection.catalog.summary(conversation, selection.tallies(), &selection.now))
        }
    }
}

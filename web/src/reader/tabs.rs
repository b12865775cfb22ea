//! The tabs that sum a conversation up: prompts, files and commits, subagents, and details.

use std::collections::BTreeSet;

use annals_model::Conversation;
use annals_model::content::Block;
use annals_model::event::{Role, Usage};
use axum::response::Response;
use jiff::ZonedDateTime;
use maud::{Markup, html};

use crate::catalog::Catalog;
use crate::conversations::summary;
use crate::failure::Result;
use crate::layout;
use crate::units::{self, count, duration, full_time, number, source_name};
use crate::visit::{Fields, Visit};
use crate::widgets::{empty_state, lazy};

const PROMPTS_AT_A_TIME: usize = 50;
/// In bytes.
const PROMPT_SHOWN: usize = 400;

pub(crate) fn prompts(visit: &Visit) -> Result<Response> {
    let (transcript, now) = (super::transcript(visit, false)?, visit.app.now());
    let (id, offset) = (transcript.conversation.id, visit.fields.parse("offset")?.unwrap_or(0));
    let positions =
        transcript.outline.iter().enumerate().filter(|(_, it)| it.role == Role::User).map(|(at, _)| at);
    let mut positions = (1_usize..).zip(positions).skip(offset);
    Ok(layout::fragment(html! {
        @for (ordinal, at) in positions.by_ref().take(PROMPTS_AT_A_TIME) {
            @for prompt in transcript.read(at..at + 1)? {
                @let text = prompt.blocks.iter().find_map(|it| if let Block::Text { text } = it { Some(text.trim()) } else { None });
                a.prompt-row href={ "/c/" (id) "?at=" (prompt.id) } {
                    span.muted { (ordinal) }
                    span.snippet dir="auto" { (text.map_or("An image", |text| &text[..text.floor_char_boundary(PROMPT_SHOWN)])) }
                    @if let Some(time) = prompt.time { (units::time(time, &now, "%-d %b, %R")) }
                }
            }
        }
        @if positions.next().is_some() { (lazy(&format!("/c/{id}/prompts?offset={}", offset + PROMPTS_AT_A_TIME))) }
    }))
}

pub(super) fn changes(it: &Conversation) -> Markup {
    let origins = |name, value: &str| Fields::default().with(name, value).at(&format!("/c/{}", it.id));
    let in_project = |path: &'_ str| {
        let rest =
            it.project.as_deref().and_then(|project| path.strip_prefix(project)?.strip_prefix(['/', '\\']));
        rest.unwrap_or(path).to_owned()
    };
    html! {
        div.column {
            @if it.files.is_empty() && it.commits.is_empty() {
                (empty_state("No changes", html! { p { "This conversation edited no file and made no commit." } }))
            } @else {
                p.muted { "Choose one to list the messages that made it, in every conversation." }
            }
            @if !it.commits.is_empty() {
                h2 { (count(it.commits.len(), "commit")) }
                div.chips { @for commit in &it.commits { a.chip href=(origins("commit", commit)) data-list { code { (commit) } } } }
            }
            @if !it.files.is_empty() {
                h2 {
                    (count(it.files.len(), "file")) " "
                    span.lines-added { "+" (number(it.lines_added)) } " " span.lines-removed { "−" (number(it.lines_removed)) }
                }
                div.rows { @for file in &it.files { a.file-row href=(origins("file", file)) data-list title=(file) { code { (in_project(file)) } } } }
            }
        }
    }
}

pub(super) fn subagents(it: &Conversation, catalog: &Catalog, now: &ZonedDateTime) -> Markup {
    html! {
        div.column.rows {
            @for subagent in catalog.subagents(it.id) { a.row href={ "/c/" (subagent.id) } { (summary(subagent, catalog, now)) } }
        }
    }
}

pub(super) fn details(it: &Conversation, catalog: &Catalog, now: &ZonedDateTime) -> Markup {
    let texts = [("Folder", &it.project), ("Repository", &it.repository), ("Branch", &it.branch)];
    html! {
        div.column {
            h2 { "Models and tokens" }
            p.muted { "Three records that may disagree. None is filled in from another." }
            (models(it, catalog))
            h2 { "Conversation" }
            dl.facts {
                dt { "Client" } dd { (source_name(&it.source)) " " (it.client_version.as_deref().unwrap_or_default()) }
                dt { "Kind" } dd { (it.kind.name()) }
                @for (label, text) in texts { @if let Some(text) = text { dt { (label) } dd { code { (text) } } } }
                dt { "Started" } dd { (full_time(it.started_at, now)) }
                dt { "Ended" } dd { (full_time(it.ended_at, now)) ", after " (duration(it.ended_at.0.abs_diff(it.started_at.0))) }
                dt { "Tool calls" } dd { (number(it.tool_calls)) @if it.failed_tool_calls > 0 { ", of which " (number(it.failed_tool_calls)) " failed" } }
                dt { "Id" } dd { code { (it.id) } }
                dt { "The client’s id" } dd { code { (it.native_id) } }
            }
        }
    }
}

fn models(it: &Conversation, catalog: &Catalog) -> Markup {
    let tally = catalog.tally(it.id).filter(|tally| tally.responses > 0);
    let names = |models: &[String]| {
        html! {
            @for model in models.iter().collect::<BTreeSet<_>>() { p { code { (model) } } }
            @if models.is_empty() { p.muted { "Not recorded" } }
        }
    };
    html! {
        div.side-by-side {
            section { h3 { "Recorded model" } p.muted { "What the client asked for" } (names(&it.recorded_models)) }
            section {
                h3 { "Response model" } p.muted { "What the server said it ran" } (names(&it.response_models))
                @if let Some(tally) = tally {
                    dl.figures { (figures(tally.usage)) dt { "Cost" } dd { (units::spent(tally)) } }
                } @else if !it.tokens_recorded { p.muted { "No tokens were recorded" } }
            }
            section {
                h3 { "Ledger" } p.muted { "The client’s own summary" }
                @if let Some(ledger) = &it.ledger {
                    @for (model, usage) in &ledger.models { p { code { (model) } } dl.figures { (figures(*usage)) } }
                    dl.figures {
                        @if let Some(millis) = ledger.duration_ms { dt { "Duration" } dd { (duration(millis)) } }
                        @for (label, figure) in [("Tool calls", ledger.tool_calls), ("Failed calls", ledger.failed_tool_calls), ("Lines added", ledger.lines_added), ("Lines removed", ledger.lines_removed)] {
                            @if let Some(figure) = figure { dt { (label) } dd { (number(figure)) } }
                        }
                    }
                } @else { p.muted { "Not recorded" } }
            }
        }
    }
}

fn figures(usage: Usage) -> Markup {
    let rows = [
        ("Input", usage.input),
        ("Cache read", usage.cache_read),
        ("Cache write", usage.cache_write),
        ("Output", usage.output),
    ];
    html! { @for (label, tokens) in rows { dt { (label) } dd { (number(tokens)) } } }
}

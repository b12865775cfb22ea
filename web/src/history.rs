//! History: every edit of a file or folder over all conversations, and the file as it was.

use annals_model::content::Change;
use annals_present::markup;
use annals_query::history::{Content, Edit, Moment, Target};
use annals_query::{gist, last_part};
use axum::response::Response;
use jiff::ZonedDateTime;
use maud::{Markup, html};

use crate::failure::Result;
use crate::filter;
use crate::layout::{self, Section};
use crate::units::{self, count, full_time, number};
use crate::visit::{Fields, Visit};
use crate::widgets::{empty_state, lazy, source};

const EDITS_AT_A_TIME: usize = 20;
/// In bytes.
const PROMPT_SHOWN: usize = 300;
/// A diff of more lines starts folded.
const LONGEST_OPEN: usize = 40;

pub(crate) fn page(visit: &Visit) -> Result<Response> {
    let path = visit.fields.get("path");
    let main = html! {
        div.scroller tabindex="-1" {
            div.sheet {
                header {
                    h1 { "History" }
                    form.path-form method="get" action="/history" {
                        input type="text" name="path" value=[path] placeholder="src/cart.py" aria-label="File or folder" required;
                        button { "Show" }
                    }
                }
                @match path {
                    None => div.card { (empty_state("Every edit of a file", html! { p { "Give a file or a folder, or the end of its path. It need not exist any more." } })) },
                    Some(path) if visit.fields.has("at") => (content(visit, path)?),
                    Some(_) => section.card { (list(visit)?) },
                }
            }
        }
    };
    Ok(layout::page(Some(Section::Conversations), "History", main))
}

pub(crate) fn edits(visit: &Visit) -> Result<Response> {
    list(visit).map(layout::fragment)
}

fn list(visit: &Visit) -> Result<Markup> {
    let (fields, now) = (&visit.fields, visit.app.now());
    let (target, offset) = (Target::recorded(fields.require("path")?), fields.parse("offset")?.unwrap_or(0));
    let history =
        visit.app.queries.history(&target, &filter::read(fields, &now)?, offset, EDITS_AT_A_TIME)?;
    let next = offset.saturating_add(EDITS_AT_A_TIME);
    Ok(html! {
        @if history.total == 0 {
            (empty_state("No edits", html! { p { "No conversation changed anything at this path." } }))
        } @else if offset == 0 {
            p.muted.edit-count { (count(history.total, "edit")) " in all conversations, newest first" }
        }
        @for (at, it) in history.edits.iter().enumerate() { (edit(it, history.total - offset - at, fields.get("own"), &now)) }
        @if next < history.total { (lazy(&fields.with("offset", next).at("/history/edits"))) }
    })
}

/// `own` is the id of the conversation on whose page it stands.
fn edit(Edit { act, effect }: &Edit, ordinal: usize, own: Option<&str>, now: &ZonedDateTime) -> Markup {
    let lines = effect.diff.iter().chain(&effect.command).flat_map(|it| it.lines()).count();
    html! {
        article.edit {
            header {
                span.muted { (number(ordinal)) }
                a.edit-title href={ "/c/" (act.conversation) "?at=" (act.message) } dir="auto" { (units::title(&act.title)) }
                @if own == Some(&act.conversation.to_string()) { span.badge { "this conversation" } } @else { (source(&act.source)) }
                @if let Some(time) = act.time { (full_time(time, now)) }
                a href=(Fields::default().with("path", &act.path).with("at", act.message).at("/history")) { "File then" }
            }
            @if let Some(prompt) = &act.prompt { p.asked dir="auto" { (gist(prompt, PROMPT_SHOWN)) } }
            details open[lines <= LONGEST_OPEN] {
                summary.muted { (act.how.name()) " · " (last_part(&act.path)) }
                div.blocks {
                    @if effect.diff.is_some() || effect.command.is_none() { (markup::diff(&Change { path: act.path.clone(), diff: effect.diff.clone() })) }
                    @if let Some(command) = &effect.command { (markup::code(command, "sh")) }
                }
            }
        }
    }
}

fn content(visit: &Visit, path: &str) -> Result<Markup> {
    let now = visit.app.now();
    let found = visit.app.queries.content(
        &Target::recorded(path),
        visit.fields.get("at"),
        &filter::read(&visit.fields, &now)?,
    )?;
    let link = |it: Moment| {
        html! {
            a href={ "/c/" (it.conversation) "?at=" (it.message) } { @if let Some(time) = it.time { (full_time(time, &now)) } @else { "this message" } }
        }
    };
    Ok(html! {
        section.card {
            header { h2 { code { (last_part(path)) } } a href=(Fields::default().with("path", path).at("/history")) { "All edits" } }
            @match found {
                Err(cause) => (empty_state("Its content is not known", html! { p { "The reason: " (cause) "." } })),
                Ok(Content { path, content, exact, as_of, doubts, .. }) => {
                    div.notice.bad[!exact] {
                        p { strong { @if exact { "Exact" } @else { "Not exact" } } ", as of " (link(as_of)) }
                        @for doubt in doubts { p { (link(doubt.at)) ": " (doubt.cause.meaning()) "." } }
                    }
                    div.blocks { (markup::code(&content, path.rsplit('.').next().unwrap_or_default())) }
                }
            }
        }
    })
}

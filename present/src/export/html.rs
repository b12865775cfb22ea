//! One page that holds its style and images, has no script, and loads nothing.

use annals_model::{ConversationId, Message};
use maud::{Markup, PreEscaped, html};

use super::{Export, ExportError, Heading};
use crate::markup::{Reader, STYLE};

const POLICY: &str = "default-src 'none'; img-src data:; style-src 'unsafe-inline'; base-uri 'none'";

pub(super) fn write(export: &mut Export<'_>) -> Result<(), ExportError> {
    let mut headings = Vec::new();
    for &id in export.ids {
        let conversation = export.archive.conversation(&id.to_string())?;
        headings.push((id, export.heading(&conversation)));
    }
    export.print(&format!("<!DOCTYPE html>\n<html lang=\"en\">{}<body>", head(&headings).0))?;
    if headings.len() > 1 {
        let links =
            html! { nav { ol { @for (id, it) in &headings { li { a href={ "#" (id) } { (it.title) } } } } } };
        export.print(&links.0)?;
    }
    for (id, heading) in &headings {
        export.print(&format!("\n<article id=\"{id}\">{}", header(heading).0))?;
        let mut speaker = None;
        for page in export.transcript(*id)?.pages(export.options.tools) {
            let messages = page?;
            let reader = Reader::new(messages.iter().map(|message| (message.role, &message.blocks[..])));
            for (at, message) in messages.iter().enumerate().filter(|&(at, _)| !reader.is_empty(at)) {
                let byline = export.byline(message, &mut speaker);
                export.print(&section(message, byline, reader.message(at), export.ids).0)?;
            }
        }
        export.print("</article>")?;
    }
    Ok(export.print("</body></html>\n")?)
}

fn head(headings: &[(ConversationId, Heading)]) -> Markup {
    html! {
        head {
            meta charset="utf-8";
            meta http-equiv="Content-Security-Policy" content=(POLICY);
            meta name="viewport" content="width=device-width, initial-scale=1";
            title { (headings.first().map_or("No conversations", |(_, heading)| &heading.title)) }
            style { (PreEscaped(STYLE)) (PreEscaped(include_str!("page.css"))) }
        }
    }
}

fn header(heading: &Heading) -> Markup {
    html! {
        header {
            h1 { (heading.title) }
            dl { @for (name, value) in &heading.facts { dt { (name) } dd { (value) } } }
        }
    }
}

fn section(
    message: &Message,
    byline: Option<(&str, String)>,
    body: Markup,
    exported: &[ConversationId],
) -> Markup {
    html! {
        "\n"
        section.(message.role.name()).abandoned[message.abandoned] {
            @if let Some((speaker, notes)) = byline { h2.byline { (speaker) " " small { (notes) } } }
            (body)
            @for id in message.subagents.iter().filter(|id| exported.contains(id)) {
                a.subagent href={ "#" (id) } { "Subagent " (id.short()) }
            }
        }
    }
}

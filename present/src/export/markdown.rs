//! GitHub-flavoured Markdown, with reasoning, context and tool calls folded.

use annals_model::content::{Block, Image, ToolCall, ToolResult};
use annals_model::event::Role;
use maud::html;

use super::prose::{contained, escaped, fenced};
use super::{Export, ExportError};
use crate::markup::{Reader, data_url, gist, tool};

pub(super) fn write(export: &mut Export<'_>) -> Result<(), ExportError> {
    for &id in export.ids {
        let transcript = export.transcript(id)?;
        let heading = export.heading(&transcript.conversation());
        let facts = heading.facts.iter().map(|(name, value)| format!("- {name}: {}\n", escaped(value)));
        export.print(&format!("# {}\n\n{}\n", escaped(&heading.title), facts.collect::<String>()))?;
        let mut speaker = None;
        for page in transcript.pages(export.options.tools) {
            let messages = page?;
            let reader = Reader::new(messages.iter().map(|message| (message.role, &message.blocks[..])));
            for (at, message) in messages.iter().enumerate().filter(|&(at, _)| !reader.is_empty(at)) {
                if let Some((speaker, notes)) = export.byline(message, &mut speaker) {
                    export.print(&format!(
                        "## {speaker}{}{notes}\n\n",
                        if notes.is_empty() { "" } else { " · " }
                    ))?;
                }
                for (it, results) in reader.blocks(at) {
                    export.print(&block(message.role, it, results))?;
                }
            }
        }
    }
    Ok(())
}

fn block(role: Role, block: &Block, results: &[&ToolResult]) -> String {
    match block {
        Block::Text { text } if matches!(role, Role::User | Role::Assistant) => contained(text),
        Block::Text { text } => fold(&format!("Context: {}", gist(text)), &fenced(text, "")),
        Block::Reasoning { text } => fold("Reasoning", &contained(text)),
        Block::ToolCall(call) => exchange(Some(call), results),
        Block::ToolResult(result) => exchange(None, &[result]),
        Block::Image(it) => image(it),
    }
}

fn exchange(call: Option<&ToolCall>, results: &[&ToolResult]) -> String {
    let mut body = String::new();
    for (name, text, language) in call.into_iter().flat_map(tool::fields) {
        if !name.is_empty() && language != "sh" {
            body += &format!("**{}**", escaped(name));
            if text.len() <= 100 && !text.contains('\n') {
                body += &format!(": {}\n\n", escaped(&text));
                continue;
            }
            body += "\n\n";
        }
        body += &fenced(&text, language);
    }
    for change in tool::changes(call, results) {
        body += &format!(
            "{}\n\n{}",
            escaped(&change.path),
            fenced(change.diff.as_deref().unwrap_or_default(), "diff")
        );
    }
    body.extend(
        results.iter().filter(|result| !result.text.trim().is_empty()).map(|result| fenced(&result.text, "")),
    );
    let outcome = tool::outcome(results).map(|outcome| format!(" ({outcome})")).unwrap_or_default();
    let name = gist(call.map_or("Result", |call| &call.name));
    fold(&format!("{name}: {}{outcome}", tool::subject(call, results)), &body)
}

fn image(image: &Image) -> String {
    match data_url(image) {
        Some(url) => format!("![Image]({url})\n\n"),
        None => format!(
            "Image not shown: {}\n\n",
            escaped(&gist(image.reference.as_ref().unwrap_or(&image.media_type)))
        ),
    }
}

/// `summary` is one line of plain text.
fn fold(summary: &str, body: &str) -> String {
    format!("<details>\n{}\n\n{body}</details>\n\n", html! { summary { (summary) } }.0)
}

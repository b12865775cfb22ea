//! `user` and `assistant` records: what the person typed, what the client injected, and what the model said.

use annals_model::content::{Block, Image};
use annals_model::event::{Key, Link, Role, StateKind};
use serde::Deserialize;
use serde_json::value::RawValue;

use super::line::Line;
use super::tools;
use super::usage::{self, Tokens};
use crate::loose::Loose;
use crate::read::Parsed;

/// The name of the state that carries a served model where no tokens were recorded.
pub(super) const SERVED_MODEL: &str = "served-model";

/// How text that the client wrote in the person's name begins. People type other tags too.
const INJECTED: &[&str] = &[
    "<command-name>",
    "<local-command-",
    "<bash-input>",
    "<bash-stdout>",
    "<bash-stderr>",
    "<task-notification>",
    "<system-reminder>",
    "[Request interrupted by user",
    "<teammate-message",
    "Another Claude session sent",
    "<ide_opened_file>",
    "<ide_selection>",
    "<ci-monitor-event>",
];

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
pub(super) struct Body<'a> {
    id: Loose<'a>,
    model: Loose<'a>,
    content: Loose<'a, Part<'a>>,
    usage: Loose<'a, Tokens<'a>>,
}

/// A content block of any type.
#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
pub(super) struct Part<'a> {
    #[serde(rename = "type")]
    pub kind: Loose<'a>,
    pub text: Loose<'a>,
    thinking: Loose<'a>,
    source: Loose<'a, Source<'a>>,
    pub id: Loose<'a>,
    pub name: Loose<'a>,
    pub input: Option<&'a RawValue>,
    pub tool_use_id: Loose<'a>,
    pub content: Loose<'a, Part<'a>>,
    pub is_error: Loose<'a>,
    pub tool_name: Loose<'a>,
    pub title: Loose<'a>,
    pub url: Loose<'a>,
    pub stdout: Loose<'a>,
    pub error_code: Loose<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Source<'a> {
    #[serde(borrow, rename = "type")]
    kind: Loose<'a>,
    media_type: Loose<'a>,
    data: Loose<'a>,
    url: Loose<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Origin<'a> {
    #[serde(borrow)]
    kind: Loose<'a>,
}

impl<'a> From<Loose<'a>> for Part<'a> {
    fn from(text: Loose<'a>) -> Self {
        Self { text, ..Self::default() }
    }
}

impl Part<'_> {
    /// The block as text or an image, unless it holds nothing readable.
    pub(super) fn into_block(self) -> Option<Block> {
        let Some(source) = self.source.object() else {
            return self.text.filled().is_some().then(|| Block::text(self.text.into_string()));
        };
        Some(match (self.kind.as_str(), source.kind.as_str()) {
            ("image", "base64") => {
                Block::Image(Image::embedded(source.media_type.into_string(), source.data.into_string()))
            }
            ("image", _) => Block::Image(Image::from_url(source.url.as_str())),
            (_, "text") => Block::text(source.data.into_string()),
            (kind, _) => Block::text(format!(
                "[{kind}: {}]",
                source.media_type.filled().unwrap_or(source.url.as_str())
            )),
        })
    }
}

/// Whether a message of this origin can be the person's. Headless prompts have none.
pub(super) fn is_human(origin: &Loose<'_, Origin<'_>>) -> bool {
    origin.as_object().and_then(|origin| origin.kind.filled()).is_none_or(|kind| kind == "human")
}

pub(super) fn user(line: Line<'_>, out: &mut Parsed) {
    let mut parts: Vec<_> = line.message.object().unwrap_or_default().content.parts().collect();
    let mut results = Vec::new();
    // There is one outcome on a record, and one result in all but handwritten ones.
    let mut outcome = line.tool_use_result.object();
    for part in parts.extract_if(.., |part| part.kind.as_str() == "tool_result") {
        results.extend(tools::result(part, outcome.take().as_ref(), line.tool_denial_kind.filled(), out));
    }
    let may_be_typed = results.is_empty()
        && !line.is_meta.is_true()
        && !line.is_compact_summary.is_true()
        && is_human(&line.origin);
    if !results.is_empty() {
        out.message(Role::Tool, results);
    }
    if out.record.links().any(|link| matches!(link, Link::Agent(_))) && out.record.parent.is_none() {
        // Version 1 ties a subagent to its call by nothing but the text of its task.
        out.link(Link::Echo(Key::of(parts.first().map_or("", |part| part.text.as_str()))));
    }
    typed_or_injected(parts, may_be_typed, out);
    if out.contents.is_empty() {
        out.state(StateKind::Other, "user", None);
    }
}

/// Adds a context message and a prompt, as far as there is either: editors put both in one record.
pub(super) fn typed_or_injected<'a>(
    parts: impl IntoIterator<Item = Part<'a>>,
    may_be_typed: bool,
    out: &mut Parsed,
) {
    let (mut context, mut typed) = (Vec::new(), Vec::new());
    for block in parts.into_iter().filter_map(Part::into_block) {
        let text = if let Block::Text { text } = &block { text.trim_start() } else { "" };
        if !may_be_typed || INJECTED.iter().any(|start| text.starts_with(start)) {
            context.push(block);
        } else {
            typed.push(custom_command(text).map_or(block, Block::text));
        }
    }
    for (role, blocks) in [(Role::Context, context), (Role::User, typed)] {
        if !blocks.is_empty() {
            out.message(role, blocks);
        }
    }
}

/// A custom command or skill, as the person typed it.
fn custom_command(text: &str) -> Option<String> {
    let text = text.strip_prefix("<command-message>")?;
    let name = text.split_once("<command-name>")?.1.split_once("</command-name>")?.0;
    let arguments =
        text.split_once("<command-args>").and_then(|(_, rest)| rest.rsplit_once("</command-args>"));
    Some(format!("{name} {}", arguments.unwrap_or_default().0).trim_end().to_owned())
}

pub(super) fn assistant(line: Line<'_>, out: &mut Parsed) {
    let body = line.message.object().unwrap_or_default();
    if body.model.as_str() == "<synthetic>" {
        return typed_or_injected(body.content.parts(), false, out);
    }
    let (mut said, mut results) = (Vec::new(), Vec::new());
    for part in body.content.parts() {
        match part.kind.as_str() {
            "thinking" if part.thinking.as_str().trim().is_empty() => {}
            "thinking" => said.push(Block::reasoning(part.thinking.into_string())),
            kind if kind.ends_with("tool_use") => said.push(tools::call(part, out)),
            kind if kind.ends_with("tool_result") => results.extend(tools::result(part, None, None, out)),
            _ => said.extend(part.into_block()),
        }
    }
    let mut id = body.id.filled().map(Key::of);
    if let Some(tokens) = body.usage.as_object() {
        id = tokens.key(&body.id, &line.request_id).or(out.record.id);
        usage::responses(tokens, id, line.requested_model.owned(), body.model.owned(), out);
    } else {
        out.state(StateKind::Other, SERVED_MODEL, body.model.owned());
    }
    if !said.is_empty() {
        let message = out.message(Role::Assistant, said);
        (message.id, message.model) = (id, line.requested_model.owned());
    }
    if !results.is_empty() {
        out.message(Role::Tool, results);
    }
}

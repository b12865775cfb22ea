//! Items that hold words: what the person typed, what the client injected, and what the model said.

use annals_model::content::{Block, Image};
use annals_model::event::{Key, Role, StateKind};
use serde::Deserialize;

use super::line::Payload;
use crate::loose::Loose;
use crate::read::Parsed;

/// How text that the client wrote in the person's name begins. People type other tags too.
const INJECTED: &[&str] = &[
    "<environment_context>",
    "<user_instructions>",
    "# AGENTS.md instructions",
    "<subagent_notification>",
    "<turn_aborted>",
    "<skill>",
    "<user_action>",
    "<recommended_plugins>",
    "<user_shell_command>",
];
/// The editor puts its context before this, and the typed text after it.
const REQUEST: &str = "## My request for Codex:";

/// A content block of any type.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Part<'a> {
    #[serde(borrow)]
    pub text: Loose<'a>,
    image_url: Loose<'a>,
    /// The text of an error.
    message: Loose<'a>,
    /// The text of an output, where that is an object.
    content: Loose<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Labels<'a> {
    /// One for each block.
    #[serde(borrow)]
    content_item_kinds: Loose<'a>,
}

impl<'a> From<Loose<'a>> for Part<'a> {
    fn from(text: Loose<'a>) -> Self {
        Self { text, ..Self::default() }
    }
}

impl Part<'_> {
    /// The block as text or an image, unless it holds nothing readable.
    pub(super) fn into_block(self) -> Option<Block> {
        if let Some(url) = self.image_url.filled() {
            return Some(Block::Image(Image::from_url(url)));
        }
        [self.text, self.message, self.content].into_iter().find_map(Loose::string).map(Block::text)
    }
}

pub(super) fn message(item: Payload<'_>, out: &mut Parsed) {
    match item.role.as_str() {
        "assistant" => whole(Role::Assistant, item.content, out),
        "user" => user(item, out),
        _ => whole(Role::Context, item.content, out),
    }
}

/// Mail between agents. A new task is the prompt of the subagent that receives it.
pub(super) fn mail(item: Payload<'_>, out: &mut Parsed) {
    let blocks = blocks(item.content);
    let is_task =
        matches!(blocks.first(), Some(Block::Text { text }) if text.starts_with("Message Type: NEW_TASK"));
    add(if is_task { Role::User } else { Role::Context }, blocks, out);
}

pub(super) fn reasoning(item: Payload<'_>, out: &mut Parsed) {
    let parts = item.summary.parts().chain(item.content.parts());
    let blocks = parts.filter_map(|part| part.text.string()).map(Block::reasoning);
    add(Role::Assistant, blocks.collect(), out);
}

pub(super) fn whole(role: Role, content: Loose<'_, Part<'_>>, out: &mut Parsed) {
    add(role, blocks(content), out);
}

pub(super) fn blocks(content: Loose<'_, Part<'_>>) -> Vec<Block> {
    content.parts().filter_map(Part::into_block).collect()
}

fn add(role: Role, blocks: Vec<Block>, out: &mut Parsed) {
    if blocks.is_empty() {
        out.state(StateKind::Other, "unreadable_item", None);
    } else {
        out.message(role, blocks);
    }
}

/// Adds a context message and a prompt, as far as there is either.
///
/// Without the client's labels the roles are a guess by the text. The last message then has that text's
/// key as its id, so that assembly can check the guess against the event that echoes what was typed.
fn user(item: Payload<'_>, out: &mut Parsed) {
    let mut labels =
        item.labels.as_object().into_iter().flat_map(|labels| labels.content_item_kinds.as_list());
    let (mut context, mut typed, mut guess) = (Vec::new(), Vec::new(), None);
    for part in item.content.parts() {
        let label = labels.next().and_then(Loose::filled).filter(|&label| label != "unknown");
        let text = part.text.as_str().trim_start();
        if is_image_frame(text) {
            continue;
        }
        if label.is_none() {
            guess = Some(Key::of(part.text.as_str()));
        }
        let is_injected = || INJECTED.iter().any(|start| text.starts_with(start));
        if label.map_or_else(is_injected, |label| !label.starts_with("user.")) {
            context.extend(part.into_block());
        } else if let Some((editor, request)) =
            text.starts_with("# ").then(|| text.split_once(REQUEST)).flatten()
        {
            context.push(Block::text(editor.trim()));
            typed.extend(Some(request.trim()).filter(|request| !request.is_empty()).map(Block::text));
        } else {
            typed.extend(part.into_block());
        }
    }
    if !context.is_empty() {
        out.message(Role::Context, context).id = guess.filter(|_| typed.is_empty());
    }
    if !typed.is_empty() {
        out.message(Role::User, typed).id = guess;
    }
}

/// The blocks that the client puts around an attached image.
fn is_image_frame(text: &str) -> bool {
    matches!(text, "<image>" | "</image>")
        || text.starts_with("<image name=") && text.ends_with('>') && !text.contains('\n')
}

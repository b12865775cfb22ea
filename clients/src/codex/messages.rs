//! Items that hold words: what the person typed, what the client injected, and what the model said.

use super::records::{Part, Payload, blocks, text_of};
use crate::kit::*;

pub(super) const INJECTED: Injected = Injected {
    tags: &["environment_context", "user_instructions", "skill", "recommended_plugins", "hook_prompt"],
    notices: &[
        "# AGENTS.md instructions",
        "<apps_instructions>",
        "<codex_internal_context",
        "<external_codex_apps_open_page>",
        "<goal_context>",
        "<permissions instructions>",
        "<skills_instructions>",
        "<subagent_notification>",
        "<turn_aborted>",
        "<user_action>",
        "<user_shell_command>",
        "Warning: apply_patch was requested via ",
        "Warning: The maximum number of unified exec processes",
        "Warning: Your account was flagged for potentially high-risk",
    ],
    ..Injected::NONE
};
/// The editor and the app put their context before the typed text, even where they label it all as typed.
const FROM_EDITOR: Injected = Injected {
    tags: &["in-app-browser-context"],
    typed: &[("## My request for Codex:", ""), ("## My request:", "")],
    ..Injected::NONE
};
/// A task that another thread handed over.
const DELEGATED: Injected = Injected { typed: &[("<input>", "</input>")], ..Injected::NONE };
/// A run of an automation that the person wrote.
const AUTOMATED: Injected = Injected { typed: &[("<instructions>", "</instructions>")], ..Injected::NONE };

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

/// The `message` of an error or a compaction.
pub(super) fn notice(payload: &Payload<'_>, out: &mut Parsed) {
    out.add(Role::Context, Some(text_of(payload.message)).filter(|text| !text.is_empty()).map(Block::text));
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
        out.project(directory(text));
        if text.starts_with("<heartbeat>") {
            out.link(Link::Automated);
        }
        let wrapper = match text.as_bytes().first() {
            _ if text.starts_with("<codex_delegation>") => &DELEGATED,
            _ if text.starts_with("<heartbeat>") => &AUTOMATED,
            Some(b'#' | b'<') => &FROM_EDITOR,
            _ => &Injected::NONE,
        };
        let block = Vec::from_iter(part.into_block());
        let (injected, rest) = match label {
            None => INJECTED.part(block),
            Some(label) if label.starts_with("user.") => (Vec::new(), block),
            Some(_) => (block, Vec::new()),
        };
        let (wrapping, words) = wrapper.part(rest);
        context.extend(injected.into_iter().chain(wrapping));
        typed.extend(words);
    }
    if !context.is_empty() {
        out.message(Role::Context, context).id = guess.filter(|_| typed.is_empty());
    }
    if !typed.is_empty() {
        out.message(Role::User, typed).id = guess;
    }
}

/// The working directory in the client's description of it. The oldest rollouts have it nowhere else.
fn directory(text: &str) -> Option<String> {
    Some(
        text.strip_prefix("<environment_context>")?.split_once("<cwd>")?.1.split_once("</cwd>")?.0.to_owned(),
    )
}

/// The blocks that the client puts around an attached image.
fn is_image_frame(text: &str) -> bool {
    matches!(text, "<image>" | "</image>")
        || text.starts_with("<image name=") && text.ends_with('>') && !text.contains('\n')
}

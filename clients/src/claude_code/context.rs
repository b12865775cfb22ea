//! `attachment` and `system` records: context where they hold something to read, else state.

use super::records::{Attachment, Line, Prose};
use super::{messages, usage};
use crate::kit::*;

/// Attachments that say the same again every few turns.
const BOOKKEEPING: &[&str] =
    &["deferred_tools_delta", "output_style", "task_reminder", "todo_reminder", "total_tokens_reminder"];

pub(super) fn attachment<'a>(attachment: Attachment<'a>, rendered: Loose<'a, Prose<'a>>, out: &mut Parsed) {
    let name = attachment.r#type.as_str().to_owned();
    match &*name {
        "model_call" => {
            return usage::model_call(attachment.sent.as_object(), attachment.came.as_object(), out);
        }
        // A prompt typed during a turn has no `user` record.
        "queued_command" => {
            let may_be_typed = attachment.command_mode.filled().is_none_or(|mode| mode == "prompt")
                && !attachment.is_meta.is_true()
                && messages::is_human(&attachment.origin);
            let add = if may_be_typed { messages::typed_or_injected } else { messages::injected };
            add(attachment.prompt.parts(), out);
        }
        name if BOOKKEEPING.contains(&name) => {}
        _ => {
            let mut text = String::new();
            write_prose([rendered], &mut text);
            add_context(if text.is_empty() { attachment.into_text() } else { text }, out);
        }
    }
    finish(StateKind::Other, name, out);
}

pub(super) fn system(line: Line<'_>, out: &mut Parsed) {
    let name = line.subtype.filled().unwrap_or("system");
    let kind = match name {
        "compact_boundary" | "microcompact_boundary" => StateKind::Compaction,
        "api_error" => StateKind::Retry,
        "turn_duration" | "stop_hook_summary" => StateKind::TurnOutcome,
        _ => StateKind::Other,
    };
    out.visits(messages::own_command(line.content.as_str()).and_then(|it| messages::added_folder(&it)));
    add_context(line.content.into_string(), out);
    finish(kind, name.to_owned(), out);
}

impl Attachment<'_> {
    /// What the attachment says, for versions that do not record how it was rendered.
    fn into_text(self) -> String {
        let mut text = String::new();
        write_prose(
            [self.content, self.text, self.snippet, self.plan_content, self.system_prompt],
            &mut text,
        );
        write_prose([self.added_lines, self.added_blocks, self.files, self.skills, self.memories], &mut text);
        if self.r#type.as_str().ends_with("_error") {
            write_prose([self.blocking_error, self.stderr], &mut text);
        }
        match self.filename.filled() {
            Some(filename) if !text.is_empty() => format!("{filename}\n{text}"),
            _ => text,
        }
    }
}

fn write_prose<const N: usize>(fields: [Loose<'_, Prose<'_>>; N], out: &mut String) {
    for prose in fields.into_iter().flat_map(Loose::parts) {
        for text in [prose.path, prose.uri, prose.text, prose.message, prose.blocking_error] {
            if !text.as_str().trim().is_empty() {
                out.extend([if out.is_empty() { "" } else { "\n" }, text.as_str()]);
            }
        }
        write_prose([prose.content, prose.file, prose.diagnostics], out);
    }
}

fn add_context(text: String, out: &mut Parsed) {
    if !text.trim().is_empty() {
        out.message(Role::Context, vec![Block::text(text)]);
    }
}

fn finish(kind: StateKind, name: String, out: &mut Parsed) {
    out.state(kind, name, None);
    if !out.contents.is_empty() {
        out.link(Link::Aside);
    }
}

//! What `/export` writes, as JSON or as JSON Lines: the active branch as it was shown, with only some of its tokens.

use annals_model::content::{Change, ToolCall, ToolKind};
use serde_json::Value;
use serde_json::value::RawValue;

use super::record::Tokens;
use crate::genai::prompt::Prompt;
use crate::genai::records::{Content, Display};
use crate::genai::{message, parts, tokens};
use crate::kit::export::{self, Export, Item};
use crate::kit::*;

pub(super) const EXPORT: Export = Export { marks: &["\"startTime\""], identify, orders: None };
/// Both formats have one name, which makes them versions of each other.
pub(super) const DOCUMENTS: Rule = Rule::document(&["exported/*/{session}.json"], Group::SESSION, parse)
    .split_by(message::split)
    .named("export");
pub(super) const LINES: Rule =
    Rule::lines(&["exported/*/{session}.jsonl"], Group::SESSION, parse).named("export");
const HEADER: &str = "session_metadata";

records! { "camelCase";
    /// The whole document, a file's first line, or a message.
    struct Entry {
        session_id, start_time, project_hash, export_time, cwd, git_branch, model, metadata: Entry,
        messages = Option<&'a RawValue>,
        r#type, uuid, timestamp, message: Content, usage_metadata: Tokens, tool_call: Call,
    }
    struct Call { tool_call_id, kind, title, status, raw_input = Value, raw_output: Display, content: Shown }
    struct Shown { content: Shown, text, path, old_text, new_text }
}

fn identify(file: &str) -> Option<Item> {
    let mut values = serde_json::Deserializer::from_str(file).into_iter();
    let first: Entry<'_> = values.next()?.ok()?;
    let format = match first.r#type.text() {
        Some(HEADER) if values.next().is_some() => "jsonl",
        // The chats of Gemini CLI, and of early versions, name their project by a hash.
        None if first.messages.is_some() && !first.project_hash.is_present() => "json",
        _ => return None,
    };
    let session = export::session(first.session_id.filled()?);
    let moment = export::moment(first.metadata.as_object().unwrap_or(&first).export_time.time());
    Some(Item { path: format!("exported/{moment}/{session}.{format}"), session, images: Vec::new() })
}

fn parse(_: Place<'_>, record: &str, out: &mut Parsed) -> Result<(), Damage> {
    let mut entry: Entry<'_> = serde_json::from_str(record)?;
    if entry.start_time.is_present() {
        out.record.time = entry.start_time.time();
        let about = std::mem::take(&mut entry.metadata).object().unwrap_or(entry);
        out.session(Session {
            project: about.cwd.string(),
            branch: about.git_branch.string(),
            ..Session::default()
        });
        about
            .model
            .string()
            .into_iter()
            .for_each(|it| out.state(StateKind::ModelSelection, "model", Some(it)));
        return Ok(());
    }
    // A message has the uuid and time of whichever record was read when it ended, so the uuid is no id of its own.
    out.record.time = entry.timestamp.time();
    let message = entry.message.object().unwrap_or_default();
    let (is_thought, blocks) = (message.role.as_str() == "thinking", parts::blocks(message.parts));
    match entry.r#type.as_str() {
        "user" => Prompt::new(blocks, None).add_to(out),
        "assistant" if is_thought => out.add(Role::Assistant, [Block::reasoning(parts::text(&blocks))]),
        // What a later command prints is added to the last reply, which must stay the same in the next export.
        "assistant" => blocks.into_iter().for_each(|block| out.add(Role::Assistant, [block])),
        "tool_call" => call(entry.tool_call.object().unwrap_or_default(), out),
        "system" => out.add(Role::Context, blocks),
        kind => out.state(StateKind::Unknown, kind, None),
    }
    if let Some(usage) = entry.usage_metadata.object().and_then(|it| it.usage()) {
        // The tokens are those of the record with that uuid, so a fork's copy of it has this key too.
        let key = Some(tokens::key(entry.uuid.as_str(), usage));
        out.response(Response { key, usage, ..Response::default() });
    }
    Ok(())
}

/// A call and its result are one message. It has the tool's label, as in `Shell: ls`, and not its name.
fn call(call: Call<'_>, out: &mut Parsed) {
    let (id, status) = (call.tool_call_id.into_string(), call.status.string());
    let name = call.title.as_str().split(':').next().unwrap_or_default().to_owned();
    let kind = match call.kind.as_str() {
        "execute" => ToolKind::Shell,
        "read" => ToolKind::Read,
        "edit" => ToolKind::Edit,
        _ => ToolKind::Other,
    };
    let input = call.raw_input;
    out.add(
        Role::Assistant,
        [Block::ToolCall(ToolCall { id: id.clone(), name, kind, input, changes: Vec::new() })],
    );
    let (mut texts, mut changes) = (Vec::new(), Vec::new());
    for it in call.content.objects() {
        texts.extend(it.content.object().and_then(|it| it.text.string()));
        changes.extend(
            it.path.filled().map(|path| Change::replacing(path, it.old_text.as_str(), it.new_text.as_str())),
        );
    }
    let failed = status.as_deref() == Some("failed");
    if failed || status.as_deref() == Some("completed") {
        let mut result = ToolResult { id, text: texts.join("\n"), failed, changes, ..ToolResult::default() };
        call.raw_output.object().unwrap_or_default().complete(status, &mut result);
        out.add(Role::Tool, [Block::ToolResult(result)]);
    }
}

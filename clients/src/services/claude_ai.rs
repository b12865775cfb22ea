//! Claude.ai's account export. A chat's messages are a list, and in later exports a tree. It holds no images.

use std::ops::Range;

use annals_model::content::Image;
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use super::{chat, images};
use crate::json;
use crate::kit::export::{Export, Item};
use crate::kit::*;

pub(crate) const PROFILE: Profile = Profile {
    id: SourceId("claude-ai"),
    name: "Claude.ai",
    export: Some(Export { marks: &["\"chat_messages\""], identify, orders: None }),
    files: &[Rule::document(chat::PATHS, Group::SESSION, parse).split_by(split)],
    ..chat::SERVICE
};
const TOOLS: Tools = Tools {
    read: &["view"],
    edit: &["str_replace"],
    write: &["create_file"],
    shell: &["bash_tool"],
    path: &["path"],
    old: &["old_str"],
    new: &["new_str", "file_text"],
    ..Tools::NONE
};
/// The parent of a chat's first messages.
const ROOT: &str = "00000000-0000-4000-8000-000000000000";

records! { "snake_case";
    /// A whole chat, or one of its messages.
    struct Entry {
        uuid, name, model, updated_at, current_leaf_message_uuid, chat_messages = Option<&'a RawValue>,
        parent_message_uuid, sender, created_at, text, content: Part, attachments: Upload, files: Upload,
    }
    struct Part {
        r#type, text, thinking, id, tool_use_id, name, input = Value, content: Part, is_error, title, url, file_path,
    }
    struct Upload { file_name, file_kind, extracted_content }
}

fn identify(document: &str) -> Option<Item> {
    let it: Entry<'_> = serde_json::from_str(document).ok()?;
    it.chat_messages?;
    Some(chat::item(it.uuid.filled().or(it.created_at.filled())?, it.updated_at.time(), Vec::new()))
}

fn split(document: &str) -> Result<Vec<Range<usize>>, Damage> {
    #[derive(Deserialize)]
    struct Chat<'a> {
        #[serde(borrow)]
        chat_messages: Vec<&'a RawValue>,
    }
    let Chat { chat_messages } = serde_json::from_str(document)?;
    Ok(std::iter::once(0..document.len()).chain(json::places(document, chat_messages)).collect())
}

fn parse(_: Place<'_>, record: &str, out: &mut Parsed) -> Result<(), Damage> {
    let entry: Entry<'_> = serde_json::from_str(record)?;
    if entry.chat_messages.is_some() {
        out.record.time = entry.updated_at.time();
        chat::describe(entry.name.string(), entry.current_leaf_message_uuid.filled(), out);
        entry
            .model
            .string()
            .into_iter()
            .for_each(|it| out.state(StateKind::ModelSelection, "model", Some(it)));
        return Ok(());
    }
    out.record.time = entry.created_at.time();
    // Without ids a message is known by its text, so a later export with them repeats nothing.
    if !matches!(entry.parent_message_uuid, Loose::Absent) {
        out.record.id = entry.uuid.filled().map(Key::of);
        out.record.parent = entry.parent_message_uuid.filled().filter(|it| *it != ROOT).map(Key::of);
    }
    let role = match entry.sender.as_str() {
        "human" => Role::User,
        "assistant" => Role::Assistant,
        _ => Role::Context,
    };
    let mut blocks = blocks(entry.content, entry.uuid.as_str());
    if blocks.is_empty() {
        blocks.extend(entry.text.string().map(Block::text));
    }
    let (pictures, files): (Vec<_>, Vec<_>) = entry.files.objects().partition(Upload::is_image);
    let picture =
        |it: Upload<'_>| Block::Image(Image { reference: it.file_name.string(), ..Image::default() });
    blocks.extend(pictures.into_iter().map(picture));
    // One message holds a whole turn, with the results of its calls.
    let mut said = Vec::new();
    for block in blocks {
        if let Block::ToolResult(_) = block {
            out.add(role, std::mem::take(&mut said));
            out.add(Role::Tool, [block]);
        } else {
            said.push(block);
        }
    }
    out.add(role, said);
    let pasted = entry.attachments.objects().filter_map(|it| {
        Some(Block::text(
            format!("{}\n{}", it.file_name.as_str(), it.extracted_content.filled()?).trim_start(),
        ))
    });
    out.add(
        Role::Context,
        pasted.chain(chat::attachments(files.into_iter().filter_map(|it| it.file_name.string()))),
    );
    Ok(())
}

/// Where calls have no ids, they get some from their `message`'s, and a result answers its tool's oldest open call.
fn blocks(content: Loose<'_, Part<'_>>, message: &str) -> Vec<Block> {
    let mut open: Vec<(String, String)> = Vec::new();
    let block = |(at, part): (usize, Part<'_>)| match part.r#type.as_str() {
        "thinking" => part.thinking.string().map(Block::reasoning),
        "tool_use" => {
            let (id, name) =
                (part.id.string().unwrap_or_else(|| format!("{message}-{at}")), part.name.into_string());
            open.push((id.clone(), name.clone()));
            Some(Block::ToolCall(TOOLS.call(id, name, part.input)))
        }
        "tool_result" => {
            let by_id = open.iter().position(|(id, _)| id == part.tool_use_id.as_str());
            let call = by_id.or_else(|| open.iter().position(|(_, name)| name == part.name.as_str()));
            let id = call.map_or_else(|| part.tool_use_id.into_string(), |at| open.remove(at).0);
            let text = result_text(part.content);
            let exit_code = TOOLS.shell.contains(&part.name.as_str()).then(|| exit_code(&text)).flatten();
            let failed = part.is_error.is_true() || exit_code.is_some_and(|code| code != 0);
            Some(Block::ToolResult(ToolResult { id, text, failed, exit_code, ..ToolResult::default() }))
        }
        _ => part.text.string().map(Block::text),
    };
    content.objects().enumerate().filter_map(block).collect()
}

fn result_text(content: Loose<'_, Part<'_>>) -> String {
    let mut texts = Vec::new();
    for item in content.items() {
        match item {
            Loose::Object(it) => {
                texts.extend([it.title, it.url, it.file_path, it.text].into_iter().filter_map(Loose::string))
            }
            text => texts.extend(text.string()),
        }
    }
    texts.join("\n")
}

fn exit_code(output: &str) -> Option<i32> {
    #[derive(Deserialize)]
    struct Report {
        returncode: i32,
    }
    serde_json::from_str(output).ok().map(|Report { returncode }| returncode)
}

impl Upload<'_> {
    fn is_image(&self) -> bool {
        self.file_kind.as_str() == "image" || images::stem(self.file_name.as_str()).is_some()
    }
}

//! ChatGPT's account export. A chat's `mapping` is a tree of nodes, each with at most one message.

use std::collections::BTreeMap;
use std::ops::Range;

use annals_model::event::Millis;
use annals_model::path::SEPARATORS;
use memchr::memmem;
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use super::{chat, images};
use crate::json;
use crate::kit::export::{self, Export, Item};
use crate::kit::*;

pub(crate) const PROFILE: Profile = Profile {
    id: SourceId("chatgpt"),
    name: "ChatGPT",
    export: Some(Export { marks: &["\"mapping\""], identify, orders: None }),
    files: &[images::RULE, Rule::document(chat::PATHS, Group::SESSION, parse).split_by(split)],
    ..chat::SERVICE
};
const SCHEMES: [&str; 2] = ["file-service:", "sediment:"];
/// The name under which o1 wrote its reasoning, as if it were a tool.
const THINKER: &str = "a8km123";
/// A reply's citations and widgets lie between these letters of Unicode's private use.
const REFERENCE: [char; 2] = ['\u{e200}', '\u{e201}'];

type Seconds<'a> = Option<&'a RawValue>;

records! { "snake_case";
    /// A whole chat, or one of its nodes.
    struct Node {
        id, conversation_id, title, create_time = Seconds<'a>, update_time = Seconds<'a>, current_node, mapping,
        parent, message: Message,
    }
    struct Message {
        id, author: Author, recipient, create_time = Seconds<'a>, content: Content, metadata: Metadata,
    }
    struct Author { role, name }
    /// Also an object among its `parts` or `thoughts`.
    struct Content {
        content_type, parts: Content, thoughts: Content, asset_pointer, title, url, summary, text, result, content,
        user_profile, user_instructions, model_set_context, repo_summary,
    }
    struct Metadata {
        is_visually_hidden_from_conversation, model_slug, attachments: Attachment, content_references: Reference,
        aggregate_result: Run,
    }
    struct Attachment { id, name }
    struct Reference { matched_text, alt }
    struct Run { status, messages: Plot }
    struct Plot { image_url }
}

fn identify(document: &str) -> Option<Item> {
    let it: Node<'_> = serde_json::from_str(document).ok()?;
    it.mapping.as_object()?;
    let id = it.conversation_id.filled().or(it.id.filled()).or(it.create_time.map(RawValue::get))?;
    let pointers = SCHEMES.iter().flat_map(|scheme| memmem::find_iter(document.as_bytes(), scheme));
    let images = pointers.filter_map(|at| asset(&document[at..])).collect();
    Some(chat::item(id, time(it.update_time), images))
}

fn split(document: &str) -> Result<Vec<Range<usize>>, Damage> {
    #[derive(Deserialize)]
    struct Chat<'a> {
        #[serde(borrow)]
        mapping: BTreeMap<String, &'a RawValue>,
    }
    let Chat { mapping } = serde_json::from_str(document)?;
    let mut places = json::places(document, mapping.into_values());
    places.push(0..document.len());
    places.sort_by_key(|place| place.start);
    Ok(places)
}

fn parse(_: Place<'_>, record: &str, out: &mut Parsed) -> Result<(), Damage> {
    let node: Node<'_> = serde_json::from_str(record)?;
    if node.mapping.is_present() {
        out.record.time = time(node.update_time);
        chat::describe(node.title.string(), node.current_node.filled(), out);
        return Ok(());
    }
    let message = node.message.object().unwrap_or_default();
    let id = node.id.owned().or(message.id.owned()).ok_or_else(|| Damage("the node has no id".to_owned()))?;
    (out.record.id, out.record.parent) = (Some(Key::of(&id)), node.parent.filled().map(Key::of));
    out.record.time = time(message.create_time);
    read(message, id, node.parent.into_string(), out);
    Ok(())
}

/// A message for a tool is a call that has its node's `id`, and the tool answers in a node with that `parent`.
fn read(message: Message<'_>, id: String, parent: String, out: &mut Parsed) {
    let (author, content) = (message.author.object().unwrap_or_default(), message.content.object());
    let (metadata, content) = (message.metadata.object().unwrap_or_default(), content.unwrap_or_default());
    let (kind, run) = (content.content_type.as_str(), metadata.aggregate_result.object().unwrap_or_default());
    let is_context = metadata.is_visually_hidden_from_conversation.is_true() || kind.ends_with("_context");
    let is_reasoning = matches!(kind, "thoughts" | "reasoning_recap") || author.name.as_str() == THINKER;
    let failed = kind == "system_error" || run.status.as_str().starts_with("failed");
    let (mut texts, mut pictures) = (Vec::new(), Vec::new());
    content.gather(&mut texts, &mut pictures);
    pictures.extend(run.messages.objects().filter_map(|it| asset(it.image_url.text()?)));
    let text = texts.join("\n\n");
    let block = |make: fn(String) -> Block, text: String| (!text.is_empty()).then(|| make(text));
    let (role, block) = match (author.role.as_str(), message.recipient.string().filter(|it| it != "all")) {
        _ if is_reasoning => (Role::Assistant, block(Block::reasoning, text)),
        ("assistant", Some(tool)) => {
            let input =
                serde_json::from_str(&text).ok().filter(Value::is_object).unwrap_or_else(|| text.into());
            (Role::Assistant, Some(Block::ToolCall(Tools::NONE.call(id, tool, input))))
        }
        ("tool", _) => {
            let result = ToolResult { id: parent, text, failed, ..ToolResult::default() };
            (Role::Tool, Some(Block::ToolResult(result)))
        }
        ("assistant", _) if !is_context => {
            (Role::Assistant, block(Block::text, with_references(text, metadata.content_references)))
        }
        ("user", _) if !is_context => (Role::User, block(Block::text, text)),
        _ => (Role::Context, block(Block::text, text)),
    };
    let files = metadata.attachments.objects().filter(|it| !pictures.iter().any(|id| id == it.id.as_str()));
    let files = chat::attachments(files.filter_map(|it| it.name.string()));
    if block.is_some() || !pictures.is_empty() {
        let model = metadata.model_slug.string().filter(|_| role == Role::Assistant);
        out.message(role, Vec::from_iter(block)).model = model;
        images::attach(pictures, out);
    }
    out.add(Role::Context, files);
}

impl Content<'_> {
    /// Each of the many types of content has its text in some of the same fields.
    fn gather(self, texts: &mut Vec<String>, pictures: &mut Vec<String>) {
        let is_image = self.content_type.as_str() == "image_asset_pointer";
        pictures.extend(self.asset_pointer.text().filter(|_| is_image).and_then(asset));
        let said = [self.title, self.url, self.summary, self.text, self.result, self.content];
        let context = [self.user_profile, self.user_instructions, self.model_set_context, self.repo_summary];
        texts.extend(said.into_iter().chain(context).filter_map(Loose::string));
        for part in self.parts.items().chain(self.thoughts.items()) {
            match part {
                Loose::Object(part) => part.gather(texts, pictures),
                text => texts.extend(text.string()),
            }
        }
    }
}

/// A reply as it was shown: each reference is the Markdown that stands for it, or nothing.
fn with_references(text: String, references: Loose<'_, Reference<'_>>) -> String {
    let is_mark = |letter| ('\u{e200}'..='\u{e206}').contains(&letter);
    if !text.contains(is_mark) {
        return text;
    }
    let references = references.objects().map(|it| (it.matched_text.into_string(), it.alt.into_string()));
    let (references, mut shown) = (BTreeMap::from_iter(references), String::new());
    for part in text.split_inclusive(REFERENCE[1]) {
        let start = part.rfind(REFERENCE[0]).filter(|_| part.ends_with(REFERENCE[1]));
        let (words, reference) = part.split_at(start.unwrap_or(part.len()));
        shown.extend(words.split(is_mark).chain(references.get(reference).map(String::as_str)));
    }
    shown
}

/// The id in the pointer that starts `text`, such as `sediment://file_00ab`.
fn asset(text: &str) -> Option<String> {
    let rest = SCHEMES.iter().find_map(|it| text.strip_prefix(it))?.trim_start_matches(SEPARATORS);
    rest.split(|it| !export::is_in_id(it)).next().filter(|id| !id.is_empty()).map(str::to_owned)
}

fn time(seconds: Seconds<'_>) -> Option<Millis> {
    let seconds: f64 = json::read(seconds?)?;
    // A few messages count in milliseconds, and hidden ones may have 0.
    (seconds > 0.0).then_some(Millis(if seconds < 1e11 { seconds * 1000.0 } else { seconds } as i64))
}

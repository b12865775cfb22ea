//! Reads the parts of a message: text, reasoning, attachments and tool calls with their results.

use annals_model::content::{Block, Change, Image, ToolCall, ToolKind, ToolResult};
use annals_model::event::{Key, Link, Role};
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use super::OUTPUTS;
use crate::json;
use crate::kit::patch::requested as patch_changes;
use crate::loose::Loose;
use crate::read::Parsed;
use crate::rows::mark_draft;

/// Reads a part that is a record of its own.
pub(super) fn read(part: Part<'_>, out: &mut Parsed) {
    let time = part.time.as_object().or(part.state.as_object().and_then(|state| state.time.as_object()));
    out.record.time =
        time.and_then(|time| time.start.time().or(time.created.time())).filter(|time| time.0 > 0);
    let is_draft = match part.r#type.text() {
        Some("tool") => part.state.as_object().is_none_or(|state| !state.is_finished()),
        _ => {
            out.record.time.is_some()
                && time.is_some_and(|time| !time.end.is_present() && !time.completed.is_present())
        }
    };
    // Only assembly knows whose part this is. One with no time may be a prompt, and need its opening.
    part.content(if out.record.time.is_some() { Role::Assistant } else { Role::User }, out);
    let sketched = match out.contents.first().and_then(|blocks| blocks.first()) {
        _ if is_draft => Some(String::new()),
        // Version 2 gives text no times, and so no sign of being finished.
        Some(Block::Text { text }) if out.record.time.is_none() => Some(text.clone()),
        _ => None,
    };
    if let Some(text) = sketched {
        mark_draft(&text, out);
    }
}

#[derive(Default, Deserialize)]
#[serde(default, bound = "'de: 'a")]
pub(super) struct Time<'a> {
    pub created: Loose<'a>,
    pub streamed: Loose<'a>,
    pub completed: Loose<'a>,
    start: Loose<'a>,
    end: Loose<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound = "'de: 'a")]
pub(super) struct Part<'a> {
    r#type: Loose<'a>,
    text: Loose<'a>,
    prompt: Loose<'a>,
    synthetic: Loose<'a>,
    time: Loose<'a, Time<'a>>,
    id: Loose<'a>,
    #[serde(rename = "callID")]
    call_id: Loose<'a>,
    #[serde(alias = "tool", alias = "filename")]
    name: Loose<'a>,
    state: Loose<'a, State<'a>>,
    mime: Loose<'a>,
    #[serde(alias = "uri")]
    url: Loose<'a>,
}

impl<'a> Part<'a> {
    /// Adds a message for each thing that the part says, so that equal content is equal in every layout.
    pub(super) fn content(self, role: Role, out: &mut Parsed) {
        let (role, block) = match self.r#type.as_str() {
            "text" if self.synthetic.is_true() => (Role::Context, self.text.string().map(Block::text)),
            "text" => (role, self.text.string().map(Block::text)),
            "reasoning" => (Role::Assistant, self.text.string().map(Block::reasoning)),
            "subtask" => (Role::Context, self.prompt.string().map(Block::text)),
            "file" => return self.attachment().read(role, out),
            "tool" => {
                let id = self.call_id.string().or(self.id.string()).unwrap_or_default();
                return self.state.object().unwrap_or_default().read(id, self.name.into_string(), out);
            }
            _ => return,
        };
        if let Some(block) = block {
            out.message(role, vec![block]);
        }
    }

    fn attachment(self) -> Attachment<'a> {
        Attachment { name: self.name, mime: self.mime, url: self.url, data: Loose::Absent }
    }
}

#[derive(Default, Deserialize)]
#[serde(default, bound = "'de: 'a")]
pub(super) struct Attachment<'a> {
    #[serde(alias = "filename")]
    name: Loose<'a>,
    mime: Loose<'a>,
    #[serde(alias = "uri")]
    url: Loose<'a>,
    data: Loose<'a>,
}

impl Attachment<'_> {
    pub(super) fn read(self, role: Role, out: &mut Parsed) {
        match self.block() {
            Some(image @ Block::Image(_)) => drop(out.message(role, vec![image])),
            Some(name) => drop(out.message(Role::Context, vec![name])),
            None => {}
        }
    }

    /// An image, or the name of any other file.
    fn block(self) -> Option<Block> {
        let (mime, url) = (self.mime.as_str(), self.url.as_str());
        if !mime.starts_with("image/") && !url.starts_with("data:image/") {
            return self.name.string().map(Block::text);
        }
        match self.data.string() {
            Some(data) => Some(Block::Image(Image::embedded(mime, data))),
            // The bytes are a row of `blob`, which assembly adds.
            None if url.is_empty() || url.starts_with("media:") => None,
            None => Some(Block::Image(Image::from_url(url))),
        }
    }
}

#[derive(Default, Deserialize)]
#[serde(default, bound = "'de: 'a")]
struct State<'a> {
    status: Loose<'a>,
    input: Value,
    output: Loose<'a>,
    content: Loose<'a, Part<'a>>,
    error: Option<&'a RawValue>,
    attachments: Loose<'a, Attachment<'a>>,
    metadata: Loose<'a, Metadata<'a>>,
    time: Loose<'a, Time<'a>>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound = "'de: 'a")]
struct Metadata<'a> {
    exit: Loose<'a>,
    #[serde(rename = "sessionId", alias = "sessionID")]
    session: Loose<'a>,
    diff: Loose<'a>,
    files: Loose<'a, Edited<'a>>,
    #[serde(rename = "outputPath")]
    output_path: Loose<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound = "'de: 'a")]
struct Edited<'a> {
    #[serde(alias = "file")]
    file_path: Loose<'a>,
    move_path: Loose<'a>,
    patch: Loose<'a>,
    diff: Loose<'a>,
}

impl State<'_> {
    fn is_finished(&self) -> bool {
        matches!(self.status.text(), Some("completed" | "error"))
    }

    fn read(self, id: String, name: String, out: &mut Parsed) {
        let is_finished = self.is_finished();
        // While a call streams in, version 2 has its input as a string of partial JSON.
        let input = if self.input.is_object() { self.input } else { Value::Null };
        let metadata = self.metadata.object().unwrap_or_default();
        let kind = if matches!(&*name, "bash" | "shell") { ToolKind::Shell } else { ToolKind::Other };
        let exit_code = metadata.exit.number().filter(|_| kind == ToolKind::Shell).map(|code| code as i32);
        let failed = self.status.text() == Some("error")
            || exit_code.is_some_and(|code| code != 0)
            || name == "invalid";
        if let ("task" | "subagent", Some(agent)) = (&*name, metadata.session.owned()) {
            out.link(Link::Spawn { call: Key::of(&id), agent });
        }
        let saved = metadata.output_path.text().and_then(|path| path.rsplit(['/', '\\']).next());
        let saved = saved.map(|name| format!("{OUTPUTS}{name}"));
        let asked = asked_changes(&name, &input);
        let changes = asked.as_deref().map_or_else(Vec::new, |asked| metadata.applied(asked));
        let call = ToolCall { id: id.clone(), name, kind, input, changes: asked.unwrap_or_default() };
        out.message(Role::Assistant, vec![Block::ToolCall(call)]);
        if !is_finished {
            return;
        }

        let mut texts: Vec<_> = self.output.string().into_iter().collect();
        let mut attachments: Vec<_> = self.attachments.objects().collect();
        for part in self.content.objects() {
            match part.r#type.text() {
                Some("file") => attachments.push(part.attachment()),
                _ => texts.extend(part.text.string()),
            }
        }
        texts.extend(self.error.and_then(text_of));
        let status = self.status.string();
        let result = ToolResult {
            id,
            text: texts.join("\n"),
            failed,
            status,
            exit_code,
            changes,
            commits: Vec::new(),
        };
        let blocks = attachments.into_iter().filter_map(Attachment::block);
        out.message(Role::Tool, std::iter::once(Block::ToolResult(result)).chain(blocks).collect());
        if let Some(saved) = saved {
            out.link(Link::SideFile(saved));
        }
    }
}

impl Metadata<'_> {
    fn applied(self, asked: &[Change]) -> Vec<Change> {
        let change = |file: Edited<'_>| {
            Some(Change {
                path: file.move_path.string().or(file.file_path.string())?,
                diff: file.patch.string().or(file.diff.string()),
            })
        };
        let mut changes: Vec<_> = self.files.objects().filter_map(change).collect();
        // Version 2 names files from the repository's top, which need not be the session's folder.
        if let [only] = asked
            && changes.len() <= 1
        {
            let diff = changes.pop().and_then(|change| change.diff).or(self.diff.string());
            changes.extend(diff.map(|diff| Change { path: only.path.clone(), diff: Some(diff) }));
        }
        changes
    }
}

/// The edits that a call asks for, or `None` for a tool that does not edit.
fn asked_changes(tool: &str, input: &Value) -> Option<Vec<Change>> {
    let text = |field: &str| input[field].as_str();
    let (old, new) = match tool {
        "edit" | "multiedit" => (text("oldString"), text("newString")),
        "write" => (None, text("content")),
        "apply_patch" | "patch" => return Some(patch_changes(&input["patchText"], false)),
        _ => return None,
    };
    let path = text("filePath").or(text("path"));
    Some(
        path.map(|path| Change::replacing(path, old.unwrap_or_default(), new.unwrap_or_default()))
            .into_iter()
            .collect(),
    )
}

/// The words of an error or of a command's output, which are a string or lie in an object.
pub(super) fn text_of(raw: &RawValue) -> Option<String> {
    let value: Value = json::read(raw)?;
    let places = [&value, &value["message"], &value["data"]["message"], &value["output"], &value["name"]];
    places.into_iter().find_map(Value::as_str).map(str::to_owned)
}

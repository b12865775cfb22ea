//! Reads the parts of a message: text, reasoning, attachments and tool calls with their results.

use annals_model::content::{Change, Image, ToolKind};
use serde_json::Value;
use serde_json::value::RawValue;

use super::saved;
use crate::json;
use crate::kit::*;
use crate::rows::mark_draft;

const TOOLS: Tools = Tools {
    read: &["read"],
    edit: &["edit", "multiedit", "apply_patch", "patch"],
    write: &["write"],
    shell: &["bash", "shell"],
    subagent: &["task", "subagent", "actor"],
    path: &["filePath", "path", "file_path"],
    old: &["oldString", "old_string"],
    new: &["newString", "new_string", "content"],
    edits: &["edits"],
    patch: &["patchText"],
    ..Tools::NONE
};
pub(super) const INJECTED: Injected = Injected {
    tags: &["system-reminder", "skill_content", "skill-instruction", "command-instruction"],
    notices: &["[SYSTEM DIRECTIVE: "],
    typed: &[
        (QUEUED, "Please address this message and continue with your tasks.\n</system-reminder>"),
        (QUEUED, "</system-reminder>"),
        // The plugin oh-my-opencode puts these around the arguments of a skill or a command.
        ("<user-request>", "</user-request>"),
    ],
    ..Injected::NONE
};
/// Comes before a prompt that was typed during a turn.
const QUEUED: &str = "<system-reminder>\nThe user sent the following message:";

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

records! { "camelCase";
    pub(super) struct Time { created, streamed, completed, start, end }
    pub(super) struct Part {
        r#type, text, prompt, synthetic, ignored, #[serde(rename = "sessionID")] session, time: Time, id,
        #[serde(rename = "callID")] call_id, #[serde(alias = "tool", alias = "filename")] name, state: State,
        mime, #[serde(alias = "uri")] url,
    }
    pub(super) struct Attachment {
        #[serde(alias = "filename")] name, mime, #[serde(alias = "uri")] url, data,
    }
    pub(super) struct State {
        status, input = Value, output, content: Part, error = Option<&'a RawValue>, attachments: Attachment,
        metadata: Metadata, time: Time,
    }
    pub(super) struct Metadata {
        exit, #[serde(rename = "shellID")] shell, #[serde(rename = "sessionId", alias = "sessionID")] session,
        diff, files: Edited, output_path, actor_id,
    }
    pub(super) struct Edited { #[serde(alias = "file")] file_path, move_path, patch, diff }
}

pub(super) fn say(role: Role, text: String, out: &mut Parsed) {
    // Plugins that run agents sign their reminders with a comment. They sign a subagent's task too.
    let is_reminder =
        text.starts_with("<system-reminder>") && text.trim_end().ends_with("_INTERNAL_INITIATOR -->");
    let role = if is_reminder && role == Role::User { Role::Context } else { role };
    let blocks = vec![Block::text(text)];
    if role == Role::User { INJECTED.add(blocks, out) } else { out.add(role, blocks) }
}

impl<'a> Part<'a> {
    /// Adds a message for each thing that the part says, so that equal content is equal in every layout.
    pub(super) fn content(self, role: Role, out: &mut Parsed) {
        match self.r#type.as_str() {
            "text" => {
                let role =
                    if self.synthetic.is_true() || self.ignored.is_true() { Role::Context } else { role };
                self.text.string().into_iter().for_each(|text| say(role, text, out));
            }
            "reasoning" => out.add(Role::Assistant, self.text.string().map(Block::reasoning)),
            "subtask" => out.add(Role::Context, self.prompt.string().map(Block::text)),
            "file" => self.attachment().read(role, out),
            "tool" => {
                let id = self.call_id.string().or(self.id.string()).unwrap_or_default();
                self.state.object().unwrap_or_default().read(id, self.name.into_string(), out);
            }
            _ => {}
        }
    }

    fn attachment(self) -> Attachment<'a> {
        Attachment { name: self.name, mime: self.mime, url: self.url, data: Loose::Absent }
    }
}

impl Attachment<'_> {
    pub(super) fn read(self, role: Role, out: &mut Parsed) {
        let block = self.block();
        out.add(if matches!(block, Some(Block::Image(_))) { role } else { Role::Context }, block);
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

impl State<'_> {
    fn is_finished(&self) -> bool {
        matches!(self.status.text(), Some("completed" | "error"))
    }

    fn read(self, id: String, name: String, out: &mut Parsed) {
        let is_finished = self.is_finished();
        // While a call streams in, version 2 has its input as a string of partial JSON.
        let input = if is_finished || self.input.is_object() { self.input } else { Value::Null };
        let mut metadata = self.metadata.object().unwrap_or_default();
        let call = TOOLS.call(id.clone(), name, input);
        let is_shell = call.kind == ToolKind::Shell;
        let exit_code = metadata.exit.number().filter(|_| is_shell).map(|code| code as i32);
        let failed = self.status.text() == Some("error")
            || call.name == "invalid"
            || exit_code.is_some_and(|it| it != 0);
        if let (ToolKind::Subagent, Some(agent)) = (call.kind, metadata.session.owned()) {
            // A subagent of MiMo Code lies within the session.
            let agent = metadata.actor_id.filled().map(|actor| format!("{agent}/{actor}")).unwrap_or(agent);
            out.link(Link::Spawn { call: Key::of(&id), agent });
        }
        let edits = matches!(call.kind, ToolKind::Edit | ToolKind::Write);
        let changes = if edits { metadata.applied(&call.changes) } else { Vec::new() };
        out.add(Role::Assistant, [Block::ToolCall(call)]);
        if !is_finished {
            return saved::link_shell(metadata.shell.text(), None, out);
        }

        // Only version 2 has `content`, and saves the output of every command.
        let first = self.content.as_list().first().and_then(Loose::as_object);
        let output = first.filter(|_| is_shell).and_then(|part| part.text.owned());
        let mut texts: Vec<_> = self.output.string().into_iter().collect();
        let mut attachments: Vec<_> = self.attachments.objects().collect();
        for part in self.content.objects() {
            match part.r#type.text() {
                Some("file") => attachments.push(part.attachment()),
                _ => texts.extend(part.text.string()),
            }
        }
        texts.extend(self.error.and_then(text_of));
        let (text, status) = (texts.join("\n"), self.status.string());
        let result = ToolResult { id, text, failed, status, exit_code, changes, commits: Vec::new() };
        out.add(
            Role::Tool,
            [Block::ToolResult(result)]
                .into_iter()
                .chain(attachments.into_iter().filter_map(Attachment::block)),
        );
        match metadata.output_path.text() {
            Some(path) => saved::link_tool(path, out),
            None => saved::link_shell(metadata.shell.text(), output.as_deref(), out),
        }
    }
}

impl Metadata<'_> {
    fn applied(&mut self, asked: &[Change]) -> Vec<Change> {
        let change = |file: Edited<'_>| {
            Some(Change {
                path: file.move_path.string().or(file.file_path.string())?,
                diff: file.patch.string().or(file.diff.string()),
            })
        };
        let mut changes: Vec<_> = std::mem::take(&mut self.files).objects().filter_map(change).collect();
        // Version 2 names files from the repository's top, which need not be the session's folder.
        if let [only] = asked
            && changes.len() <= 1
        {
            let diff = changes.pop().and_then(|change| change.diff).or(self.diff.owned());
            changes.extend(diff.map(|diff| Change { path: only.path.clone(), diff: Some(diff) }));
        }
        changes
    }
}

/// The words of an error or of a command's output, which are a string or lie in an object.
pub(super) fn text_of(raw: &RawValue) -> Option<String> {
    let value: Value = json::read(raw)?;
    let places = [&value, &value["message"], &value["data"]["message"], &value["output"], &value["name"]];
    places.into_iter().find_map(Value::as_str).map(str::to_owned)
}

#[cfg(test)]
mod tests {
    use super::INJECTED;

    #[test]
    fn the_request_after_a_skills_instruction_is_the_prompt() {
        let skill = "<skill-instruction>\nReview well.\n</skill-instruction>\n\n<user-request>\nthe cart\n</user-request>";
        for before in ["", "[analyze-mode]\nGather context.\n\n---\n\n"] {
            assert_eq!(INJECTED.title(&[before, skill].concat()), Some("the cart"));
        }
    }
}

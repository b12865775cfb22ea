//! The memory tool's files: the person's, a workspace's in `repo`, and a chat's in a folder named after it.

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use percent_encoding::percent_decode_str;

use crate::kit::*;

/// The extension's name has capitals in a workspace's storage.
pub(super) const PATHS: &[&str] = &[
    "workspaceStorage/{workspace}/*.copilot-chat/memory-tool/memories/{file..}.md",
    "globalStorage/*.copilot-chat/memory-tool/memories/{file..}.md",
    "profiles/*/globalStorage/*.copilot-chat/memory-tool/memories/{file..}.md",
];
pub(super) const RULE: Rule = Rule::notes(PATHS).refined_by(with_its_chat);
const ID_LENGTH: usize = 36;

fn with_its_chat(path: &str, kind: FileKind) -> FileKind {
    let Some(chat) = chat(path) else { return kind };
    FileKind { grouping: notes::grouping(&chat), ..kind }
}

/// A chat's folder is its id in base64.
fn chat(path: &str) -> Option<String> {
    let (folder, _) = Place::of(PATHS, path)?.get("file")?.split_once('/')?;
    let id = String::from_utf8(BASE64_URL_SAFE_NO_PAD.decode(folder).ok()?).ok()?;
    (id.len() == ID_LENGTH && id.chars().all(export::is_in_id)).then_some(id)
}

/// The file that a call of `tool` changed. Only the editor's `message` has its whole path, as a link.
pub(super) fn written(tool: &str, message: &str) -> Option<String> {
    if !tool.ends_with("memory") || message.starts_with("Read") {
        return None;
    }
    let uri = message.split_once("](")?.1.split([')', '?', '#']).next()?;
    Some(percent_decode_str(uri).decode_utf8_lossy().into_owned())
}

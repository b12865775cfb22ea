//! Manual checkpoints: the model's history as `/chat save` found it, without ids, times or tokens.

use std::ops::Range;

use annals_model::thread::{Kind, Thread};
use percent_encoding::percent_decode_str;
use serde::Deserialize;
use serde_json::value::RawValue;

use super::prompt::{self, Prompt};
use super::records::Content;
use super::{parts, prompt_log};
use crate::json;
use crate::kit::output::Outputs;
use crate::kit::*;

/// The tag is percent-encoded.
pub(crate) const PATHS: &[&str] = &["tmp/{folder}/checkpoint-{tag}.json"];

pub(crate) fn split(document: &str) -> Result<Vec<Range<usize>>, Damage> {
    #[derive(Deserialize)]
    struct Wrapped<'a> {
        #[serde(borrow)]
        history: Vec<&'a RawValue>,
    }
    if !document.trim_start().starts_with('{') {
        return prompt_log::split(document);
    }
    let Wrapped { history } = serde_json::from_str(document)?;
    Ok(json::places(document, history))
}

pub(crate) fn parse(place: Place<'_>, entry: &str, out: &mut Parsed) -> Result<(), Damage> {
    let content: Content<'_> = serde_json::from_str(entry)?;
    let blocks = parts::blocks(content.parts);
    let folders = prompt::directories(&blocks);
    // Gemini CLI copies a hash-named folder to a named one, and both copies are one checkpoint.
    let (folder, tag) = place.get("folder").zip(place.get("tag")).unwrap_or_default();
    let is_hash = folder.len() == 64 && folder.bytes().all(|byte| byte.is_ascii_hexdigit());
    let hash = folders.first().filter(|_| !is_hash).map(|project| projects::sha256(project));
    out.group = Some(format!("checkpoint:{}/{tag}", hash.as_deref().unwrap_or(folder)));
    out.workspace(folders);
    if content.role.text() == Some("model") {
        let is_made_up = matches!(&blocks[..], [Block::Text { text }]
            if [prompt::CONTEXT_REPLY, prompt::SUMMARY_REPLY].contains(&&**text));
        out.add(if is_made_up { Role::Context } else { Role::Assistant }, blocks);
        return Ok(());
    }
    // The client joins neighbouring entries of one role, so a prompt can share its entry with results.
    let has_results = blocks.iter().any(parts::is_result);
    let (typed, results) =
        blocks.into_iter().partition(|it| !has_results || matches!(it, Block::Text { .. }));
    parts::results(results, out);
    Prompt::new(typed, None).add_to(out);
    Ok(())
}

/// The conversation in `file`, if that is a checkpoint.
pub(crate) fn thread<'a>(group: &str, file: &File<'a>, outputs: &Outputs<'a>) -> Option<Thread<'a>> {
    let tag = Place::of(PATHS, file.path)?.get("tag")?;
    let mut thread = Thread::new(&percent_decode_str(tag).decode_utf8_lossy(), Kind::Checkpoint);
    group.clone_into(&mut thread.identity);
    thread.title = Some(thread.native_id.clone());
    turns::append(&mut thread, file, outputs);
    (!thread.turns.is_empty()).then_some(thread)
}

//! Manual checkpoints: the model's history as `/chat save` found it, without ids, times or tokens.

use std::ops::Range;

use annals_model::content::Block;
use annals_model::event::{Role, Session};
use annals_model::thread::{File, Kind, Thread};
use percent_encoding::percent_decode_str;
use serde::Deserialize;
use serde_json::value::RawValue;

use super::parts::{self, Content};
use super::prompt::{self, Prompt};
use crate::json;
use crate::kit::output::Outputs;
use crate::read::{Damage, Parsed};

/// The tag in a checkpoint's file name, still percent-encoded.
pub(crate) fn tag(name: &str) -> Option<&str> {
    name.strip_prefix("checkpoint-")?.strip_suffix(".json")
}

pub(crate) fn split(document: &str) -> Result<Vec<Range<usize>>, Damage> {
    #[derive(Deserialize)]
    struct Wrapped<'a> {
        #[serde(borrow)]
        history: Vec<&'a RawValue>,
    }
    if !document.trim_start().starts_with('{') {
        return super::prompt_log::split(document);
    }
    let Wrapped { history } = serde_json::from_str(document)?;
    Ok(history.iter().map(|entry| json::place(document, entry)).collect())
}

/// Reads an entry of the checkpoint `tag` in a project's `folder`.
pub(crate) fn parse(folder: &str, tag: &str, entry: &str, out: &mut Parsed) -> Result<(), Damage> {
    let content: Content<'_> = serde_json::from_str(entry)?;
    let blocks = parts::blocks(content.parts);
    let project = prompt::directory(&blocks);
    // Gemini CLI copies a hash-named folder to a named one, and both copies are one checkpoint.
    let hash = project.as_deref().filter(|_| !super::is_sha256(folder)).map(super::sha256);
    out.group = Some(format!("checkpoint:{}/{tag}", hash.as_deref().unwrap_or(folder)));
    if project.is_some() {
        out.session(Session { project, ..Session::default() });
    }
    if content.role.text() == Some("model") {
        let is_made_up = matches!(&blocks[..], [Block::Text { text }]
            if [prompt::CONTEXT_REPLY, prompt::SUMMARY_REPLY].contains(&&**text));
        if !blocks.is_empty() {
            out.message(if is_made_up { Role::Context } else { Role::Assistant }, blocks);
        }
        return Ok(());
    }
    // The client joins neighbouring entries of one role, so a prompt can share its entry with results.
    let has_results = blocks.iter().any(parts::is_result);
    let (typed, results) =
        blocks.into_iter().partition(|it| !has_results || matches!(it, Block::Text { .. }));
    parts::results(results, out);
    Prompt::new(typed, None, prompt::is_injected).add_to(out);
    Ok(())
}

pub(crate) fn thread<'a>(
    group: &str,
    tag: &str,
    file: &File<'a>,
    outputs: &Outputs<'a>,
) -> Option<Thread<'a>> {
    let mut thread = Thread::new(&percent_decode_str(tag).decode_utf8_lossy(), Kind::Checkpoint);
    group.clone_into(&mut thread.identity);
    super::append(&mut thread, file, outputs);
    (!thread.turns.is_empty()).then_some(thread)
}

//! The `history` tool.

use annals_present::mask::Masked;
use annals_query::history::{Content, Target};
use anyhow::{Context as _, Result, ensure};
use rmcp::schemars::{self, JsonSchema};
use serde::Deserialize;
use serde_json::{Value, json};

use super::argument::given;
use super::filters::Filters;
use super::gate::Gate;
use super::page;

#[derive(Deserialize, JsonSchema)]
pub(super) struct Request {
    /// A file or a folder, or the end of its path. It need not exist any more.
    path: String,
    /// Give the file's last known content in place of its edits.
    cat: Option<bool>,
    /// With `cat`: the content as it was at this `message`.
    at: Option<String>,
    #[serde(flatten)]
    filters: Filters,
}

impl Request {
    pub(super) fn answer(self, gate: &Gate) -> Result<Value> {
        let (archive, filter, window) =
            (gate.archive()?, self.filters.filter()?, self.filters.paging.window(10)?);
        ensure!(!self.path.trim().is_empty(), "give a `path`");
        let (target, mut page) =
            (Target::typed(&self.path, &std::env::current_dir()?), page::start(&archive));
        if self.cat == Some(true) || given(&self.at).is_some() {
            return part(page, &archive.content(&target, given(&self.at), &filter)??, window.offset);
        }
        let (total, edits) = archive.history(&target, &filter, window.offset, window.limit + 1)?;
        page["total"] = total.into();
        Ok(window.fill(page, "edits", edits.map(|edit| json!(edit))))
    }
}

/// As much of the content as fits, from the byte at `offset` on.
fn part(mut page: Value, file: &Masked<Content>, offset: usize) -> Result<Value> {
    let doubts =
        file.doubts.iter().map(|it| json!({"cause": it.cause, "meaning": it.cause.meaning(), "at": it.at}));
    page["file"] =
        page::entry(json!({"path": file.path, "as_of": file.as_of, "doubts": Vec::from_iter(doubts)}));
    page["exact"] = file.exact.into();
    let rest =
        file.content.get(offset..).context("`cursor` is not the `next_cursor` of the previous page")?;
    let text = page::fitting(rest, page::ROOM.saturating_sub(page::size(&page)));
    page["content"] = text.into();
    page["next_cursor"] = (text.len() < rest.len()).then(|| (offset + text.len()).to_string()).into();
    Ok(page)
}

//! The `find` tool.

use annals_present::mask::Masked;
use annals_query::find::{Find, Found, Part, Passage};
use anyhow::{Result, ensure};
use rmcp::schemars::{self, JsonSchema};
use serde::Deserialize;
use serde_json::{Value, json};

use super::filters::Filters;
use super::gate::Gate;
use super::page::{self, Window};
use super::quotes::Quotes;

const USUAL_LIMIT: usize = 5;
/// The bytes of an answer for each conversation asked for. The usual five leave room for one `read` in 10 kB.
const ROOM_EACH: usize = 860;
/// So many of the best conversations have two passages, and the others one.
const QUOTED_TWICE: usize = 2;
/// The bytes of a text and the items of a list that are kept.
const TEXT_BYTES: usize = 280;
const LIST_ITEMS: usize = 4;

#[derive(Deserialize, JsonSchema)]
pub(super) struct Request {
    /// Keywords, or a whole question.
    query: String,
    #[serde(flatten)]
    filters: Filters,
}

impl Request {
    pub(super) fn answer(self, gate: &Gate, quotes: &Quotes) -> Result<Value> {
        ensure!(!self.query.trim().is_empty(), "give a `query`; `list` needs none");
        let (archive, window) = (gate.archive()?, self.filters.paging.window(USUAL_LIMIT)?);
        let find = Find {
            words: self.query,
            filter: self.filters.filter()?,
            offset: window.offset,
            limit: Some(window.limit + 1),
            passages: 2,
        };
        let (reading, found) = archive.find(&find)?;
        let mut start = page::start(&archive);
        let remarks = reading.remarks();
        if !remarks.is_empty() {
            start["remarks"] = page::shorten(&remarks.into(), TEXT_BYTES, LIST_ITEMS);
        }
        let described = found
            .inspect(|it| it.matches.iter().for_each(|it| quotes.note(it.message, &it.snippet.text)))
            .zip(window.offset..)
            .map(|(it, rank)| describe(&it, if rank < QUOTED_TWICE { 2 } else { 1 }));
        let entries = Vec::from_iter(described.map(|it| page::shorten(&it, TEXT_BYTES, LIST_ITEMS)));
        let mut size = page::size(&start);
        let fits = |entry: &&Value| {
            size += page::size(entry);
            size <= ROOM_EACH * window.limit.max(USUAL_LIMIT)
        };
        let limit = entries.iter().take_while(fits).count().clamp(1, window.limit);
        Ok(Window { limit, ..window }.fill(start, "conversations", entries.into_iter()))
    }
}

fn describe(found: &Masked<Found>, passages: usize) -> Value {
    let passage = |it: &Passage| {
        let mut passage = json!({
            "conversation": it.conversation, "message": it.message, "snippet": it.snippet.text,
            "from": if it.part == Part::Message { json!(it.role) } else { json!(it.part) },
        });
        if it.abandoned {
            passage["abandoned"] = true.into();
        }
        passage
    };
    let Found { conversation: it, matches } = &**found;
    json!({
        "conversation": it.id, "title": it.title, "source": it.source, "project": it.project,
        "ended_at": it.ended_at, "matches": Vec::from_iter(matches.iter().take(passages).map(passage)),
    })
}

//! Keeps answers within the size that clients pass on uncut.

use annals_present::mask::{MaskedArchive, Masker};
use anyhow::{Context as _, Result};
use rmcp::schemars::{self, JsonSchema};
use serde::Deserialize;
use serde_json::{Value, json};

use super::argument::given;

/// The most bytes in an answer, by [`size`]. For some models, Codex cuts what has more than 12,000.
const PAGE_SIZE: usize = 11_000;
/// What is left of a page for its content, after the cursor and the other fixed fields.
pub(super) const ROOM: usize = PAGE_SIZE - 300;
/// The bytes of a string and the items of a list that an entry keeps, tried in turn until it fits.
const LIMITS: [(usize, usize); 3] = [(800, 40), (200, 10), (40, 2)];
const MAX_LIMIT: usize = 200;

#[derive(Deserialize, JsonSchema)]
pub(super) struct Paging {
    /// The most results to return, up to 200. A page may end sooner, for its size.
    #[schemars(with = "Option<i32>")]
    limit: Option<usize>,
    /// The `next_cursor` of the previous page, with the other arguments unchanged.
    cursor: Option<String>,
}

/// A stretch of a query's results.
#[derive(Clone, Copy)]
pub(super) struct Window {
    pub offset: usize,
    pub limit: usize,
}

impl Paging {
    pub(super) fn window(&self, usual_limit: usize) -> Result<Window> {
        let offset = given(&self.cursor).map(str::parse::<u32>).transpose().ok();
        let offset = offset.context("`cursor` is not the `next_cursor` of this tool's previous page")?;
        let limit = self.limit.filter(|&limit| limit > 0).unwrap_or(usual_limit).min(MAX_LIMIT);
        Ok(Window { offset: offset.unwrap_or(0) as usize, limit })
    }
}

impl Window {
    /// Adds to `page`, under `name`, as many of `entries` as fit. They start at the window's offset, and go
    /// beyond its limit if there are more.
    pub(super) fn fill(self, mut page: Value, name: &str, entries: impl Iterator<Item = Value>) -> Value {
        let (mut room, mut taken, mut next) = (ROOM.saturating_sub(size(&page)), Vec::new(), None);
        for entry in entries.map(entry) {
            if taken.len() == self.limit || !taken.is_empty() && size(&entry) >= room {
                next = Some((self.offset + taken.len()).to_string());
                break;
            }
            room = room.saturating_sub(size(&entry) + 1);
            taken.push(entry);
        }
        page[name] = taken.into();
        page["next_cursor"] = next.into();
        page
    }
}

/// The start of every page. It says how far the archive reaches, so that no answer passes for more than it is.
pub(super) fn start(archive: &MaskedArchive) -> Value {
    if archive.exists() {
        json!({"last_import": archive.last_import_time()})
    } else {
        json!({"note": "Nothing has been archived yet. The user can run `annals import`."})
    }
}

/// `value`, cut to less than half a page.
pub(super) fn entry(value: Value) -> Value {
    let mut shortened = Value::Null;
    for (bytes, items) in LIMITS {
        shortened = shorten(&value, bytes, items);
        if size(&shortened) < ROOM / 3 {
            break;
        }
    }
    shortened
}

pub(super) fn error_text(error: &anyhow::Error) -> String {
    cut(&Masker::default().mask(format!("{error:#}")), LIMITS[0].0)
}

/// An answer is JSON within a JSON string, and Codex counts and passes on both levels of escapes.
pub(super) fn size(value: &Value) -> usize {
    let json = value.to_string();
    json.len() + json.matches(['"', '\\']).count()
}

/// The longest start of `text` that adds at most `room` to the [`size`] of a string.
pub(super) fn fitting(text: &str, mut room: usize) -> &str {
    let overflows = |c: char| {
        let size = match c {
            '"' | '\\' => 4,
            '\n' | '\r' | '\t' => 3,
            _ if c < ' ' => 7,
            _ => c.len_utf8(),
        };
        room.checked_sub(size).map(|rest| room = rest).is_none()
    };
    text.find(overflows).map_or(text, |end| &text[..end])
}

pub(super) fn shorten(value: &Value, bytes: usize, items: usize) -> Value {
    match value {
        Value::String(text) => cut(text, bytes).into(),
        Value::Array(all) => {
            let rest = (all.len() > items).then(|| format!("and {} more", all.len() - items).into());
            all.iter().take(items).map(|item| shorten(item, bytes, items)).chain(rest).collect()
        }
        Value::Object(all) => {
            all.iter().map(|(name, it)| (name.clone(), shorten(it, bytes, items))).collect()
        }
        other => other.clone(),
    }
}

fn cut(text: &str, bytes: usize) -> String {
    let kept = fitting(text, bytes);
    [kept, if kept.len() < text.len() { "…" } else { "" }].concat()
}

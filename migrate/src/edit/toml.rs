//! Splices for TOML. `toml_edit` only finds the places, since printing a document changes its line ends.

use std::ops::Range;

use serde::Serialize;
use serde_json::Value;
use toml_edit::ser::ValueSerializer;
use toml_edit::{Document, Item, Key, TableLike};

use super::{Entry, newline, splice};

/// The value, or the line of the first fault.
pub(super) fn parse(text: &str) -> Result<Value, usize> {
    ::toml::from_str(text).map_err(|error| {
        1 + text.bytes().take(error.span().map_or(0, |span| span.start)).filter(|byte| *byte == b'\n').count()
    })
}

/// Ways to add the entry, the most natural first. Which are valid depends on how the tables were defined.
pub(super) fn add(text: &str, entry: &Entry, present: usize) -> Vec<String> {
    let Ok(document) = Document::parse(text) else { return Vec::new() };
    let mut tables = vec![document.as_item()];
    for key in &entry.keys[..present] {
        tables.extend(tables.last().and_then(|table| table.get(key)));
    }
    let mut candidates = Vec::from_iter(new_table(text, entry));
    for (depth, table) in tables.into_iter().enumerate().take(entry.keys.len()).rev() {
        let dotted_to = (present + 1).min(entry.keys.len());
        let Some(pair) = pair(&entry.keys[depth..dotted_to], &entry.below(dotted_to)) else { continue };
        let last_value = table.as_table_like().and_then(|it| pairs(it).into_iter().map(|it| it.end).max());
        if let Some(inline) = table.as_inline_table().filter(|it| !it.is_dotted()) {
            candidates.extend(match last_value {
                Some(end) => Some(splice(text, end, &format!(", {pair}"))),
                None => inline.span().map(|span| splice(text, span.start + 1, &pair)),
            });
        } else if let Some(table) =
            table.as_table().filter(|it| !it.is_dotted() && (depth == 0 || !it.is_implicit()))
        {
            let after = last_value.or(table.span().filter(|_| depth > 0).map(|span| span.start));
            // An editor's schema directive must stay on the first line.
            let at = after.or(text.starts_with("#:").then_some(0)).map_or(0, |it| line_end(text, it));
            candidates.push(splice(text, at, &[gap(&text[..at]), &pair, newline(text)].concat()));
        }
    }
    candidates
}

/// Appends the entry under a header of its own.
fn new_table(text: &str, entry: &Entry) -> Option<String> {
    let depth = entry.keys.len().checked_sub(usize::from(!entry.value.is_object())).filter(|it| *it > 0)?;
    let mut lines = vec![format!("[{}]", dotted(&entry.keys[..depth]))];
    for (key, value) in entry.below(depth).as_object()? {
        lines.push(pair(std::slice::from_ref(key), value)?);
    }
    let newline = newline(text);
    Some(
        [text, gap(text), if text.is_empty() { "" } else { newline }, &lines.join(newline), newline].concat(),
    )
}

/// Removes the lines that define `keys`, or the pair from its inline table.
pub(super) fn remove(text: &str, keys: &[String]) -> Option<String> {
    let document = Document::parse(text).ok()?;
    let (last, parents) = keys.split_last()?;
    let parent = parents.iter().try_fold(document.as_item(), |item, key| item.get(key))?;
    let (key, item) = parent.as_table_like()?.get_key_value(last)?;
    let mut cuts = Vec::new();
    if parent.is_inline_table() {
        let start = text[..key.span()?.start].rfind([',', '{'])?;
        let end = item.span()?.end;
        let comma_after = text[end..].trim_start().strip_prefix(',').map(|rest| text.len() - rest.len());
        cuts.push(if text[start..].starts_with(',') {
            start..end
        } else {
            start + 1..comma_after.unwrap_or(end)
        });
    } else {
        lines_of(item, text, &mut cuts);
    }
    cuts.sort_by_key(|cut| std::cmp::Reverse(cut.start));
    let mut text = text.to_owned();
    for cut in cuts {
        text.get(cut.clone())?;
        text.replace_range(cut, "");
    }
    Some(text)
}

fn lines_of(item: &Item, text: &str, cuts: &mut Vec<Range<usize>>) {
    let line_start = |offset: usize| text[..offset].rfind('\n').map_or(0, |end| end + 1);
    let Some(table) = item.as_table() else {
        cuts.extend(item.span().map(|span| line_start(span.start)..line_end(text, span.end)));
        return;
    };
    if let Some(header) = table.span().filter(|_| !table.is_implicit() && !table.is_dotted()) {
        let (start, newline) = (line_start(header.start), newline(text));
        let blank = if text[..start].ends_with(&newline.repeat(2)) { newline.len() } else { 0 };
        cuts.push(start - blank..line_end(text, header.start));
    }
    table.iter().for_each(|(_, child)| lines_of(child, text, cuts));
}

/// The places of the values that are written directly in `table`.
fn pairs(table: &dyn TableLike) -> Vec<Range<usize>> {
    table.get_values().into_iter().filter_map(|(_, value)| value.span()).collect()
}

fn pair(keys: &[String], value: &Value) -> Option<String> {
    Some(format!("{} = {}", dotted(keys), value.serialize(ValueSerializer::new()).ok()?))
}

fn dotted(keys: &[String]) -> String {
    keys.iter().map(|key| Key::new(key).to_string()).collect::<Vec<_>>().join(".")
}

fn line_end(text: &str, offset: usize) -> usize {
    text[offset..].find('\n').map_or(text.len(), |end| offset + end + 1)
}

/// The line break that `text` lacks at its end.
fn gap(text: &str) -> &'static str {
    if text.is_empty() || text.ends_with('\n') { "" } else { newline(text) }
}

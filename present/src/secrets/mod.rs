//! Masks keys, tokens and passwords in text that is about to leave the archive.
//!
//! A secret is known by its own shape ([`shapes`]) or by the name that it is assigned to ([`named`]).

mod finding;
mod named;
mod shapes;
#[cfg(test)]
mod tests;

use std::borrow::Cow;

use annals_model::content::{Block, Change};
use serde::Serialize;
use serde_json::Value;

pub use self::finding::{Finding, Kind, Likelihood};

/// What stands in a secret's place.
pub const MASK: &str = "[masked]";

/// The secrets in `text`, in order. No two overlap.
pub fn find(text: &str) -> impl Iterator<Item = Finding<'_>> {
    let shaped = shapes::find(text).into_iter().map(|range| (range, Likelihood::High));
    let named = named::find(text).into_iter().map(|range| (range, Likelihood::Medium));
    let mut places: Vec<_> = shaped.chain(named).collect();
    places.sort_by_key(|(range, _)| range.start);
    places.dedup_by(|(next, _), (first, _)| {
        let overlaps = next.start < first.end;
        if overlaps {
            first.end = first.end.max(next.end);
        }
        overlaps
    });
    places.into_iter().map(|(range, likelihood)| Finding {
        secret: &text[range.clone()],
        range,
        kind: Kind::Token,
        likelihood,
    })
}

/// The secrets in a block's texts, diffs and tool input, where the name of a field counts.
pub fn find_in_block(block: &Block) -> impl Iterator<Item = Finding<'_>> {
    let mut found = Vec::new();
    let mut changes: &[Change] = &[];
    match block {
        Block::Text { text } | Block::Reasoning { text } => found.extend(find(text)),
        Block::ToolCall(call) => {
            find_in_field("", &call.input, &mut found);
            changes = &call.changes;
        }
        Block::ToolResult(result) => {
            found.extend(find(&result.text));
            changes = &result.changes;
        }
        Block::Image(image) => found.extend(image.reference.iter().flat_map(|url| find(url))),
    }
    found.extend(changes.iter().flat_map(|change| &change.diff).flat_map(|diff| find(diff)));
    found.into_iter()
}

fn find_in_field<'a>(name: &str, value: &'a Value, found: &mut Vec<Finding<'a>>) {
    match value {
        Value::String(text) if named::is_secret_field(name, text) => found.push(Finding {
            secret: text,
            range: 0..text.len(),
            kind: Kind::Password,
            likelihood: Likelihood::Medium,
        }),
        Value::String(text) => found.extend(find(text)),
        Value::Array(items) => items.iter().for_each(|item| find_in_field(name, item, found)),
        Value::Object(fields) => fields.iter().for_each(|(name, value)| find_in_field(name, value, found)),
        Value::Null | Value::Bool(_) | Value::Number(_) => {}
    }
}

/// Masks any number of texts and values, and counts the places that it masked.
#[derive(Debug, Default)]
pub struct Masker {
    count: usize,
}

impl Masker {
    pub fn count(&self) -> usize {
        self.count
    }

    pub fn text<'a>(&mut self, text: &'a str) -> Cow<'a, str> {
        let mut secrets = shapes::find(text);
        secrets.extend(named::find(text));
        if secrets.is_empty() {
            return Cow::Borrowed(text);
        }
        secrets.sort_by_key(|secret| secret.start);
        let mut masked = String::with_capacity(text.len());
        let mut done = 0;
        for secret in secrets {
            if secret.start >= done {
                masked.extend([&text[done..secret.start], MASK]);
                self.count += 1;
            }
            done = done.max(secret.end);
        }
        masked.push_str(&text[done..]);
        Cow::Owned(masked)
    }

    pub fn string(&mut self, text: &mut String) {
        if let Cow::Owned(masked) = self.text(text) {
            *text = masked;
        }
    }

    /// Any serialisable value as JSON, with every field masked.
    pub fn serialize(&mut self, value: &impl Serialize) -> serde_json::Result<Value> {
        let mut value = serde_json::to_value(value)?;
        self.value(&mut value);
        Ok(value)
    }

    /// Masks every string and key, and the whole of a string that a secret's name holds.
    pub fn value(&mut self, value: &mut Value) {
        self.field("", value);
    }

    pub fn block(&mut self, block: &mut Block) {
        match block {
            Block::Text { text } | Block::Reasoning { text } => self.string(text),
            Block::ToolCall(call) => {
                [&mut call.id, &mut call.name].into_iter().for_each(|text| self.string(text));
                self.value(&mut call.input);
                self.changes(&mut call.changes);
            }
            Block::ToolResult(result) => {
                let texts = [&mut result.id, &mut result.text].into_iter().chain(&mut result.status);
                texts.chain(&mut result.commits).for_each(|text| self.string(text));
                self.changes(&mut result.changes);
            }
            Block::Image(image) => {
                let data = image.data.as_mut().filter(|data| !is_base64(data));
                let texts = [Some(&mut image.media_type), image.reference.as_mut(), data];
                texts.into_iter().flatten().for_each(|text| self.string(text));
            }
        }
    }

    fn changes(&mut self, changes: &mut [Change]) {
        for Change { path, diff } in changes {
            diff.iter_mut().chain([path]).for_each(|text| self.string(text));
        }
    }

    fn field(&mut self, name: &str, value: &mut Value) {
        match value {
            Value::String(text) if named::is_secret_field(name, text) => {
                MASK.clone_into(text);
                self.count += 1;
            }
            Value::String(text) => self.string(text),
            Value::Array(items) => items.iter_mut().for_each(|item| self.field(name, item)),
            Value::Object(fields) => {
                let is_image = fields.get("type").is_some_and(|kind| kind == "image");
                // Lists of variables and headers are often pairs of `name` and `value`.
                let label =
                    ["name", "key"].iter().find_map(|key| fields.get(*key)?.as_str()).map(str::to_owned);
                for (mut key, mut value) in std::mem::take(fields) {
                    // An image's bytes can spell a key by chance, and masking would break it.
                    if !(is_image && key == "data" && value.as_str().is_some_and(is_base64)) {
                        self.field(label.as_ref().filter(|_| key == "value").unwrap_or(&key), &mut value);
                    }
                    self.string(&mut key);
                    if fields.contains_key(&key) {
                        key = format!("{key} {}", fields.len());
                    }
                    fields.insert(key, value);
                }
            }
            Value::Null | Value::Bool(_) | Value::Number(_) => {}
        }
    }
}

pub(crate) fn is_base64(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"+/=\r\n".contains(&byte))
}

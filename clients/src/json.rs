//! Helpers for reading the clients' JSON with typed serde.

use std::ops::Range;

use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

/// Reads a value that was left raw, or gives `None` if it has another shape.
pub(crate) fn read<'a, T: Deserialize<'a>>(raw: &'a RawValue) -> Option<T> {
    serde_json::from_str(raw.get()).ok()
}

/// A file with one of the `records` on each line.
#[cfg(test)]
pub(crate) fn lines(records: impl IntoIterator<Item = Value>) -> String {
    records.into_iter().map(|record| format!("{record}\n")).collect()
}

/// The place of `part` in the `document` from which it was borrowed.
pub(crate) fn place(document: &str, part: &RawValue) -> Range<usize> {
    let start = part.get().as_ptr().addr() - document.as_ptr().addr();
    start..start + part.get().len()
}

/// The places of `parts`, which were borrowed from the `document`.
pub(crate) fn places<'a>(document: &str, parts: impl IntoIterator<Item = &'a RawValue>) -> Vec<Range<usize>> {
    parts.into_iter().map(|part| place(document, part)).collect()
}

/// A call's input, which was written as text. One that is no JSON stays text.
pub(crate) fn arguments(text: &str) -> Value {
    serde_json::from_str(text).unwrap_or_else(|_| text.into())
}

/// The whole of a value. One that is nested too deeply for serde_json stays text.
pub(crate) fn whole(raw: &RawValue) -> Value {
    read(raw).unwrap_or_else(|| raw.get().into())
}

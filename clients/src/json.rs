//! Helpers for reading the clients' JSON with typed serde.

use std::ops::Range;

use serde::Deserialize;
use serde_json::value::RawValue;

/// Reads a value that was left raw, or gives `None` if it has another shape.
pub(crate) fn read<'a, T: Deserialize<'a>>(raw: &'a RawValue) -> Option<T> {
    serde_json::from_str(raw.get()).ok()
}

/// The place of `part` in the `document` from which it was borrowed.
pub(crate) fn place(document: &str, part: &RawValue) -> Range<usize> {
    let start = part.get().as_ptr().addr() - document.as_ptr().addr();
    start..start + part.get().len()
}

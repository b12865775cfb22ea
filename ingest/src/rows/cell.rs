//! Turns an SQLite value into a journal's JSON and back, with its type and every byte kept.

use std::io::{self, Write};

use annals_clients::rows::Cell;
use base64::prelude::{BASE64_STANDARD, Engine};
use rusqlite::types::ValueRef;
use serde::de::IgnoredAny;

/// Passes the original value to `bind`.
pub(super) fn bind<T>(cell: Cell<'_>, bind: impl FnOnce(ValueRef<'_>) -> T) -> Option<T> {
    let (text, bytes) = (cell.encoded(), cell.bytes());
    let value = match &bytes {
        Some(bytes) if text.starts_with("[\"blob") => ValueRef::Blob(bytes),
        Some(bytes) => ValueRef::Text(bytes),
        None => text.parse().map(ValueRef::Integer).or_else(|_| text.parse().map(ValueRef::Real)).ok()?,
    };
    Some(bind(value))
}

pub(super) fn write(value: ValueRef<'_>, out: &mut Vec<u8>) -> io::Result<()> {
    match value {
        ValueRef::Null => out.write_all(b"null"),
        ValueRef::Integer(number) => Ok(serde_json::to_writer(out, &number)?),
        ValueRef::Real(number) if number.is_infinite() => write!(out, "{}e999", number.signum()),
        ValueRef::Real(number) => Ok(serde_json::to_writer(out, &number)?),
        ValueRef::Text(bytes) => match simdutf8::basic::from_utf8(bytes) {
            Ok(text) => write_text(text, out),
            Err(_) => write!(out, "[\"text64\",\"{}\"]", BASE64_STANDARD.encode(bytes)),
        },
        ValueRef::Blob(bytes) => match simdutf8::basic::from_utf8(bytes) {
            Ok(text) => {
                out.write_all(b"[\"blob\",")?;
                write_text(text, out)?;
                out.write_all(b"]")
            }
            Err(_) => write!(out, "[\"blob64\",\"{}\"]", BASE64_STANDARD.encode(bytes)),
        },
    }
}

/// A JSON object goes in as it is, so that parsers read it in place.
fn write_text(text: &str, out: &mut Vec<u8>) -> io::Result<()> {
    let is_object = text.starts_with('{')
        && text.ends_with('}')
        && memchr::memchr(b'\n', text.as_bytes()).is_none()
        && serde_json::from_str::<IgnoredAny>(text).is_ok();
    if is_object { out.write_all(text.as_bytes()) } else { Ok(serde_json::to_writer(out, text)?) }
}

//! Turns an SQLite value into a journal's JSON and back, with its type and every byte kept.

use std::io::{self, Write};

use annals_clients::rows::Cell;
use base64::prelude::{BASE64_STANDARD, Engine};
use rusqlite::types::ValueRef;
use serde::de::IgnoredAny;

/// Passes the original value to `bind`.
pub(super) fn bind<T>(cell: Cell<'_>, bind: impl FnOnce(ValueRef<'_>) -> T) -> Option<T> {
    let (text, bytes) = (cell.encoded(), cell.bytes());
    let compressed;
    let value = match &bytes {
        Some(bytes) if text.starts_with("[\"zstd") => {
            compressed = zstd::bulk::compress(bytes, 0).ok()?;
            ValueRef::Blob(&compressed)
        }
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
        ValueRef::Blob(bytes) => write_tagged("blob", bytes, out),
    }
}

/// Writes what a zstd blob expands to.
pub(super) fn write_expanded(bytes: &[u8], out: &mut Vec<u8>) -> io::Result<()> {
    write_tagged("zstd", bytes, out)
}

fn write_tagged(tag: &str, bytes: &[u8], out: &mut Vec<u8>) -> io::Result<()> {
    let Ok(text) = simdutf8::basic::from_utf8(bytes) else {
        return write!(out, "[\"{tag}64\",\"{}\"]", BASE64_STANDARD.encode(bytes));
    };
    write!(out, "[\"{tag}\",")?;
    write_text(text, out)?;
    out.write_all(b"]")
}

/// A JSON object goes in as it is, so that parsers read it in place.
fn write_text(text: &str, out: &mut Vec<u8>) -> io::Result<()> {
    let is_object = text.starts_with('{')
        && text.ends_with('}')
        && memchr::memchr(b'\n', text.as_bytes()).is_none()
        && serde_json::from_str::<IgnoredAny>(text).is_ok();
    if is_object { out.write_all(text.as_bytes()) } else { Ok(serde_json::to_writer(out, text)?) }
}

//! One SQLite value as JSON, with its type and every byte kept.

use std::borrow::Cow;
use std::io::{self, Write};

use base64::prelude::{BASE64_STANDARD, Engine};
use rusqlite::types::ValueRef;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::value::RawValue;

use crate::json;
use crate::kit::Damage;
use crate::text;

/// A column's value as the journal holds it.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(transparent)]
pub(crate) struct Cell<'a>(#[serde(borrow)] &'a RawValue);

impl<'a> Cell<'a> {
    /// The bytes of a text or blob.
    pub(crate) fn bytes(self) -> Option<Cow<'a, [u8]>> {
        match self.0.get().as_bytes().first()? {
            b'{' => Some(Cow::Borrowed(self.0.get().as_bytes())),
            b'"' => json::read::<String>(self.0).map(|text| text.into_bytes().into()),
            _ => match json::read::<(&str, &RawValue)>(self.0)? {
                ("blob", inner) if !inner.get().starts_with('[') => Self(inner).bytes(),
                ("blob64" | "text64", inner) => {
                    BASE64_STANDARD.decode(json::read::<&str>(inner)?).ok().map(Cow::Owned)
                }
                _ => None,
            },
        }
    }

    /// The JSON document in a text or blob, ready to be parsed.
    pub(crate) fn json(self) -> Result<Cow<'a, str>, Damage> {
        if self.0.get().starts_with('{') {
            return Ok(Cow::Borrowed(self.0.get()));
        }
        let bytes = self.bytes().ok_or_else(|| Damage("a column holds no text".to_owned()))?;
        Ok(Cow::Owned(text::json(&bytes)?.into_owned()))
    }

    /// Passes the original value to `bind`.
    pub(super) fn bind<T>(self, bind: impl FnOnce(ValueRef<'_>) -> T) -> Option<T> {
        let (text, bytes) = (self.0.get(), self.bytes());
        let value = match &bytes {
            Some(bytes) if text.starts_with("[\"blob") => ValueRef::Blob(bytes),
            Some(bytes) => ValueRef::Text(bytes),
            None => text.parse().map(ValueRef::Integer).or_else(|_| text.parse().map(ValueRef::Real)).ok()?,
        };
        Some(bind(value))
    }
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

//! One SQLite value as JSON, with its type and every byte kept.

use std::borrow::Cow;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::Deserialize;
use serde_json::value::RawValue;

use crate::json;
use crate::kit::Damage;
use crate::text;

/// A column's value as the journal holds it.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(transparent)]
pub struct Cell<'a>(#[serde(borrow)] &'a RawValue);

impl<'a> Cell<'a> {
    /// The bytes of a text or blob. Those of a compressed one are expanded.
    pub fn bytes(self) -> Option<Cow<'a, [u8]>> {
        match self.0.get().as_bytes().first()? {
            b'{' => Some(Cow::Borrowed(self.0.get().as_bytes())),
            b'"' => json::read::<String>(self.0).map(|text| text.into_bytes().into()),
            _ => match json::read::<(&str, &RawValue)>(self.0)? {
                ("blob" | "zstd", inner) if !inner.get().starts_with('[') => Self(inner).bytes(),
                ("blob64" | "text64" | "zstd64", inner) => {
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
        match self.bytes().ok_or_else(|| Damage("a column holds no text".to_owned()))? {
            Cow::Borrowed(bytes) => text::json(bytes),
            Cow::Owned(bytes) => Ok(Cow::Owned(text::json(&bytes)?.into_owned())),
        }
    }

    /// The JSON that stands for the value in the journal.
    pub fn encoded(self) -> &'a str {
        self.0.get()
    }
}

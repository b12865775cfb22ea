//! What both kinds of vocabulary are made of.

use std::fmt;

use serde::de::{Error as _, Visitor};
use serde::{Deserialize, Deserializer};
use xxhash_rust::xxh3::xxh3_64;

/// A piece of a word, by its hash.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Piece(u64);

#[derive(Clone, Copy)]
pub(crate) struct Marks {
    pub start: u32,
    pub end: u32,
    pub unknown: u32,
}

impl Piece {
    pub(super) fn of(text: &str) -> Self {
        Self(xxh3_64(text.as_bytes()))
    }
}

impl Marks {
    pub(super) fn find(
        [start, end, unknown]: [&str; 3],
        token: impl Fn(Piece) -> Option<u32>,
    ) -> serde_json::Result<Self> {
        let find = |name: &str| {
            token(Piece::of(name))
                .ok_or_else(|| serde_json::Error::custom(format!("it has no token `{name}`")))
        };
        Ok(Self { start: find(start)?, end: find(end)?, unknown: find(unknown)? })
    }
}

impl<'de> Deserialize<'de> for Piece {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        struct Hashing;

        impl Visitor<'_> for Hashing {
            type Value = Piece;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("a piece of a word")
            }

            fn visit_str<E>(self, text: &str) -> Result<Piece, E> {
                Ok(Piece::of(text))
            }
        }
        from.deserialize_str(Hashing)
    }
}

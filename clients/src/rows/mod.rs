//! Which rows of an SQLite database are history, and how a parser reads the journal that they are archived as.
//!
//! The journal only grows, and its last line for each key is that row's current state. The format is
//! described in `docs/clients/databases.md`.

mod cell;
mod row;
mod versions;

use std::borrow::Cow;

pub use self::cell::Cell;
pub(crate) use self::row::Row;
pub(crate) use self::versions::{Version, Versions, mark_draft, message_turns};

/// Which rows of a database are history. Nothing else is read.
#[derive(Debug)]
pub struct Selection {
    pub tables: &'static [Table],
}

/// A history table. A database need not have it.
#[derive(Debug)]
pub struct Table {
    pub name: &'static str,
    /// The columns that tell its rows apart.
    pub key: &'static [&'static str],
    pub owner: Owner,
    /// An SQL condition that picks the history rows.
    pub filter: &'static str,
    /// Columns that stay out. They must allow NULL.
    pub omit: &'static [&'static str],
    /// Takes the secrets out of each text or blob.
    pub scrub: fn(&[u8]) -> Cow<'_, [u8]>,
}

/// What names a row's session. It joins the key, so that a deletion marker has it too.
#[derive(Debug)]
pub enum Owner {
    /// The key or the database's path says.
    Implied,
    Column(&'static str),
    /// A column of another table, which refers to this one's key. A row is written once for each owner.
    Referrer {
        table: &'static str,
        column: &'static str,
    },
}

impl Table {
    /// Every row and column of a table.
    pub const fn new(name: &'static str, key: &'static [&'static str], owner: Owner) -> Self {
        Self { name, key, owner, filter: "1", omit: &[], scrub: |bytes| Cow::Borrowed(bytes) }
    }
}

/// Why a file that may lie beside a database is not archived itself.
pub(crate) fn skip(path: &str) -> crate::Skip {
    match path.rsplit_once('-') {
        Some((_, "wal" | "shm" | "journal")) => {
            crate::Skip("part of a database, whose history rows are archived")
        }
        _ => crate::Skip::UNKNOWN,
    }
}

//! SQLite databases, archived as a journal of their history rows.
//!
//! The journal only grows, and its last line for each key is that row's current state. The format is
//! described in `docs/clients/databases.md`.

mod capture;
mod cell;
mod index;
mod line;
mod presence;
mod restore;
mod row;
mod snapshot;
#[cfg(test)]
pub(crate) mod tests;
mod versions;

use std::borrow::Cow;
use std::io;

pub use self::capture::changes;
pub(crate) use self::cell::Cell;
pub use self::presence::holds;
pub use self::restore::restore;
pub(crate) use self::row::Row;
pub use self::snapshot::companions;
pub(crate) use self::versions::{Version, Versions, mark_draft, message_turns};

/// Which rows of a database are history. Nothing else is read.
#[derive(Debug)]
pub struct Selection {
    pub(crate) tables: &'static [Table],
}

/// A history table. A database need not have it.
#[derive(Debug)]
pub(crate) struct Table {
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
pub(crate) enum Owner {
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
    pub(crate) const fn new(name: &'static str, key: &'static [&'static str], owner: Owner) -> Self {
        Self { name, key, owner, filter: "1", omit: &[], scrub: |bytes| Cow::Borrowed(bytes) }
    }
}

/// Why a database could not be captured or restored. The caller adds the path.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error("SQLite: {0}")]
    Sqlite(#[from] rusqlite::Error),
    #[error("the database kept changing while it was read; try again, or close the client first")]
    Unsteady,
    #[error("the archived rows are damaged: {0}")]
    Journal(&'static str),
}

/// A table's or column's name as SQL.
fn quoted(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}

fn columns_of(connection: &rusqlite::Connection, table: &str) -> rusqlite::Result<Vec<String>> {
    connection
        .prepare("SELECT name FROM pragma_table_info(?1)")?
        .query_map([table], |row| row.get(0))?
        .collect()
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

//! How a parser reads the journal that a database's history rows are archived as.
//!
//! The journal only grows, and its last line for each key is that row's current state. The format is
//! described in `docs/clients/databases.md`.

mod cell;
pub(crate) mod list;
mod row;
mod versions;

pub use self::cell::Cell;
pub(crate) use self::row::Row;
pub(crate) use self::versions::{Version, Versions, mark_draft, message_turns};
pub use crate::kit::tables::{Owner, Selection, Table};

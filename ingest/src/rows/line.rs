//! The three kinds of line in a journal. Each opens with its *subject*: the table, and for a row its key.

use std::io::{self, BufRead};
use std::sync::LazyLock;

use memchr::memmem::Finder;
use serde::Deserialize;

use super::error::Error;

/// The table that the line with a database's setup names.
pub(super) const SETUP: &str = "sqlite_schema";
pub(super) const SCHEMA: &[u8] = b",\"schema\":";
pub(super) const ROW: &[u8] = b",\"row\":{";
pub(super) const DELETED: &[u8] = b",\"deleted\":true}\n";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    Schema,
    Row,
    Deletion,
}

/// A line's kind and subject, found without parsing it: no JSON string can hold the marks' bare quotes.
pub(super) fn subject(line: &[u8]) -> Option<(Kind, &[u8])> {
    static FINDERS: LazyLock<[(Kind, Finder<'static>); 2]> =
        LazyLock::new(|| [(Kind::Row, Finder::new(ROW)), (Kind::Schema, Finder::new(SCHEMA))]);
    line.starts_with(b"{").then_some(())?;
    let found = FINDERS.iter().find_map(|(kind, finder)| Some((*kind, &line[..finder.find(line)?])));
    found.or_else(|| Some((Kind::Deletion, line.strip_suffix(DELETED)?)))
}

pub(super) fn parse<'a, T: Deserialize<'a>>(line: &'a [u8]) -> Result<T, Error> {
    serde_json::from_slice(line).map_err(|_| Error::Journal("a line is not valid JSON"))
}

/// Calls `visit` with each line and its newline. Erasure may have put spaces before it.
pub(super) fn each<E: From<io::Error>>(
    journal: &mut dyn BufRead,
    mut visit: impl FnMut(&[u8]) -> Result<(), E>,
) -> Result<(), E> {
    let mut line = Vec::new();
    while journal.read_until(b'\n', &mut line)? > 0 {
        visit(line.trim_ascii_start())?;
        line.clear();
    }
    Ok(())
}

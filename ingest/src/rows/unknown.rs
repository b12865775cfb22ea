//! Finds what a database holds that is neither history nor known to be something else.

use std::path::Path;

use annals_clients::rows::{Selection, Table};
use rusqlite::Connection;

use super::error::Error;
use super::snapshot::Snapshot;
use super::sql::{columns_of, quoted};

/// No more kinds of key are looked for than this.
const MAX_KINDS: usize = 32;

/// Names the unknown tables that have rows, and the unknown kinds of key. No value is read.
pub fn unknown(database: &Path, selection: &Selection) -> Result<Vec<String>, Error> {
    let Snapshot { connection, .. } = &Snapshot::open(database)?;
    let mut names =
        connection.prepare("SELECT name FROM sqlite_schema WHERE type = 'table' ORDER BY name")?;
    let mut found = Vec::new();
    for name in names.query_map([], |row| row.get::<_, String>(0))? {
        let name = name?;
        match selection.tables.iter().find(|table| table.name == name) {
            Some(table) => found.extend(keys(connection, table, selection.known)?),
            None if selection.known.iter().chain([&"sqlite_"]).any(|it| name.starts_with(it)) => {}
            None => {
                // A virtual table cannot be asked without its module.
                let rows = connection.prepare(&format!("SELECT 1 FROM {}", quoted(&name)));
                let has_rows = rows.and_then(|mut rows| rows.exists([])).unwrap_or(true);
                found.extend(has_rows.then(|| format!("the table {name}")));
            }
        }
    }
    Ok(found)
}

/// Leaps through the index from one kind of key to the next, so that the number of rows does not matter.
fn keys(connection: &Connection, table: &Table, known: &[&str]) -> Result<Vec<String>, Error> {
    let mut found = Vec::new();
    if table.watched.is_empty() || !columns_of(connection, table.name)?.iter().any(|name| name == "key") {
        return Ok(found);
    }
    let mut next =
        connection.prepare(&format!("SELECT min(key) FROM {} WHERE key > ?1", quoted(table.name)))?;
    for start in table.watched {
        let mut after = (*start).to_owned();
        while found.len() < MAX_KINDS
            && let Ok(Some(key)) = next.query_row([&after], |row| row.get::<_, Option<String>>(0))
            && key.starts_with(start)
        {
            let kind = known.iter().copied().find(|it| key.starts_with(it)).unwrap_or_else(|| {
                let mut parts = key.split_inclusive(|it: char| !it.is_ascii_alphabetic() && it != '.');
                let kind = parts.next().unwrap_or(&key);
                found.push(format!("the keys {kind}* of {}", table.name));
                kind
            });
            after = format!("{kind}{}", char::MAX).max(key.clone());
        }
    }
    Ok(found)
}

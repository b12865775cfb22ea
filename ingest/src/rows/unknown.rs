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
    let (name, filter) = (quoted(table.name), table.filter);
    let mut history = connection.prepare(&format!("SELECT 1 FROM {name} WHERE key = ?1 AND ({filter})"))?;
    for start in table.watched {
        let mut after = (*start).to_owned();
        while let Ok(Some(key)) = next.query_row([&after], |row| row.get::<_, Option<String>>(0))
            && key.starts_with(start)
        {
            let mut leap = known.iter().copied().find(|it| key.starts_with(it));
            if leap.is_none() && !history.exists([&key])? {
                if found.len() == MAX_KINDS {
                    found.push(format!("more keys of {name}", name = table.name));
                    return Ok(found);
                }
                let kind = kind(&key);
                let mention = format!("the keys {kind}* of {}", table.name);
                if !found.contains(&mention) {
                    found.push(mention);
                }
                // Other kinds may start with a whole key, with nothing, or with what precedes an id.
                leap = Some(kind).filter(|it| it.ends_with(|end: char| !end.is_alphanumeric() && end != '.'));
            }
            after = leap.map(|kind| format!("{kind}{}", char::MAX)).unwrap_or_default().max(key.clone());
        }
    }
    Ok(found)
}

/// The words that start a key, up to an id or to a mark other than a dot.
fn kind(key: &str) -> &str {
    let is_mark = |it: char| !it.is_ascii_alphanumeric();
    let mut end = 0;
    for part in key.split_inclusive(is_mark) {
        let word = part.trim_end_matches(is_mark);
        let is_hex = word.len() >= 8 && word.bytes().all(|it| it.is_ascii_hexdigit());
        let digits = word.bytes().filter(u8::is_ascii_digit).count();
        if is_hex || digits > 2 || word.starts_with(|it: char| it.is_ascii_digit()) {
            break;
        }
        end += part.len();
        if !part.ends_with('.') {
            break;
        }
    }
    &key[..end]
}

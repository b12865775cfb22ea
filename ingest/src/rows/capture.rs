//! Finds the lines that bring a journal up to date with its database.

use std::collections::BTreeMap;
use std::io::{self, BufRead, Write};
use std::path::Path;
use std::time::Duration;

use annals_clients::rows::{Owner, Selection, Table};
use rusqlite::types::ValueRef;
use rusqlite::{Connection, ErrorCode, OptionalExtension};

use super::error::Error;
use super::expander::Expander;
use super::index::Index;
use super::snapshot::Snapshot;
use super::sql::{columns_of, quoted};
use super::{cell, line};
use crate::redaction::Redactions;

/// How many bytes of new lines wait for the proof that their snapshot still holds.
const BATCH: usize = 1 << 20;
/// The pauses, in milliseconds, between tries at a database that a client is opening, closing or locking.
const PAUSES: [u64; 10] = [2, 5, 10, 20, 50, 100, 200, 400, 800, 1600];

/// Reads `journal` to its end, then calls `line` with each line to append to it, newline included.
///
/// Afterwards the journal describes one committed state of the database. After an error it may describe a
/// mix of two, each line being true, and the next call mends that.
pub fn changes(
    database: &Path,
    selection: &Selection,
    journal: &mut dyn BufRead,
    line: &mut dyn FnMut(&[u8]) -> io::Result<()>,
) -> Result<(), Error> {
    redacted_changes(database, selection, &Redactions::default(), journal, line)
}

/// Like [`changes`]. A row is redacted before it is compared, or it would differ from its line every time.
pub fn redacted_changes(
    database: &Path,
    selection: &Selection,
    redactions: &Redactions,
    journal: &mut dyn BufRead,
    line: &mut dyn FnMut(&[u8]) -> io::Result<()>,
) -> Result<(), Error> {
    let mut index = Index::new();
    line::each(journal, |line| index.add(line))?;
    let mut pauses = PAUSES.into_iter();
    while let Err(error) = scan(database, selection, redactions, &mut index, line) {
        match pauses.next() {
            Some(pause) if may_pass(&error) => std::thread::sleep(Duration::from_millis(pause)),
            _ => return Err(error),
        }
    }
    Ok(index.deletions(line)?)
}

fn may_pass(error: &Error) -> bool {
    use ErrorCode::{CannotOpen, DatabaseBusy, FileLockingProtocolFailed, ReadOnly};
    match error {
        Error::Sqlite(error) => {
            matches!(
                error.sqlite_error_code(),
                Some(CannotOpen | DatabaseBusy | FileLockingProtocolFailed | ReadOnly)
            )
        }
        other => matches!(other, Error::Unsteady),
    }
}

fn scan(
    database: &Path,
    selection: &Selection,
    redactions: &Redactions,
    index: &mut Index,
    emit: &mut dyn FnMut(&[u8]) -> io::Result<()>,
) -> Result<(), Error> {
    let snapshot = Snapshot::open(database)?;
    index.start_scan();
    let mut batch = Vec::new();
    let mut release = |batch: &mut Vec<u8>, index: &mut Index| {
        snapshot.check()?;
        line::each(&mut batch.as_slice(), |line| emit(line).and_then(|()| index.add(line)))?;
        batch.clear();
        Ok(())
    };
    let mut visit = |line: &mut [u8]| {
        redactions.apply(line);
        if !index.meet(line) {
            batch.extend_from_slice(line);
        }
        if batch.len() < BATCH { Ok(()) } else { release(&mut batch, index) }
    };
    let (connection, expander) = (&snapshot.connection, &mut Expander::new(database));
    let outcome = setup_line(connection, selection, expander, &mut visit).and_then(|()| {
        selection.tables.iter().try_for_each(|table| table_lines(connection, table, expander, &mut visit))
    });
    // Pages that changed under the reader look like damage, so the change is the error to report.
    snapshot.check().and(outcome)?;
    release(&mut batch, index)
}

/// Passes on one line whose schema is a small journal itself: of the setup's rows, and the other tables' and the
/// indexes' schemas. So it is replaced as a whole, and no parser takes it for history.
fn setup_line(
    connection: &Connection,
    selection: &Selection,
    expander: &mut Expander,
    visit: &mut dyn FnMut(&mut [u8]) -> Result<(), Error>,
) -> Result<(), Error> {
    let mut lines = Vec::new();
    for table in selection.setup {
        table_lines(connection, table, expander, &mut |line| Ok(lines.write_all(line)?))?;
    }
    if lines.is_empty() {
        return Ok(());
    }
    let mut others = connection.prepare(
        "SELECT name, sql FROM sqlite_schema WHERE type IN ('table', 'index') AND name NOT GLOB 'sqlite_*' ORDER BY name",
    )?;
    for other in others.query_map([], |row| Ok((row.get::<_, String>(0)?, row.get::<_, String>(1)?)))? {
        let (name, schema) = other?;
        if selection.tables.iter().chain(selection.setup).all(|table| table.name != name) {
            lines.extend(schema_line(&name, &schema));
        }
    }
    visit(&mut schema_line(line::SETUP, &String::from_utf8_lossy(&lines)))
}

fn schema_line(table: &str, schema: &str) -> Vec<u8> {
    [b"{\"table\":", json_string(table).as_bytes(), line::SCHEMA, json_string(schema).as_bytes(), b"}\n"]
        .concat()
}

/// Passes on the table's schema line, then a line for each row in key order.
fn table_lines(
    connection: &Connection,
    table: &Table,
    expander: &mut Expander,
    visit: &mut dyn FnMut(&mut [u8]) -> Result<(), Error>,
) -> Result<(), Error> {
    let Some(schema) = schema_of(connection, table.name)? else { return Ok(()) };
    let opening = format!("{{\"table\":{}", json_string(table.name)).into_bytes();
    visit(&mut schema_line(table.name, &schema))?;

    let Some(Query { sql, key, columns }) = Query::new(connection, table)? else { return Ok(()) };
    let mut statement = connection.prepare(&sql)?;
    let labels: Vec<_> = statement.column_names().map(|name| json_string(name) + ":").collect();
    let compressed: Vec<_> = statement.column_names().map(|name| table.compressed.contains(&name)).collect();
    let mut rows = statement.query([])?;
    let mut line = Vec::new();
    let mut write = |values: &[ValueRef<'_>]| {
        line.clone_from(&opening);
        for (start, places) in [(&b",\"key\":{"[..], 0..key), (line::ROW, key..key + columns)] {
            line.write_all(start)?;
            for at in places.filter(|at| values[*at] != ValueRef::Null) {
                line.write_all(labels[at].as_bytes())?;
                let blob = values[at].as_blob().ok().filter(|_| compressed[at]);
                match blob.and_then(|blob| expander.expand(blob)) {
                    Some(expanded) => cell::write_expanded(&(table.scrub)(expanded), &mut line)?,
                    None => write_scrubbed(table, values[at], &mut line)?,
                }
                line.push(b',');
            }
            line.pop_if(|last| *last == b',');
            line.push(b'}');
        }
        line.write_all(b"}\n")?;
        visit(&mut line)
    };
    let mut split_off = BTreeMap::new();
    while let Some(row) = rows.next()? {
        let values = (0..key + columns).map(|at| row.get_ref(at)).collect::<Result<Vec<_>, _>>()?;
        match (table.split, &values[..]) {
            (None, _) => write(&values)?,
            (Some(split), [ValueRef::Text(key), _, value]) => {
                let (key, value) = (String::from_utf8_lossy(key), value.as_bytes().unwrap_or_default());
                split_off.append(&mut split(&key, value));
            }
            // A row that cannot be split could not be forgotten.
            (Some(_), _) => {}
        }
    }
    if let Some(derived) = table.derived.filter(|_| (key, columns) == (1, 2)) {
        let mut statement = connection.prepare(derived)?;
        let mut rows = statement.query([])?;
        while let Some(row) = rows.next()? {
            write(&[row.get_ref(0)?, row.get_ref(0)?, row.get_ref(1)?])?;
        }
    }
    split_off.iter().try_for_each(|(key, value)| write(&[key, key, value].map(|it| it.as_str().into())))
}

fn write_scrubbed(table: &Table, value: ValueRef<'_>, out: &mut Vec<u8>) -> io::Result<()> {
    match value {
        ValueRef::Text(bytes) => cell::write(ValueRef::Text(&(table.scrub)(bytes)), out),
        ValueRef::Blob(bytes) => cell::write(ValueRef::Blob(&(table.scrub)(bytes)), out),
        number => cell::write(number, out),
    }
}

/// Selects a table's `key` columns, followed by all `columns` that are kept.
struct Query {
    sql: String,
    key: usize,
    columns: usize,
}

impl Query {
    fn new(connection: &Connection, table: &Table) -> Result<Option<Self>, Error> {
        let mut columns = columns_of(connection, table.name)?;
        columns.retain(|name| !table.omit.contains(&name.as_str()));
        let has = |wanted: &&str| columns.iter().any(|name| name == wanted);
        let columns: Vec<_> = columns.iter().map(|name| quoted(name)).collect();
        // A version with other keys is still archived: its rows are told apart by all that they hold.
        let mut key: Vec<_> = if table.key.iter().all(has) {
            table.key.iter().map(|name| quoted(name)).collect()
        } else {
            columns.clone()
        };
        let (mut from, mut order) = (quoted(table.name), key.join(","));
        match table.owner {
            Owner::Column(column) if has(&column) => key.push(quoted(column)),
            Owner::Referrer { table: other, column } => {
                if schema_of(connection, other)?.is_none() {
                    return Ok(None);
                }
                // `CROSS` keeps the table in key order, so that its rows need no sorting.
                from +=
                    &format!(" CROSS JOIN (SELECT DISTINCT {order}, {column} FROM {other}) USING ({order})");
                key.push(quoted(column));
                order = key.join(",");
            }
            Owner::Column(_) | Owner::Implied => {}
        }
        let computed = table.computed.iter().map(|(name, sql)| format!("{sql} AS {name}"));
        key.extend(computed.filter(|it| connection.prepare(&format!("SELECT {it} FROM {from}")).is_ok()));
        let order = table.order.unwrap_or(&order);
        let (selected, filter) = ([&key[..], &columns].concat().join(","), table.filter);
        let sql = format!("SELECT {selected} FROM {from} WHERE {filter} ORDER BY {order}");
        Ok(Some(Self { sql, key: key.len(), columns: columns.len() }))
    }
}

fn schema_of(connection: &Connection, table: &str) -> rusqlite::Result<Option<String>> {
    let sql = "SELECT sql FROM sqlite_schema WHERE type = 'table' AND name = ?1";
    connection.query_row(sql, [table], |row| row.get(0)).optional()
}

fn json_string(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}

#[cfg(test)]
mod tests {
    use annals_clients::{Encoding, client};

    use super::*;

    #[test]
    fn no_large_table_is_copied_to_be_sorted() {
        let connection = Connection::open_in_memory().unwrap();
        let schema = "CREATE TABLE cursorDiskKV (key TEXT UNIQUE, value);
            CREATE TABLE blob (hash PRIMARY KEY, data); CREATE TABLE blob_ref (session_id, hash)";
        connection.execute_batch(schema).unwrap();
        for (id, path, table) in
            [("cursor", "globalStorage/state.vscdb", "cursorDiskKV"), ("opencode", "opencode.db", "blob")]
        {
            let Encoding::Rows(selection) = client(id).unwrap().classify(path).unwrap().encoding else {
                panic!("{path}")
            };
            let table = selection.tables.iter().find(|it| it.name == table).unwrap();
            let sql = Query::new(&connection, table).unwrap().unwrap().sql;
            let mut plan = connection.prepare(&format!("EXPLAIN QUERY PLAN {sql}")).unwrap();
            let mut steps = plan.query_map([], |step| step.get::<_, String>("detail")).unwrap();
            assert!(steps.all(|step| step.unwrap() != "USE TEMP B-TREE FOR ORDER BY"), "{sql}");
        }
    }
}

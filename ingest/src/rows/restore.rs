//! Writes a new database from a journal.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, BufWriter, Seek, Write};
use std::path::Path;

use annals_clients::rows::Cell;
use annals_model::event::Key;
use rusqlite::{Connection, Statement};
use rustc_hash::FxHashMap;
use serde::Deserialize;
use tempfile::NamedTempFile;

use super::cell;
use super::error::Error;
use super::line::{self, Kind};
use super::revival::{Graves, Revival};
use super::sql::{columns_of, quoted};

#[derive(Deserialize)]
struct Line<'a> {
    table: String,
    #[serde(default)]
    schema: String,
    #[serde(default, borrow)]
    row: BTreeMap<String, Cell<'a>>,
}

/// Writes the journal's current rows, and those of `revival`, to a database at `to`, where no file may be yet.
pub fn restore(journal: &mut dyn BufRead, revival: &Revival, to: &Path) -> Result<(), Error> {
    let to = std::path::absolute(to)?;
    let folder = to.parent().unwrap_or(&to);
    // Only the journal's end tells which lines are current, so they are set aside and read again.
    let mut rows = BufWriter::new(tempfile::tempfile_in(folder)?);
    let (mut schemas, mut current, mut count) = (BTreeMap::new(), FxHashMap::default(), 0_u64);
    let (mut graves, mut padded, mut end) = (Graves::default(), Vec::new(), 0);
    while journal.read_until(b'\n', &mut padded)? > 0 {
        end += padded.len() as u64;
        let line = padded.trim_ascii_start();
        let offset = end - line.len() as u64;
        match line::subject(line).map(|(kind, subject)| (kind, Key::of(subject))) {
            Some((Kind::Schema, _)) => schemas.extend([parse(line).map(|line| (line.table, line.schema))?]),
            Some((Kind::Deletion, subject)) => {
                current
                    .remove(&subject)
                    .into_iter()
                    .for_each(|number| graves.deletion(subject, offset, number));
            }
            Some((Kind::Row, subject)) => {
                count += 1;
                current.insert(subject, count);
                graves.row(revival, subject, offset);
                rows.write_all(line)?;
            }
            None => {}
        }
        padded.clear();
    }
    current.extend(graves.open(revival));
    let setup = schemas.remove(line::SETUP).unwrap_or_default();
    let mut rows = rows.into_inner().map_err(|error| error.into_error())?;
    rows.rewind()?;

    let file = NamedTempFile::new_in(folder)?.into_temp_path();
    let connection = Connection::open(&file)?;
    // Rows may refer to tables that are not history.
    connection.execute_batch("PRAGMA foreign_keys = OFF; PRAGMA journal_mode = MEMORY; BEGIN")?;
    let create =
        |(name, schema): (String, String)| Ok((name.clone(), Table::create(&connection, &name, &schema)?));
    let mut tables = schemas.into_iter().map(create).collect::<Result<BTreeMap<_, _>, Error>>()?;
    current.extend(graves.referred_to(&connection, &mut BufReader::new(&rows), &current)?);
    rows.rewind()?;
    let mut number = 0;
    line::each(&mut BufReader::new(rows), |line| {
        number += 1;
        if line::subject(line).and_then(|(_, subject)| current.get(&Key::of(subject))) != Some(&number) {
            return Ok(());
        }
        let line = parse(line)?;
        tables.get_mut(&line.table).ok_or(Error::Journal("a row has no schema"))?.insert(&line.row)
    })?;
    for line in setup.lines() {
        let Line { table, schema, row } = parse(line.as_bytes())?;
        match tables.get_mut(&table) {
            Some(table) if schema.is_empty() => table.insert(&row)?,
            None if schema.starts_with("CREATE TABLE ") => {
                tables.insert(table.clone(), Table::create(&connection, &table, &schema)?);
            }
            _ => {}
        }
    }
    drop(tables);
    for line in setup.lines() {
        let schema = parse(line.as_bytes())?.schema;
        // A revived row may clash with a later one, and is worth more than the index.
        if ["CREATE INDEX ", "CREATE UNIQUE INDEX "].iter().any(|start| schema.starts_with(start)) {
            _ = connection.execute(&schema, []);
        }
    }
    connection.execute_batch("COMMIT")?;
    connection.close().map_err(|(_, error)| error)?;
    Ok(file.persist_noclobber(&to).map_err(|error| error.error)?)
}

fn parse(line: &[u8]) -> Result<Line<'_>, Error> {
    line::parse(line)
}

struct Table<'c> {
    columns: Vec<String>,
    insert: Statement<'c>,
}

impl<'c> Table<'c> {
    fn create(connection: &'c Connection, name: &str, schema: &str) -> Result<Self, Error> {
        // A journal may come from another machine, and other statements can reach other files.
        if !schema.starts_with("CREATE TABLE ") {
            return Err(Error::Journal("a schema is not that of a plain table"));
        }
        connection.execute(schema, [])?;
        let columns = columns_of(connection, name)?;
        let places = vec!["?"; columns.len()].join(",");
        let insert =
            connection.prepare(&format!("INSERT OR REPLACE INTO {} VALUES ({places})", quoted(name)))?;
        Ok(Self { columns, insert })
    }

    fn insert(&mut self, row: &BTreeMap<String, Cell<'_>>) -> Result<(), Error> {
        self.insert.clear_bindings();
        for (place, column) in (1_usize..).zip(&self.columns) {
            if let Some(&found) = row.get(column) {
                let bound = cell::bind(found, |value| self.insert.raw_bind_parameter(place, value));
                bound.ok_or(Error::Journal("a value is of no known type"))??;
            }
        }
        self.insert.raw_execute()?;
        Ok(())
    }
}

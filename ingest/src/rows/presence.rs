//! Tells whether a client's database still has a session.

use std::path::Path;

use annals_clients::rows::{Owner, Selection};

use super::error::Error;
use super::snapshot::Snapshot;
use super::sql::{columns_of, quoted};

/// Whether `database` has a history row that names `session` as its owner.
pub fn holds(database: &Path, selection: &Selection, session: &str) -> Result<bool, Error> {
    let Snapshot { connection, .. } = &Snapshot::open(database)?;
    for table in selection.tables {
        let Owner::Column(owner) = table.owner else { continue };
        if columns_of(connection, table.name)?.iter().any(|column| column == owner) {
            let query = format!("SELECT 1 FROM {} WHERE {} = ?1", quoted(table.name), quoted(owner));
            if connection.prepare(&query)?.exists([session])? {
                return Ok(true);
            }
        }
    }
    Ok(false)
}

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
        let computed = table.computed.iter().find(|(name, _)| *name == owner);
        let columns = columns_of(connection, table.name)?;
        if columns.iter().any(|column| column == owner || computed.is_some()) {
            let owner = computed.map_or_else(|| quoted(owner), |(_, sql)| (*sql).to_owned());
            let query = format!("SELECT 1 FROM {} WHERE {owner} = ?1", quoted(table.name));
            if connection.prepare(&query)?.exists([session])? {
                return Ok(true);
            }
        }
    }
    Ok(false)
}

//! A journal's line, as a client's parser reads it.

use annals_model::event::Link;
use serde::Deserialize;
use serde::de::IgnoredAny;

use crate::kit::{Damage, Parsed};

/// A row or its deletion marker, with the `Columns` that the parser wants.
#[derive(Deserialize)]
pub(crate) struct Row<'a, Columns> {
    pub table: &'a str,
    #[serde(default)]
    pub key: Columns,
    /// `None` once the row is deleted.
    #[serde(rename = "row")]
    pub columns: Option<Columns>,
    schema: Option<IgnoredAny>,
}

impl<'a, Columns: Deserialize<'a> + Default> Row<'a, Columns> {
    /// Reads a line, and marks a deletion in `out`. A schema line is no row.
    pub(crate) fn parse(line: &'a str, out: &mut Parsed) -> Result<Option<Self>, Damage> {
        let row = Some(serde_json::from_str::<Self>(line)?).filter(|row| row.schema.is_none());
        if row.as_ref().is_some_and(|row| row.columns.is_none()) {
            out.link(Link::Deleted);
        }
        Ok(row)
    }
}

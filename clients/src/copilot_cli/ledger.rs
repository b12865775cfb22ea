//! The usage ledger in `session-store.db`. The rest of that database repeats the events.

use annals_model::event::{Event, Ledger, Record};
use rustc_hash::FxHashMap;

use super::usage::usage;
use crate::kit::*;
use crate::rows::{Owner, Row, Selection, Table};

const SESSIONS: &str = "sessions";

pub(super) static HISTORY: Selection = Selection {
    tables: &[
        Table::new(SESSIONS, &["id"], Owner::Implied),
        Table::new("assistant_usage_events", &["id"], Owner::Column("session_id")),
    ],
    setup: &[],
    known: &[
        "schema_version",
        "turns",
        "checkpoints",
        "session_",
        "forge_",
        "search_index",
        "dynamic_context",
    ],
};

records! { "snake_case";
    struct Columns {
        id = serde_json::Value, session_id, cwd, model, input_tokens, cache_read_tokens, cache_write_tokens,
        output_tokens, created_at,
    }
}

pub(super) fn parse(_: Place<'_>, line: &str, out: &mut Parsed) -> Result<(), Damage> {
    let Some(Row::<Columns<'_>> { table, key, columns, .. }) = Row::parse(line, out)? else { return Ok(()) };
    out.group = key.session_id.string().or(key.id.as_str().map(str::to_owned));
    let Some(row) = columns else { return Ok(()) };
    if table == SESSIONS {
        out.project(row.cwd.string());
        return Ok(());
    }
    let created = row.created_at.as_str();
    // A database that the client makes anew numbers its rows from 1 again.
    out.record.id = Some(Key::of(row.id.to_string()).and(created));
    // SQLite's own default is UTC without saying so.
    out.record.time = crate::text::time(created);
    let usage = usage([row.input_tokens, row.cache_read_tokens, row.cache_write_tokens, row.output_tokens]);
    let ledger = Ledger { models: [(row.model.into_string(), usage)].into(), ..Ledger::default() };
    out.record.events.push(Event::Ledger(Box::new(ledger)));
    Ok(())
}

/// The sum of the last version of each row, deleted or not.
pub(super) fn sum<'a>(records: impl Iterator<Item = &'a Record>) -> Option<Ledger> {
    let (mut sum, mut rows) = (Ledger::default(), FxHashMap::default());
    for record in records {
        for event in &record.events {
            match event {
                Event::Session(session) => sum.project.clone_from(&session.project),
                Event::Ledger(row) => {
                    sum.time = sum.time.max(record.time);
                    rows.insert(record.id, row);
                }
                _ => {}
            }
        }
    }
    for (model, usage) in rows.values().flat_map(|row| &row.models) {
        *sum.models.entry(model.clone()).or_default() += *usage;
    }
    (!rows.is_empty()).then_some(sum)
}

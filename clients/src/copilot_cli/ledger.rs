//! The usage ledger in `session-store.db`. The rest of that database repeats the events.

use annals_model::event::{Event, Key, Ledger, Millis, Record, Session};
use rustc_hash::FxHashMap;
use serde::Deserialize;

use super::usage::usage;
use crate::loose::Loose;
use crate::read::{Damage, Parsed};
use crate::rows::{Owner, Row, Selection, Table};

const SESSIONS: &str = "sessions";

pub(super) static HISTORY: Selection = Selection {
    tables: &[
        Table::new(SESSIONS, &["id"], Owner::Implied),
        Table::new("assistant_usage_events", &["id"], Owner::Column("session_id")),
    ],
};

#[derive(Default, Deserialize)]
#[serde(default, bound = "'de: 'a")]
struct Columns<'a> {
    id: serde_json::Value,
    session_id: Loose<'a>,
    cwd: Loose<'a>,
    model: Loose<'a>,
    input_tokens: Loose<'a>,
    cache_read_tokens: Loose<'a>,
    cache_write_tokens: Loose<'a>,
    output_tokens: Loose<'a>,
    created_at: Loose<'a>,
}

pub(super) fn parse(line: &str, out: &mut Parsed) -> Result<(), Damage> {
    let Some(Row::<Columns<'_>> { table, key, columns, .. }) = Row::parse(line, out)? else { return Ok(()) };
    out.group = key.session_id.string().or(key.id.as_str().map(str::to_owned));
    let Some(row) = columns else { return Ok(()) };
    if table == SESSIONS {
        out.session(Session { project: row.cwd.string(), ..Session::default() });
        return Ok(());
    }
    let created = row.created_at.as_str();
    // A database that the client makes anew numbers its rows from 1 again.
    out.record.id = Some(Key::of(row.id.to_string()).and(created));
    // SQLite's own default is UTC without saying so.
    out.record.time = Millis::parse(created).or_else(|| Millis::parse(&format!("{created}Z")));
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

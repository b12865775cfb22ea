//! An agent's database, whose other tables hold its credentials.

use std::borrow::Cow;
use std::collections::BTreeMap;

use annals_model::event::{Event, Record};

use super::{entry, subagents};
use crate::kit::*;
use crate::rows::{Cell, Owner, Row, Selection, Table};

const SESSION: Owner = Owner::Column("session_id");
/// A subagent names its parent by a key, which passes from session to session.
const PARENT: &str =
    "(SELECT p.session_id FROM session_windows p WHERE p.session_key = session_windows.spawned_by
    AND p.created_at <= session_windows.created_at ORDER BY p.created_at DESC LIMIT 1)";

pub(super) static HISTORY: Selection = Selection {
    tables: &[
        Table {
            computed: &[("parent", PARENT)],
            order: Some("session_id"),
            ..Table::new("session_windows", &[], SESSION)
        },
        Table {
            // The JSON is the gateway's state, with how to reach the chat.
            scrub: |cell| Cow::Borrowed(if cell.starts_with(b"{") { b"{}" } else { cell }),
            order: Some("session_key"),
            ..Table::new("session_nodes", &[], Owner::Column("current_session_id"))
        },
        Table {
            compressed: &["event_zstd"],
            order: Some("session_id, seq"),
            ..Table::new("transcript_events", &["seq"], SESSION)
        },
        // Both are written to files as well, unless a backup put them here.
        Table {
            compressed: &["archive_blob"],
            filter: "published_at IS NULL",
            ..Table::new("session_transcript_archives", &["generation"], SESSION)
        },
        Table {
            compressed: &["archive_blob"],
            filter: "archive_blob IS NOT NULL",
            ..Table::new("session_transcript_cold_archives", &["generation"], SESSION)
        },
    ],
    setup: &[],
    known: &[
        "acp_",
        "auth_profile_",
        "board_",
        "cache_",
        "context_engine_",
        "conversation",
        "heartbeat_",
        "memory_",
        "message_tool_",
        "schema_meta",
        "session_",
        "standing_",
        "trajectory_",
        "transcript_",
    ],
};

records! { "snake_case";
    struct Columns {
        #[serde(alias = "current_session_id")] session_id, seq, parent, label, display_name, fork_source_session_id,
        event_json = Option<Cell<'a>>, event_zstd = Option<Cell<'a>>, archive_blob = Option<Cell<'a>>,
    }
}

pub(super) fn parse(place: Place<'_>, line: &str, out: &mut Parsed) -> Result<(), Damage> {
    let Some(Row::<Columns<'_>> { table, key, columns, .. }) = Row::parse(line, out)? else { return Ok(()) };
    let row = columns.unwrap_or_default();
    let outcome = match (row.event_json.or(row.event_zstd), row.archive_blob) {
        (Some(event), _) => event.json().and_then(|event| entry::line(place, &event, out)),
        (_, Some(archive)) => archive.json().and_then(|lines| {
            let read = if table.contains("cold") { entry::cold } else { entry::line };
            let outcome = lines.lines().filter(|it| !it.is_empty()).try_for_each(|it| read(place, it, out));
            // The whole transcript is one record, which is its own branch.
            (out.record.id, out.record.parent) = (None, None);
            out.record.events.retain(|event| *event != Event::Link(Link::Aside));
            outcome
        }),
        (None, None) => {
            row.display_name.string().into_iter().for_each(|it| out.title(it, TitleOrigin::Generated));
            row.label.string().into_iter().for_each(|it| out.title(it, TitleOrigin::Chosen));
            let (parent, forked_from) = (key.parent.string(), row.fork_source_session_id.string());
            if parent.is_some() || forked_from.is_some() {
                out.session(Session { parent, forked_from, ..Session::default() });
            }
            Ok(())
        }
    };
    out.keep_despite(outcome);
    (out.group, out.opens, out.record.ordinal) = (key.session_id.string(), None, key.seq.count());
    if let Some(session) = out.group.clone() {
        subagents::mention(&session, out);
    }
    Ok(())
}

/// A session's entries, and those that were rewritten or deleted since. A deleted session stays as it was last seen.
pub(super) fn entries(records: &[Record]) -> (Vec<&Record>, Vec<&Record>) {
    let (mut live, mut deleted, mut former) = (BTreeMap::new(), BTreeMap::new(), Vec::new());
    let mut archive = None;
    for record in records {
        match record.ordinal {
            Some(seq) if record.links().any(|link| *link == Link::Deleted) => {
                deleted.extend(live.remove_entry(&seq))
            }
            Some(seq) => former.extend(live.insert(seq, record).into_iter().chain(deleted.remove(&seq))),
            None => archive = record.messages().next().map(|_| record).or(archive),
        }
    }
    if live.is_empty() {
        live = std::mem::take(&mut deleted);
    }
    former.extend(deleted.into_values());
    (if live.is_empty() { Vec::from_iter(archive) } else { live.into_values().collect() }, former)
}

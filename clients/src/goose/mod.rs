//! Goose: `sessions.db`, and the file for each session that it wrote before. A group is a session.

mod message;
#[cfg(test)]
mod tests;

use std::cmp::Ordering;

use annals_model::event::{Millis, Usage};
use annals_model::thread::Kind;
use serde_json::Value;

use self::message::{Content, Metadata};
use crate::kit::*;
use crate::rows::{self, Cell, Owner, Row, Selection, Table};
use crate::text;

pub(crate) const PROFILE: Profile = Profile {
    id: SourceId("goose"),
    name: "Goose",
    parser_version: 3,
    injected: &message::INJECTED,
    locations: &[
        Location::new(
            ".local/share/goose",
            &[Move::Below("GOOSE_PATH_ROOT", "data"), Move::Below("XDG_DATA_HOME", "goose")],
        ),
        Location::new("AppData/Roaming/Block/goose/data", &[Move::Below("APPDATA", "Block/goose/data")])
            .on(Os::Windows),
    ],
    resume: Some("goose session --resume --session-id "),
    files: &[
        Rule::lines(&[DATABASE], Group::PerRecord, row).encoded(Encoding::Rows(&HISTORY)),
        Rule::lines(&["sessions/{session}.jsonl"], Group::SESSION, line)
            .scrubbed(|it| scrub::emptied_in_lines(it, &["enabled_extensions.v0"])),
        Rule::skip(Skip::SECRET, &["*.yaml"]),
        Rule::skip(Skip::RUNTIME, &["*.json", "apps", "models", "scheduled_recipes", "sessions/*.backup"]),
    ],
    shape: Shape::Own(assemble),
    ..Profile::USUAL
};
const DATABASE: &str = "sessions/sessions.db";
const SUBAGENT: &str = "sub_agent";
const HIDDEN: &str = "hidden";
const UNTITLED: [&str; 4] = ["CLI Session", "New session", "New Chat", "Delegated task"];

/// The group of the session that a column names.
///
/// An id such as `20260101_1` is a count, which every machine has and a deletion frees, so the start joins it. A
/// longer one comes from a file, whose group must be the same.
macro_rules! group_of {
    ($column:literal) => {
        concat!(
            "coalesce((SELECT s.id || '@' || s.created_at FROM sessions s WHERE s.id = ",
            $column,
            " AND s.id GLOB '20[0-9][0-9][0-9][0-9][0-9][0-9]_[0-9]*' AND length(s.id) < 15), ",
            $column,
            ")"
        )
    };
}

const fn of_session(name: &'static str) -> Table {
    Table {
        computed: &[("session", group_of!("session_id"))],
        basis: Some("SELECT id, created_at FROM sessions"),
        ..Table::new(name, &["id"], Owner::Column("session"))
    }
}

static HISTORY: Selection = Selection {
    tables: &[
        Table {
            computed: &[
                ("session", group_of!("sessions.id")),
                ("parent", group_of!("sessions.parent_session_id")),
            ],
            omit: &["extension_data", "recipe_json", "user_recipe_values_json"],
            scrub: |it| scrub::emptied(it, &["request_headers", "request_params"]),
            ..Table::new("sessions", &["id"], Owner::Column("session"))
        },
        of_session("messages"),
        of_session("usage_ledger"),
    ],
    setup: &[Table::new("schema_version", &["version"], Owner::Implied)],
    known: &["provider_inventory", "schema_version"],
};

records! { "snake_case";
    /// A row of any table, or a line of a file.
    struct Columns {
        id, session, parent, name, description, user_set_name, session_type, working_dir, updated_at,
        model_config_json: ModelConfig, accumulated_input_tokens, accumulated_cache_read_tokens,
        accumulated_cache_write_tokens, accumulated_output_tokens, accumulated_total_tokens, accumulated_cost = Value,
        message_id, role, content: Content, content_json = Option<Cell<'a>>, #[serde(alias = "metadata_json")] metadata: Metadata,
        #[serde(alias = "created")] created_timestamp, model, input_tokens, cache_read_tokens, cache_write_tokens,
        output_tokens, total_tokens, cost = Value, cost_source, is_compaction,
    }
    struct ModelConfig { model_name }
}

fn row(_: Place<'_>, line: &str, out: &mut Parsed) -> Result<(), Damage> {
    let Some(Row::<Columns<'_>> { table, key, columns, .. }) = Row::parse(line, out)? else { return Ok(()) };
    let id = Key::of(key.session.as_str()).and_number(key.id.or_zero());
    out.group = key.session.string();
    out.record.id = (table == "messages").then_some(id);
    let Some(row) = columns else { return Ok(()) };
    out.record.time = row.created_timestamp.unix_time();
    match table {
        "sessions" => session(Columns { parent: key.parent, ..row }, out),
        "usage_ledger" => charge(id, row, out),
        _ => {
            let outcome = row.content_json.map_or(Ok(()), |cell| {
                message::add(row.role.as_str(), serde_json::from_str(&cell.json()?)?, row.metadata, out);
                Ok(())
            });
            link_kin(row.message_id.filled().map(Key::of), out);
            out.keep_despite(outcome);
        }
    }
    Ok(())
}

/// A fork does not name its original, but its copies keep their ids and their times, which are whole seconds.
fn link_kin(message_id: Option<Key>, out: &mut Parsed) {
    let Some(prompt) = out.dated_prompt() else { return };
    out.link(Link::Resembles(prompt));
    let Some(key) = message_id.map(|id| prompt.and_number(id.0)) else { return };
    match out.record.time.cmp(&out.group.as_deref().and_then(start_of)) {
        Ordering::Less => out.link(Link::Inherits(key)),
        Ordering::Equal => out.share_with_forks(key),
        Ordering::Greater => out.link(Link::HandsDown(key)),
    }
}

fn start_of(group: &str) -> Option<Millis> {
    text::time(group.split_once('@')?.1)
}

fn predates(time: Option<Millis>, group: &str) -> bool {
    time.is_some() && time < start_of(group)
}

fn line(_: Place<'_>, line: &str, out: &mut Parsed) -> Result<(), Damage> {
    let line: Columns<'_> = serde_json::from_str(line)?;
    if line.role.is_present() {
        out.record.time = line.created_timestamp.unix_time();
        message::add(line.role.as_str(), line.content, line.metadata, out);
        link_kin(line.id.filled().map(Key::of), out);
    } else {
        session(line, out);
    }
    Ok(())
}

fn session(row: Columns<'_>, out: &mut Parsed) {
    out.record.time = text::time(row.updated_at.as_str());
    if row.session_type.as_str() == "scheduled" {
        out.link(Link::Automated);
    }
    let agent = row.session_type.string().filter(|it| it == SUBAGENT || it == HIDDEN);
    let parent = row.parent.string().filter(|_| agent.is_some());
    out.session(Session { parent, agent, project: row.working_dir.string(), ..Session::default() });
    let title = row.name.string().or(row.description.string());
    if let Some(title) = title.filter(|it| !UNTITLED.iter().any(|untitled| it.starts_with(untitled))) {
        let is_chosen = row.user_set_name.number() == Some(1);
        out.title(title, if is_chosen { TitleOrigin::Chosen } else { TitleOrigin::Generated });
    }
    let recorded_model = row.model_config_json.object().and_then(|it| it.model_name.string());
    let usage = usage([
        row.accumulated_input_tokens,
        row.accumulated_cache_read_tokens,
        row.accumulated_cache_write_tokens,
        row.accumulated_output_tokens,
        Loose::Absent,
        row.accumulated_total_tokens,
    ]);
    let recorded_cost = row.accumulated_cost.as_f64();
    out.session_total(Response { recorded_model, usage, recorded_cost, ..Response::default() });
}

/// A message repeats its tokens, also in a fork, but the ledger has each request once.
fn charge(id: Key, row: Columns<'_>, out: &mut Parsed) {
    let kind = match (row.cost_source.as_str(), row.is_compaction.or_zero()) {
        ("carried_forward", _) => ResponseKind::RunTotal,
        (_, 0) => ResponseKind::Own,
        _ => ResponseKind::Side,
    };
    let Columns { input_tokens, cache_read_tokens, cache_write_tokens, output_tokens, total_tokens, .. } =
        row;
    out.response(Response {
        key: Some(id),
        kind,
        recorded_model: row.model.string(),
        usage: usage([
            input_tokens,
            cache_read_tokens,
            cache_write_tokens,
            output_tokens,
            Loose::Absent,
            total_tokens,
        ]),
        recorded_cost: row.cost.as_f64(),
        ..Response::default()
    });
}

fn usage(counts: [Loose<'_>; 6]) -> Usage {
    Counting(Input::WithCache, Output::WithReasoning).usage(counts.into())
}

fn assemble<'a>(group: &str, files: &[File<'a>], _: &Related<'a>) -> Assembly<'a> {
    let (database, earlier): (Vec<File<'a>>, Vec<_>) = files.iter().partition(|file| file.path == DATABASE);
    let mut assembly = rows::list::session(group, &database);
    // The database took each file over, and the file stayed as it was.
    if assembly.threads.iter().all(|thread| thread.turns.is_empty()) && !earlier.is_empty() {
        return shape::session(group, None, &earlier);
    }
    let id = group.split_once('@').map_or(group, |(id, _)| id);
    let mut sessions = database.iter().flat_map(|file| file.records).flat_map(|record| record.sessions());
    let agent = sessions.find_map(|session| session.agent.as_deref());
    for thread in &mut assembly.threads {
        id.clone_into(&mut thread.native_id);
        thread.automated = database.iter().flat_map(|file| file.records).any(|it| it.is_automated());
        thread.housekeeping = agent == Some(HIDDEN);
        thread.kind = if agent == Some(SUBAGENT) { Kind::Subagent } else { thread.kind };
        thread.turns.iter_mut().for_each(|turn| turn.copied = predates(turn.pieces[0].record.time, group));
    }
    assembly
}

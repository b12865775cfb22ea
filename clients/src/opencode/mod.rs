//! OpenCode: a tree of JSON files, then two sets of tables in one SQLite database.
//!
//! Upgrades copy sessions under the same ids, so a group is one session in all its layouts. Each record
//! that matters opens with a state that has its table's name and its id, since ids give the order.

mod assemble;
mod parse;
mod part;
mod saved;
mod tables;

use crate::kit::output::Outputs;
use crate::kit::*;

const IN_HOME: &str = ".local/share/opencode";
pub(crate) const PROFILE: Profile = Profile {
    id: SourceId("opencode"),
    name: "OpenCode",
    parser_version: 5,
    injected: &part::INJECTED,
    locations: &[
        Location::new(IN_HOME, &[Move::Below("XDG_DATA_HOME", "opencode")]),
        Location::part(IN_HOME, &[Move::File("OPENCODE_DB")]),
    ],
    resume: Some("opencode --session "),
    files: &[
        Rule::skip(Skip::SECRET, &["auth.json", "mcp-auth.json", "opencode.json", "storage/*share"]),
        Rule::lines(&["*.db", "*.sqlite", "*.sqlite3", Root::NAMED_FILE], Group::PerRecord, parse::row)
            .encoded(Encoding::Rows(&tables::HISTORY)),
        Rule::document(&["storage/part/{message}/{id}.json"], Group::Header, parse::part_file),
        Rule::document(&["storage/message/{session}/{id}.json"], Group::SESSION, parse::message_file),
        Rule::document(&["storage/session/*/{id}.json"], Group::Named("{id}"), parse::session_file),
        Rule::document(&["storage/project/{id}.json"], Group::Named("project:{id}"), parse::project_file),
        Rule::opaque(&["storage/session_diff/{session}.json"], Group::SESSION).named("{path}"),
        Rule::notes(&["storage/todo/{parent}.json"]),
        Rule::notes(&["plans/*.md"]).naming_no_session(),
        Rule::text(&["tool-output/*"], Group::Named("output:{path}"), saved::tool_file).naming_no_session(),
        Rule::text(
            &["shell/*/{id}.out", "shell/{id}.out"],
            Group::Named("output:shell/{id}"),
            saved::shell_file,
        )
        .naming_no_session(),
        Rule::skip(Skip::RUNTIME, &["snapshot", "log", "bin", "storage/migration"]),
    ],
    related: |_, files| output::groups_wanted(files).collect(),
    shape: Shape::Own(assemble),
    ..Profile::USUAL
};

pub(crate) fn assemble<'a>(group: &str, files: &[File<'a>], related: &Related<'a>) -> Assembly<'a> {
    let thread = assemble::session(group, files, &Outputs::of(related.values().flatten()));
    Assembly { threads: Vec::from_iter(thread), ..Assembly::default() }
}

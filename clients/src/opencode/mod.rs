//! OpenCode: a tree of JSON files, then two sets of tables in one SQLite database.
//!
//! Upgrades copy sessions under the same ids, so a group is one session in all its layouts. Each record
//! that matters opens with a state that has its table's name and its id, since ids give the order.

mod assemble;
mod parse;
mod part;

use annals_model::thread::{Assembly, File, Related};

use crate::kit::output::{self, Outputs};
use crate::kit::{Location, Move, Profile, SourceId};
use crate::read::{Damage, Parsed};
use crate::rows::{Owner, Selection, Table};
use crate::{Client, Encoding, FileKind, Framing, Grouping, Skip};

const IN_HOME: &str = ".local/share/opencode";
const TREE: &str = "storage/";
/// Holds the whole of each tool result that was cut.
const OUTPUTS: &str = "tool-output/";

const SESSION: &str = "session";
const MESSAGE: &str = "message";
const PART: &str = "part";
const SESSION_V2: &str = "session_v2";
const MESSAGE_V2: &str = "session_message";
const PART_V2: &str = "session_part";
const BLOB: &str = "blob";
const BLOB_REF: &str = "blob_ref";

const IN_SESSION: Owner = Owner::Column("session_id");
/// Sessions come first, so that the marker of a deleted one precedes those of its messages.
static HISTORY: Selection = Selection {
    tables: &[
        Table::new("project", &["id"], Owner::Implied),
        Table { omit: &["share_url"], ..Table::new(SESSION, &["id"], Owner::Implied) },
        Table { omit: &["share_url"], ..Table::new(SESSION_V2, &["id"], Owner::Implied) },
        Table::new(MESSAGE, &["id"], IN_SESSION),
        Table::new(PART, &["id"], IN_SESSION),
        Table::new("todo", &["session_id", "position"], Owner::Implied),
        Table::new(MESSAGE_V2, &["id"], IN_SESSION),
        Table::new(PART_V2, &["message_id", "ordinal"], IN_SESSION),
        Table::new(BLOB, &["hash"], Owner::Referrer { table: BLOB_REF, column: "session_id" }),
        Table::new(BLOB_REF, &["session_id", "message_id", "hash"], Owner::Implied),
    ],
};

const PROFILE: Profile = Profile {
    id: SourceId("opencode"),
    name: "OpenCode",
    parser_version: 2,
    locations: &[
        Location::new(IN_HOME, &[Move::Below("XDG_DATA_HOME", "opencode")]),
        Location::part(IN_HOME, &[Move::File("OPENCODE_DB")]),
    ],
    has_projects: true,
    resume: Some("opencode --session "),
    project_folders: &[],
    files: &[],
};

pub(super) struct OpenCode;

impl Client for OpenCode {
    fn profile(&self) -> &'static Profile {
        &PROFILE
    }

    fn enter(&self, path: &str) -> Result<(), Skip> {
        match path.split('/').collect::<Vec<_>>()[..] {
            ["storage" | "tool-output"]
            | ["storage", "project" | "session_diff" | "todo" | SESSION | MESSAGE | PART]
            | ["storage", SESSION | MESSAGE | PART, _] => Ok(()),
            ["storage", "session_share" | "share"] => Err(Skip::SECRET),
            ["shell"] => Err(Skip("tool output that names no session, so it could not be forgotten")),
            ["snapshot" | "log" | "bin"] => Err(Skip::RUNTIME),
            _ => Err(Skip::UNKNOWN),
        }
    }

    fn classify(&self, path: &str) -> Result<FileKind, Skip> {
        if self.names_no_session(path) {
            return Ok(FileKind::new(path, Framing::Text, Grouping::Path(output::group(path))));
        }
        let parts: Vec<_> =
            path.strip_suffix(".json").map_or_else(Vec::new, |stem| stem.split('/').collect());
        let (framing, grouping) = match parts[..] {
            ["storage", SESSION, _, session] | ["storage", MESSAGE, session, _] => {
                (Framing::Document, Grouping::Path(session.to_owned()))
            }
            ["storage", PART, _, _] => (Framing::Document, Grouping::Header),
            ["storage", "session_diff" | "todo", session] => {
                let kind = FileKind::new(path, Framing::Opaque, Grouping::Path(session.to_owned()));
                return Ok(FileKind { name: path.to_owned(), ..kind });
            }
            ["storage", "project", project] => {
                (Framing::Opaque, Grouping::Path(format!("project:{project}")))
            }
            ["auth" | "mcp-auth" | "opencode"] => return Err(Skip::SECRET),
            _ if [".db", ".sqlite", ".sqlite3"].iter().any(|end| path.ends_with(end))
                && !path.contains('/') =>
            {
                let kind = FileKind::new(path, Framing::Lines, Grouping::PerRecord);
                return Ok(FileKind { encoding: Encoding::Rows(&HISTORY), ..kind });
            }
            _ => return Err(crate::rows::skip(path)),
        };
        Ok(FileKind::new(path, framing, grouping))
    }

    fn names_no_session(&self, path: &str) -> bool {
        path.starts_with(OUTPUTS)
    }

    fn parse(&self, path: &str, record: &str, out: &mut Parsed) -> Result<(), Damage> {
        match path.strip_prefix(TREE).and_then(|rest| rest.split_once('/')) {
            Some((table, _)) => parse::file(table, path, record, out),
            None if path.starts_with(OUTPUTS) => {
                output::parse(path, record, out);
                Ok(())
            }
            None => parse::row(record, out),
        }
    }

    fn related(&self, _group: &str, files: &[File<'_>]) -> Vec<String> {
        output::wanted(files).filter(|name| name.starts_with(OUTPUTS)).map(output::group).collect()
    }

    fn assemble<'a>(&self, group: &str, files: &[File<'a>], related: &Related<'a>) -> Assembly<'a> {
        let outputs = Outputs::of(related.values().flatten());
        Assembly {
            threads: assemble::session(group, files, &outputs).into_iter().collect(),
            ..Assembly::default()
        }
    }
}

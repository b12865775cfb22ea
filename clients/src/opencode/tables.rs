//! The history tables. The folders of the older tree of JSON files have the same names.

use crate::rows::{Owner, Selection, Table};

pub(super) const PROJECT: &str = "project";
pub(super) const SESSION: &str = "session";
pub(super) const MESSAGE: &str = "message";
pub(super) const PART: &str = "part";
pub(super) const SESSION_V2: &str = "session_v2";
pub(super) const MESSAGE_V2: &str = "session_message";
pub(super) const PART_V2: &str = "session_part";
pub(super) const BLOB: &str = "blob";
pub(super) const BLOB_REF: &str = "blob_ref";
/// MiMo Code's list of the messages that it copied from other clients.
pub(super) const IMPORT: &str = "external_import";

const IN_SESSION: Owner = Owner::Column("session_id");
/// Sessions come first, so that the marker of a deleted one precedes those of its messages.
pub(super) static HISTORY: Selection = Selection {
    tables: &[
        Table::new(PROJECT, &["id"], Owner::Implied),
        Table { omit: &["share_url"], ..Table::new(SESSION, &["id"], Owner::Implied) },
        Table { omit: &["share_url"], ..Table::new(SESSION_V2, &["id"], Owner::Implied) },
        Table::new(MESSAGE, &["id"], IN_SESSION),
        Table::new(PART, &["id"], IN_SESSION),
        Table::new("todo", &["session_id", "position"], Owner::Implied),
        Table::new(MESSAGE_V2, &["id"], IN_SESSION),
        Table::new(PART_V2, &["message_id", "ordinal"], IN_SESSION),
        Table::new(BLOB, &["hash"], Owner::Referrer { table: BLOB_REF, column: "session_id" }),
        Table::new(BLOB_REF, &["session_id", "message_id", "hash"], Owner::Implied),
        // Only MiMo Code has these.
        Table::new("task", &["session_id", "id"], Owner::Implied),
        Table::new(IMPORT, &["source", "source_key"], IN_SESSION),
    ],
    setup: &[
        Table::new("migration", &["id"], Owner::Implied),
        Table::new("data_migration", &["name"], Owner::Implied),
        Table::new("__drizzle_migrations", &["created_at"], Owner::Implied),
        Table { filter: "key = 'migration.v1-v2'", ..Table::new("kv", &["key"], Owner::Implied) },
    ],
    known: &[
        "account",
        "control_account",
        "credential",
        "session_share",
        "event",
        "permission",
        "project_directory",
        "migration",
        "data_migration",
        "__drizzle",
        "kv",
        "instruction_",
        "session_context",
        "session_in",
        "work",
        "schedule",
        "job",
        "kilo_board",
        "actor_registry",
        "claude_import",
        "history_",
        "inbox",
        "memory_fts",
        "session_prefix",
        "task_event",
    ],
};

//! Facts that add no turn and no tokens.

use serde::{Deserialize, Serialize};

use super::{Key, Millis, Record, is_default};

/// A change in a session's state, or bookkeeping.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct State {
    #[serde(skip_serializing_if = "is_default")]
    pub kind: StateKind,
    /// The client's own name for the record.
    pub name: String,
    /// Its short value, such as a model's name or a turn's outcome.
    #[serde(skip_serializing_if = "is_default")]
    pub value: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum StateKind {
    /// The value is a recorded model.
    ModelSelection,
    /// The value is the tier of the responses that follow, unless they are on the standard one.
    ServiceTier,
    /// The value is the source and id of the conversation from which the record was copied.
    Origin,
    /// The value is the address of a pull request that the session is linked to.
    PullRequest,
    /// The value is what the client says that the session has cost so far, subagents included, in US dollars.
    SessionCost,
    Approval,
    Retry,
    ChildReady,
    TurnOutcome,
    Recall,
    Compaction,
    BranchCheckpoint,
    SourceSnapshot,
    ManagedHeader,
    ManagedEvent,
    ManagedCommit,
    Telemetry,
    /// A record of a type that the parser does not know.
    Unknown,
    #[default]
    Other,
}

/// How a record bears on others. Assembly follows these to find the conversation.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Link {
    /// The record stands beside the tree, and never chooses the branch.
    Aside,
    /// The record belongs to a subagent that shares the file, named where the client names it.
    Agent(Option<String>),
    /// The record belongs to this message, response or call.
    PartOf(Key),
    /// The record repeats something that was first written elsewhere.
    Copy,
    /// The record, or the whole turn that it starts, was copied from another client's session.
    Imported,
    /// The record's prompt, or the session that it opens, came from a program or a schedule.
    Automated,
    /// The record repeats, for display, the text that has this key.
    Echo(Key),
    /// A turn with this id starts.
    Turn(String),
    /// This call started this subagent.
    Spawn { call: Key, agent: String },
    /// The rest of the record's content is in the side file of this name.
    SideFile(String),
    /// The record writes the client's note at this path, by a tool that records no change.
    Note(String),
    /// The note mentions the session with this id, and so may retell it.
    Cites(String),
    /// The file continues the records of another that lie before an ordinal.
    Base { file: String, before: u64 },
    /// The session's own records start at this ordinal.
    OwnFrom(u64),
    /// This message and all after it leave the active branch.
    RewindTo(Key),
    /// This many prompts, and all after them, leave the active branch.
    RewindPrompts(u32),
    /// The active branch is these messages, in this order.
    Order(Vec<Key>),
    /// The groups whose names have these keys belong to the project of the record's own group.
    Lists(Vec<Key>),
    /// A command ran in this folder, or it was added to the workspace. It may be relative to the project.
    Visits(String),
    /// When the row was written, where its content has no time. It orders the row against an exclusion.
    Written(Millis),
    /// The record's time as a local clock showed it, read as UTC. Views correct the time, and the gate goes by this.
    Clock(Millis),
    /// A log without times or sessions repeats this prompt, in a [`Self::Twin`] with this id.
    /// In that twin, it has the key of all its words, where the id is of only some.
    Logged(Key),
    /// These hold the earlier messages that a summary replaced.
    Archives(Vec<Key>),
    /// These messages leave the model's context.
    Remove(Vec<Key>),
    /// The record that leads to the active branch.
    Head(Key),
    /// Other groups may hold the record too, under its id or else its words, project and time. Forgetting one bars them all.
    Twin,
    /// The database row with the record's id was deleted.
    Deleted,
    /// The record's prompt came by a way in that programs use, and some apps too.
    Headless,
    /// The result of this call, in the record's message at `slot`, is whole in the side file whose record has the id `output`.
    Saved { slot: u32, call: Key, output: Key },
    /// The record reads or writes the client's note at this path, and does not tell which.
    UsesNote(String),
    /// The record hands the task with these words to a subagent, whose name it does not know.
    Delegates(Key),
    /// The record gives such a subagent its task.
    Delegated(Key),
    /// The record's session started the subagent that goes by this name, and whose records do not name it.
    /// Where several sessions say so, only one counts that alone has the least `doubt`, at most [`Self::MAX_DOUBT`].
    Starts { name: Key, doubt: u8 },
    /// A name by which the record's session goes, should another have started it.
    GoesBy(Key),
    /// The session's tools run in a sandbox, and reach one of the person's folders by another path.
    Mount(Box<Mount>),
    /// A fork of the record's session would have this key, though it does not name the session.
    HandsDown(Key),
    /// The record's session is a fork of any other that hands this key down.
    Inherits(Key),
    /// Another session with this key may be kin, or may have it by chance.
    Resembles(Key),
    /// A fork would repeat the file's turns up to this reply, and only their words may tell that.
    Repeatable,
}

impl Link {
    pub const MAX_DOUBT: u8 = 3;
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Mount {
    /// Its path in the sandbox, with `/` between its parts.
    pub inside: String,
    /// Its path on the person's machine.
    pub folder: String,
}

/// Follows [`Link::Imported`] through a file's records.
#[derive(Default)]
pub struct Imports {
    in_imported_turn: bool,
}

impl Imports {
    /// Whether the next record was copied from another client's session.
    pub fn covers(&mut self, record: &Record) -> bool {
        if record.links().any(|link| matches!(link, Link::Turn(_))) {
            self.in_imported_turn = record.is_imported();
        }
        self.in_imported_turn || record.is_imported()
    }
}

/// Whether what a client recorded as its branch is one. Claude Code records `HEAD` outside a repository too.
pub fn names_a_branch(recorded: &str) -> bool {
    recorded != "HEAD"
}

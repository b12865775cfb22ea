//! The typed facts that the log keeps. They point at their bytes and copy no long text.
//!
//! These types are a stored format (CBOR, by field name). Adding a variant or an optional field is free;
//! any other change needs a new parser version in every client that writes the type.

mod commits;
mod git_output;
mod key;
mod limits;
mod loops;
mod message;
mod signs;
mod state;
mod usage;

use serde::{Deserialize, Serialize};

pub use self::commits::Committing;
pub use self::git_output::Listed;
pub use self::key::Key;
pub use self::limits::{Limits, Window};
pub use self::loops::Globbed;
pub use self::message::{CallFact, ChangeFact, Message, ResultFact, Role, ToolFact};
pub use self::state::{Imports, Link, Mount, State, StateKind, names_a_branch};
pub use self::usage::{Bill, Ledger, Particulars, PromptPart, Response, ResponseKind, Usage};
pub use crate::Millis;

/// The events read from one record of a file.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Record {
    pub offset: u64,
    pub length: u32,
    #[serde(skip_serializing_if = "is_default")]
    pub time: Option<Millis>,
    /// The record's id in the client's tree, or a database row's key.
    #[serde(skip_serializing_if = "is_default")]
    pub id: Option<Key>,
    #[serde(skip_serializing_if = "is_default")]
    pub parent: Option<Key>,
    /// The client's own sequence number.
    #[serde(skip_serializing_if = "is_default")]
    pub ordinal: Option<u64>,
    #[serde(skip_serializing_if = "is_default")]
    pub events: Vec<Event>,
}

impl Record {
    pub fn end(&self) -> u64 {
        self.offset + u64::from(self.length)
    }

    pub fn messages(&self) -> impl Iterator<Item = &Message> {
        self.events.iter().filter_map(|event| if let Event::Message(it) = event { Some(&**it) } else { None })
    }

    pub fn responses(&self) -> impl Iterator<Item = &Response> {
        self.events
            .iter()
            .filter_map(|event| if let Event::Response(it) = event { Some(&**it) } else { None })
    }

    pub fn sessions(&self) -> impl Iterator<Item = &Session> {
        self.events.iter().filter_map(|event| if let Event::Session(it) = event { Some(&**it) } else { None })
    }

    pub fn states(&self) -> impl Iterator<Item = &State> {
        self.events.iter().filter_map(|event| if let Event::State(it) = event { Some(&**it) } else { None })
    }

    /// Its time by a local clock, if it names no zone.
    pub fn clock(&self) -> Option<Millis> {
        self.links().find_map(|link| if let Link::Clock(time) = link { Some(*time) } else { None })
    }

    pub fn is_imported(&self) -> bool {
        self.links().any(|link| *link == Link::Imported)
    }

    pub fn is_automated(&self) -> bool {
        self.links().any(|link| *link == Link::Automated)
    }

    pub fn is_headless(&self) -> bool {
        self.links().any(|link| *link == Link::Headless)
    }

    pub fn links(&self) -> impl Iterator<Item = &Link> {
        self.events.iter().filter_map(|event| if let Event::Link(it) = event { Some(it) } else { None })
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Event {
    Session(Box<Session>),
    Message(Box<Message>),
    Response(Box<Response>),
    Ledger(Box<Ledger>),
    Limits(Box<Limits>),
    Title(Box<Title>),
    State(Box<State>),
    Link(Link),
    /// The record could not be read, for this reason.
    Damaged(String),
}

/// What a record says about its session.
///
/// A parser may report this on every record: one that repeats the group's previous one may be left out
/// of the log, so assembly must not expect it on any particular record after the first.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Session {
    #[serde(skip_serializing_if = "is_default")]
    pub id: Option<String>,
    /// The session that started this one as a subagent.
    #[serde(skip_serializing_if = "is_default")]
    pub parent: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub forked_from: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub agent: Option<String>,
    /// The working directory. A record that names an excluded one is never captured.
    #[serde(skip_serializing_if = "is_default")]
    pub project: Option<String>,
    /// The repository's URL or main folder, where the record shows it.
    #[serde(skip_serializing_if = "is_default")]
    pub repository: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub branch: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub client_version: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Title {
    pub text: String,
    pub origin: TitleOrigin,
    /// The record that the title describes, where that is not simply its own session.
    #[serde(default, skip_serializing_if = "is_default")]
    pub about: Option<Key>,
}

/// Who wrote a title, from the weakest claim to the strongest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TitleOrigin {
    Summary,
    Generated,
    Chosen,
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

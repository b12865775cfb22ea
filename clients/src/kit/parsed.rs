//! What a client's parser makes of one record.

use annals_model::content::{Block, ToolKind};
use annals_model::event::{
    Event, Key, Link, Message, Millis, Record, Response, Role, Session, State, StateKind, Title, TitleOrigin,
};

use super::projects::in_uri;

/// What the clients' shell tools call the folder in which a command runs.
pub(crate) const COMMAND_FOLDERS: [&str; 7] =
    ["workdir", "working_directory", "working_dir", "dir_path", "directory", "cwd", "Cwd"];

/// The state that has the time of the event before it.
pub(super) const DATED: &str = "dated";

/// One record's events, and the content of its messages.
#[derive(Debug, Default)]
pub struct Parsed {
    /// The record's group, where the path does not say: see [`crate::Grouping`].
    pub group: Option<String>,
    /// Another group that gets a copy of the record. Only one of the two may show its messages.
    pub also_in: Option<String>,
    /// The session that the record names, in a file that is meant for one. Before the file's own records, another's
    /// are a fork's copies. After them they have strayed, and go to that session's group.
    pub owner: Option<String>,
    /// The record is a header, and those after it, which name no session, are that one's.
    pub opens: Option<Header>,
    pub record: Record,
    /// The blocks of each message, by [`Message::slot`].
    pub contents: Vec<Vec<Block>>,
}

/// The session that a header names. After a file's first, another's opens records that have strayed.
#[derive(Debug)]
pub enum Header {
    Session(String),
    /// Forks copy the headers of the sessions that they come from, so in a fork none opens anything.
    SessionOrCopy(String),
}

impl Parsed {
    /// Notes that the record is the header of a session, which names a group.
    pub fn open(&mut self, session: Option<String>) {
        self.opens = session.clone().map(Header::Session);
        self.group = session;
    }

    /// Adds a message, and returns its event for the parser to complete.
    pub fn message(&mut self, role: Role, blocks: Vec<Block>) -> &mut Message {
        self.visits(blocks.iter().filter_map(folder_of_command));
        let message = Message::describe(role, self.contents.len() as u32, &blocks);
        self.contents.push(blocks);
        match self.record.events.push_mut(Event::Message(Box::new(message))) {
            Event::Message(message) => message,
            _ => unreachable!("a message was just added"),
        }
    }

    /// Adds a message, unless it is empty.
    pub fn add(&mut self, role: Role, blocks: impl IntoIterator<Item = Block>) {
        let blocks = Vec::from_iter(blocks);
        if !blocks.is_empty() {
            self.message(role, blocks);
        }
    }

    /// Adds what a `model` said, and returns the digest. An empty reply still shows which model was selected.
    pub fn reply(&mut self, blocks: Vec<Block>, model: Option<String>) -> Key {
        if !blocks.is_empty() {
            let reply = self.message(Role::Assistant, blocks);
            reply.model = model;
            return reply.digest;
        }
        if model.is_some() {
            self.state(StateKind::ModelSelection, "message", model);
        }
        Key::default()
    }

    pub fn session(&mut self, mut session: Session) {
        if let Some(path) = session.project.as_deref().filter(|it| it.starts_with("file://")).and_then(in_uri)
        {
            session.project = Some(path);
        }
        self.record.events.push(Event::Session(Box::new(session)));
    }

    /// Notes the working directory, where a record says nothing else of its session.
    pub fn project(&mut self, project: Option<String>) {
        if project.is_some() {
            self.session(Session { project, ..Session::default() });
        }
    }

    /// Notes folders in which the session works besides its project, so that an exclusion of one counts.
    pub fn visits(&mut self, folders: impl IntoIterator<Item = String>) {
        folders.into_iter().for_each(|folder| self.link(Link::Visits(in_uri(&folder).unwrap_or(folder))));
    }

    /// Notes the working directory, which comes first, and the folders that were added to it.
    pub fn workspace(&mut self, folders: Vec<String>) {
        let mut folders = folders.into_iter();
        self.project(folders.next());
        self.visits(folders);
    }

    pub fn response(&mut self, response: Response) {
        self.record.events.push(Event::Response(Box::new(response)));
    }

    pub fn title(&mut self, text: impl Into<String>, origin: TitleOrigin) {
        self.record.events.push(Event::Title(Box::new(Title { text: text.into(), origin, about: None })));
    }

    pub fn state(&mut self, kind: StateKind, name: impl Into<String>, value: Option<String>) {
        self.record.events.push(Event::State(Box::new(State { kind, name: name.into(), value })));
    }

    /// Gives the latest event a time of its own, in a record that holds those of many times.
    pub fn date_last(&mut self, time: Option<Millis>) {
        time.into_iter().for_each(|time| self.state(StateKind::Other, DATED, Some(time.0.to_string())));
    }

    /// Notes the `source:id` with which annals marks each record that it copies to another client.
    pub fn imported_from(&mut self, origin: Option<String>) {
        if origin.is_some() {
            self.link(Link::Imported);
            self.state(StateKind::Origin, "annalsOrigin", origin);
        }
    }

    /// Notes a `key` that only a session and its forks have, where nothing tells which of them is the original.
    pub fn share_with_forks(&mut self, key: Key) {
        self.link(Link::HandsDown(key));
        self.link(Link::Inherits(key));
    }

    /// Stands for the record's prompt together with its time, both of which a fork's copy keeps. Sessions that a
    /// script starts together have it by chance.
    pub fn dated_prompt(&self) -> Option<Key> {
        let prompt = self.record.messages().find(|it| it.role == Role::User)?;
        Some(prompt.digest.and(self.record.time?.0.to_le_bytes()))
    }

    /// Notes damage within a row. It stays in its session's group, or forgetting the session would miss it.
    pub fn keep_despite(&mut self, outcome: Result<(), Damage>) {
        if let Err(Damage(reason)) = outcome {
            self.record.events = vec![Event::Damaged(reason)];
        }
    }

    pub fn link(&mut self, link: Link) {
        self.record.events.push(Event::Link(link));
    }
}

fn folder_of_command(block: &Block) -> Option<String> {
    let Block::ToolCall(call) = block else { return None };
    // One tool may wrap the call of another.
    let input = call.input.get("arguments").unwrap_or(&call.input);
    let mut folders = COMMAND_FOLDERS.iter().filter_map(|field| input[field].as_str());
    folders.find(|it| call.kind == ToolKind::Shell && !matches!(*it, "" | ".")).map(str::to_owned)
}

/// Why a record, or a whole document, could not be read. The reason never quotes the text.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Damage(pub String);

impl From<serde_json::Error> for Damage {
    fn from(error: serde_json::Error) -> Self {
        use serde_json::error::Category;
        let place = format!("line {}, column {}", error.line(), error.column());
        Self(match error.classify() {
            Category::Eof => "the JSON ends early".to_owned(),
            // serde's message would quote the value, which may be a secret.
            Category::Data => {
                format!("a field is missing or has an unexpected type (at {place} of the record)")
            }
            Category::Syntax | Category::Io => format!("not valid JSON: {error}"),
        })
    }
}

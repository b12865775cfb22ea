//! A conversation as a client assembles it from events: which records make which message, in what order.

mod outline;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

pub use self::outline::{Outline, absolute, located};
use crate::event::{
    Event, Key, Ledger, Limits, Link, Message, Millis, Mount, Record, Response, Role, Session, StateKind,
};
use crate::marks::Marks;

/// One version of a file, as far as it concerns one group.
#[derive(Clone, Copy, Debug)]
pub struct File<'a> {
    /// Relative to the client's root.
    pub path: &'a str,
    /// In file order. Unreadable records are among them, with [`Event::Damaged`].
    pub records: &'a [Record],
    /// The caller's own number for the version.
    pub handle: u32,
}

/// The files of the groups that `Client::related` asked for. A group with no files is absent.
pub type Related<'a> = BTreeMap<&'a str, Vec<File<'a>>>;

/// Everything that one group yields.
#[derive(Debug, Default)]
pub struct Assembly<'a> {
    pub threads: Vec<Thread<'a>>,
    /// The client's own summary of the group's session. It counts even where no transcript is left.
    pub ledger: Option<Ledger>,
    pub rejections: Vec<Rejection>,
}

/// A file that is archived but yields no conversation.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Rejection {
    /// The [`File::handle`].
    pub file: u32,
    /// The first record at fault. An earlier version that ends before it may still be accepted.
    pub offset: u64,
    pub reason: String,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Kind {
    #[default]
    Chat,
    Subagent,
    Checkpoint,
    PromptLog,
    /// A plan, a task list, a workflow or a memory file.
    Note,
}

impl Kind {
    pub fn name(self) -> &'static str {
        match self {
            Self::Chat => "chat",
            Self::Subagent => "subagent",
            Self::Checkpoint => "checkpoint",
            Self::PromptLog => "prompt-log",
            Self::Note => "note",
        }
    }

    /// The label of its parent.
    pub fn tie_to_parent(self) -> &'static str {
        if self == Self::Note { "Notes of" } else { "Subagent of" }
    }
}

#[derive(Debug, Default)]
pub struct Thread<'a> {
    /// Unique within the source, and the same on every machine: the conversation's id is its hash.
    pub identity: String,
    pub native_id: String,
    pub kind: Kind,
    /// The identity of the conversation that started this subagent.
    pub parent: Option<String>,
    /// The identity of the conversation from which this one was forked.
    pub forked_from: Option<String>,
    /// The source and identity of another client's conversation, from which annals copied this one.
    pub imported_from: Option<(String, String)>,
    /// The id of the parent's tool call that started this subagent, where the subagent's side records it.
    pub started_by: Option<Key>,
    /// The calls that started subagents, with their identities, where the parent's side records them.
    pub spawned: Vec<(Key, String)>,
    pub project: Option<String>,
    /// Where its tools ran in a sandbox. The first that holds a path counts.
    pub mounts: Vec<Mount>,
    pub repository: Option<String>,
    /// A client's own id of the repository, which its worktrees and clones share.
    pub repository_id: Option<String>,
    pub branch: Option<String>,
    pub client_version: Option<String>,
    /// Without one, the first prompt stands in.
    pub title: Option<String>,
    /// Started by the client for its own ends, and so left out of lists unless all kinds are asked for.
    pub housekeeping: bool,
    /// Its header says that a program started it.
    pub automated: bool,
    /// The person's own. No client sets these.
    pub marks: Marks,
    /// Selections of a model that no message or response carries.
    pub recorded_models: Vec<String>,
    /// Served models that no response in `responses` carries.
    pub response_models: Vec<String>,
    /// Every branch, in reading order.
    pub turns: Vec<Turn<'a>>,
    /// The responses on every branch. Of those with one key, the largest output counts.
    pub responses: Vec<Counted>,
    /// What it was told of its plan's limits, and when. Copies of another conversation's are left out.
    pub limits: Vec<(Millis, &'a Limits)>,
}

impl Thread<'_> {
    /// A thread whose identity is the client's own id.
    pub fn new(native_id: &str, kind: Kind) -> Self {
        Self { identity: native_id.to_owned(), native_id: native_id.to_owned(), kind, ..Self::default() }
    }

    /// Takes the first project, repository, branch and version in `records`, each model that they select,
    /// each mount, and the last of their strongest titles.
    pub fn describe<'r>(&mut self, records: impl IntoIterator<Item = &'r Record>) {
        let mut strongest = None;
        for event in records.into_iter().flat_map(|record| &record.events) {
            match event {
                Event::Session(session) => self.fill_from(session),
                Event::Title(title) if title.about.is_none() && Some(title.origin) >= strongest => {
                    strongest = Some(title.origin);
                    self.title = Some(title.text.clone());
                }
                Event::State(state) if state.kind == StateKind::ModelSelection => {
                    self.recorded_models.extend(state.value.clone());
                }
                Event::Link(Link::Mount(mount)) => self.mounts.push(Mount::clone(mount)),
                _ => {}
            }
        }
    }

    /// Marks the turns that were copied from another client. A copy with no prompt of its own is not listed.
    pub fn mark_imported(&mut self, is_imported: impl Fn(&Record) -> bool) {
        let (mut has_imports, mut has_own_prompt) = (false, false);
        for turn in &mut self.turns {
            let imported = is_imported(turn.pieces[0].record);
            turn.copied |= imported;
            has_imports |= imported;
            has_own_prompt |= !imported && turn.role == Role::User;
        }
        self.housekeeping |= has_imports && !has_own_prompt;
        let mut states =
            self.turns.iter().take_while(|_| has_imports).flat_map(|turn| turn.pieces[0].record.states());
        let origin = states
            .find(|state| state.kind == StateKind::Origin)
            .and_then(|state| state.value.as_ref()?.split_once(':'));
        self.imported_from = origin.map(|(source, id)| (source.to_owned(), id.to_owned()));
    }

    pub fn mark(&mut self, marks: Marks) {
        self.title = marks.title.clone().or(self.title.take());
        self.marks = marks;
    }

    /// Whether a program or a schedule prompted it, and nobody else can have.
    ///
    /// A headless start accounts for one prompt: a person can take such a session up, and no client records that.
    /// A subagent goes by its parent.
    pub fn is_automated(&self) -> bool {
        let prompts = || self.turns.iter().filter(|it| it.role == Role::User);
        let is_programs = |turn: &Turn<'_>| turn.pieces[0].record.is_automated();
        let is_headless =
            self.automated || prompts().next().is_some_and(|it| it.pieces[0].record.is_headless());
        self.kind != Kind::Subagent
            && (is_headless || self.turns.iter().filter(|it| !it.copied).any(is_programs))
            && prompts().skip(usize::from(is_headless)).filter(|it| !it.copied).all(is_programs)
    }

    fn fill_from(&mut self, session: &Session) {
        for (own, recorded) in [
            (&mut self.project, &session.project),
            (&mut self.repository, &session.repository),
            (&mut self.branch, &session.branch),
            (&mut self.client_version, &session.client_version),
        ] {
            if own.is_none() {
                *own = recorded.clone().filter(|value| !value.is_empty());
            }
        }
    }
}

/// One message of a conversation, joined from the records that hold its pieces.
#[derive(Clone, Debug)]
pub struct Turn<'a> {
    /// The first piece's role, unless assembly knows better.
    pub role: Role,
    /// Never empty.
    pub pieces: Vec<Piece<'a>>,
    /// Off the branch that the client would resume.
    pub abandoned: bool,
    /// Taken over from the conversation that this one was forked or imported from.
    pub copied: bool,
    /// The [`Counted::key`] of its response, where the source links the two.
    pub response: Option<Key>,
    /// When it was said, where its own records do not tell.
    pub time: Option<Millis>,
}

impl<'a> Turn<'a> {
    pub fn new(piece: Piece<'a>) -> Self {
        Self {
            role: piece.message.role,
            pieces: vec![piece],
            abandoned: false,
            copied: false,
            response: None,
            time: None,
        }
    }
}

/// A message event, with the place of its bytes.
#[derive(Clone, Copy, Debug)]
pub struct Piece<'a> {
    /// The [`File::handle`].
    pub file: u32,
    pub record: &'a Record,
    pub message: &'a Message,
    pub joining: Joining,
}

impl<'a> Piece<'a> {
    pub fn new(file: &File<'a>, record: &'a Record, message: &'a Message) -> Self {
        Self { file: file.handle, record, message, joining: Joining::Append }
    }
}

/// How a piece joins the pieces before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Joining {
    /// Its blocks follow theirs.
    Append,
    /// The same, but its text goes on where theirs ends.
    Continue,
    /// Its tool result describes this call's result again, as a detail record or a spilled output does. It
    /// adds its failure, exit code, changes and commits, and its text replaces a shorter one.
    Amend(Key),
    /// Its blocks follow theirs, and its tool result is a step within this call, whatever id it has itself.
    Step(Key),
    /// Its text takes the place of the placeholder with this number, as in `[Pasted text #1 +40 lines]`.
    Paste(u32),
}

/// A response that a conversation lays claim to.
#[derive(Clone, Debug, PartialEq)]
pub struct Counted {
    /// Unique within the source. Conversations that share it count the response once between them.
    pub key: Key,
    pub time: Option<Millis>,
    /// Known to be a copy, so that the original's conversation has the better claim.
    pub copy: bool,
    pub response: Response,
}

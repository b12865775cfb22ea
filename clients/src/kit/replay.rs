//! Replays a log of changes: messages are written again as they grow, rewound, and copied by compression.
//!
//! | A record with | Means |
//! | --- | --- |
//! | an id | this message is new, or now says this |
//! | [`Link::RewindTo`] | that message and all after it are abandoned |
//! | [`Link::Remove`] | these leave the model's history, and stay in the conversation |
//! | [`Link::Order`] | the messages are now those that follow, each behind a [`Link::PartOf`] |

use annals_model::event::{Event, Key, Link, Message, Record, Role, StateKind};
use annals_model::thread::{Counted, File, Thread, Turn};
use rustc_hash::{FxHashMap, FxHashSet};

use super::output::Outputs;
use super::strays::Reunited;
use super::turns;

/// The name of the state that says that the client opened the session, for the first time or again.
pub(crate) const OPENED: &str = "opened";
/// The name of the compaction state for a reply that the client makes up for the summary before it.
pub(crate) const SUMMARY_REPLY: &str = "summary_reply";

/// Adds the turns and responses of one log.
pub(crate) fn append<'a>(thread: &mut Thread<'a>, log: &Reunited<'a>, outputs: &Outputs<'a>) {
    let mut replay = Replay::default();
    log.records.iter().for_each(|&record| replay.apply(log.file(record), record));

    let mut answered = FxHashSet::default();
    for entry in replay.entries {
        let mut turns = turns::of(&entry.file, entry.record, entry.events, outputs);
        turns.retain(|turn| !entry.is_copy() && !turns::is_blank(turn));
        // A response holds its calls' results, and the next user message repeats them.
        if entry.has(Role::Assistant) {
            answered.extend(entry.messages().flat_map(Message::results).map(|result| result.id));
        } else {
            turns.retain(|turn| turn.pieces[0].message.results().all(|it| !answered.contains(&it.id)));
        }
        thread.turns.extend(turns.into_iter().map(|turn| Turn {
            role: if entry.is_summary { Role::Context } else { turn.role },
            abandoned: entry.state == State::Abandoned,
            response: entry.counted.as_ref().filter(|_| turn.role == Role::Assistant).map(|it| it.key),
            ..turn
        }));
        thread.responses.extend(entry.counted);
        for event in entry.events {
            if let Event::Link(Link::Spawn { call, agent }) = event {
                thread.spawned.push((*call, agent.clone()));
            }
        }
    }
}

/// One message, as it was last written.
struct Entry<'a> {
    file: File<'a>,
    record: &'a Record,
    events: &'a [Event],
    counted: Option<Counted>,
    state: State,
    is_summary: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    /// In the history that the model is sent.
    Listed,
    /// Out of the model's history, but still part of the conversation.
    Removed,
    Abandoned,
    /// Repeats an earlier message under a new id. A rewind to it goes back to this entry.
    Copy(usize),
}

impl<'a> Entry<'a> {
    fn messages(&self) -> impl Iterator<Item = &'a Message> + use<'a> {
        self.events.iter().filter_map(|event| if let Event::Message(it) = event { Some(&**it) } else { None })
    }

    fn has(&self, role: Role) -> bool {
        self.messages().any(|message| message.role == role)
    }

    fn prompt(&self) -> Option<Key> {
        self.messages().find(|message| message.role == Role::User).map(|message| message.digest)
    }

    fn compaction(&self) -> Option<&'a str> {
        self.events.iter().find_map(|event| match event {
            Event::State(state) if state.kind == StateKind::Compaction => Some(&*state.name),
            _ => None,
        })
    }

    fn is_from_model(&self) -> bool {
        self.counted.is_some() || self.messages().any(|message| message.model.is_some())
    }

    fn is_copy(&self) -> bool {
        matches!(self.state, State::Copy(_))
    }
}

#[derive(Default)]
struct Replay<'a> {
    /// In the order of their first writing.
    entries: Vec<Entry<'a>>,
    by_id: FxHashMap<Key, usize>,
    /// The entries that a rewind can still reach, in order.
    reachable: Vec<usize>,
    /// The entries that may be [`State::Listed`].
    listed: Vec<usize>,
    /// The first entry that was written since the history was last rewritten.
    fresh: usize,
    /// The session was opened again, and has had neither a list nor a prompt since.
    is_reloading: bool,
}

impl<'a> Replay<'a> {
    fn apply(&mut self, file: &File<'a>, record: &'a Record) {
        self.is_reloading |= record.states().any(|state| state.name == OPENED);
        match (record.id, record.links().next()) {
            (Some(id), _) => drop(self.write(id, file, record, &record.events)),
            (None, Some(Link::RewindTo(id))) => self.rewind(*id),
            (None, Some(Link::Remove(ids))) => {
                self.remove(&ids.iter().filter_map(|id| self.by_id.get(id).copied()).collect::<Vec<_>>());
            }
            (None, Some(Link::Order(_))) => self.replace_list(file, record),
            _ => {}
        }
        self.is_reloading &= record.messages().all(|message| message.role != Role::User);
    }

    /// Adds a message, or puts it in the place of the one with its id. Returns that place.
    fn write(&mut self, id: Key, file: &File<'a>, record: &'a Record, events: &'a [Event]) -> usize {
        let counted = events.iter().find_map(|event| match event {
            Event::Response(response) => Some(turns::counted(record, response)),
            _ => None,
        });
        let new = Entry { file: *file, record, events, counted, state: State::Listed, is_summary: false };
        let Some(at) = self.by_id.get(&id).copied().filter(|&at| self.entries[at].state != State::Abandoned)
        else {
            let at = self.entries.len();
            self.by_id.insert(id, at);
            self.reachable.push(at);
            self.listed.push(at);
            self.entries.push(new);
            return at;
        };
        let old = &mut self.entries[at];
        // The opening context is written again at each compression, and belongs where it first stood.
        let is_context = old.messages().chain(new.messages()).all(|message| message.role == Role::Context);
        let is_same = old
            .messages()
            .map(|it| (it.digest, &it.tools))
            .eq(new.messages().map(|it| (it.digest, &it.tools)));
        // A list repeats many messages, so a message's own record is the better source.
        if !is_context && (record.id.is_some() || !is_same) {
            (old.file, old.record, old.events) = (*file, record, events);
        }
        if let Some(counted) = new.counted {
            old.counted =
                Some(Counted { time: old.counted.as_ref().map_or(counted.time, |it| it.time), ..counted });
        }
        at
    }

    /// An unknown id empties the branch.
    fn rewind(&mut self, id: Key) {
        let from = self.by_id.get(&id).map_or(0, |&at| match self.entries[at].state {
            State::Copy(original) => original,
            _ => at,
        });
        while let Some(at) = self.reachable.pop_if(|at| *at >= from) {
            if !self.entries[at].is_copy() {
                self.entries[at].state = State::Abandoned;
            }
        }
    }

    /// What a new list leaves out is abandoned, unless the list is the outcome of a compression or a reload.
    fn replace_list(&mut self, file: &File<'a>, record: &'a Record) {
        let mut kept = FxHashSet::default();
        for events in record.events.chunk_by(|_, next| !matches!(next, Event::Link(Link::PartOf(_)))) {
            if let [Event::Link(Link::PartOf(id)), events @ ..] = events {
                kept.insert(self.write(*id, file, record, events));
            }
        }
        let mut dropped: Vec<_> = self.listed.extract_if(.., |at| !kept.contains(at)).collect();
        let is_compressed = self.entries[self.fresh..].iter().any(|entry| entry.compaction().is_some());
        if std::mem::take(&mut self.is_reloading) && !dropped.is_empty() || is_compressed {
            return self.remove(&dropped);
        }
        dropped.retain(|&at| self.entries[at].state == State::Listed);
        dropped.into_iter().for_each(|at| self.entries[at].state = State::Abandoned);
        self.fresh = self.entries.len();
    }

    /// The client writes the history that it keeps again, with no model and under new ids, and then removes the
    /// originals. Those stay in the conversation, and the copies do not count.
    fn remove(&mut self, removed: &[usize]) {
        let mut originals: FxHashMap<Key, Vec<usize>> = FxHashMap::default();
        for &at in removed {
            let entry = &mut self.entries[at];
            let original = if let State::Copy(original) = entry.state { original } else { at };
            entry.prompt().into_iter().for_each(|digest| originals.entry(digest).or_default().push(original));
            if entry.state == State::Listed {
                entry.state = State::Removed;
            }
        }
        let (fresh, end) = (self.fresh, self.entries.len());
        self.fresh = end;
        let is_rewritten = |entry: &Entry<'_>| entry.state == State::Listed && !entry.is_from_model();
        let start = end - self.entries[fresh..].iter().rev().take_while(|entry| is_rewritten(entry)).count();
        let run = &self.entries[start..];

        let first_copy = if let Some(last) = run.iter().rposition(|entry| entry.compaction().is_some()) {
            if last > 0 && run[last].compaction() == Some(SUMMARY_REPLY) {
                self.entries[start + last - 1].is_summary = true;
            }
            start + last + 1
        } else if run.iter().find_map(Entry::prompt).is_some_and(|digest| originals.contains_key(&digest)) {
            start
        } else {
            return;
        };
        for (at, entry) in self.entries.iter_mut().enumerate().skip(first_copy).rev() {
            let original = entry.prompt().and_then(|digest| originals.get_mut(&digest)?.pop());
            entry.state = State::Copy(original.unwrap_or(at));
        }
    }
}

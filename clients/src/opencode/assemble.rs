//! Makes one conversation from all the layouts in which a session lies.

use std::collections::BTreeMap;

use annals_model::event::{Event, Key, Link, Millis, Record, Response, Role};
use annals_model::thread::{Counted, File, Joining, Kind, Piece, Thread, Turn};
use rustc_hash::{FxHashMap, FxHashSet};

use super::tables::*;
use crate::kit::output::Outputs;
use crate::rows::{Version, Versions, message_turns};

const TREE: &str = "storage/";
/// The first version whose `output` leaves out reasoning tokens.
const REASONING_APART: [u32; 3] = [1, 3, 16];

pub(super) fn session<'a>(id: &str, files: &[File<'a>], outputs: &Outputs<'a>) -> Option<Thread<'a>> {
    let layouts = layouts(files);
    let (newest, older) = layouts.split_first()?;
    let records = || layouts.iter().flat_map(|layout| layout.session.iter().rev().copied());
    let mut thread = Thread::new(id, Kind::Chat);
    thread.describe(records());
    thread.title = records().flat_map(|record| &record.events).find_map(|event| match event {
        Event::Title(title) => Some(title.text.clone()),
        _ => None,
    });
    if let Some(session) = records().flat_map(Record::sessions).next() {
        (thread.parent, thread.forked_from) = (session.parent.clone(), session.forked_from.clone());
        thread.kind = if thread.parent.is_some() { Kind::Subagent } else { Kind::Chat };
    }
    let project = records().flat_map(Record::states).find(|state| state.name == PROJECT);
    thread.repository_id = project.and_then(|state| state.value.clone());
    let created = records().find_map(|record| record.time);
    count(&layouts, created, &mut thread);

    thread.turns = newest.turns(created, |_| false);
    thread.spawned = spawned(&thread.turns);

    // What only an older layout says was undone or rewritten since.
    let mut seen: FxHashSet<_> =
        thread.turns.iter().flat_map(|turn| &turn.pieces).map(|it| it.message.digest).collect();
    let mut lost = Vec::new();
    for mut turn in older.iter().flat_map(|layout| layout.turns(created, |id| newest.has_joined_prompt(id))) {
        turn.pieces.retain(|piece| !is_heading(piece) && seen.insert(piece.message.digest));
        lost.extend((!turn.pieces.is_empty()).then_some(Turn { abandoned: true, ..turn }));
    }
    thread.turns.append(&mut lost);
    for turn in &mut thread.turns {
        let saved: Vec<_> = turn.pieces.iter().filter_map(|piece| saved_output(piece, outputs)).collect();
        turn.pieces.extend(saved);
    }
    (!thread.turns.is_empty() || !thread.responses.is_empty()).then_some(thread)
}

/// The whole output of a result that was cut. The link to it follows the result.
fn saved_output<'a>(piece: &Piece<'a>, outputs: &Outputs<'a>) -> Option<Piece<'a>> {
    let call = piece.message.results().next()?.id;
    let output = piece.record.events.windows(2).find_map(|pair| match pair {
        [Event::Message(it), Event::Link(Link::SideFile(name))] if std::ptr::eq(&**it, piece.message) => {
            outputs.get(name)
        }
        _ => None,
    })?;
    Some(Piece { joining: Joining::Amend(call), ..output })
}

fn spawned(turns: &[Turn<'_>]) -> Vec<(Key, String)> {
    let mut visited = FxHashSet::default();
    let records =
        turns.iter().filter(|turn| !turn.copied).flat_map(|turn| &turn.pieces).map(|piece| piece.record);
    let links = records.filter(|record| visited.insert(std::ptr::from_ref(*record))).flat_map(Record::links);
    let spawn = |link: &Link| match link {
        Link::Spawn { call, agent } => Some((*call, agent.clone())),
        _ => None,
    };
    links.filter_map(spawn).collect()
}

/// A session as one layout holds it.
#[derive(Default)]
struct Layout<'a> {
    /// The versions of the session's own row.
    session: Vec<&'a Record>,
    deleted: bool,
    messages: FxHashMap<Key, Message<'a>>,
    /// By the key of their id, with the id itself and their message.
    parts: FxHashMap<Key, (&'a str, Option<Key>, Versions<'a>)>,
    blobs: FxHashMap<Key, Version<'a>>,
}

#[derive(Default)]
struct Message<'a> {
    id: &'a str,
    versions: Versions<'a>,
    parts: Vec<Key>,
}

/// The newest first, unless it has no messages.
fn layouts<'a>(files: &[File<'a>]) -> Vec<Layout<'a>> {
    let mut layouts: BTreeMap<(u8, &str), Layout<'a>> = BTreeMap::new();
    for file in files {
        for record in file.records {
            let Some(state) = record.states().next() else { continue };
            let place = match &*state.name {
                _ if file.path.starts_with(TREE) => (0, TREE),
                SESSION | MESSAGE | PART => (1, file.path),
                _ => (2, file.path),
            };
            let id = state.value.as_deref().unwrap_or_default();
            layouts.entry(place).or_default().add(&state.name, id, Version::of(file, record));
        }
    }
    let mut layouts: Vec<_> = layouts.into_iter().map(|((age, _), layout)| (age, layout.linked())).collect();
    layouts.sort_by_cached_key(|(age, layout)| {
        let last = layout.messages.values().filter_map(Message::time).max();
        std::cmp::Reverse((!layout.messages.is_empty(), *age, last))
    });
    layouts.into_iter().map(|(_, layout)| layout).collect()
}

impl<'a> Layout<'a> {
    fn add(&mut self, table: &str, id: &'a str, version: Version<'a>) {
        let (key, is_marker) = (Key::of(id), version.record.links().any(|link| *link == Link::Deleted));
        let versions = match table {
            SESSION | SESSION_V2 => {
                self.deleted = is_marker;
                return self.session.extend((!is_marker).then_some(version.record));
            }
            BLOB => return self.blobs.extend((!is_marker).then_some((key, version))),
            MESSAGE | MESSAGE_V2 => {
                &mut self.messages.entry(key).or_insert_with(|| Message { id, ..Message::default() }).versions
            }
            PART | PART_V2 | BLOB_REF => {
                &mut self
                    .parts
                    .entry(key)
                    .or_insert_with(|| (id, version.record.parent, Versions::default()))
                    .2
            }
            _ => return,
        };
        if !is_marker {
            versions.push(version);
        } else if !self.deleted {
            // Rows that went with their session stay as they were last seen.
            versions.deleted = true;
        }
    }

    /// Gives each message its parts, in the order of their ids.
    fn linked(mut self) -> Self {
        let mut parts: Vec<_> =
            self.parts.iter().map(|(key, (id, message, _))| (*id, *key, *message)).collect();
        parts.sort_unstable();
        for (id, part, message) in parts {
            let orphan = || Message { id, ..Message::default() };
            self.messages.entry(message.unwrap_or_default()).or_insert_with(orphan).parts.push(part);
        }
        self
    }

    fn ordered(&self) -> Vec<(Key, &Message<'a>)> {
        let mut messages: Vec<_> = self.messages.iter().map(|(key, message)| (*key, message)).collect();
        messages.sort_by_cached_key(|(_, message)| {
            let record = message.versions.last().map(|version| version.record);
            (record.is_none(), record.and_then(|record| record.ordinal), message.time(), message.id)
        });
        messages
    }

    /// The move to version 2 joins a prompt's parts into one text, which then equals none of them.
    fn has_joined_prompt(&self, id: Key) -> bool {
        let heading = self.messages.get(&id).and_then(|message| message.versions.pieces().next());
        heading.is_some_and(|it| it.record.ordinal.is_some() && it.message.role != Role::Assistant)
    }

    /// Of a message that `has_moved` to another layout, only what was superseded here.
    fn turns(&self, created: Option<Millis>, has_moved: impl Fn(Key) -> bool) -> Vec<Turn<'a>> {
        let rewinds =
            |key| self.session.last().is_some_and(|it| it.links().any(|link| *link == Link::RewindTo(key)));
        let (mut turns, mut undone) = (Vec::new(), false);
        for (key, message) in self.ordered() {
            undone |= !message.versions.deleted && rewinds(key);
            for mut turn in
                self.message_turns(message).into_iter().filter(|turn| turn.abandoned || !has_moved(key))
            {
                turn.abandoned |= undone || message.versions.deleted;
                turn.copied = message.is_copy(created);
                turn.response = message
                    .versions
                    .response()
                    .filter(|_| turn.role == Role::Assistant)
                    .and_then(|it| it.key);
                turns.push(turn);
            }
        }
        turns
    }

    fn message_turns(&self, message: &Message<'a>) -> Vec<Turn<'a>> {
        let heading = message.versions.pieces().next();
        let (mut current, mut blobs) = (Vec::new(), Vec::new());
        let mut old: Vec<_> = message.versions.superseded().collect();
        for (_, _, part) in message.parts.iter().filter_map(|key| self.parts.get(key)) {
            let is_gone = part.deleted && !message.versions.deleted;
            old.extend(part.superseded());
            if is_gone { &mut old } else { &mut current }.extend(part.pieces());
            for link in part.last().iter().flat_map(|version| version.record.links()) {
                if let Link::SideFile(hash) = link {
                    let pieces = self.blobs.get(&Key::of(hash)).into_iter().flat_map(|blob| blob.pieces());
                    if is_gone { &mut old } else { &mut blobs }.extend(pieces);
                }
            }
        }
        // Where a response has parts, they stand in for the content in its own row.
        let has_parts = !current.is_empty();
        for piece in message.versions.pieces().skip(1) {
            if has_parts && piece.message.role != Role::Context { &mut old } else { &mut current }
                .push(piece);
        }

        let role = |piece: &Piece<'a>| match (piece.message.role, heading) {
            (Role::User | Role::Assistant, Some(heading)) => heading.message.role,
            (own, _) => own,
        };
        current.append(&mut blobs);
        let mut turns = message_turns(current, old.into_iter().filter(|piece| !is_heading(piece)), role);
        if let Some(heading) = heading {
            let own = turns.iter_mut().filter(|turn| turn.role == heading.message.role);
            own.for_each(|turn| turn.pieces.push(heading));
        }
        turns
    }
}

impl Message<'_> {
    fn time(&self) -> Option<Millis> {
        self.versions.last()?.record.time
    }

    /// A fork's copies keep their times, which lie before its own start.
    fn is_copy(&self, created: Option<Millis>) -> bool {
        self.time().is_some_and(|time| Some(time) < created)
    }
}

/// The piece without content that stands for a message's own row.
fn is_heading(piece: &Piece<'_>) -> bool {
    piece.message.digest == Key::default()
}

/// Counts each message's response once, and notes the models that were selected.
fn count(layouts: &[Layout<'_>], created: Option<Millis>, thread: &mut Thread<'_>) {
    let version = thread.client_version.iter().flat_map(|version| version.split(['.', '-']));
    let version: Vec<u32> = version.map_while(|number| number.parse().ok()).collect();
    // Builds between releases call themselves 0.0.0, or `local`.
    let is_old = version.iter().any(|&number| number > 0) && version[..] < REASONING_APART[..];
    let is_v1_fork =
        thread.forked_from.is_none() && thread.title.as_ref().is_some_and(|it| it.contains("(fork #"));

    let mut places: FxHashMap<Key, usize> = FxHashMap::default();
    let mut in_newer = FxHashSet::default();
    for layout in layouts {
        for (id, message) in layout.ordered() {
            thread.describe(message.versions.last().map(|version| version.record));
            let Some(response @ Response { key: Some(key), .. }) = message.versions.response() else {
                continue;
            };
            let copy = message.is_copy(created);
            let mut counted = Counted { key: *key, time: message.time(), copy, response: response.clone() };
            // A fork of version 1 has the version that forked it, which says nothing of its copies.
            let apart = if is_old || copy && is_v1_fork { 0 } else { response.reasoning };
            counted.response.usage.output = response.usage.output.saturating_add(apart);
            counted.response.reasoning = 0;
            match places.get(&id) {
                // The move to version 2 drops `total`, which may have settled what `output` holds.
                Some(&at) if response.reasoning == 0 && thread.responses[at].key == *key => {
                    thread.responses[at] = counted;
                }
                Some(_) => {}
                // It also gives a compaction the id and time of its request.
                None if in_newer.contains(&counted.response.usage) => {}
                None => {
                    places.insert(id, thread.responses.len());
                    thread.responses.push(counted);
                }
            }
        }
        in_newer.extend(thread.responses.iter().map(|counted| counted.response.usage));
    }
    thread.recorded_models.dedup();
}

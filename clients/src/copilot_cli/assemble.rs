//! Parts a session's events into its own conversation and those of its subagents.

use annals_model::event::Record;
use annals_model::thread::{Kind, Piece, Thread, Turn};
use rustc_hash::{FxHashMap, FxHashSet};

use super::events::{CALL_STARTED, OWN_COMMAND, SERVED_MODEL};
use super::usage::Tally;
use crate::kit::*;

pub(super) fn threads<'a>(
    session: &str,
    events: &Reunited<'a>,
    workspace: impl Iterator<Item = &'a Record>,
) -> Vec<Thread<'a>> {
    let assets: FxHashMap<Key, Piece<'a>> =
        (events.records.iter().copied().filter(|record| is_asset(record)))
            .flat_map(|record| {
                record
                    .messages()
                    .filter_map(move |it| Some((it.id?, Piece::new(events.file(record), record, it))))
            })
            .collect();
    let mut agents = Agents::new(session);
    let mut tally = Tally::default();
    let mut responses = FxHashMap::default();
    let mut seen = FxHashSet::default();
    let announced = announced_calls(&events.records);
    for record in
        events.records.iter().copied().filter(|record| seen.insert((record.id, record.time, record.length)))
    {
        if is_start(record) && calls(record).all(|call| announced.contains(&call)) {
            continue;
        }
        let owner = agents.owner(record);
        if !is_start(record) {
            tally.add(owner, record);
        }
        agents.records[owner].push(record);
        let thread = &mut agents.threads[owner];
        let served = record.states().filter(|state| state.name == SERVED_MODEL);
        thread.response_models.extend(served.filter_map(|state| state.value.clone()));

        // An empty reply is no turn, but a prompt may be no more than a link to an image.
        let messages = record.messages().filter(|it| it.role == Role::User || it.digest != Key::default());
        let mut turns: Vec<_> = messages
            .filter(|_| !is_asset(record))
            .map(|it| Turn::new(Piece::new(events.file(record), record, it)))
            .collect();
        for link in record.links() {
            match (link, turns.last_mut()) {
                (Link::SideFile(asset), Some(turn)) => turn.pieces.extend(assets.get(&Key::of(asset))),
                (Link::PartOf(call), _) => {
                    responses.extend(record.responses().map(|it| (Some(*call), it.key)));
                }
                _ => {}
            }
        }
        let response = |turn: &Turn<'_>| responses.get(&turn.pieces[0].message.id).copied().flatten();
        thread.turns.extend(turns.into_iter().map(|turn| Turn { response: response(&turn), ..turn }));
    }

    let Agents { mut threads, mut records, .. } = agents;
    tally.finish().into_iter().for_each(|(owner, counted)| threads[owner].responses.push(counted));
    records[0].extend(workspace);
    for (thread, records) in threads.iter_mut().zip(records) {
        thread.describe(records);
    }
    if let [main, subagents @ ..] = &mut threads[..] {
        for subagent in subagents {
            (subagent.project, subagent.repository) = (main.project.clone(), main.repository.clone());
            (subagent.branch, subagent.client_version) = (main.branch.clone(), main.client_version.clone());
        }
    }
    threads.retain(|thread| !thread.turns.is_empty() || !thread.responses.is_empty());
    threads
}

/// The calls that a reply or the person asked for. Any other is known only from the record of its start.
fn announced_calls(records: &[&Record]) -> FxHashSet<Key> {
    let own = records.iter().flat_map(|record| record.states()).filter(|state| state.name == OWN_COMMAND);
    let asked = records.iter().filter(|record| !is_start(record)).flat_map(|record| calls(record));
    own.filter_map(|state| state.value.as_deref().map(Key::of)).chain(asked).collect()
}

fn calls(record: &Record) -> impl Iterator<Item = Key> {
    record.messages().flat_map(|message| message.calls()).map(|call| call.id)
}

fn is_start(record: &Record) -> bool {
    record.states().any(|state| state.name == CALL_STARTED)
}

fn is_asset(record: &Record) -> bool {
    record.links().any(|link| *link == Link::Aside)
}

/// The session's own thread, then one for each subagent.
struct Agents<'a> {
    threads: Vec<Thread<'a>>,
    records: Vec<Vec<&'a Record>>,
    /// Subagents by their id, and by that of the call that started them.
    named: FxHashMap<Key, usize>,
    /// The thread that made each call.
    callers: FxHashMap<Key, usize>,
}

impl<'a> Agents<'a> {
    fn new(session: &str) -> Self {
        let threads = vec![Thread::new(session, Kind::Chat)];
        Self {
            threads,
            records: vec![Vec::new()],
            named: FxHashMap::default(),
            callers: FxHashMap::default(),
        }
    }

    /// The number of the thread to which a record belongs.
    fn owner(&mut self, record: &'a Record) -> usize {
        let mut owner = 0;
        for link in record.links() {
            match link {
                Link::Agent(Some(agent)) => owner = self.subagent(agent, None),
                Link::Spawn { call, agent } => owner = self.subagent(agent, Some(*call)),
                _ => {}
            }
        }
        self.callers.extend(calls(record).map(|call| (call, owner)));
        owner
    }

    fn subagent(&mut self, agent: &str, call: Option<Key>) -> usize {
        let number = *self.named.entry(Key::of(agent)).or_insert(self.threads.len());
        if number == self.threads.len() {
            let caller = call.and_then(|call| self.callers.get(&call)).copied().unwrap_or_default();
            self.threads.push(Thread {
                // Named by a call, a subagent is unique only within its session.
                identity: format!("{}/{agent}", self.threads[0].identity),
                parent: Some(self.threads[caller].identity.clone()),
                started_by: call,
                ..Thread::new(agent, Kind::Subagent)
            });
            self.records.push(Vec::new());
        }
        self.named.extend(call.map(|call| (call, number)));
        number
    }
}

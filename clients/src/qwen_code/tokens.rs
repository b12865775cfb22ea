//! Counts each response of a session once.
//!
//! The chat's telemetry repeats the tokens of its own messages and of its subagents', and adds the requests that
//! have no message. No id ties an event to a message, so equal counts tell which events are repeats.

use annals_model::event::{Record, Usage};
use annals_model::thread::{Counted, Thread};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::kit::*;

/// Adds the telemetry in the chat's `records` to the `chat` and its `subagents`, which have their messages' tokens.
pub(super) fn add_telemetry(records: &[&Record], chat: &mut Thread<'_>, subagents: &mut [Thread<'_>]) {
    let (mut events, mut unmatched) = events_and_unmatched(records, chat);
    unmatched.events.values_mut().for_each(|places| places.reverse());
    let mut owners: Vec<Option<usize>> = {
        let by_id: FxHashMap<_, _> = subagents.iter().map(|it| &*it.native_id).zip(0..).collect();
        events.iter().map(|event| by_id.get(event.agent?).copied()).collect()
    };
    for (owner, subagent) in subagents.iter_mut().enumerate() {
        let mut new_keys = FxHashMap::default();
        for counted in &mut subagent.responses {
            let Some(at) = unmatched.take(counted.response.usage) else { continue };
            let event = &mut events[at];
            // A fork copies the event but not the journal, so the two meet under the event's key.
            new_keys.insert(std::mem::replace(&mut counted.key, event.counted.key), event.counted.key);
            // A journal names no model, while the event names its agent.
            if owners[at] == Some(owner) {
                counted.response.served_model.clone_from(&event.counted.response.served_model);
            }
            event.is_repeat = true;
            owners[at].get_or_insert(owner);
        }
        for key in subagent.turns.iter_mut().filter_map(|turn| turn.response.as_mut()) {
            *key = *new_keys.get(key).unwrap_or(key);
        }
    }

    for (event, owner) in events.into_iter().zip(owners) {
        match owner {
            Some(owner) => event.add_to(&mut subagents[owner]),
            None => event.add_to(chat),
        }
    }
}

/// A response as telemetry has it.
struct Logged<'a> {
    counted: Counted,
    agent: Option<&'a str>,
    is_repeat: bool,
}

impl Logged<'_> {
    fn add_to(mut self, thread: &mut Thread<'_>) {
        if self.is_repeat || self.counted.response.usage.total() == 0 {
            let model = self.counted.response.served_model;
            if model.as_ref() != thread.response_models.last() {
                thread.response_models.extend(model);
            }
        } else {
            self.counted.response.kind = ResponseKind::Side;
            thread.responses.push(self.counted);
        }
    }
}

#[derive(Default)]
struct Unmatched {
    /// The places of events, by their tokens.
    events: FxHashMap<Usage, Vec<usize>>,
}

impl Unmatched {
    fn take(&mut self, usage: Usage) -> Option<usize> {
        self.events.get_mut(&usage)?.pop()
    }
}

/// Lists the events, and matches each of the chat's messages with the nearest equal event before it.
///
/// A fork copies such a pair together, so it finds the same pairs as its original.
fn events_and_unmatched<'a>(records: &[&'a Record], chat: &Thread<'_>) -> (Vec<Logged<'a>>, Unmatched) {
    let mut waiting: FxHashSet<_> = chat.responses.iter().map(|it| (it.key, it.response.usage)).collect();
    let (mut events, mut unmatched) = (Vec::<Logged<'a>>::new(), Unmatched::default());
    let (mut seen, mut early) = (FxHashSet::default(), Vec::new());
    for (record, response) in
        records.iter().flat_map(|&it| it.responses().map(move |response| (it, response)))
    {
        let key = response.key.unwrap_or_default();
        if response.kind == ResponseKind::Telemetry && seen.insert(key) {
            let agent =
                record.links().find_map(|link| if let Link::Agent(it) = link { it.as_deref() } else { None });
            unmatched.events.entry(response.usage).or_default().push(events.len());
            events.push(Logged { counted: turns::counted(record, response), agent, is_repeat: false });
        } else if waiting.remove(&(key, response.usage)) {
            match unmatched.take(response.usage) {
                Some(at) => events[at].is_repeat = true,
                None => early.push(response.usage),
            }
        }
    }
    // A message can also be written before its event.
    early.into_iter().filter_map(|usage| unmatched.take(usage)).for_each(|at| events[at].is_repeat = true);
    (events, unmatched)
}

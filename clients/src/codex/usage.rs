//! Tokens: a record for each response in new versions, and a running count that repeats itself in all.

use annals_model::event::{Event, Record, Usage};
use annals_model::thread::Counted;
use rustc_hash::{FxHashMap, FxHashSet};

use super::history::{History, Rollout};
use super::records::{Info, Payload, Tokens};
use crate::kit::*;

impl Tokens<'_> {
    fn usage(&self) -> Usage {
        let (input, output) = (self.input_tokens.or_zero(), self.output_tokens.or_zero());
        Counting(Input::WithCache, Output::WithReasoning).usage(Counts {
            input,
            cache_read: self.cached_input_tokens.or_zero(),
            cache_write: self.cache_write_input_tokens.or_zero(),
            output,
            reasoning: self.reasoning_output_tokens.or_zero(),
            // After a compaction or a rollback there is only a total, which is the size of the context.
            total: if input == 0 && output == 0 { 0 } else { self.total_tokens.or_zero() },
        })
    }

    /// Leaves out the cache writes, which an older version drops when it copies a count.
    fn key(&self) -> Key {
        let counts = [&self.input_tokens, &self.cached_input_tokens, &self.output_tokens];
        counts.map(Loose::or_zero).into_iter().fold(Key::default(), Key::and_number)
    }
}

/// A `token_usage_record`.
pub(super) fn record(record: &Payload<'_>, out: &mut Parsed) {
    let Some(tokens) = record.usage.as_object() else {
        return out.state(StateKind::Telemetry, "token_usage_record", None);
    };
    out.response(Response {
        key: record.response_id.filled().map(Key::of),
        recorded_model: record.model.owned(),
        usage: tokens.usage(),
        ..Response::default()
    });
}

/// A `token_count` event. Its running total serves only to tell it from others, as a [`Link::Head`].
pub(super) fn count(counts: Option<&Info<'_>>, out: &mut Parsed) {
    let total = counts.and_then(|counts| counts.total_token_usage.as_object()).map(Tokens::key);
    out.record.events.extend(total.map(|total| Event::Link(Link::Head(total))));
    match counts
        .and_then(|counts| counts.last_token_usage.as_object())
        .filter(|last| last.usage().total() > 0)
    {
        Some(last) => out.response(Response {
            key: Some(last.key().and_number(total.unwrap_or_default().0)),
            kind: ResponseKind::Telemetry,
            usage: last.usage(),
            ..Response::default()
        }),
        None => out.state(StateKind::Telemetry, "token_count", None),
    }
}

/// The responses of a thread, by the file and offset of the record that holds each.
pub(super) fn responses(history: &History<'_>) -> FxHashMap<(u32, u64), Counted> {
    // A version that knows no usage records drops them from the copy in a fork, and keeps the counts.
    let recorded: FxHashSet<_> = history.others.iter().flat_map(recorded_turns).collect();
    let mut responses = FxHashMap::default();
    let mut readings: FxHashMap<&str, Vec<(u64, Meter<'_>)>> = FxHashMap::default();
    for (rollout, _) in &history.rollouts {
        // A fork or a rewind can open by repeating the last count of its base.
        let carried = rollout.base.and_then(|(base, before)| {
            let readings = readings.get(base)?;
            readings[..readings.partition_point(|&(ordinal, _)| ordinal < before)].last()
        });
        let mut meter = Meter { family: rollout.family(), ..carried.map_or_else(Meter::default, |it| it.1) };
        let mut own = Vec::new();
        for (at, record) in rollout.file.records.iter().enumerate() {
            let is_covered = at < rollout.own_from && meter.turn.is_some_and(|turn| recorded.contains(turn));
            // Without the base, its repeated count is known by coming before any turn's model.
            let is_covered = is_covered || rollout.base.is_some() && meter.model.is_none();
            let is_new = |it: &Counted| !is_covered || it.response.kind != ResponseKind::Telemetry;
            if let Some(counted) = meter.read(record).filter(is_new) {
                responses.insert((rollout.file.handle, record.offset), counted);
            }
            if own.last().is_none_or(|&(_, last)| last != meter) {
                own.extend(record.ordinal.map(|ordinal| (ordinal, meter)));
            }
        }
        readings.insert(rollout.id, own);
    }
    responses
}

fn recorded_turns<'a>(rollout: &Rollout<'a>) -> Vec<&'a str> {
    let mut meter = Meter::default();
    let turn = |record| meter.read(record).and(meter.turn).filter(|_| meter.has_records);
    rollout.file.records.iter().filter_map(turn).collect()
}

/// What must be known of the records before a count in order to judge it.
#[derive(Clone, Copy, Default, PartialEq)]
struct Meter<'a> {
    /// Stands in for the turn where a version gives it no id, so that unrelated threads share no key.
    family: &'a str,
    turn: Option<&'a str>,
    model: Option<&'a str>,
    tier: Option<&'a str>,
    total: Option<Key>,
    /// The turn has usage records, which its counts only repeat.
    has_records: bool,
}

impl<'a> Meter<'a> {
    fn read(&mut self, record: &'a Record) -> Option<Counted> {
        let mut is_repeat = false;
        for event in &record.events {
            match event {
                Event::Link(Link::Turn(id)) => {
                    (self.turn, self.has_records) = (Some(&**id).filter(|id| !id.is_empty()), false);
                }
                Event::Link(Link::Head(total)) => is_repeat = self.total.replace(*total) == Some(*total),
                Event::State(state) if state.kind == StateKind::ModelSelection => {
                    self.model = state.value.as_deref();
                }
                Event::State(state) if state.kind == StateKind::ServiceTier => {
                    self.tier = state.value.as_deref()
                }
                _ => {}
            }
        }
        let response = record.responses().next()?;
        let turn = self.turn.unwrap_or(self.family);
        let key = match response.kind {
            ResponseKind::Telemetry if is_repeat || self.has_records => return None,
            ResponseKind::Telemetry => response.key?.and(turn),
            _ => {
                self.has_records = true;
                let Usage { input, output, .. } = response.usage;
                response.key.unwrap_or_else(|| Key::of(turn).and_number(input).and_number(output))
            }
        };
        let recorded_model = response.recorded_model.as_deref().or(self.model).map(str::to_owned);
        Some(Counted {
            key,
            time: record.time,
            copy: false,
            response: Response { recorded_model, tier: self.tier.map(str::to_owned), ..response.clone() },
        })
    }
}

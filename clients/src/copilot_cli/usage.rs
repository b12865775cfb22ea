//! Tokens. 1.0.102 records each response; older versions only write totals when they exit.

use std::collections::BTreeMap;

use annals_model::event::{Record, Usage};
use annals_model::thread::Counted;
use serde::de::IgnoredAny;

use crate::kit::*;

/// The state whose value is the number of requests that the totals cover.
const SHUTDOWN: &str = "session.shutdown";
const COUNTING: Counting = Counting(Input::WithCache, Output::WithReasoning);

records! { "camelCase";
    /// Under the names that events and older compactions give them.
    pub(super) struct Tokens {
        model, api_call_id, #[serde(alias = "input")] input_tokens, #[serde(alias = "output")] output_tokens,
        #[serde(alias = "cachedInput")] cache_read_tokens, cache_write_tokens,
    }
    struct Shutdown {
        events_file_size_bytes = Option<IgnoredAny>,
        model_metrics = Loose<'a, BTreeMap<String, Loose<'a, Metrics<'a>>>>,
    }
    struct Metrics { requests: Requests, usage: Tokens }
    struct Requests { count }
}

pub(super) fn usage(counts: [Loose<'_>; 4]) -> Usage {
    let [input, cache_read, cache_write, output] = counts.map(|count| count.or_zero());
    COUNTING.usage(Counts { input, cache_read, cache_write, output, ..Counts::default() })
}

impl Tokens<'_> {
    pub(super) fn record(self, out: &mut Parsed) {
        let call = self.api_call_id.owned().map(Key::of);
        call.into_iter().for_each(|call| out.link(Link::PartOf(call)));
        // Local servers reuse their ids, but hardly for a prompt of the same size.
        let key = call.map(|call| call.and_number(self.input_tokens.or_zero())).or(out.record.id);
        self.respond(key, ResponseKind::Own, out);
    }

    pub(super) fn compaction(self, out: &mut Parsed) {
        self.respond(out.record.id, ResponseKind::Side, out);
    }

    fn respond(self, key: Option<Key>, kind: ResponseKind, out: &mut Parsed) {
        let usage =
            usage([self.input_tokens, self.cache_read_tokens, self.cache_write_tokens, self.output_tokens]);
        if usage.total() > 0 {
            out.response(Response {
                key,
                kind,
                recorded_model: self.model.string(),
                usage,
                ..Response::default()
            });
        }
    }
}

/// Notes a reply's own count of output, which is part of its run's totals.
pub(super) fn reply<'a>(output_tokens: Loose<'a>, model: Loose<'a>, out: &mut Parsed) {
    let tokens = Tokens { model, output_tokens, ..Tokens::default() };
    tokens.respond(out.record.id, ResponseKind::Telemetry, out);
}

pub(super) fn totals(data: &str, out: &mut Parsed) -> Result<(), Damage> {
    let shutdown: Shutdown<'_> = serde_json::from_str(data)?;
    let kind = shutdown.events_file_size_bytes.map_or(ResponseKind::RunTotal, |_| ResponseKind::SessionTotal);
    let mut requests = 0_u64;
    for (model, metrics) in shutdown.model_metrics.object().unwrap_or_default() {
        let metrics = metrics.object().unwrap_or_default();
        requests =
            requests.saturating_add(metrics.requests.object().and_then(|it| it.count.count()).unwrap_or(0));
        let key = out.record.id.map(|id| id.and(&model));
        Tokens { model: Loose::Text(model.into()), ..metrics.usage.object().unwrap_or_default() }
            .respond(key, kind, out);
    }
    out.state(StateKind::Telemetry, SHUTDOWN, Some(requests.to_string()));
    Ok(())
}

type ByModel<'a> = BTreeMap<Option<&'a str>, Usage>;

/// Goes through a file's records, and counts each run by the best of what it left.
#[derive(Default)]
pub(super) struct Tally<'a> {
    /// With the number of the thread that each belongs to.
    counted: Vec<(usize, Counted)>,
    /// All that is counted, less compactions, which totals leave out too.
    sums: ByModel<'a>,
    /// The last totals, and how many requests they cover.
    last: (ByModel<'a>, u64),
    run: Run<'a>,
}

#[derive(Default)]
struct Run<'a> {
    replies: u64,
    has_records: bool,
    outputs: Vec<(usize, &'a Record, &'a Response)>,
}

impl<'a> Tally<'a> {
    pub(super) fn add(&mut self, thread: usize, record: &'a Record) {
        match record.states().next() {
            Some(state) if state.name == SHUTDOWN => {
                return self
                    .shutdown(record, state.value.as_ref().and_then(|it| it.parse().ok()).unwrap_or(0));
            }
            Some(state) if state.name == "session.resume" => self.end_run(),
            _ => {}
        }
        self.run.replies +=
            record.messages().filter(|message| message.role == Role::Assistant).count() as u64;
        for response in record.responses() {
            self.run.has_records |= response.kind == ResponseKind::Own;
            match response.kind {
                ResponseKind::Telemetry => self.run.outputs.push((thread, record, response)),
                _ => self.count(thread, record, response, response.usage),
            }
        }
    }

    pub(super) fn finish(mut self) -> Vec<(usize, Counted)> {
        self.end_run();
        self.counted
    }

    /// A run that was killed has no totals, so its input is unknown.
    fn end_run(&mut self) {
        let run = std::mem::take(&mut self.run);
        for (thread, record, response) in run.outputs.into_iter().filter(|_| !run.has_records) {
            self.count(thread, record, response, response.usage);
        }
    }

    fn shutdown(&mut self, record: &'a Record, requests: u64) {
        if record.responses().next().is_none() {
            return self.end_run();
        }
        let run = std::mem::take(&mut self.run);
        let totals = record.responses().map(|total| (total.recorded_model.as_deref(), total.usage)).collect();
        let (last, last_requests) = std::mem::replace(&mut self.last, (totals, requests));
        let continues_last = last_requests > 0 && last_requests.checked_add(run.replies) == Some(requests);
        for total in record.responses().filter(|_| !run.has_records) {
            let model = total.recorded_model.as_deref();
            let before = match total.kind {
                _ if continues_last => last.get(&model),
                ResponseKind::SessionTotal => self.sums.get(&model),
                _ => None,
            };
            let mut added = total.usage.beyond(before.copied().unwrap_or_default());
            // Replies keep their own share, so that a copy of the file from before the exit adds nothing.
            for &(thread, record, reply) in
                run.outputs.iter().filter(|it| it.2.recorded_model.as_deref() == model)
            {
                let output = reply.usage.output.min(added.output);
                added.output -= output;
                let share = self.counted.len();
                self.count(thread, record, reply, Usage { output, ..Usage::default() });
                self.counted[share..].iter_mut().for_each(|(_, it)| it.response.kind = ResponseKind::Share);
            }
            self.count(0, record, total, added);
        }
    }

    fn count(&mut self, thread: usize, record: &Record, response: &'a Response, usage: Usage) {
        let Some(key) = response.key.filter(|_| usage.total() > 0) else { return };
        if response.kind != ResponseKind::Side {
            *self.sums.entry(response.recorded_model.as_deref()).or_default() += usage;
        }
        let response = Response { usage, ..response.clone() };
        self.counted.push((thread, Counted { key, time: record.time, copy: false, response }));
    }
}

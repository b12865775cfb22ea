//! Tokens: on a response's own lines, in copies of a subagent's messages, and for compaction requests.

use serde::Deserialize;

use crate::event::{Event, Key, Link, Record, Response, ResponseKind, StateKind, Usage};
use crate::loose::{List, Number, Object, Text};
use crate::read::Parsed;
use crate::thread::{Counted, File};

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Tokens<'a> {
    input_tokens: Number,
    cache_read_input_tokens: Number,
    cache_creation_input_tokens: Number,
    output_tokens: Number,
    cache_creation: Object<CacheCreation>,
    #[serde(borrow)]
    iterations: List<Object<Tokens<'a>>>,
    #[serde(rename = "type")]
    kind: Text<'a>,
    model: Text<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct CacheCreation {
    ephemeral_1h_input_tokens: Number,
}

/// The `data` of a `progress` record, which may embed a line of a subagent's transcript.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Progress<'a> {
    #[serde(borrow, rename = "type")]
    kind: Text<'a>,
    message: Object<EmbeddedLine<'a>>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct EmbeddedLine<'a> {
    #[serde(borrow)]
    uuid: Text<'a>,
    request_id: Text<'a>,
    requested_model: Text<'a>,
    message: Object<EmbeddedBody<'a>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct EmbeddedBody<'a> {
    #[serde(borrow)]
    id: Text<'a>,
    model: Text<'a>,
    usage: Object<Tokens<'a>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Sent<'a> {
    #[serde(borrow)]
    model: Text<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Came<'a> {
    #[serde(borrow)]
    request_id: Text<'a>,
    usage: Object<Tokens<'a>>,
}

impl Tokens<'_> {
    /// The same on every line of the response, in every file.
    pub(super) fn key(&self, message: &Text<'_>, request: &Text<'_>) -> Option<Key> {
        if let Some(request) = request.get() {
            return Some(Key::of(message.as_str()).and(request));
        }
        // A gateway gives no request id, and may give every message the same id.
        let Usage { input, cache_read, cache_write, .. } = self.usage();
        Some(Key::of(message.get()?).and_number(input).and_number(cache_read).and_number(cache_write))
    }

    fn usage(&self) -> Usage {
        Usage {
            input: self.input_tokens.count(),
            cache_read: self.cache_read_input_tokens.count(),
            cache_write: self.cache_creation_input_tokens.count(),
            output: self.output_tokens.count(),
        }
    }

    fn response(&self, key: Option<Key>, kind: ResponseKind) -> Response {
        let usage = self.usage();
        let hour = self.cache_creation.get().map_or(0, |split| split.ephemeral_1h_input_tokens.count());
        Response { key, kind, usage, cache_write_hour: hour.min(usage.cache_write), ..Response::default() }
    }
}

/// Adds a response, and those of the advisors that it consulted, which its own counts leave out.
pub(super) fn responses(
    tokens: &Tokens<'_>,
    key: Option<Key>,
    recorded_model: Option<String>,
    served_model: Option<String>,
    out: &mut Parsed,
) {
    out.response(Response { recorded_model, served_model, ..tokens.response(key, ResponseKind::Own) });
    let advisors = tokens.iterations.iter().filter_map(|it| it.get());
    for (number, advisor) in (0..).zip(advisors.filter(|it| it.kind.as_str() == "advisor_message")) {
        let response = advisor.response(key.map(|key| key.and_number(number)), ResponseKind::Side);
        out.response(Response { served_model: advisor.model.owned(), ..response });
    }
}

pub(super) fn progress(progress: &Progress<'_>, out: &mut Parsed) {
    out.state(StateKind::Other, progress.kind.get().unwrap_or("progress"), None);
    if let Some(line) = progress.message.get()
        && let Some(body) = line.message.get().filter(|body| body.model.as_str() != "<synthetic>")
        && let Some(tokens) = body.usage.get()
    {
        let key = tokens.key(&body.id, &line.request_id).or(line.uuid.get().map(Key::of));
        responses(tokens, key, line.requested_model.owned(), body.model.owned(), out);
        for event in &mut out.record.events {
            if let Event::Response(response) = event {
                response.kind = ResponseKind::Copy;
            }
        }
    }
}

pub(super) fn model_call(sent: Option<&Sent<'_>>, came: Option<&Came<'_>>, out: &mut Parsed) {
    out.state(StateKind::Compaction, "model_call", sent.and_then(|sent| sent.model.owned()));
    if let Some(came) = came
        && let Some(tokens) = came.usage.get()
    {
        out.response(
            tokens.response(came.request_id.get().map(Key::of).or(out.record.id), ResponseKind::Side),
        );
    }
}

/// The claims to the responses on one record.
pub(super) fn counted(record: &Record) -> impl Iterator<Item = Counted> {
    record.responses().map(|response| {
        // With no id of any kind, only the time and the counts tell responses apart.
        let unnamed =
            || Key::of(record.time.unwrap_or_default().0.to_le_bytes()).and_number(response.usage.total());
        Counted {
            key: response.key.unwrap_or_else(unnamed),
            time: record.time,
            copy: response.kind == ResponseKind::Copy || record.links().any(|link| *link == Link::Copy),
            response: response.clone(),
        }
    })
}

/// The compaction requests in a file of model calls. Each answer follows the request that names its model.
pub(super) fn compactions(file: &File<'_>) -> Vec<Counted> {
    let mut model = None;
    let mut claims = Vec::new();
    for record in file.records {
        model = record.states().find_map(|state| state.value.as_ref()).or(model);
        for mut claim in counted(record) {
            claim.response.recorded_model = model.cloned();
            claims.push(claim);
        }
    }
    claims
}

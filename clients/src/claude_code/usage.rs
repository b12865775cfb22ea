//! Tokens: on a response's own lines, in copies of a subagent's messages, and for compaction requests.

use annals_model::event::{Event, PromptPart, Record, Usage};
use annals_model::thread::Counted;

use super::records::{Diagnostics, Progress, Request, Tokens};
use crate::kit::turns::is_copy;
use crate::kit::*;

impl Tokens<'_> {
    /// The same on every line of the response, in every file.
    pub(super) fn key(&self, message: &Loose<'_>, request: &Loose<'_>) -> Option<Key> {
        if let Some(request) = request.filled() {
            return Some(Key::of(message.as_str()).and(request));
        }
        // A gateway gives no request id, and may give every message the same id.
        let Usage { input, cache_read, cache_write, .. } = self.usage();
        Some(Key::of(message.filled()?).and_number(input).and_number(cache_read).and_number(cache_write))
    }

    /// With none that can be read, the tokens are unknown and not zero.
    pub(super) fn has_counts(&self) -> bool {
        let cached = [&self.cache_read_input_tokens, &self.cache_creation_input_tokens];
        [&self.input_tokens, &self.output_tokens].into_iter().chain(cached).any(|it| it.count().is_some())
    }

    fn usage(&self) -> Usage {
        Usage {
            input: self.input_tokens.or_zero(),
            cache_read: self.cache_read_input_tokens.or_zero(),
            cache_write: self.cache_creation_input_tokens.or_zero(),
            output: self.output_tokens.or_zero(),
        }
    }

    fn response(&self, key: Option<Key>, kind: ResponseKind) -> Response {
        let usage = self.usage();
        let hour = self.cache_creation.as_object().map_or(0, |it| it.ephemeral_1h_input_tokens.or_zero());
        let tier = self.speed.owned().filter(|speed| speed != "standard");
        Response {
            key,
            kind,
            tier,
            usage,
            cache_write_hour: hour.min(usage.cache_write),
            ..Response::default()
        }
    }
}

impl Diagnostics<'_> {
    pub(super) fn changed_in_prompt(&self) -> Option<PromptPart> {
        match self.cache_miss_reason.as_object()?.r#type.as_str() {
            "tools_changed" => Some(PromptPart::Tools),
            "system_changed" => Some(PromptPart::System),
            "messages_changed" => Some(PromptPart::Messages),
            _ => None,
        }
    }
}

/// Adds a response, and those of the advisors that it consulted, which its own counts leave out.
pub(super) fn responses(tokens: &Tokens<'_>, key: Option<Key>, about: Response, out: &mut Parsed) {
    let Response { tier, usage, cache_write_hour, .. } = tokens.response(key, ResponseKind::Own);
    out.response(Response { key, tier, usage, cache_write_hour, ..about });
    let advisors = tokens.iterations.as_list().iter().filter_map(Loose::as_object);
    for (number, advisor) in (0..).zip(advisors.filter(|it| it.r#type.as_str() == "advisor_message")) {
        let response = advisor.response(key.map(|key| key.and_number(number)), ResponseKind::Side);
        out.response(Response { served_model: advisor.model.owned(), ..response });
    }
}

pub(super) fn progress(progress: &Progress<'_>, out: &mut Parsed) {
    out.state(StateKind::Other, progress.r#type.filled().unwrap_or("progress"), None);
    if let Some(line) = progress.message.as_object()
        && let Some(body) = line.message.as_object().filter(|body| body.model.as_str() != "<synthetic>")
        && let Some(tokens) = body.usage.as_object()
    {
        let key = tokens.key(&body.id, &line.request_id).or(line.uuid.filled().map(Key::of));
        let (recorded_model, served_model) = (line.requested_model.owned(), body.model.owned());
        responses(tokens, key, Response { recorded_model, served_model, ..Response::default() }, out);
        for event in &mut out.record.events {
            if let Event::Response(response) = event {
                response.kind = ResponseKind::Copy;
            }
        }
    }
}

pub(super) fn model_call(sent: Option<&Request<'_>>, came: Option<&Request<'_>>, out: &mut Parsed) {
    out.state(StateKind::Compaction, "model_call", sent.and_then(|sent| sent.model.owned()));
    if let Some(came) = came
        && let Some(tokens) = came.usage.as_object()
    {
        out.response(
            tokens.response(came.request_id.filled().map(Key::of).or(out.record.id), ResponseKind::Side),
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
            copy: response.kind == ResponseKind::Copy || is_copy(record),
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

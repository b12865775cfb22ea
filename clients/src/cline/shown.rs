//! `ui_messages.json`: what the editor showed of a task. It alone has the tokens, and in Cline the times.

use annals_model::content::Image;
use serde_json::{Value, json};

use super::calls::{self, TOOLS};
use super::request::{ENVIRONMENT, Request, heading};
use crate::kit::*;

records! { "camelCase";
    struct Entry { ts, say, ask, text, images, partial, model_info: Model, conversation_history_index }
    struct Model { model_id }
    struct Spent { request, tokens_in, tokens_out, cache_reads, cache_writes, cost = Value }
}

pub(super) fn of_cline(place: Place<'_>, record: &str, out: &mut Parsed) -> Result<(), Damage> {
    entry(place, record, |_| Input::WithoutCache, out)
}

/// The forks' input has the cache since October 2025. Before that, it depended on the provider.
pub(super) fn of_fork(place: Place<'_>, record: &str, out: &mut Parsed) -> Result<(), Damage> {
    entry(place, record, Counts::likely_input, out)
}

fn entry(place: Place<'_>, record: &str, input: fn(Counts) -> Input, out: &mut Parsed) -> Result<(), Damage> {
    let entry: Entry<'_> = serde_json::from_str(record)?;
    out.record.time = entry.ts.time();
    let (kind, text) = (entry.say.filled().unwrap_or(entry.ask.as_str()), entry.text.as_str());
    let model = entry.model_info.object().and_then(|model| model.model_id.string());
    let call = |name: &str, input| {
        vec![Block::ToolCall(TOOLS.call(entry.ts.or_zero().to_string(), name.to_owned(), input))]
    };
    let sum = match kind {
        "deleted_api_reqs" => ResponseKind::DeletedTotal,
        "subagent_usage" => ResponseKind::RunTotal,
        _ => ResponseKind::Own,
    };
    match kind {
        "api_req_started" | "api_req_finished" | "deleted_api_reqs" | "subagent_usage" => {
            let spent: Spent<'_> = serde_json::from_str(text).unwrap_or_default();
            if kind == "api_req_started" {
                // The index is that of the last message before the request's own.
                out.record.ordinal = entry
                    .conversation_history_index
                    .number()
                    .and_then(|it| it.checked_add(1)?.try_into().ok());
                results(spent.request.as_str(), out);
            }
            let key = Some(Key::of(place.fill("{session}")).and(kind).and_number(entry.ts.or_zero()));
            let counts = [spent.tokens_in, spent.cache_reads, spent.cache_writes, spent.tokens_out];
            let counts = Counts::from(counts);
            let usage = Counting(input(counts), Output::WithReasoning).usage(counts);
            if usage.total() > 0 {
                let recorded_cost = spent.cost.as_f64();
                out.response(Response {
                    key,
                    kind: sum,
                    recorded_model: model,
                    usage,
                    recorded_cost,
                    ..Response::default()
                });
            }
        }
        _ if entry.partial.is_true() => {}
        "task" | "user_feedback" => {
            let images =
                entry.images.items().filter_map(Loose::string).map(|url| Block::Image(Image::from_url(&url)));
            out.add(Role::User, trimmed(text).into_iter().chain(images));
        }
        "reasoning" => out.add(Role::Assistant, entry.text.owned().map(Block::reasoning)),
        "text" | "completion_result" | "followup" | "plan_mode_respond" => {
            let fields = if entry.ask.is_present() { parts::decoded(text.to_owned()) } else { Value::Null };
            let words = fields["question"].as_str().or(fields["response"].as_str()).unwrap_or(text);
            out.reply(Vec::from_iter(trimmed(words.trim_end_matches("HAS_CHANGES"))), model);
        }
        "command" => calls::reply(
            call("execute_command", json!({"command": text.trim_end_matches("REQ_APP")})),
            model,
            out,
        ),
        "tool" | "use_mcp_server" | "browser_action" | "browser_action_launch" => {
            let input = parts::decoded(text.to_owned());
            let name = input["tool"].as_str().unwrap_or(kind).to_owned();
            calls::reply(call(&name, input), model, out);
        }
        "error" | "api_req_failed" => out.add(Role::Context, trimmed(text)),
        _ => out.state(StateKind::Other, kind, None),
    }
    Ok(())
}

/// Reads the results and the project in a request, whose blocks were joined by empty lines.
fn results(text: &str, out: &mut Parsed) {
    let (blocks, environment) = text.split_at(text.rfind(ENVIRONMENT).unwrap_or(text.len()));
    let line = |at: usize| blocks[at..].lines().next().unwrap_or_default();
    let starts = blocks.match_indices("\n[").map(|(at, _)| at + 1).filter(|&at| heading(line(at)).is_some());
    let mut request = Request::default();
    let mut start = 0;
    for end in starts.chain([blocks.len()]) {
        request.text(blocks[start..end].trim_end_matches("[Tool]\n").trim_end(), out);
        start = end;
    }
    request.text(environment, out);
    request.add_results(out);
}

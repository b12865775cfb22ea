//! Reads a bubble, which is the editor's name for a message.

use annals_model::content::{Block, ToolResult};
use annals_model::event::{Key, Link, Millis, Response, Role, StateKind, Usage};
use serde::Deserialize;
use serde_json::Value;

use super::{message, model, tools};
use crate::loose::Loose;
use crate::read::Parsed;
use crate::rows::mark_draft;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound = "'de: 'a")]
pub(super) struct Bubble<'a> {
    pub bubble_id: Loose<'a>,
    r#type: Loose<'a>,
    text: Loose<'a>,
    thinking: Value,
    tool_former_data: Loose<'a, Tool<'a>>,
    token_count: Loose<'a, Tokens<'a>>,
    model_info: Value,
    created_at: Loose<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound = "'de: 'a")]
struct Tokens<'a> {
    input_tokens: Loose<'a>,
    output_tokens: Loose<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound = "'de: 'a")]
struct Tool<'a> {
    tool_call_id: Loose<'a>,
    name: Loose<'a>,
    status: Loose<'a>,
    params: Value,
    raw_args: Value,
    result: Value,
    error: Value,
}

impl Bubble<'_> {
    pub(super) fn time(&self) -> Option<Millis> {
        self.created_at.time()
    }

    /// Adds the bubble's events, after a link that names it, since a record may hold many.
    pub(super) fn read(self, id: Key, out: &mut Parsed) {
        out.link(Link::PartOf(id));
        let time = self.time();
        let model = model(self.model_info["modelName"].as_str().map(str::to_owned));
        let text = self.text.into_string();
        let thought = self.thinking["text"].as_str().or(self.thinking.as_str()).unwrap_or_default();
        if model.is_some() {
            out.state(StateKind::ModelSelection, "model", model.clone());
        }
        match self.r#type.number() {
            Some(1) => message::add(Role::User, message::trimmed(&text).into_iter().collect(), out),
            Some(2) => {
                let said = [thought, &text].concat();
                let blocks = (!thought.is_empty()).then(|| Block::reasoning(thought));
                for block in blocks.into_iter().chain((!text.is_empty()).then(|| Block::text(text))) {
                    out.message(Role::Assistant, vec![block]).model.clone_from(&model);
                }
                // Nothing says when a bubble's text is complete, unless a tool has answered.
                if self.tool_former_data.object().and_then(|tool| tool.read(id, out)).is_none() {
                    mark_draft(&said, out);
                }
            }
            _ => out.state(StateKind::Unknown, "bubble", None),
        }

        let tokens = self.token_count.object().unwrap_or_default();
        let usage = Usage {
            input: tokens.input_tokens.count().unwrap_or(0),
            output: tokens.output_tokens.count().unwrap_or(0),
            ..Usage::default()
        };
        if usage.total() > 0 {
            let key = id.and_number(time.unwrap_or_default().0 as u64).and_number(usage.input);
            out.response(Response { key: Some(key), recorded_model: model, usage, ..Response::default() });
        }
    }
}

impl Tool<'_> {
    /// Adds the call, and gives `Some` if it has a result too.
    fn read(self, bubble: Key, out: &mut Parsed) -> Option<()> {
        let name = self.name.string()?;
        let id = self.tool_call_id.string().unwrap_or_else(|| bubble.to_string());
        let input = unwrapped(if self.params.is_null() { self.raw_args } else { self.params });
        let mut call = tools::call(id.clone(), name, input);
        let (status, result) = (self.status.string(), unwrapped(self.result));
        let has_ended =
            status.as_ref().map_or(!result.is_null(), |status| matches!(&**status, "completed" | "error"));
        if !has_ended {
            call.changes.clear();
        }
        out.message(Role::Assistant, vec![Block::ToolCall(call)]);
        if let Some(agent) = result["agentId"].as_str() {
            out.link(Link::Spawn { call: Key::of(&id), agent: agent.to_owned() });
        }
        (has_ended || !result.is_null()).then_some(())?;

        let codes = ["exitCodeV2", "exitCode"].into_iter().filter_map(|field| result[field].as_i64());
        let exit_code = codes.max_by_key(|code| *code != 0).map(|code| code as i32);
        let is_rejected = !matches!(result["rejected"], Value::Null | Value::Bool(false));
        let failed =
            status.as_deref() == Some("error") || is_rejected || exit_code.is_some_and(|code| code != 0);
        let output =
            ["output", "contents"].iter().find_map(|field| result[field].as_str()).map(str::to_owned);
        let texts = [output.unwrap_or_else(|| tools::text(result)), tools::text(self.error)];
        let text = texts.into_iter().filter(|text| !text.is_empty()).collect::<Vec<_>>().join("\n");
        let result = ToolResult { id, text, failed, status, exit_code, ..ToolResult::default() };
        out.message(Role::Tool, vec![Block::ToolResult(result)]);
        has_ended.then_some(())
    }
}

/// The JSON object within a string, or else the value itself.
fn unwrapped(value: Value) -> Value {
    let inner =
        value.as_str().and_then(|text| serde_json::from_str(&crate::text::json(text.as_bytes()).ok()?).ok());
    inner.filter(Value::is_object).unwrap_or(value)
}

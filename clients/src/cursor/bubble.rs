//! Reads a bubble, which is the editor's name for a message.

use annals_model::content::{Change, ToolCall};
use annals_model::event::{Millis, Usage};
use serde_json::Value;

use super::{message, side, tools};
use crate::kit::*;
use crate::rows::mark_draft;

records! { "camelCase";
    pub(super) struct Bubble {
        bubble_id, id, r#type, text, raw_text, model_type, thinking = Value, tool_former_data: Tool,
        token_count: Tokens, model_info = Value, created_at,
    }
    pub(super) struct EditTexts { tool: Tool, before, after }
    pub(super) struct Tokens { input_tokens, output_tokens }
    pub(super) struct Tool {
        tool_call_id, name, status, params = Value, raw_args = Value, result = Value, error = Value,
        additional_data = Value,
    }
}

impl Bubble<'_> {
    pub(super) fn time(&self) -> Option<Millis> {
        self.created_at.time()
    }

    /// Adds the bubble's events, after a link that names it, since a record may hold many.
    pub(super) fn read(self, id: Key, out: &mut Parsed) {
        out.link(Link::PartOf(id));
        let time = self.time();
        let model = self.model_info["modelName"].as_str().map(str::to_owned).or(self.model_type.string());
        let model = message::select_model(model, out);
        let text = self.text.string().or(self.raw_text.string()).unwrap_or_default();
        let thought = self.thinking["text"].as_str().or(self.thinking.as_str()).unwrap_or_default();
        match (self.r#type.number(), self.r#type.as_str()) {
            (Some(1), _) | (_, "user") => {
                message::IN_BUBBLE.add(Vec::from_iter(trimmed(&text)), out);
                out.link(Link::SideFile(side::prompt(&text)));
            }
            (Some(2), _) | (_, "ai") => {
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
            input: tokens.input_tokens.or_zero(),
            output: tokens.output_tokens.or_zero(),
            ..Usage::default()
        };
        if usage.total() > 0 {
            let key = id.and_number(time.unwrap_or_default().0 as u64).and_number(usage.input);
            out.response(Response { key: Some(key), recorded_model: model, usage, ..Response::default() });
        }
    }
}

impl EditTexts<'_> {
    /// Adds a result that has nothing but the edit's patch, to amend the bubble's own.
    pub(super) fn read(self, bubble: Key, out: &mut Parsed) -> Option<()> {
        let mut tool = self.tool.object()?;
        let ToolCall { id, mut changes, .. } = tool.call(bubble)?;
        // A new file has no earlier text. One that is named and gone is unknown.
        let is_new = unwrapped(tool.result)["beforeContentId"].as_str().is_none_or(str::is_empty);
        (is_new || self.before.is_present()).then_some(())?;
        let changes = vec![Change::replacing(changes.pop()?.path, self.before.as_str(), self.after.as_str())];
        out.message(Role::Tool, vec![Block::ToolResult(ToolResult { id, changes, ..ToolResult::default() })]);
        Some(())
    }
}

impl Tool<'_> {
    fn call(&mut self, bubble: Key) -> Option<ToolCall> {
        let id = self.tool_call_id.filled().map_or_else(|| bubble.to_string(), str::to_owned);
        let input = whole_input(self.raw_args.take(), self.params.take());
        Some(tools::TOOLS.call(id, self.name.filled()?.to_owned(), input))
    }

    /// Adds the call, and gives `Some` if it has a result too.
    fn read(mut self, bubble: Key, out: &mut Parsed) -> Option<()> {
        let mut call = self.call(bubble)?;
        let id = call.id.clone();
        let (status, result) = (self.status.string(), unwrapped(self.result));
        let has_ended =
            status.as_ref().map_or(!result.is_null(), |status| matches!(&**status, "completed" | "error"));
        if !has_ended {
            call.changes.clear();
        }
        let changes = Vec::from_iter(tools::applied(&call.changes, &result, &self.additional_data));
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
        let texts = [output.unwrap_or_else(|| parts::text(result)), parts::text(self.error)];
        let text = texts.into_iter().filter(|text| !text.is_empty()).collect::<Vec<_>>().join("\n");
        let result = ToolResult { id, text, failed, status, exit_code, changes, ..ToolResult::default() };
        out.message(Role::Tool, vec![Block::ToolResult(result)]);
        has_ended.then_some(())
    }
}

/// The model's own arguments, with whatever more the editor made of them.
fn whole_input(sent: Value, params: Value) -> Value {
    match (unwrapped(sent), unwrapped(params)) {
        (Value::Object(mut input), Value::Object(mut params)) => {
            params.retain(|name, value| !input.contains_key(name) && input.values().all(|own| own != value));
            input.append(&mut params);
            input.into()
        }
        (Value::String(sent), Value::Object(mut params)) if !sent.is_empty() => {
            params.insert("rawArgs".to_owned(), sent.into());
            params.into()
        }
        (sent, Value::Null) => sent,
        (_, params) => params,
    }
}

/// The JSON object within a string, or else the value itself.
fn unwrapped(value: Value) -> Value {
    let inner =
        value.as_str().and_then(|text| serde_json::from_str(&crate::text::json(text.as_bytes()).ok()?).ok());
    inner.filter(Value::is_object).unwrap_or(value)
}

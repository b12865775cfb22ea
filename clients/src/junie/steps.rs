//! The agent's events: text, thoughts, tools and tokens.

use annals_model::content::{Change, ToolCall, ToolKind};
use annals_model::event::Usage;
use serde_json::{Map, Value};

use crate::kit::*;

records! { "camelCase";
    pub(super) struct Step {
        kind, step_id, agent: Agent, status, text, result = Value, details, message, name, task, command, output,
        presentable_output, exit_code, tool_name, tool_type, input, files: Viewed, changes: Edit,
        current_directory, model_usage: Tokens,
    }
    pub(super) struct Agent { kind, id }
    pub(super) struct Viewed { #[serde(alias = "path")] relative_path }
    pub(super) struct Edit { before_relative_path, after_relative_path, before_content: Content, after_content: Content }
    pub(super) struct Content { text }
    pub(super) struct Tokens {
        model, input_tokens, cache_input_tokens, cache_create_tokens, output_tokens, cost = Value,
    }
}

impl Step<'_> {
    pub(super) fn read(mut self, out: &mut Parsed) {
        let kind = std::mem::take(&mut self.kind);
        let kind = kind.as_str().rsplit('.').next().unwrap_or_default();
        out.record.id = self.step_id.filled().map(Key::of);
        let subagent = self.agent.as_object().filter(|it| !it.kind.as_str().ends_with("MainAgent"));
        match (subagent.and_then(|it| it.id.owned()), out.record.id) {
            (Some(agent), Some(call)) if kind == "CustomAgentBlockUpdatedEvent" => {
                out.link(Link::Spawn { call, agent })
            }
            (agent @ Some(_), _) => out.link(Link::Agent(agent)),
            (None, _) => {}
        }
        match kind.strip_suffix("BlockUpdatedEvent").unwrap_or(kind) {
            "AgentThought" => out.add(Role::Assistant, self.text.string().map(Block::reasoning)),
            "Markdown" => out.add(Role::Assistant, self.text.string().map(Block::text)),
            "Result" => out.add(Role::Assistant, self.result.as_str().and_then(trimmed)),
            "Terminal" => self.tool("Terminal", ToolKind::Shell, out),
            "ViewFiles" => self.tool("ViewFiles", ToolKind::Read, out),
            "FileChanges" => self.tool("FileChanges", ToolKind::Edit, out),
            "CustomAgent" => self.tool("CustomAgent", ToolKind::Subagent, out),
            name @ ("Tool" | "Mcp" | "TestRun") => self.tool(name, ToolKind::Other, out),
            "LlmResponseMetadataEvent" => {
                (0..).zip(self.model_usage.objects()).for_each(|(at, it)| it.count(at, out))
            }
            "CurrentDirectoryUpdatedEvent" => out.project(self.current_directory.string()),
            "AgentTaskNameUpdatedEvent" => {
                self.name.string().into_iter().for_each(|it| out.title(it, TitleOrigin::Generated))
            }
            "AgentFailureEvent" | "AgentTaskFailedEvent" | "SubagentSpawnedEvent" => {
                out.record.id = None;
                out.add(Role::Context, self.message.string().or(self.task.string()).map(Block::text));
            }
            _ => out.state(StateKind::Other, kind, None),
        }
    }

    /// The log has what the screen showed of a call, and not its arguments.
    fn tool(self, name: &str, kind: ToolKind, out: &mut Parsed) {
        let changes = Vec::from_iter(self.changes.objects().filter_map(Edit::change));
        let viewed = self.files.objects().filter_map(|it| it.relative_path.string());
        let files = Vec::from_iter(viewed.chain(changes.iter().map(|it| it.path.clone())));
        let fields =
            [("command", self.command), ("text", self.text), ("name", self.name), ("input", self.input)];
        let mut input = Map::from_iter(
            fields.into_iter().filter_map(|(key, it)| Some((key.to_owned(), it.string()?.into()))),
        );
        input.extend((!files.is_empty()).then(|| ("files".to_owned(), files.into())));
        let name = self.tool_name.string().or(self.tool_type.string()).unwrap_or_else(|| name.to_owned());
        let id = self.step_id.into_string();
        out.add(
            Role::Assistant,
            [Block::ToolCall(ToolCall { id: id.clone(), name, kind, input: input.into(), changes })],
        );

        if !matches!(self.status.as_str(), "IN_PROGRESS" | "STARTED") {
            let exit_code = self.exit_code.number().and_then(|it| it.try_into().ok());
            let failed = matches!(self.status.as_str(), "FAILED" | "REJECTED" | "CANCELED" | "CANCELLED")
                || exit_code.is_some_and(|code| code != 0);
            let text =
                [self.output, self.presentable_output, self.details].into_iter().find_map(Loose::string);
            let (text, status) = (text.unwrap_or_default(), self.status.string());
            out.add(
                Role::Tool,
                [Block::ToolResult(ToolResult {
                    id,
                    text,
                    failed,
                    status,
                    exit_code,
                    ..ToolResult::default()
                })],
            );
        }
    }
}

impl Edit<'_> {
    fn change(self) -> Option<Change> {
        let path = self.after_relative_path.string().or(self.before_relative_path.string())?;
        let [old, new] =
            [self.before_content, self.after_content].map(|it| it.object().unwrap_or_default().text);
        Some(Change::replacing(path, old.as_str(), new.as_str()))
    }
}

impl Tokens<'_> {
    /// No id names a response, but its repeats and a fork's copies have its time and counts.
    fn count(self, at: u64, out: &mut Parsed) {
        let counts =
            [self.input_tokens, self.cache_input_tokens, self.cache_create_tokens, self.output_tokens];
        let counts @ [input, cache_read, cache_write, output] = counts.map(|it| it.or_zero());
        let time = out.record.time.unwrap_or_default().0.cast_unsigned();
        let key = counts.into_iter().chain([time, at]).fold(Key::of(self.model.as_str()), Key::and_number);
        let usage = Usage { input, cache_read, cache_write, output };
        if usage.total() > 0 {
            let (recorded_model, recorded_cost) = (self.model.string(), self.cost.as_f64());
            out.response(Response {
                key: Some(key),
                recorded_model,
                recorded_cost,
                usage,
                ..Response::default()
            });
        }
    }
}

//! OpenHands, as its SDK stores a conversation: a file for each event, and a rewritten state that has the tokens.
//! A group is a conversation's folder.

mod common;
mod early;

use std::collections::BTreeMap;

use annals_model::content::Image;
use annals_model::thread::{Kind, Thread};
use rustc_hash::FxHashMap;
use serde_json::Value;

use self::common::{TOOLS, Tokens, usage};
use crate::kit::*;
use crate::{json, text};

/// Below the main folder, or in a moved folder of conversations. Subagents come first, as they lie within.
macro_rules! in_conversation {
    ($rest:literal) => {
        &[
            concat!("conversations/{parent}/subagents/{session}/", $rest),
            concat!("conversations/{session}/", $rest),
            concat!("{parent}/subagents/{session}/", $rest),
            concat!("{session}/", $rest),
        ]
    };
}

pub(crate) const PROFILE: Profile = Profile {
    id: SourceId("openhands"),
    name: "OpenHands",
    parser_version: 3,
    locations: &[
        Location::new(".openhands", &[Move::Variable("OPENHANDS_PERSISTENCE_DIR")]),
        Location::part(".openhands/conversations", &[Move::Variable("OPENHANDS_CONVERSATIONS_DIR")]),
        Location::new(".openhands-state", &[]).aside(),
    ],
    resume: Some("openhands --resume "),
    files: &[
        Rule::skip(Skip::SECRET, &["*.json", "cloud", "profiles", "auth", ".*"]),
        Rule::skip(Skip::RUNTIME, &["cache", "skills", "plugins", "projects", "**.lock"]),
        Rule::document(in_conversation!("events/event-{number}-*.json"), Group::SESSION, event)
            .in_local_time()
            .scrubbed(|it| scrub::emptied(it, SETTINGS)),
        Rule::document(in_conversation!("base_state.json"), Group::SESSION, state)
            .scrubbed(|it| scrub::emptied(it, &[SETTINGS, KEYS].concat())),
        Rule::document(&["sessions/{session}/events/{number}.json"], Group::SESSION, early::event)
            .in_local_time()
            .scrubbed(|it| scrub::emptied(it, &["LLM_API_KEY", "llm_api_key", "api_key", "github_token"])),
        Rule::document(&["sessions/{session}/metadata.json"], Group::SESSION, early::metadata),
        Rule::skip(Skip::SECRET, &["sessions/*/init.json", "sessions/*/*.pkl"]),
        Rule::skip(Skip::RUNTIME, &["sessions/*/event_cache"]),
        // These are written from the events, when those are cut for the model.
        Rule::opaque(in_conversation!("observations/*"), Group::SESSION),
        Rule::notes(&["conversations/{parent}/TASKS.json", "{parent}/TASKS.json"]),
    ],
    shape: Shape::Own(assemble),
    ..Profile::USUAL
};
/// OpenHands masks or encrypts its own keys, but not those in these settings, which an event can repeat.
/// `mcp_tools` is a skill's `.mcp.json`, with its variables expanded.
const SETTINGS: &[&str] =
    &["mcp_config", "mcp_tools", "secret_registry", "extra_headers", "litellm_extra_body", "acp_env"];
const KEYS: &[&str] =
    &["api_key", "aws_access_key_id", "aws_secret_access_key", "aws_session_token", "secrets"];

records! { "snake_case";
    struct Event {
        kind, timestamp, source, llm_message: Message, extended_content: Content, thought: Content, reasoning_content,
        thinking_blocks: Content, tool_name, tool_call_id, tool_call: Call, llm_response_id, observation: Observation,
        error, rejection_reason, summary, detail,
    }
    struct Message { content: Content, reasoning_content, thinking_blocks: Content }
    struct Content { text, thinking, image_urls }
    struct Call { arguments, function: Call }
    struct Observation { content: Content, output, error, is_error, exit_code, screenshot_data, metadata: Workspace }
    struct Workspace { working_dir }
    struct State { id, agent: Agent, workspace: Workspace, stats: Stats }
    struct Agent { llm: Tokens }
    struct Stats { #[serde(alias = "service_to_metrics")] usage_to_metrics = Loose<'a, BTreeMap<String, Metrics<'a>>> }
    struct Metrics { accumulated_token_usage: Tokens, accumulated_cost = Value, token_usages: Tokens, costs: Cost }
    struct Cost { cost = Value, model }
}

fn event(place: Place<'_>, document: &str, out: &mut Parsed) -> Result<(), Damage> {
    let event: Event<'_> = serde_json::from_str(document)?;
    text::date_locally(event.timestamp.as_str(), out);
    out.record.ordinal = place.get("number").and_then(|number| number.parse().ok());
    if let Some(response) = event.llm_response_id.filled() {
        out.link(Link::PartOf(Key::of(response)));
    }
    let (id, tool) = (event.tool_call_id.into_string(), event.tool_name.into_string());
    match event.kind.as_str() {
        "MessageEvent" => {
            let Message { content, reasoning_content, thinking_blocks } =
                event.llm_message.object().unwrap_or_default();
            let role = match event.source.as_str() {
                "user" => Role::User,
                "agent" => Role::Assistant,
                _ => Role::Context,
            };
            out.add(role, reasoning(reasoning_content, thinking_blocks).into_iter().chain(blocks(content)));
            out.add(Role::Context, blocks(event.extended_content));
        }
        "ActionEvent" => {
            let Call { arguments, function } = event.tool_call.object().unwrap_or_default();
            let input = json::arguments(function.object().map_or(arguments, |it| it.arguments).as_str());
            let said = reasoning(event.reasoning_content, event.thinking_blocks)
                .into_iter()
                .chain(blocks(event.thought));
            // An agent may give its last answer as the argument of a tool.
            let answer = input["message"].as_str().filter(|_| tool == "finish").map(Block::text);
            let call = Block::ToolCall(TOOLS.call_by_command(id, tool, input));
            out.add(Role::Assistant, said.chain(answer).chain([call]));
        }
        "ObservationEvent" => {
            let it = event.observation.object().unwrap_or_default();
            out.visits(it.metadata.object().and_then(|it| it.working_dir.string()));
            // -1 stands for a command that is still running.
            let exit_code = it.exit_code.count().and_then(|code| code.try_into().ok());
            let failed = it.is_error.is_true() || it.error.is_true() || it.error.filled().is_some();
            let text = it.error.string().or(it.output.string()).unwrap_or_default();
            let result = ToolResult { id, text, failed, exit_code, ..ToolResult::default() };
            let mut content = blocks(it.content);
            content.extend(it.screenshot_data.string().map(screenshot));
            out.add(Role::Tool, TOOLS.result(&tool, result, content));
        }
        "AgentErrorEvent" | "UserRejectObservation" => {
            let text = event.error.string().or(event.rejection_reason.string()).unwrap_or_default();
            out.add(
                Role::Tool,
                [Block::ToolResult(ToolResult { id, text, failed: true, ..ToolResult::default() })],
            );
        }
        kind @ ("Condensation" | "CondensationSummaryEvent") => {
            out.add(Role::Context, event.summary.string().map(Block::text));
            out.state(StateKind::Compaction, kind, None);
        }
        "ConversationErrorEvent" => out.add(Role::Context, event.detail.string().map(Block::text)),
        kind @ ("SystemPromptEvent"
        | "PauseEvent"
        | "CondensationRequest"
        | "ConversationStateUpdateEvent") => out.state(StateKind::Other, kind, None),
        kind => out.state(StateKind::Unknown, kind, None),
    }
    Ok(())
}

fn blocks(content: Loose<'_, Content<'_>>) -> Vec<Block> {
    let mut blocks = Vec::new();
    for item in content.items() {
        let Content { text, image_urls, .. } = match item {
            Loose::Text(text) => Content { text: Loose::Text(text), ..Content::default() },
            item => item.object().unwrap_or_default(),
        };
        blocks.extend(text.string().map(Block::text));
        blocks.extend(image_urls.items().map(|url| Block::Image(Image::from_url(url.as_str()))));
    }
    blocks
}

/// Only its first bytes tell its format.
fn screenshot(base64: String) -> Block {
    let formats = [("/9j/", "image/jpeg"), ("R0lGOD", "image/gif"), ("UklGR", "image/webp")];
    let format = formats.into_iter().find(|(start, _)| base64.starts_with(*start));
    Block::Image(Image::embedded(format.map_or("image/png", |(_, media_type)| media_type), base64))
}

/// The blocks repeat the text, where there are both.
fn reasoning(text: Loose<'_>, blocks: Loose<'_, Content<'_>>) -> Option<Block> {
    let thoughts = blocks.objects().filter_map(|block| block.thinking.string());
    text.string().or_else(|| thoughts.reduce(|all, next| all + "\n" + &next)).map(Block::reasoning)
}

fn state(place: Place<'_>, document: &str, out: &mut Parsed) -> Result<(), Damage> {
    let state: State<'_> = serde_json::from_str(document)?;
    let project = state.workspace.object().and_then(|it| it.working_dir.string());
    out.session(Session { id: state.id.string(), project, ..Session::default() });
    let recorded_model = state.agent.object().and_then(|it| it.llm.object()?.model.string());
    out.state(StateKind::ModelSelection, "llm", recorded_model.clone());
    let mut total = Response { recorded_model, ..Response::default() };
    for (purpose, metrics) in state.stats.objects().flat_map(|it| it.usage_to_metrics.objects()).flatten() {
        let is_copy = purpose.starts_with("task:") || purpose.starts_with("delegate:");
        total.usage += metrics.accumulated_token_usage.as_object().map(usage).unwrap_or_default();
        if let Some(cost) = metrics.accumulated_cost.as_f64().filter(|cost| *cost > 0.0) {
            *total.recorded_cost.get_or_insert_default() += cost;
        }
        // Only a response that cost something is among the costs.
        let costs =
            Some(metrics.costs.as_list()).filter(|it| it.len() == metrics.token_usages.as_list().len());
        for (at, tokens) in metrics.token_usages.objects().enumerate() {
            let usage = usage(&tokens);
            // Without an id, a subagent's response is known in its parent's state by its place and size.
            let unnamed = || {
                let root = place.get("parent").or(place.get("session")).unwrap_or_default();
                Key::of(root).and_number(at as u64).and_number(usage.context()).and_number(usage.output)
            };
            out.response(Response {
                key: Some(tokens.response_id.filled().map_or_else(unnamed, Key::of)),
                kind: if is_copy { ResponseKind::Copy } else { ResponseKind::Own },
                recorded_model: tokens.model.string(),
                usage,
                recorded_cost: costs.and_then(|costs| costs.get(at)?.as_object()?.cost.as_f64()),
                ..Response::default()
            });
        }
    }
    out.session_total(total);
    Ok(())
}

fn assemble<'a>(group: &str, files: &[File<'a>], _: &Related<'a>) -> Assembly<'a> {
    let parent = files.iter().find_map(|file| file.path.split_once("/subagents/")?.0.rsplit('/').next());
    let mut thread = Thread::new(group, if parent.is_some() { Kind::Subagent } else { Kind::Chat });
    thread.parent = parent.map(str::to_owned);
    let mut files = files.to_vec();
    files.sort_by_key(|file| file.records.first().and_then(|record| record.ordinal));
    files.iter().for_each(|file| turns::append(&mut thread, file, &Default::default()));
    let records = || files.iter().flat_map(|file| file.records);
    if let Some(id) = records().flat_map(|it| it.sessions()).find_map(|it| it.id.clone()) {
        thread.native_id = id;
    }

    // The state has no times, so a response takes that of the first event that it made.
    let mut times = FxHashMap::default();
    for turn in &mut thread.turns {
        let record = turn.pieces[0].record;
        let response =
            record.links().find_map(|link| if let Link::PartOf(key) = link { Some(*key) } else { None });
        if let Some(key) = response.filter(|key| !times.contains_key(key)) {
            times.insert(key, record.time);
            turn.response = Some(key);
        }
    }
    for counted in &mut thread.responses {
        counted.time = times.get(&counted.key).copied().flatten();
        counted.copy = counted.response.kind == ResponseKind::Copy;
    }
    totals::count(&mut thread, records());
    Assembly { threads: Vec::from_iter((!thread.turns.is_empty()).then_some(thread)), ..Assembly::default() }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::testing::read;

    #[test]
    fn early_events_are_read_in_the_order_of_their_numbers() {
        let call = json!({"function": {"arguments": r#"{"command": "view", "path": "a.py"}"#}});
        let action = json!({"kind": "ActionEvent", "tool_name": "str_replace_editor", "tool_call": call});
        let observation =
            json!({"kind": "ObservationEvent", "observation": {"output": "x = 1", "exit_code": -1}});
        let files = [("c/events/event-99999-a.json", action), ("c/events/event-100000-b.json", observation)];
        let conversation = &read(&PROFILE, &files.map(|(path, it)| (path, it.to_string()))).conversations[0];
        assert_eq!(
            (conversation.messages[1].0, conversation.texts(Role::Tool)),
            (Role::Tool, vec!["x = 1".into()])
        );
        assert_eq!((conversation.outline.failed_tool_calls, conversation.outline.files.len()), (0, 0));
    }

    #[test]
    fn a_session_from_before_the_sdk_has_its_calls_and_its_total() {
        let call =
            json!({"model_response": {"id": "r", "usage": {"prompt_tokens": 10, "completion_tokens": 2}}});
        let metrics = json!({"accumulated_token_usage": {"prompt_tokens": 25, "completion_tokens": 3}});
        let extras = json!({"metadata": {"exit_code": 2, "working_dir": "/workspace"}});
        let events = [
            json!({"id": 0, "source": "user", "action": "message", "args": {"content": "Build"}}),
            json!({"id": 1, "action": "run", "args": {"command": "make"}, "tool_call_metadata": call}),
            json!({"observation": "run", "cause": 1, "content": "No", "extras": extras, "tool_call_metadata": call}),
            json!({"source": "agent", "action": "message", "args": {"content": "It fails"}, "llm_metrics": metrics}),
        ];
        let paths = [8, 9, 10, 11].map(|number| format!("sessions/s/events/{number}.json"));
        let outcome = read(
            &PROFILE,
            &Vec::from_iter(paths.iter().zip(events).map(|(path, it)| (&**path, it.to_string()))),
        );
        let chat = &outcome.conversations[0];
        assert_eq!(
            Vec::from_iter(chat.messages.iter().map(|it| it.0)),
            [Role::User, Role::Assistant, Role::Tool, Role::Assistant]
        );
        assert_eq!(
            (chat.outline.failed_tool_calls, chat.project.as_deref(), outcome.usage.total()),
            (1, None, 28)
        );
    }

    #[test]
    fn a_result_has_all_that_its_saved_files_repeat() {
        let page = "word".repeat(20_000);
        let observation = json!({"content": [{"text": page}], "screenshot_data": "/9j/AAAA"});
        let event = json!({"kind": "ObservationEvent", "observation": observation}).to_string();
        let chat = &read(&PROFILE, &[("c/events/event-0-a.json", event)]).conversations[0];
        let result = Block::ToolResult(ToolResult { text: page, ..ToolResult::default() });
        assert_eq!(chat.messages[0].1, [result, Block::Image(Image::embedded("image/jpeg", "/9j/AAAA"))]);
    }

    #[test]
    fn responses_that_share_an_id_still_add_up() {
        let tokens = |count| json!({"response_id": "same", "prompt_tokens": count});
        let metrics =
            json!({"accumulated_token_usage": tokens(20), "token_usages": [tokens(10), tokens(10)]});
        let state = json!({"stats": {"service_to_metrics": {"agent": metrics}}}).to_string();
        let event = json!({"kind": "ConversationErrorEvent", "detail": "Stopped"}).to_string();
        assert_eq!(
            read(&PROFILE, &[("c/base_state.json", state), ("c/events/event-0-a.json", event)]).usage.input,
            20
        );
    }
}

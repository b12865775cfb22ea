//! Continue, in the editors and as a CLI. A group is a session: a rewritten document, and its entry in the index.

#[cfg(test)]
mod tests;

use std::borrow::Cow;

use annals_model::content::Image;
use annals_model::event::Millis;
use annals_model::thread::{Kind, Thread};
use rustc_hash::FxHashSet;
use serde_json::{Value, json};

use crate::kit::output::Outputs;
use crate::kit::*;

pub(crate) const PROFILE: Profile = Profile {
    id: SourceId("continue"),
    name: "Continue",
    parser_version: 2,
    injected: &INJECTED,
    locations: &[Location::new(".continue", &[Move::Variable("CONTINUE_GLOBAL_DIR")])],
    has_times: false,
    files: &[
        Rule::skip(
            Skip::SECRET,
            &["config.*", ".env", "auth.json", ".configs", "mcpServers", "models", "assistants", "agents"],
        ),
        Rule::document(&[INDEX], Group::PerRecord, listed).split_by(document::items),
        Rule::document(&["sessions/{session}.json"], Group::SESSION, record)
            .split_by(|text| document::around("history", text))
            .scrubbed(without_options),
        Rule::skip(
            Skip::RUNTIME,
            &["*.*", "index", "logs", "dev_data", "types", "out", "rules", "prompts", "skills"],
        ),
    ],
    shape: Shape::Own(assemble),
    ..Profile::USUAL
};
const INDEX: &str = "sessions/sessions.json";
const TOOLS: Tools = Tools {
    read: &["Read", "read_file", "read_file_range", "builtin_read_file"],
    edit: &[
        "Edit",
        "MultiEdit",
        "edit_existing_file",
        "single_find_and_replace",
        "multi_edit",
        "builtin_edit_existing_file",
    ],
    write: &["Write", "create_new_file", "builtin_create_new_file"],
    shell: &["Bash", "run_terminal_command", "builtin_run_terminal_command"],
    subagent: &["Subagent"],
    path: &["filepath", "file_path"],
    old: &["old_string"],
    new: &["new_string", "content", "contents", "changes"],
    edits: &["edits"],
    ..Tools::NONE
};
const INJECTED: Injected = Injected { tags: &["context name="], ..Injected::NONE };
const UNTITLED: [&str; 2] = ["New Session", "Untitled Session"];
/// The bytes from which on an id is taken for random.
const RANDOM_ID: usize = 20;

records! { "camelCase";
    struct Header { session_id, title, workspace_directory, date_created, usage: Total }
    struct Total { total_cost = Value, prompt_tokens, completion_tokens, prompt_tokens_details: Cached }
    struct Cached { cached_tokens, cache_write_tokens }
    struct Item {
        message: Message, context_items: Attached, #[serde(alias = "toolCallState")] tool_call_states: CallState,
        reasoning: Content, prompt_logs: PromptLog, conversation_summary,
    }
    struct Message { id, role, content: Content, tool_calls: Call, tool_call_id, usage: Tokens }
    struct Content { text, image_url: Url }
    struct Url { url }
    struct Attached { content, status }
    struct Call { id, function: Function }
    struct Function { name, arguments }
    struct CallState { tool_call_id, status, output: Attached }
    struct PromptLog { model_title, completion_options: Options }
    struct Options { model }
}
records! { "snake_case";
    /// The CLI keeps OpenAI's names, and the editors' type has its own.
    struct Tokens {
        model, #[serde(alias = "promptTokens")] prompt_tokens, #[serde(alias = "completionTokens")] completion_tokens,
        #[serde(alias = "promptTokensDetails")] prompt_tokens_details: Details,
    }
    struct Details {
        #[serde(alias = "cachedTokens")] cached_tokens, cache_read_tokens,
        #[serde(alias = "cacheWriteTokens")] cache_write_tokens,
    }
}

fn listed(_: Place<'_>, record: &str, out: &mut Parsed) -> Result<(), Damage> {
    let header: Header<'_> = serde_json::from_str(record)?;
    out.group = header.session_id.owned();
    out.record.time = header.date_created.as_str().parse().ok().map(Millis).or(header.date_created.time());
    header.read(out);
    Ok(())
}

fn record(_: Place<'_>, record: &str, out: &mut Parsed) -> Result<(), Damage> {
    match document::fields(record) {
        Some(fields) => serde_json::from_str::<Header<'_>>(&fields)?.read(out),
        None => serde_json::from_str::<Item<'_>>(record)?.read(out),
    }
    Ok(())
}

impl Header<'_> {
    fn read(self, out: &mut Parsed) {
        out.project(self.workspace_directory.string().map(|it| projects::in_uri(&it).unwrap_or(it)));
        if let Some(title) = self.title.string().filter(|it| !UNTITLED.contains(&&**it)) {
            out.title(title, TitleOrigin::Generated);
        }
        let Some(total) = self.usage.object() else { return };
        let cached = total.prompt_tokens_details.object().unwrap_or_default();
        let counts =
            [total.prompt_tokens, cached.cached_tokens, cached.cache_write_tokens, total.completion_tokens];
        let response = response(counts.map(|it| it.or_zero()));
        out.session_total(Response { recorded_cost: total.total_cost.as_f64(), ..response });
    }
}

impl Item<'_> {
    fn read(self, out: &mut Parsed) {
        let message = self.message.object().unwrap_or_default();
        // Only the editors give a message an id.
        if let Some(id) = message.id.filled().filter(|id| is_random(id)) {
            out.share_with_forks(Key::of(id));
        }
        let block = |part: Loose<'_, Content<'_>>| match part {
            Loose::Object(part) => match part.image_url.object() {
                Some(image) => Some(Block::Image(Image::from_url(image.url.as_str()))),
                None => part.text.string().map(Block::text),
            },
            text => text.string().map(Block::text),
        };
        let mut blocks: Vec<_> = message.content.items().filter_map(block).collect();
        let summary = self.conversation_summary.string().map(Block::text);
        // The CLI replaces the history by one reply that is its summary.
        blocks.retain(|it| Some(it) != summary.as_ref());
        match message.role.as_str() {
            "user" => {
                out.add(
                    Role::Context,
                    self.context_items.objects().filter_map(|it| it.content.string()).map(Block::text),
                );
                INJECTED.add(blocks, out);
            }
            "tool" => {
                let result = ToolResult { id: message.tool_call_id.into_string(), ..ToolResult::default() };
                out.add(Role::Tool, TOOLS.result("", result, blocks));
            }
            "thinking" => {
                let thought =
                    |block| if let Block::Text { text } = block { Block::reasoning(text) } else { block };
                out.add(Role::Assistant, blocks.into_iter().map(thought));
            }
            "assistant" => {
                blocks.splice(
                    ..0,
                    self.reasoning.objects().filter_map(|it| it.text.string()).map(Block::reasoning),
                );
                blocks.extend(message.tool_calls.objects().map(Call::block));
                let tokens = message.usage.object().unwrap_or_default();
                let log = self.prompt_logs.objects().last().unwrap_or_default();
                let logged = log
                    .completion_options
                    .object()
                    .and_then(|it| it.model.string())
                    .or(log.model_title.string());
                let model = tokens.model.owned().or(logged);
                let has_random_id =
                    blocks.iter().any(|it| matches!(it, Block::ToolCall(call) if is_random(&call.id)));
                if !blocks.is_empty() {
                    out.link(Link::Repeatable);
                }
                let digest = out.reply(blocks, model.clone());
                if has_random_id {
                    out.share_with_forks(digest);
                }
                tokens.read(digest, model, out);
                self.tool_call_states.objects().for_each(|state| state.read(out));
            }
            _ => out.add(Role::Context, blocks),
        }
        if summary.is_some() {
            out.add(Role::Context, summary);
            out.state(StateKind::Compaction, "conversationSummary", None);
        }
    }
}

/// Some providers only count their calls, as in `functions.read_file:0`.
fn is_random(id: &str) -> bool {
    id.len() >= RANDOM_ID && !id.contains(':')
}

impl Call<'_> {
    fn block(self) -> Block {
        let function = self.function.object().unwrap_or_default();
        let input = parts::decoded(function.arguments.into_string());
        Block::ToolCall(TOOLS.call(self.id.into_string(), function.name.into_string(), input))
    }
}

impl CallState<'_> {
    fn read(self, out: &mut Parsed) {
        let failed = matches!(self.status.as_str(), "errored" | "canceled");
        if !failed && self.status.as_str() != "done" {
            return;
        }
        let outputs: Vec<_> = self.output.objects().collect();
        let exit_code = outputs.iter().find_map(|it| {
            let in_editor = it.status.as_str().strip_prefix("Command failed with exit code ");
            let in_cli =
                || it.content.as_str().lines().next()?.split_once("Error (exit code ").filter(|_| failed);
            in_editor.or_else(|| Some(in_cli()?.1))?.split(')').next()?.parse().ok()
        });
        let (id, status) = (self.tool_call_id.into_string(), self.status.string());
        let texts = outputs.into_iter().filter_map(|it| it.content.string()).map(Block::text).collect();
        out.add(
            Role::Tool,
            TOOLS.result("", ToolResult { id, failed, status, exit_code, ..ToolResult::default() }, texts),
        );
    }
}

impl Tokens<'_> {
    /// A fork records no link, so only its content shows a response to be a copy.
    fn read(self, digest: Key, recorded_model: Option<String>, out: &mut Parsed) {
        let details = self.prompt_tokens_details.object().unwrap_or_default();
        let cache_read = details.cached_tokens.or_zero().max(details.cache_read_tokens.or_zero());
        let counts = [
            self.prompt_tokens.or_zero(),
            cache_read,
            details.cache_write_tokens.or_zero(),
            self.completion_tokens.or_zero(),
        ];
        let response = response(counts);
        if response.usage.total() > 0 {
            out.response(Response {
                key: Some(counts.into_iter().fold(digest, Key::and_number)),
                recorded_model,
                ..response
            });
        }
    }
}

fn response([input, cache_read, cache_write, output]: [u64; 4]) -> Response {
    let counts = Counts { input, cache_read, cache_write, output, ..Counts::default() };
    Response {
        usage: Counting(counts.likely_input(), Output::WithReasoning).usage(counts),
        ..Response::default()
    }
}

/// Before September 2025 the editors logged each request's options, which may hold a key. Only the model stays.
fn without_options(session: &[u8]) -> Cow<'_, [u8]> {
    scrub::reduced(session, &["completionOptions"], |options| {
        let model = serde_json::from_slice::<Options<'_>>(options).ok()?.model.string()?;
        Some(json!({"model": model}).to_string())
    })
}

fn assemble<'a>(group: &str, files: &[File<'a>], _: &Related<'a>) -> Assembly<'a> {
    let mut thread = Thread::new(group, Kind::Chat);
    let (index, own): (Vec<&File<'a>>, Vec<_>) = files.iter().partition(|file| file.path == INDEX);
    let listings = || index.iter().flat_map(|file| file.records);
    thread.describe(listings());
    own.iter().for_each(|file| turns::append(&mut thread, file, &Outputs::default()));
    // The total shows no cache with most providers, so it counts only where the messages have no tokens.
    if thread.responses.is_empty() {
        totals::count(&mut thread, own.iter().flat_map(|file| file.records));
    }
    // The editors keep a result with its call, and again as a message.
    let mut answered = FxHashSet::default();
    thread.turns.retain(|turn| {
        turn.pieces[0].message.calls().for_each(|call| _ = answered.remove(&call.id));
        turn.pieces[0].message.results().all(|result| answered.insert(result.id))
    });
    thread.turns.iter_mut().take(1).for_each(|first| first.time = listings().find_map(|it| it.time));
    turns::assembly([thread])
}

//! Tencent's CodeBuddy Code and WorkBuddy: a tree of the items of OpenAI's Agents SDK, in folders like Claude Code's.
//!
//! A group is a session or a subagent.

mod editor;
#[cfg(test)]
mod tests;
mod tokens;

use annals_model::content::Image;
use annals_model::event::{Event, Record};
use annals_model::thread::{Kind, Thread};
use rustc_hash::FxHashSet;
use serde_json::Value;

use self::tokens::Tokens;
use crate::kit::*;
use crate::{claude_code, genai};

pub(crate) const PROFILE: Profile = Profile {
    id: SourceId("codebuddy"),
    name: "CodeBuddy",
    parser_version: 4,
    injected: &INJECTED,
    locations: &[
        Location::new(".codebuddy", &[Move::Variable("CODEBUDDY_CONFIG_DIR")]),
        Location::new(".workbuddy", &[Move::Variable("WORKBUDDY_CONFIG_DIR")]),
        Location::new(".workbuddy-ai", &[]),
        Location::new(".local/share/CodeBuddyExtension/Data", &[Move::Below("XDG_DATA_HOME", OF_EDITOR)])
            .aside()
            .on(Os::Linux),
        Location::new("Library/Application Support/CodeBuddyExtension/Data", &[]).aside().on(Os::MacOs),
        Location::new("AppData/Local/CodeBuddyExtension/Data", &[Move::Below("LOCALAPPDATA", OF_EDITOR)])
            .aside()
            .on(Os::Windows),
    ],
    resume: Some("codebuddy --resume "),
    files: &[
        Rule::skip(
            Skip::SECRET,
            &["settings*", "models.json", "*mcp.json", "shell-snapshots", "local_storage", "Public"],
        ),
        transcripts(&["projects/*/{session}.jsonl"], Group::SESSION),
        transcripts(SUBAGENTS, Group::Header),
        Rule::text(OUTPUTS, Group::SESSION, saved_output).named("{agent}/{name}.txt"),
        Rule::opaque(
            &["projects/*/{session}.meta.json", "projects/*/{session}/tool-results/*"],
            Group::SESSION,
        ),
        Rule::binary(IMAGES, Group::Named("output:{hash}"), images::parse).naming_no_session(),
        Rule::notes(&["plans/*.md"]).naming_no_session(),
        Rule::notes(&["projects/*/memory/**.md", "todos/{parent}.json", "tasks/{parent}/*.json"]),
        Rule::skip(Skip::PROJECT_FILES, &["file-history"]),
        Rule::skip(
            Skip::RUNTIME,
            &["logs", "traces", "sessions", "plugins", "skills", "bin", "*.json", "*.db*"],
        ),
        editor::INDEX,
        editor::MESSAGES,
        editor::IMAGES,
        editor::ASSETS,
    ],
    related,
    shape: Shape::Own(assemble),
    ..Profile::USUAL
};
const OF_EDITOR: &str = "CodeBuddyExtension/Data";
const IMAGES: &[&str] = &[
    "blobs/*/{hash}.png",
    "blobs/*/{hash}.jpg",
    "blobs/*/{hash}.jpeg",
    "blobs/*/{hash}.gif",
    "blobs/*/{hash}.webp",
];
const OUTPUTS: &[&str] = &[
    "projects/*/{session}/tool-results/{name}.txt",
    "projects/*/{session}/subagents/{agent}/tool-results/{name}.txt",
];
const SUBAGENTS: &[&str] = &["projects/*/{parent}/subagents/{agent}.jsonl"];
const TOOLS: Tools = Tools {
    read: &["Read"],
    edit: &["Edit", "MultiEdit", "NotebookEdit"],
    write: &["Write"],
    shell: &["Bash", "PowerShell"],
    subagent: &["Agent", "Task"],
    path: &["file_path", "notebook_path"],
    old: &["old_string"],
    new: &["new_string", "content", "new_source"],
    edits: &["edits"],
    ..Tools::NONE
};
const INJECTED: Injected = Injected {
    tags: &["system-reminder", "user_info", "additional_data", "image_local_path", "user-prompt-submit-hook"],
    notices: &[
        "<command-name>",
        "<local-command-",
        "<bash-",
        "<task-notification>",
        "<cb_summary",
        "<conversation_history_summary",
    ],
    typed: &[("<user_query>", "</user_query>")],
    ..Injected::NONE
};

/// WorkBuddy hides the passwords that it finds from the model, and lists them beside the record.
const fn transcripts(patterns: &'static [&'static str], group: Group) -> Rule {
    Rule::lines(patterns, group, item).scrubbed(|it| scrub::emptied_in_lines(it, &["sensitiveProtection"]))
}

records! { "camelCase";
    struct Item {
        r#type, id, parent_id, logical_parent_id, timestamp, session_id, cwd, role, status, content: Part,
        raw_content: Part, name, call_id, arguments = Value, output: Part, provider_data: Provider,
        message: Provider, ai_title, custom_title, title, topic, summary,
    }
    struct Provider {
        message_id, model, request_model_id, usage: Tokens, raw_usage: Tokens, tool_result: Outcome, agent,
        skip_run, is_meta, is_compact_internal, is_compacted, is_summary,
    }
    struct Outcome { error, raw_response: Outcome, sub_agent: Outcome, session_id, exit_code, #[serde(rename = "is_error")] is_error }
}
records! { "snake_case";
    struct Part { text, image: Part, blob_path }
}

fn item(place: Place<'_>, line: &str, out: &mut Parsed) -> Result<(), Damage> {
    let mut item: Item<'_> = serde_json::from_str(line)?;
    (out.record.time, out.record.id) = (item.timestamp.time(), item.id.filled().map(Key::of));
    out.record.parent = item.parent_id.filled().or(item.logical_parent_id.filled()).map(Key::of);
    claude_code::follow_on(out);
    item.locate(place, out);
    let provider = std::mem::take(&mut item.provider_data).object().unwrap_or_default();
    let message = std::mem::take(&mut item.message).object().unwrap_or_default();
    item.read(&provider, out);
    let saved = output::link_saved(|result| claude_code::announced_spill(result).map(output_name), out);
    saved.into_iter().for_each(|name| out.link(Link::SideFile(name)));

    let Some(usage) = tokens::usage([&provider.raw_usage, &message.usage, &provider.usage]) else {
        return Ok(());
    };
    let key =
        provider.message_id.filled().map(Key::of).or(out.record.id).map(|it| it.and_number(usage.context()));
    if let Some(Event::Message(reply)) = out.record.events.last_mut() {
        reply.id = key;
    }
    let (recorded_model, served_model) = (provider.request_model_id.string(), provider.model.string());
    out.response(Response { key, recorded_model, served_model, usage, ..Response::default() });
    Ok(())
}

impl Item<'_> {
    fn locate(&self, place: Place<'_>, out: &mut Parsed) {
        let Some(id) = self.session_id.filled() else { return out.project(self.cwd.owned()) };
        let parent = place.get("parent");
        // A subagent's own subagents lie under the id in its records, so that names its group.
        out.group =
            parent.map(|parent| if id == parent { place.fill("{parent}/{agent}") } else { id.to_owned() });
        let forked_from = place.get("session").filter(|own| *own != id).map(|_| id.to_owned());
        let (parent, project) = (parent.map(str::to_owned), self.cwd.owned());
        out.session(Session { parent, forked_from, project, ..Session::default() });
    }

    fn read(self, provider: &Provider<'_>, out: &mut Parsed) {
        let model = || provider.request_model_id.owned();
        let flags = [
            &provider.skip_run,
            &provider.is_meta,
            &provider.is_compact_internal,
            &provider.is_compacted,
            &provider.is_summary,
        ];
        let is_internal = provider.agent.as_str() == "compact" || flags.into_iter().any(Loose::is_true);
        let mut title = |texts: [Loose<'_>; 2], origin| {
            texts.into_iter().find_map(Loose::string).into_iter().for_each(|it| out.title(it, origin));
        };
        match (self.r#type.as_str(), self.role.as_str()) {
            ("custom-title", _) => title([self.custom_title, self.title], TitleOrigin::Chosen),
            ("ai-title", _) => title([self.ai_title, self.title], TitleOrigin::Generated),
            ("topic" | "summary", _) => title([self.topic, self.summary], TitleOrigin::Summary),
            ("message", "user") if !is_internal => {
                let (context, typed) = INJECTED.part(blocks(self.content));
                out.add(Role::Context, context);
                images::add(Role::User, typed, out);
            }
            ("message", "assistant") if !is_internal => _ = out.reply(blocks(self.content), model()),
            ("message", _) => images::add(Role::Context, blocks(self.content), out),
            ("reasoning", _) => {
                let parts =
                    if self.raw_content.as_list().is_empty() { self.content } else { self.raw_content };
                out.reply(
                    parts.objects().filter_map(|it| it.text.string().map(Block::reasoning)).collect(),
                    model(),
                );
            }
            ("function_call", _) => {
                let decoded = self.arguments.as_str().and_then(|it| serde_json::from_str(it).ok());
                let call = TOOLS.call(
                    self.call_id.into_string(),
                    self.name.into_string(),
                    decoded.unwrap_or(self.arguments),
                );
                out.reply(vec![Block::ToolCall(call)], model());
            }
            ("function_call_result", _) => {
                let is_delegation = TOOLS.subagent.contains(&self.name.as_str());
                let outcome = provider.tool_result.as_object();
                let blocks = self.result(outcome);
                if is_delegation
                    && let Some(Block::ToolResult(result)) = blocks.first()
                    && let Some(agent) = subagent_in(outcome, &result.text)
                {
                    out.link(Link::Spawn { call: Key::of(&result.id), agent });
                }
                images::add(Role::Tool, blocks, out)
            }
            (kind @ "file-history-snapshot", _) => out.state(StateKind::SourceSnapshot, kind, None),
            (kind @ ("turn-metrics" | "session-meta"), _) => out.state(StateKind::Other, kind, None),
            (kind, _) => out.state(StateKind::Unknown, kind, None),
        }
    }

    /// The status of a call that failed is often `completed`.
    fn result(self, outcome: Option<&Outcome<'_>>) -> Vec<Block> {
        let (raw, content) = (outcome.and_then(|it| it.raw_response.as_object()), blocks(self.output));
        let text = if let Some(Block::Text { text }) = content.first() { text } else { "" };
        let reported = || TOOLS.shell.contains(&self.name.as_str()).then(|| genai::tools::exit_code(text))?;
        let exit_code = raw.and_then(|it| it.exit_code.number()?.try_into().ok()).or_else(reported);
        let failed = self.status.filled().is_some_and(|it| it != "completed")
            || [outcome, raw]
                .into_iter()
                .flatten()
                .any(|it| it.error.filled().is_some() || it.is_error.is_true());
        let result =
            ToolResult { id: self.call_id.into_string(), failed, exit_code, ..ToolResult::default() };
        TOOLS.result("", result, content)
    }
}

/// The name of a subagent's file. For one that runs in the background, only the result's `text` has it.
fn subagent_in(outcome: Option<&Outcome<'_>>, text: &str) -> Option<String> {
    let named = outcome.and_then(|it| it.sub_agent.as_object()?.session_id.filled());
    let quoted = || Some(text.rsplit_once("[Agent ID: ")?.1.split_once(']')?.0);
    named.or_else(quoted).map(str::to_owned)
}

/// The call that started the subagent in this file. Its records have an id that the parent does not know.
fn call_of(path: &str, related: &Related<'_>) -> Option<Key> {
    let place = Place::of(SUBAGENTS, path)?;
    let records = related.get(place.get("parent")?)?.iter().flat_map(|file| file.records);
    records.flat_map(Record::links).find_map(|link| match link {
        Link::Spawn { call, agent } if place.get("agent") == Some(agent.as_str()) => Some(*call),
        _ => None,
    })
}

fn blocks(content: Loose<'_, Part<'_>>) -> Vec<Block> {
    let block = |item: Loose<'_, Part<'_>>| match item {
        Loose::Object(part) => {
            match part.image.filled().or(part.image.as_object().unwrap_or(&part).blob_path.filled()) {
                Some(url) => Some(Block::Image(Image::from_url(url))),
                None => part.text.string().map(Block::text),
            }
        }
        text => text.string().map(Block::text),
    };
    content.items().filter_map(block).collect()
}

/// The path of a saved output from its session's folder on.
fn output_name(path: &str) -> String {
    let is_of_subagent = output::end_of(path, 4).starts_with("subagents/");
    output::end_of(path, if is_of_subagent { 5 } else { 3 })
}

fn saved_output(place: Place<'_>, text: &str, out: &mut Parsed) -> Result<(), Damage> {
    output::parse(&output_name(place.path), text, out);
    Ok(())
}

fn is_output(file: &File<'_>) -> bool {
    Place::of(OUTPUTS, file.path).is_some()
}

/// Images are groups of their own. A subagent saves outputs in its session's folder, and a fork points into the original's.
fn related(group: &str, files: &[File<'_>]) -> Vec<String> {
    let holder = |name: &str| {
        name.split_once('/').map_or_else(|| output::group(name), |(session, _)| session.to_owned())
    };
    // Only a subagent's parent knows the call that started it.
    let parents = files.iter().filter_map(|file| Place::of(SUBAGENTS, file.path)?.get("parent"));
    output::wanted(files).map(holder).chain(parents.map(str::to_owned)).filter(|it| it != group).collect()
}

fn assemble<'a>(group: &str, files: &[File<'a>], related: &Related<'a>) -> Assembly<'a> {
    if output::is_side_group(group) {
        return Assembly::default();
    }
    let Some(file) = files.iter().find(|file| file.path.ends_with(".jsonl")) else {
        return turns::assembly([editor::thread(group, files)]);
    };
    let mut thread = Thread::new(group, Kind::Chat);
    claude_code::fill(&mut thread, file, &Vec::from_iter(file.records));
    shape::relate(&mut thread, file.records);
    thread.started_by = call_of(file.path, related);

    // A fork's copies keep their session's id, to which it returns when it is resumed.
    let is_own = |record: &&Record| record.sessions().any(|it| it.forked_from.is_none());
    let own_from = file.records.iter().find(is_own).map_or(u64::MAX, |it| it.offset);
    let is_copy = |record: &Record| thread.forked_from.is_some() && record.offset < own_from;
    let copies = file.records.iter().filter(|it| is_copy(it)).flat_map(Record::responses);
    let copies = FxHashSet::from_iter(copies.filter_map(|it| it.key));
    thread.turns.iter_mut().for_each(|turn| turn.copied = is_copy(turn.pieces[0].record));
    thread.responses.iter_mut().for_each(|it| it.copy = copies.contains(&it.key));
    images::join(&mut thread.turns, &images::among(related.values().flatten()));
    let saved = files.iter().chain(related.values().flatten()).filter(|file| is_output(file));
    output::Outputs::of(saved).complete(&mut thread.turns);
    turns::join_replies(&mut thread.turns);
    turns::assembly([thread])
}

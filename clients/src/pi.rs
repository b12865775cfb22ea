//! Pi, in formats 1 to 3. A group is a session, which is one file that holds a tree of entries.

#[cfg(test)]
mod tests;

use annals_model::content::Change;
use annals_model::path::SEPARATORS;
use serde_json::{Map, Value};

use crate::kit::*;

pub(crate) const PROFILE: Profile = Profile {
    id: SourceId("pi"),
    name: "Pi",
    parser_version: 4,
    injected: &INJECTED,
    locations: &[
        Location::new(".pi/agent", &[Move::Variable("PI_CODING_AGENT_DIR")]),
        Location::part(
            ".pi/agent/sessions",
            &[Move::Variable("PI_CODING_AGENT_SESSION_DIR"), Move::Setting("/sessionDir")],
        )
        .also_set_in(".pi"),
    ],
    resume: Some("pi --session "),
    project_folders: &[ProjectFolder("sessions/", projects::fenced), ProjectFolder("", projects::fenced)],
    files: &[
        Rule::skip(Skip::SECRET, &["auth.json", "models.json", "mcp.json"]),
        Rule::skip(Skip::RUNTIME, &["sessions/*/subagent-artifacts", "sessions/subagent-artifacts"]),
        Rule::lines(SUBAGENTS, Group::Named("{session}/{run}"), entry),
        Rule::lines(&["sessions/*/{session}/{run..}.jsonl"], Group::Named("{session}/{run}"), entry)
            .only_if(|place| place.get("session").is_some_and(|id| id.len() == 36)),
        Rule::lines(SESSIONS, Group::Header, entry),
        Rule::skip(Skip::RUNTIME, &["*.json", "*.md", "*.log", "bin", "npm", "git", "tools"]),
        Rule::skip(Skip::RUNTIME, &["extensions", "prompts", "skills", "themes", "agents"]),
    ],
    wrote: Some(|path, start| is_of_fork(path, start) == Some(false)),
    owns: |_, start| start.lines().next().is_some_and(is_header),
    parent_group,
    ..Profile::USUAL
};
/// A moved session folder may be shared with other files, so there a name must be `<time>_<id>`.
const SESSIONS: &[&str] = &["sessions/**.jsonl", "2*Z_*.jsonl", "--*--/2*Z_*.jsonl"];
/// Extensions keep a subagent in a folder that has the name of its parent's file.
const SUBAGENTS: &[&str] = &[
    "sessions/2*Z_{session}/{run..}.jsonl",
    "sessions/*/*Z_{session}/{run..}.jsonl",
    "--*--/2*Z_{session}/{run..}.jsonl",
    "2*Z_{session}/{run..}.jsonl",
];
const EXIT_LABEL: &str = "Command exited with code ";
pub(crate) const TOOLS: Tools = Tools {
    read: &["read"],
    edit: &["edit"],
    write: &["write"],
    shell: &["bash", "powershell"],
    subagent: &["subagent"],
    path: &["path", "file_path"],
    old: &["oldText"],
    new: &["newText", "content"],
    edits: &["edits"],
    exit_code: ExitCode::LastLine(EXIT_LABEL),
    ..Tools::NONE
};
const INJECTED: Injected = Injected { tags: &["skill name=", "file name="], ..Injected::NONE };

const PI: Dialect =
    Dialect { tools: TOOLS, prompt: |blocks, out| INJECTED.add(blocks, out), changes: patched };

/// What differs among the clients that write Pi's entries.
pub(crate) struct Dialect {
    pub tools: Tools,
    /// Adds what was sent in the person's name.
    pub prompt: fn(Vec<Block>, &mut Parsed),
    /// What an edit applied.
    pub changes: fn(Details<'_>) -> Vec<Change>,
}

records! { "camelCase";
    /// With the fields that forks add.
    pub(crate) struct Entry {
        r#type, id, parent_id, timestamp, cwd, parent_session, message: Message, content: Part, summary,
        usage: Tokens, model, model_id, thinking_level, custom_type, name, title, #[serde(alias = "titleSource")] source,
        additional_directories, system_prompt, target_id, append_mode,
    }
    pub(crate) struct Message {
        role, content: Part, provider, model, response_model, response_id, usage: Tokens, error_message, tool_call_id,
        tool_name, is_error, details: Details, sections = Loose<'a, Map<String, Value>>, summary,
        #[serde(alias = "code")] command, output, exit_code, synthetic, provenance: Provenance, files: Mention,
    }
    pub(crate) struct Details { patch, path, diff, per_file_results: Details, status, exit_code }
    pub(crate) struct Provenance { kind }
    pub(crate) struct Mention { path, content }
    pub(crate) struct Tokens { input, output, cache_read, cache_write, cache_write1h, reasoning, total_tokens, cost: Cost }
    pub(crate) struct Cost { total }
}

/// The group of a subagent is its file's path below the session's, and may hold other subagents'.
fn parent_group<'a>(path: &'a str, group: &'a str) -> Option<&'a str> {
    let mut above = group.rmatch_indices('/').map(|(at, _)| &group[..at]).filter(|_| !group.ends_with(path));
    above.find(|it| it.rsplit_once('/').is_none_or(|(_, name)| name == "session" || name.contains("Z_")))
}

/// The `line` may be cut off.
fn is_header(line: &str) -> bool {
    let line = line.replace(' ', "");
    [r#""type":"session""#, r#""id":"#, r#""cwd":"#].into_iter().all(|field| line.contains(field))
}

/// Whether oh-my-pi wrote a file in a folder that it shares with Pi, once the file's `start` is long enough to tell.
///
/// It starts with a title. Before that, it named folders by the way from the home, and its ids were no UUIDs.
pub(crate) fn is_of_fork(path: &str, start: &[u8]) -> Option<bool> {
    const TITLE: &[u8] = br#"{"type":"title""#;
    let folder = path.strip_prefix("sessions/").and_then(|rest| rest.split_once('/')).map_or("", |it| it.0);
    let id = path.split_once("Z_").and_then(|(_, rest)| rest.split(['.', '/']).next()).unwrap_or_default();
    let is_named_so = folder.starts_with('-') && !folder.starts_with("--") || id.len() == 16;
    (start.len() >= TITLE.len()).then(|| start.starts_with(TITLE) || is_named_so)
}

fn entry(place: Place<'_>, line: &str, out: &mut Parsed) -> Result<(), Damage> {
    PI.read(Entry::in_file(place, line, out)?, out);
    Ok(())
}

impl<'a> Entry<'a> {
    /// Reads a line, and gives its record a time and a place in the tree.
    pub(crate) fn of(line: &'a str, out: &mut Parsed) -> Result<Self, Damage> {
        let entry: Self = serde_json::from_str(line)?;
        out.record.time = entry.timestamp.time();
        if entry.r#type.text().ok_or_else(|| Damage("the entry has no type".to_owned()))? != "session" {
            (out.record.id, out.record.parent) =
                (entry.id.text().map(Key::of), entry.parent_id.text().map(Key::of));
        }
        Ok(entry)
    }

    /// Where the header is damaged, the file's name has the session's id.
    pub(crate) fn in_file(place: Place<'_>, line: &'a str, out: &mut Parsed) -> Result<Self, Damage> {
        let entry = Self::of(line, out)?;
        out.group = (out.record.parent.is_none()
            && place.path.rsplit('/').next().is_some_and(|it| it.contains('_')))
        .then(|| id_in(place.path));
        Ok(entry)
    }
}

/// The id in a path that ends in `<time>_<id>.jsonl` or `<id>.jsonl`. An id stands for itself.
fn id_in(path: &str) -> String {
    let Some(name) = path.strip_suffix(".jsonl").and_then(|it| it.rsplit(SEPARATORS).next()) else {
        return path.to_owned();
    };
    name.split_once('_').map_or(name, |(_, id)| id).to_owned()
}

pub(crate) fn patched(details: Details<'_>) -> Vec<Change> {
    patch::read(details.patch.as_str(), None)
}

impl Dialect {
    pub(crate) fn read(&self, entry: Entry<'_>, out: &mut Parsed) {
        match entry.r#type.as_str() {
            "session" => {
                out.open(entry.id.owned());
                let (id, forked_from) = (entry.id.string(), entry.parent_session.filled().map(id_in));
                out.session(Session { id, forked_from, project: entry.cwd.string(), ..Session::default() });
                out.visits(entry.additional_directories.items().filter_map(Loose::string));
                return out.link(Link::Aside);
            }
            "message" => self.message(entry.message.object().unwrap_or_default(), out),
            "custom_message" => out.add(Role::Context, parts::blocks(entry.content, &self.tools)),
            kind @ ("compaction" | "branch_summary") => {
                out.add(Role::Context, entry.summary.string().map(Block::text));
                out.state(StateKind::Compaction, kind, None);
            }
            "usage" | "model_usage" => {}
            "session_info" => {
                entry.name.string().into_iter().for_each(|it| out.title(it, TitleOrigin::Chosen))
            }
            kind @ "model_change" => {
                let qualified = || Some(entry.model.text()?.split_once('/')?.1.to_owned());
                out.state(StateKind::ModelSelection, kind, entry.model_id.string().or_else(qualified));
            }
            kind @ "thinking_level_change" => {
                out.state(StateKind::Other, kind, entry.thinking_level.string())
            }
            kind @ ("label" | "custom" | "context_edit") => {
                out.state(StateKind::Other, kind, entry.custom_type.string())
            }
            kind => out.state(StateKind::Unknown, kind, None),
        }
        respond(entry.usage, Response { recorded_model: entry.model.string(), ..side(out) }, out);
    }

    fn message(&self, message: Message<'_>, out: &mut Parsed) {
        let mut content = parts::blocks(message.content, &self.tools);
        match message.role.as_str() {
            "user" if !message.synthetic.is_true() => (self.prompt)(content, out),
            "assistant" => {
                let (recorded_model, served_model) =
                    (message.model.string(), message.response_model.string());
                // Format 1 has no ids, and its migration makes up new ones, so the content stands in for the id.
                let key = Some(out.reply(content, recorded_model.clone()).and(message.response_id.as_str()));
                out.add(Role::Context, message.error_message.string().map(Block::text));
                let response = Response { key, recorded_model, served_model, ..Response::default() };
                respond(message.usage, response, out);
            }
            "toolResult" => {
                let (tool, details) =
                    (message.tool_name.as_str(), message.details.object().unwrap_or_default());
                let failed = message.is_error.is_true() || details.status.as_str() == "error";
                let exit_code = details.exit_code.number().filter(|_| self.tools.shell.contains(&tool));
                let exit_code = exit_code.and_then(|code| code.try_into().ok());
                let changes = if tool == "edit" && !failed { (self.changes)(details) } else { Vec::new() };
                let id = message.tool_call_id.into_string();
                let result = ToolResult { id, failed, exit_code, changes, ..ToolResult::default() };
                out.add(Role::Tool, self.tools.result(tool, result, content));
                respond(message.usage, side(out), out);
            }
            "bashExecution" | "pythonExecution" => {
                let text = format!("$ {}\n{}", message.command.as_str(), message.output.as_str());
                let code = message.exit_code.number().filter(|&code| code != 0);
                let failure = code.map(|code| format!("{}\n{EXIT_LABEL}{code}", text.trim_end()));
                out.add(Role::Context, [Block::text(failure.unwrap_or(text))]);
            }
            _ => {
                let sections = message.sections.objects().flat_map(Map::into_values);
                content.extend(sections.filter_map(|section| section.as_str().map(Block::text)));
                let files = message.files.objects().flat_map(|file| [file.path, file.content]);
                content.extend(files.chain([message.summary]).filter_map(Loose::string).map(Block::text));
                out.add(Role::Context, content);
            }
        }
    }
}

/// A request that has no assistant message.
fn side(out: &Parsed) -> Response {
    Response { key: out.record.id, kind: ResponseKind::Side, ..Response::default() }
}

/// Adds the response with its tokens, under a key that a fork's copy of the entry has too.
fn respond(tokens: Loose<'_, Tokens<'_>>, response: Response, out: &mut Parsed) {
    let Some(it) = tokens.object() else { return };
    let counts = [it.input, it.cache_read, it.cache_write, it.output, it.reasoning, it.total_tokens];
    let usage = Counting(Input::WithoutCache, Output::WithReasoning).usage(counts.into());
    let key = response.key.unwrap_or_default().and(out.record.time.unwrap_or_default().0.to_le_bytes());
    let key = Some(key.and_number(usage.context()).and_number(usage.output));
    let cache_write_hour = it.cache_write1h.or_zero().min(usage.cache_write);
    let recorded_cost = it.cost.as_object().and_then(|cost| cost.total.dollars());
    out.response(Response { key, usage, cache_write_hour, recorded_cost, ..response });
}

//! Pi, in formats 1 to 3. A group is a session, which is one file that holds a tree of entries.

#[cfg(test)]
mod tests;

use serde_json::{Map, Value};

use crate::kit::*;

pub(crate) const PROFILE: Profile = Profile {
    id: SourceId("pi"),
    name: "Pi",
    parser_version: 3,
    injected: &INJECTED,
    locations: &[
        Location::new(".pi/agent", &[Move::Variable("PI_CODING_AGENT_DIR")]),
        Location::part(
            ".pi/agent/sessions",
            &[Move::Variable("PI_CODING_AGENT_SESSION_DIR"), Move::Setting("/sessionDir")],
        ),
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
const TOOLS: Tools = Tools {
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

records! { "camelCase";
    struct Entry {
        r#type, id, parent_id, timestamp, cwd, parent_session, message: Message, content: Part, summary,
        usage: Tokens, model, model_id, thinking_level, custom_type, name,
    }
    struct Message {
        role, content: Part, model, response_model, response_id, usage: Tokens, error_message, tool_call_id,
        tool_name, is_error, details: Details, sections = Loose<'a, Map<String, Value>>, summary, command,
        output, exit_code,
    }
    struct Details { patch }
    struct Tokens { input, output, cache_read, cache_write, cache_write1h, reasoning, total_tokens, cost: Cost }
    struct Cost { total }
}

/// The group of a subagent is its file's path below the session's, and may hold other subagents'.
fn parent_group<'a>(path: &'a str, group: &'a str) -> Option<&'a str> {
    let mut above = group.rmatch_indices('/').map(|(at, _)| &group[..at]).filter(|_| !group.ends_with(path));
    above.find(|it| it.rsplit_once('/').is_none_or(|(_, name)| name == "session" || name.contains("Z_")))
}

fn entry(place: Place<'_>, line: &str, out: &mut Parsed) -> Result<(), Damage> {
    let entry: Entry<'_> = serde_json::from_str(line)?;
    let kind = entry.r#type.text().ok_or_else(|| Damage("the entry has no type".to_owned()))?;
    out.record.time = entry.timestamp.time();
    if kind == "session" {
        out.open(entry.id.owned());
        let (id, forked_from) = (entry.id.string(), entry.parent_session.text().and_then(id_in));
        out.session(Session { id, forked_from, project: entry.cwd.string(), ..Session::default() });
        out.link(Link::Aside);
        return Ok(());
    }
    (out.record.id, out.record.parent) = (entry.id.text().map(Key::of), entry.parent_id.text().map(Key::of));
    // Where the header is damaged, the file's name has the id.
    out.group = out.record.parent.is_none().then(|| id_in(place.path)).flatten();
    match kind {
        "message" => message(entry.message.object().unwrap_or_default(), out),
        "custom_message" => out.add(Role::Context, parts::blocks(entry.content, &TOOLS)),
        "compaction" | "branch_summary" => {
            out.add(Role::Context, entry.summary.string().map(Block::text));
            out.state(StateKind::Compaction, kind, None);
        }
        "usage" => {}
        "session_info" => entry.name.string().into_iter().for_each(|it| out.title(it, TitleOrigin::Chosen)),
        "model_change" => out.state(StateKind::ModelSelection, kind, entry.model_id.string()),
        "thinking_level_change" => out.state(StateKind::Other, kind, entry.thinking_level.string()),
        "label" | "custom" | "context_edit" => out.state(StateKind::Other, kind, entry.custom_type.string()),
        _ => out.state(StateKind::Unknown, kind, None),
    }
    respond(entry.usage, Response { recorded_model: entry.model.string(), ..side(out) }, out);
    Ok(())
}

/// The id in a path that ends in `<time>_<id>.jsonl`.
fn id_in(path: &str) -> Option<String> {
    Some(path.rsplit(['/', '\\']).next()?.strip_suffix(".jsonl")?.split_once('_')?.1.to_owned())
}

fn message(message: Message<'_>, out: &mut Parsed) {
    let mut content = parts::blocks(message.content, &TOOLS);
    match message.role.as_str() {
        "user" => INJECTED.add(content, out),
        "assistant" => {
            let (recorded_model, served_model) = (message.model.string(), message.response_model.string());
            // Format 1 has no ids, and its migration makes up new ones, so the content stands in for the id.
            let key = Some(out.reply(content, recorded_model.clone()).and(message.response_id.as_str()));
            out.add(Role::Context, message.error_message.string().map(Block::text));
            let response = Response { key, recorded_model, served_model, ..Response::default() };
            respond(message.usage, response, out);
        }
        "toolResult" => {
            let (tool, failed) = (message.tool_name.as_str(), message.is_error.is_true());
            let patch =
                message.details.object().filter(|_| tool == "edit" && !failed).unwrap_or_default().patch;
            let (id, changes) = (message.tool_call_id.into_string(), patch::read(patch.as_str(), None));
            let result = ToolResult { id, failed, changes, ..ToolResult::default() };
            out.add(Role::Tool, TOOLS.result(tool, result, content));
            respond(message.usage, side(out), out);
        }
        "bashExecution" => {
            let text = format!("$ {}\n{}", message.command.as_str(), message.output.as_str());
            let code = message.exit_code.number().filter(|&code| code != 0);
            let failure = code.map(|code| format!("{}\n{EXIT_LABEL}{code}", text.trim_end()));
            out.add(Role::Context, [Block::text(failure.unwrap_or(text))]);
        }
        _ => {
            let sections = message.sections.objects().flat_map(Map::into_values);
            content.extend(sections.filter_map(|section| section.as_str().map(Block::text)));
            content.extend(message.summary.string().map(Block::text));
            out.add(Role::Context, content);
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

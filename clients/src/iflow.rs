//! iFlow CLI: Gemini CLI's tools in records that look like Claude Code's.
//!
//! A group is a session, and a list: all replies to a prompt name it as their parent.

#[cfg(test)]
mod tests;

use annals_model::content::Image;
use annals_model::event::Usage;
use annals_model::thread::{Kind, Thread};
use rustc_hash::FxHashSet;
use serde_json::Value;

use crate::kit::*;
use crate::{claude_code, genai};

pub(crate) const PROFILE: Profile = Profile {
    id: SourceId("iflow"),
    name: "iFlow CLI",
    injected: claude_code::PROFILE.injected,
    locations: &[Location::new(".iflow", &[])],
    resume: Some("iflow --resume "),
    files: &[
        genai::SECRETS,
        Rule::skip(Skip::SECRET, &["iflow_accounts.json"]),
        Rule::lines(&["projects/*/{session}.jsonl"], Group::SESSION, line),
        Rule::skip(
            Skip::RUNTIME,
            &["log", "cache", "tmp", "config", "agents", "commands", "installation_id"],
        ),
    ],
    shape: Shape::Own(assemble),
    ..Profile::USUAL
};

records! { "camelCase";
    struct Line {
        r#type, uuid, parent_uuid, timestamp, cwd, git_branch, is_meta, is_compact_summary, message: Body,
        tool_use_result: Outcome,
    }
    struct Outcome { tool_name, status }
    /// The content of a result is Gemini CLI's own account of the call.
    struct Report { text, response_parts: Report, function_response: Report, response: Report, output, error }
}
records! { "snake_case";
    struct Body { model, content: Part, usage: Tokens }
    struct Part { r#type, text, thinking, id, name, input = Value, tool_use_id, is_error, content: Report, source: Media }
    struct Media { media_type, data }
    struct Tokens { input_tokens, output_tokens }
}

fn line(_: Place<'_>, line: &str, out: &mut Parsed) -> Result<(), Damage> {
    let line: Line<'_> = serde_json::from_str(line)?;
    (out.record.time, out.record.id) = (line.timestamp.time(), line.uuid.filled().map(Key::of));
    if let project @ Some(_) = line.cwd.string() {
        out.session(Session { project, branch: line.git_branch.string(), ..Session::default() });
    }
    let (body, outcome) =
        (line.message.object().unwrap_or_default(), line.tool_use_result.object().unwrap_or_default());
    let (results, said): (Vec<_>, Vec<_>) = body
        .content
        .items()
        .filter_map(|it| block(it, &outcome))
        .partition(|it| matches!(it, Block::ToolResult(_)));
    out.add(Role::Tool, results);
    match line.r#type.as_str() {
        // A message for each block lets assembly drop the calls that the next line repeats.
        "assistant" => said.into_iter().for_each(|block| _ = out.reply(vec![block], body.model.owned())),
        "user" if line.is_meta.is_true() || line.is_compact_summary.is_true() => out.add(Role::Context, said),
        "user" => PROFILE.injected.add(said, out),
        kind => out.state(StateKind::Unknown, kind, None),
    }
    let tokens = body.usage.object().unwrap_or_default();
    let (input, output) = (tokens.input_tokens.or_zero(), tokens.output_tokens.or_zero());
    if (input, output) != (0, 0) {
        let usage = Usage { input, output, ..Usage::default() };
        // Each line of a response has an id of its own.
        let key = Some(Key::of(line.parent_uuid.as_str()).and_number(input));
        out.response(Response { key, usage, recorded_model: body.model.string(), ..Response::default() });
    }
    Ok(())
}

fn block(item: Loose<'_, Part<'_>>, outcome: &Outcome<'_>) -> Option<Block> {
    let Loose::Object(part) = item else { return item.string().map(Block::text) };
    Some(match part.r#type.as_str() {
        "thinking" => Block::reasoning(part.thinking.string()?),
        "tool_use" => genai::tools::call(part.id.into_string(), part.name.into_string(), part.input),
        "tool_result" => {
            let mut result = ToolResult { id: part.tool_use_id.into_string(), ..ToolResult::default() };
            read_report(part.content, &mut result);
            if outcome.tool_name.as_str() == genai::tools::SHELL {
                result.exit_code = genai::tools::exit_code(&result.text);
            }
            result.failed |= part.is_error.is_true()
                || matches!(outcome.status.as_str(), "error" | "cancelled")
                || result.exit_code.is_some_and(|code| code != 0);
            Block::ToolResult(ToolResult { status: outcome.status.owned(), ..result })
        }
        "image" => {
            let source = part.source.object()?;
            Block::Image(Image::embedded(source.media_type.string()?, source.data.string()?))
        }
        _ => Block::text(part.text.string()?),
    })
}

fn read_report<'a>(content: Loose<'a, Report<'a>>, result: &mut ToolResult) {
    for item in content.items() {
        let report = match item {
            Loose::Text(text) => Report { text: Loose::Text(text), ..Report::default() },
            item => item.object().unwrap_or_default(),
        };
        result.failed |= report.error.filled().is_some();
        for text in [&report.text, &report.output, &report.error].into_iter().filter_map(Loose::filled) {
            result.text.extend([if result.text.is_empty() { "" } else { "\n" }, text]);
        }
        [report.response_parts, report.function_response, report.response]
            .into_iter()
            .for_each(|it| read_report(it, result));
    }
}

fn assemble<'a>(group: &str, files: &[File<'a>], _: &Related<'a>) -> Assembly<'a> {
    let mut thread = Thread::new(group, Kind::Chat);
    files.iter().for_each(|file| turns::append(&mut thread, file, &Default::default()));
    let mut calls = FxHashSet::default();
    thread.turns.retain(|turn| {
        let message = turn.pieces[0].message;
        if turn.role == Role::User {
            calls.clear();
        }
        message.calls().next().is_none() || calls.insert(message.digest)
    });
    turns::join_replies(&mut thread.turns);
    turns::assembly([thread])
}

//! The folder for each session that the editor writes from version 1, and the terminal from version 3.

use annals_model::content::Image;
use annals_model::path::SEPARATORS;
use annals_model::thread::Thread;
use rustc_hash::FxHashMap;
use serde_json::Value;

use super::tools::{self, TOOLS};
use crate::kit::*;

pub(super) const LOGS: &[&str] = &["sessions/*/{session}/messages.jsonl"];
pub(super) const SUBAGENTS: &[&str] = &["sessions/*/{session}/sub-executions/{agent}.jsonl"];
pub(super) const OUTPUTS: &[&str] = &["sessions/*/{session}/tool-outputs/*"];
pub(super) const INJECTED: Injected = Injected {
    tags: &["EnvironmentContext", "session_context", "steering-reminder"],
    typed: &[("<kiro-ide-message>", "</kiro-ide-message>")],
    ..Injected::NONE
};

records! { "camelCase";
    struct Line { id, timestamp, payload: Payload }
    struct Payload {
        r#type, content: Part, images: Picture, operation_type, tool_call_id, tool_name, args = Value, success, kind,
        effective_from_message_id,
    }
    struct Picture { mime_type, data }
    struct About { title, workspace_paths, created_at, model_id, parent_session_id }
}

pub(super) fn session(_: Place<'_>, document: &str, out: &mut Parsed) -> Result<(), Damage> {
    let about: About<'_> = serde_json::from_str(document)?;
    out.record.time = about.created_at.time();
    let mut folders = about.workspace_paths.items().filter_map(Loose::string);
    let forked_from = about.parent_session_id.string();
    out.session(Session { forked_from, project: folders.next(), ..Session::default() });
    out.visits(folders);
    out.state(StateKind::ModelSelection, "modelId", about.model_id.string());
    about
        .title
        .string()
        .filter(|it| it != "New Session")
        .into_iter()
        .for_each(|it| out.title(it, TitleOrigin::Generated));
    Ok(())
}

pub(super) fn line(_: Place<'_>, line: &str, out: &mut Parsed) -> Result<(), Damage> {
    let line: Line<'_> = serde_json::from_str(line)?;
    (out.record.id, out.record.time) = (line.id.filled().map(Key::of), line.timestamp.time());
    let it = line.payload.object().unwrap_or_default();
    let text = it.content.as_str();
    match (it.r#type.as_str(), it.operation_type.as_str()) {
        ("user", _) => {
            let image = |it: Picture<'_>| {
                Some(Block::Image(Image::embedded(it.mime_type.string()?, it.data.string()?)))
            };
            let mut blocks = parts::blocks(it.content, &TOOLS);
            blocks.extend(it.images.objects().filter_map(image));
            INJECTED.add(blocks, out);
        }
        // Encrypted reasoning is shown as dots.
        ("assistant", "Reasoning") => {
            out.add(Role::Assistant, it.content.string().filter(|it| it != "...").map(Block::reasoning))
        }
        ("assistant", "Summary") | ("agent_note" | "session_start", _) => {
            out.add(Role::Context, parts::blocks(it.content, &TOOLS))
        }
        ("assistant", _) => out.add(Role::Assistant, parts::blocks(it.content, &TOOLS)),
        ("tool_call", _) => out.add(Role::Assistant, [tools::call(it.tool_call_id, it.tool_name, it.args)]),
        ("tool_result", _) => {
            let (failed, exit_code) = (matches!(it.success, Loose::Flag(false)), exit_code_in(text));
            let result =
                ToolResult { id: it.tool_call_id.into_string(), failed, exit_code, ..ToolResult::default() };
            out.add(Role::Tool, TOOLS.result("", result, parts::blocks(it.content, &TOOLS)));
            output::link_saved(announced, out);
        }
        ("tombstone", _) if it.kind.as_str() == "checkpoint_revert" => {
            out.link(Link::RewindTo(Key::of(it.effective_from_message_id.as_str())));
        }
        (kind @ "tombstone", _) => out.state(StateKind::Compaction, kind, None),
        (kind, _) => out.state(StateKind::Other, kind, None),
    }
    Ok(())
}

/// The preview of a long result has its first and last characters, between marks.
fn exit_code_in(result: &str) -> Option<i32> {
    let preview =
        || result.strip_prefix("The output from ")?.split_once(" ---\n")?.1.rsplit_once("\n--- END ---");
    let output = preview().map_or(result, |(shown, _)| shown).strip_prefix("Output:")?;
    output.trim_end().rsplit_once("\nExit Code: ")?.1.parse().ok()
}

/// The name of the file in which a result says that it is whole.
fn announced(result: &str) -> Option<String> {
    let notice = result.rsplit_once(" saved to ")?.1.lines().next()?;
    let rest = notice.rsplit_once("tool-outputs")?.1.strip_prefix(SEPARATORS)?;
    Some(rest.split(['\'', ' ']).next()?.trim_end_matches('.').to_owned())
}

pub(super) fn saved_output(place: Place<'_>, text: &str, out: &mut Parsed) -> Result<(), Damage> {
    output::parse(&output::end_of(place.path, 1), text, out);
    Ok(())
}

/// Gives `thread` the turns of a `log`, of this generation or the terminal's.
pub(super) fn fill<'a>(thread: &mut Thread<'a>, log: &File<'a>, outputs: &output::Outputs<'a>) {
    let mut starts = FxHashMap::default();
    for record in log.records {
        starts.extend(record.id.map(|id| (id, thread.turns.len())));
        thread.turns.extend(turns::of(log, record, &record.events, &Default::default()));
        for link in record.links() {
            let Link::RewindTo(id) = link else { continue };
            let start = starts.remove(id).unwrap_or(usize::MAX);
            thread.turns.iter_mut().skip(start).for_each(|turn| turn.abandoned = true);
        }
    }
    outputs.complete(&mut thread.turns);
    turns::join_replies(&mut thread.turns);
}

//! What OpenClaw's entries have beyond Pi's.

use annals_model::content::ToolKind;

use super::{prompt, subagents};
use crate::kit::*;
use crate::pi::{self, Dialect, Entry};

const DIALECT: Dialect = Dialect {
    tools: Tools {
        edit: &["edit", "apply_patch"],
        shell: &["exec", "bash", "process"],
        subagent: &[subagents::TOOL],
        path: &["path", "file_path", "file"],
        old: &["oldText", "old_string"],
        new: &["newText", "new_string", "content"],
        patch: &["input"],
        exit_code: ExitCode::LastLine("Command exited with code "),
        ..pi::TOOLS
    },
    prompt: prompt::add,
    changes: pi::patched,
};

records! { "camelCase";
    struct ColdLine { kind, session_id, row: ColdRow }
    struct ColdRow { #[serde(rename = "event_json")] event }
}

/// A line of a session's own file, whose name has the id between any prefix and any topic.
pub(super) fn in_file(place: Place<'_>, text: &str, out: &mut Parsed) -> Result<(), Damage> {
    line(place, text, out)?;
    let name = place.path.rsplit('/').next().and_then(|it| it.split(".jsonl").next()).unwrap_or_default();
    let session = name.split("-topic-").next().and_then(|it| it.rsplit(['_', '.']).next());
    subagents::mention(session.unwrap_or_default(), out);
    Ok(())
}

pub(super) fn line(place: Place<'_>, line: &str, out: &mut Parsed) -> Result<(), Damage> {
    let mut entry = Entry::of(line, out)?;
    // An unknown parent makes the branch go on in file order.
    let follows_last = matches!(entry.parent_id, Loose::Absent) || entry.r#type.as_str() == "reset";
    if follows_last && out.record.id.is_some() {
        out.record.parent.get_or_insert_default();
    }
    if entry.append_mode.as_str() == "side" {
        out.link(Link::Aside);
    }
    // `sqlite:<agent>:<session>:<store>` stands where the path of a file did.
    if let Some(id) =
        entry.parent_session.as_str().strip_prefix("sqlite:").and_then(|it| it.split(':').nth(1))
    {
        entry.parent_session = Loose::Text(id.to_owned().into());
    }
    if let Loose::Object(message) = &mut entry.message
        && (message.provider.as_str() == "openclaw"
            || message.provenance.as_object().is_some_and(|it| it.kind.as_str() != "external_user"))
    {
        // The gateway's own notices, its copies of what it delivered, and what other sessions sent.
        message.role = Loose::Absent;
    }
    if let ("session", Some(id)) = (entry.r#type.as_str(), entry.id.filled()) {
        out.link(Link::GoesBy(Key::of(id)));
    }
    // An archived transcript is one record of many entries.
    let first_message = out.contents.len();
    let has_started = entry.message.as_object().is_some_and(|it| it.tool_name.as_str() == subagents::TOOL);
    match entry.r#type.as_str() {
        "leaf" => {
            out.record.parent = entry.target_id.text().map(Key::of);
            out.state(StateKind::Other, "rewind", None);
        }
        kind @ "reset" => out.state(StateKind::Compaction, kind, None),
        _ => DIALECT.read(entry, out),
    }
    subagents::link(place.path, first_message, has_started, out);
    // Where no notice came and the index has dropped the subagent, only its task hints at it.
    let tasks = Vec::from_iter(out.contents.iter().flatten().filter_map(task_of));
    tasks.into_iter().for_each(|task| out.link(Link::Delegates(task)));
    Ok(())
}

fn task_of(block: &Block) -> Option<Key> {
    let Block::ToolCall(call) = block else { return None };
    call.input["task"].as_str().filter(|_| call.kind == ToolKind::Subagent).map(|it| Key::of(it.trim()))
}

/// A line of a session in cold storage, which holds its rows.
pub(super) fn cold(place: Place<'_>, text: &str, out: &mut Parsed) -> Result<(), Damage> {
    let ColdLine { kind, session_id, row } = serde_json::from_str(text)?;
    out.group = session_id.string();
    match row.as_object().and_then(|row| row.event.text()) {
        Some(event) => line(place, &crate::text::json(event.as_bytes())?, out),
        None => {
            out.link(Link::Aside);
            out.state(StateKind::Other, kind.as_str(), None);
            Ok(())
        }
    }
}

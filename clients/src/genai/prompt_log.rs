//! `logs.json`: all that the terminal UI was given in one project, for every session.

use std::ops::Range;

use annals_model::thread::{Kind, Thread};
use serde_json::value::RawValue;

use crate::json;
use crate::kit::output::Outputs;
use crate::kit::*;

pub(crate) const PATHS: &[&str] = &["tmp/*/logs.json"];

records! { "camelCase";
    struct Entry { session_id, r#type, message, timestamp }
}

/// The places of the items of a JSON array.
pub(crate) fn split(document: &str) -> Result<Vec<Range<usize>>, Damage> {
    Ok(json::places(document, serde_json::from_str::<Vec<&RawValue>>(document)?))
}

pub(crate) fn parse(_: Place<'_>, entry: &str, out: &mut Parsed) -> Result<(), Damage> {
    let entry: Entry<'_> = serde_json::from_str(entry)?;
    out.group =
        Some(entry.session_id.string().ok_or_else(|| Damage("the entry names no session".to_owned()))?);
    out.record.time = entry.timestamp.time();
    match (entry.r#type.text().unwrap_or("user"), entry.message.string()) {
        ("user", Some(text)) => {
            out.message(if is_command(&text) { Role::Context } else { Role::User }, vec![Block::text(text)]);
        }
        (kind, _) => out.state(StateKind::Other, kind, None),
    }
    Ok(())
}

/// The conversation of a session that has no transcript. One that was given only commands has none.
pub(crate) fn thread<'a>(session: &str, files: &[File<'a>]) -> Option<Thread<'a>> {
    let mut thread = Thread::new(session, Kind::PromptLog);
    let logs = files.iter().filter(|file| Place::of(PATHS, file.path).is_some());
    logs.for_each(|file| turns::append(&mut thread, file, &Outputs::default()));
    thread.turns.iter().any(|turn| turn.role == Role::User).then_some(thread)
}

/// Whether `text` starts with a slash command, as opposed to a path or a comment in code.
fn is_command(text: &str) -> bool {
    let name = text.strip_prefix('/').and_then(|rest| rest.split(char::is_whitespace).next());
    name.is_some_and(|name| !name.is_empty() && !name.contains(['/', '*']))
}

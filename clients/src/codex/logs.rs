//! The files that all threads share: the prompt log, the titles and the list of imported sessions.

use std::ops::Range;

use annals_model::event::Millis;
use serde::Deserialize;
use serde_json::value::RawValue;

use crate::json;
use crate::kit::*;

records! { "snake_case";
    struct Prompt { session_id, ts, text }
    struct Name { id, thread_name, updated_at }
    struct Import { imported_thread_id }
}

pub(super) fn prompt(_: Place<'_>, record: &str, out: &mut Parsed) -> Result<(), Damage> {
    let prompt: Prompt<'_> = serde_json::from_str(record)?;
    out.group = prompt.session_id.owned();
    out.record.time = prompt.ts.number().map(|seconds| Millis(seconds.saturating_mul(1000)));
    match prompt.text.filled().filter(|_| out.group.is_some()) {
        Some(text) => {
            out.add(if text.starts_with('!') { Role::Context } else { Role::User }, [Block::text(text)])
        }
        None => out.state(StateKind::Unknown, "history", None),
    }
    Ok(())
}

pub(super) fn title(_: Place<'_>, record: &str, out: &mut Parsed) -> Result<(), Damage> {
    let name: Name<'_> = serde_json::from_str(record)?;
    out.group = name.id.owned();
    out.record.time = name.updated_at.time();
    if let Some(title) = name.thread_name.filled() {
        out.title(title, TitleOrigin::Chosen);
    }
    Ok(())
}

pub(super) fn split_imports(document: &str) -> Result<Vec<Range<usize>>, Damage> {
    #[derive(Deserialize)]
    struct List<'a> {
        #[serde(borrow, default)]
        records: Vec<&'a RawValue>,
    }
    let List { records } = serde_json::from_str(document)?;
    Ok(json::places(document, records))
}

/// An entry holds the thread's title, so it belongs to that thread and is forgotten with it.
pub(super) fn import(_: Place<'_>, record: &str, out: &mut Parsed) -> Result<(), Damage> {
    out.group = serde_json::from_str::<Import<'_>>(record)?.imported_thread_id.string();
    out.state(StateKind::Other, "external_agent_session_import", None);
    Ok(())
}

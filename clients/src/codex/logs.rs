//! The files that all threads share: the prompt log, the titles and the list of imported sessions.

use std::ops::Range;

use annals_model::content::Block;
use annals_model::event::{Millis, Role, StateKind, TitleOrigin};
use serde::Deserialize;
use serde_json::value::RawValue;

use crate::loose::Loose;
use crate::read::{Damage, Parsed};

#[derive(Default, Deserialize)]
#[serde(default)]
struct Prompt<'a> {
    #[serde(borrow)]
    session_id: Loose<'a>,
    ts: Loose<'a>,
    text: Loose<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Name<'a> {
    #[serde(borrow)]
    id: Loose<'a>,
    thread_name: Loose<'a>,
    updated_at: Loose<'a>,
}

pub(super) fn prompt(record: &str, out: &mut Parsed) -> Result<(), Damage> {
    let prompt: Prompt<'_> = serde_json::from_str(record)?;
    out.group = prompt.session_id.owned();
    out.record.time = prompt.ts.number().map(|seconds| Millis(seconds.saturating_mul(1000)));
    match prompt.text.filled().filter(|_| out.group.is_some()) {
        Some(text) => {
            out.message(
                if text.starts_with('!') { Role::Context } else { Role::User },
                vec![Block::text(text)],
            );
        }
        None => out.state(StateKind::Unknown, "history", None),
    }
    Ok(())
}

pub(super) fn title(record: &str, out: &mut Parsed) -> Result<(), Damage> {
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
    Ok(records.into_iter().map(|record| crate::json::place(document, record)).collect())
}

/// An entry holds the thread's title, so it belongs to that thread and is forgotten with it.
pub(super) fn import(record: &str, out: &mut Parsed) -> Result<(), Damage> {
    let entry: serde_json::Value = serde_json::from_str(record)?;
    out.group = entry["imported_thread_id"].as_str().map(str::to_owned);
    out.state(StateKind::Other, "external_agent_session_import", None);
    Ok(())
}

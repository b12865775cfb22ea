//! The two files that all threads share: the prompt log and the titles.

use serde::Deserialize;

use crate::clients::loose::Loose;
use crate::content::Block;
use crate::event::{Millis, Role, StateKind, TitleOrigin};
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

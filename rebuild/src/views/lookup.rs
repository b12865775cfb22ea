//! Finds a conversation by what people call it.

use std::ops::ControlFlow;

use crate::views::Views;
use crate::views::rows::{Alias, ConversationRow};
use crate::{Error, Result};

/// How many conversations an error names.
const MAX_CANDIDATES: usize = 8;

pub fn find(views: &Views, name: &str) -> Result<ConversationRow> {
    let mut rows = by_id(views, &name.to_ascii_lowercase())?;
    if name.len() < 16 || rows.is_empty() {
        let aliases: Vec<Alias> = views.all(&Alias::prefix(name))?;
        if !aliases.is_empty() {
            rows = aliases
                .iter()
                .take(MAX_CANDIDATES)
                .map(|Alias(id)| views.require(id.key()))
                .collect::<Result<_>>()?;
        }
    }
    match rows.len() {
        0 | 1 => rows.pop().ok_or_else(|| Error::NoConversation(name.to_owned())),
        _ => Err(Error::Ambiguous {
            name: name.to_owned(),
            candidates: rows.iter().map(|row| row.conversation.id).collect(),
        }),
    }
}

fn by_id(views: &Views, prefix: &str) -> Result<Vec<ConversationRow>> {
    let mut rows = Vec::new();
    let least =
        u64::from_str_radix(&format!("{prefix:0<16}"), 16).ok().filter(|_| (1..=16).contains(&prefix.len()));
    let Some(least) = least else { return Ok(rows) };
    views.scan_bytes::<ConversationRow>(&least.to_be_bytes()[..prefix.len() / 2], |_, row| {
        let row: ConversationRow = views.decode(row)?;
        rows.extend(row.conversation.id.to_string().starts_with(prefix).then_some(row));
        Ok(if rows.len() < MAX_CANDIDATES { ControlFlow::Continue(()) } else { ControlFlow::Break(()) })
    })?;
    Ok(rows)
}

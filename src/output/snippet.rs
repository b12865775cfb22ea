//! A snippet with its matches coloured, and who said it.

use std::fmt::{self, Display};

use annals_model::event::Role;
use annals_query::search::Snippet;
use anstyle::{AnsiColor, Style};

use super::{Line, Paint};

const MATCH: Style = AnsiColor::Red.on_default().bold();

pub(crate) fn highlighted(snippet: &Snippet, paint: Paint) -> impl Display {
    fmt::from_fn(move |f| {
        snippet.stretches().try_for_each(|(text, is_match)| {
            paint.with(if is_match { MATCH } else { Style::new() }, Line(text)).fmt(f)
        })
    })
}

pub(crate) fn speaker(role: Role, tools: &[String]) -> String {
    match (role, tools.join(", ")) {
        (role, tools) if tools.is_empty() => role.name().to_owned(),
        (Role::Assistant, tools) => format!("{tools} input"),
        (_, tools) => format!("{tools} output"),
    }
}

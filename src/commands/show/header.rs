//! The facts above a conversation.

use std::io::{self, Write};

use annals_model::Conversation;
use annals_model::event::{Ledger, Usage};
use jiff::SignedDuration;
use jiff::tz::TimeZone;

use crate::output::{BOLD, DIM, Line, Out, count, local_time, number};

/// How many changed files a terminal is shown.
const MAX_FILES: usize = 12;

pub(super) fn print(out: &mut Out, it: &Conversation, all_branches: bool, zone: &TimeZone) -> io::Result<()> {
    writeln!(
        out,
        "{}",
        out.paint.with(BOLD, Line(if it.title.is_empty() { "(untitled)" } else { &it.title }))
    )?;
    let shown_files = if out.width.is_some() { MAX_FILES } else { usize::MAX };
    let mut fact = |label: &str, value: &str| match value {
        "" => Ok(()),
        _ => writeln!(out, "{}{}", out.paint.with(DIM, format_args!("{label:<16}")), Line(value)),
    };
    fact("id", &it.id.to_string())?;
    fact("source", &format!("{} {} {}", it.source, it.kind.name(), it.native_id))?;
    fact("started by", &it.parent.map(|id| id.to_string()).unwrap_or_default())?;
    fact("forked from", &it.forked_from.map(|id| id.to_string()).unwrap_or_default())?;
    let branch = it.branch.as_ref().map(|branch| format!(" ({branch})")).unwrap_or_default();
    fact("project", &it.project.as_ref().map(|project| format!("{project}{branch}")).unwrap_or_default())?;
    fact("time", &format!("{} to {}", local_time(it.started_at, zone), local_time(it.ended_at, zone)))?;
    fact("recorded model", &it.recorded_models.join(", "))?;
    fact("response model", &it.response_models.join(", "))?;
    fact("tokens", &if it.tokens_recorded { tokens(it.usage) } else { "not recorded".to_owned() })?;
    if it.tool_calls > 0 {
        fact("tools", &format!("{}, {} failed", count(it.tool_calls, "call"), it.failed_tool_calls))?;
    }
    if !it.files.is_empty() {
        fact(
            "changed",
            &format!("{}, +{} -{} lines", count(it.files.len(), "file"), it.lines_added, it.lines_removed),
        )?;
        it.files.iter().take(shown_files).try_for_each(|file| fact("", file))?;
        fact("", if it.files.len() > shown_files { "…" } else { "" })?;
    }
    fact("commits", &it.commits.join(", "))?;
    if let Some(ledger) = &it.ledger {
        fact("ledger", &summary(ledger))?;
        ledger
            .models
            .iter()
            .try_for_each(|(model, usage)| fact("", &format!("{model}: {}", tokens(*usage))))?;
    }
    if it.abandoned_count > 0 && !all_branches {
        fact(
            "other branches",
            &format!("{}; --all-branches shows them", count(it.abandoned_count, "message")),
        )?;
    }
    fact(
        "behind",
        &it.behind
            .as_ref()
            .map(|reason| format!("the newest version of its file is rejected: {reason}"))
            .unwrap_or_default(),
    )
}

pub(super) fn tokens(usage: Usage) -> String {
    let cached = [(usage.cache_read, "cache read"), (usage.cache_write, "cache write")]
        .into_iter()
        .filter(|(it, _)| *it > 0);
    let counts = [(usage.input, "in")].into_iter().chain(cached).chain([(usage.output, "out")]);
    counts.map(|(tokens, what)| format!("{} {what}", number(tokens))).collect::<Vec<_>>().join(", ")
}

fn summary(ledger: &Ledger) -> String {
    let facts = [
        ledger.duration_ms.map(|ms| format!("{:#}", SignedDuration::from_secs((ms / 1000).cast_signed()))),
        ledger.tool_calls.map(|calls| count(calls, "tool call")),
        ledger.failed_tool_calls.map(|calls| format!("{calls} failed")),
        ledger
            .lines_added
            .zip(ledger.lines_removed)
            .map(|(added, removed)| format!("+{added} -{removed} lines")),
    ];
    let facts: Vec<_> = facts.into_iter().flatten().collect();
    if facts.is_empty() { "the client's own counts".to_owned() } else { facts.join(", ") }
}

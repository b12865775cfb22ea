//! A message as text.

use std::io::{self, Write};

use annals_model::Message;
use annals_model::content::{Block, Change, Image, ToolCall, ToolResult};
use annals_model::event::Role;
use annals_query::Reason;
use anstyle::{AnsiColor, Style};
use jiff::tz::TimeZone;
use serde_json::Value;

use crate::output::{BAD, BOLD, DIM, GOOD, Line, Out, Plain, bytes, count, fit, local_time};
use annals_present::facts::tokens;

/// On a terminal, text that nobody said is cut to this many lines.
pub(super) const SHORT_LINES: usize = 8;
/// And the neighbours of a message that was sought to this many, whoever said them.
const NEIGHBOUR_LINES: usize = 3;

pub(super) struct Printer {
    zone: TimeZone,
    /// The lines allowed for each long text.
    usual_limit: Option<usize>,
    /// The lines allowed for each long text of the message at hand.
    limit: Option<usize>,
}

impl Printer {
    pub(super) fn new(zone: TimeZone, usual_limit: Option<usize>) -> Self {
        Self { zone, usual_limit, limit: None }
    }

    pub(super) fn print(&mut self, out: &mut Out, message: &Message, reason: Reason) -> io::Result<()> {
        self.limit = self.usual_limit.and_then(|usual| match reason {
            Reason::Sought => None,
            Reason::Neighbour => Some(NEIGHBOUR_LINES),
            _ => Some(usual),
        });
        let is_aside = self.limit.is_some() && matches!(reason, Reason::Neighbour | Reason::Prompt);
        let is_spoken = matches!(message.role, Role::User | Role::Assistant);
        self.heading(out, message, reason)?;
        for block in &message.blocks {
            match block {
                Block::Text { text } if is_spoken && is_aside => {
                    self.indented(out, text, |_| Style::new())?
                }
                Block::Text { text } if is_spoken => writeln!(out, "{}", Plain(text.trim_end()))?,
                Block::Text { text } => self.indented(out, text, |_| DIM)?,
                Block::Reasoning { text } => {
                    writeln!(out, "{}", out.paint.with(DIM.italic(), "reasoning"))?;
                    self.indented(out, text, |_| DIM.italic())?;
                }
                Block::ToolCall(call) => self.call(out, call)?,
                Block::ToolResult(result) => self.result(out, result)?,
                Block::Image(image) => writeln!(out, "{}", out.paint.with(DIM, Line(&describe(image))))?,
            }
        }
        message.subagents.iter().try_for_each(|id| {
            writeln!(out, "{}", out.paint.with(DIM, format_args!("subagent: annals show {}", id.short())))
        })
    }

    fn heading(&self, out: &mut Out, message: &Message, reason: Reason) -> io::Result<()> {
        let mark = if reason == Reason::Sought && out.width.is_some() { "▶▶" } else { "──" };
        let style = match message.role {
            Role::User => AnsiColor::Cyan.on_default().bold(),
            Role::Assistant => AnsiColor::Magenta.on_default().bold(),
            Role::Tool | Role::Context => DIM.bold(),
        };
        let is_outline = matches!(reason, Reason::Outline(_));
        let served =
            message.response_model.as_ref().filter(|&served| Some(served) != message.recorded_model.as_ref());
        let facts = [
            message.abandoned.then(|| "ABANDONED".to_owned()),
            message.copied.then(|| "copied".to_owned()),
            message
                .time
                .filter(|_| !is_outline || message.role == Role::User)
                .map(|time| local_time(time, &self.zone)),
            message.recorded_model.clone().filter(|_| !is_outline),
            served.filter(|_| !is_outline).map(|model| format!("served by {model}")),
            message.usage.filter(|_| !is_outline).map(tokens),
            Some(message.id.short()),
        ];
        let facts = facts.into_iter().flatten().collect::<Vec<_>>().join(" · ");
        writeln!(
            out,
            "\n{} {}",
            out.paint.with(style, format_args!("{mark} {}", message.role.name())),
            out.paint.with(DIM, Line(&facts))
        )
    }

    fn call(&self, out: &mut Out, call: &ToolCall) -> io::Result<()> {
        writeln!(out, "→ {}", out.paint.with(BOLD, Line(&call.name)))?;
        let mut input = String::new();
        match &call.input {
            Value::Object(fields) => {
                for (name, value) in fields {
                    match value {
                        Value::String(text) => input.extend([
                            name.as_str(),
                            if text.contains('\n') { ":\n" } else { ": " },
                            text,
                            "\n",
                        ]),
                        other => input.extend([name.as_str(), ": ", &other.to_string(), "\n"]),
                    }
                }
            }
            Value::String(text) => input.push_str(text),
            Value::Null => {}
            other => input = other.to_string(),
        }
        self.indented(out, &input, |_| Style::new())
    }

    fn result(&self, out: &mut Out, result: &ToolResult) -> io::Result<()> {
        let (style, outcome) = if result.failed { (BAD, "failed") } else { (GOOD, "ok") };
        write!(out, "← {}", out.paint.with(style, outcome))?;
        result
            .status
            .iter()
            .filter(|_| result.failed)
            .try_for_each(|status| write!(out, " ({})", Line(status)))?;
        result.exit_code.iter().try_for_each(|code| write!(out, ", exit code {code}"))?;
        writeln!(out)?;
        self.indented(out, &result.text, |_| DIM)?;
        for Change { path, diff } in &result.changes {
            writeln!(out, "  {}", out.paint.with(BOLD, Line(path)))?;
            let style = |line: &str| match line.as_bytes().first() {
                Some(b'+') => GOOD,
                Some(b'-') => BAD,
                _ => DIM,
            };
            self.indented(out, diff.as_deref().unwrap_or_default(), style)?;
        }
        Ok(())
    }

    fn indented(&self, out: &mut Out, text: &str, style: impl Fn(&str) -> Style) -> io::Result<()> {
        let mut lines = text.trim_end().lines();
        let width = self.limit.and(out.width).map_or(usize::MAX, |width| 2 * width);
        for line in lines.by_ref().take(self.limit.unwrap_or(usize::MAX)) {
            writeln!(out, "  {}", out.paint.with(style(line), Plain(&fit(line, width))))?;
        }
        match lines.count() {
            0 => Ok(()),
            more => writeln!(
                out,
                "  {}",
                out.paint.with(DIM, format_args!("… {} (--full shows all)", count(more, "more line")))
            ),
        }
    }
}

fn describe(image: &Image) -> String {
    match (&image.data, &image.reference) {
        (Some(data), _) => format!("[image, {}, {}]", image.media_type, bytes(data.len() as u64 / 4 * 3)),
        (None, Some(reference)) => format!("[unavailable: the history only refers to {reference}]"),
        (None, None) => "[unavailable: the history does not hold this image]".to_owned(),
    }
}

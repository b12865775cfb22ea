//! `annals show`

mod message;

use std::io::Write;

use annals_model::Conversation;
use annals_present::facts::facts;
use annals_query::{Branches, Transcript};
use anyhow::{Result, anyhow};
use jiff::tz::TimeZone;
use serde::ser::{Error, SerializeSeq};
use serde::{Serialize, Serializer};

use self::message::Printer;
use crate::context::Context;
use crate::output::{self, BOLD, DIM, Line, Out, Plain, count, local_time};

/// How many particulars of a fact, such as changed files, a terminal is shown.
const MAX_ITEMS: usize = 12;

/// Read one conversation
#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// Its id, a unique prefix of that, or the client's own id
    id: String,
    /// Also show what was rewound, or is only in earlier versions of its files
    #[arg(long)]
    all_branches: bool,
    /// Start at this message, as `annals search` names it
    #[arg(long, value_name = "MESSAGE")]
    at: Option<String>,
    /// Print that message's original bytes, and the capture that saw them
    #[arg(long, requires = "at")]
    original: bool,
    /// On a terminal too, do not shorten context and tool text
    #[arg(long)]
    full: bool,
}

impl Args {
    pub(super) fn run(self, context: &Context) -> Result<()> {
        let archive = context.queries()?;
        let branches = Branches::all_if(self.all_branches);
        let mut transcript = archive.transcript(&self.id, branches)?;
        let mut start = 0;
        if let Some(message) = &self.at {
            if transcript.position(message).is_none() {
                transcript = archive.transcript(&self.id, Branches::All)?;
            }
            start = transcript
                .position(message)
                .ok_or_else(|| anyhow!("the conversation has no message `{message}`"))?;
        }
        context.meter.clear();
        if self.original {
            return print_originals(&transcript, start, context);
        }
        if context.json {
            return output::json(&Shown {
                conversation: &transcript.conversation,
                messages: Messages(&transcript, start),
            });
        }
        let (mut out, zone) = (Out::paged(), TimeZone::system());
        print_facts(&mut out, &transcript.conversation, branches, &zone)?;
        if start > 0 {
            writeln!(out, "\n{}", out.paint.with(DIM, format!("({} before this)", count(start, "message"))))?;
        }
        let limit = (out.width.is_some() && !self.full).then_some(message::SHORT_LINES);
        let mut printer = Printer::new(zone, limit, self.at.is_some().then(|| transcript.outline[start].id));
        for page in transcript.pages(start) {
            page?.iter().try_for_each(|message| printer.print(&mut out, message))?;
        }
        out.finish()
    }
}

fn print_facts(out: &mut Out, it: &Conversation, branches: Branches, zone: &TimeZone) -> Result<()> {
    writeln!(
        out,
        "{}",
        out.paint.with(BOLD, Line(if it.title.is_empty() { "(untitled)" } else { &it.title }))
    )?;
    let shown = if out.width.is_some() { MAX_ITEMS } else { usize::MAX };
    let mut line = |label: &str, value: &str| {
        writeln!(out, "{}{}", out.paint.with(DIM, format_args!("{label:<16}")), Line(value))
    };
    for fact in facts(it, zone) {
        line(&fact.label.to_lowercase(), &fact.value)?;
        let items = fact.items.iter().take(shown).map(String::as_str);
        items.chain((fact.items.len() > shown).then_some("…")).try_for_each(|item| line("", item))?;
    }
    if it.abandoned_count > 0 && branches == Branches::Active {
        line(
            "other branches",
            &format!("{}; --all-branches shows them", count(it.abandoned_count, "message")),
        )?;
    }
    Ok(())
}

#[derive(Serialize)]
struct Shown<'a> {
    #[serde(flatten)]
    conversation: &'a Conversation,
    messages: Messages<'a>,
}

/// A transcript's messages from a position on, read while they are written.
struct Messages<'a>(&'a Transcript, usize);

impl Serialize for Messages<'_> {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        let mut messages = to.serialize_seq(None)?;
        for page in self.0.pages(self.1) {
            page.map_err(S::Error::custom)?
                .iter()
                .try_for_each(|message| messages.serialize_element(message))?;
        }
        messages.end()
    }
}

fn print_originals(transcript: &Transcript, at: usize, context: &Context) -> Result<()> {
    let originals = transcript.originals(at)?;
    if context.json {
        let describe = |it: &annals_query::Original| serde_json::json!({"span": it.span, "capture": it.capture, "text": String::from_utf8_lossy(&it.bytes)});
        return output::json(
            &serde_json::json!({"originals": originals.iter().map(describe).collect::<Vec<_>>()}),
        );
    }
    let mut out = Out::new();
    for annals_query::Original { span, capture, bytes } in originals {
        out.flush()?;
        output::note(format_args!(
            "{}\n  {} at offset {} of {}\n  captured on {} at {}",
            Line(&capture.path),
            count(span.length, "byte"),
            span.offset,
            span.hash,
            Line(&capture.machine),
            local_time(capture.captured_at, &TimeZone::system()),
        ));
        if out.width.is_some() {
            write!(out, "{}", Plain(&String::from_utf8_lossy(&bytes)))?
        } else {
            out.write_all(&bytes)?
        }
        writeln!(out)?;
    }
    out.finish()
}

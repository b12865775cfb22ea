//! `annals show`

mod message;

use std::io::Write;
use std::sync::mpsc::sync_channel;

use annals_model::content::Block;
use annals_model::{Conversation, Message};
use annals_present::facts::facts;
use annals_present::spending::with_subagents;
use annals_query::breakdown::Spent;
use annals_query::{Branches, Extent, Pick, Reason, Tools, Transcript, shorten};
use anyhow::{Result, anyhow};
use jiff::tz::TimeZone;
use serde::ser::{Error, SerializeSeq};
use serde::{Serialize, Serializer};

use self::message::Printer;
use crate::context::Context;
use crate::output::{self, BOLD, DIM, Line, Out, Plain, count, local_time};

/// How many particulars of a fact, such as changed files, a terminal is shown.
const MAX_ITEMS: usize = 12;
/// How many messages on each side of `--at` a terminal is shown.
const USUAL_CONTEXT: usize = 2;

/// Read one conversation
#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// Its id, a unique prefix of that, or the client's own id
    id: String,
    /// Also show what was rewound, or is only in earlier versions of its files
    #[arg(long)]
    all_branches: bool,
    /// Start at this message, as `annals search` names it; on a terminal, show only its context
    #[arg(long, value_name = "MESSAGE")]
    at: Option<String>,
    /// Show N messages on each side of that one, between the prompt and the last reply of its turn
    #[arg(long, value_name = "N", requires = "at", conflicts_with = "original")]
    context: Option<usize>,
    /// Show each prompt with the last reply of its turn, cut to a tenth of a long conversation
    #[arg(long, conflicts_with = "at")]
    outline: bool,
    /// Leave out tool calls and their results
    #[arg(long, conflicts_with = "original")]
    no_tools: bool,
    /// Print the original bytes of --at's message, and the capture that saw them
    #[arg(long, requires = "at")]
    original: bool,
    /// Shorten no text, and on a terminal too, go on from --at to the end
    #[arg(long)]
    full: bool,
}

impl Args {
    pub(super) fn run(self, context: &Context) -> Result<()> {
        let archive = context.queries()?;
        let branches = if self.all_branches { Branches::All } else { Branches::Active };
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
        let tools = if self.no_tools { Tools::LeftOut } else { Tools::Included };
        if context.json {
            let picks = transcript.pick(self.extent(start).unwrap_or(Extent::From(start)), tools)?;
            let messages = Messages { transcript: &transcript, picks, is_full: self.full };
            return output::json(&Shown { conversation: &transcript.conversation, messages });
        }
        let prices = context.config()?.prices;
        let (mut out, zone) = (Out::paged(), crate::zone::local());
        let is_brief = out.width.is_some() && !self.full;
        let extent = self.extent(start).unwrap_or(match self.at {
            Some(_) if is_brief => Extent::Around { at: start, context: USUAL_CONTEXT },
            _ => Extent::FromWithPrompt(start),
        });
        let messages =
            Messages { transcript: &transcript, picks: transcript.pick(extent, tools)?, is_full: self.full };
        let spent = archive.spent(transcript.conversation.id, &prices)?;
        print_title(&mut out, &transcript.conversation)?;
        // They would push the message that was sought off the screen.
        if !(is_brief && self.at.is_some()) {
            let shown = if out.width.is_some() || self.outline { MAX_ITEMS } else { usize::MAX };
            print_facts(&mut out, &transcript.conversation, &spent, branches, shown, &zone)?;
        }
        let mut printer = Printer::new(zone, is_brief.then_some(message::SHORT_LINES));
        let mut next = 0;
        messages.read_ahead(|page| {
            for (Pick { position, reason, .. }, message) in page {
                if self.at.is_some() {
                    print_gap(&mut out, position - next, "")?;
                }
                printer.print(&mut out, &message, reason)?;
                next = position + 1;
            }
            Ok(())
        })?;
        if matches!(extent, Extent::Around { .. }) {
            print_gap(&mut out, transcript.outline.len() - next, "; a larger --context shows more")?;
        }
        out.finish()
    }

    /// The extent that a flag asks for.
    fn extent(&self, at: usize) -> Option<Extent> {
        self.context.map(|context| Extent::Around { at, context }).or(self.outline.then_some(Extent::Outline))
    }
}

fn print_gap(out: &mut Out, messages: usize, hint: &str) -> Result<()> {
    if messages > 0 {
        writeln!(
            out,
            "\n{}",
            out.paint.with(DIM, format!("({} left out{hint})", count(messages, "message")))
        )?;
    }
    Ok(())
}

fn print_title(out: &mut Out, it: &Conversation) -> Result<()> {
    let title = if it.title.is_empty() { "(untitled)" } else { &it.title };
    Ok(writeln!(out, "{}", out.paint.with(BOLD, Line(title)))?)
}

fn print_facts(
    out: &mut Out,
    it: &Conversation,
    spent: &Spent,
    branches: Branches,
    shown: usize,
    zone: &TimeZone,
) -> Result<()> {
    let mut line = |label: &str, value: &str| {
        writeln!(out, "{}{}", out.paint.with(DIM, format_args!("{label:<16}")), Line(value))
    };
    for fact in facts(it, zone) {
        line(&fact.label.to_lowercase(), &fact.value)?;
        let items = fact.items.iter().take(shown).map(String::as_str);
        items.chain((fact.items.len() > shown).then_some("…")).try_for_each(|item| line("", item))?;
        if fact.label == "Tokens" && spent.total.responses > 0 {
            line("cost", &with_subagents(spent))?;
        }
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

/// The messages to show, read while they are written.
struct Messages<'a> {
    transcript: &'a Transcript,
    picks: Vec<Pick>,
    is_full: bool,
}

impl Messages<'_> {
    /// Passes each page to `each`, while the next is read.
    fn read_ahead(&self, mut each: impl FnMut(Vec<(Pick, Message)>) -> Result<()>) -> Result<()> {
        std::thread::scope(|scope| {
            let (sender, pages) = sync_channel(0);
            scope.spawn(move || self.pages().all(|page| sender.send(page).is_ok()));
            pages.into_iter().try_for_each(|page| each(page?))
        })
    }

    fn pages(&self) -> impl Iterator<Item = Result<Vec<(Pick, Message)>>> {
        self.transcript.picked(self.picks.clone()).map(|page| {
            let mut page = page?;
            for (pick, message) in page.iter_mut().filter(|_| !self.is_full) {
                if let (Reason::Outline(limit), [Block::Text { text }]) =
                    (pick.reason, &mut message.blocks[..])
                {
                    shorten(text, limit);
                }
            }
            Ok(page)
        })
    }
}

impl Serialize for Messages<'_> {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        let mut messages = to.serialize_seq(None)?;
        for page in self.pages() {
            page.map_err(S::Error::custom)?
                .iter()
                .try_for_each(|(_, message)| messages.serialize_element(message))?;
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
            local_time(capture.captured_at, &crate::zone::local()),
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

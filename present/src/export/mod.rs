//! Writes conversations as documents to share. The writers see the archive only through its mask.

mod html;
mod json;
mod markdown;
pub mod parquet;
pub(crate) mod prose;

use std::io::{self, Write};
use std::str::FromStr;

use annals_model::event::{Millis, Role};
use annals_model::{Conversation, ConversationId, Message};
use annals_query::{Branches, Tools};
use jiff::tz::TimeZone;
use serde::Deserialize;

use crate::mask::{Masked, MaskedArchive, MaskedTranscript};

#[derive(Clone, Debug)]
pub struct ExportOptions {
    pub format: ExportFormat,
    pub branches: Branches,
    pub tools: Tools,
    /// For the times in Markdown and HTML.
    pub zone: TimeZone,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ExportFormat {
    #[default]
    Markdown,
    Html,
    Json,
}

#[derive(Debug, thiserror::Error)]
pub enum ExportError {
    #[error(transparent)]
    Archive(#[from] annals_query::Error),
    #[error(transparent)]
    Write(#[from] io::Error),
}

/// Writes the conversations to `out` as one document.
pub fn export(
    archive: &MaskedArchive,
    ids: &[ConversationId],
    options: &ExportOptions,
    out: &mut dyn Write,
) -> Result<(), ExportError> {
    let mut export = Export { archive, ids, options, out };
    match options.format {
        ExportFormat::Markdown => markdown::write(&mut export)?,
        ExportFormat::Html => html::write(&mut export)?,
        ExportFormat::Json => json::write(&mut export)?,
    }
    Ok(export.out.flush()?)
}

impl ExportFormat {
    pub fn extension(self) -> &'static str {
        match self {
            Self::Markdown => "md",
            Self::Html => "html",
            Self::Json => "json",
        }
    }

    pub fn media_type(self) -> &'static str {
        match self {
            Self::Markdown => "text/markdown; charset=utf-8",
            Self::Html => "text/html; charset=utf-8",
            Self::Json => "application/json",
        }
    }
}

impl FromStr for ExportFormat {
    type Err = &'static str;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        match &*name.to_ascii_lowercase() {
            "markdown" | "md" => Ok(Self::Markdown),
            "html" | "htm" => Ok(Self::Html),
            "json" => Ok(Self::Json),
            _ => Err("expected markdown, html or json"),
        }
    }
}

/// An export in progress. It holds one page of one conversation at a time.
struct Export<'a> {
    archive: &'a MaskedArchive,
    ids: &'a [ConversationId],
    options: &'a ExportOptions,
    out: &'a mut dyn Write,
}

/// What heads a conversation in Markdown and HTML.
struct Heading {
    title: String,
    facts: Vec<(&'static str, String)>,
}

impl Export<'_> {
    fn transcript(&self, id: ConversationId) -> annals_query::Result<MaskedTranscript> {
        self.archive.transcript(&id.to_string(), self.options.branches)
    }

    fn heading(&self, it: &Masked<Conversation>) -> Heading {
        let facts = crate::facts::facts(it, &self.options.zone).into_iter().map(|it| (it.label, it.value));
        let title = if it.title.is_empty() { "Untitled conversation" } else { &it.title };
        Heading { title: title.to_owned(), facts: facts.collect() }
    }

    fn time(&self, time: Millis, format: &str) -> String {
        time.timestamp().to_zoned_datetime(self.options.zone.clone()).strftime(format).to_string()
    }

    /// Who speaks and when, if that differs from the message `before`.
    fn byline(&self, message: &Message, before: &mut Option<(bool, bool)>) -> Option<(&'static str, String)> {
        let speaker = (message.role == Role::User, message.abandoned);
        let is_aside =
            message.role == Role::Context && before.is_none_or(|before| before.1 == message.abandoned);
        if is_aside || before.replace(speaker) == Some(speaker) && !speaker.0 {
            return None;
        }
        let time = message.time.map(|time| self.time(time, "%F %R"));
        let notes: Vec<_> =
            time.as_deref().into_iter().chain(message.abandoned.then_some("abandoned branch")).collect();
        Some((if speaker.0 { "User" } else { "Assistant" }, notes.join(" · ")))
    }

    /// Writes text without the control characters that would act on a terminal.
    fn print(&mut self, text: &str) -> io::Result<()> {
        // Without an early exit, this is done many bytes at a time. C1 controls start with 0xc2.
        let may_control =
            |byte: u8| (byte < b' ' && byte != b'\n' && byte != b'\t') | (byte == 0x7f) | (byte == 0xc2);
        if !text.bytes().fold(false, |found, byte| found | may_control(byte)) {
            return self.out.write_all(text.as_bytes());
        }
        let mut parts = text.split(|c: char| c.is_control() && !matches!(c, '\n' | '\t' | '\r'));
        self.out.write_all(parts.next().unwrap_or_default().as_bytes())?;
        parts.try_for_each(|part| write!(self.out, "\u{fffd}{part}"))
    }
}

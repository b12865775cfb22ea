//! Cuts a file's bytes into records and hands each to its client's parser.
//!
//! Reading a file in any number of steps gives the same records as reading it whole. Memory follows the
//! longest line.

mod contain;
mod expansion;
mod grouping;
mod lines;
mod sections;

use std::io::{self, Read};

use annals_model::event::{Event, Record};
use base64::prelude::*;
use rayon::prelude::*;

pub use self::contain::{contained, is_bug};
pub use self::expansion::{expansion_limit, within_limit};
pub use self::grouping::Heading;
pub use self::sections::Sections;
pub use crate::kit::output::{is_side_group, redaction_mark};
pub use crate::kit::{Damage, Header, Parsed, is_mentions_group, opens_file};
use crate::{Client, FileKind, Framing, Grouping, text};

/// The longest line, or whole document, that is parsed. Longer ones are still archived.
pub const MAX_RECORD: usize = 256 << 20;
/// The most that a compressed history file is expanded to.
pub const MAX_DECOMPRESSED: u64 = 64 << 30;
/// How much is read and parsed at a time.
const BLOCK: usize = 1 << 20;
/// A record takes more memory than a tiny line, so no more than this many are parsed at a time.
const LINE_STEP: usize = 1 << 14;

/// Fewer bytes of lines than this are not worth another thread.
const THREAD_SHARE: usize = 128 << 10;

/// Reads the records of one file.
#[derive(Clone, Copy)]
pub struct Reader<'a> {
    pub client: &'a dyn Client,
    pub path: &'a str,
    pub kind: &'a FileKind,
}

impl Reader<'_> {
    /// Parses `bytes`, which start at offset `from` of the decoded file, and passes the records to `sink` in
    /// order. Returns the offset at which to carry on once the file has grown.
    ///
    /// Only [`Framing::Lines`] can start anywhere but at 0.
    pub fn read(&self, bytes: impl Read, from: u64, sink: &mut dyn FnMut(Parsed)) -> io::Result<u64> {
        match self.kind.framing {
            Framing::Lines => self.read_lines(bytes, from, sink),
            Framing::Document | Framing::Text | Framing::Binary => {
                self.read_document(bytes, sink).map(|()| 0)
            }
            Framing::Opaque => Ok(0),
        }
    }

    /// Whether only its text tells whose it is, so that a redaction must add the [`redaction_mark`].
    pub fn is_known_by_text(&self) -> bool {
        self.kind.framing == Framing::Text
            && self.kind.grouping == Grouping::Header
            && !self.client.is_note(self.path)
    }

    /// Parses the bytes of exactly one record, as [`Self::read`] found it at `offset`.
    pub fn record(&self, bytes: &[u8], offset: u64) -> Result<Parsed, Damage> {
        let text = match self.kind.framing {
            Framing::Text => String::from_utf8_lossy(bytes),
            Framing::Binary => BASE64_STANDARD.encode(bytes).into(),
            _ => text::json(bytes)?,
        };
        let mut parsed = Parsed::default();
        (parsed.record.offset, parsed.record.length) = (offset, bytes.len() as u32);
        contained(|| self.client.parse(self.path, &text, &mut parsed))??;
        Ok(parsed)
    }

    fn read_lines(
        &self,
        mut bytes: impl Read,
        mut offset: u64,
        sink: &mut dyn FnMut(Parsed),
    ) -> io::Result<u64> {
        let mut buffer = Vec::new();
        // Where a line past the limit began, while its remaining bytes are passed over.
        let mut overlong = None;
        loop {
            let unfinished = buffer.len();
            // The lines before a torn zstd frame are whole.
            let outcome = bytes.by_ref().take(BLOCK as u64).read_to_end(&mut buffer);
            let mut start = 0;
            let mut places = Vec::new();
            for newline in memchr::memchr_iter(b'\n', &buffer[unfinished..]).map(|at| at + unfinished) {
                if overlong.is_some() || newline - start > MAX_RECORD {
                    sink(damaged(overlong.take().unwrap_or(offset + start as u64), 0, too_long()));
                } else if newline > start {
                    places.push(start..newline);
                }
                start = newline + 1;
            }
            let parse = |mut found: Vec<Parsed>, place: &std::ops::Range<usize>| {
                self.finished_line(&buffer[place.clone()], offset + place.start as u64, &mut found);
                found
            };
            let share = (places.len() * THREAD_SHARE).div_ceil(start.max(1));
            for places in places.chunks(LINE_STEP) {
                let parsed: Vec<_> = places.par_iter().with_min_len(share).fold(Vec::new, parse).collect();
                parsed.into_iter().flatten().for_each(&mut *sink);
            }

            if overlong.is_some() || buffer.len() - start > MAX_RECORD {
                overlong.get_or_insert(offset + start as u64);
                start = buffer.len();
            }
            offset += start as u64;
            if outcome? < BLOCK {
                let mut found = Vec::new();
                let read = self.leading_records(&buffer[start..], offset, &mut found);
                found.into_iter().for_each(sink);
                return Ok(overlong.unwrap_or(offset + read as u64));
            }
            buffer.drain(..start);
        }
    }

    fn read_document(&self, bytes: impl Read, sink: &mut dyn FnMut(Parsed)) -> io::Result<()> {
        let mut buffer = Vec::new();
        bytes.take(MAX_RECORD as u64 + 1).read_to_end(&mut buffer)?;
        let start = if buffer.starts_with(text::BOM) { text::BOM.len() } else { 0 };
        let document = &buffer[start..];
        let places = match self.kind.framing {
            _ if buffer.len() > MAX_RECORD => Err(too_long()),
            _ if document.trim_ascii().is_empty() => Ok(Vec::new()),
            Framing::Binary => Ok(std::iter::once(0..document.len()).collect()),
            Framing::Text => match simdutf8::basic::from_utf8(document) {
                Ok(text) => self.split(text),
                Err(_) => self.split(&text::of_same_length(document)),
            },
            _ => text::json(document).and_then(|text| self.split(&text)),
        };
        match places {
            Ok(places) => places.into_iter().for_each(|place| {
                sink(self.record_or_damage(&document[place.clone()], (start + place.start) as u64))
            }),
            Err(damage) => sink(damaged(0, buffer.len(), damage)),
        }
        Ok(())
    }

    fn split(&self, text: &str) -> Result<Vec<std::ops::Range<usize>>, Damage> {
        contained(|| self.client.split(self.path, text))?
    }

    fn record_or_damage(&self, bytes: &[u8], offset: u64) -> Parsed {
        self.record(bytes, offset).unwrap_or_else(|damage| damaged(offset, bytes.len(), damage))
    }
}

fn damaged(offset: u64, length: usize, Damage(reason): Damage) -> Parsed {
    let record =
        Record { offset, length: length as u32, events: vec![Event::Damaged(reason)], ..Record::default() };
    Parsed { record, ..Parsed::default() }
}

fn too_long() -> Damage {
    Damage(format!("longer than the limit of {} MiB for one record", MAX_RECORD >> 20))
}

//! Asks the gate what may stay of a stored file.

use std::collections::BTreeMap;
use std::io::{self, Read};

use annals_clients::read::Reader;
use annals_clients::{Encoding, FileKind, Framing, Grouping};
use annals_ingest::admit::{Form, Gate, Origin, Verdict};
use annals_store::{CaptureId, Extent, Frames, Hash, StoredFile};

use crate::assemble::units::units;
use crate::context::Context;
use crate::views::members::Members;

/// How closely a file is looked at.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Depth {
    Records,
    /// Enough for a file that is no suspect: it can only hold a redacted text, so it need not be parsed.
    Bytes,
}

pub(crate) struct Review<'a> {
    pub context: Context<'a>,
    pub gate: &'a Gate,
    pub frames: &'a Frames,
}

pub(crate) struct Verdicts {
    /// A unit that is missing here stays whole.
    pub by_unit: BTreeMap<CaptureId, Verdict>,
    pub kind: FileKind,
}

impl Review<'_> {
    /// The verdicts that leave nothing of a file.
    pub(super) fn condemn(&self, stored: &StoredFile) -> Verdicts {
        let kind = self.kind_of(stored);
        let nothing = |(unit, _)| (unit, Verdict { form: Form::Nothing, withheld: None, original: None });
        Verdicts { by_unit: units(&stored.history, &kind).map(nothing).collect(), kind }
    }

    /// Whether a tombstone may bar some of its records.
    pub(crate) fn suspects(&self, stored: &StoredFile, members: &Members) -> bool {
        let groups = members.of(stored.history.file.key());
        self.reader(stored, &self.kind_of(stored)).is_some_and(|reader| self.gate.suspects(reader, groups))
    }

    pub(crate) fn verdicts(&self, stored: &StoredFile, depth: Depth) -> io::Result<Verdicts> {
        let (history, kind, mut by_unit) = (&stored.history, self.kind_of(stored), BTreeMap::new());
        let reader = self.reader(stored, &kind).filter(|it| {
            depth == Depth::Records || matches!(kind.encoding, Encoding::Zstd) || it.is_known_by_text()
        });
        for (unit, version) in units(history, &kind) {
            let content = || stored.content(self.frames, version, 0).patched();
            let first = history.versions().iter().find(|it| it.id == unit).unwrap_or(version);
            let (modified, captured) = (version.capture.modified, first.capture.time);
            let origin = Origin::Stored { modified, captured, machine: &history.file.machine };
            let verdict = match reader {
                Some(reader) => self.gate.screen(reader, &|| Ok(Box::new(content())), None, origin)?,
                None => self.gate.redact(content())?,
            };
            let stays = match &verdict.form {
                _ if stored.is_whole(version) => verdict.keeps(version.capture.hash),
                // A gap is stored again as a gap, so an edit within it changes nothing.
                Form::Edited(edits) => {
                    let gaps = stored.gaps(version);
                    hash_around(&gaps, self.gate.edited(edits, content()))? == hash_around(&gaps, content())?
                }
                _ => verdict.keeps(hash_around(&[], content())?),
            };
            if !stays {
                by_unit.insert(unit, verdict);
            }
        }
        Ok(Verdicts { by_unit, kind })
    }

    /// A file that this release cannot read is still bytes in which a text can be redacted.
    pub(super) fn kind_of(&self, stored: &StoredFile) -> FileKind {
        let file = &stored.history.file;
        let kind = self.context.client(&file.source).ok().and_then(|client| client.classify(&file.path).ok());
        kind.unwrap_or_else(|| FileKind::new(&file.path, Framing::Opaque, Grouping::Header))
    }

    pub(super) fn reader<'r>(&self, stored: &'r StoredFile, kind: &'r FileKind) -> Option<Reader<'r>> {
        let file = &stored.history.file;
        Some(Reader { client: self.context.client(&file.source).ok()?, path: &file.path, kind })
    }
}

/// The hash of the `bytes` that lie in none of the `gaps`.
fn hash_around(gaps: &[Extent], mut bytes: impl Read) -> io::Result<Hash> {
    let (mut hasher, mut at) = (blake3::Hasher::new(), 0);
    for gap in gaps {
        hasher.update_reader(bytes.by_ref().take(gap.start - at))?;
        io::copy(&mut bytes.by_ref().take(gap.length.into()), &mut io::sink())?;
        at = gap.end();
    }
    Ok(hasher.update_reader(bytes)?.finalize().into())
}

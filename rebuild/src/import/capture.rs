//! Stores the files of a round.

use std::io::ErrorKind;
use std::path::Path;

use annals_ingest::admit::{Reason, Withheld};
use annals_ingest::capture::{Capturer, Change, Known, Outcome, Proof, Subject};
use annals_model::event::Key;
use annals_store::{Error, FileKey, Hash, Pack, PackWriter, Recorder};
use rustc_hash::FxHashMap;

use super::find::Candidate;
use super::options::ImportOptions;
use super::report::ImportReport;
use super::round::{Round, Unread};
use crate::damage::Distrust;
use crate::pipeline::{Update, namesake_key};
use crate::views::rows::{ChunkRow, FileRow, Namesake, SameSize, StampRow};
use crate::{Progress, Remark, Result};

/// The packs are durable, and not yet logged.
pub(super) struct Captured {
    pub packs: Vec<Pack>,
    pub stamps: Vec<StampRow>,
    pub proofs: Vec<(FileKey, Proof)>,
}

/// What becomes of the archived part of a long transcript that has grown.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Middle {
    /// The file may be deleted once the import returns.
    Read,
    /// A later import reads it.
    Trusted,
}

impl Captured {
    /// `knowledge` is what the round's gate knows of each source.
    pub(super) fn of(
        round: &mut Round<'_>,
        update: &Update<'_>,
        knowledge: &FxHashMap<&str, Key>,
        options: &ImportOptions,
        middle: Middle,
        report: &mut ImportReport,
    ) -> Result<Self> {
        let Update { context, draft, frames, .. } = update;
        let (views, is_empty) = (&draft.views, draft.holdings.packs.is_empty());
        let distrust = Distrust::new(context.store);
        let is_archived = |chunk: Hash| {
            !is_empty
                && views.get::<ChunkRow>(chunk.as_bytes()).is_ok_and(|row| {
                    row.and_then(|row| row.place).is_some_and(|place| !distrust.holds(place.pack))
                })
        };
        let recorder = Recorder::new(PackWriter::new(context.store, PackWriter::FAST), is_archived);
        let mut capturer = Capturer { recorder, frames, now: options.now.into(), zone: options.zone };
        let (mut done, total) = (0, round.to_read.iter().map(|it| it.candidate.found.size()).sum());
        let (mut stamps, mut proofs) = (Vec::new(), Vec::new());
        for Unread {
            candidate: candidate @ Candidate { id, key, found, .. }, stamp, mut survey, memo, ..
        } in round.to_read.drain(..)
        {
            context.report(Progress::Working { stage: "storing", done, total });
            done += found.size();
            let file = |key: &FileKey| if is_empty { Ok(None) } else { views.get::<FileRow>(key.as_bytes()) };
            let (mut own, mut namesake, mut same_size) = (file(key)?, None, Vec::new());
            if own.is_none() && !is_empty {
                namesake =
                    views.get(namesake_key(id))?.map(|Namesake(key)| file(&key)).transpose()?.flatten();
                let SameSize(keys) = views.get(found.size().to_be_bytes())?.unwrap_or_default();
                same_size = keys.iter().filter_map(|key| file(key).transpose()).collect::<Result<_>>()?;
            }
            let subject = Subject { memo: memo.as_deref(), ..candidate.subject(&round.gate) };
            let may_trust = middle == Middle::Trusted && Proof::suits(found);
            let mut proof = if may_trust { views.get(key.as_bytes())? } else { None };
            let has_memo = || subject.memo.is_some_and(Path::exists);
            let captured = loop {
                let had_memo = has_memo();
                // A version that lacks a place is not built on, so the file is stored whole.
                for row in own.iter_mut().chain(&mut namesake).chain(&mut same_size) {
                    row.stored.places.retain(|_, place| !distrust.holds(place.pack));
                }
                let known = Known {
                    own: own.as_ref().map(|row| &row.stored),
                    namesake: namesake.as_ref().map(|row| &row.stored),
                    same_size: same_size.iter().map(|row| &row.stored).collect(),
                };
                match capturer.capture(id, subject, survey.take().map(|it| *it), &known, &mut proof) {
                    Err(Error::Source(_)) if distrust.has_grown() => {}
                    // A damaged memo is dropped, and then every row is read.
                    Err(Error::Source(_)) if had_memo && !has_memo() => {}
                    captured => break captured,
                }
            };
            match captured {
                Ok(outcome @ Outcome { change, withheld }) => {
                    let knowledge = knowledge.get(&*id.source).copied().unwrap_or_default();
                    let unknown_parts = subject.unknown_parts();
                    round.unknown_parts.remove(key);
                    report.skipped.extend(unknown_parts.iter().map(|it| Remark::new(&found.full_path, it)));
                    let row = |stamp| StampRow {
                        file: *key,
                        stamp,
                        is_barred: change == Change::Barred,
                        withheld,
                        knowledge,
                        unknown_parts,
                    };
                    // A torn end may only be waiting for its file to settle.
                    let may_pass = withheld.is_some_and(|it| it.reason == Reason::Unreadable)
                        && !subject.is_settled(capturer.now);
                    let is_doubted = proof.as_ref().is_some_and(Proof::leaves_doubt);
                    report.files_to_recheck += u64::from(is_doubted);
                    stamps.extend(stamp.filter(|_| !may_pass && !is_doubted).map(row));
                    proofs.extend(proof.map(|it| (*key, it)));
                    round.outcomes.insert(*key, outcome);
                }
                Err(Error::Source(error)) if error.kind() == ErrorKind::NotFound => {
                    report.skipped.push(Remark::new(&found.full_path, "deleted before it could be read"));
                }
                // It was rewritten after it was judged, so the next import judges it again.
                Err(Error::Source(error)) if error.kind() == ErrorKind::ResourceBusy => {
                    let withheld = Some(Withheld { reason: Reason::Unreadable, records: 1 });
                    round.outcomes.insert(*key, Outcome { change: Change::Barred, withheld });
                }
                Err(Error::Source(error)) => report.failed.push(Remark::new(&found.full_path, error)),
                Err(error) => return Err(error.into()),
            }
        }
        report.skipped.extend(std::mem::take(&mut round.unknown_parts).into_values());
        Ok(Self { packs: capturer.recorder.into_packs().finish()?, stamps, proofs })
    }
}

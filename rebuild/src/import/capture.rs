//! Decides which files must be read, and stores them.

use std::collections::BTreeMap;

use annals_ingest::capture::{Barred, Capturer, Known, Outcome, Reason, Stamp, Subject};
use annals_store::{Error, FileKey, Hash, Pack, PackWriter, Recorder};
use rustc_hash::FxHashMap;

use super::exclusions::Atlas;
use super::find::Candidate;
use super::{ImportOptions, ImportReport};
use crate::pipeline::{Update, namesake_key};
use crate::views::Views;
use crate::views::rows::{ChunkRow, FileRow, Holdings, Namesake, SameSize, StampRow};
use crate::{Progress, Remark, Result};

/// One pass over the candidates.
pub(super) struct Round<'a> {
    /// The candidates whose stamps do not show them unchanged, with their new stamps.
    pub to_read: Vec<(&'a Candidate, Option<Stamp>)>,
    pub outcomes: FxHashMap<FileKey, Outcome>,
    /// By source.
    barred: BTreeMap<String, Barred>,
    atlas: Atlas,
}

impl<'a> Round<'a> {
    pub(super) fn new(
        candidates: &'a [Candidate],
        options: &ImportOptions,
        views: &Views,
        holdings: &Holdings,
    ) -> Result<Self> {
        let mut stamps = FxHashMap::default();
        views.scan(&[], |StampRow(file, stamp, reason)| _ = stamps.insert(file, (stamp, reason)))?;
        let mut barred = holdings.barred();
        options.clients.iter().for_each(|client| _ = barred.entry(client.id().to_owned()).or_default());
        let (mut to_read, mut outcomes, rules) = (Vec::new(), FxHashMap::default(), options.excluded.key());
        for candidate in candidates {
            let stamp = Stamp::of(&candidate.found, rules, options.now);
            match stamps.get(&candidate.key).filter(|(known, _)| Some(*known) == stamp) {
                Some((_, reason)) => {
                    outcomes.insert(candidate.key, reason.map_or(Outcome::Unchanged, Outcome::Barred));
                }
                None => to_read.push((candidate, stamp)),
            }
        }
        let atlas = if to_read.is_empty() || options.excluded.is_empty() {
            Atlas::default()
        } else {
            Atlas::load(views)?
        };
        Ok(Self { to_read, outcomes, barred, atlas })
    }

    /// Bars the groups of excluded projects. A file that is `too_old` to import may still name the project of
    /// lines in a newer one.
    pub(super) fn scout(&mut self, options: &ImportOptions, too_old: &[Candidate]) {
        if !options.excluded.is_empty() && !self.to_read.is_empty() {
            let to_read = self.to_read.iter().map(|(candidate, _)| *candidate);
            self.atlas.scout(to_read.chain(too_old), &options.excluded);
            self.atlas.bar(&options.excluded, &mut self.barred);
            // These get no stamp, so the next import asks again.
            let is_unclaimed = self.atlas.unclaimed();
            let waiting = self.to_read.extract_if(.., |(candidate, _)| is_unclaimed(candidate));
            self.outcomes.extend(waiting.map(|(it, _)| (it.key, Outcome::Barred(Reason::Unclaimed))));
        }
        // A forgotten session that goes on may leave pastes and saved outputs, which only its new lines name.
        let to_read =
            || self.to_read.iter().map(|(it, _)| *it).filter(|it| !self.barred[&it.id.source].is_empty());
        if to_read().any(|it| it.client.names_no_session(&it.found.path)) {
            let mut atlas = Atlas::default();
            atlas.scout(to_read(), &options.excluded);
            atlas.bar_side_files(&mut self.barred);
        }
    }

    pub(super) fn subject<'s>(&'s self, candidate: &'s Candidate) -> Subject<'s> {
        Subject {
            client: candidate.client,
            found: &candidate.found,
            barred: &self.barred[&candidate.id.source],
        }
    }
}

impl Update<'_> {
    /// Stores what is new in the round's files, and logs the packs.
    pub(super) fn capture(
        &mut self,
        round: &mut Round<'_>,
        options: &ImportOptions,
        report: &mut ImportReport,
    ) -> Result<()> {
        let (packs, stamps) = self.store_files(round, options, report)?;
        packs.into_iter().try_for_each(|pack| self.add_pack(pack))?;
        stamps.iter().try_for_each(|row| self.draft.views.put(row.0.as_bytes(), row))?;
        round.atlas.save(&mut self.draft.views)
    }

    fn store_files(
        &self,
        round: &mut Round<'_>,
        options: &ImportOptions,
        report: &mut ImportReport,
    ) -> Result<(Vec<Pack>, Vec<StampRow>)> {
        let (views, frames) = (&self.draft.views, annals_store::Frames::new(self.context.store));
        let is_empty = self.draft.holdings.packs.is_empty();
        let is_archived = |chunk: Hash| {
            !is_empty
                && views
                    .get::<ChunkRow>(chunk.as_bytes())
                    .is_ok_and(|row| row.is_some_and(|row| row.place.is_some()))
        };
        let recorder = Recorder::new(PackWriter::new(self.context.store, PackWriter::FAST), is_archived);
        let mut capturer = Capturer { recorder, frames: &frames, now: options.now.into() };
        let (mut done, total) = (0, round.to_read.iter().map(|(it, _)| it.found.metadata.len()).sum());
        let mut stamps = Vec::new();
        for &(candidate @ Candidate { id, key, found, .. }, stamp) in &round.to_read {
            self.context.report(Progress::Working { stage: "storing", done, total });
            done += found.metadata.len();
            let file = |key: &FileKey| if is_empty { Ok(None) } else { views.get::<FileRow>(key.as_bytes()) };
            let (own, mut namesake, mut same_size) = (file(key)?, None, Vec::new());
            if own.is_none() && !is_empty {
                namesake =
                    views.get(namesake_key(id))?.map(|Namesake(key)| file(&key)).transpose()?.flatten();
                let SameSize(keys) = views.get(found.metadata.len().to_be_bytes())?.unwrap_or_default();
                same_size = keys.iter().filter_map(|key| file(key).transpose()).collect::<Result<_>>()?;
            }
            let known = Known {
                own: own.as_ref().map(|row| &row.stored),
                namesake: namesake.as_ref().map(|row| &row.stored),
                same_size: same_size.iter().map(|row| &row.stored).collect(),
            };
            match capturer.capture(id, round.subject(candidate), &known) {
                Ok(outcome) => {
                    let reason = if let Outcome::Barred(reason) = outcome { Some(reason) } else { None };
                    stamps.extend(stamp.map(|stamp| StampRow(*key, stamp, reason)));
                    round.outcomes.insert(*key, outcome);
                }
                Err(Error::Source(error)) if error.kind() == std::io::ErrorKind::NotFound => {
                    report.skipped.push(Remark::new(&found.full_path, "deleted before it could be read"));
                }
                Err(Error::Source(error)) => report.failed.push(Remark::new(&found.full_path, error)),
                Err(error) => return Err(error.into()),
            }
        }
        Ok((capturer.recorder.into_packs().finish()?, stamps))
    }
}

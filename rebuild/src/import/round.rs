//! Picks the files that an import must read, and lets the gate learn from them before any is stored.

use std::collections::BTreeMap;
use std::ops::ControlFlow;
use std::path::PathBuf;

use annals_clients::read::Heading;
use annals_clients::{Encoding, Grouping};
use annals_ingest::admit::{Gate, Notes, Reason, Survey};
use annals_ingest::capture::{Change, Outcome, Stamp, Subject};
use annals_ingest::discover::Content;
use annals_model::event::Key;
use annals_store::{FileKey, Frames, Hash, Store, StoredFile, Tombstone};
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::find::Candidate;
use super::notes;
use super::options::ImportOptions;
use crate::verify::has_lost_exclusions;
use crate::views::rows::{FileRow, StampRow};
use crate::views::{Views, ties};
use crate::{Remark, Result};

/// So many files are surveyed at a time, which bounds the records in memory.
const SURVEY_STEP: usize = 64;

/// One pass over the candidates.
pub(super) struct Round<'a> {
    /// The candidates whose stamps do not show them unchanged.
    pub to_read: Vec<Unread<'a>>,
    pub outcomes: FxHashMap<FileKey, Outcome>,
    /// What the databases hold that is not known, as last seen.
    pub unknown_parts: BTreeMap<FileKey, Remark>,
    pub gate: Gate,
    /// The unchanged candidates of which something stayed out, each with what was known then.
    withheld: Vec<(Unread<'a>, Reason, Key)>,
}

/// There is one for each file, so what few of them have is boxed.
pub(super) struct Unread<'a> {
    pub candidate: &'a Candidate,
    pub stamp: Option<Stamp>,
    pub survey: Option<Box<Survey>>,
    /// See [`Subject::memo`].
    pub memo: Option<PathBuf>,
    /// Its stored versions, with what their records say of the next.
    own: Option<Box<(StoredFile, Heading)>>,
}

/// What the gate learnt that must be durable before anything is stored.
#[derive(Default)]
pub(super) struct Lessons {
    pub tombstones: Vec<Tombstone>,
    /// `None` if they are as they were.
    pub notes: Option<Notes>,
    /// By source.
    pub knowledge: FxHashMap<&'static str, Key>,
}

impl<'a> Round<'a> {
    /// Takes all that it needs from `views`, so that others need not wait for them while files are read.
    pub(super) fn new(
        candidates: &'a [Candidate],
        options: &ImportOptions,
        views: &Views,
        mut gate: Gate,
    ) -> Result<Self> {
        let stamps = stamps(views, candidates)?;
        let (mut to_read, mut outcomes, mut withheld) = (Vec::new(), FxHashMap::default(), Vec::new());
        let mut unknown_parts = BTreeMap::new();
        let rules = options.excluded.key();
        for candidate in candidates {
            if is_earlier_export(candidate, views, &gate)? {
                outcomes.insert(candidate.key, Outcome { change: Change::Unchanged, withheld: None });
                continue;
            }
            let stamp = Stamp::of(&candidate.found, rules, options.now);
            let has_memo = matches!(candidate.found.kind.encoding, Encoding::Rows(_)) && !options.dry_run;
            let memo = has_memo.then(|| views.memo_of(candidate.key));
            let unread = Unread { candidate, stamp, survey: None, memo, own: None };
            let Some(row) = stamps.get(&candidate.key).filter(|row| Some(row.stamp) == stamp) else {
                to_read.push(unread);
                continue;
            };
            let remark = |parts| (candidate.key, Remark::new(&candidate.found.full_path, parts));
            unknown_parts.extend(row.unknown_parts.as_ref().map(remark));
            let change = if row.is_barred { Change::Barred } else { Change::Unchanged };
            outcomes.insert(candidate.key, Outcome { change, withheld: row.withheld });
            withheld.extend(row.withheld.map(|it| (unread, it.reason, row.knowledge)));
        }
        let waiting = withheld.iter_mut().filter(|(_, reason, _)| reason.is_waiting()).map(|(it, ..)| it);
        let mut is_gate_needed = false;
        for unread in to_read.iter_mut().chain(waiting).filter(|it| !gate.is_open_to(it.candidate.reader())) {
            is_gate_needed = true;
            unread.own = views.get::<FileRow>(unread.candidate.key.as_bytes())?.map(
                |FileRow { stored, parsed, .. }| {
                    let current = stored.history.current().map(|it| it.id);
                    let parsed = parsed.into_values().find(|it| Some(it.last) == current);
                    Box::new((stored, parsed.map(|it| it.heading()).unwrap_or_default()))
                },
            );
        }
        if is_gate_needed {
            ties::teach(views, &mut gate)?;
        } else {
            // Whatever waited is welcome now.
            let waiting = withheld.drain(..).filter(|(_, reason, _)| reason.is_waiting());
            to_read.extend(waiting.map(|(it, ..)| it));
        }
        Ok(Self { to_read, outcomes, unknown_parts, gate, withheld })
    }

    /// Surveys the files. One that is `too_old` to import may still name the project of lines in a newer one.
    pub(super) fn learn(
        &mut self,
        store: &Store,
        options: &ImportOptions,
        too_old: &[Candidate],
        machine: &str,
    ) -> Result<Lessons> {
        if self.withheld.is_empty()
            && self.to_read.iter().all(|it| self.gate.is_open_to(it.candidate.reader()))
        {
            return Ok(Lessons::default());
        }
        let (frames, remembered) = (Frames::new(store), notes::read(store)?);
        self.gate.recall(&remembered);
        if has_lost_exclusions(store)? {
            self.gate.note_lost_notes();
        }
        let unread = |candidate| Unread { candidate, stamp: None, survey: None, memo: None, own: None };
        let mut too_old: Vec<_> = too_old.iter().map(unread).collect();
        let mut news = News::default();
        news.survey(&mut self.gate, &mut self.to_read, &frames);
        news.survey(&mut self.gate, &mut too_old, &frames);

        let knowledge = self.gate.knowledge();
        let may_pass = |(it, reason, known): &mut (Unread<'_>, Reason, Key)| {
            let source = it.candidate.client.id();
            reason.is_waiting() && (news.sources.contains(source) || knowledge[source] != *known)
        };
        let mut waiting: Vec<_> = self.withheld.extract_if(.., may_pass).map(|(it, ..)| it).collect();
        news.survey(&mut self.gate, &mut waiting, &frames);
        self.to_read.append(&mut waiting);

        let mut tombstones = self.gate.conclude();
        tombstones.extend(self.follow_traces(&news, &frames));
        tombstones.extend(self.gate.conclude());
        tombstones.extend(self.gate.overruns(machine, options.now.into()));
        let mut notes = remembered.clone();
        self.gate.note(&mut notes);
        Ok(Lessons { tombstones, notes: (notes != remembered).then_some(notes), knowledge })
    }

    pub(super) fn into_outcomes(self) -> FxHashMap<FileKey, Outcome> {
        self.outcomes
    }

    /// A session that goes on after it was forgotten leaves traces that no tombstone has yet.
    fn follow_traces(&mut self, news: &News, frames: &Frames) -> Vec<Tombstone> {
        let changed = self.to_read.iter().filter(|it| {
            it.survey
                .as_ref()
                .is_some_and(|survey| self.gate.may_leave_traces(it.candidate.client.id(), survey.group()))
        });
        let unchanged = self.withheld.iter().filter(|(it, reason, _)| {
            let is_partly_in = self.outcomes[&it.candidate.key].change != Change::Barred;
            news.traces.contains(it.candidate.client.id()) && (*reason == Reason::Forgotten || is_partly_in)
        });
        let files = changed.chain(unchanged.map(|(it, ..)| it)).map(|it| it.candidate);
        let files: Vec<_> = files.filter(|it| it.found.kind.grouping != Grouping::PerRecord).collect();
        let mut tombstones = Vec::new();
        for candidate in files {
            if let Ok((_, findings)) = candidate.subject(&self.gate).survey(None, Heading::default(), frames)
            {
                tombstones
                    .extend(self.gate.follow(candidate.client.id(), findings.leaves(candidate.reader())));
            }
        }
        tombstones
    }
}

/// Whether a part of an export is a version that another has followed. Unlike a client's file, it has not changed back.
fn is_earlier_export(candidate: &Candidate, views: &Views, gate: &Gate) -> Result<bool> {
    let Content::Held(bytes) = &candidate.found.content else { return Ok(false) };
    let stored = views.get::<FileRow>(candidate.key.as_bytes())?.map(|row| row.stored);
    let Some(stored) = stored.filter(|it| it.history.versions().len() > 1) else { return Ok(false) };
    let mut bytes = bytes.to_vec();
    gate.redactions().apply(&mut bytes);
    let hash = Hash::of(&bytes);
    // The current version is left to the capture, which mends it if its pack is damaged.
    Ok(stored.history.current().is_some_and(|it| it.capture.hash != hash)
        && stored.history.versions().iter().any(|it| it.capture.hash == hash && stored.is_whole(it)))
}

/// The stamps of at least the `candidates`. Scanning is quicker than looking each up, unless they are few among many.
fn stamps(views: &Views, candidates: &[Candidate]) -> Result<FxHashMap<FileKey, StampRow>> {
    let (mut stamps, most) = (FxHashMap::default(), 4 * candidates.len());
    views.scan_bytes::<StampRow>(&[], |_, row| {
        let row: StampRow = views.decode(row)?;
        stamps.insert(row.file, row);
        Ok(if stamps.len() > most { ControlFlow::Break(()) } else { ControlFlow::Continue(()) })
    })?;
    if stamps.len() > most {
        for Candidate { key, .. } in candidates {
            stamps.extend(views.get::<StampRow>(key.as_bytes())?.map(|row| (*key, row)));
        }
    }
    Ok(stamps)
}

/// The sources in which surveys found something.
#[derive(Default)]
struct News {
    sources: FxHashSet<&'static str>,
    /// Those with a record that bears a new trace.
    traces: FxHashSet<&'static str>,
}

impl News {
    fn survey(&mut self, gate: &mut Gate, files: &mut [Unread<'_>], frames: &Frames) {
        for files in files.chunks_mut(SURVEY_STEP) {
            let survey = |it: &mut Unread<'_>| {
                let (subject, own) =
                    (Subject { memo: it.memo.as_deref(), ..it.candidate.subject(gate) }, it.own.take());
                (!gate.is_open_to(subject.reader())).then_some(())?;
                let heading = own.as_deref().map(|(_, heading)| heading.clone()).unwrap_or_default();
                // A file that cannot be read here cannot be captured either, which reports it.
                let (survey, findings) =
                    subject.survey(own.as_deref().map(|(stored, _)| stored), heading, frames).ok()?;
                it.survey = survey.map(Box::new);
                Some((it.candidate.client.id(), findings.ties(subject.reader())))
            };
            for (source, ties) in files.par_iter_mut().filter_map(survey).collect::<Vec<_>>() {
                self.sources.insert(source);
                self.traces.extend(gate.learn(source, ties).then_some(source));
            }
        }
    }
}

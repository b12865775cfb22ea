//! Parses what is new in one unit of a file, and logs the events.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::io::{self, Read};
use std::sync::Arc;

use annals_clients::read::{Heading, Reader};
use annals_clients::{Client, Encoding, FileKind, Framing, Grouping};
use annals_model::event::{Event, Key, Record};
use annals_store::log::Log;
use annals_store::{CaptureId, FileKey, Frames, Version};

use super::apply::{Draft, Logged};
use super::indexing::{Text, Texts};
use super::journal::Journal;
use super::recall::{Recall, is_logged_verbatim};
use super::sorter::{Batch, Gathered, Sorter};
use crate::Result;
use crate::assemble::earlier::is_outgrown;
use crate::assemble::units::{decoded, is_resumable, is_superseded, units};
use crate::context::Context;
use crate::entry::{Entry, EventSource, Parsed};
use crate::views::rows::{FileRow, GroupName, GroupRow};
use crate::views::{Views, members};

/// Past this much text, a job keeps nothing for projection, which then reads the log and `raw/` again.
const KEEP_TEXT: usize = 24 << 20;
/// One pass logs no more damaged lines than this, so that a file of garbage takes no more memory than any other.
const MAX_DAMAGED: u64 = 100_000;

#[derive(Clone, Copy)]
pub(super) struct Parser<'a> {
    pub context: Context<'a>,
    pub scope: Scope,
}

/// What is parsed of a file.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Scope {
    /// What the log lacks, or has from another parser.
    New,
    /// All of it. The result is kept where it differs from the log.
    Whole,
}

/// One unit to parse.
pub(super) struct Job {
    client: &'static dyn Client,
    key: FileKey,
    pub file: Arc<FileRow>,
    pub kind: FileKind,
    unit: CaptureId,
    version: Version,
    /// Where an earlier pass stopped, if this one carries on from there.
    after: Option<Parsed>,
    recall: Option<Recall>,
}

/// A job's result, ready for the log.
pub(super) struct Outcome {
    parsed: Parsed,
    batches: Vec<Batch>,
    texts: Texts,
}

impl Parser<'_> {
    /// The backlog's files in the order in which to parse them, and about how many bytes that reads.
    pub(super) fn queue(&self, draft: &Draft) -> Result<(Vec<FileKey>, u64)> {
        let (mut queue, mut size) = (Vec::new(), 0);
        for &key in &draft.backlog.files {
            let jobs = self.jobs(&draft.views, key)?;
            // Shared files go first, so that a session is projected once, with all that they say of it.
            // The others go in path order, which is their order in the packs.
            let order = jobs
                .first()
                .map(|job| (job.kind.grouping != Grouping::PerRecord, job.file.stored.history.file.clone()));
            queue.push((order, key));
            size += jobs.iter().map(Job::size).sum::<u64>();
        }
        queue.sort_unstable();
        Ok((queue.into_iter().map(|(_, key)| key).collect(), size))
    }

    /// The units of a file whose events are missing, incomplete or from another parser.
    pub(super) fn jobs(&self, views: &Views, key: FileKey) -> Result<Vec<Job>> {
        let file: Arc<FileRow> = Arc::new(views.require(key.as_bytes())?);
        let history = &file.stored.history;
        let Ok(client) = self.context.client(&history.file.source) else { return Ok(Vec::new()) };
        let Ok(kind) = client.classify(&history.file.path) else { return Ok(Vec::new()) };
        let job = |(unit, version): (CaptureId, &Version)| {
            let done = file
                .parsed
                .get(&unit)
                .filter(|done| done.parser == client.parser_version() && self.scope == Scope::New);
            let is_in_run = |done: &&Parsed| {
                history.versions().iter().any(|it| it.id == done.last && it.run == version.run)
            };
            done.is_none_or(|done| done.last != version.id).then(|| {
                let after = done.filter(|_| is_resumable(&kind)).filter(is_in_run).cloned();
                Job {
                    client,
                    key,
                    file: file.clone(),
                    kind: kind.clone(),
                    unit,
                    version: version.clone(),
                    after,
                    recall: None,
                }
            })
        };
        Ok(units(history, &kind)
            .filter(|(_, version)| !is_superseded(version, &kind))
            .filter_map(job)
            .collect())
    }

    /// Has a job take from the log what its file's previous version had too.
    pub(super) fn recall(&self, job: &mut Job, views: &Views, log: &Log) {
        if self.scope == Scope::New {
            job.recall = Recall::load(job.client, &job.file, &job.kind, &job.version, views, log);
        }
    }

    /// Logs and applies an outcome. Returns the groups that gained events, and their records' texts.
    pub(super) fn log(
        &self,
        job: &Job,
        mut outcome: Outcome,
        journal: &mut Journal,
        draft: &mut Draft,
    ) -> Result<(Vec<GroupName>, Texts)> {
        let source = job.client.id();
        let mut batches = Vec::new();
        for batch in std::mem::take(&mut outcome.batches) {
            if batch.fingerprint.is_none()
                || job.fingerprint_before(&draft.views, &batch.group)? != batch.fingerprint
            {
                batches.push(batch);
            }
        }
        if self.scope == Scope::Whole && job.is_logged(&draft.views, journal, &outcome.parsed, &batches)? {
            return Ok(Default::default());
        }
        outcome.parsed.outgrows = job.outgrown(&draft.views, journal, &batches)?;
        let mut logged = Vec::new();
        for Batch { group, fingerprint, sealed, records } in batches {
            let at = journal.append(sealed)?;
            records.into_iter().for_each(|records| journal.keep_fresh(at, records));
            logged.push(Logged { group, fingerprint, at });
        }
        let groups = logged.iter().map(|it| GroupName::new(source, &it.group)).collect();
        journal.append(Entry::Parsed(outcome.parsed.clone()).seal()?)?;
        draft.apply_parsed(outcome.parsed, logged)?;
        Ok((groups, outcome.texts))
    }
}

impl Job {
    /// What stands for a group's records in the file's latest earlier version that changed them.
    fn fingerprint_before(&self, views: &Views, group: &str) -> Result<Option<Key>> {
        let row: GroupRow = views.get(GroupName::new(self.client.id(), group).key())?.unwrap_or_default();
        let history = &self.file.stored.history;
        let mut earlier =
            std::iter::successors(history.previous(&self.version), |version| history.previous(version));
        let share = earlier
            .find_map(|version| row.shares.iter().find(|it| it.file == self.key && it.unit == version.id));
        Ok(share.and_then(|share| share.fingerprint))
    }

    /// The last parsed version before this one, if this one only adds to it.
    fn outgrown(&self, views: &Views, journal: &Journal, batches: &[Batch]) -> Result<Option<CaptureId>> {
        let history = &self.file.stored.history;
        let mut earlier =
            std::iter::successors(history.previous(&self.version), |it| history.previous(it)).peekable();
        if self.kind.framing == Framing::Lines && !is_resumable(&self.kind) {
            let mut starts = earlier.take_while(|it| it.run == self.version.run).map(|it| it.id);
            return Ok(starts.find(|id| self.file.parsed.contains_key(id)));
        }
        let (Framing::Document, Grouping::Path(_) | Grouping::Header, [batch], Some(_)) =
            (self.kind.framing, &self.kind.grouping, batches, earlier.peek())
        else {
            return Ok(None);
        };
        // A version that was caught half written names no session.
        let reader = Reader { client: self.client, path: &history.file.path, kind: &self.kind };
        let row = |group: &str| views.get::<GroupRow>(GroupName::new(self.client.id(), group).key());
        let (own, unnamed) =
            (row(&batch.group)?.unwrap_or_default(), row(&reader.file_group(None))?.unwrap_or_default());
        for version in earlier {
            let share = |row: &GroupRow| {
                let share = row.shares.iter().find(|it| it.file == self.key && it.unit == version.id)?;
                <[_; 1]>::try_from(&share.events[..]).ok()
            };
            let Some([at]) = share(&own).or_else(|| share(&unnamed)) else { break };
            let records = match self.recall.as_ref().and_then(|it| it.records(at)) {
                Some(records) => Cow::Borrowed(records),
                None => Cow::Owned(journal.records(at)?),
            };
            if records.iter().all(|record| matches!(record.events[..], [Event::Damaged(_)])) {
                continue;
            }
            let holds =
                |later: &[Record]| share(&own).is_some() && !later.is_empty() && is_outgrown(&records, later);
            let is_held = match &batch.records {
                Some(later) => holds(later),
                None => {
                    matches!(Entry::open(&batch.sealed), Some(Entry::Events(later)) if holds(&later.records))
                }
            };
            return Ok(is_held.then_some(version.id));
        }
        Ok(None)
    }

    /// Whether the log already holds exactly these events for the unit.
    fn is_logged(
        &self,
        views: &Views,
        journal: &Journal,
        parsed: &Parsed,
        batches: &[Batch],
    ) -> Result<bool> {
        let done = self.file.parsed.get(&self.unit);
        if done.is_none_or(|done| {
            (done.parser, done.last, done.resume) != (parsed.parser, parsed.last, parsed.resume)
        }) {
            return Ok(false);
        }
        if self.file.parsed.values().any(|later| later.outgrows == Some(self.unit)) {
            return Ok(true);
        }
        let mut new: BTreeMap<&str, Gathered> = BTreeMap::new();
        for batch in batches {
            if let Some(Entry::Events(events)) = Entry::open(&batch.sealed) {
                events
                    .records
                    .into_iter()
                    .for_each(|record| new.entry(&batch.group).or_default().push(record));
            }
        }
        for group in &members::of(views, self.key)? {
            let row: GroupRow = views.require(GroupName::new(self.client.id(), group).key())?;
            let mut old = Gathered::default();
            for at in row
                .shares
                .iter()
                .filter(|it| it.file == self.key && it.unit == self.unit)
                .flat_map(|it| &it.events)
            {
                journal.records(*at)?.into_iter().for_each(|record| old.push(record));
            }
            if old.records != new.remove(&**group).unwrap_or_default().records {
                return Ok(false);
            }
        }
        Ok(new.is_empty())
    }

    /// About how many bytes it reads.
    pub(super) fn size(&self) -> u64 {
        let size = self.version.capture.size.saturating_sub(self.start());
        if matches!(self.kind.encoding, Encoding::Zstd) { size.saturating_mul(8) } else { size }
    }

    fn start(&self) -> u64 {
        self.after.as_ref().map_or(0, |after| after.resume)
    }

    fn bytes<'a>(&'a self, frames: &'a Frames) -> io::Result<Box<dyn Read + 'a>> {
        let (stored, version) = (&self.file.stored, &self.version);
        let decoded = || decoded(stored, version, &self.kind, frames, self.start());
        Ok(match (self.kind.encoding, self.kind.framing) {
            (Encoding::Zstd, _) => decoded()?,
            // Here a patch would pass for text.
            (_, Framing::Text | Framing::Binary) => decoded()?,
            _ => Box::new(stored.content(frames, version, self.start()).patched()),
        })
    }

    pub(super) fn run(&self, frames: &Frames) -> Result<Outcome> {
        let client: &dyn Client = match &self.recall {
            Some(recall) => recall,
            None => self.client,
        };
        let reader = Reader { client, path: &self.file.stored.history.file.path, kind: &self.kind };
        let mut heading = self.after.as_ref().map(Parsed::heading).unwrap_or_default();
        let mut sorter = Sorter {
            kind: &self.kind,
            groups: BTreeMap::new(),
            verbatim: Vec::new(),
            waiting: 0,
            batches: Ok(Vec::new()),
            kept: Some(0),
        };
        let (mut texts, mut damaged) = (Texts::default(), 0);
        let mut sink = |mut parsed: annals_clients::read::Parsed| {
            if let [Event::Damaged(_)] = parsed.record.events[..] {
                damaged += 1;
                if damaged > MAX_DAMAGED {
                    return;
                }
            }
            let is_verbatim = Recall::suits(&self.kind).then(|| is_logged_verbatim(&parsed));
            let group = reader.own_group(&mut parsed, &mut heading);
            sorter.verbatim.extend(is_verbatim.filter(|_| group.is_none()));
            sorter.kept = sorter
                .kept
                .map(|kept| kept + parsed.record.length as usize)
                .filter(|&kept| kept <= KEEP_TEXT);
            match sorter.kept {
                Some(_) if parsed.contents.is_empty() => {}
                Some(_) => drop(texts.insert(
                    (self.unit, parsed.record.offset),
                    parsed.contents.into_iter().map(Text::of).collect(),
                )),
                None => texts.clear(),
            }
            if parsed.also_in.is_some() {
                sorter.push(parsed.also_in, parsed.record.clone(), || {
                    reader.file_group(heading.header.as_deref())
                });
            }
            sorter.push(group, parsed.record, || reader.file_group(heading.header.as_deref()));
        };
        let read = self.bytes(frames).and_then(|bytes| reader.read(bytes, self.start(), &mut sink));
        let resume = match read.map_err(annals_store::Error::from_read) {
            Ok(resume) => resume,
            // Only a compressed file can fail by itself, and that is damage like any other.
            Err(annals_store::Error::Source(cause)) => {
                let events = vec![Event::Damaged(format!("cannot be decompressed further: {cause}"))];
                let offset = sorter
                    .groups
                    .values()
                    .filter_map(|it| it.records.last())
                    .map(Record::end)
                    .max()
                    .unwrap_or(0);
                sorter.push(None, Record { offset, events, ..Record::default() }, || {
                    reader.file_group(heading.header.as_deref())
                });
                0
            }
            Err(error) => return Err(error.into()),
        };
        // The file's own group hears of every version, if only for its date and its machine.
        sorter.groups.entry(None).or_default();
        sorter.seal(&reader.file_group(heading.header.as_deref()));
        let (file, unit, last, parser) = (self.key, self.unit, self.version.id, self.client.parser_version());
        let (restarts, Heading { header, sections }) = (self.after.is_none(), heading);
        let parsed = Parsed { file, unit, last, parser, restarts, resume, header, sections, outgrows: None };
        Ok(Outcome { parsed, batches: sorter.batches?, texts })
    }
}

//! Applies the log's entries to the rows that say what the archive holds, and notes what that leaves to do.

use std::collections::{BTreeMap, BTreeSet};

use annals_model::event::Key;
use annals_store::log::{Log, Position};
use annals_store::{FileCaptures, FileId, FileKey, Hash, History, Pack, Places, StoredFile};
use rayon::prelude::*;

use crate::Result;
use crate::entry::{Entry, Parsed};
use crate::mark_files::is_mark;
use crate::views::rows::{
    Backlog, ChunkRow, FileRow, GroupName, GroupRow, Held, Holdings, Mark, Namesake, ONLY, Replaced,
    SameSize, Share,
};
use crate::views::{Views, members};

/// How many entries are decoded at a time.
const REPLAY_STEP: usize = 128;
/// More files of one size than this are not worth comparing with.
const MAX_SAME_SIZE: usize = 8;
/// The version of no parser, which has a file parsed again once a chunk that it lacked has come.
const READ_WITH_GAPS: u32 = u32::MAX;

/// An [`Entry::Events`] in the log.
pub(super) struct Logged {
    pub group: String,
    pub fingerprint: Option<Key>,
    pub at: Position,
}

/// The views while a writer changes them, with the rows that every stage needs kept decoded.
pub(crate) struct Draft {
    pub views: Views,
    pub mark: Mark,
    pub holdings: Holdings,
    pub backlog: Backlog,
    /// What the groups' rows still lack. A session may be thousands of files, and is not written again for each.
    new_shares: BTreeMap<GroupName, Vec<Share>>,
}

impl Draft {
    pub(super) fn new(views: Views, mark: Mark) -> Result<Self> {
        let holdings: Holdings = views.get(ONLY)?.unwrap_or_default();
        let backlog = views.get(ONLY)?.unwrap_or_default();
        Ok(Self { holdings, backlog, views, mark, new_shares: BTreeMap::new() })
    }

    /// Applies the entries after the mark.
    ///
    /// The log is cut at the first one that is unfinished or damaged: all that follows can be had from `raw/`.
    pub(super) fn replay(mut self, log: &Log) -> Result<Self> {
        let mut records = log.scan(self.mark.log_size)?.peekable();
        let (mut complete, mut events) = (self.mark.log_size, Vec::new());
        'log: while records.peek().is_some() {
            let step: Vec<_> = records.by_ref().take(REPLAY_STEP).collect::<Result<_, _>>()?;
            let entries: Vec<_> = step.par_iter().map(|(at, sealed)| (*at, Entry::open(sealed))).collect();
            for (at, entry) in entries {
                match entry {
                    None => break 'log,
                    Some(Entry::Events(it)) => {
                        events.push(Logged { group: it.group, fingerprint: it.fingerprint, at })
                    }
                    Some(Entry::Parsed(parsed)) => self.apply_parsed(parsed, std::mem::take(&mut events))?,
                    Some(Entry::Pack(pack)) => self.apply_pack(pack, at)?,
                }
                if events.is_empty() {
                    complete = at.end();
                }
            }
        }
        self.hand_out_shares()?;
        if complete < log.size()? {
            tracing::info!(complete, "cutting off the log's unfinished end");
            log.truncate(complete)?;
        }
        Ok(self)
    }

    pub(crate) fn is_replaced(&self, pack: Hash) -> Result<bool> {
        Ok(self.views.get::<Replaced>(pack.as_bytes())?.is_some())
    }

    /// Adds the files that `is_wanted` picks to the backlog.
    pub(crate) fn queue_files(&mut self, is_wanted: impl Fn(&FileRow) -> bool) -> Result<()> {
        let files = &mut self.backlog.files;
        self.views
            .scan(&[], |file: FileRow| files.extend(is_wanted(&file).then(|| file.stored.history.file.key())))
    }

    pub(super) fn apply_pack(&mut self, Pack { name, manifest }: Pack, entry: Position) -> Result<()> {
        let mut moved: BTreeMap<FileKey, Places> = BTreeMap::new();
        for (chunk, place) in manifest.places(name) {
            self.views.edit(chunk.as_bytes(), |row: &mut ChunkRow| {
                row.place = Some(place);
                row.files.iter().for_each(|file| _ = moved.entry(*file).or_default().insert(chunk, place));
            })?;
        }
        for (key, places) in moved {
            let mut file: FileRow = self.views.require(key.as_bytes())?;
            if places.keys().any(|chunk| !file.stored.places.contains_key(chunk)) {
                file.parsed.values_mut().for_each(|parsed| parsed.parser = READ_WITH_GAPS);
                self.backlog.unjudged.extend((!self.holdings.tombstones.is_empty()).then_some(key));
            }
            file.stored.places.extend(places);
            self.views.put(key.as_bytes(), &file)?;
            self.queue(&file.stored.history.file, key);
        }
        let size =
            manifest.frames.iter().map(|frame| u64::from(frame.size)).sum::<u64>() + u64::from(entry.length);
        self.holdings.packs.insert(name, Held { size, entry });
        for tombstone in manifest.tombstones {
            self.backlog.must_erase |= self.holdings.tombstones.insert(tombstone.into_tombstone());
        }
        if manifest.siblings.iter().all(|sibling| self.holdings.packs.contains_key(sibling)) {
            for replaced in manifest.replaces.iter().filter(|it| !manifest.siblings.contains(it)) {
                self.mark.log_waste +=
                    self.holdings.packs.remove(replaced).map_or(0, |held| waste(held.entry));
                self.views.put(replaced.as_bytes(), &Replaced)?;
            }
        }
        self.views.put(ONLY, &self.holdings)?;
        let places = self.note_chunks(&manifest.files)?;
        manifest.files.into_iter().try_for_each(|file| self.apply_captures(file, &places))
    }

    /// Notes which chunks the `files` need, and returns where those lie.
    ///
    /// Thousands of small files may be the same, and their chunk's row is then still written once.
    fn note_chunks(&mut self, files: &[FileCaptures]) -> Result<Places> {
        let mut needs = BTreeMap::<Hash, BTreeSet<FileKey>>::new();
        for FileCaptures { file, captures } in files {
            let key = file.key();
            for chunk in captures.iter().flat_map(|capture| capture.chunks()) {
                needs.entry(chunk).or_default().insert(key);
            }
        }
        let mut places = Places::default();
        for (chunk, mut new) in needs {
            let mut row: ChunkRow = self.views.get(chunk.as_bytes())?.unwrap_or_default();
            places.extend(row.place.map(|place| (chunk, place)));
            row.files.iter().for_each(|known| _ = new.remove(known));
            if !new.is_empty() {
                row.files.extend(new);
                self.views.put(chunk.as_bytes(), &row)?;
            }
        }
        Ok(places)
    }

    fn apply_captures(
        &mut self,
        FileCaptures { file, captures }: FileCaptures,
        places: &Places,
    ) -> Result<()> {
        let key = file.key();
        self.views.put(namesake_key(&file), &Namesake(key))?;
        let mut row = self.views.get(key.as_bytes())?.unwrap_or_else(|| FileRow {
            stored: StoredFile { history: History::new(file), places: Places::default() },
            parsed: BTreeMap::new(),
        });
        let chunks = captures.iter().flat_map(|capture| capture.chunks());
        row.stored.places.extend(chunks.filter_map(|chunk| Some((chunk, *places.get(&chunk)?))));
        let size = |row: &FileRow| row.stored.history.current().map(|version| version.capture.size);
        let before = size(&row);
        row.stored.history.extend(captures);
        self.note_size(key, before, size(&row))?;
        self.queue(&row.stored.history.file, key);
        self.backlog.unjudged.extend((!self.holdings.tombstones.is_empty()).then_some(key));
        self.views.put(key.as_bytes(), &row)
    }

    fn queue(&mut self, file: &FileId, key: FileKey) {
        let queue = if is_mark(file) { &mut self.backlog.marks } else { &mut self.backlog.files };
        queue.insert(key);
    }

    fn note_size(&mut self, file: FileKey, before: Option<u64>, now: Option<u64>) -> Result<()> {
        if let Some(size) = before.map(u64::to_be_bytes)
            && self.views.edit(size, |SameSize(files)| {
                files.retain(|other| *other != file);
                files.is_empty()
            })?
        {
            self.views.remove::<SameSize>(size);
        }
        let add =
            |SameSize(files): &mut SameSize| files.extend((files.len() < MAX_SAME_SIZE).then_some(file));
        now.map_or(Ok(()), |size| self.views.edit(size.to_be_bytes(), add))
    }

    /// Its groups may lack the `events` until [`Self::hand_out_shares`].
    pub(super) fn apply_parsed(&mut self, parsed: Parsed, events: Vec<Logged>) -> Result<()> {
        self.mark.log_waste += u64::from(!parsed.restarts);
        let Some(mut file) = self.views.get::<FileRow>(parsed.file.as_bytes())? else { return Ok(()) };
        let source = file.stored.history.file.source.clone();
        let is_own = |share: &Share| share.file == parsed.file && share.unit == parsed.unit;
        let is_parsed_again = parsed.restarts && file.parsed.contains_key(&parsed.unit);
        let is_superseded = |share: &mut Share| {
            is_parsed_again && is_own(share)
                || share.file == parsed.file && Some(share.unit) == parsed.outgrows
        };
        if is_parsed_again || parsed.outgrows.is_some() {
            self.hand_out_shares()?;
            for name in
                members::of(&self.views, parsed.file)?.iter().map(|group| GroupName::new(&source, group))
            {
                let mut group: GroupRow = self.views.require(name.key())?;
                let superseded: Vec<_> = group.shares.extract_if(.., is_superseded).collect();
                if !superseded.is_empty() {
                    for &entry in superseded.iter().flat_map(|share| &share.events) {
                        self.mark.log_waste += waste(entry);
                        self.mark.log_superseded += u64::from(entry.length);
                    }
                    self.views.put(name.key(), &group)?;
                    self.touch(&group, 0);
                }
            }
        }
        for Logged { group, fingerprint, at } in events {
            let share = Share { file: parsed.file, unit: parsed.unit, fingerprint, events: vec![at] };
            self.new_shares.entry(GroupName::new(&source, &group)).or_default().push(share);
            members::add(&mut self.views, parsed.file, group)?;
        }
        let key = parsed.file;
        file.parsed.insert(parsed.unit, parsed);
        self.views.put(key.as_bytes(), &file)?;
        // Each further version of the file is compared with the shares of this one.
        if file.stored.history.versions().len() > 1 { self.hand_out_shares() } else { Ok(()) }
    }

    /// Brings the groups' rows up to the entries that were applied.
    pub(super) fn hand_out_shares(&mut self) -> Result<()> {
        for (name, shares) in std::mem::take(&mut self.new_shares) {
            let mut row: GroupRow = self.views.get(name.key())?.unwrap_or_default();
            let newest = shares.last().and_then(|share| share.events.last()).map_or(0, |at| at.offset);
            for new in shares {
                match row.shares.iter_mut().rfind(|it| it.file == new.file && it.unit == new.unit) {
                    Some(share) => share.events.extend(new.events),
                    None => row.shares.push(new),
                }
            }
            row.name = name;
            self.views.put(row.name.key(), &row)?;
            self.touch(&row, newest);
        }
        Ok(())
    }

    /// Notes that a group, and those that read it, must be projected again.
    fn touch(&mut self, group: &GroupRow, offset: u64) {
        self.backlog.groups.insert(group.name.clone(), offset);
        for dependent in &group.dependents {
            self.backlog.groups.entry(GroupName::new(&group.name.source, dependent)).or_insert(offset);
        }
    }
}

/// What a needless entry weighs in [`Mark::log_waste`].
fn waste(entry: Position) -> u64 {
    1 + u64::from(entry.length >> 14)
}

/// A file's name, with its folder's where the name alone, such as `events.jsonl`, is too short to be an id.
pub(crate) fn namesake_key(file: &FileId) -> [u8; 8] {
    let mut parts = file.path.rsplit('/');
    let name = parts.next().unwrap_or_default();
    let folder = parts.next().filter(|_| name.len() < 24).unwrap_or_default();
    Key::of(&file.source).and(folder).and(name).0.to_be_bytes()
}

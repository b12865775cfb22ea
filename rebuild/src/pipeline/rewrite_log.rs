//! Writes the log's next generation, without superseded entries and with small ones joined.

use std::collections::BTreeMap;

use annals_store::CaptureId;
use annals_store::log::{Log, Position};

use super::Update;
use super::journal::Journal;
use super::parse::Gathered;
use crate::Result;
use crate::entry::{Entry, EventSource, Events, Parsed};
use crate::views::rows::{FileRow, GroupName, GroupRow, ONLY, Replaced, Share};

/// The log is written anew once it wastes this many entries, and one more for each 64 KiB of it.
const MIN_WASTE: u64 = 128;
/// Entries below this size are joined with their neighbours.
const SMALL_ENTRY: u32 = 32 << 10;

impl Update<'_> {
    pub(super) fn is_log_wasteful(&self) -> bool {
        self.mark.log_waste >= MIN_WASTE + (self.mark.log_size >> 16)
    }

    /// The old generation stays in use until the views that name the new one are committed.
    pub(crate) fn rewrite_log(&mut self) -> Result<()> {
        let store = &self.archive.store;
        let generation = self.mark.log_generation + 1;
        self.sweep()?;
        let log = Log::open_for_writing(store, generation)?;

        let mut packs: Vec<_> = self.holdings.packs.values_mut().collect();
        packs.sort_unstable_by_key(|held| held.entry);
        for held in packs {
            held.entry = copy(&self.journal.log, held.entry, &log)?;
        }
        let mut files = Vec::new();
        self.views.scan(&[], |row: FileRow| files.push((row.stored.history.file, row.parsed, row.groups)))?;
        files.sort_unstable_by(|a, b| a.0.cmp(&b.0));
        for (file, parsed, groups) in files {
            let key = file.key();
            let row = |group: &String| self.views.require(GroupName::new(&file.source, group).key());
            let mut rows: Vec<GroupRow> = groups.iter().map(row).collect::<Result<_>>()?;
            let mut units: BTreeMap<CaptureId, Vec<(&str, &mut Share)>> = BTreeMap::new();
            for GroupRow { name, shares, .. } in &mut rows {
                shares
                    .iter_mut()
                    .filter(|it| it.file == key)
                    .for_each(|it| units.entry(it.unit).or_default().push((&name.name, it)));
            }
            for (unit, parsed) in parsed {
                for (group, share) in units.remove(&unit).unwrap_or_default() {
                    share.events = self.copy_share(group, share, &log)?;
                }
                log.append(&Entry::Parsed(Parsed { restarts: true, ..parsed }).seal()?)?;
            }
            rows.iter().try_for_each(|row| self.views.put(row.name.key(), row))?;
        }
        self.forget_replaced()?;
        (self.journal, self.mark.log_waste) = (Journal::new(log), 0);
        self.views.put(ONLY, &self.mark)?;
        self.save(true)?;
        self.sweep()
    }

    fn copy_share(&self, group: &str, share: &Share, log: &Log) -> Result<Vec<Position>> {
        let mut copied = Vec::new();
        for run in share.events.chunk_by(|a, b| a.length < SMALL_ENTRY && b.length < SMALL_ENTRY) {
            if let [only] = run {
                copied.push(copy(&self.journal.log, *only, log)?);
                continue;
            }
            let mut joined = Gathered::default();
            for at in run {
                self.journal.log.records(*at)?.into_iter().for_each(|record| joined.push(record));
            }
            let events =
                Events { group: group.to_owned(), fingerprint: share.fingerprint, records: joined.records };
            copied.push(log.append(&Entry::Events(events).seal()?)?);
        }
        Ok(copied)
    }

    /// Drops the notes of replaced packs, which have all been swept away.
    fn forget_replaced(&mut self) -> Result<()> {
        let mut names = Vec::new();
        self.views.scan_bytes::<Replaced>(&[], |name, _| {
            names.push(name.to_vec());
            Ok(std::ops::ControlFlow::Continue(()))
        })?;
        names.into_iter().for_each(|name| self.views.remove::<Replaced>(name));
        Ok(())
    }
}

/// Copies an entry, unless it is damaged.
fn copy(from: &Log, at: Position, to: &Log) -> Result<Position> {
    let sealed = from.sealed(at)?;
    if sealed.is_sound() { Ok(to.append(&sealed)?) } else { Err(from.damaged(at.offset).into()) }
}

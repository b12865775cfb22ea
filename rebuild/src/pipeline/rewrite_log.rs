//! Writes the log's next generation, without superseded entries and with small ones joined.

use std::collections::BTreeMap;

use annals_store::CaptureId;
use annals_store::log::{Log, Position};

use super::apply::Draft;
use super::sorter::Gathered;
use crate::Result;
use crate::entry::{Entry, EventSource, Events, Parsed};
use crate::views::members::Members;
use crate::views::rows::{FileRow, GroupName, GroupRow, Mark, Replaced, Share};

/// The log is written anew once it wastes this many entries, and one more for each 64 KiB of it.
const MIN_WASTE: u64 = 128;
/// So it is once this many bytes, and a third of it, are superseded, as by the versions of a long document.
const MIN_SUPERSEDED: u64 = 96 << 10;
/// Entries below this size are joined with their neighbours.
const SMALL_ENTRY: u32 = 32 << 10;

pub(super) fn is_due(mark: &Mark) -> bool {
    mark.log_waste >= MIN_WASTE + (mark.log_size >> 16)
        || mark.log_superseded >= MIN_SUPERSEDED.max(mark.log_size / 3)
}

pub(super) struct LogRewrite<'a> {
    pub from: &'a Log,
    pub to: Log,
}

impl LogRewrite<'_> {
    /// Copies what `draft` names, and has it name the copies. The packs that it knows as replaced must be gone.
    pub(super) fn run(self, Draft { views, mark, holdings, .. }: &mut Draft) -> Result<Log> {
        let mut packs: Vec<_> = holdings.packs.values_mut().collect();
        packs.sort_unstable_by_key(|held| held.entry);
        for held in packs {
            held.entry = self.copy(held.entry)?;
        }
        let (mut files, members) = (Vec::new(), Members::read(views)?);
        views.scan(&[], |row: FileRow| files.push((row.stored.history.file, row.parsed)))?;
        files.sort_unstable_by(|a, b| a.0.cmp(&b.0));
        for (file, parsed) in files {
            let key = file.key();
            let row = |group: &String| views.require(GroupName::new(&file.source, group).key());
            let mut rows: Vec<GroupRow> = members.of(key).iter().map(row).collect::<Result<_>>()?;
            let mut units: BTreeMap<CaptureId, Vec<(&str, &mut Share)>> = BTreeMap::new();
            for GroupRow { name, shares, .. } in &mut rows {
                shares
                    .iter_mut()
                    .filter(|it| it.file == key)
                    .for_each(|it| units.entry(it.unit).or_default().push((&name.name, it)));
            }
            for (unit, parsed) in parsed {
                for (group, share) in units.remove(&unit).unwrap_or_default() {
                    share.events = self.copy_share(group, share)?;
                }
                self.to.append(&Entry::Parsed(Parsed { restarts: true, ..parsed }).seal()?)?;
            }
            rows.iter().try_for_each(|row| views.put(row.name.key(), row))?;
        }
        let mut replaced = Vec::new();
        views.scan_bytes::<Replaced>(&[], |name, _| {
            replaced.push(name.to_vec());
            Ok(std::ops::ControlFlow::Continue(()))
        })?;
        replaced.into_iter().for_each(|name| views.remove::<Replaced>(name));
        (mark.log_waste, mark.log_superseded) = (0, 0);
        Ok(self.to)
    }

    fn copy_share(&self, group: &str, share: &Share) -> Result<Vec<Position>> {
        let mut copied = Vec::new();
        for run in share.events.chunk_by(|a, b| a.length < SMALL_ENTRY && b.length < SMALL_ENTRY) {
            if let [only] = run {
                copied.push(self.copy(*only)?);
                continue;
            }
            let mut joined = Gathered::default();
            for at in run {
                self.from.records(*at)?.into_iter().for_each(|record| joined.push(record));
            }
            let events = Events {
                group: group.to_owned(),
                fingerprint: share.fingerprint,
                records: joined.records,
                verbatim: Vec::new(),
            };
            copied.push(self.to.append(&Entry::Events(events).seal()?)?);
        }
        Ok(copied)
    }

    /// Copies an entry, unless it is damaged.
    fn copy(&self, at: Position) -> Result<Position> {
        let sealed = self.from.sealed(at)?;
        if sealed.is_sound() {
            Ok(self.to.append(&sealed)?)
        } else {
            Err(self.from.damaged(at.offset).into())
        }
    }
}

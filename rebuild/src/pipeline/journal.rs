//! The log as an update sees it.

use std::sync::{Mutex, PoisonError};

use annals_model::event::Record;
use annals_store::log::{Log, Position, Sealed};
use rustc_hash::FxHashMap;

use crate::Result;
use crate::entry::{Entry, EventSource};

/// Positions of entries that a dry run keeps in memory start here.
const UNWRITTEN: u64 = 1 << 62;

pub(crate) struct Journal {
    pub log: Log,
    /// In a dry run, the entries that would have been appended.
    unwritten: Option<Vec<Sealed>>,
    /// Records that were just parsed, by their entry's offset, which spares decoding them again.
    fresh: Mutex<FxHashMap<u64, Vec<Record>>>,
}

impl Journal {
    pub(crate) fn new(log: Log) -> Self {
        Self { log, unwritten: None, fresh: Mutex::default() }
    }

    /// From now on, writes nothing.
    pub(crate) fn make_dry(&mut self) {
        self.unwritten.get_or_insert_default();
    }

    pub(crate) fn is_dry(&self) -> bool {
        self.unwritten.is_some()
    }

    pub(crate) fn append(&mut self, entry: Sealed) -> Result<Position> {
        let Some(unwritten) = &mut self.unwritten else { return Ok(self.log.append(&entry)?) };
        unwritten.push(entry);
        Ok(Position { offset: UNWRITTEN + unwritten.len() as u64 - 1, length: 0 })
    }

    pub(super) fn keep_fresh(&mut self, at: Position, records: Vec<Record>) {
        self.fresh.get_mut().unwrap_or_else(PoisonError::into_inner).insert(at.offset, records);
    }

    pub(super) fn drop_fresh(&mut self) {
        self.fresh = Mutex::default();
    }
}

impl EventSource for Journal {
    fn records(&self, at: Position) -> Result<Vec<Record>> {
        if let Some(records) = self.fresh.lock().unwrap_or_else(PoisonError::into_inner).remove(&at.offset) {
            return Ok(records);
        }
        let unwritten =
            at.offset.checked_sub(UNWRITTEN).and_then(|at| self.unwritten.as_ref()?.get(at as usize));
        match unwritten.and_then(Entry::open) {
            Some(Entry::Events(events)) => Ok(events.records),
            _ => self.log.records(at),
        }
    }
}

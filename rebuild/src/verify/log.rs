//! Checks each record of the log, and notes the packs that it knows.

use std::collections::{BTreeMap, BTreeSet};

use annals_store::log::{Log, Position};
use annals_store::{Hash, Store};
use rayon::prelude::*;

use crate::Result;
use crate::entry::Entry;
use crate::views::rows::Mark;

/// How many records are checked at a time.
const STEP: usize = 128;

#[derive(Default)]
pub(super) struct LogCheck {
    pub generation: u64,
    /// `None` if it is missing.
    pub log: Option<Log>,
    /// Where the first record starts that is damaged or cut off.
    pub damaged_at: Option<u64>,
    /// Where each pack's manifest lies.
    pub packs: BTreeMap<Hash, Position>,
    /// The packs that were logged before the mark.
    pub marked_packs: BTreeSet<Hash>,
    /// The offsets of the sound records, in order.
    sound: Vec<u64>,
}

impl LogCheck {
    /// What lies after `mark` may be unfinished, so it is read but not judged.
    pub(super) fn run(store: &Store, mark: Option<&Mark>) -> Result<Self> {
        let generations = Log::generations(store)?;
        let generation = mark.map(|mark| mark.log_generation).or(generations.last().copied()).unwrap_or(1);
        let mut check = Self { generation, ..Self::default() };
        if !generations.contains(&generation) {
            return Ok(check);
        }
        let log = Log::open(store, generation)?;
        let marked = mark.map_or(log.size()?, |mark| mark.log_size);
        let mut records = log.scan(0)?.peekable();
        while records.peek().is_some() {
            let step: Vec<_> = records.by_ref().take(STEP).collect::<Result<_, _>>()?;
            let opened: Vec<_> =
                step.par_iter().map(|(at, sealed)| (*at, Entry::open_pack(sealed))).collect();
            for (at, entry) in opened {
                match entry {
                    None if at.offset < marked => _ = check.damaged_at.get_or_insert(at.offset),
                    None => {}
                    Some(pack) => {
                        check.sound.push(at.offset);
                        check.packs.extend(pack.as_ref().map(|pack| (pack.name, at)));
                        check.marked_packs.extend(pack.map(|pack| pack.name).filter(|_| at.offset < marked));
                    }
                }
            }
        }
        let size = log.size()?;
        check.damaged_at = check.damaged_at.or((size < marked).then_some(size));
        Ok(Self { log: Some(log), ..check })
    }

    pub(super) fn holds(&self, at: &Position) -> bool {
        self.sound.binary_search(&at.offset).is_ok()
    }
}

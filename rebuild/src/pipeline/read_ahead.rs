//! Reads the text of many new sessions of a database in one pass over its journal.
//!
//! A journal has its rows by table and key, so one session's lie far apart. Read session by session, each frame
//! would be decompressed again for each of them.

use std::collections::BTreeMap;

use annals_clients::Encoding;
use annals_model::event::Record;
use annals_store::log::Position;
use annals_store::{CaptureId, FileKey, Frames};
use rayon::prelude::*;

use super::indexing::{Text, Texts};
use super::journal::Journal;
use crate::Result;
use crate::assemble::sources::Loader;
use crate::assemble::texts::Spot;
use crate::context::Context;
use crate::entry::EventSource;
use crate::views::Views;
use crate::views::rows::{GroupName, GroupRow};

/// A pass ends with this many bytes of rows, each of which counts for its events too.
const PASS_SIZE: usize = 24 << 20;
const EVENTS_SIZE: usize = 512;
/// So many groups are loaded at a time, and so many are in one pass at most.
const LOAD_STEP: usize = 16;
const PASS_GROUPS: usize = 1024;
/// A group with more than this in the log, or more than a pass in the journal, is large enough to be read by itself.
const MAX_LOGGED: u64 = 128 << 10;

pub(super) struct ReadAhead<'a> {
    pub context: Context<'a>,
    pub views: &'a Views,
    pub frames: &'a Frames,
}

/// An entry of the log, and the unit that it came from.
struct Loaded {
    unit: (FileKey, CaptureId),
    at: Position,
    records: Vec<Record>,
}

impl ReadAhead<'_> {
    /// Returns for how many of the first `names` it has read, at least one, and the texts. `journal` keeps their events.
    pub(super) fn run(&self, names: &[GroupName], journal: &mut Journal) -> Result<(usize, Texts)> {
        let loader = Loader::new(self.views, &*journal);
        let (count, loaded) = self.load_pass(names, &loader, &*journal)?;
        let mut units: BTreeMap<_, Vec<Spot>> = BTreeMap::new();
        for (name, Loaded { unit, records, .. }) in &loaded {
            let with_text = records.iter().filter(|it| it.messages().next().is_some());
            units
                .entry((&name.source, *unit))
                .or_default()
                .extend(with_text.map(|it| (it.offset, it.length)));
        }
        let mut texts = Texts::default();
        let mut sources = Vec::new();
        for ((source, (file, unit)), spots) in units {
            let client = self.context.client(source)?;
            sources.extend(loader.empty_source(client, file, unit)?.map(|source| (source, client, spots)));
        }
        // That is their order in the packs, where small databases share a frame.
        sources.sort_by(|(a, ..), (b, ..)| a.id().cmp(b.id()));
        for (source, client, mut spots) in sources {
            spots.sort_unstable();
            // Damage is met again, and reported, for the sessions that it touches.
            let contents =
                source.contents(client, &source.file.stored, self.frames, &spots).unwrap_or_default();
            let read = spots.par_iter().zip(contents).map(|(spot, messages)| {
                ((source.unit, spot.0), messages.into_iter().map(Text::of).collect::<Vec<_>>())
            });
            texts.extend(read.collect::<Vec<_>>());
        }
        drop(loader);
        loaded.into_iter().for_each(|(_, it)| journal.keep_fresh(it.at, it.records));
        Ok((count, texts))
    }

    fn load_pass<'n>(
        &self,
        names: &'n [GroupName],
        loader: &Loader<'_>,
        events: &dyn EventSource,
    ) -> Result<(usize, Vec<(&'n GroupName, Loaded)>)> {
        let (mut count, mut size, mut pass) = (0, 0, Vec::new());
        for step in names[..names.len().min(PASS_GROUPS)].chunks(LOAD_STEP) {
            let load = |name| self.load(name, loader, events);
            let groups: Result<Vec<_>> = if step.len() < LOAD_STEP {
                step.iter().map(load).collect()
            } else {
                step.par_iter().map(load).collect()
            };
            for (name, entries) in step.iter().zip(groups?) {
                let own: usize = entries
                    .iter()
                    .flat_map(|it| &it.records)
                    .map(|it| it.length as usize + EVENTS_SIZE)
                    .sum();
                if own <= PASS_SIZE {
                    size += own;
                    if size > PASS_SIZE {
                        return Ok((count, pass));
                    }
                    pass.extend(entries.into_iter().map(|it| (name, it)));
                }
                count += 1;
            }
        }
        Ok((count, pass))
    }

    /// A group's entries from journals, unless the index has some of its text already.
    fn load(&self, name: &GroupName, loader: &Loader<'_>, events: &dyn EventSource) -> Result<Vec<Loaded>> {
        let row: GroupRow = self.views.get(name.key())?.unwrap_or_default();
        let logged: u64 = row.shares.iter().flat_map(|it| &it.events).map(|at| u64::from(at.length)).sum();
        let is_wanted = row.conversations.is_empty() && logged <= MAX_LOGGED;
        let Some(client) = self.context.client(&name.source).ok().filter(|_| is_wanted) else {
            return Ok(Vec::new());
        };
        let mut loaded = Vec::new();
        for share in &row.shares {
            let source = loader.empty_source(client, share.file, share.unit)?;
            if source.is_some_and(|it| matches!(it.kind.encoding, Encoding::Rows(_))) {
                for &at in &share.events {
                    loaded.push(Loaded { unit: (share.file, share.unit), at, records: events.records(at)? });
                }
            }
        }
        Ok(loaded)
    }
}

//! Removes from `raw/` whatever a tombstone bars.
//!
//! Every version of each file concerned is stored again as the gate judges it, and the packs that held the old
//! chunks and captures are replaced. The result is the same on every machine. The log and the views are then
//! made anew, so nothing of the erased text can linger in them.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, BTreeSet};

use annals_clients::Grouping;
use annals_ingest::admit::{Exclusions, Gate, GroupKey};
use annals_store::{Capture, FileKey, Frames, Hash, Pack, PackWriter, Part, Recorder, StoredFile, Tombstone};
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::fold::Cargo;
use super::review::{Depth, Review, Verdicts};
use super::store_again::{has_whole_twin, store_again};
use crate::assemble::units::units;
use crate::context::Context;
use crate::mark_files::Barred;
use crate::views::marks::of_emptied_projects;
use crate::views::members::Members;
use crate::views::rows::{FileRow, Holdings};
use crate::views::{Views, ties};
use crate::{Error, Result};

pub(super) struct Eraser<'a> {
    pub context: Context<'a>,
    pub views: &'a Views,
    /// The packs in use, and the tombstones.
    pub holdings: &'a Holdings,
    /// The only files that need judging, unless they bring a tie to others.
    pub only: Option<&'a BTreeSet<FileKey>>,
}

impl Eraser<'_> {
    /// Fails with [`Error::Erased`] if there was anything to erase. Else returns the packs of any new tombstones.
    pub(super) fn run(&self) -> Result<Vec<Pack>> {
        let store = self.context.store;
        let mut gate = Gate::new(self.context.clients, &self.holdings.tombstones, Exclusions::default());
        ties::teach(self.views, &mut gate)?;
        let (mut reached, frames) = (gate.conclude(), Frames::new(store));
        let members = Members::read(self.views)?;
        reached.extend(self.follow_traces(&mut gate, &members, &frames)?);
        let only = self.only.filter(|_| reached.is_empty());
        let (review, mut suspects) =
            (Review { context: self.context, gate: &gate, frames: &frames }, Vec::new());
        let (mut barred, mut marks) =
            (Barred::by(self.holdings.tombstones.iter().chain(&reached)), Vec::new());
        // The machine that forgot may have lacked a project's marks, or have had more of its conversations.
        let emptied = of_emptied_projects(self.views, |row| {
            gate.is_forgotten(&row.conversation.source, GroupKey::of(&row.group))
        })?;
        reached.extend(barred.add_files(emptied));
        self.views.scan(&[], |row: FileRow| {
            if barred.covers(&row.stored.history.file) {
                marks.push((review.condemn(&row.stored), row.stored));
            } else if only.is_none_or(|only| only.contains(&row.stored.history.file.key())) {
                let depth =
                    if review.suspects(&row.stored, &members) { Depth::Records } else { Depth::Bytes };
                suspects.extend(
                    (depth == Depth::Records || !gate.redactions().is_empty()).then_some((row.stored, depth)),
                );
            }
        })?;
        // That is their order in the packs.
        suspects.sort_unstable_by(|(a, _), (b, _)| a.history.file.cmp(&b.history.file));
        let judge = |(stored, depth): (StoredFile, Depth)| {
            let verdicts = review.verdicts(&stored, depth).map_err(annals_store::Error::from_read)?;
            let is_changed = !verdicts.by_unit.is_empty()
                || !stored.history.waiting().is_empty()
                || stored.history.versions().iter().any(|it| it.ends_run && has_whole_twin(&stored, it));
            Ok(is_changed.then(|| (stored.history.file.key(), (stored, verdicts))))
        };
        let mut files: BTreeMap<_, _> =
            suspects.into_par_iter().map(judge).filter_map(Result::transpose).collect::<Result<_>>()?;
        files.extend(marks.into_iter().map(|(verdicts, it)| (it.history.file.key(), (it, verdicts))));
        if !reached.is_empty() || !files.is_empty() {
            store.raise_format_version()?;
        }
        let packs = PackWriter::new(store, PackWriter::FAST).finish_with(reached, Vec::new())?;
        if files.is_empty() {
            return Ok(packs);
        }
        store.discard_damaged()?;
        self.rewrite_without(files, &review)?;
        Err(Error::Erased)
    }

    /// What another machine stored of a session after it was forgotten here leaves traces that no tombstone has.
    fn follow_traces(&self, gate: &mut Gate, members: &Members, frames: &Frames) -> Result<Vec<Tombstone>> {
        let (mut files, mut tombstones) = (Vec::new(), Vec::new());
        self.views.scan(&[], |FileRow { stored, .. }| {
            let (source, groups) = (&stored.history.file.source, members.of(stored.history.file.key()));
            let is_forgotten = groups.iter().any(|it| gate.is_forgotten(source, GroupKey::of(it)));
            files.extend((is_forgotten && gate.has_loose_records(source)).then_some(stored));
        })?;
        for stored in &files {
            let review = Review { context: self.context, gate, frames };
            let kind = review.kind_of(stored);
            let Some(reader) = review.reader(stored, &kind).filter(|_| kind.grouping != Grouping::PerRecord)
            else {
                continue;
            };
            for (_, version) in units(&stored.history, &kind) {
                let surveyed =
                    gate.survey(reader, &|| Ok(Box::new(stored.content(frames, version, 0).patched())), None);
                let (_, findings) = surveyed.map_err(annals_store::Error::from_read)?;
                tombstones.extend(gate.follow(reader.client.id(), findings.leaves(reader)));
            }
        }
        Ok(tombstones)
    }

    fn rewrite_without(
        &self,
        mut files: BTreeMap<FileKey, (StoredFile, Verdicts)>,
        review: &Review<'_>,
    ) -> Result<()> {
        let store = self.context.store;
        let packs =
            self.holdings.packs.keys().map(|&name| Pack::read(store, name)).collect::<Result<Vec<_>, _>>()?;
        let captures = || packs.iter().flat_map(|pack| &pack.manifest.files);
        // A file that shares only part of a chunk with these could keep erased bytes alive, so it is stored again too.
        let doomed: FxHashMap<Hash, u32> = files
            .values()
            .flat_map(|(it, _)| &it.places)
            .map(|(chunk, place)| (*chunk, place.length))
            .collect();
        let is_partial = |part: &Part| matches!(part, Part::Chunk(chunk, _, length) if doomed.get(chunk).is_some_and(|whole| length < whole));
        for it in
            captures().filter(|it| it.captures.iter().flat_map(|capture| &capture.parts).any(is_partial))
        {
            if let Entry::Vacant(slot) = files.entry(it.file.key()) {
                let stored = self.views.require::<FileRow>(it.file.key().as_bytes())?.stored;
                let verdicts = Verdicts { by_unit: BTreeMap::new(), kind: review.kind_of(&stored) };
                slot.insert((stored, verdicts));
            }
        }
        let others = captures().filter(|it| !files.contains_key(&it.file.key()));
        let needed: FxHashSet<Hash> = others.flat_map(|it| &it.captures).flat_map(Capture::chunks).collect();

        let mut recorder =
            Recorder::new(PackWriter::new(store, PackWriter::FAST), |chunk| needed.contains(&chunk));
        for (stored, verdicts) in files.values() {
            store_again(stored, verdicts, review, &mut recorder)?;
        }
        let mut cargo = Cargo::default();
        for pack in packs.iter().filter(|Pack { name, manifest }| {
            manifest.files.iter().any(|it| files.contains_key(&it.file.key()))
                || manifest.places(*name).any(|(chunk, _)| !needed.contains(&chunk))
        }) {
            cargo.add(pack.clone());
        }
        cargo.files.retain(|file, _| !files.contains_key(&file.key()));
        cargo.places.retain(|chunk, _| needed.contains(chunk));
        let mut writer = recorder.into_packs();
        writer.mark_as_erasure();
        cargo.unload(self.context, self.views, writer).map(drop)
    }
}

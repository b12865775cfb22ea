//! Works out what forgetting takes with it, and the tombstones that say so.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use annals_clients::Framing;
use annals_ingest::Exclusions;
use annals_ingest::admit::{Gate, GroupKey, Leaves, copy_trace, fork_trace, version_traces};
use annals_model::hash::Trace;
use annals_model::thread::Kind;
use annals_store::{Hash, Tombstone};
use rustc_hash::FxHashSet;

use super::going::Going;
use super::request::{Erasure, Forgetting, Forks};
use crate::Result;
use crate::assemble::sources::{Source, Sources};
use crate::assemble::units::decoded;
use crate::pipeline::{Depth, Review};
use crate::views::members::Members;
use crate::views::rows::{FileRow, GroupName, GroupRow, TiesRow};
use crate::views::ties;

impl Going<'_> {
    pub(super) fn plan(mut self, request: &Forgetting) -> Result<Erasure> {
        request.names.iter().try_for_each(|name| self.take_named(name))?;
        let mut erasure = Erasure { tombstones: self.take_folders(&request.folders)?, ..Erasure::default() };
        let ties: Vec<TiesRow> = self.views.all(&[])?;
        loop {
            (erasure.forks, erasure.relatives) = self.kin(&ties)?;
            if request.forks != Forks::Erase || erasure.forks.is_empty() {
                break;
            }
            self.take(erasure.forks.iter().map(|fork| self.group_of(fork.id)).collect::<Result<_>>()?)?;
        }
        self.add_unlinked_copies(&mut erasure)?;
        self.take_kept_starts()?;

        let borne: FxHashSet<_> = ties.iter().flat_map(|TiesRow(_, ties)| ties.borne()).collect();
        let mut traces = BTreeMap::<_, BTreeSet<_>>::new();
        if request.forks == Forks::Erase {
            for (source, trace) in self.of_unnamed_forks(&ties) {
                traces.entry(source).or_default().insert(trace);
            }
        }
        for (name, row) in &self.groups {
            let (sources, source) = (self.load(name)?, name.source.clone());
            let traces = traces.entry(source.clone()).or_default();
            traces.extend(left_by(name, &sources, request.forks, &borne));
            // A checkpoint's name is a tag, under which the client saves new history too.
            let is_checkpoint = |id| self.conversations[id].kind == Kind::Checkpoint;
            if !row.conversations.is_empty() && row.conversations.iter().all(is_checkpoint) {
                let version =
                    |it: &Source| version_traces(it.reader(sources.client), &name.name, &it.records).pop();
                traces.extend(sources.own().iter().filter_map(version));
            } else {
                let group = GroupKey::of(&name.name).0;
                erasure.tombstones.push(Tombstone::Session {
                    source,
                    group,
                    kept: self.inherited(row, &sources)?,
                });
            }
        }
        let barred: FxHashSet<_> = traces.values().flatten().copied().collect();
        let traces = traces.into_iter().filter(|(_, traces)| !traces.is_empty());
        erasure.tombstones.extend(
            traces.map(|(source, traces)| Tombstone::Traces { source, traces: Vec::from_iter(traces) }),
        );

        // The gate knows what else belongs to these, such as pastes.
        let mut gate = Gate::new(self.context.clients, &erasure.tombstones, Exclusions::default());
        ties::teach(self.views, &mut gate)?;
        gate.conclude();
        for TiesRow(name, ties) in ties {
            if gate.is_forgotten(&name.source, GroupKey::of(&name.name))
                || ties.borne().any(|it| barred.contains(&it))
                    && self.is_note(&self.group(&name, &name.name)?.conversations)?
            {
                self.take(vec![name])?;
            }
        }
        self.add_later_memories(&mut erasure)?;
        erasure.tombstones.extend(self.bar_marks(&erasure.tombstones)?);
        for name in self.groups.keys() {
            erasure.source_files.extend(self.load(name)?.own().iter().map(|source| source.id().full_path()));
        }
        self.add_others_files(&gate, &mut erasure.source_files)?;
        erasure.conversations = self.conversations.into_values().collect();
        erasure.conversations.sort_by_key(|it| it.started_at);
        Ok(erasure)
    }

    /// Adds the files that lose records which name no session, such as a title or a line of a prompt log.
    fn add_others_files(&self, gate: &Gate, files: &mut BTreeSet<PathBuf>) -> Result<()> {
        let (review, mut suspects) =
            (Review { context: self.context, gate, frames: &self.frames }, Vec::new());
        let members = Members::read(self.views)?;
        self.views.scan(&[], |row: FileRow| {
            let is_named = files.contains(&row.stored.history.file.full_path());
            suspects.extend((!is_named && review.suspects(&row.stored, &members)).then_some(row.stored));
        })?;
        // The erasure itself reports a file that cannot be read.
        suspects.retain(|it| review.verdicts(it, Depth::Records).is_ok_and(|it| !it.by_unit.is_empty()));
        files.extend(suspects.iter().map(|it| it.history.file.full_path()));
        Ok(())
    }

    /// The starts of a group's files that the forks which stay read their turns from.
    fn inherited(&self, group: &GroupRow, own: &Sources) -> Result<Vec<(u64, Hash)>> {
        let mut ends = BTreeMap::new();
        for dependent in
            group.dependents.iter().map(|dependent| GroupName::new(&group.name.source, dependent))
        {
            if self.groups.contains_key(&dependent) {
                continue;
            }
            let sources = self.load(&dependent)?;
            for piece in sources
                .assemble()
                .threads
                .iter()
                .filter(|it| it.kind != Kind::PromptLog)
                .flat_map(|it| &it.turns)
                .flat_map(|it| &it.pieces)
            {
                let end: &mut u64 = ends.entry(sources.all[piece.file as usize].unit).or_default();
                *end = piece.record.end().max(*end);
            }
        }
        let mut kept = Vec::new();
        for source in own.own() {
            let Some(&end) = ends.get(&source.unit) else { continue };
            // The lines up to the next message close the turn and hold its tokens.
            let next = source
                .records
                .iter()
                .find(|record| record.offset >= end && record.messages().next().is_some());
            let size = next
                .filter(|_| source.kind.framing == Framing::Lines)
                .map_or(u64::MAX, |record| record.offset);
            let mut hasher = blake3::Hasher::new();
            let bytes = decoded(&source.file.stored, &source.version, &source.kind, &self.frames, 0);
            bytes
                .and_then(|it| hasher.update_reader(std::io::Read::take(it, size)).map(drop))
                .map_err(annals_store::Error::from_read)?;
            kept.push((hasher.count(), hasher.finalize().into()));
        }
        Ok(kept)
    }
}

/// The traces by which a group's loose records, copies and forks are known. `borne` has those that are archived.
fn left_by(name: &GroupName, sources: &Sources, forks: Forks, borne: &FxHashSet<Trace>) -> Vec<Trace> {
    let mut leaves = Leaves::default();
    sources.own().iter().for_each(|it| leaves.add(it.reader(sources.client), &it.records));
    leaves.place_prompts(&name.source, GroupKey::of(&name.name));
    // Only a session that looks to other groups gets its title from one, and the rest would be most of the bytes.
    leaves.by_record.retain(|(_, trace)| !sources.row.related.is_empty() || borne.contains(trace));
    let mut traces: Vec<_> =
        leaves.always.into_iter().chain(leaves.by_record).map(|(_, trace)| trace).collect();
    let source = sources.client.id();
    for thread in sources.assemble().threads.iter().filter(|it| it.kind != Kind::Checkpoint) {
        traces.extend((forks != Forks::Keep).then(|| copy_trace(source, &thread.identity)));
        traces.extend((forks == Forks::Erase).then(|| fork_trace(source, &thread.identity)));
    }
    traces
}

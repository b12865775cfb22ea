//! What follows from the exclusions: where each group stands, and what must be remembered of that.

use std::collections::BTreeSet;

use annals_clients::read::Reader;
use annals_model::event::Key;
use annals_model::{Hash, Millis};
use annals_store::{Overrun, Tombstone};
use rustc_hash::FxHashMap;

use super::claim::{Claim, Place};
use super::gate::{Gate, Source};
use super::notes::{Note, Notes};
use super::standing::{Placer, Standing};
use super::survey::Survey;
use super::ties::{GroupKey, TIMELESS, Ties};

impl Gate {
    /// For each source, a key that changes when more is known, so that what waits is worth judging again.
    pub fn knowledge(&self) -> FxHashMap<&'static str, Key> {
        let projects = self.projects().into_iter().fold(Key::default(), Key::and);
        let placed = |source: &Source| source.atlas.ties.values().filter(|it| !it.stays.is_empty()).count();
        self.sources.iter().map(|(id, source)| (*id, projects.and_number(placed(source) as u64))).collect()
    }

    /// Works out what the projects that are known make of the clients' folders for them.
    pub(super) fn place_folders(&mut self) {
        let standing =
            |project| if self.exclusions.holds(project) { Standing::Excluded } else { Standing::Welcome };
        let projects: Vec<_> = self.projects().into_iter().map(|it| (it.to_owned(), standing(it))).collect();
        for source in self.sources.values_mut().filter(|it| !it.atlas.ties.is_empty()) {
            source.folders.clear();
            for (project, standing) in &projects {
                for folder in source.client.profile().folders_of(project) {
                    let known = source.folders.entry(folder).or_default();
                    *known = known.worse(*standing);
                }
            }
        }
    }

    /// Tombstones for what `machine` stored of sessions that have now proved to enter an excluded folder.
    pub fn overruns(&self, machine: &str, noted: Millis) -> Vec<Tombstone> {
        let mut tombstones = Vec::new();
        for (id, source) in self.sources.iter().filter(|(_, it)| self.excludes_from(it.client)) {
            for (group, last_anchor) in &source.unsuspected {
                let ties = &source.atlas.ties[group];
                // A subagent may have been stored before the session that started it was known.
                let has_new_excluded_parent =
                    ties.parents.iter().any(|it| !source.stored.contains(it) && self.excludes(id, *it));
                let standing = if has_new_excluded_parent {
                    self.placed(source, |it| it.standing(*group))
                } else {
                    Standing::by_records(ties, &self.exclusions)
                };
                let cut = match standing {
                    Standing::Cut(cut) if cut.last != TIMELESS => Some(cut),
                    // Turns that were shown to be welcome are never taken for lack of a time.
                    Standing::Excluded if last_anchor.is_none() || has_new_excluded_parent => None,
                    _ => continue,
                };
                let overrun = Overrun { machine: Hash::of(machine.as_bytes()), noted, cut };
                tombstones.push(Tombstone::Overrun { source: (*id).to_owned(), group: group.0, overrun });
            }
        }
        tombstones
    }

    /// Adds what must be remembered of the sessions that are excluded.
    pub fn note(&self, notes: &mut Notes) {
        for (id, source) in self.sources.iter().filter(|(_, it)| self.excludes_from(it.client)) {
            let is_told = |it: &Ties| !it.stays.is_empty() || !it.parents.is_empty() && it.has_messages;
            for (group, ties) in
                source.atlas.ties.iter().filter(|(it, ties)| is_told(ties) && self.excludes(id, **it))
            {
                notes.0.entry((*id).to_owned()).or_default().insert(*group, Note::of(ties));
            }
        }
    }

    /// Tombstones for the records of a shared file that lie in an excluded folder and that no group accounts for.
    pub fn bar_loose(&self, reader: Reader<'_>, survey: &Survey) -> Vec<Tombstone> {
        let (source, id) = (self.source(reader), reader.client.id());
        let folder = reader.client.profile().project_folder(reader.path);
        let is_all_out = folder.is_some_and(|it| source.folders.get(it) == Some(&Standing::Excluded));
        let (mut tombstones, mut traces) = (BTreeSet::new(), BTreeSet::new());
        let out = || survey.claims.iter().filter(|it| is_all_out || it.place == Place::Excluded);
        for claim in out() {
            traces.extend(claim.trace);
            let unknown = claim.group.filter(|it| !source.atlas.ties.contains_key(it));
            tombstones.extend(unknown.map(|it| it.tombstone(id)));
        }
        // Even without a trace, this has the source's unreadable records judged.
        if !traces.is_empty() || out().any(Claim::is_unreadable) {
            tombstones.insert(Tombstone::Traces { source: id.to_owned(), traces: Vec::from_iter(traces) });
        }
        Vec::from_iter(tombstones)
    }

    /// Whether some or all of a group falls under an exclusion.
    pub fn excludes(&self, source: &str, group: GroupKey) -> bool {
        let standing = self.sources.get(source).map(|source| self.placed(source, |it| it.standing(group)));
        matches!(standing, Some(Standing::Excluded | Standing::Cut(_)))
    }

    /// Asks where groups stand under the exclusions.
    pub(super) fn placed<T>(&self, source: &Source, ask: impl FnOnce(&Placer<'_>) -> T) -> T {
        let own = |_, ties: &Ties| Standing::by_records(ties, &self.exclusions);
        let folder = |folder: &str| match source.folders.get(folder) {
            Some(known) => *known,
            None if self.exclusions.paths().all(|it| source.client.profile().lies_outside(folder, it)) => {
                Standing::Welcome
            }
            None => Standing::Unknown,
        };
        ask(&Placer { atlas: &source.atlas, own: &own, folder: &folder })
    }

    /// Every working directory that is known, with the folders above it, in which sessions may have run too.
    fn projects(&self) -> BTreeSet<&str> {
        if self.exclusions.is_empty() {
            return BTreeSet::new();
        }
        let recorded: BTreeSet<_> =
            self.sources.values().flat_map(|it| it.atlas.ties.values()).flat_map(Ties::projects).collect();
        let with_parents =
            |path| std::iter::successors(Some(path), |it: &&str| Some(it.rsplit_once(['/', '\\'])?.0));
        recorded
            .into_iter()
            .chain(self.exclusions.paths())
            .flat_map(with_parents)
            .filter(|it| !it.is_empty())
            .collect()
    }
}

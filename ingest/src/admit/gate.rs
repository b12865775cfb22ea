//! Gathers the rules and all that is known, and draws what follows from them.

use std::collections::{BTreeMap, BTreeSet};

use annals_clients::read::Reader;
use annals_clients::{Client, Encoding, Framing, Grouping};
use annals_model::event::Key;
use annals_model::hash::Trace;
use annals_model::{Hash, Millis};
use annals_store::{Overrun, Tombstone};
use rustc_hash::{FxHashMap, FxHashSet};

use super::atlas::Atlas;
use super::exclusions::Exclusions;
use super::notes::{Note, Notes};
use super::standing::{Placer, Standing, precedes};
use super::ties::{GroupKey, TIMELESS, Ties};
use super::traces::{Leaves, side_file_trace};
use crate::redaction::Redactions;

pub struct Gate {
    pub(super) exclusions: Exclusions,
    pub(super) redactions: Redactions,
    pub(super) traces: FxHashSet<Trace>,
    /// By source id.
    pub(super) sources: BTreeMap<&'static str, Source>,
}

pub(super) struct Source {
    client: &'static dyn Client,
    pub atlas: Atlas,
    /// What the projects that are known make of the client's folders for them.
    folders: FxHashMap<String, Standing>,
    /// The stored groups that were not known to name an excluded folder, each with its last anchor's time.
    unsuspected: FxHashMap<GroupKey, Option<Millis>>,
}

impl Gate {
    pub fn new<'a>(
        clients: &[&'static dyn Client],
        tombstones: impl IntoIterator<Item = &'a Tombstone>,
        exclusions: Exclusions,
    ) -> Self {
        let source = |&client: &&'static dyn Client| {
            let (atlas, folders, unsuspected) = Default::default();
            (client.id(), Source { client, atlas, folders, unsuspected })
        };
        let mut sources: BTreeMap<_, _> = clients.iter().map(source).collect();
        let (mut all_traces, mut texts) = (FxHashSet::default(), Vec::new());
        for tombstone in tombstones {
            let atlas = tombstone.source().and_then(|it| sources.get_mut(it)).map(|it| &mut it.atlas);
            match (tombstone, atlas) {
                (Tombstone::Text(redaction), _) => texts.push(*redaction),
                (Tombstone::Traces { traces, .. }, atlas) => {
                    all_traces.extend(traces);
                    atlas.into_iter().for_each(|it| it.has_forgotten = true);
                }
                (Tombstone::Session { group, kept, .. }, Some(atlas)) => atlas.forget(GroupKey(*group), kept),
                (Tombstone::Overrun { group, overrun, .. }, Some(atlas)) => {
                    atlas.overruns.entry(GroupKey(*group)).or_default().push(*overrun);
                }
                (_, None) => {}
            }
        }
        Self { exclusions, redactions: Redactions::new(&texts), traces: all_traces, sources }
    }

    /// Whether it lets every byte of such a file in, so that none needs to be read for it.
    pub fn is_open_to(&self, reader: Reader<'_>) -> bool {
        // A copy of a forgotten conversation can lie in any client's transcripts.
        let may_be_copy = !self.traces.is_empty() && !matches!(reader.kind.encoding, Encoding::Rows(_));
        !may_be_copy
            && self.redactions.is_empty()
            && !self.excludes_from(reader.client)
            && !self.source(reader).atlas.has_forgotten
    }

    /// Takes in the ties of a group that the archive holds.
    pub fn learn_stored(&mut self, source: &str, group: GroupKey, ties: Ties) {
        if let Some(source) = self.sources.get_mut(source) {
            if !ties.stays.iter().any(|it| self.exclusions.covers(&it.project)) {
                source.unsuspected.insert(group, ties.ends.last().copied());
            }
            source.atlas.ties.insert(group, ties);
        }
    }

    /// Takes in what `raw/` remembers, after the stored ties.
    pub fn recall(&mut self, notes: &Notes) {
        for (id, source) in &mut self.sources {
            for (group, note) in notes.0.get(*id).into_iter().flatten() {
                let ties = source.atlas.ties.entry(*group).or_default();
                note.complete(ties);
                if ties.stays.iter().any(|it| self.exclusions.covers(&it.project)) {
                    source.unsuspected.remove(group);
                }
            }
        }
    }

    /// Takes in what a survey found. Tells whether a record bears a trace that none was known to bear.
    pub fn learn(&mut self, source: &str, found: Vec<(GroupKey, Ties)>) -> bool {
        let Some(source) = self.sources.get_mut(source) else { return false };
        let mut has_new_trace = false;
        for (group, ties) in found {
            let known = source.atlas.ties.entry(group).or_default();
            has_new_trace |=
                ties.borne.iter().any(|it| !known.borne.contains(it) && !self.traces.contains(it));
            known.merge(ties);
        }
        has_new_trace
    }

    /// Changes when more is known of a source, so that what waits is worth judging again.
    pub fn knowledge(&self, source: &str) -> Key {
        let placed = self
            .sources
            .get(source)
            .map_or(0, |it| it.atlas.ties.values().filter(|it| !it.stays.is_empty()).count());
        self.projects().into_iter().fold(Key::default().and_number(placed as u64), Key::and)
    }

    /// Draws the conclusions from all that was learnt. Returns tombstones for what belongs to forgotten sessions.
    pub fn conclude(&mut self) -> Vec<Tombstone> {
        let projects: Vec<_> = if self.exclusions.is_empty() {
            Vec::new()
        } else {
            self.projects().into_iter().map(str::to_owned).collect()
        };
        for source in self.sources.values_mut() {
            source.atlas.index();
            source.folders.clear();
            for project in
                projects.iter().filter(|_| source.atlas.ties.values().any(|it| !it.folders.is_empty()))
            {
                let standing =
                    if self.exclusions.holds(project) { Standing::Excluded } else { Standing::Welcome };
                for folder in source.client.profile().folders_of(project) {
                    let known = source.folders.entry(folder).or_default();
                    *known = known.worse(standing);
                }
            }
        }
        let (ids, mut tombstones) = (Vec::from_iter(self.sources.keys().copied()), Vec::new());
        // A copy in one client may have been copied to another.
        loop {
            let before = tombstones.len();
            ids.iter().for_each(|id| tombstones.extend(self.spread(id)));
            if tombstones.len() == before {
                return tombstones;
            }
        }
    }

    fn spread(&mut self, id: &str) -> Vec<Tombstone> {
        let Some(Source { atlas, .. }) = self.sources.get_mut(id) else { return Vec::new() };
        let reached = atlas.spread(&self.traces);
        let mut traces: BTreeSet<_> = atlas.saved_by_forgotten_subagents().collect();
        for ties in reached.iter().map(|group| &atlas.ties[group]) {
            traces.extend(&ties.drafts);
            let is_offspring = ties.origins.iter().any(|it| self.traces.contains(it));
            traces.extend(
                ties.offspring
                    .into_iter()
                    .flat_map(|(copy, fork)| [Some(copy), is_offspring.then_some(fork)])
                    .flatten(),
            );
        }
        let session =
            |group: GroupKey| Tombstone::Session { source: id.to_owned(), group: group.0, kept: Vec::new() };
        reached.into_iter().map(session).chain(self.bar(id, traces)).collect()
    }

    /// Bars the records that bear a trace left by what is forgotten or excluded among `leaves`.
    pub fn follow(&mut self, source: &str, leaves: Vec<(GroupKey, Leaves)>) -> Option<Tombstone> {
        let known = self.sources.get(source)?;
        let borne: FxHashSet<_> = known.atlas.ties.values().flat_map(|it| &it.borne).collect();
        let mut barred = BTreeSet::new();
        for (group, Leaves { always, by_record }) in leaves {
            let is_out = |time: Option<Millis>| match self.placed(known, |it| it.standing(group)) {
                _ if known.atlas.forgotten.contains_key(&group) => true,
                Standing::Cut(cut) => time.is_some_and(|time| !precedes(time, cut)),
                _ => false,
            };
            let out =
                always.into_iter().chain(by_record).filter(|(time, it)| borne.contains(it) && is_out(*time));
            barred.extend(out.map(|(_, trace)| trace));
        }
        self.bar(source, barred)
    }

    /// Whether records of others may bear traces of this file's session, which is forgotten or was cut short.
    pub fn may_leave_traces(&self, source: &str, group: GroupKey) -> bool {
        self.sources.get(source).is_some_and(|source| {
            (source.atlas.forgotten.contains_key(&group)
                || matches!(self.placed(source, |it| it.standing(group)), Standing::Cut(_)))
                && source.atlas.ties.values().any(|it| it.borne.iter().any(|it| !self.traces.contains(it)))
        })
    }

    /// Tombstones for what `machine` stored of sessions that have now proved to enter an excluded folder.
    pub fn overruns(&self, machine: &str, noted: Millis) -> Vec<Tombstone> {
        let mut tombstones = Vec::new();
        for (id, source) in self.sources.iter().filter(|(_, it)| self.excludes_from(it.client)) {
            for (group, last_anchor) in &source.unsuspected {
                let cut = match Standing::by_records(&source.atlas.ties[group], &self.exclusions) {
                    Standing::Cut(cut) if cut.last != TIMELESS => Some(cut),
                    // Turns that were shown to be welcome are never taken for lack of a time.
                    Standing::Excluded if last_anchor.is_none() => None,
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

    /// Whether some or all of a group falls under an exclusion.
    pub fn excludes(&self, source: &str, group: GroupKey) -> bool {
        let standing = self.sources.get(source).map(|source| self.placed(source, |it| it.standing(group)));
        matches!(standing, Some(Standing::Excluded | Standing::Cut(_)))
    }

    pub fn is_forgotten(&self, source: &str, group: GroupKey) -> bool {
        self.sources.get(source).is_some_and(|it| it.atlas.forgotten.contains_key(&group))
    }

    /// Whether a tombstone may bar something in a stored file that has records of `groups`.
    pub fn suspects(&self, reader: Reader<'_>, groups: &BTreeSet<String>) -> bool {
        let atlas = &self.source(reader).atlas;
        let is_suspect = |name: &String| {
            let group = GroupKey::of(name);
            let is_barred = |trace: &Trace| self.traces.contains(trace);
            atlas.forgotten.contains_key(&group)
                || atlas.ties.get(&group).is_some_and(|it| it.borne.iter().any(is_barred))
                || is_barred(&side_file_trace(reader.client.id(), name, reader.path))
                || !atlas.overruns.is_empty() && self.is_overrun(atlas, group)
        };
        // What is torn or damaged in these may be anybody's.
        let is_open = reader.kind.grouping == Grouping::PerRecord
            || reader.kind.grouping == Grouping::Header
                && (reader.kind.framing != Framing::Lines || groups.contains(&reader.file_group(None)));
        is_open && atlas.has_forgotten || groups.iter().any(is_suspect)
    }

    pub fn redactions(&self) -> &Redactions {
        &self.redactions
    }

    pub(super) fn source(&self, reader: Reader<'_>) -> &Source {
        &self.sources[reader.client.id()]
    }

    pub(super) fn excludes_from(&self, client: &dyn Client) -> bool {
        !self.exclusions.is_empty() && client.profile().has_projects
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

    fn is_overrun(&self, atlas: &Atlas, group: GroupKey) -> bool {
        let own = |group, _: &Ties| {
            if atlas.overruns.contains_key(&group) { Standing::Excluded } else { Standing::Unknown }
        };
        Placer { atlas, own: &own, folder: &|_| Standing::Unknown }.standing(group) == Standing::Excluded
    }

    /// Every working directory that is known, with the folders above it, in which sessions may have run too.
    fn projects(&self) -> BTreeSet<&str> {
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

    fn bar(&mut self, source: &str, traces: BTreeSet<Trace>) -> Option<Tombstone> {
        let traces: Vec<_> = traces.into_iter().filter(|it| self.traces.insert(*it)).collect();
        (!traces.is_empty()).then(|| Tombstone::Traces { source: source.to_owned(), traces })
    }
}

//! What follows from the tombstones: all else that belongs to a forgotten session, and where that may lie.

use std::collections::BTreeSet;

use annals_clients::read::Reader;
use annals_clients::{Framing, Grouping};
use annals_model::Millis;
use annals_model::event::Key;
use annals_model::hash::Trace;
use annals_store::Tombstone;
use rustc_hash::FxHashSet;

use super::atlas::Atlas;
use super::gate::{Gate, Source};
use super::leaves::Leaves;
use super::standing::{Placer, Standing, precedes};
use super::ties::{GroupKey, Ties};
use super::traces::{entry_trace, file_trace, home_trace};

impl Gate {
    /// Draws the conclusions from all that was learnt. Returns tombstones for what belongs to forgotten sessions.
    pub fn conclude(&mut self) -> Vec<Tombstone> {
        self.place();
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
        let Some(source) = self.sources.get_mut(id) else { return Vec::new() };
        let reached = source.atlas.spread(&self.traces);
        let atlas = &source.atlas;
        let mut traces = atlas.saved_by_forgotten_subagents();
        traces.extend(atlas.started_by_forgotten());
        traces.extend(atlas.handed_down_by_offspring(&self.traces));
        let sessions = atlas.forgotten.keys().filter_map(|it| atlas.ties.get(it)).filter(|it| !it.is_side);
        traces.extend(sessions.flat_map(|it| source.places(it)));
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
        reached.into_iter().map(|group| group.tombstone(id)).chain(self.bar(id, traces)).collect()
    }

    /// Bars the records that bear a trace left by what is forgotten or excluded among `leaves`.
    pub fn follow(&mut self, source: &str, leaves: Vec<(GroupKey, Leaves)>) -> Option<Tombstone> {
        let known = self.sources.get(source)?;
        let borne: FxHashSet<_> = known.atlas.ties.values().flat_map(|it| &it.borne).collect();
        let mut barred = BTreeSet::new();
        for (group, mut leaves) in leaves {
            if leaves.logs.is_empty() && !leaves.prompts.is_empty() {
                leaves.logs = self.logs_of(known, group);
            }
            leaves.place_prompts(source, group);
            let Leaves { always, by_record, .. } = leaves;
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

    /// The prompt logs of a session, as its other files tell them, or told them when it was forgotten.
    fn logs_of(&self, source: &Source, group: GroupKey) -> BTreeSet<Key> {
        let (client, ties) = (source.client, &source.atlas.ties);
        let projects = Vec::from_iter(ties.get(&group).into_iter().flat_map(Ties::projects));
        let told = client.profile().prompt_logs.map(|logs| logs("", &projects)).unwrap_or_default();
        let names = ties.values().map(|it| it.name).chain([Key::default()]);
        let kept = names.filter(|log| self.traces.contains(&home_trace(client.id(), group.0, *log)));
        kept.chain(told.iter().map(Key::of)).collect()
    }

    /// Whether records of others may bear traces of this file's session, which is forgotten or was cut short.
    pub fn may_leave_traces(&self, source: &str, group: GroupKey) -> bool {
        let is_cut = |source| matches!(self.placed(source, |it| it.standing(group)), Standing::Cut(_));
        (self.is_forgotten(source, group) || self.sources.get(source).is_some_and(is_cut))
            && self.has_loose_records(source)
    }

    /// Whether any record of a source bears a trace that is not barred.
    pub fn has_loose_records(&self, source: &str) -> bool {
        let mut borne =
            self.sources.get(source).into_iter().flat_map(|it| it.atlas.ties.values()).flat_map(Ties::borne);
        borne.any(|it| !self.traces.contains(&it))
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
                || is_barred(&file_trace(reader, name))
                || is_barred(&entry_trace(reader.client.id(), group.0))
                || !atlas.overruns.is_empty() && self.is_overrun(atlas, group)
        };
        // What is torn, damaged or unnamed in these may be anybody's.
        let is_open = reader.kind.grouping == Grouping::PerRecord
            || reader.client.names_no_session(reader.path)
            || reader.kind.grouping == Grouping::Header
                && (reader.kind.framing != Framing::Lines || groups.contains(&reader.file_group(None)));
        is_open && atlas.has_forgotten || groups.iter().any(is_suspect)
    }

    fn is_overrun(&self, atlas: &Atlas, group: GroupKey) -> bool {
        let own = |group, _: &Ties| {
            if atlas.overruns.contains_key(&group) { Standing::Excluded } else { Standing::Unknown }
        };
        Placer { atlas, own: &own, folder: &|_| Standing::Unknown }.standing(group) == Standing::Excluded
    }

    fn bar(&mut self, source: &str, traces: BTreeSet<Trace>) -> Option<Tombstone> {
        let traces: Vec<_> = traces.into_iter().filter(|it| self.traces.insert(*it)).collect();
        (!traces.is_empty()).then(|| Tombstone::Traces { source: source.to_owned(), traces })
    }
}

//! All that is known of one source's groups: their ties, and which of them are forgotten.

use std::collections::BTreeSet;

use annals_model::Hash;
use annals_model::event::Key;
use annals_model::hash::Trace;
use annals_store::Overrun;
use rustc_hash::{FxHashMap, FxHashSet};

use super::exclusions::Exclusions;
use super::ties::{GroupKey, Ties};

#[derive(Debug, Default)]
pub(super) struct Atlas {
    pub ties: FxHashMap<GroupKey, Ties>,
    /// Each with the starts of its files that stay.
    pub forgotten: FxHashMap<GroupKey, Vec<(u64, Hash)>>,
    /// The side groups that the archive holds already.
    pub stored_sides: FxHashSet<GroupKey>,
    pub overruns: FxHashMap<GroupKey, Vec<Overrun>>,
    /// The sessions that count as welcome while nothing tells their project.
    pub admitted: FxHashSet<GroupKey>,
    /// Whether a tombstone says that something of this source was forgotten.
    pub has_forgotten: bool,
    /// Who names each side group, and who lists each name. [`Self::index`] fills them.
    pub namers: FxHashMap<GroupKey, Vec<GroupKey>>,
    pub listers: FxHashMap<Key, Vec<GroupKey>>,
    /// Who wrote each of the client's notes.
    pub writers: FxHashMap<GroupKey, Vec<GroupKey>>,
    /// Who typed each of the prompts that a log repeats.
    pub typists: FxHashMap<Key, Vec<GroupKey>>,
    /// The groups in which each group's subagents lie.
    pub children: FxHashMap<GroupKey, Vec<GroupKey>>,
    /// The subagents that do not name their parents, each with the one that it was last given.
    adopted: Vec<(GroupKey, GroupKey)>,
}

impl Atlas {
    pub(super) fn forget(&mut self, group: GroupKey, kept: &[(u64, Hash)]) {
        // A later tombstone that keeps less wins, on every machine and in any order.
        self.forgotten.entry(group).or_insert_with(|| kept.to_vec()).retain(|start| kept.contains(start));
        self.has_forgotten = true;
    }

    pub(super) fn index(&mut self) {
        self.adopt_subagents();
        (self.namers, self.listers, self.writers, self.typists, self.children) = Default::default();
        // A saved output that sessions know only by its text has that text's group, which has no file, as parent.
        let texts = self.ties.values().filter(|it| it.is_side).flat_map(|it| &it.parents);
        let texts: FxHashSet<_> = texts.filter(|it| !self.ties.contains_key(it)).collect();
        let named = self.ties.values().flat_map(|it| it.related.keys()).filter(|it| texts.contains(it));
        let named: Vec<_> = named.map(|it| (*it, Ties { is_side: true, ..Ties::default() })).collect();
        self.ties.extend(named);
        for (&group, ties) in &self.ties {
            let is_side = |other: &&GroupKey| self.ties.get(other).is_some_and(|it| it.is_side);
            ties.related
                .keys()
                .filter(is_side)
                .for_each(|it| self.namers.entry(*it).or_default().push(group));
            ties.lists.iter().for_each(|it| self.listers.entry(*it).or_default().push(group));
            ties.written.keys().for_each(|it| self.writers.entry(*it).or_default().push(group));
            ties.prompts.iter().for_each(|it| self.typists.entry(*it).or_default().push(group));
            ties.parents.iter().for_each(|it| self.children.entry(*it).or_default().push(group));
        }
    }

    /// Gives each subagent the one living session that names it best. For a forgotten one, traces do that.
    fn adopt_subagents(&mut self) {
        // What was learnt since may name a better one.
        for (child, parent) in self.adopted.drain(..) {
            if let Some(ties) = self.ties.get_mut(&child).filter(|it| it.named_parent != Some(parent)) {
                ties.parents.remove(&parent);
            }
        }
        let starters = self.starters();
        for (&child, ties) in &mut self.ties {
            if let Some(name) = ties.best_name(|it| starters.contains_key(it))
                && let [parent] = starters[&name][..]
                && ties.parents.insert(parent)
            {
                self.adopted.push((child, parent));
            }
        }
    }

    /// The living sessions that use each name of a subagent, other than their own.
    fn starters(&self) -> FxHashMap<Trace, Vec<GroupKey>> {
        let mut starters = FxHashMap::<Trace, Vec<GroupKey>>::default();
        for (&group, ties) in self.ties.iter().filter(|(group, _)| !self.forgotten.contains_key(group)) {
            let of_others = ties.started.iter().filter(|it| ties.names.iter().all(|(_, own)| own != *it));
            of_others.for_each(|it| starters.entry(*it).or_default().push(group));
        }
        starters
    }

    /// The groups that only say where a folder or a workspace of the group with these `ties` is.
    pub(super) fn lenders<'a>(&'a self, ties: &'a Ties) -> impl Iterator<Item = (GroupKey, &'a Ties)> {
        let groups = ties.related.keys().chain(self.listers.get(&ties.name).into_iter().flatten());
        groups.filter_map(|it| Some((*it, self.ties.get(it).filter(|it| !it.has_messages)?)))
    }

    /// Whether a session names this side group, or its text.
    pub(super) fn is_named(&self, side: GroupKey) -> bool {
        let parents = self.ties.get(&side).into_iter().flat_map(|it| &it.parents);
        parents.chain([&side]).any(|it| self.namers.contains_key(it))
    }

    /// Whether a session that is not forgotten lies in the project of a group that only says where that is.
    pub(super) fn is_inhabited(&self, entry: GroupKey) -> bool {
        let projects = self.ties.get(&entry).into_iter().flat_map(Ties::projects);
        let folders = Exclusions::new(projects.map(str::to_owned));
        self.ties.iter().any(|(group, ties)| {
            ties.has_messages
                && !ties.is_side
                && !self.forgotten.contains_key(group)
                && (self.lenders(ties).any(|(it, _)| it == entry)
                    || ties.projects().any(|it| folders.holds(it)))
        })
    }

    /// A subagent saves its long outputs among its parent's files, which may stay. So does one that another names.
    pub(super) fn saved_by_forgotten_subagents(&self) -> BTreeSet<Trace> {
        let is_living =
            |group: &GroupKey| self.ties.contains_key(group) && !self.forgotten.contains_key(group);
        self.only_of_forgotten(|it| it.parents.iter().any(is_living), Ties::saved)
    }

    /// The names that forgotten sessions use for subagents, unless a living session names those as well or better.
    pub(super) fn started_by_forgotten(&self) -> BTreeSet<Trace> {
        let mut own = self.only_of_forgotten(|_| true, |it| it.started.iter().copied());
        if !own.is_empty() {
            let starters = self.starters();
            for ties in self.ties.values() {
                let best = ties.best_name(|it| starters.contains_key(it) || own.contains(it));
                if best.is_none_or(|it| starters.contains_key(&it)) {
                    ties.names.iter().for_each(|(_, name)| _ = own.remove(name));
                }
            }
        }
        own
    }

    /// What only such groups hand down as went with their original, whose traces are `barred`.
    pub(super) fn handed_down_by_offspring(&self, barred: &FxHashSet<Trace>) -> BTreeSet<Trace> {
        self.only_of_forgotten(|ties| ties.origins().any(|it| barred.contains(&it)), Ties::handed_down)
    }

    /// The `traces` of the forgotten groups that are `chosen`, less those that a living group has too.
    fn only_of_forgotten<'a, Traces: Iterator<Item = Trace>>(
        &'a self,
        chosen: impl Fn(&Ties) -> bool,
        traces: impl Fn(&'a Ties) -> Traces,
    ) -> BTreeSet<Trace> {
        let forgotten = self.forgotten.keys().filter_map(|group| self.ties.get(group));
        let mut own = BTreeSet::from_iter(forgotten.filter(|it| chosen(it)).flat_map(&traces));
        if !own.is_empty() {
            let living = self.ties.iter().filter(|(group, _)| !self.forgotten.contains_key(group));
            living.flat_map(|(_, ties)| traces(ties)).for_each(|it| _ = own.remove(&it));
        }
        own
    }

    /// Forgets the groups that belong to forgotten ones, however deep, and returns them.
    pub(super) fn spread(&mut self, traces: &FxHashSet<Trace>) -> Vec<GroupKey> {
        let mut reached = Vec::new();
        loop {
            let is_forgotten = |group: &GroupKey| self.forgotten.contains_key(group);
            let starters = self.starters();
            let is_started_by_forgotten = |ties: &Ties| {
                let best = ties.best_name(|it| starters.contains_key(it) || traces.contains(it));
                best.is_some_and(|it| !starters.contains_key(&it))
            };
            let belongs = |(group, ties): &(&GroupKey, &Ties)| {
                !is_forgotten(group)
                    && (ties.parents.iter().chain(&ties.cited).any(is_forgotten)
                        || ties.origins.iter().any(|it| traces.contains(it))
                        || is_started_by_forgotten(ties)
                        || self.is_left_by_forgotten(**group))
            };
            let found: Vec<_> = self.ties.iter().filter(belongs).map(|(group, _)| *group).collect();
            if found.is_empty() {
                return reached;
            }
            found.iter().for_each(|group| self.forget(*group, &[]));
            reached.extend(found);
        }
    }

    /// Whether only forgotten sessions name a side group.
    fn is_left_by_forgotten(&self, side: GroupKey) -> bool {
        self.namers.get(&side).is_some_and(|namers| namers.iter().all(|it| self.forgotten.contains_key(it)))
    }
}

//! Works out which groups belong to excluded projects.
//!
//! Many records name no project: a prompt log's line, a spilled output, a database row. They follow their
//! group, whose project may be known from another file or from an earlier import.

use std::collections::{BTreeMap, BTreeSet};

use annals_clients::Grouping;
use annals_ingest::Exclusions;
use annals_ingest::capture::{Barred, Whereabouts, scout};
use rayon::prelude::*;

use super::find::Candidate;
use crate::Result;
use crate::views::Views;
use crate::views::rows::{GroupName, Scouted};

/// Subagents of subagents are followed this far.
const MAX_DEPTH: usize = 32;

/// The whereabouts of every group seen on this machine.
#[derive(Default)]
pub(super) struct Atlas {
    groups: BTreeMap<GroupName, Whereabouts>,
    changed: BTreeSet<GroupName>,
    /// The groups that were just found in a client's folder for an excluded project.
    housed: BTreeSet<GroupName>,
}

impl Atlas {
    pub(super) fn load(views: &Views) -> Result<Self> {
        let mut atlas = Self::default();
        views
            .scan(&[], |Scouted(name, whereabouts)| drop(atlas.groups.insert(name, whereabouts)))
            .map(|()| atlas)
    }

    pub(super) fn save(&self, views: &mut Views) -> Result<()> {
        self.changed
            .iter()
            .try_for_each(|name| views.put(name.key(), &Scouted(name.clone(), self.groups[name].clone())))
    }

    /// Reads the candidates whose place is not yet known to be a welcome one.
    pub(super) fn scout<'a>(
        &mut self,
        candidates: impl Iterator<Item = &'a Candidate>,
        excluded: &Exclusions,
    ) {
        let is_welcome = |it: &Candidate| match &it.found.kind.grouping {
            Grouping::Path(group) => {
                let known = self.groups.get(&GroupName::new(&it.id.source, group));
                known.and_then(|it| it.project.as_ref()).is_some_and(|project| !excluded.holds(project))
            }
            Grouping::Header | Grouping::PerRecord => false,
        };
        let candidates: Vec<_> = candidates.filter(|it| !is_welcome(it)).collect();
        // A file that cannot be read here cannot be captured either, which reports it.
        let scouted: Vec<_> =
            candidates.par_iter().map(|it| scout(it.client, &it.found).unwrap_or_default()).collect();
        let mut found = Vec::new();
        for (candidate, groups) in candidates.iter().zip(scouted) {
            for (group, whereabouts) in groups {
                let name = GroupName::new(&candidate.id.source, &group);
                let known = self.groups.entry(name.clone()).or_default();
                let before = known.clone();
                known.merge(whereabouts);
                self.changed.extend((*known != before).then(|| name.clone()));
                found.push((*candidate, name));
            }
        }
        // A folder's name cannot be turned back into a path, so each excluded path that is known is tried.
        let recorded = self.groups.values().filter_map(|it| it.project.as_deref());
        let projects: BTreeSet<_> =
            recorded.filter(|it| excluded.holds(it)).chain(excluded.paths()).collect();
        found.retain(|(it, _)| {
            projects.iter().any(|project| it.client.is_in_folder_of(&it.found.path, project))
        });
        self.housed.extend(found.into_iter().map(|(_, name)| name));
    }

    /// Tells whether a candidate is a side file that no session names yet.
    pub(super) fn unclaimed(&self) -> impl Fn(&Candidate) -> bool {
        let named: BTreeSet<_> = self.groups.values().flat_map(|it| &it.related).collect();
        move |it: &Candidate| {
            it.client.names_no_session(&it.found.path)
                && matches!(&it.found.kind.grouping, Grouping::Path(group) if !named.contains(group))
        }
    }

    /// Bars the side files that only barred groups name.
    pub(super) fn bar_side_files(&self, barred: &mut BTreeMap<String, Barred>) {
        let is_barred = |name: &GroupName| barred.get(&name.source).is_some_and(|it| it.holds(&name.name));
        let (gone, living): (Vec<_>, Vec<_>) = self.groups.iter().partition(|(name, _)| is_barred(name));
        let needed: BTreeSet<_> = living.iter().flat_map(|(_, it)| &it.related).collect();
        for (name, whereabouts) in gone {
            let barred = barred.entry(name.source.clone()).or_default();
            whereabouts
                .related
                .iter()
                .filter(|it| !needed.contains(it))
                .for_each(|it| barred.exclude_side_files(it));
        }
    }

    pub(super) fn bar(&self, excluded: &Exclusions, barred: &mut BTreeMap<String, Barred>) {
        for (name, whereabouts) in &self.groups {
            let other = |group: &String| self.groups.get(&GroupName::new(&name.source, group));
            let is_excluded = |it: &Whereabouts| {
                let mut lenders = it.related.iter().filter_map(other).filter(|it| !it.has_several);
                it.project
                    .as_ref()
                    .or_else(|| lenders.find_map(|it| it.project.as_ref()))
                    .map(|it| excluded.holds(it))
            };
            let lineage = std::iter::successors(Some(whereabouts), |it| other(it.parent.as_ref()?));
            let by_records = lineage.take(MAX_DEPTH).filter_map(is_excluded).max();
            if by_records.unwrap_or_else(|| self.housed.contains(name)) {
                let barred = barred.entry(name.source.clone()).or_default();
                barred.exclude(&name.name);
                whereabouts.related.iter().for_each(|group| barred.exclude_side_files(group));
            }
        }
    }
}

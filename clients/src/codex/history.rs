//! Puts a thread's records in order across its rollouts and those that they continue.

use std::collections::{BTreeMap, BTreeSet};

use annals_model::event::Record;
use rustc_hash::FxHashMap;

use super::files::{RolloutName, is_ordered, rollout_stem};
use crate::kit::*;

/// A rollout, with what its opening record says about it.
#[derive(Clone, Copy)]
pub(super) struct Rollout<'a> {
    pub file: File<'a>,
    pub id: &'a str,
    thread: &'a str,
    /// The file's own `session_meta`. Any other is a copy of an ancestor's.
    pub meta: Option<(&'a Record, &'a Session)>,
    /// The rollout that this one continues, and the ordinal at which it leaves it.
    pub base: Option<(&'a str, u64)>,
    /// How many records at the start are a copy of the parent's.
    pub own_from: usize,
}

/// One record in a thread's reading order.
#[derive(Clone, Copy)]
pub(super) struct Line<'h, 'a> {
    pub rollout: &'h Rollout<'a>,
    pub record: &'a Record,
    /// Left behind by a rewind to another file.
    pub abandoned: bool,
    /// First written by the thread from which this one was forked.
    pub inherited: bool,
}

pub(super) struct History<'a> {
    /// Other threads' bases and then the thread's own files, oldest first, each with the number of
    /// records at its start that the current file builds on.
    pub rollouts: Vec<(Rollout<'a>, usize)>,
    /// How many of `rollouts` are other threads'.
    foreign: usize,
    /// Every rollout of the related threads.
    pub others: Vec<Rollout<'a>>,
}

/// The threads whose files this one continues, or whose counts it may have copied.
pub(super) fn groups_needed(group: &str, files: &[File<'_>]) -> Vec<String> {
    let own = rollouts(files);
    let ids: BTreeSet<_> = own.iter().map(|rollout| rollout.id).collect();
    let mut groups = BTreeSet::new();
    for rollout in &own {
        let Some((_, session)) = rollout.meta else { continue };
        let base = rollout.base.map(|(base, _)| base).filter(|base| !ids.contains(base));
        // A base that was begun by a rewind is in the parent's group, under another id than the group's.
        if base.is_some() || session.agent.is_none() {
            groups.extend(base.into_iter().chain(session.forked_from.as_deref()));
        }
    }
    groups.into_iter().filter(|&name| name != group).map(str::to_owned).collect()
}

impl<'a> History<'a> {
    pub(super) fn new(files: &[File<'a>], related: &Related<'a>) -> Self {
        let own = rollouts(files);
        let others: Vec<_> = related.values().flat_map(|files| rollouts(files)).collect();
        // Own files come last and so win. Each is taken out when it is reached, which ends any loop.
        let mut unreached: FxHashMap<_, _> = others
            .iter()
            .map(|it| (it.id, (it, true)))
            .chain(own.iter().map(|it| (it.id, (it, false))))
            .collect();
        let (mut rollouts, mut kept) = (Vec::new(), BTreeMap::new());
        let mut next = own.iter().rfind(|it| opens_file(&it.file)).map(|current| (current.id, u64::MAX));
        while let Some((id, before)) = next
            && let Some((rollout, is_foreign)) = unreached.remove(id)
        {
            let records = rollout.file.records;
            let end =
                records.iter().position(|record| record.ordinal >= Some(before)).unwrap_or(records.len());
            if is_foreign {
                rollouts.push((*rollout, end));
            } else {
                kept.insert(id, end);
            }
            next = rollout.base.map(|(base, end)| (base, end.min(before)));
        }
        rollouts.reverse();
        let foreign = rollouts.len();
        let kept = |it: &Rollout<'_>| {
            if opens_file(&it.file) { kept.get(it.id).copied().unwrap_or(0) } else { usize::MAX }
        };
        rollouts.extend(own.iter().map(|rollout| (*rollout, kept(rollout))));
        Self { rollouts, foreign, others }
    }

    pub(super) fn own(&self) -> impl Iterator<Item = &Rollout<'a>> {
        self.rollouts[self.foreign..].iter().map(|(rollout, _)| rollout)
    }

    pub(super) fn lines(&self) -> impl Iterator<Item = Line<'_, 'a>> {
        self.rollouts.iter().enumerate().flat_map(|(place, (rollout, kept))| {
            let is_foreign = place < self.foreign;
            let records = if is_foreign { &rollout.file.records[..*kept] } else { rollout.file.records };
            records.iter().enumerate().map(move |(at, record)| Line {
                rollout,
                record,
                abandoned: at >= *kept,
                inherited: is_foreign || at < rollout.own_from,
            })
        })
    }
}

/// The rollouts among `files`, oldest first, and then what lies in those of other threads.
fn rollouts<'a>(files: &[File<'a>]) -> Vec<Rollout<'a>> {
    let mut rollouts: Vec<_> = files.iter().filter_map(Rollout::new).collect();
    rollouts.sort_by_key(|it| (!opens_file(&it.file), it.id != it.thread, it.id));
    rollouts
}

impl<'a> Rollout<'a> {
    fn new(file: &File<'a>) -> Option<Self> {
        let stem = rollout_stem(file.path)?;
        let name = RolloutName::of(file.path);
        // Where the first line is damaged, the next description may be the parent's.
        let meta = metas(file.records).next().filter(|(record, session)| {
            record.offset == file.records[0].offset
                || name.is_none_or(|name| session.id.as_deref() == Some(name.thread))
        });
        let thread = name.map(|name| name.thread).or_else(|| meta?.1.id.as_deref()).unwrap_or(stem);
        let base = meta.into_iter().flat_map(|(record, _)| record.links()).find_map(|link| match link {
            Link::Base { file, before } => Some((&**file, *before)),
            _ => None,
        });
        let id = name.map_or(stem, |name| name.rollout);
        let mut rollout = Self { file: *file, id, thread, meta, base, own_from: 0 };
        rollout.own_from = rollout.copied_records();
        Some(rollout)
    }

    /// The oldest thread from which this file says that it descends.
    pub(super) fn family(&self) -> &'a str {
        let opening = self.file.records.iter().map_while(|record| metas(std::slice::from_ref(record)).next());
        opening
            .last()
            .and_then(|(_, it)| it.forked_from.as_deref().or(it.id.as_deref()))
            .unwrap_or(self.thread)
    }

    fn copied_records(&self) -> usize {
        let Some((meta, _)) = self.meta.filter(|(_, session)| session.forked_from.is_some()) else {
            return 0;
        };
        let records = self.file.records;
        let stated =
            meta.links().find_map(|link| if let Link::OwnFrom(it) = link { Some(*it) } else { None });
        // After a migration the stated ordinal can lie past the end.
        if let Some(at) =
            stated.and_then(|from| records.iter().position(|record| record.ordinal >= Some(from)))
        {
            return at;
        }
        if self.base.is_some() || !is_ordered(self.thread) {
            return 0;
        }
        let mut copied = 0;
        for (at, record) in records.iter().enumerate() {
            match record.links().find_map(|link| if let Link::Turn(id) = link { Some(&**id) } else { None }) {
                Some(turn) if is_ordered(turn) && turn > self.thread => return at,
                Some(turn) if is_ordered(turn) => copied = records.len(),
                _ => {}
            }
        }
        copied
    }
}

fn metas(records: &[Record]) -> impl Iterator<Item = (&Record, &Session)> {
    records
        .iter()
        .filter_map(|record| Some((record, record.sessions().find(|session| session.id.is_some())?)))
}

//! What a group's records say of its place and its kin. It holds none of their text.

use std::collections::{BTreeMap, BTreeSet};

use annals_clients::read::{Reader, contained, is_mentions_group, is_side_group, opens_file};
use annals_clients::{Framing, Grouping};
use annals_model::event::{Key, Link, Millis, Record, Role, StateKind};
use annals_model::hash::Trace;
use annals_model::path::{is_absolute, is_rooted};
use annals_model::{Hash, thread};
use annals_store::Tombstone;
use serde::{Deserialize, Serialize};

use super::exclusions::Project;
use super::traces::{
    LoggedPrompt, borne, borne_by_loose, copy_trace, draft_trace, fork_trace, heir_trace, likeness_trace,
    side_file_trace, spelled, subagent_trace, task_traces, twin_id,
};

/// Subagents of subagents are followed this far.
pub(super) const MAX_DEPTH: usize = 64;
/// From this many bytes on, sessions in one project that open with the same turns count as forks.
const TELLING_BYTES: u32 = 400;
/// Stands for the time of records that have none.
pub(super) const TIMELESS: Millis = Millis(i64::MIN);

/// The hash of a group's name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct GroupKey(pub Hash);

impl GroupKey {
    pub fn of(name: &str) -> Self {
        Self(Hash::of(name.as_bytes()))
    }

    /// The tombstone that forgets all of this group.
    pub(super) fn tombstone(self, source: &str) -> Tombstone {
        Tombstone::Session { source: source.to_owned(), group: self.0, kept: Vec::new() }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Ties {
    pub(super) stays: Vec<Stay>,
    /// The other folders in which it worked, as recorded. The gate makes a stay of each that is excluded.
    pub(super) visits: Vec<Stay>,
    /// The time of the last anchor in each of its files.
    pub(super) ends: BTreeSet<Millis>,
    /// The clients' folders for a project in which its files lie.
    pub(super) folders: BTreeSet<String>,
    /// The sessions that started it, and the groups of its files' torn versions.
    pub(super) parents: BTreeSet<GroupKey>,
    /// The groups that it needs, and the side files in its own or its parent's, with when it first named each.
    pub(super) related: BTreeMap<GroupKey, Millis>,
    pub(super) side_files: BTreeMap<Trace, Millis>,
    /// Its parents' side files of which it has a namesake, and so does not mean.
    pub(super) namesakes: BTreeSet<Trace>,
    /// The groups of the client's notes that it wrote, with when it last did.
    pub(super) written: BTreeMap<GroupKey, Millis>,
    /// For a note, the sessions that it mentions.
    pub(super) cited: BTreeSet<GroupKey>,
    /// The key of its own name, and those of the groups that it lists as belonging to its project.
    pub(super) name: Key,
    pub(super) lists: BTreeSet<Key>,
    /// The traces that it bears as a whole, as a copy or a fork.
    pub(super) origins: BTreeSet<Trace>,
    /// The traces that its own copies and forks bear.
    pub(super) offspring: Option<(Trace, Trace)>,
    /// The traces that its forks bear if they do not name it.
    pub(super) handed_down: BTreeSet<Trace>,
    /// The traces that the subagents bear which it names, and which do not name it.
    pub(super) started: BTreeSet<Trace>,
    /// The traces that it bears as such a subagent, the least doubtful first.
    pub(super) names: BTreeSet<(u8, Trace)>,
    /// The parent that its own records name, which leaves no room for another.
    pub(super) named_parent: Option<GroupKey>,
    /// What it has in common with its kin, and may have with others by chance.
    pub(super) likenesses: BTreeSet<Trace>,
    /// Its replies have no ids, so another session may have the same ones without being its fork.
    pub(super) is_known_by_words: bool,
    /// The keys of its prompts that a log repeats, and of the logs that do, where each folder has one.
    pub(super) prompts: BTreeSet<Key>,
    pub(super) logs: BTreeSet<Key>,
    /// The traces that single records or versions of it bear.
    pub(super) borne: BTreeSet<Trace>,
    /// For a side file that is named by its content, the traces that its torn versions bear.
    pub(super) drafts: BTreeSet<Trace>,
    pub(super) has_messages: bool,
    /// It is a paste or a saved output, which belongs to whoever names it.
    pub(super) is_side: bool,
}

/// A group's first record in a project.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Stay {
    pub project: Project,
    pub since: Millis,
    /// The time of the anchor before that record in its file.
    pub before: Option<Millis>,
    /// It only worked there, which says nothing of where it is at home.
    pub is_visit: bool,
}

impl Stay {
    pub(super) fn add_to(self, stays: &mut Vec<Self>) {
        let Some(known) = stays.iter_mut().find(|it| it.project == self.project) else {
            return stays.push(self);
        };
        known.is_visit &= self.is_visit;
        known.since = known.since.min(self.since);
        known.before =
            [known.before, self.before].into_iter().flatten().filter(|it| *it <= known.since).min();
    }
}

/// Whether a record shows where its session was at that time: it names the project, or is part of an answer.
///
/// A prompt alone does not, since some clients write it before the record that names a new working directory.
pub(super) fn is_anchor(record: &Record) -> bool {
    project_of(record).is_some()
        || record.responses().next().is_some()
        || record.messages().any(|it| matches!(it.role, Role::Assistant | Role::Tool))
}

pub(super) fn project_of(record: &Record) -> Option<&str> {
    record.sessions().find_map(|it| it.project.as_deref()).filter(|it| !it.is_empty())
}

/// The keys of the prompt logs that a session's `records` in one file point to.
pub(super) fn logs_of(reader: Reader<'_>, records: &[Record]) -> Vec<Key> {
    let Some(logs) = reader.client.profile().prompt_logs else { return Vec::new() };
    let projects = BTreeSet::from_iter(records.iter().filter_map(project_of));
    logs(reader.path, &Vec::from_iter(projects)).iter().map(Key::of).collect()
}

pub(super) fn time_of(record: &Record) -> Option<Millis> {
    (record.clock().or(record.time))
        .or_else(|| record.links().find_map(|it| if let Link::Written(at) = it { Some(*at) } else { None }))
}

pub(super) fn visits_of(record: &Record) -> impl Iterator<Item = &str> {
    let named =
        record.links().filter_map(|it| if let Link::Visits(folder) = it { Some(&**folder) } else { None });
    // It may lead from the session's other folders into an excluded one.
    named.chain(project_of(record).filter(|it| !is_rooted(it)))
}

impl Ties {
    /// Adds what the `records` of `group` in one file say.
    pub fn add(&mut self, reader: Reader<'_>, group: &str, records: &[Record]) {
        let Reader { client, path, kind } = reader;
        let (source, is_torn_or_loose) = (client.id(), group == reader.file_group(None));
        self.name = Key::of(group);
        self.offspring = Some((copy_trace(source, group), fork_trace(source, group)));
        match &kind.grouping {
            _ if is_mentions_group(group) => return,
            Grouping::PerRecord if is_torn_or_loose => {
                return self.borne.extend(records.iter().flat_map(|it| borne_by_loose(source, it)));
            }
            Grouping::Header if is_torn_or_loose => _ = self.borne.insert(draft_trace(source, path)),
            Grouping::Header => _ = self.parents.insert(GroupKey::of(&reader.file_group(None))),
            // A group that only gets copies of others' records has no place of its own.
            Grouping::Path(own)
                if own != group && records.iter().all(|it| it.messages().next().is_none()) =>
            {
                return;
            }
            Grouping::PerRecord if is_side_group(group) && records.iter().all(|it| twin_id(it).is_some()) => {
                return;
            }
            Grouping::Path(_) | Grouping::PerRecord => {}
        }
        self.is_side |= client.names_no_session(path) || is_side_group(group);
        self.drafts
            .extend((self.is_side && kind.grouping == Grouping::Header).then(|| draft_trace(source, path)));
        // Another session's file may lie in another project's folder.
        let is_own = match &kind.grouping {
            Grouping::Path(own) => own == group,
            Grouping::Header if kind.framing == Framing::Lines => {
                opens_file(&thread::File { path, records, handle: 0 })
            }
            Grouping::Header | Grouping::PerRecord => true,
        };
        self.folders.extend(client.profile().project_folder(path).filter(|_| is_own).map(str::to_owned));
        self.logs.extend(logs_of(reader, records));
        let ancestors =
            std::iter::successors(client.parent_group(path, group), |it| client.parent_group(path, it))
                .take(MAX_DEPTH);
        let mut recorded =
            records.iter().flat_map(Record::sessions).filter_map(|it| it.parent.as_deref()).peekable();
        self.named_parent = self.named_parent.or_else(|| recorded.peek().map(|it| GroupKey::of(it)));
        let parents: BTreeSet<_> = recorded.chain(ancestors).filter(|it| *it != group).collect();
        self.parents.extend(parents.iter().map(|it| GroupKey::of(it)));
        if let Some(name) = client.output_name(path) {
            self.namesakes.extend(parents.iter().map(|parent| side_file_trace(source, parent, name)));
        }

        let related = |records| {
            contained(|| client.related(group, &[thread::File { path, records, handle: 0 }]))
                .unwrap_or_default()
        };
        let is_shared = kind.grouping == Grouping::PerRecord;
        let (mut time, mut anchor, mut named) = (TIMELESS, None, BTreeMap::new());
        for record in records {
            time = time.max(record.clock().or(record.time).unwrap_or(TIMELESS));
            self.add_record(source, record, time, anchor);
            for path in client.notes_written(record).into_iter().chain(client.notes_used(record)) {
                let Ok(kind) = &client.classify(&path) else { continue };
                let note = Reader { client, path: &path, kind }.file_group(None);
                latest(&mut self.written, GroupKey::of(&note), time);
            }
            for folder in visits_of(record) {
                let since = time_of(record).unwrap_or(if is_shared { TIMELESS } else { time });
                let earlier = Millis(since.0.saturating_sub(1));
                let before = match anchor {
                    // A shared file has no order, so only the time counts.
                    _ if is_shared => Some(earlier),
                    // The record alone does not show that it is out, so its time must, which an anchor may share.
                    Some(anchor) if !is_absolute(folder) => Some(anchor.min(earlier)),
                    anchor => anchor,
                };
                let project = Project::Path(folder.to_owned());
                Stay { project, since, before, is_visit: true }.add_to(&mut self.visits);
            }
            if is_anchor(record) && !is_shared {
                anchor = Some(time);
            }
            for link in record.links() {
                let Link::SideFile(name) = link else { continue };
                for holder in parents.iter().chain([&group]) {
                    self.side_files.entry(side_file_trace(source, holder, name)).or_insert(time);
                }
                for other in related(std::slice::from_ref(record)) {
                    named.entry(other).or_insert(time);
                }
            }
        }
        self.ends.extend(anchor);
        self.add_opening(source, records);
        for other in related(records) {
            earliest(&mut self.related, GroupKey::of(&other), named.get(&other).copied().unwrap_or(TIMELESS));
        }
    }

    /// A fork repeats all turns from the start, so the shortest opening that is long enough tells every fork.
    fn add_opening(&mut self, source: &str, records: &[Record]) {
        let is_repeatable = |record: &Record| record.links().any(|it| *it == Link::Repeatable);
        if !records.iter().any(is_repeatable) {
            return;
        }
        self.is_known_by_words = true;
        let project = records.iter().find_map(project_of).unwrap_or_default();
        let (mut turns, mut bytes, mut first) = (Key::default(), 0_u32, None);
        for record in records {
            for message in record.messages().filter(|it| matches!(it.role, Role::User | Role::Assistant)) {
                turns = turns.and_number(message.digest.0);
                // A script repeats its prompts, however long they are.
                bytes = bytes.saturating_add(if message.role == Role::User { 0 } else { message.words });
            }
            if is_repeatable(record) {
                first = first.or(Some(turns));
                if bytes >= TELLING_BYTES {
                    let trace = heir_trace(source, turns.and(project));
                    self.handed_down.insert(trace);
                    self.origins.insert(trace);
                    break;
                }
            }
        }
        self.likenesses.extend(first.map(|it| likeness_trace(source, it)));
    }

    fn add_record(&mut self, source: &str, record: &Record, since: Millis, before: Option<Millis>) {
        if let Some(path) = project_of(record)
            && !self.stays.iter().any(|it| it.project.path() == Some(path) && it.since < since)
        {
            Stay { project: Project::Path(path.to_owned()), since, before, is_visit: false }
                .add_to(&mut self.stays);
        }
        self.has_messages |= record.messages().next().is_some();
        self.borne.extend(borne(source, record));
        let originals = record.sessions().filter_map(|it| it.forked_from.as_deref());
        self.origins.extend(originals.map(|it| fork_trace(source, it)));
        let origins = record.states().filter(|it| it.kind == StateKind::Origin);
        let originals = origins.filter_map(|it| it.value.as_ref()?.split_once(':'));
        self.origins.extend(originals.map(|(source, identity)| copy_trace(source, identity)));
        for link in record.links() {
            match link {
                Link::Lists(groups) => self.lists.extend(groups),
                Link::HandsDown(key) => _ = self.handed_down.insert(heir_trace(source, *key)),
                Link::Inherits(key) => {
                    self.origins.insert(heir_trace(source, *key));
                    // Forks of one original have it too, and neither comes from the other.
                    self.likenesses.insert(likeness_trace(source, *key));
                }
                Link::Resembles(key) => _ = self.likenesses.insert(likeness_trace(source, *key)),
                Link::Starts { name, doubt } => {
                    _ = self.started.insert(subagent_trace(source, *name, *doubt))
                }
                Link::GoesBy(name) => {
                    let doubts = 0..=Link::MAX_DOUBT;
                    self.names.extend(doubts.map(|doubt| (doubt, subagent_trace(source, *name, doubt))));
                }
                Link::Delegates(task) => self.likenesses.extend(task_traces(source, *task, since)),
                Link::Delegated(task) => self.likenesses.extend(task_traces(source, *task, since).next()),
                Link::Logged(words) if twin_id(record).is_none() => _ = self.prompts.insert(*words),
                Link::Cites(session) => _ = self.cited.insert(GroupKey::of(session)),
                _ => {}
            }
        }
    }

    pub(super) fn merge(&mut self, other: Self) {
        other.stays.into_iter().for_each(|it| it.add_to(&mut self.stays));
        other.visits.into_iter().for_each(|it| it.add_to(&mut self.visits));
        other.related.into_iter().for_each(|(group, time)| earliest(&mut self.related, group, time));
        other.side_files.into_iter().for_each(|(file, time)| earliest(&mut self.side_files, file, time));
        other.written.into_iter().for_each(|(note, time)| latest(&mut self.written, note, time));
        self.namesakes.extend(other.namesakes);
        self.cited.extend(other.cited);
        (self.name, self.offspring) = (other.name, other.offspring);
        self.ends.extend(other.ends);
        self.folders.extend(other.folders);
        self.parents.extend(other.parents);
        self.lists.extend(other.lists);
        self.origins.extend(other.origins);
        self.handed_down.extend(other.handed_down);
        self.started.extend(other.started);
        self.names.extend(other.names);
        self.named_parent = self.named_parent.or(other.named_parent);
        self.likenesses.extend(other.likenesses);
        self.is_known_by_words |= other.is_known_by_words;
        self.prompts.extend(other.prompts);
        self.logs.extend(other.logs);
        self.borne.extend(other.borne);
        self.drafts.extend(other.drafts);
        self.has_messages |= other.has_messages;
        self.is_side |= other.is_side;
    }

    /// The traces of the side files that its records mean.
    pub(super) fn saved(&self) -> impl Iterator<Item = Trace> {
        self.side_files.keys().copied().filter(|it| !self.namesakes.contains(it))
    }

    /// Whether it ran where a prompt was logged, for all that is known.
    pub(super) fn shares_place_with(&self, prompt: &LoggedPrompt) -> bool {
        let mut own =
            self.logs.iter().copied().chain(self.projects().map(|it| Key::of(spelled(it)))).peekable();
        prompt.places.is_empty() || own.peek().is_none() || own.any(|it| prompt.places.contains(&it))
    }

    /// The working directories that its records name.
    pub fn projects(&self) -> impl Iterator<Item = &str> {
        self.stays.iter().filter(|it| !it.is_visit).filter_map(|it| it.project.path())
    }

    /// The traces that its forks bear if they do not name it.
    pub fn handed_down(&self) -> impl Iterator<Item = Trace> {
        self.handed_down.iter().copied()
    }

    /// The traces that it bears as a whole, from the sessions that it comes from.
    pub fn origins(&self) -> impl Iterator<Item = Trace> {
        self.origins.iter().copied()
    }

    /// What it has in common with its kin, and may have with others by chance.
    pub fn likenesses(&self) -> impl Iterator<Item = Trace> {
        self.likenesses.iter().copied()
    }

    /// Whether an equal response in another session may be so by chance.
    pub fn is_known_by_words(&self) -> bool {
        self.is_known_by_words
    }

    /// Of its names as a subagent, the least doubtful that `is_used` by some session.
    pub(super) fn best_name(&self, is_used: impl Fn(&Trace) -> bool) -> Option<Trace> {
        self.names.iter().map(|it| it.1).find(is_used).filter(|_| self.named_parent.is_none())
    }

    /// Whether any of its records holds a message.
    pub fn has_messages(&self) -> bool {
        self.has_messages
    }

    /// The traces that single records or versions of it bear.
    pub fn borne(&self) -> impl Iterator<Item = Trace> {
        self.borne.iter().copied()
    }
}

fn earliest<K: Ord>(times: &mut BTreeMap<K, Millis>, key: K, time: Millis) {
    times.entry(key).and_modify(|known| *known = time.min(*known)).or_insert(time);
}

pub(super) fn latest(times: &mut BTreeMap<GroupKey, Millis>, key: GroupKey, time: Millis) {
    times.entry(key).and_modify(|known| *known = time.max(*known)).or_insert(time);
}

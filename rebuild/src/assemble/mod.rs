//! Turns a group's events into conversations.
//!
//! A client assembles one version of each file. This module adds what history promises beyond that: records
//! that only earlier versions hold stay as abandoned branches, and a rejected file keeps its last accepted view.
//! The result depends on the set of captures alone, never on the order in which they arrived.

mod clock;
pub(crate) mod earlier;
pub mod layout;
pub mod placement;
pub mod sources;
pub mod summary;
pub mod texts;
pub mod units;
mod work;

use std::collections::BTreeMap;

use annals_clients::Framing;
use annals_clients::read::{Damage, contained, is_bug};
use annals_ingest::discover::Remark;
use annals_model::event::Ledger;
use annals_model::thread::{Assembly, File, Kind, Rejection, Related, Thread};

use self::sources::{Source, Sources};
use crate::Problems;

#[derive(Default)]
pub struct Assembled<'a> {
    pub threads: Vec<Thread<'a>>,
    pub ledger: Option<Ledger>,
    /// Why the current versions of these handles were rejected.
    pub rejections: Vec<Rejection>,
}

impl Assembled<'_> {
    /// The position of the thread that the ledger describes.
    pub fn session(&self) -> Option<usize> {
        self.threads.iter().position(|thread| thread.kind != Kind::Subagent)
    }
}

impl Sources {
    pub fn assemble(&self) -> Assembled<'_> {
        let group = &self.row.name.name;
        let others = self.versions.keys().filter(|name| *name != group);
        let mut related: Related<'_> = others.map(|name| (name.as_str(), self.current_files(name))).collect();
        related.retain(|_, files| !files.is_empty());

        let current = self.current_files(group);
        let (Assembly { mut threads, mut ledger, .. }, rejections) = self.accepted(current.clone(), &related);
        let has_earlier = self.versions.get(group).into_iter().flatten().any(|handles| handles.len() > 1);
        let current_keys =
            threads.iter().filter(|_| has_earlier).flat_map(|it| &it.responses).map(|it| it.key).collect();
        for (at, handles) in self.versions.get(group).into_iter().flatten().enumerate() {
            for &handle in handles[1..].iter().filter(|&&it| !self.is_unfinished_text(it, handles)) {
                let mut files = current.clone();
                files[at] = self.file(handle);
                if rejections.is_empty() && earlier::starts_with(current[at].records, files[at].records) {
                    continue;
                }
                let was_cut = earlier::starts_with(files[at].records, current[at].records);
                let (assembly, _) = self.accepted(files, &related);
                if was_cut {
                    earlier::drop_recounted(&mut threads, &assembly.threads, &current_keys);
                }
                earlier::merge(&mut threads, assembly.threads);
                ledger = ledger.or(assembly.ledger);
            }
        }
        Assembled { threads, ledger, rejections }
    }

    /// Whether a text or an image was caught while it was written, so that another of its `versions` grew out of it.
    fn is_unfinished_text(&self, handle: u32, versions: &[u32]) -> bool {
        let text = &self.all[handle as usize];
        let grew_from_it = |other: &Source| {
            (other.id(), other.version.run) == (text.id(), text.version.run)
                && other.version.depth > text.version.depth
        };
        matches!(text.kind.framing, Framing::Text | Framing::Binary)
            && !text.version.ends_run
            && versions.iter().any(|&it| grew_from_it(&self.all[it as usize]))
    }

    /// Assembles `files`, with each rejected one cut back to its last capture that is accepted.
    fn accepted<'a>(
        &'a self,
        mut files: Vec<File<'a>>,
        related: &Related<'a>,
    ) -> (Assembly<'a>, Vec<Rejection>) {
        let mut first_rejections = None;
        loop {
            let assembly = self.assembly(&files, related);
            let rejections = first_rejections.get_or_insert_with(|| assembly.rejections.clone());
            let mut was_cut = false;
            for file in &mut files {
                let rejection = assembly.rejections.iter().find(|rejection| rejection.file == file.handle);
                if let Some(size) =
                    rejection.and_then(|it| self.all[file.handle as usize].size_before(it.offset))
                {
                    let kept = file.records.partition_point(|record| record.end() <= size);
                    if 0 < kept && kept < file.records.len() {
                        (file.records, was_cut) = (&file.records[..kept], true);
                    }
                }
            }
            if !was_cut {
                return (assembly, std::mem::take(rejections));
            }
        }
    }

    /// What the client makes of `files`. If it panics, they are all rejected.
    fn assembly<'a>(&'a self, files: &[File<'a>], related: &Related<'a>) -> Assembly<'a> {
        let assembly = match &self.failure {
            _ if files.is_empty() => return Assembly::default(),
            Some(failure) => Err(failure.clone()),
            None => contained(|| self.client.conversations(&self.row.name.name, files, related)),
        };
        assembly.unwrap_or_else(|Damage(reason)| {
            let reject = |file: &File<'_>| Rejection { file: file.handle, offset: 0, reason: reason.clone() };
            Assembly { rejections: files.iter().map(reject).collect(), ..Assembly::default() }
        })
    }

    /// What could not be read in the newest version of each of the group's files.
    pub fn problems(&self, rejections: &[Rejection]) -> Problems {
        let mut problems = Problems::default();
        let mut newest = BTreeMap::new();
        for (source, handle) in self.own().iter().zip(0..) {
            let known: &mut (&Source, u32) = newest.entry(source.id()).or_insert((source, handle));
            if source.version.depth > known.0.version.depth {
                *known = (source, handle);
            }
        }
        for (file, (source, handle)) in newest {
            let remark = |reason: String| Remark::new(&file.full_path(), reason);
            let rejection = rejections.iter().find(|rejection| rejection.file == handle);
            let bug = source.damage().map(|(_, reason)| reason).find(|reason| is_bug(reason));
            let rejection = rejection.map(|it| it.reason.as_str()).or(bug);
            let count = source.damage().count();
            match (rejection, source.damage().next()) {
                (Some(reason), _) => problems.rejected.push(remark(reason.to_owned())),
                (None, Some((_, reason)))
                    if count == source.records.len() && source.kind.framing != Framing::Lines =>
                {
                    problems.rejected.push(remark(reason.to_owned()));
                }
                (None, Some((record, reason))) => {
                    let which = if count == 1 {
                        "a damaged line".to_owned()
                    } else {
                        format!("{count} damaged lines, the first")
                    };
                    problems.damaged.push(remark(format!("{which} at byte {}: {reason}", record.offset)));
                }
                (None, None) => {}
            }
        }
        problems
    }
}

impl Source {
    /// The size of the unit's largest capture that ends before the record at `offset` does.
    fn size_before(&self, offset: u64) -> Option<u64> {
        units::is_resumable(&self.kind).then_some(())?;
        let end = self.records.get(self.records.partition_point(|record| record.offset < offset))?.end();
        let run =
            self.file.stored.history.versions().iter().filter(|version| version.run == self.version.run);
        run.map(|version| version.capture.size).filter(|&size| size < end).max()
    }
}

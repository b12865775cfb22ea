//! Works through the backlog in batches: parse in parallel, log in order, project in parallel.

use std::collections::BTreeSet;

use annals_clients::Grouping;
use annals_store::{FileKey, Frames};
use rayon::prelude::*;

use super::Update;
use super::indexing::Texts;
use super::parse::Job;
use crate::views::rows::{FileRow, GroupName};
use crate::{Progress, Remark, Result};

/// A batch ends once it reads this many bytes, or has this many jobs.
const BATCH_SIZE: u64 = 6 << 20;
const BATCH_JOBS: usize = 2048;
/// How many groups are projected at a time when their files were not just parsed.
const GROUP_STEP: usize = 256;
/// Changes are written once they take this much memory.
const SAVE_SIZE: usize = 24 << 20;

impl Update<'_> {
    /// Parses the backlog's files and projects its groups.
    pub(crate) fn derive(&mut self) -> Result<()> {
        let frames = self.frames();
        let mut queue = Vec::new();
        for &key in &self.backlog.files {
            let jobs = self.jobs(key)?;
            // Shared files go first, so that a session is projected once, with all that they say of it.
            // The others go in path order, which is their order in the packs.
            let order = jobs
                .first()
                .map(|job| (job.kind.grouping != Grouping::PerRecord, job.file.stored.history.file.clone()));
            queue.push((order, key, jobs.iter().map(Job::size).sum::<u64>()));
        }
        queue.sort_unstable();
        let (mut done, total) = (0, queue.iter().map(|(.., size)| size).sum());
        let (mut batch, mut files) = (Vec::new(), Vec::new());
        let is_full = |batch: &[Job]| {
            batch.len() >= BATCH_JOBS || batch.iter().map(Job::size).sum::<u64>() >= BATCH_SIZE
        };
        for (_, key, _) in queue {
            for job in self.jobs(key)? {
                batch.push(job);
                if is_full(&batch) {
                    self.archive.report(Progress::Working { stage: "reading", done, total });
                    done +=
                        self.run_batch(std::mem::take(&mut batch), std::mem::take(&mut files), &frames)?;
                }
            }
            files.push(key);
        }
        self.run_batch(batch, files, &frames)?;
        self.project_backlog()
    }

    /// Projects every group in the backlog.
    pub(crate) fn project_backlog(&mut self) -> Result<()> {
        let frames = self.frames();
        let mut groups: Vec<_> =
            self.backlog.groups.iter().map(|(name, offset)| (*offset, name.clone())).collect();
        groups.sort_unstable();
        let groups: Vec<_> = groups.into_iter().map(|(_, name)| name).collect();
        for (step, names) in groups.chunks(GROUP_STEP).enumerate() {
            self.archive.report(Progress::Counting {
                stage: "indexing",
                done: (step * GROUP_STEP) as u64,
                total: groups.len() as u64,
            });
            self.project(names, Texts::default(), &frames)?;
            self.save_if_large()?;
        }
        self.backlog.index_is_ahead &= !self.backlog.files.is_empty();
        Ok(())
    }

    /// Adds the files that `is_wanted` picks to the backlog.
    pub(crate) fn queue_files(&mut self, is_wanted: impl Fn(&FileRow) -> bool) -> Result<()> {
        let files = &mut self.backlog.files;
        self.views
            .scan(&[], |file: FileRow| files.extend(is_wanted(&file).then(|| file.stored.history.file.key())))
    }

    /// Adds the files that another version of their parser read to the backlog.
    pub(crate) fn queue_outdated(&mut self) -> Result<()> {
        let versions =
            self.archive.clients.iter().map(|client| (client.id().to_owned(), client.parser_version()));
        let versions: std::collections::BTreeMap<_, _> = versions.collect();
        if versions != self.holdings.parsers {
            let version = |file: &FileRow| versions.get(&file.stored.history.file.source).copied();
            self.queue_files(|file| {
                file.parsed.is_empty() || file.parsed.values().any(|it| Some(it.parser) != version(file))
            })?;
            self.holdings.parsers = versions;
            self.views.put(crate::views::rows::ONLY, &self.holdings)?;
        }
        Ok(())
    }

    /// Runs `jobs`, after which `files` are finished, and returns how many bytes they read.
    fn run_batch(&mut self, jobs: Vec<Job>, files: Vec<FileKey>, frames: &Frames) -> Result<u64> {
        let outcomes: Vec<_> = match &jobs[..] {
            [] => Vec::new(),
            [job] => vec![job.run(frames)],
            jobs => jobs.par_iter().with_max_len(4).map(|job| job.run(frames)).collect(),
        };
        let (mut ready, mut texts) = (BTreeSet::<GroupName>::new(), Texts::default());
        for (job, outcome) in jobs.iter().zip(outcomes) {
            match outcome {
                Ok(outcome) => {
                    let (groups, more) = self.log(job, outcome)?;
                    ready.extend(groups.into_iter().filter(|_| job.kind.grouping != Grouping::PerRecord));
                    texts.extend(more);
                }
                // Damage in one file's packs must not keep the others from being read.
                Err(error) if error.is_in_raw() => {
                    self.unreadable.push(Remark::new(&job.file.stored.history.file.full_path(), error))
                }
                Err(error) => return Err(error),
            }
        }
        files.iter().for_each(|file| _ = self.backlog.files.remove(file));
        self.project(&Vec::from_iter(ready), texts, frames)?;
        self.journal.drop_fresh();
        self.save_if_large()?;
        Ok(jobs.iter().map(Job::size).sum())
    }

    fn save_if_large(&mut self) -> Result<()> {
        if self.views.pending_size() >= SAVE_SIZE { self.save(false) } else { Ok(()) }
    }
}

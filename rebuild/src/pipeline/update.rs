//! The driver: it hands the result of each stage to the next.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use annals_clients::Grouping;
use annals_model::ConversationId;
use annals_store::log::Log;
use annals_store::{Frames, Harm, Hash, Pack, PackWriter};

use super::adopt::Strays;
use super::apply::Draft;
use super::audience::Audience;
use super::batch::{Batch, Batches};
use super::claims::Settlement;
use super::commit::Committer;
use super::erase::Eraser;
use super::fold::{self, Cargo};
use super::heal::{self, Healer};
use super::indexing::Texts;
use super::journal::Journal;
use super::marks;
use super::parse::{Parser, Scope};
use super::project::Projector;
use super::read_ahead::ReadAhead;
use super::rewrite_log::{self, LogRewrite};
use crate::context::Context;
use crate::damage::{self, Notes};
use crate::entry::Entry;
use crate::views::Compaction;
use crate::views::rows::{FileRow, GroupName, ONLY, Replaced};
use crate::{Error, Progress, Remark, Result};

const MAX_ERASURES: usize = 3;
/// Changes are written once they take this much memory.
const SAVE_SIZE: usize = 24 << 20;

/// A change to the archive by the holder of the writer's lock.
pub(crate) struct Update<'a> {
    pub context: Context<'a>,
    pub draft: Draft,
    pub journal: Journal,
    /// Capturing reads a rewritten file's previous version, most of which the next [`Self::derive`] reads again.
    pub frames: Frames,
    committer: Committer<'a>,
    healer: Rc<Healer<'a>>,
    audience: Audience,
    /// The conversations that came, went or changed.
    pub changed: BTreeSet<ConversationId>,
    /// Packs and files in `raw/` that could not be read.
    unreadable: BTreeSet<Remark>,
}

impl<'a> Update<'a> {
    /// Runs `work`, and again from fresh views if those in use turn out to be damaged or erased. With a `reason`,
    /// starts from fresh ones.
    pub(crate) fn run<T>(
        context: Context<'a>,
        reason: Option<String>,
        mut work: impl FnMut(&mut Self) -> Result<T>,
    ) -> Result<T> {
        let store = context.store;
        let healer = Rc::new(Healer::start(context));
        let reason =
            reason.or_else(|| healer.returned.first().map(|_| "a damaged pack is sound again".to_owned()));
        let mut attempt = |(committer, draft, log)| {
            let (changed, unreadable) = Default::default();
            let mut update = Self {
                context,
                draft,
                journal: Journal::new(log),
                frames: Frames::new(store),
                committer,
                healer: healer.clone(),
                audience: Audience::new(),
                changed,
                unreadable,
            };
            let result = work(&mut update)?;
            update.finish().map(|()| result)
        };
        let newest_log = || Log::generations(store).map(|mut generations| generations.pop());
        let mut result = match reason {
            Some(reason) => Err(Error::derived(&store.derived_folder(), reason)),
            None => Committer::resume(store).and_then(&mut attempt),
        };
        if let Err(error) = &result
            && error.is_in_derived()
        {
            if !store.pack_names()?.is_empty() {
                let reason =
                    if let Error::Derived { cause, .. } = error { cause } else { &error.to_string() };
                context.report(Progress::Rebuilding { reason });
            }
            result = attempt(Committer::afresh(store, newest_log()?.unwrap_or(1))?);
        }
        // A pack from another machine may erase something and bring more to erase.
        for _ in 0..MAX_ERASURES {
            if matches!(result, Err(Error::Erased)) {
                result = attempt(Committer::afresh(store, newest_log()?.unwrap_or(0) + 1)?);
            }
        }
        result
    }

    fn finish(self) -> Result<()> {
        // Whatever the job did not take into its own report is still told.
        self.unreadable.iter().for_each(|remark| self.context.report(Progress::Warning(remark)));
        self.committer.finish(&self.draft)?;
        if self.journal.is_dry() { Ok(()) } else { self.healer.finish(&self.draft) }
    }

    /// From now on, writes nothing.
    pub(crate) fn make_dry(&mut self) {
        self.journal.make_dry();
        self.committer.make_dry();
    }

    /// Takes in the packs that the log does not know, derives all that is outstanding, and commits.
    pub(crate) fn catch_up(&mut self) -> Result<()> {
        self.adopt_packs()?;
        self.derive(Scope::New)?;
        self.commit()?;
        self.erase()
    }

    /// Fails with [`Error::Erased`] if a tombstone barred something in `raw/`.
    pub(crate) fn erase(&mut self) -> Result<()> {
        let Draft { views, holdings, backlog, .. } = &self.draft;
        if !backlog.must_erase && backlog.unjudged.is_empty() {
            return Ok(());
        }
        let only = (!backlog.must_erase).then_some(&backlog.unjudged);
        let packs = Eraser { context: self.context, views, holdings, only }.run()?;
        packs.into_iter().try_for_each(|pack| self.add_pack(pack))?;
        (self.draft.backlog.must_erase, self.draft.backlog.unjudged) = Default::default();
        self.draft.views.put(ONLY, &self.draft.backlog)?;
        self.commit()
    }

    /// Logs durable packs of which every capture has passed the gate.
    pub(crate) fn add_judged_packs(&mut self, packs: Vec<Pack>) -> Result<()> {
        // Now, the memory for it does not come on top of the search index's.
        self.healer.protect(&Vec::from_iter(packs.iter().map(|pack| pack.name)))?;
        let unjudged = self.draft.backlog.unjudged.clone();
        for pack in packs {
            self.save_if_large()?;
            self.add_pack(pack)?;
            self.draft.backlog.unjudged.clone_from(&unjudged);
        }
        Ok(())
    }

    /// Writes the changes so far, if they take much memory.
    pub(crate) fn save_if_large(&mut self) -> Result<()> {
        if self.draft.views.pending_size() < SAVE_SIZE { Ok(()) } else { self.save() }
    }

    fn save(&mut self) -> Result<()> {
        self.committer.save(&mut self.draft, &self.journal.log, Compaction::AsNeeded)
    }

    pub(crate) fn adopt_packs(&mut self) -> Result<()> {
        let Strays { packs, replaced, unreadable, orphaned } = Strays::find(self.context.store, &self.draft)?;
        if !orphaned.is_empty() {
            self.draft.backlog.must_erase = true;
            self.draft.holdings.tombstones.extend(orphaned);
            self.draft.views.put(ONLY, &self.draft.holdings)?;
        }
        self.unreadable.extend(unreadable);
        replaced.iter().try_for_each(|name| self.draft.views.put(name.as_bytes(), &Replaced))?;
        packs.into_iter().try_for_each(|pack| self.add_pack(pack))
    }

    /// Logs a pack that is durable.
    pub(crate) fn add_pack(&mut self, pack: Pack) -> Result<()> {
        let entry = Entry::Pack(pack);
        let at = self.journal.append(entry.seal()?)?;
        let Entry::Pack(pack) = entry else { return Ok(()) };
        self.draft.apply_pack(pack, at)
    }

    /// The packs and notes that are missing or damaged beyond mending. The sooner that is known, the more the
    /// clients still hold.
    pub(crate) fn lasting_damage(&self) -> Result<Vec<Remark>> {
        let store = self.context.store;
        let mut packs = heal::missing_packs(store, &self.draft)?;
        let lasting = Notes::of(store).with(Harm::Lasting);
        packs.extend(
            lasting.filter(|&name| store.pack_path(name).exists() && !self.healer.returned.contains(&name)),
        );
        let packs = packs.into_iter().map(|name| damage::remark(store, name, Harm::Lasting));
        Ok(packs.chain(damage::lost_notes(store)?).collect())
    }

    /// Adds the files that another version of their parser read to the backlog.
    pub(crate) fn queue_outdated(&mut self) -> Result<()> {
        let versions =
            self.context.clients.iter().map(|client| (client.id().to_owned(), client.parser_version()));
        let (versions, draft): (BTreeMap<_, _>, _) = (versions.collect(), &mut self.draft);
        if versions != draft.holdings.parsers {
            let version = |file: &FileRow| versions.get(&file.stored.history.file.source).copied();
            draft.queue_files(|file| {
                file.parsed.is_empty() || file.parsed.values().any(|it| Some(it.parser) != version(file))
            })?;
            // A new parser may find ties that the last did not, or know a source that was unknown.
            draft.backlog.must_erase |= !draft.holdings.tombstones.is_empty();
            draft.holdings.parsers = versions;
            draft.views.put(ONLY, &draft.holdings)?;
        }
        Ok(())
    }

    /// Parses the backlog's files and projects its groups, in batches.
    pub(crate) fn derive(&mut self, scope: Scope) -> Result<()> {
        let frames = std::mem::replace(&mut self.frames, Frames::new(self.context.store));
        let parser = Parser { context: self.context, scope };
        self.unreadable.extend(marks::take_in(&mut self.draft, &frames)?);
        let (queue, total) = parser.queue(&self.draft)?;
        let (mut batches, mut done) = (Batches::new(parser, queue), 0);
        let mut parsed = batches.next(&self.draft.views, &self.journal.log)?;
        parsed.iter_mut().for_each(|batch| batch.parse(&frames));
        while let Some(batch) = parsed {
            parsed = batches.next(&self.draft.views, &self.journal.log)?;
            let Some(next) = &mut parsed else {
                self.take_in(parser, batch, &frames)?;
                break;
            };
            self.context.report(Progress::Working { stage: "reading", done, total });
            done += batch.size;
            rayon::in_place_scope(|scope| {
                scope.spawn(|_| next.parse(&frames));
                self.take_in(parser, batch, &frames)
            })?;
        }
        self.project_backlog()
    }

    /// Logs a parsed batch in order, and projects it in parallel.
    fn take_in(&mut self, parser: Parser<'_>, batch: Batch, frames: &Frames) -> Result<()> {
        let Batch { jobs, outcomes, files, .. } = batch;
        let (mut ready, mut texts) = (BTreeSet::<GroupName>::new(), Texts::default());
        for (job, outcome) in jobs.iter().zip(outcomes) {
            match outcome {
                Ok(outcome) => {
                    let (groups, more) = parser.log(job, outcome, &mut self.journal, &mut self.draft)?;
                    ready.extend(groups.into_iter().filter(|_| job.kind.grouping != Grouping::PerRecord));
                    texts.extend(more);
                }
                // Damage in one file's packs must not keep the others from being read.
                Err(error) if error.is_in_raw() => {
                    self.unreadable.insert(Remark::new(&job.file.stored.history.file.full_path(), error));
                }
                Err(error) => return Err(error),
            }
        }
        self.draft.hand_out_shares()?;
        files.iter().for_each(|file| _ = self.draft.backlog.files.remove(file));
        self.project(&Vec::from_iter(ready), texts, frames)
    }

    /// Projects every group in the backlog.
    pub(crate) fn project_backlog(&mut self) -> Result<()> {
        let frames = Frames::new(self.context.store);
        let mut groups: Vec<_> =
            self.draft.backlog.groups.iter().map(|(name, offset)| (*offset, name.clone())).collect();
        groups.sort_unstable();
        let groups: Vec<_> = groups.into_iter().map(|(_, name)| name).collect();
        let (mut done, total) = (0, groups.len() as u64);
        while done < groups.len() {
            self.context.report(Progress::Counting { stage: "indexing", done: done as u64, total });
            let ahead = ReadAhead { context: self.context, views: &self.draft.views, frames: &frames };
            let (count, texts) = ahead.run(&groups[done..], &mut self.journal)?;
            self.project(&groups[done..done + count], texts, &frames)?;
            done += count;
        }
        self.draft.backlog.index_is_ahead &= !self.draft.backlog.files.is_empty();
        Ok(())
    }

    fn project(&mut self, names: &[GroupName], texts: Texts, frames: &Frames) -> Result<()> {
        if !names.is_empty() {
            let (context, index) = (self.context, &*self.committer.index()?);
            let projector = Projector { context, draft: &self.draft, events: &self.journal, index, frames };
            let projected = projector.run(names, texts)?.write(&mut self.draft.views, index)?;
            names.iter().for_each(|name| _ = self.draft.backlog.groups.remove(name));
            self.unreadable.extend(projected.unreadable);
            self.changed.extend(projected.changed);
            self.changed.extend(Settlement::run(&mut self.draft.views, projected.charges)?);
        }
        self.journal.drop_fresh();
        if self.audience.wants_news(self.context.store) { self.save() } else { self.save_if_large() }
    }

    /// Makes all changes durable and visible to readers.
    pub(crate) fn commit(&mut self) -> Result<()> {
        self.committer.commit(&mut self.draft, &self.journal.log)
    }

    /// Folds small packs and the log's small entries together, when enough of them have gathered.
    pub(crate) fn tidy(&mut self) -> Result<()> {
        if self.journal.is_dry() {
            return Ok(());
        }
        match fold::due(&self.draft.holdings).map_or(Ok(()), |names| self.fold(&names)) {
            // Damage is for `verify` to report, and must not stop imports.
            Err(error) if error.is_in_raw() => tracing::warn!(%error, "could not fold small packs"),
            other => other?,
        }
        if rewrite_log::is_due(&self.draft.mark) { self.rewrite_log() } else { Ok(()) }
    }

    /// Replaces the packs called `names` with ones in which each file's chunks lie together, and commits.
    pub(crate) fn fold(&mut self, names: &[Hash]) -> Result<()> {
        let (store, mut cargo) = (self.context.store, Cargo::default());
        names.iter().try_for_each(|&name| Pack::read(store, name).map(|pack| cargo.add(pack)))?;
        let packs =
            cargo.unload(self.context, &self.draft.views, PackWriter::new(store, PackWriter::SMALL))?;
        self.add_judged_packs(packs)?;
        self.derive(Scope::New)?;
        self.commit()?;
        self.committer.sweep(&self.draft)
    }

    /// The old generation stays in use until the views that name the new one are committed.
    pub(crate) fn rewrite_log(&mut self) -> Result<()> {
        self.committer.sweep(&self.draft)?;
        let to = Log::open_for_writing(self.context.store, self.draft.mark.log_generation + 1)?;
        self.journal = Journal::new(LogRewrite { from: &self.journal.log, to }.run(&mut self.draft)?);
        self.committer.save(&mut self.draft, &self.journal.log, Compaction::Whole)?;
        self.committer.sweep(&self.draft)
    }

    /// Merges the search index's segments into one.
    pub(crate) fn compact_index(&mut self) -> Result<()> {
        let index = self.committer.index()?;
        index
            .writer
            .as_mut()
            .map_or(Ok(()), annals_search::Writer::compact)
            .map_err(|error| index.error(error))
    }

    pub(crate) fn take_unreadable(&mut self) -> Vec<Remark> {
        std::mem::take(&mut self.unreadable).into_iter().collect()
    }
}

//! The one way from `raw/` to the views: log the packs, parse what is new in them, project the groups touched.
//!
//! An import enters with fresh packs, `rebuild --from-raw` with every file, `index rebuild` with an empty
//! mark. Each step is durable before the next one names it: pack, log, search index, views. So after a crash
//! the views are a true picture of a prefix of the log, and the rest is replayed.

mod apply;
mod claims;
mod erase;
mod indexing;
mod journal;
mod parse;
mod project;
mod repack;
mod rewrite_log;
mod schedule;

use std::collections::{BTreeMap, BTreeSet};
use std::fs;

use annals_ingest::capture::Barred;
use annals_model::ConversationId;
use annals_store::log::Log;
use annals_store::{Frames, IoContext, WriterLock, disk};

pub(crate) use self::apply::namesake_key;
use self::journal::Journal;
use crate::archive::Snapshot;
use crate::views::rows::{Backlog, GroupName, Holdings, Mark, ONLY, VIEWS_VERSION};
use crate::views::{Derived, Turn, Views};
use crate::{Archive, Error, Remark, Result};

/// A change to the archive by the holder of the writer's lock.
pub(crate) struct Update<'a> {
    pub archive: &'a Archive,
    pub views: Views,
    pub mark: Mark,
    pub holdings: Holdings,
    pub backlog: Backlog,
    pub journal: Journal,
    /// The conversations that came, went or changed.
    pub changed: BTreeSet<ConversationId>,
    /// Parse the backlog's files from their start, and keep the result where it differs from the log.
    pub reparse: bool,
    /// What the tombstones bar, by source.
    barred: BTreeMap<String, Barred>,
    derived: Derived,
    /// The views are being built beside those in use.
    is_fresh: bool,
    index: Option<annals_search::Writer>,
    /// Packs and files in `raw/` that could not be read.
    unreadable: Vec<Remark>,
}

impl<'a> Update<'a> {
    /// Carries on from the views in use.
    pub(crate) fn resume(archive: &'a Archive) -> Result<Self> {
        let (store, derived) = (&archive.store, Derived::current(&archive.store));
        let Snapshot { views, mark } = archive.snapshot()?;
        views.give_way()?;
        let log = Log::open_for_writing(store, mark.log_generation)?;
        if log.size()? < mark.log_size {
            return Err(log.damaged(log.size()?).into());
        }
        let mut update = Self::new(archive, views, mark, log, derived)?;
        let committed =
            annals_search::mark(&update.derived.index()).map_err(|error| update.index_error(error))?;
        match committed.and_then(|mark| mark.parse::<u64>().ok()) {
            Some(committed) if committed >= update.mark.index => {
                update.backlog.index_is_ahead |= committed > update.mark.index;
                Ok(update)
            }
            _ => Err(Error::derived(&update.derived.index(), "it is behind the views")),
        }
    }

    /// Starts new views beside those in use, from the start of the log.
    pub(crate) fn afresh(archive: &'a Archive) -> Result<Self> {
        Self::on_log(archive, Log::generations(&archive.store)?.pop().unwrap_or(1))
    }

    /// Starts a new log and new views beside those in use.
    pub(crate) fn from_raw(archive: &'a Archive) -> Result<Self> {
        Self::on_log(archive, Log::generations(&archive.store)?.pop().unwrap_or(0) + 1)
    }

    fn on_log(archive: &'a Archive, log_generation: u64) -> Result<Self> {
        let (store, derived) = (&archive.store, Derived::next(&archive.store));
        disk::remove(&derived.0)?;
        disk::create_folder(&derived.index())?;

        let mark = Mark { version: VIEWS_VERSION, log_generation, ..Mark::default() };
        let log = Log::open_for_writing(store, log_generation)?;
        Ok(Self { is_fresh: true, ..Self::new(archive, Views::empty(&derived), mark, log, derived)? })
    }

    fn new(archive: &'a Archive, views: Views, mark: Mark, log: Log, derived: Derived) -> Result<Self> {
        let holdings: Holdings = views.get(ONLY)?.unwrap_or_default();
        Ok(Self {
            archive,
            barred: holdings.barred(),
            holdings,
            backlog: views.get(ONLY)?.unwrap_or_default(),
            views,
            mark,
            journal: Journal::new(log),
            changed: BTreeSet::new(),
            reparse: false,
            derived,
            is_fresh: false,
            index: None,
            unreadable: Vec::new(),
        })
    }

    /// Replays the log, runs `work`, and clears away what its commits made needless.
    pub(crate) fn run<T>(mut self, work: &mut impl FnMut(&mut Self) -> Result<T>) -> Result<T> {
        self.replay()?;
        self.drop_orphaned_views()?;
        let result = work(&mut self)?;
        self.close_index()?;
        if self.journal.is_dry() {
            disk::remove(&Derived::next(&self.archive.store).0)?;
        } else {
            self.sweep()?;
        }
        Ok(result)
    }

    /// Removes the views in use if fresh ones found their log cut short, since other records take its places.
    fn drop_orphaned_views(&self) -> Result<()> {
        let store = &self.archive.store;
        let Some(Ok(mark)) = self.is_fresh.then(|| self.archive.snapshot().map(|it| it.mark)) else {
            return Ok(());
        };
        if mark.log_generation == self.mark.log_generation && mark.log_size > self.journal.log.size()? {
            let _turn = Turn::take(store)?;
            disk::remove_durably([Derived::current(store).0])?;
        }
        Ok(())
    }

    /// Takes in the packs that the log does not know, derives all that is outstanding, and commits.
    pub(crate) fn catch_up(&mut self) -> Result<()> {
        self.adopt_packs()?;
        self.derive()?;
        self.commit()?;
        self.erase_barred()
    }

    pub(crate) fn is_barred(&self, group: &GroupName) -> bool {
        self.barred.get(&group.source).is_some_and(|barred| barred.holds(&group.name))
    }

    /// Makes all changes durable and visible to readers.
    pub(crate) fn commit(&mut self) -> Result<()> {
        if self.is_fresh && !self.journal.is_dry() {
            self.open_index()?;
        }
        self.save(false)?;
        if self.is_fresh && !self.journal.is_dry() {
            self.close_index()?;
            self.install()?;
        }
        Ok(())
    }

    /// Writes the changes so far, with the backlog. With `fold`, leaves no replaced row in the views' files.
    pub(crate) fn save(&mut self, fold: bool) -> Result<()> {
        if self.journal.is_dry() || self.views.pending_size() == 0 && self.index.is_none() && !fold {
            return Ok(());
        }
        if self.backlog.must_erase {
            // From here on the conversation is out of sight, while its text is still on disk.
            WriterLock::sync_trace(&self.archive.store)?;
        }
        self.journal.log.sync()?;
        (self.mark.log_generation, self.mark.log_size) =
            (self.journal.log.generation(), self.journal.log.size()?);
        if let Some(index) = &mut self.index {
            self.mark.index += 1;
            index.commit(&self.mark.index.to_string()).map_err(|error| self.index_error(error))?;
            // tantivy renames its commit into place, but does not make the name durable.
            disk::sync_folder(&self.derived.index())?;
        }
        self.views.put(ONLY, &self.mark)?;
        self.views.put(ONLY, &self.holdings)?;
        self.views.put(ONLY, &self.backlog)?;
        self.views.commit(fold)
    }

    /// Puts fresh views in the place of those in use.
    fn install(&mut self) -> Result<()> {
        let store = &self.archive.store;
        let (current, old) = (Derived::current(store), Derived::old(store).0);
        self.views = Views::current(store);
        disk::remove(&old)?;
        // fjall leaves the names of some of its folders unsynced.
        disk::sync_tree(&self.derived.0)?;
        let turn = Turn::take(store)?;
        disk::unless_missing(fs::rename(&current.0, &old)).context("replace", &current.0)?;
        fs::rename(&self.derived.0, &current.0).context("replace", &current.0)?;
        drop(turn);
        disk::sync_folder(&store.derived_folder())?;
        disk::remove_durably([old])?;
        (self.derived, self.is_fresh) = (current, false);
        self.views.give_way()
    }

    /// Removes the packs that others have replaced, and all logs and views but those in use.
    pub(crate) fn sweep(&self) -> Result<()> {
        let store = &self.archive.store;
        let mut needless = Vec::new();
        if !self.is_fresh {
            needless.extend([Derived::old(store).0, Derived::next(store).0]);
        }
        for name in store.pack_names()? {
            if !self.holdings.packs.contains_key(&name) && self.is_replaced(name)? {
                needless.push(store.pack_path(name));
            }
        }
        let others = Log::generations(store)?.into_iter().filter(|&it| it != self.mark.log_generation);
        needless.extend(others.map(|generation| Log::path(store, generation)));
        Ok(disk::remove_durably(needless)?)
    }

    /// The search index's writer, which is opened when it is first needed. A dry run has none.
    pub(crate) fn open_index(&mut self) -> Result<Option<&mut annals_search::Writer>> {
        if self.index.is_none() && !self.journal.is_dry() {
            self.index = Some(
                annals_search::Writer::open(&self.derived.index())
                    .map_err(|error| self.index_error(error))?,
            );
        }
        Ok(self.index.as_mut())
    }

    /// Waits for the index's merges.
    fn close_index(&mut self) -> Result<()> {
        self.index
            .take()
            .map_or(Ok(()), annals_search::Writer::finish)
            .map_err(|error| self.index_error(error))
    }

    pub(crate) fn index_error(&self, error: tantivy::TantivyError) -> Error {
        Error::from_index(&self.derived.index(), error)
    }

    pub(crate) fn frames(&self) -> Frames {
        Frames::new(&self.archive.store)
    }

    pub(crate) fn take_unreadable(&mut self) -> Vec<Remark> {
        self.unreadable.sort();
        self.unreadable.dedup();
        std::mem::take(&mut self.unreadable)
    }
}

//! Checks the views and the search index, and asks the views which conversations damage touches.

use std::collections::BTreeSet;

use annals_store::log::Log;
use annals_store::{FileKey, Hash, Store};

use super::log::LogCheck;
use super::report::{Affected, Area, Problem};
use crate::archive::Snapshot;
use crate::views::members;
use crate::views::rows::{
    ConversationRow, FileRow, GroupName, GroupRow, Holdings, Mark, ONLY, VIEWS_VERSION,
};
use crate::views::{Derived, Views};
use crate::{Archive, Error, Result};

/// The file in which tantivy lists the files that it may delete. It does without, and then never does.
const INDEX_FILE_LIST: &str = ".managed.json";

/// Checks the files in `derived/`, and returns the views if they can be trusted.
pub(super) fn check(archive: &Archive, problems: &mut Vec<Problem>) -> Result<Option<Snapshot>> {
    let (derived, views) = (Derived::current(&archive.store), Views::current(&archive.store));
    let mut note = |error| match error {
        Error::Derived { path, cause } => {
            problems.push(Problem::new(Area::Derived, &path, cause));
            Ok(())
        }
        other => Err(other),
    };
    if !derived.0.exists() && archive.store.pack_names()?.is_empty() {
        return Ok(None);
    }
    // The next command replaces these, as it does after every such upgrade.
    if views.version().is_ok_and(|it| it.is_some_and(|version| version != VIEWS_VERSION)) {
        return Ok(None);
    }
    let mark = match views.verify().and_then(|()| views.require::<Mark>(ONLY)) {
        Ok(mark) => Some(mark),
        Err(error) => note(error).map(|()| None)?,
    };
    check_index(&derived, mark.as_ref()).or_else(&mut note)?;
    Ok(mark.map(|mark| Snapshot { views, mark }))
}

fn check_index(derived: &Derived, mark: Option<&Mark>) -> Result<()> {
    let folder = derived.index();
    let committed = annals_search::verify(&folder).and_then(|()| annals_search::mark(&folder));
    let committed = committed.map_err(|error| Error::from_index(&folder, error))?;
    if committed.and_then(|it| it.parse().ok()) < mark.map(|mark| mark.index) {
        return Err(Error::derived(&folder, "it is behind the views"));
    }
    let list = folder.join(INDEX_FILE_LIST);
    if list.exists() { Ok(()) } else { Err(Error::derived(&list, "it is missing")) }
}

/// The views, if they are sound. Without them no conversation can be named.
pub(super) struct Names {
    views: Option<Views>,
    holdings: Holdings,
}

impl Names {
    pub(super) fn new(snapshot: Option<Snapshot>) -> Result<Self> {
        let views = snapshot.map(|snapshot| snapshot.views);
        let holdings = views.as_ref().map(|views| views.get(ONLY)).transpose()?.flatten();
        Ok(Self { views, holdings: holdings.unwrap_or_default() })
    }

    /// The packs that should be there. Up to their mark the views know best, as they have dropped the replaced.
    pub(super) fn expected_packs(&self, log: &LogCheck) -> BTreeSet<Hash> {
        let logged = log.packs.keys().filter(|it| self.views.is_none() || !log.marked_packs.contains(it));
        logged.chain(self.holdings.packs.keys()).copied().collect()
    }

    /// Reports a damaged log, or views that name what a sound one does not hold.
    pub(super) fn check_log(&self, store: &Store, log: &LogCheck) -> Result<Option<Problem>> {
        let mut groups = Vec::new();
        if let Some(views) = &self.views {
            views.scan(&[], |group: GroupRow| {
                let is_whole = group.shares.iter().flat_map(|share| &share.events).all(|at| log.holds(at));
                groups.extend((!is_whole).then_some(group.name));
            })?;
        }
        let agrees = groups.is_empty() && self.holdings.packs.keys().all(|it| log.marked_packs.contains(it));
        let path = Log::path(store, log.generation);
        let problem = match (&log.log, log.damaged_at) {
            (None, _) if self.views.is_none() && store.pack_names()?.is_empty() => return Ok(None),
            (None, _) => Problem::new(Area::Log, &path, "it is missing"),
            (_, Some(offset)) => {
                Problem::new(Area::Log, &path, format!("damaged or cut off at byte {offset}"))
            }
            _ if agrees => return Ok(None),
            _ => Problem::new(Area::Log, &path, "it lacks records that the views name"),
        };
        Ok(Some(Problem { conversations: self.of_groups(groups)?, ..problem }))
    }

    /// The conversations that have records from these files.
    pub(super) fn of_files(&self, files: &[FileKey]) -> Result<Vec<Affected>> {
        let Some(views) = &self.views else { return Ok(Vec::new()) };
        let mut groups = Vec::new();
        for key in files {
            if let Some(file) = views.get::<FileRow>(key.as_bytes())? {
                let source = &file.stored.history.file.source;
                groups.extend(members::of(views, *key)?.iter().map(|it| GroupName::new(source, it)));
            }
        }
        self.of_groups(groups)
    }

    /// The conversations of `groups`, and of the forks that read them.
    fn of_groups(&self, mut groups: Vec<GroupName>) -> Result<Vec<Affected>> {
        let Some(views) = &self.views else { return Ok(Vec::new()) };
        let (mut seen, mut affected) = (BTreeSet::new(), BTreeSet::new());
        while let Some(name) = groups.pop() {
            if seen.insert(name.key()) {
                let group: GroupRow = views.get(name.key())?.unwrap_or_default();
                groups.extend(group.dependents.iter().map(|it| GroupName::new(&name.source, it)));
                for id in group.conversations {
                    let row = views.get::<ConversationRow>(id.key())?;
                    affected
                        .extend(row.map(|row| Affected { id, title: row.conversation.title.to_string() }));
                }
            }
        }
        Ok(affected.into_iter().collect())
    }
}

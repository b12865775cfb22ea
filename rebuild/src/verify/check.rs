//! Reports damage, and mends nothing.

use std::collections::BTreeSet;
use std::time::SystemTime;

use annals_store::{Hash, Store, WriterLock};

use super::catalog::Catalog;
use super::derived::{self, Names};
use super::log::LogCheck;
use super::losses::{self, Losses};
use super::report::{Area, Problem, Verification};
use super::versions::{self, Unreadable};
use crate::error::unless_damaged;
use crate::health::{self, Check};
use crate::{Archive, Result};

/// What a check found, with all that a repair needs to know.
pub(super) struct Findings {
    pub report: Verification,
    pub catalog: Catalog,
    /// Those that are known to be lost too, since a spare may have turned up.
    pub unreadable: Vec<Unreadable>,
    pub damaged_parity: Vec<Hash>,
    /// What earlier repairs gave up on.
    pub losses: Losses,
}

/// Reports damage, and mends nothing. Work that was interrupted is no damage.
pub fn verify(archive: &Archive) -> Result<Verification> {
    let was_interrupted = WriterLock::holder(&archive.store).is_some();
    let lock = match archive.wait_for_lock("verify") {
        Err(error) if error.is_unwritable() => None,
        lock => Some(lock?),
    };
    let findings = examine(&archive.without_warnings());
    // The trace of interrupted work stays, for the next command to finish it.
    lock.filter(|_| !was_interrupted).map_or(Ok(()), WriterLock::finish)?;
    Ok(noted(&archive.store, findings?.report))
}

/// Makes `report` the archive's last check.
pub(super) fn noted(store: &Store, report: Verification) -> Verification {
    health::note_check(store, Check { time: SystemTime::now().into(), ok: report.ok });
    report
}

/// The problem of a pack that is gone, with nothing left to say what it held.
pub(super) fn unaccounted(store: &Store, pack: Hash) -> Problem {
    let reason = "nothing says which files it held; any text that was left of it is in the archive's damaged/. \
        If it recorded a `forget` or a `redact` that no remote has, run that again";
    Problem::new(Area::Raw, &store.pack_path(pack), reason)
}

pub(super) fn examine(archive: &Archive) -> Result<Findings> {
    let store = &archive.store;
    let mut problems = Vec::from_iter(check_format(archive)?);
    let snapshot = derived::check(archive, &mut problems)?;
    let log = LogCheck::run(store, snapshot.as_ref().map(|snapshot| &snapshot.mark))?;
    let names = Names::new(snapshot)?;
    problems.extend(names.check_log(store, &log)?);

    let catalog = Catalog::survey(archive, names.expected_packs(&log), log)?;
    for pack in catalog.damaged() {
        let conversations = names.of_files(&pack.undescribed)?;
        let path = store.pack_path(pack.name);
        problems.push(Problem { conversations, ..Problem::new(Area::Raw, &path, &pack.cause) });
    }

    let damaged_parity = catalog.damaged_parity()?;
    let reason = "this parity is damaged, but its pack is sound";
    problems
        .extend(damaged_parity.iter().map(|&name| Problem::new(Area::Raw, &store.parity_path(name), reason)));

    let roll = unless_damaged(store.check_roll())?.err();
    problems.extend(roll.map(|cause| Problem::new(Area::Raw, &store.roll_path(), cause)));
    let mut losses = losses::read(store, &mut problems)?;
    losses.packs.retain(|name| !catalog.is_sound(*name) && !catalog.replaced.contains(name));
    let (unreadable, versions, bytes) = versions::check(archive, &catalog)?;
    let mut lost = Vec::from_iter(losses.packs.iter().map(|&name| unaccounted(store, name)));
    let notes = losses.notes.iter().map(|&note| losses::lost_note(store, note));
    lost.extend(notes.filter(|note| problems.iter().all(|it| it.path != note.path)));
    for file in &unreadable {
        let is_known = file.versions.is_subset(&losses.versions) || file.lacks_only(&losses.chunks);
        let conversations = names.of_files(&[file.stored.history.file.key()])?;
        if is_known { &mut lost } else { &mut problems }.push(Problem { conversations, ..file.problem() });
    }
    problems.sort_by_key(|problem| problem.area);
    let report = Verification {
        ok: problems.is_empty(),
        problems,
        lost,
        repaired: Vec::new(),
        packs: catalog.count(),
        versions,
        bytes,
    };
    Ok(Findings { report, catalog, unreadable, damaged_parity, losses })
}

pub(super) fn check_format(archive: &Archive) -> Result<Option<Problem>> {
    let reason = match archive.store.format_version() {
        Ok(Some(_)) => return Ok(None),
        // The first import was stopped before it stored anything.
        Ok(None) if archive.store.pack_names()?.is_empty() => return Ok(None),
        Ok(None) => "it is missing".to_owned(),
        Err(annals_store::Error::Damaged { cause, .. }) => cause,
        Err(error) => return Err(error.into()),
    };
    Ok(Some(Problem::new(Area::Raw, &archive.store.format_path(), reason)))
}

impl Findings {
    pub(super) fn unreadable_versions(&self) -> BTreeSet<Hash> {
        self.unreadable.iter().flat_map(|file| &file.versions).copied().collect()
    }
}

//! Checks every stored byte, the log and the views, and mends what can be mended.
//!
//! `raw/` is judged by itself, never through the views, so that damage in one cannot hide damage in the other.

mod catalog;
mod derived;
mod log;
mod losses;
mod recapture;
mod repair;
mod report;
mod versions;

use std::collections::BTreeSet;

use annals_store::{Hash, WriterLock};

use self::catalog::Catalog;
use self::derived::Names;
use self::log::LogCheck;
pub use self::repair::Spares;
pub use self::report::{Affected, Area, Gap, Problem, Verification};
use self::versions::Unreadable;
use crate::{Archive, Error, Progress, Result};

/// What a check found, with all that a repair needs to know.
struct Findings {
    report: Verification,
    catalog: Catalog,
    /// Those that are known to be lost too, since a spare may have turned up.
    unreadable: Vec<Unreadable>,
}

impl Archive {
    /// Reports damage, and mends nothing. Work that was interrupted is no damage.
    pub fn verify(&self) -> Result<Verification> {
        let was_interrupted = WriterLock::holder(&self.store).is_some();
        let lock = match self.wait_for_lock("verify") {
            Err(error) if error.is_unwritable() => None,
            lock => Some(lock?),
        };
        let findings = self.examine();
        // The trace of interrupted work stays, for the next command to finish it.
        lock.filter(|_| !was_interrupted).map_or(Ok(()), WriterLock::finish)?;
        Ok(findings?.report)
    }

    fn examine(&self) -> Result<Findings> {
        let store = &self.store;
        let mut problems = Vec::from_iter(self.check_format()?);
        let snapshot = derived::check(self, &mut problems)?;
        let log = LogCheck::run(store, snapshot.as_ref().map(|snapshot| &snapshot.mark))?;
        let names = Names::new(snapshot)?;
        problems.extend(names.check_log(store, &log)?);

        let catalog = Catalog::survey(self, names.expected_packs(&log), log)?;
        for pack in catalog.damaged() {
            let conversations = names.of_files(&pack.undescribed)?;
            let path = store.pack_path(pack.name);
            problems.push(Problem { conversations, ..Problem::new(Area::Raw, &path, &pack.cause) });
        }

        let known_losses = losses::read(store, &mut problems)?;
        let (unreadable, versions, bytes) = versions::check(self, &catalog)?;
        let mut lost = Vec::new();
        for file in &unreadable {
            let is_known = file.versions.is_subset(&known_losses);
            let conversations = names.of_files(&[file.stored.history.file.key()])?;
            if is_known { &mut lost } else { &mut problems }
                .push(Problem { conversations, ..file.problem() });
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
        Ok(Findings { report, catalog, unreadable })
    }

    fn check_format(&self) -> Result<Option<Problem>> {
        let reason = match self.store.format_version() {
            Ok(Some(_)) => return Ok(None),
            // The first import was stopped before it stored anything.
            Ok(None) if self.store.pack_names()?.is_empty() => return Ok(None),
            Ok(None) => "it is missing".to_owned(),
            Err(annals_store::Error::Damaged { cause, .. }) => cause,
            Err(error) => return Err(error.into()),
        };
        Ok(Some(Problem::new(Area::Raw, &self.store.format_path(), reason)))
    }

    fn report_checked(&self, stage: &'static str, done: u64, total: u64) {
        self.report(Progress::Working { stage, done, total });
    }
}

impl Findings {
    fn unreadable_versions(&self) -> BTreeSet<Hash> {
        self.unreadable.iter().flat_map(|file| &file.versions).copied().collect()
    }
}

/// Tells bytes that are gone from bytes that merely cannot be had now, which must never be given up on.
fn unless_damaged<T>(result: annals_store::Result<T>) -> Result<Result<T, String>> {
    /// `EIO` or `ERROR_CRC`, with which a disk reports a bad sector.
    const BAD_SECTOR: Option<i32> = if cfg!(unix) { Some(5) } else { Some(23) };
    match result.map_err(Error::from) {
        Ok(value) => Ok(Ok(value)),
        Err(error) if error.is_missing_pack() => Ok(Err("it is missing".to_owned())),
        Err(Error::Store(annals_store::Error::Damaged { cause, .. })) => Ok(Err(cause)),
        Err(Error::Store(annals_store::Error::Io { cause, .. })) if cause.raw_os_error() == BAD_SECTOR => {
            Ok(Err(cause.to_string()))
        }
        Err(error) => Err(error),
    }
}

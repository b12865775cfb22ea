//! Keeps the archive current: waits for a sign of change, looks at what is there, and imports if it differs.
//!
//! Notifications only bring an import forward, so one that is lost costs time and never history.

mod active;
mod child;
mod compact;
mod embed;
mod failures;
mod import;
mod interest;
mod notifications;
mod projects;
mod rests;
mod scan;
mod secrets;
mod settings;
mod sync;
mod trees;
mod written;

use std::path::PathBuf;
use std::sync::Once;
use std::time::{Duration, Instant, SystemTime};

use annals_config::Config;
use annals_model::event::Key;
use annals_rebuild::{Archive, ImportReport};
use annals_rebuild::{health, last_import};
use annals_store::{Presence, Role};
use anyhow::{Context as _, Result};

use self::active::Active;
pub(crate) use self::compact::compact_giving_way;
use self::embed::Embedder;
use self::failures::Failures;
use self::import::Request;
pub(crate) use self::import::run_as_child;
use self::notifications::Notifications;
use self::projects::Projects;
use self::rests::Rests;
use self::scan::Scan;
use self::settings::Settings;
use self::sync::Syncer;
use crate::context::Context;
use crate::output::{self, Plain};

/// The longest time between two looks.
const RESCAN: Duration = Duration::from_secs(60);
/// The time until the next look, where the last one left something open.
const SOON: Duration = Duration::from_secs(2);
/// The least time between the starts of two looks, so that a stream of writes shares its imports.
const PACE: Duration = Duration::from_millis(400);
const LONGEST_BACKOFF: Duration = Duration::from_secs(5 * 60);

/// It owns all that it needs, so it can move to a thread of its own.
pub(crate) struct Watcher {
    context: Context,
    archive: Archive,
    /// Found at the start: once an upgrade has replaced the file, the system no longer gives its path.
    program: PathBuf,
    settings: Settings,
    notifications: Notifications,
    active: Active,
    /// The digest of the scan that the archive is known to reflect.
    imported: Option<Key>,
    failures: Failures,
    projects: Projects,
    /// After an import that failed as a whole: when, and how long to leave it.
    backoff: Option<(Instant, Duration)>,
}

impl Watcher {
    pub(crate) fn new(context: &Context) -> Result<Self> {
        Ok(Self {
            context: context.clone(),
            archive: context.archive()?,
            program: std::env::current_exe().context("cannot find the annals program")?,
            settings: Settings::new(context),
            notifications: Notifications::new(),
            active: Active::default(),
            imported: None,
            failures: Failures::default(),
            projects: Projects::default(),
            backoff: None,
        })
    }

    /// Catches up, then follows the clients until the process ends. Problems go to stderr, and the report of
    /// each import to `imported`.
    pub(crate) fn run(mut self, mut imported: impl FnMut(&ImportReport)) -> ! {
        let mut syncer = Syncer::new(&self.program, &self.context);
        let embedder = Embedder::new(&self.program, &self.archive);
        let mut checked = None::<Instant>;
        let mut next_look = Instant::now();
        let (mut presence, upkeep) = (None, Once::new());
        let mut rests = Rests::default();
        loop {
            presence = presence.or_else(|| Presence::announce(&self.archive.store, Role::Watching));
            self.notifications.clear();
            let mut written = self.notifications.written.take();
            let rest_ends = rests.hold_back(&mut written, Instant::now());
            next_look = rest_ends.map_or(next_look, |end| end.min(next_look));
            let all_rest = rest_ends.is_some() && written.is_empty();
            if self.settings.refresh(&self.context) {
                next_look = Instant::now();
                (self.imported, self.backoff) = (None, None);
                self.projects.search_again();
            }
            if checked.is_none_or(|time| time.elapsed() >= RESCAN) {
                checked = Some(Instant::now());
                if let Err(error) = health::check_a_little(&self.archive.store, SystemTime::now().into()) {
                    tracing::warn!(%error, "could not check the archive");
                }
            }
            let start = Instant::now();
            if start >= next_look || !(all_rest || self.import_written(written.clone(), &mut imported)) {
                let patience = self.look(self.settings.config().cloned().as_ref(), &mut imported);
                next_look = Instant::now() + patience;
            } else {
                rests.note(written, start.elapsed());
            }
            let patience = next_look.saturating_duration_since(Instant::now());
            embedder.wake();
            upkeep.call_once(|| {
                compact::start(&self.program, &self.archive);
                secrets::start(&self.program, &self.archive);
            });
            syncer.follow(self.settings.config().map(|config| &config.sync));
            self.notifications.wait(patience, &self.active);
            std::thread::sleep(PACE.saturating_sub(start.elapsed()));
        }
    }

    /// Imports the files that were `written` to, without a look at the others. Returns whether that was enough.
    fn import_written(&mut self, written: Vec<PathBuf>, imported: &mut impl FnMut(&ImportReport)) -> bool {
        let is_troubled =
            self.settings.config().is_none() || self.backoff.is_some() || !self.failures.is_empty();
        if written.is_empty() || is_troubled {
            return false;
        }
        self.imported = None;
        self.active.see(&written);
        let request = Request { config: self.settings.revision(), known_failures: Vec::new(), only: written };
        // The look that follows meets the same failure, and reports it.
        let Ok(Some(mut report)) = request.send(&self.program, &self.context) else { return false };
        imported(&report);
        let seen: u64 = report.sources.iter().map(|it| it.files).sum();
        !self.projects.learn(std::mem::take(&mut report.projects))
            && report.failed.is_empty()
            && seen == request.only.len() as u64
    }

    /// Imports what has changed, and returns how long the next look can wait.
    fn look(&mut self, config: Option<&Config>, imported: &mut impl FnMut(&ImportReport)) -> Duration {
        let mut scan = Scan::new(&self.context, config, &self.failures, &mut self.projects);
        self.active = std::mem::take(&mut scan.active);
        let is_covered = self.notifications.follow(std::mem::take(&mut scan.interest));
        let patience = if is_covered && scan.is_settled { RESCAN } else { SOON };
        if config.is_none() {
            return patience;
        }
        let patience = patience.min(self.projects.until_due());
        if let Some(rest) = self.backoff.and_then(|(since, length)| length.checked_sub(since.elapsed())) {
            return patience.min(rest);
        }
        let is_unchanged = self.imported == Some(scan.digest) && !self.failures.wants_another_try();
        if is_unchanged
            && !health::awaits_mending(&self.archive.store)
            && last_import::note_nothing_new(&self.archive)
        {
            return patience;
        }
        match self.import(&scan) {
            Some(mut report) => {
                imported(&report);
                if self.projects.learn(std::mem::take(&mut report.projects)) {
                    return Duration::ZERO;
                }
                if self.failures.wants_another_try() { SOON } else { patience }
            }
            None => SOON,
        }
    }

    fn import(&mut self, scan: &Scan) -> Option<ImportReport> {
        let request = Request {
            config: self.settings.revision(),
            known_failures: self.failures.unchanged(&scan.stamps_of_failed),
            only: Vec::new(),
        };
        self.imported = None;
        match request.send(&self.program, &self.context) {
            Ok(report) => {
                let report = report?;
                self.failures.update(&report.failed, &scan.stamps_of_failed);
                self.imported = (scan.is_settled && report.files_to_recheck == 0).then_some(scan.digest);
                if self.backoff.take().is_some() {
                    output::note("Imports work again.");
                }
                Some(report)
            }
            Err(error) => {
                let length = self.backoff.map_or(SOON, |(_, length)| LONGEST_BACKOFF.min(2 * length));
                self.backoff = Some((Instant::now(), length));
                let (error, seconds) = (format!("{error:#}"), length.as_secs());
                output::note(format_args!("The import failed ({}). Next try in {seconds} s.", Plain(&error)));
                None
            }
        }
    }
}

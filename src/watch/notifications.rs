//! The system's file notifications, boiled down to one signal: it is time to look.

use std::collections::{HashMap, HashSet};
use std::io::ErrorKind::{NotADirectory, NotFound, PermissionDenied};
use std::path::PathBuf;
use std::sync::mpsc::{self, Receiver, SyncSender};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant, SystemTime};

use notify::event::ModifyKind;
use notify::{ErrorKind, Event, EventKind, EventKindMask, PathOp, RecommendedWatcher, Watcher};

use super::active::Active;
use super::interest::{Change, Folder, Interest};
use super::written::Written;
use super::{SOON, trees};
use crate::output::{self, Line};

/// Clients write in bursts, and a file has no stamp until its clock has ticked.
const SETTLE: Duration = Duration::from_millis(25);
/// Opening, closing and changes of attributes are left out, since an import's own reading causes them.
const CHANGES: EventKindMask = EventKindMask::CREATE
    .union(EventKindMask::REMOVE)
    .union(EventKindMask::MODIFY_DATA)
    .union(EventKindMask::MODIFY_NAME);
const WATCHES_TREES: bool = cfg!(target_os = "macos");

pub(super) struct Notifications {
    watcher: Option<RecommendedWatcher>,
    /// When each watched folder was created.
    watched: HashMap<PathBuf, Option<SystemTime>>,
    interest: Arc<Mutex<Interest>>,
    /// It holds one signal, so that a flood of events during a long import takes no memory.
    signal: (SyncSender<()>, Receiver<()>),
    is_failing: bool,
    pub written: Written,
}

impl Notifications {
    pub(super) fn new() -> Self {
        let signal = mpsc::sync_channel(1);
        Self {
            watcher: None,
            watched: HashMap::new(),
            interest: Arc::default(),
            signal,
            is_failing: false,
            written: Written::default(),
        }
    }

    /// Watches what `interest` names and nothing else. Returns false if the system refuses some of it.
    pub(super) fn follow(&mut self, mut interest: Interest) -> bool {
        let folders = interest.take_folders();
        let folders = if WATCHES_TREES { trees::outermost(folders) } else { folders };
        *self.interest.lock().unwrap_or_else(PoisonError::into_inner) = interest;
        let outcome = self.subscribe(folders);
        if let Err(error) = &outcome
            && !self.is_failing
        {
            let advice =
                if cfg!(target_os = "linux") { " Raise the limits in `sysctl fs.inotify`." } else { "" };
            output::note(format_args!(
                "Cannot watch every folder ({}), so annals looks every {} s instead.{advice}",
                Line(&error.to_string()),
                SOON.as_secs()
            ));
        }
        self.is_failing = outcome.is_err();
        outcome.is_ok()
    }

    /// Returns after a change, or after `patience` at the latest.
    pub(super) fn wait(&self, patience: Duration, active: &Active) {
        let (start, poll) = (Instant::now(), if active.is_empty() { patience } else { SOON });
        while let Some(rest) = patience.checked_sub(start.elapsed()) {
            if self.signal.1.recv_timeout(rest.min(poll)).is_ok() || active.has_changed() {
                return std::thread::sleep(SETTLE);
            }
        }
    }

    /// Drops the signal of changes that the coming look will see anyway.
    pub(super) fn clear(&self) {
        _ = self.signal.1.try_recv();
    }

    fn subscribe(&mut self, folders: Vec<Folder>) -> notify::Result<()> {
        let watcher = self.watcher.take().map_or_else(|| self.start(), Ok)?;
        let watcher = self.watcher.insert(watcher);
        let wanted: HashMap<_, _> = folders.iter().map(|it| (it.path.clone(), it.created)).collect();
        let (kept, stale): (HashSet<_>, HashSet<_>) = watched_paths(watcher)?
            .partition(|path| wanted.get(path).is_some_and(|it| Some(it) == self.watched.get(path)));
        self.watched = wanted;
        let new = folders.into_iter().map(|folder| folder.path).filter(|path| !kept.contains(path));
        let watch = if WATCHES_TREES { PathOp::watch_recursive } else { PathOp::watch_non_recursive };
        let steps = stale.into_iter().map(PathOp::unwatch).chain(new.map(watch));
        let outcome = apply(watcher, steps.collect());
        if watched_paths(watcher)?.count() > kept.len() {
            // Something may have changed in the new folders since they were listed.
            self.written.lose_track();
            _ = self.signal.0.try_send(());
        }
        outcome
    }

    fn start(&self) -> notify::Result<RecommendedWatcher> {
        let (interest, signal, written) =
            (self.interest.clone(), self.signal.0.clone(), self.written.clone());
        let on_event = move |event: notify::Result<Event>| {
            let interest = interest.lock().unwrap_or_else(PoisonError::into_inner);
            match event {
                Ok(event) if !event.need_rescan() => {
                    let change = match event.kind {
                        EventKind::Modify(ModifyKind::Data(_)) => Change::Content,
                        _ => Change::Entry,
                    };
                    if !event.paths.iter().any(|path| interest.includes(path, change)) {
                        return;
                    }
                    if change == Change::Content && event.paths.iter().all(|path| interest.is_history(path)) {
                        event.paths.iter().for_each(|path| written.add(path));
                    } else {
                        written.lose_track();
                    }
                }
                _ => written.lose_track(),
            }
            _ = signal.try_send(());
        };
        RecommendedWatcher::new(on_event, notify::Config::default().with_event_kinds(CHANGES))
    }
}

/// The system drops the watch of a folder that is removed, so only the watcher knows what it still has.
fn watched_paths(watcher: &RecommendedWatcher) -> notify::Result<impl Iterator<Item = PathBuf> + use<>> {
    Ok(watcher.watched_paths()?.into_iter().map(|watched| watched.path))
}

/// Takes the steps in one batch, and carries on past a folder that is gone or closed to this account.
fn apply(watcher: &mut RecommendedWatcher, mut steps: Vec<PathOp>) -> notify::Result<()> {
    while !steps.is_empty() {
        let Err(failure) = watcher.update_paths(steps) else { break };
        match &failure.source.kind {
            ErrorKind::PathNotFound | ErrorKind::WatchNotFound => {}
            ErrorKind::Io(error) if matches!(error.kind(), NotFound | NotADirectory | PermissionDenied) => {}
            _ if matches!(failure.origin, Some(PathOp::Unwatch(_))) => {}
            _ => return Err(failure.source),
        }
        steps = failure.remaining;
    }
    Ok(())
}

//! Syncs the configured remote at its interval, beside the imports, so that a slow network delays none.

use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::time::Duration;

use annals_config::SyncConfig;

use super::child;
use crate::context::Context;
use crate::output::{self, Plain};

/// After a failure, the wait starts here and doubles up to the interval.
const FIRST_RETRY: Duration = Duration::from_secs(30);

pub(super) struct Syncer {
    config: Option<SyncConfig>,
    /// Each message makes the thread sync now, and from then on at that interval, or pause.
    intervals: Sender<Option<Duration>>,
}

impl Syncer {
    pub(super) fn new(program: &Path, context: &Context) -> Self {
        // A process of its own gives all its memory back.
        let mut command = Command::new(program);
        command.args(["sync", "--archive"]).arg(&context.archive_folder);
        command.arg("--config").arg(context.config_files.main()).stdin(Stdio::null()).stdout(Stdio::null());
        let (intervals, changes) = mpsc::channel();
        std::thread::spawn(move || keep_syncing(command, &changes));
        Self { config: None, intervals }
    }

    pub(super) fn follow(&mut self, config: Option<&SyncConfig>) {
        let config = config.filter(|config| config.remote.is_some());
        if self.config.as_ref() != config {
            self.config = config.cloned();
            _ = self.intervals.send(config.map(|config| config.interval));
        }
    }
}

fn keep_syncing(mut command: Command, changes: &Receiver<Option<Duration>>) {
    let (mut interval, mut retry) = (None, None);
    loop {
        match changes.recv_timeout(retry.or(interval).unwrap_or(Duration::MAX)) {
            Ok(changed) => (interval, retry) = (changes.try_iter().last().unwrap_or(changed), None),
            Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) => return,
        }
        let Some(interval) = interval else { continue };
        let failure = child::failure_of(&mut command);
        // A laptop is offline for hours, which is worth one message.
        match (&failure, retry) {
            (Some(cause), None) => {
                output::note(format_args!(
                    "The sync failed, and is tried again until it works.\n{}",
                    Plain(cause)
                ));
            }
            (None, Some(_)) => output::note("Syncs work again."),
            _ => {}
        }
        retry = failure.map(|_| interval.min(retry.map_or(FIRST_RETRY, |wait| wait.saturating_mul(2))));
    }
}

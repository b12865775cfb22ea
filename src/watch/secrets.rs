//! Reads what imports have brought for secrets, so that no masked answer has to wait for that.

use std::path::Path;
use std::process::Command;

use annals_query::Queries;
use annals_rebuild::{Archive, running};

use super::{RESCAN, child};

/// Start it once the watcher has caught up.
pub(super) fn start(program: &Path, archive: &Archive) {
    let (mut command, archive) = (child::in_background(program, &["secrets"], archive), archive.clone());
    std::thread::spawn(move || keep_reading(&mut command, &archive));
}

fn keep_reading(command: &mut Command, archive: &Archive) {
    let mut read = None;
    loop {
        std::thread::sleep(RESCAN);
        if running::is_running(archive) {
            continue;
        }
        let revision = Queries::of(archive).revision().ok();
        // Whoever needs the secrets meets the same failure, and reports it.
        if revision != read
            && let Some(cause) = child::failure_of(command)
        {
            tracing::warn!(%cause, "could not read for secrets");
        }
        read = revision;
    }
}

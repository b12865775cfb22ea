//! Runs a job beside the imports.

use std::process::Command;

/// What `command` said, if it failed.
pub(super) fn failure_of(command: &mut Command) -> Option<String> {
    match command.output() {
        Ok(run) if run.status.success() => None,
        Ok(run) => Some(String::from_utf8_lossy(&run.stderr).trim_end().to_owned()),
        Err(error) => Some(error.to_string()),
    }
}

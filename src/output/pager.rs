//! Starts the person's pager.

use std::process::{Child, ChildStdin, Command, Stdio};

/// The pager and its input, unless `PAGER` is empty or names nothing that runs.
pub(super) fn start() -> Option<(Child, ChildStdin)> {
    let words = shlex::split(&std::env::var("PAGER").unwrap_or_else(|_| "less".to_owned()))?;
    let mut command = Command::new(words.first()?);
    // As git has it: show colours, and do not page what fits on one screen.
    command.args(&words[1..]).env("LESS", std::env::var_os("LESS").unwrap_or_else(|| "FRX".into()));
    let mut pager = command.stdin(Stdio::piped()).spawn().ok()?;
    let input = pager.stdin.take()?;
    Some((pager, input))
}

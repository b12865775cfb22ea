//! Runs each import in a child process. Its memory and its lock then end with it, and so does a crash.

use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use annals_rebuild::{ImportReport, Remark};
use anyhow::{Context as _, Result, ensure};
use serde::{Deserialize, Serialize};

use super::settings::Revision;
use crate::context::Context;
use crate::output;

/// What the child reads on stdin.
#[derive(Serialize, Deserialize)]
pub(super) struct Request {
    pub config: Revision,
    pub known_failures: Vec<Remark>,
    /// Unless it is empty, no other file is looked at.
    pub only: Vec<PathBuf>,
}

/// The report, and the projects that its JSON leaves out.
type Answer = Option<(ImportReport, Vec<String>)>;

impl Request {
    /// Gives no report if the config file has changed meanwhile: nothing was imported then.
    pub(super) fn send(&self, program: &Path, context: &Context) -> Result<Option<ImportReport>> {
        let mut child = Command::new(program)
            .args(["watch", "--child"])
            .env("ANNALS_ARCHIVE", &context.archive_folder)
            .env("ANNALS_CONFIG", context.config_files.main())
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .with_context(|| format!("cannot run {}", program.display()))?;
        let sent = child.stdin.take().map(|mut input| input.write_all(&serde_json::to_vec(self)?));
        let output = child.wait_with_output()?;
        ensure!(output.status.success(), "{}", output.status);
        sent.transpose()?;
        let answer: Answer = serde_json::from_slice(&output.stdout)?;
        Ok(answer.map(|(report, projects)| ImportReport { projects, ..report }))
    }
}

/// The child's side of [`Request::send`].
pub(crate) fn run_as_child(context: &Context) -> Result<()> {
    crate::allocator::keep_trimming();
    let mut request = String::new();
    io::stdin().read_to_string(&mut request)?;
    let Request { config: revision, known_failures, only } = serde_json::from_str(&request)?;
    let config = context.config();
    if Revision::of(&context.config_files) != revision {
        return output::json(&Answer::None);
    }
    let (archive, options) = (context.archive()?, context.import_options(&config?));
    let mut report = if only.is_empty() {
        annals_rebuild::import_except(&archive, &options, &known_failures)?
    } else {
        annals_rebuild::import_only(&archive, &options, &only)?
    };
    context.meter.clear();
    // The list of skipped files is long, and the same every time.
    report.skipped.clear();
    let projects = std::mem::take(&mut report.projects);
    output::json(&Answer::Some((report, projects)))
}

//! `annals completions`

use std::io::Write;

use clap::CommandFactory;

use crate::output::Out;

/// Print the script that completes annals' commands in a shell
#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    shell: clap_complete::Shell,
}

impl Args {
    pub(super) fn run(self) -> anyhow::Result<()> {
        // The generator panics on a closed pipe, so it writes to memory.
        let (mut script, mut out) = (Vec::new(), Out::new());
        clap_complete::generate(self.shell, &mut super::Cli::command(), "annals", &mut script);
        out.write_all(&script)?;
        out.finish()
    }
}

//! `annals completions`

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result};
use clap::{Command, CommandFactory};
use clap_complete::Shell;
use clap_mangen::Man;

use crate::output::Out;

/// Print the script that completes annals' commands in a shell, or write the man pages
#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    #[arg(required_unless_present = "man")]
    shell: Option<Shell>,
    /// Write a man page for each command into this folder
    #[arg(long, value_name = "DIR")]
    man: Option<PathBuf>,
}

impl Args {
    pub(super) fn run(self) -> Result<()> {
        if let Some(folder) = &self.man {
            write_man_pages(folder)?;
        }
        self.shell.map_or(Ok(()), print_script)
    }
}

fn print_script(shell: Shell) -> Result<()> {
    // The generator panics on a closed pipe, so it writes to memory.
    let (mut script, mut out) = (Vec::new(), Out::new());
    clap_complete::generate(shell, &mut super::Cli::command(), "annals", &mut script);
    out.write_all(&script)?;
    out.finish()
}

fn write_man_pages(folder: &Path) -> Result<()> {
    let mut command = super::Cli::command().disable_help_subcommand(true);
    command.build();
    fs::create_dir_all(folder)
        .and_then(|()| write_pages(with_synopses(command), folder))
        .with_context(|| format!("cannot write the man pages to {}", folder.display()))
}

fn write_pages(command: Command, folder: &Path) -> io::Result<()> {
    for inner in command.get_subcommands().filter(|it| !it.is_hide_set()) {
        write_pages(inner.clone(), folder)?;
    }
    Man::new(command).source(concat!("annals ", env!("CARGO_PKG_VERSION"))).generate_to(folder).map(drop)
}

/// The generator's own synopsis leaves out the options' values. The command must be built.
fn with_synopses(mut command: Command) -> Command {
    let shown = command.get_arguments().filter(|it| !it.is_hide_set());
    let optional = shown.filter(|it| !it.is_positional() && !it.is_required_set());
    let options = Vec::from_iter(optional.map(|it| format!("[{it}]"))).join(" ");
    let usage = command.render_usage().to_string();
    let synopsis = usage.trim_start_matches("Usage:").replace("[OPTIONS]", &options);
    command.override_usage(synopsis).mut_subcommands(with_synopses)
}

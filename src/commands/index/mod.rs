//! `annals index`

mod meaning;

use std::io::Write;

use crate::context::Context;
use crate::failure::Reported;
use crate::output::{self, Out};

/// Look after the views and the search index
#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(Debug, clap::Subcommand)]
enum Command {
    /// Make derived/ again from the log
    Rebuild,
    Meaning(meaning::Args),
}

impl Args {
    pub(super) fn run(self, context: &Context) -> anyhow::Result<()> {
        match self.command {
            Command::Rebuild => rebuild(context),
            Command::Meaning(args) => args.run(context),
        }
    }
}

fn rebuild(context: &Context) -> anyhow::Result<()> {
    let failed = context.existing_archive()?.rebuild_index()?;
    context.meter.clear();
    if context.json {
        output::json(&serde_json::json!({"ok": failed.is_empty(), "failed": failed}))?;
    } else {
        let mut out = Out::new();
        writeln!(out, "The views and the search index have been made again.")?;
        output::remarks(&mut out, "Could not be read; run `annals verify --repair`", &failed)?;
        out.finish()?;
    }
    anyhow::ensure!(failed.is_empty(), Reported);
    Ok(())
}

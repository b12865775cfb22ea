//! `annals verify`

use std::io::Write;

use anyhow::Result;

use crate::context::Context;
use crate::failure;
use crate::output::{self, Out};

/// Check every stored byte, the log and the views
#[derive(Debug, clap::Args)]
pub(crate) struct Args {}

impl Args {
    pub(super) fn run(self, context: &Context) -> Result<()> {
        let report = context.existing_archive()?.verify()?;
        context.meter.clear();
        if context.json {
            output::json(&report)?;
        } else {
            let mut out = Out::new();
            output::remarks(&mut out, "Damaged", &report.problems)?;
            writeln!(out, "The archive is {}.", if report.ok { "sound" } else { "damaged" })?;
            out.finish()?;
        }
        failure::unless(report.ok)
    }
}

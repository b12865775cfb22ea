//! `annals usage`

use crate::context::Context;
use crate::output;

/// Sum tokens
#[derive(Debug, clap::Args)]
pub(crate) struct Args {}

impl Args {
    pub(super) fn run(self, context: &Context) -> anyhow::Result<()> {
        output::json(&context.archive()?.usage()?)
    }
}

//! `annals mcp`

use anyhow::Result;

use crate::context::Context;

/// Let an agent look up past work: an MCP server on stdio
///
/// Its tools search, list and read conversations and sum usage. They change nothing, and mask secrets.
#[derive(Debug, clap::Args)]
#[command(after_help = "Add it to a client:
  qwen mcp add --scope user annals annals mcp
  claude mcp add --scope user annals -- annals mcp
  codex mcp add annals -- annals mcp")]
pub(crate) struct Args {}

impl Args {
    pub(super) fn run(self, context: &Context) -> Result<()> {
        crate::mcp::serve(context)
    }
}

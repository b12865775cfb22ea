//! `annals forget`

use std::io::{IsTerminal, Write};

use annals_model::Conversation;
use annals_rebuild::{Erasure, Forks};
use anyhow::{Result, bail};

use crate::context::Context;
use crate::output::{self, BOLD, ID, Line, Out, count};

/// Erase conversations from the archive for good
///
/// Their subagents go too, and their lines in shared files. The clients' own files are never touched.
#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// The conversations
    #[arg(value_name = "ID", required = true)]
    ids: Vec<String>,
    /// Also erase the forks that copy or inherit their turns
    #[arg(long, conflicts_with = "keep_forks")]
    with_forks: bool,
    /// Leave those forks whole, with their copies of the turns
    #[arg(long)]
    keep_forks: bool,
    /// Do not ask
    #[arg(long, short)]
    yes: bool,
}

impl Args {
    pub(super) fn run(self, context: &Context) -> Result<()> {
        let archive = context.existing_archive()?;
        let forks = if self.with_forks { Forks::Erase } else { Forks::Keep };
        let plan = archive.plan_erasure(&self.ids, forks)?;
        if !plan.forks.is_empty() && !self.keep_forks {
            if !context.json {
                print_plan(&plan, "This would erase")?;
            }
            let ids: Vec<_> = plan.forks.iter().map(|fork| fork.id.short()).collect();
            bail!(
                "nothing was erased, because these turns are also in {}: {}. Add --with-forks to erase those too, or \
                 --keep-forks to leave them whole",
                count(ids.len(), "fork"),
                ids.join(", "),
            );
        }
        if !self.yes {
            if context.json || !std::io::stdin().is_terminal() {
                bail!(
                    "nothing was erased; add --yes to erase {} without being asked",
                    count(plan.conversations.len(), "conversation")
                );
            }
            print_plan(&plan, "This will erase")?;
            if !output::confirm("\nErase for good?")? {
                bail!("nothing was erased");
            }
        }
        let erasure = archive.forget(&self.ids, forks)?;
        context.meter.clear();
        if context.json {
            return output::json(&erasure);
        }
        if self.yes {
            print_plan(&erasure, "Erased")?;
        }
        print_aftermath(&erasure)
    }
}

fn print_plan(erasure: &Erasure, verb: &str) -> Result<()> {
    let mut out = Out::new();
    let mut list = |heading: String, conversations: &[Conversation]| -> Result<()> {
        if !conversations.is_empty() {
            writeln!(out, "{}", out.paint.with(BOLD, heading))?;
        }
        for it in conversations {
            let facts = format!("{} {}, {}", it.source, it.kind.name(), count(it.message_count, "message"));
            writeln!(out, "  {}  {} ({facts})", out.paint.with(ID, it.id.short()), Line(&it.title))?;
        }
        Ok(())
    };
    list(format!("{verb} {}:", count(erasure.conversations.len(), "conversation")), &erasure.conversations)?;
    list("These forks hold some of the same turns:".to_owned(), &erasure.forks)?;
    list(
        "These related conversations stay, and may hold some of the same text:".to_owned(),
        &erasure.relatives,
    )?;
    out.finish()
}

fn print_aftermath(erasure: &Erasure) -> Result<()> {
    let mut out = Out::new();
    writeln!(out, "\nNothing of these sessions will be archived again, not even their later turns.")?;
    let remaining: Vec<_> = erasure.source_files.iter().filter(|path| path.exists()).collect();
    if !remaining.is_empty() {
        writeln!(out, "The text may still be in the clients' own files, which annals never changes:")?;
        remaining.iter().try_for_each(|path| writeln!(out, "  {}", Line(&path.to_string_lossy())))?;
    }
    writeln!(out, "Other machines and a sync remote erase their copies at the next `annals sync`.")?;
    out.finish()
}

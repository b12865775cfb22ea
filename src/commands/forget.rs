//! `annals forget`

use std::collections::BTreeSet;
use std::io::{IsTerminal, Write};
use std::path::Path;

use annals_ingest::Exclusions;
use annals_model::Conversation;
use annals_present::leaks::{self, Leak};
use annals_query::{Filter, Queries, Sort};
use annals_rebuild::{Erasure, Forgetting, Forks, excluded_conversations, forget, plan_erasure};
use anyhow::{Result, bail, ensure};
use serde::Serialize;

use super::migrate::migrator;
use crate::arguments::Filters;
use crate::context::Context;
use crate::output::{self, BOLD, ID, Line, Out, count};

/// Erase conversations from the archive for good
///
/// Their subagents go too, and their lines in shared files. The clients' own files are never touched.
#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// The conversations. Without any, all that the filters choose
    #[arg(value_name = "ID")]
    names: Vec<String>,
    /// All that is archived of the projects that the config file excludes
    #[arg(long, conflicts_with = "names")]
    excluded: bool,
    /// Also erase the forks that copy or inherit their turns
    #[arg(long, conflicts_with = "keep_forks")]
    with_forks: bool,
    /// Leave those forks whole, with their copies of the turns
    #[arg(long)]
    keep_forks: bool,
    /// Do not ask
    #[arg(long, short)]
    yes: bool,
    #[command(flatten)]
    filters: Filters,
}

#[derive(Serialize)]
struct Report {
    #[serde(flatten)]
    erasure: Erasure,
    secrets_left: Vec<Leak>,
}

impl Args {
    pub(super) fn run(self, context: &Context) -> Result<()> {
        let archive = context.existing_archive()?;
        let request = self.request(context)?;
        let plan = plan_erasure(&archive, &request)?;
        ensure!(!plan.is_empty(), "nothing was erased, because no archived conversation fits");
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
        let going = plan.conversations.iter().map(|it| it.id).collect();
        let secrets_left = leaks::left_bare(&Queries::of(&archive).leaving_no_trace(), &going)?;
        if !self.yes {
            let can_ask = !context.json && std::io::stdin().is_terminal();
            if !context.json {
                print_plan(&plan, if can_ask { "This will erase" } else { "This would erase" })?;
                print_secrets(&secrets_left, "To remove one everywhere, first run `annals redact ID`.")?;
            }
            if !can_ask {
                bail!(
                    "nothing was erased; add --yes to erase {} without being asked",
                    count(plan.conversations.len(), "conversation")
                );
            }
            if !output::confirm("\nErase for good?")? {
                bail!("nothing was erased");
            }
        }
        migrator(context)?.erase(&plan.tombstones)?;
        let erasure = forget(&archive, &request)?;
        context.meter.clear();
        if context.json {
            return output::json(&Report { erasure, secrets_left });
        }
        if self.yes {
            print_plan(&erasure, "Erased")?;
        }
        print_secrets(&secrets_left, "To remove one, run `annals redact` and type it.")?;
        print_aftermath(&erasure)
    }

    fn request(&self, context: &Context) -> Result<Forgetting> {
        let forks = match (self.with_forks, self.keep_forks) {
            (true, _) => Forks::Erase,
            (_, true) => Forks::Keep,
            _ => Forks::Undecided,
        };
        let filter = self.filters.filter(context, crate::zone::local)?;
        let ways = [!self.names.is_empty(), self.excluded, filter != Filter::default()];
        ensure!(
            ways.into_iter().filter(|it| *it).count() == 1,
            "say what to erase in one way: by ids, by filters such as --project, or with --excluded"
        );
        let (ids, folders) = if self.excluded {
            let excluded = context.config()?.excluded;
            (excluded_conversations(&context.archive()?, &excluded)?, excluded)
        } else if self.names.is_empty() {
            let chosen = context.queries()?.list(&filter, Sort::Newest, None)?;
            let is_by_project = filter == Filter { project: filter.project.clone(), ..Filter::default() };
            // Of the project's sessions that yield no conversation, only the folder is known.
            let named = filter.project.iter().filter(|it| Path::new(it).is_absolute());
            let folders = chosen.iter().filter_map(|it| it.project.as_ref()).chain(named);
            let folders = BTreeSet::from_iter(folders.filter(|_| is_by_project).cloned());
            (chosen.iter().map(|it| it.id).collect(), Exclusions::new(folders))
        } else {
            return Ok(Forgetting { names: self.names.clone(), folders: Exclusions::default(), forks });
        };
        Ok(Forgetting { names: ids.iter().map(ToString::to_string).collect(), folders, forks })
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
    let unlisted = erasure.conversations.is_empty().then_some(&erasure.source_files);
    list("These forks hold some of the same turns:".to_owned(), &erasure.forks)?;
    list(
        "These related conversations stay, and may hold some of the same text:".to_owned(),
        &erasure.relatives,
    )?;
    if let Some(files) = unlisted {
        writeln!(
            out,
            "{}",
            out.paint.with(BOLD, format!("{verb} a session that yields no conversation, from:"))
        )?;
        files.iter().try_for_each(|path| writeln!(out, "  {}", Line(&path.to_string_lossy())))?;
    }
    out.finish()
}

/// Nothing is kept of an erased secret, so masking cannot know its bare copies afterwards.
fn print_secrets(secrets: &[Leak], next_step: &str) -> Result<()> {
    if secrets.is_empty() {
        return Ok(());
    }
    let mut out = Out::new();
    let heading = "These secrets stay in other conversations, where nothing marks them for masking:";
    writeln!(out, "{}", out.paint.with(BOLD, heading))?;
    for secret in secrets {
        let holders = Vec::from_iter(secret.conversations().iter().map(|it| it.conversation.short()));
        writeln!(
            out,
            "  {}  {} in {}",
            out.paint.with(ID, &secret.id),
            Line(&secret.preview),
            holders.join(", ")
        )?;
    }
    writeln!(out, "{next_step}")?;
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

//! `annals projects`

use annals_query::ProjectSummary;
use anyhow::Result;
use jiff::tz::TimeZone;
use serde::Serialize;

use crate::arguments::Filters;
use crate::context::Context;
use crate::output::{self, Column, DIM, ID, Out, Table, local_time, number};

/// List projects, the one last active first
///
/// A project is a repository with its worktrees, clones and earlier names, or else a folder. Give its name to --project.
#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    filters: Filters,
}

#[derive(Serialize)]
struct Listing {
    projects: Vec<ProjectSummary>,
}

impl Args {
    pub(super) fn run(self, context: &Context) -> Result<()> {
        let (filter, archive) = (self.filters.filter(context, TimeZone::system)?, context.queries()?);
        let projects = archive.projects(&filter)?;
        context.meter.clear();
        if context.json {
            output::json(&Listing { projects })?;
        } else if !projects.is_empty() {
            print(&projects)?;
        } else if archive.exists() {
            output::note(if filter.is_open() {
                "The archive holds no project yet."
            } else {
                "No project fits these filters."
            });
        }
        context.note_if_stale(&archive);
        Ok(())
    }
}

fn print(projects: &[ProjectSummary]) -> Result<()> {
    let (mut out, zone) = (Out::paged(), TimeZone::system());
    let mut table = Table::new([
        Column::text("Project").styled(ID),
        Column::text("Last active").styled(DIM).optional(),
        Column::number("Conversations"),
        Column::number("Folders").optional(),
        Column::text("Sources").cuttable().optional(),
        Column::text("Main folder").styled(DIM).cuttable().optional(),
    ]);
    for it in projects {
        let sources = Vec::from_iter(it.sources.iter().map(String::as_str)).join(", ");
        let (conversations, folders) = (number(it.conversations), number(it.folders.len() as u64));
        table.row([
            &it.name,
            &local_time(it.last_active, &zone),
            &conversations,
            &folders,
            &sources,
            &it.key,
        ]);
    }
    table.write(&mut out)?;
    out.finish()
}

//! `annals secrets`

use annals_present::leaks::{self, Leak};
use annals_present::mask::RULES;
use annals_query::{ProjectNames, Queries};
use anyhow::Result;
use jiff::tz::TimeZone;
use serde::Serialize;

use crate::context::Context;
use crate::output::{self, Column, DIM, ID, Out, Table, local_time, number};

/// How many conversations are named for a secret.
const NAMED: usize = 3;

/// List the keys, tokens and passwords in the archive, likeliest first
///
/// Each is listed once, and never shown. `annals redact ID` removes one.
#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// Give every message that holds one a line of its own
    #[arg(long)]
    places: bool,
    /// Only read what is new for secrets, for the watcher that started this process
    #[arg(long, hide = true, conflicts_with = "places")]
    child: bool,
}

#[derive(Serialize)]
struct Listing {
    secrets: Vec<Leak>,
}

impl Args {
    pub(super) fn run(self, context: &Context) -> Result<()> {
        if self.child {
            Queries::of(&context.archive()?).mask(*RULES)?;
            return Ok(());
        }
        let archive = context.queries()?;
        let secrets = leaks::list(&archive)?;
        context.meter.clear();
        if context.json {
            output::json(&Listing { secrets })?;
        } else if !secrets.is_empty() {
            let projects = archive.project_names()?;
            let (mut out, zone) = (Out::paged(), crate::zone::local());
            if self.places { by_place(&secrets, &projects, &zone) } else { by_secret(&secrets, &zone) }
                .write(&mut out)?;
            out.finish()?;
            output::note(
                "Change a secret that has leaked. `annals redact ID` then removes it from the archive.",
            );
        } else if archive.exists() {
            output::note("No secret was found.");
        }
        context.note_if_stale(&archive);
        Ok(())
    }
}

fn table(columns: impl IntoIterator<Item = Column>) -> Table {
    Table::new(
        [Column::text("Id").styled(ID), Column::text("Kind"), Column::text("Preview")]
            .into_iter()
            .chain(columns),
    )
}

fn by_secret(secrets: &[Leak], zone: &TimeZone) -> Table {
    let mut table = table([
        Column::number("Messages").optional(),
        Column::text("Last seen").styled(DIM).optional(),
        Column::text("Conversations").cuttable(),
    ]);
    for it in secrets {
        let conversations = it.conversations();
        let mut named = Vec::from_iter(conversations.iter().take(NAMED).map(|it| it.conversation.short()));
        named.extend(
            (conversations.len() > NAMED).then(|| format!("and {} more", conversations.len() - NAMED)),
        );
        let time = it.last_seen().map(|time| local_time(time, zone)).unwrap_or_default();
        table.row([&*it.id, it.kind.name(), &it.preview, &number(it.places.len()), &time, &named.join(" ")]);
    }
    table
}

fn by_place(secrets: &[Leak], projects: &ProjectNames, zone: &TimeZone) -> Table {
    let mut table = table([
        Column::text("Conversation").styled(ID),
        Column::text("Message").styled(ID),
        Column::text("Time").styled(DIM).optional(),
        Column::text("Source").optional(),
        Column::text("Project").cuttable().optional(),
    ]);
    for (it, place) in secrets.iter().flat_map(|it| it.places.iter().map(move |place| (it, place))) {
        let time = place.time.map(|time| local_time(time, zone)).unwrap_or_default();
        let project = projects.of(place.conversation, place.project.as_deref()).unwrap_or_default();
        let (conversation, message) = (place.conversation.short(), place.message.to_string());
        table.row([
            &*it.id,
            it.kind.name(),
            &it.preview,
            &conversation,
            &message,
            &time,
            &place.source,
            project,
        ]);
    }
    table
}

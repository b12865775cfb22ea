//! `annals index meaning`

use std::io::Write;
use std::path::{Path, PathBuf};

use annals_meaning::{Hub, Repository};
use annals_present::mask::RULES;
use annals_query::meaning::{Choice, EmbedReport, Error};
use annals_query::{Progress, Queries};
use anyhow::{Context as _, Result, ensure};
use serde_json::json;

use crate::context::Context;
use crate::failure::{Reported, WrongUsage};
use crate::output::{self, Line, Out, count};

/// Let `annals find` match by meaning too, with a small model that runs on this machine
///
/// Fetches the model from the Hugging Face hub once (24 MB), and embeds the archive. No text leaves this
/// machine. It can be interrupted, and goes on when it is run again. From then on the watcher embeds what is new.
#[derive(Debug, clap::Args)]
pub(super) struct Args {
    /// A model's folder, or its OWNER/NAME on the hub [default: the one in use, else
    /// Xenova/all-MiniLM-L6-v2]
    #[arg(long, value_name = "DIR|NAME")]
    model: Option<PathBuf>,
    /// Go back to words alone, and remove the vectors
    #[arg(long, conflicts_with = "model")]
    off: bool,
    /// Only embed, for the watcher that started this process
    #[arg(long, hide = true, conflicts_with_all = ["model", "off"])]
    child: bool,
}

impl Args {
    pub(super) fn run(self, context: &Context) -> Result<()> {
        let queries = Queries::of(&context.existing_archive()?);
        if self.off {
            return switch_off(&queries, context);
        }
        if self.child {
            queries.meaning_choice()?.map(|choice| queries.embed(&choice, *RULES, |_, _| {})).transpose()?;
            return Ok(());
        }
        let choice = match &self.model {
            Some(model) => choose(model, context)?,
            None => renew(queries.meaning_choice()?, context)?,
        };
        queries.choose_meaning(&choice)?;
        let report = queries.embed(&choice, *RULES, |done, total| {
            context.meter.advance("embedding", done, total, "{msg:>9} {wide_bar} {percent}%, {eta} left");
        })?;
        context.meter.clear();
        print(&choice, &report, context)?;
        ensure!(report.unreadable == 0, Reported);
        Ok(())
    }
}

fn choose(model: &Path, context: &Context) -> Result<Choice> {
    if model.is_dir() {
        return Ok(Choice::of(std::path::absolute(model)?, None)?);
    }
    let name = model.display();
    let repository = model.to_str().and_then(Repository::named);
    let neither = || WrongUsage(format!("`{name}` is neither a folder nor a model's OWNER/NAME on the hub"));
    fetch(repository.ok_or_else(neither)?, context)
        .with_context(|| format!("`{name}` is no folder, so it was taken for a model on the hub"))
}

/// The model in use, fetched again only if it is gone or damaged.
fn renew(earlier: Option<Choice>, context: &Context) -> Result<Choice> {
    Ok(match earlier {
        Some(choice) if choice.load().is_ok() => choice,
        Some(Choice { repository: None, folder, .. }) => Choice::of(folder, None)?,
        earlier => fetch(earlier.and_then(|it| it.repository).unwrap_or_default(), context)?,
    })
}

fn fetch(repository: Repository, context: &Context) -> Result<Choice, Error> {
    let folder = repository.folder_in(&context.models_folder);
    Hub::at(std::env::var("HF_ENDPOINT").ok().as_deref()).fetch(&repository, &folder, |done, total| {
        context.meter.show(Progress::Working { stage: "fetching", done, total });
    })?;
    Choice::of(folder, Some(repository))
}

fn print(choice: &Choice, report: &EmbedReport, context: &Context) -> Result<()> {
    if context.json {
        return output::json(&json!({"model": choice.name(), "folder": choice.folder, "embedded": report}));
    }
    let mut out = Out::new();
    if report.conversations > 0 {
        let passages = count(report.passages, "new passage");
        writeln!(out, "Embedded {passages} of {}.", count(report.conversations, "conversation"))?;
    }
    if report.unreadable > 0 {
        let conversations = count(report.unreadable, "conversation");
        writeln!(out, "{conversations} could not be read; run `annals verify --repair`.")?;
    }
    writeln!(out, "`annals find` matches by meaning too, with {}.", Line(&choice.name()))?;
    out.finish()
}

fn switch_off(queries: &Queries, context: &Context) -> Result<()> {
    let fetched = queries.meaning_choice().ok().flatten().filter(|it| it.repository.is_some());
    queries.switch_meaning_off()?;
    if context.json {
        return output::json(&json!({"model": null}));
    }
    let mut out = Out::new();
    writeln!(out, "`annals find` matches by words alone, and the vectors are removed.")?;
    if let Some(Choice { folder, .. }) = fetched {
        let folder = folder.to_string_lossy();
        writeln!(out, "The model stays in {}, which can be deleted.", Line(&folder))?;
    }
    out.finish()
}

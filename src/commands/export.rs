//! `annals export`

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};

use annals_ingest::thread::Kind;
use annals_rebuild::export::{ExportError, ExportFormat, ExportOptions};
use annals_rebuild::{Archive, ConversationId, Filter, Sort};
use anyhow::{Context as _, Result, ensure};
use jiff::tz::TimeZone;
use serde::Serialize;

use crate::arguments::Filters;
use crate::context::Context;
use crate::failure::WrongUsage;
use crate::output::{self, Line, Out, count};

/// Write conversations as Markdown, HTML or JSON, with secrets masked
#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// The conversations [default: all that the filters admit]
    #[arg(value_name = "ID")]
    names: Vec<String>,
    /// markdown, html or json [default: by the output's extension, else markdown]
    #[arg(long)]
    format: Option<ExportFormat>,
    /// A file, or a folder that gets a file for each conversation [default: stdout]
    #[arg(long, short, value_name = "PATH")]
    output: Option<PathBuf>,
    /// Add the subagents that the conversations started
    #[arg(long)]
    subagents: bool,
    /// Add the messages on abandoned branches
    #[arg(long)]
    all_branches: bool,
    /// Leave keys, tokens and passwords in
    #[arg(long)]
    no_mask: bool,
    #[command(flatten)]
    filters: Filters,
}

#[derive(Default, Serialize)]
struct Summary {
    conversations: usize,
    masked: usize,
    files: Vec<String>,
}

impl Args {
    pub(super) fn run(self, context: &Context) -> Result<()> {
        let format = self.format(context.json)?;
        let options = ExportOptions {
            format,
            all_branches: self.all_branches,
            keep_secrets: self.no_mask,
            zone: TimeZone::system(),
        };
        let archive = context.existing_archive()?;
        let documents = self.choose(context, &archive)?;
        let all = documents.concat();
        let mut summary = Summary { conversations: all.len(), ..Summary::default() };
        context.meter.clear();
        let mut save = |ids: &[ConversationId], path: &Path| {
            summary.files.push(path.to_string_lossy().into_owned());
            save(&archive, ids, &options, path)
        };
        let masked = match &self.output {
            None => write(&archive, &all, &options, Out::new())?,
            Some(folder)
                if folder.is_dir() || folder.to_string_lossy().ends_with(std::path::is_separator) =>
            {
                let path = |ids: &[ConversationId]| folder.join(format!("{}.{}", ids[0], format.extension()));
                documents.iter().map(|ids| save(ids, &path(ids))).sum::<Result<_>>()?
            }
            Some(file) => save(&all, file)?,
        };
        self.report(&Summary { masked, ..summary }, context.json)
    }

    fn format(&self, json: bool) -> Result<ExportFormat, WrongUsage> {
        let by_extension = self.output.as_ref().and_then(|path| path.extension()?.to_str()?.parse().ok());
        match self.format {
            None | Some(ExportFormat::Json) if json && self.output.is_none() => Ok(ExportFormat::Json),
            Some(_) if json && self.output.is_none() => {
                Err(WrongUsage("--json keeps stdout for JSON; give this format an --output".to_owned()))
            }
            format => Ok(format.or(by_extension).unwrap_or_default()),
        }
    }

    /// Each conversation, followed by its subagents if they are asked for. None comes twice.
    fn choose(&self, context: &Context, archive: &Archive) -> Result<Vec<Vec<ConversationId>>> {
        let mut filter = self.filters.filter(context, TimeZone::system);
        let chosen = if self.names.is_empty() {
            if !self.filters.has_kinds() && filter.file.is_none() && filter.commit.is_none() {
                filter.kinds = vec![Kind::Chat, Kind::Checkpoint, Kind::PromptLog];
            }
            archive.list(&filter, Sort::Oldest, None)?
        } else {
            ensure!(filter == Filter::default(), WrongUsage("give ids or filters, not both".to_owned()));
            self.names.iter().map(|id| archive.conversation(id)).collect::<Result<_, _>>()?
        };
        ensure!(!chosen.is_empty(), "no conversation fits; `annals list` shows what there is");
        let (mut documents, mut seen) = (Vec::new(), HashSet::new());
        for conversation in chosen {
            let (mut ids, mut left) = (Vec::new(), vec![conversation.id]);
            while let Some(id) = left.pop() {
                if seen.insert(id) {
                    ids.push(id);
                    if self.subagents {
                        left.extend(archive.subagents(id)?.iter().rev().map(|subagent| subagent.id));
                    }
                }
            }
            documents.extend(Some(ids).filter(|ids| !ids.is_empty()));
        }
        Ok(documents)
    }

    fn report(&self, summary: &Summary, json: bool) -> Result<()> {
        if let Some(path) = &self.output {
            if json {
                return output::json(summary);
            }
            let conversations = count(summary.conversations, "conversation");
            output::note(format_args!("Exported {conversations} to {}.", Line(&path.to_string_lossy())));
        }
        output::note(match summary.masked {
            _ if self.no_mask => "Secrets were not masked.".to_owned(),
            0 => "Found no secret to mask.".to_owned(),
            masked => format!("Masked {}; --no-mask leaves secrets in.", count(masked, "secret")),
        });
        Ok(())
    }
}

fn save(archive: &Archive, ids: &[ConversationId], options: &ExportOptions, path: &Path) -> Result<usize> {
    let path = std::path::absolute(path)?;
    let existing = path.ancestors().find_map(|path| path.canonicalize().ok()).unwrap_or_default();
    ensure!(
        !existing.starts_with(archive.folder().canonicalize()?),
        WrongUsage(format!("{} is inside the archive; give --output another place", path.display()))
    );
    let file = path.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| File::create(&path));
    let written =
        file.map_err(Into::into).and_then(|file| write(archive, ids, options, BufWriter::new(file)));
    written.with_context(|| format!("cannot export to {}", path.display()))
}

fn write(
    archive: &Archive,
    ids: &[ConversationId],
    options: &ExportOptions,
    mut out: impl Write,
) -> Result<usize> {
    // Each cause keeps its own type, by which its next step is chosen.
    archive.export(ids, options, &mut out).map_err(|error| match error {
        ExportError::Archive(error) => error.into(),
        ExportError::Write(error) => error.into(),
    })
}

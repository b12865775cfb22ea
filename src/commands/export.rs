//! `annals export`

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::path::{Component, Path, PathBuf};
use std::str::FromStr;

use annals_model::ConversationId;
use annals_model::thread::Kind;
use annals_present::export::parquet::ParquetOptions;
use annals_present::export::{ExportError, ExportFormat, ExportOptions};
use annals_present::mask::{MaskedArchive, Masker, Masking, People, Secrets};
use annals_query::{Branches, Filter, Queries, Sort, Tools};
use annals_remote::Location;
use anyhow::{Context as _, Result, ensure};
use serde::Serialize;

use crate::arguments::Filters;
use crate::context::Context;
use crate::failure::WrongUsage;
use crate::output::{self, JsonForTerminal, Line, Out, count};

/// Write conversations as Markdown, HTML, JSON or Parquet, with secrets masked
#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// The conversations [default: all that the filters admit]
    #[arg(value_name = "ID")]
    names: Vec<String>,
    /// markdown, html, json or parquet [default: by the output's extension, else markdown]
    #[arg(long)]
    format: Option<Format>,
    /// A file, or a folder that gets a file for each conversation; for Parquet, a folder or s3://BUCKET/PREFIX [default: stdout]
    #[arg(long, short, value_name = "PATH")]
    output: Option<PathBuf>,
    /// Add the subagents that the conversations started
    #[arg(long)]
    subagents: bool,
    /// Add the messages on abandoned branches
    #[arg(long)]
    all_branches: bool,
    /// Leave out tool calls and their results
    #[arg(long)]
    no_tools: bool,
    /// Mask this text too, in any letter case; can be repeated
    #[arg(long, value_name = "TEXT", value_parser = text_to_mask, allow_hyphen_values = true)]
    mask: Vec<String>,
    /// Mask user names, host names and e-mail addresses too
    #[arg(long)]
    anonymize: bool,
    /// Leave keys, tokens and passwords in
    #[arg(long, visible_alias = "keep-secrets")]
    no_mask: bool,
    #[command(flatten)]
    filters: Filters,
}

#[derive(Clone, Copy, Debug)]
enum Format {
    Document(ExportFormat),
    Parquet,
}

impl FromStr for Format {
    type Err = &'static str;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        if name.eq_ignore_ascii_case("parquet") {
            return Ok(Self::Parquet);
        }
        name.parse().map(Self::Document).map_err(|_| "expected markdown, html, json or parquet")
    }
}

fn text_to_mask(text: &str) -> Result<String, &'static str> {
    if text.trim().is_empty() { Err("expected some text") } else { Ok(text.to_owned()) }
}

const NOTHING_FITS: &str = "no conversation fits; `annals list` shows what there is";

#[derive(Default, Serialize)]
struct Summary {
    conversations: usize,
    masked: usize,
    files: Vec<String>,
}

impl Args {
    pub(super) fn run(self, context: &Context) -> Result<()> {
        match self.format(context)? {
            Format::Document(format) => self.write_documents(format, context),
            Format::Parquet => self.write_tables(context),
        }
    }

    fn write_documents(&self, format: ExportFormat, context: &Context) -> Result<()> {
        ensure!(
            !self.output.as_ref().is_some_and(|path| path.starts_with("s3:")),
            WrongUsage("only --format parquet can be written to a bucket".to_owned())
        );
        let options = ExportOptions {
            format,
            branches: self.branches(),
            tools: self.tools(),
            zone: crate::zone::local(),
        };
        let archive = context.existing_queries()?;
        let documents = self.choose(context, &archive, &[Kind::Chat, Kind::Checkpoint, Kind::PromptLog])?;
        let all = documents.concat();
        ensure!(!all.is_empty(), NOTHING_FITS);
        let mut summary = Summary { conversations: all.len(), ..Summary::default() };
        let masked = MaskedArchive::new(archive.for_many(), self.masker(context, &archive)?);
        context.meter.clear();
        let mut save = |ids: &[ConversationId], path: &Path| {
            summary.files.push(path.to_string_lossy().into_owned());
            let path = std::path::absolute(path)?;
            ensure_outside(&archive, &path)?;
            save(&masked, ids, &options, &path)
        };
        match &self.output {
            None => print(&masked, &all, &options)?,
            Some(folder)
                if folder.is_dir() || folder.to_string_lossy().ends_with(std::path::is_separator) =>
            {
                let path = |ids: &[ConversationId]| folder.join(format!("{}.{}", ids[0], format.extension()));
                documents.iter().try_for_each(|ids| save(ids, &path(ids)))?;
            }
            Some(file) => save(&all, file)?,
        }
        self.report(&Summary { masked: masked.count(), ..summary }, context)
    }

    fn write_tables(&self, context: &Context) -> Result<()> {
        let place = self.output.as_deref().and_then(Path::to_str).ok_or_else(|| {
            WrongUsage("Parquet needs --output with a folder or s3://BUCKET/PREFIX".to_owned())
        })?;
        let location = Location::parse(place)?;
        let (config, archive) = (context.config()?, context.existing_queries()?);
        if let Location::Folder(folder) = &location {
            ensure_outside(&archive, folder)?;
        }
        let ids = self.choose(context, &archive, &[])?.concat();
        // A mistyped filter would otherwise remove every file.
        ensure!(!ids.is_empty() || self.filters.filter(context, crate::zone::local)?.is_open(), NOTHING_FITS);
        let options = ParquetOptions {
            location: &location,
            access: &crate::remote::access(&config.sync),
            host: &context.import_options(&config).host,
            prices: &config.prices,
            branches: self.branches(),
            tools: self.tools(),
            masker: &self.masker(context, &archive)?,
        };
        let report = annals_present::export::parquet::export_parquet(&archive, &ids, &options)?;
        context.meter.clear();
        // With nothing chosen, there may still have been the last forgotten conversation to remove.
        ensure!(report.conversations + report.files_removed > 0, NOTHING_FITS);
        if context.json {
            return output::json(&report);
        }
        output::note(format_args!(
            "Exported {} to {}: {} written, {} unchanged, {} removed.",
            count(report.conversations, "conversation"),
            Line(place),
            count(report.files_written, "file"),
            report.files_unchanged,
            report.files_removed,
        ));
        if report.files_written > 0 {
            self.note_masking(report.masked);
        }
        Ok(())
    }

    fn masker(&self, context: &Context, archive: &Queries) -> Result<Masker> {
        let masking = Masking {
            secrets: if self.no_mask { Secrets::Kept } else { Secrets::Masked },
            texts: self.mask.clone(),
            people: self.anonymize.then(|| people(context, archive)).transpose()?,
        };
        Masker::new(masking).context("a text is too long to mask; give --mask a shorter part of it")
    }

    fn branches(&self) -> Branches {
        if self.all_branches { Branches::All } else { Branches::Active }
    }

    fn tools(&self) -> Tools {
        if self.no_tools { Tools::LeftOut } else { Tools::Included }
    }

    fn format(&self, context: &Context) -> Result<Format, WrongUsage> {
        let by_extension = self.output.as_ref().and_then(|path| path.extension()?.to_str()?.parse().ok());
        match self.format {
            None | Some(Format::Document(ExportFormat::Json)) if context.json && self.output.is_none() => {
                Ok(Format::Document(ExportFormat::Json))
            }
            Some(_) if context.json && self.output.is_none() => {
                Err(WrongUsage("--json keeps stdout for JSON; give this format an --output".to_owned()))
            }
            format => Ok(format.or(by_extension).unwrap_or(Format::Document(ExportFormat::default()))),
        }
    }

    /// Each conversation, followed by its subagents if they are asked for. None comes twice.
    fn choose(
        &self,
        context: &Context,
        archive: &Queries,
        usual_kinds: &[Kind],
    ) -> Result<Vec<Vec<ConversationId>>> {
        let mut filter = self.filters.filter(context, crate::zone::local)?;
        let chosen = if self.names.is_empty() {
            if filter.kinds.is_empty() && filter.conversation.is_none() && !filter.names_a_change() {
                filter.kinds = usual_kinds.to_vec();
            }
            archive.list(&filter, Sort::Oldest, None)?
        } else {
            ensure!(filter.is_open(), WrongUsage("give ids or filters, not both".to_owned()));
            self.names.iter().map(|id| archive.conversation(id)).collect::<Result<_, _>>()?
        };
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

    fn report(&self, summary: &Summary, context: &Context) -> Result<()> {
        if let Some(path) = &self.output {
            if context.json {
                return output::json(summary);
            }
            let conversations = count(summary.conversations, "conversation");
            output::note(format_args!("Exported {conversations} to {}.", Line(&path.to_string_lossy())));
        }
        self.note_masking(summary.masked);
        Ok(())
    }

    fn note_masking(&self, masked: usize) {
        let masks_more = self.anonymize || !self.mask.is_empty();
        output::note(match (self.no_mask, masks_more, masked) {
            (true, false, _) => "Secrets were not masked.".to_owned(),
            (true, true, _) => format!("Masked {}, but no secrets.", count(masked, "place")),
            (false, true, _) => format!("Masked {}.", count(masked, "place")),
            (false, false, 0) => "Found no secret to mask.".to_owned(),
            (false, false, _) => format!("Masked {}; --no-mask leaves secrets in.", count(masked, "secret")),
        });
    }
}

/// The users and hosts of this computer and of the whole archive, since one conversation may name another's.
fn people(context: &Context, archive: &Queries) -> Result<People> {
    let mut people = People::default();
    ["USER", "USERNAME"].into_iter().flat_map(std::env::var).for_each(|name| people.add_user(&name));
    people.add_owner(&context.home.to_string_lossy());
    people.add_host(&gethostname::gethostname().to_string_lossy());
    for conversation in archive.list(&Filter::default(), Sort::Newest, None)? {
        conversation.project.iter().for_each(|project| people.add_owner(project));
    }
    for machine in archive.status()?.machines {
        people.add_host(machine.rsplit_once('-').map_or(&machine, |(host, _)| host));
    }
    Ok(people)
}

/// JSON is the one format that keeps control characters, which a terminal would obey.
fn print(archive: &MaskedArchive, ids: &[ConversationId], options: &ExportOptions) -> Result<()> {
    let mut out = Out::new();
    if out.width.is_none() || !matches!(options.format, ExportFormat::Json) {
        return write(archive, ids, options, out);
    }
    let mut json = Vec::new();
    write(archive, ids, options, &mut json)?;
    write!(out, "{}", JsonForTerminal(&String::from_utf8_lossy(&json)))?;
    out.finish()
}

fn save(archive: &MaskedArchive, ids: &[ConversationId], options: &ExportOptions, path: &Path) -> Result<()> {
    let file = path.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| File::create(path));
    let written =
        file.map_err(Into::into).and_then(|file| write(archive, ids, options, BufWriter::new(file)));
    written.with_context(|| format!("cannot export to {}", path.display()))
}

fn ensure_outside(archive: &Queries, path: &Path) -> Result<()> {
    ensure!(
        !destination(path)?.starts_with(archive.folder().canonicalize()?),
        WrongUsage(format!("{} is inside the archive; give --output another place", path.display()))
    );
    Ok(())
}

/// Where `path` leads once its missing folders are made. A `..` may follow one of those.
fn destination(path: &Path) -> Result<PathBuf> {
    let mut real = PathBuf::new();
    for part in std::path::absolute(path)?.components() {
        if part == Component::ParentDir {
            real.pop();
        } else {
            real.push(part);
        }
        real = real.canonicalize().unwrap_or(real);
    }
    Ok(real)
}

fn write(
    archive: &MaskedArchive,
    ids: &[ConversationId],
    options: &ExportOptions,
    mut out: impl Write,
) -> Result<()> {
    // Each cause keeps its own type, by which its next step is chosen.
    annals_present::export::export(archive, ids, options, &mut out).map_err(|error| match error {
        ExportError::Archive(error) => error.into(),
        ExportError::Write(error) => error.into(),
    })
}

//! `annals import`

use std::io::Write;
use std::path::PathBuf;

use annals_clients::{CLIENTS, client};
use annals_ingest::admit::Reason;
use annals_query::Bound;
use annals_rebuild::{Given, ImportOptions, ImportReport, Waiting};
use anyhow::{Result, ensure};

use crate::arguments::Sources;
use crate::context::Context;
use crate::failure::{Reported, WrongUsage};
use crate::output::{self, Column, DIM, Line, Out, Table, count, number};

/// Archive what is new in the clients' history, or in an export
#[derive(Debug, Default, clap::Args)]
pub(crate) struct Args {
    /// An export of ChatGPT, Claude.ai, Gemini Takeout or Qwen Code: its zip, its folder, or the one file
    #[arg(value_name = "FILE", conflicts_with_all = ["ids", "since", "home"])]
    exports: Vec<PathBuf>,
    #[command(flatten)]
    sources: Sources,
    /// Only files changed since: all, an age such as 30d or 12h, a local date, or an RFC 3339 time
    #[arg(long, value_name = "TIME")]
    since: Option<Bound>,
    /// Read another home folder, such as a backup
    #[arg(long, value_name = "DIR")]
    home: Option<PathBuf>,
    /// List every file that was passed over, with the reason
    #[arg(long)]
    explain_skips: bool,
    /// Say what would be stored, and store nothing
    #[arg(long)]
    dry_run: bool,
}

impl Args {
    pub(super) fn run(self, context: &Context) -> Result<()> {
        crate::allocator::keep_trimming();
        let mut options = context.import_options(&context.config()?);
        options.since = self.since.and_then(|bound| bound.start(context.now, crate::zone::local));
        options.dry_run = self.dry_run;
        if !self.sources.ids.is_empty() {
            options.clients = self.sources.ids.iter().filter_map(|id| client(id.as_str())).collect();
        }
        if let Some(home) = &self.home {
            let full = annals_store::disk::full_path(home).ok().filter(|full| full.is_dir());
            let full =
                full.ok_or_else(|| WrongUsage(format!("--home {} is not a folder", home.display())))?;
            options.homes = vec![options.homes[0].backup_at(full)];
        }
        let report = if self.exports.is_empty() {
            annals_rebuild::import(&context.archive()?, &options)?
        } else {
            options.clients = CLIENTS.to_vec();
            let given = Vec::from_iter(self.exports.iter().cloned().map(Given::Path));
            annals_rebuild::import_exports(&context.archive()?, &options, &given)?
        };
        context.meter.clear();
        for remark in &report.failed {
            output::note(format_args!("error: cannot read {}: {}", Line(&remark.path), Line(&remark.reason)));
        }
        if !report.failed.is_empty() && (self.exports.is_empty() || !report.sources.is_empty()) {
            output::note("Everything else was imported. Mend the cause and run `annals import` again.");
        }
        if context.json {
            output::json(&report)?
        } else {
            self.print(&report, &options)?
        }
        ensure!(report.failed.is_empty(), Reported);
        Ok(())
    }

    fn print(&self, report: &ImportReport, options: &ImportOptions) -> Result<()> {
        let mut out = Out::new();
        if report.files_stored + report.files_unchanged > 0 {
            self.print_counts(&mut out, report)?;
        } else if self.since.is_some() && !report.sources.is_empty() {
            writeln!(out, "No history file has changed in that time.")?;
        } else if report.files_barred > 0 {
            writeln!(
                out,
                "Nothing may be archived of the {} found.",
                count(report.files_barred, "history file")
            )?;
        } else if report.failed.is_empty() {
            print_places(&mut out, options)?;
        }
        let lists = [
            ("Archived, but not readable as a conversation", &report.rejected),
            ("Archived and read, but for some lines", &report.damaged),
            ("Not archived", &report.skipped),
        ];
        if self.explain_skips {
            lists.iter().try_for_each(|(heading, remarks)| output::remarks(&mut out, heading, remarks))?;
        } else {
            let counts = lists
                .iter()
                .zip(["rejected", "with damaged lines", "skipped"])
                .filter(|((_, it), _)| !it.is_empty());
            let counts: Vec<_> =
                counts.map(|((_, it), what)| format!("{} {what}", number(it.len()))).collect();
            if !counts.is_empty() {
                writeln!(
                    out,
                    "{}",
                    out.paint.with(DIM, format!("Files: {}. --explain-skips says why.", counts.join(", ")))
                )?;
            }
        }
        print_waiting(&mut out, &report.waiting)?;
        out.finish()
    }

    fn print_counts(&self, out: &mut Out, report: &ImportReport) -> Result<()> {
        let (stored, unchanged) = (count(report.files_stored, "file"), number(report.files_unchanged));
        if report.files_stored == 0 {
            writeln!(out, "Nothing new in {}.", count(report.files_unchanged, "file"))?;
        } else {
            let columns = [
                Column::text("Source"),
                Column::number("Files"),
                Column::number("New"),
                Column::text(if self.exports.is_empty() { "Folder" } else { "Export" }).cuttable(),
            ];
            let mut table = Table::new(columns);
            for it in report.sources.iter().filter(|it| it.files > 0) {
                table.row([&it.source, &number(it.files), &number(it.files_stored), &it.folder]);
            }
            table.write(out)?;
            writeln!(
                out,
                "\n{} {stored}; {unchanged} unchanged.",
                if self.dry_run { "Would store" } else { "Stored" }
            )?;
        }
        if report.conversations_changed > 0 {
            writeln!(out, "{} new or updated.", count(report.conversations_changed, "conversation"))?;
        }
        Ok(())
    }
}

pub(super) fn print_waiting(out: &mut Out, waiting: &[Waiting]) -> Result<()> {
    if !waiting.is_empty() {
        writeln!(out, "\nWaiting in the clients' folders, and judged again when more is known:")?;
    }
    for Waiting { source, reason, files, records } in waiting {
        writeln!(
            out,
            "  {source}: {} in {}: {}",
            count(*records, "record"),
            count(*files, "file"),
            Line(reason)
        )?;
    }
    if waiting.iter().any(|it| it.reason == Reason::Unplaced.text()) {
        writeln!(
            out,
            "Some sessions never name a project. `annals import --explain-skips` lists their files. To let one in, \
             add its id to `admit` under [imports] in the config file."
        )?;
    }
    Ok(())
}

/// Says where annals looked, since it found nothing.
fn print_places(out: &mut Out, options: &ImportOptions) -> Result<()> {
    if options.clients.is_empty() {
        return Ok(writeln!(
            out,
            "The config file switches every source off. Switch one on, or name it with --source."
        )?);
    }
    writeln!(
        out,
        "No history found. annals looked in these folders, and in the others that the clients may use:\n"
    )?;
    let mut table = Table::new([Column::text("Client"), Column::text("Folder").cuttable()]);
    for client in &options.clients {
        let roots = options.homes.iter().filter_map(|homes| client.roots(homes).into_iter().next());
        roots.for_each(|root| table.row([client.name(), &root.folder.to_string_lossy()]));
    }
    table.write(out)?;
    Ok(writeln!(
        out,
        "\nHave a conversation with one of these clients, or read another home with `annals import --home DIR`."
    )?)
}

//! `annals search`

use std::ffi::OsString;
use std::io::Write;

use annals_model::event::Role;
use annals_model::thread::Kind;
use annals_query::search::{Hit, Query, Search};
use anstyle::{AnsiColor, Style};
use anyhow::Result;
use clap::Parser;
use jiff::tz::TimeZone;

use super::{Cli, Command};
use crate::arguments::Filters;
use crate::context::Context;
use crate::failure::WrongUsage;
use crate::output::{self, BOLD, DIM, ID, Line, Out, local_time};

const MATCH: Style = AnsiColor::Red.on_default().bold();
/// Put before a term to keep clap from reading it as an option. No real argument can hold it.
const SHIELD: &str = "\0";

/// Find messages by what they say, or by the file or commit they made
///
/// Searches titles, prompts, replies, reasoning, tool inputs and tool outputs, on every branch and in subagents.
#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// Words, parts of identifiers, paths, '"a phrase"', prefix* and -exclusions, in any case
    #[arg(required_unless_present_any = ["file", "commit"])]
    query: Vec<String>,
    /// Take the query as a regular expression
    #[arg(long, requires = "query", conflicts_with = "substring")]
    regex: bool,
    /// Take the query as literal text, to be found inside words too
    #[arg(long, requires = "query")]
    substring: bool,
    /// How many hits to show; 0 is all
    #[arg(long, short = 'n', value_name = "N", default_value_t = 20)]
    limit: usize,
    /// Leave out the first N hits
    #[arg(long, value_name = "N", default_value_t = 0)]
    offset: usize,
    #[command(flatten)]
    filters: Filters,
    /// In messages with this role. May be repeated
    #[arg(long = "role", value_name = "ROLE", value_delimiter = ',', requires = "query")]
    roles: Vec<RoleChoice>,
    /// In the input or output of this tool, such as Bash. May be repeated
    #[arg(long = "tool", value_name = "NAME", value_delimiter = ',', requires = "query")]
    tools: Vec<String>,
}

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
enum RoleChoice {
    User,
    Assistant,
    Tool,
    Context,
}

impl Args {
    pub(super) fn run(self, context: &Context) -> Result<()> {
        let role = |choice: &RoleChoice| match choice {
            RoleChoice::User => Role::User,
            RoleChoice::Assistant => Role::Assistant,
            RoleChoice::Tool => Role::Tool,
            RoleChoice::Context => Role::Context,
        };
        let search = Search {
            query: self.query()?,
            filter: self.filters.filter(context, TimeZone::system)?,
            roles: self.roles.iter().map(role).collect(),
            tools: self.tools.clone(),
            offset: self.offset,
            limit: (self.limit > 0).then_some(self.limit),
        };
        let archive = context.queries()?;
        let found = archive.search(&search)?;
        context.meter.clear();
        if context.json {
            output::json(&found)?;
        } else if !found.hits.is_empty() {
            print(&found.hits)?;
            if found.more {
                let next = self.offset.saturating_add(self.limit);
                output::note(format_args!(
                    "\nThere are more: --offset {next} shows the next, --limit 0 all."
                ));
            }
        } else if archive.exists() {
            output::note(self.advice(&search.query));
        }
        context.note_if_stale(&archive);
        Ok(())
    }

    fn query(&self) -> Result<Query, WrongUsage> {
        let typed = self.query.join(" ").replace(SHIELD, "");
        if self.query.is_empty() {
            Ok(Query::default())
        } else if typed.trim().is_empty() {
            Err(WrongUsage("the query is empty; give a word to look for".to_owned()))
        } else if self.regex {
            Query::regex(&typed)
                .map_err(|error| WrongUsage(format!("{error}\nFor literal text, use --substring.")))
        } else {
            Ok(if self.substring { Query::substring(&typed) } else { Query::words(&typed) })
        }
    }

    fn advice(&self, query: &Query) -> &'static str {
        if self.offset > 0 {
            "There are no hits at this offset."
        } else if query.is_empty() {
            "No conversation fits these filters."
        } else if query.has_exclusions() {
            "Nothing found. A leading `-` excludes a term; to look for it, put it in quotes: '\"rm -rf\"'."
        } else if self.regex || self.substring {
            "Nothing found."
        } else {
            "Nothing found. `word*` finds longer words, and --substring finds text inside words."
        }
    }
}

/// Reads a command line that clap refused as a search with terms such as `-test` or `->`, if it is one.
///
/// clap's own setting for such values would take all later options for terms as well.
pub(crate) fn with_dashed_terms(arguments: impl Iterator<Item = OsString>) -> Option<Cli> {
    let mut shielded = 0;
    let arguments = arguments.map(|argument| match argument.to_str() {
        Some(term) if is_dashed_term(term) => {
            shielded += 1;
            format!("{SHIELD}{term}").into()
        }
        _ => argument,
    });
    let cli = Cli::try_parse_from(arguments).ok()?;
    let Command::Search(search) = &cli.command else { return None };
    (search.query.iter().filter(|term| term.starts_with(SHIELD)).count() == shielded).then_some(cli)
}

fn is_dashed_term(argument: &str) -> bool {
    if let Some(long) = argument.strip_prefix("--") {
        // What looks like an option stays an error, or a mistyped one would just find nothing.
        let name = long.split_once('=').map_or(long, |(name, _)| name);
        return !long.is_empty()
            && (!name.starts_with(char::is_alphabetic) || name.contains(char::is_whitespace));
    }
    let Some(short) = argument.strip_prefix('-') else { return false };
    let is_limit =
        |rest: &str| rest.strip_prefix('n').is_some_and(|count| count.bytes().all(|it| it.is_ascii_digit()));
    !matches!(short.trim_start_matches('v'), "" | "h") && !is_limit(short)
}

fn print(hits: &[Hit]) -> Result<()> {
    let (mut out, zone) = (Out::paged(), TimeZone::system());
    let paint = out.paint;
    for (number, hit) in hits.iter().enumerate() {
        if number > 0 {
            writeln!(out)?;
        }
        let title = output::fit(&hit.title, out.width.unwrap_or(usize::MAX));
        writeln!(out, "{}", paint.with(BOLD, Line(&title)))?;
        writeln!(out, "  {}", paint.with(DIM, Line(&facts(hit, &zone).join(" · "))))?;
        write!(out, "  ")?;
        for (text, is_match) in hit.snippet.stretches() {
            write!(out, "{}", paint.with(if is_match { MATCH } else { Style::new() }, Line(text)))?;
        }
        let command = format!("annals show {} --at {}", hit.conversation.short(), hit.message.short());
        writeln!(out, "\n  {}", paint.with(ID, command))?;
    }
    out.finish()
}

fn facts(hit: &Hit, zone: &TimeZone) -> Vec<String> {
    let speaker = match (hit.role, hit.tools.join(", ")) {
        _ if hit.in_title => "title".to_owned(),
        (role, tools) if tools.is_empty() => role.name().to_owned(),
        (Role::Assistant, tools) => format!("{tools} input"),
        (_, tools) => format!("{tools} output"),
    };
    let facts = [
        hit.time.map(|time| local_time(time, zone)),
        Some(hit.source.clone()),
        hit.project.as_deref().map(annals_query::last_part).map(str::to_owned),
        (hit.kind != Kind::Chat).then(|| hit.kind.name().to_owned()),
        Some(speaker),
        hit.abandoned.then(|| "abandoned branch".to_owned()),
    ];
    facts.into_iter().flatten().collect()
}

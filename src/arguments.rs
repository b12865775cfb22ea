//! Arguments that several commands share.

use std::path::Path;

use annals_clients::CLIENTS;
use annals_model::thread::Kind;
use annals_query::{Bound, Filter};
use jiff::tz::TimeZone;

use crate::context::Context;

#[derive(Debug, clap::Args)]
pub(crate) struct Sources {
    /// Only this client, such as qwen-code, claude-code or codex; a unique prefix is enough. May be repeated
    #[arg(long = "source", visible_alias = "provider", value_name = "SOURCE", value_parser = source, value_delimiter = ',')]
    pub ids: Vec<String>,
}

#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Filters")]
pub(crate) struct Filters {
    #[command(flatten)]
    sources: Sources,
    /// From this time on: all, an age such as 30d or 12h, a local date, or an RFC 3339 time
    #[arg(long, value_name = "TIME")]
    since: Option<Bound>,
    /// Up to this time; a date takes in the whole day
    #[arg(long, value_name = "TIME")]
    until: Option<Bound>,
    /// In this folder or below it, or in a folder of this name
    #[arg(long, value_name = "FOLDER")]
    project: Option<String>,
    /// With a model whose name contains this
    #[arg(long)]
    model: Option<String>,
    /// Of this kind. May be repeated
    #[arg(long = "kind", value_name = "KIND", value_delimiter = ',')]
    kinds: Vec<KindChoice>,
    /// Captured on this machine, as `annals status` names it
    #[arg(long)]
    machine: Option<String>,
    /// In a conversation that changed this file, given by its path or the end of it
    #[arg(long, value_name = "PATH")]
    file: Option<String>,
    /// In the conversation that made this commit
    #[arg(long, value_name = "HASH")]
    commit: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
enum KindChoice {
    All,
    Chat,
    Subagent,
    Checkpoint,
    PromptLog,
}

impl Filters {
    /// Whether `--kind` was given. Without it, [`Self::filter`] admits every kind.
    pub(crate) fn has_kinds(&self) -> bool {
        !self.kinds.is_empty()
    }

    /// The filter, with dates in the time zone that `zone` gives.
    pub(crate) fn filter(&self, context: &Context, zone: impl Fn() -> TimeZone) -> Filter {
        let kind = |choice: &KindChoice| match choice {
            KindChoice::All => None,
            KindChoice::Chat => Some(Kind::Chat),
            KindChoice::Subagent => Some(Kind::Subagent),
            KindChoice::Checkpoint => Some(Kind::Checkpoint),
            KindChoice::PromptLog => Some(Kind::PromptLog),
        };
        Filter {
            sources: self.sources.ids.clone(),
            kinds: self.kinds.iter().map(kind).collect::<Option<_>>().unwrap_or_default(),
            hides_housekeeping: false,
            since: self.since.and_then(|bound| bound.start(context.now, &zone)),
            until: self.until.and_then(|bound| bound.end(context.now, &zone)),
            project: self.project.as_deref().map(folder),
            model: self.model.clone(),
            machine: self.machine.clone(),
            file: self.file.clone(),
            commit: self.commit.clone(),
        }
    }
}

/// Leaves the conversations that the person started, unless the filter looks for a file or a commit.
pub(crate) fn narrow_listing(filter: &mut Filter) {
    if filter.file.is_none() && filter.commit.is_none() {
        filter.kinds = vec![Kind::Chat, Kind::Checkpoint, Kind::PromptLog];
        filter.hides_housekeeping = true;
    }
}

/// Takes `.` and `../shop` against the working directory. Any other text may be a name, or another system's path.
pub(crate) fn folder(text: &str) -> String {
    let is_relative = Path::new(text).starts_with(".") || Path::new(text).starts_with("..");
    let full = is_relative.then(|| std::fs::canonicalize(text).ok()).flatten();
    full.map_or_else(|| text.to_owned(), |full| full.to_string_lossy().into_owned())
}

/// The source id that `text` names or starts.
pub(crate) fn source(text: &str) -> Result<String, String> {
    let all = || CLIENTS.iter().map(|client| client.id());
    let fitting: Vec<_> = all().filter(|id| !text.is_empty() && id.starts_with(text)).collect();
    match fitting[..] {
        _ if fitting.contains(&text) => Ok(text.to_owned()),
        [only] => Ok(only.to_owned()),
        [] => Err(format!("the sources are {}", all().collect::<Vec<_>>().join(", "))),
        _ => Err(format!("it could be {}", fitting.join(" or "))),
    }
}

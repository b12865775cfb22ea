//! What every command needs from its surroundings.

use std::io::{self, IsTerminal};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::SystemTime;

use annals_clients::{CLIENTS, Homes};
use annals_config::{Config, ConfigFiles};
use annals_migrate::Shell;
use annals_query::Queries;
use annals_rebuild::{Archive, Error, ImportOptions, Marker, last_import, running};
use anyhow::{Context as _, Result};
use etcetera::BaseStrategy;
use jiff::Timestamp;

use crate::failure::WrongUsage;
use crate::output::{self, Line, Meter, Plain};

/// An import older than this many days is worth a word.
const STALE_DAYS: i64 = 3;

#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Options of every command")]
pub(crate) struct Global {
    /// The archive [default: annals in the platform's data folder] [env: ANNALS_ARCHIVE]
    // The variable is read apart, as the flag allows less: see `Context::is_own`.
    #[arg(long, global = true, value_name = "DIR")]
    pub archive: Option<PathBuf>,
    /// The config file [default: annals/config.toml in the platform's config folder]
    #[arg(long, global = true, env = "ANNALS_CONFIG", hide_env_values = true, value_name = "FILE")]
    pub config: Option<PathBuf>,
    /// Print one JSON object
    #[arg(long, global = true)]
    pub json: bool,
    /// Log to stderr; twice for more
    #[arg(short, long, global = true, action = clap::ArgAction::Count)]
    pub verbose: u8,
}

#[derive(Clone)]
pub(crate) struct Context {
    pub json: bool,
    pub now: Timestamp,
    pub home: PathBuf,
    pub archive_folder: PathBuf,
    choice: Choice,
    /// Where fetched models are kept.
    pub models_folder: PathBuf,
    pub config_files: ConfigFiles,
    /// Shows the archive's progress on stderr. Clear it before printing.
    pub meter: Arc<Meter>,
}

/// What chose the archive.
#[derive(Clone, Copy)]
enum Choice {
    Default,
    Variable,
    Flag,
}

impl Context {
    pub(crate) fn new(global: Global) -> Result<Self> {
        let folders = etcetera::base_strategy::choose_native_strategy()
            .context("cannot find the home folder; set HOME")?;
        let usual = crate::usual_archive::folder(&folders);
        let (archive_folder, choice) = match (global.archive, std::env::var_os("ANNALS_ARCHIVE")) {
            (Some(named), _) => (named, Choice::Flag),
            (None, Some(named)) if named.is_empty() => {
                return Err(
                    WrongUsage("ANNALS_ARCHIVE is empty; name a folder, or unset it".to_owned()).into()
                );
            }
            (None, Some(named)) if usual != named => (named.into(), Choice::Variable),
            (None, _) => (usual, Choice::Default),
        };
        Ok(Self {
            json: global.json,
            now: Timestamp::now(),
            home: folders.home_dir().to_owned(),
            archive_folder,
            choice,
            models_folder: folders.cache_dir().join("annals/models"),
            config_files: ConfigFiles::new(global.config, &folders.config_dir(), folders.home_dir()),
            meter: Arc::default(),
        })
    }

    /// The archive, for a command that changes it.
    pub(crate) fn archive(&self) -> Result<Archive> {
        let meter = self.meter.clone();
        Ok(Archive::open(&self.archive_folder)?.observed_by(move |progress| meter.show(progress)))
    }

    pub(crate) fn queries(&self) -> Result<Queries> {
        let queries = Queries::of(&self.archive()?);
        Ok(if io::stdout().is_terminal() { queries } else { queries.leaving_no_trace() })
    }

    /// Like [`Self::queries`], for a command that makes no sense without an archive.
    pub(crate) fn existing_queries(&self) -> Result<Queries> {
        self.existing_archive().and_then(|_| self.queries())
    }

    /// Whether `archive` may take in this home unasked. One that is named may be a backup, or another person's.
    pub(crate) fn is_own(&self, archive: &Archive) -> bool {
        match self.choice {
            Choice::Default => true,
            Choice::Variable => !archive.exists() || last_import::has_read(archive, &self.home),
            Choice::Flag => false,
        }
    }

    /// What must follow a command for it to mean this archive and config file in any shell.
    pub(crate) fn options_for_shell(&self) -> String {
        let archive = (!matches!(self.choice, Choice::Default)).then_some(("archive", &*self.archive_folder));
        let option = |(name, path)| {
            let path = std::path::absolute(path).ok()?;
            Some(format!(" --{name} {}", Shell::NATIVE.quote(&path.to_string_lossy())))
        };
        archive
            .into_iter()
            .chain(self.config_files.named().map(|path| ("config", path)))
            .filter_map(option)
            .collect()
    }

    /// Takes in what is new before a person's query. If that fails, the query still answers.
    pub(crate) fn catch_up(&self) {
        let archive = io::stdout().is_terminal().then(|| self.archive().ok()).flatten();
        let Some(archive) = archive.filter(|it| it.exists() && self.is_own(it)).map(Archive::without_waiting)
        else {
            return;
        };
        let import =
            |config| Ok(annals_rebuild::import_except(&archive, &self.import_options(&config), &[])?);
        let outcome = self.config().and_then(import);
        self.meter.clear();
        match outcome {
            Ok(report) if report.failed.is_empty() => {}
            Ok(_) => output::note("Some history cannot be read. `annals status` says why."),
            // That import brings the same.
            Err(error)
                if matches!(error.downcast_ref(), Some(Error::Busy)) && running::is_running(&archive) => {}
            Err(error) => {
                output::note(format_args!("New history was not taken in: {}.", Plain(&format!("{error:#}"))))
            }
        }
    }

    /// How far an import has come, if it is the first or has run for a while.
    pub(crate) fn long_import(&self) -> Option<String> {
        let archive = self.archive().ok()?;
        let is_first = || last_import::time(&archive).is_none() && running::is_running(&archive);
        let step = running::step(&archive).map(|it| format!("{}, {}%", Line(&it.stage), it.percent()));
        step.or_else(|| is_first().then(|| "starting".to_owned()))
    }

    /// The archive, for a command that makes no sense without one.
    pub(crate) fn existing_archive(&self) -> Result<Archive> {
        let archive = self.archive()?;
        let folder = archive.folder().display();
        anyhow::ensure!(
            archive.exists(),
            "there is no archive in {folder}; run `annals import`, or name one with --archive"
        );
        Ok(archive)
    }

    pub(crate) fn marker<'a>(&self, archive: &'a Archive) -> Marker<'a> {
        Marker { archive, host: host(), now: self.now.into() }
    }

    pub(crate) fn config(&self) -> Result<Config> {
        Ok(self.config_files.load(&self.home)?)
    }

    /// The person's home, with the variables through which clients move their folders.
    pub(crate) fn homes(&self) -> Homes {
        Homes::new(self.home.clone(), std::env::vars_os())
    }

    /// An import of all that `config` follows, starting now.
    pub(crate) fn import_options(&self, config: &Config) -> ImportOptions {
        ImportOptions {
            homes: config.homes(self.homes()),
            clients: CLIENTS.iter().copied().filter(|client| config.follows(client.id())).collect(),
            since: None,
            excluded: config.excluded.clone(),
            dry_run: false,
            host: host(),
            now: SystemTime::now(),
            zone: |now| annals_model::Zone::of(&crate::zone::local(), now),
        }
    }

    /// For an empty answer, which on a terminal would have come after an import.
    pub(crate) fn note_if_piped(&self) {
        if !io::stdout().is_terminal() {
            output::note("A piped query imports nothing. `annals import` takes in what is new.");
        }
    }

    /// Says so if answers may lack recent history.
    pub(crate) fn note_if_stale(&self, archive: &Queries) {
        let days =
            archive.last_import_time().map(|time| self.now.duration_since(time.timestamp()).as_hours() / 24);
        if let Some(step) = self.long_import() {
            output::note(format_args!("An import is running ({step}), so there is more to come."));
        } else if !archive.exists() {
            output::note("Nothing has been archived yet. Run `annals import`.");
        } else if let Some(days) = days.filter(|&days| days >= STALE_DAYS) {
            output::note(format_args!(
                "The last import was {days} days ago. Run `annals import`, or `annals service install` to stay current."
            ));
        }
    }
}

fn host() -> String {
    gethostname::gethostname().to_string_lossy().into_owned()
}

impl Drop for Context {
    fn drop(&mut self) {
        self.meter.clear();
    }
}

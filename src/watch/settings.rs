//! The config file, read again whenever it changes.
//!
//! An editor may empty or remove the file for a moment while saving it, and that reads as the defaults,
//! which exclude nothing. So a revision counts only once it has stayed the same for a while.

use std::time::Duration;

use annals_config::{Config, ConfigFiles};
use annals_model::event::Key;
use serde::{Deserialize, Serialize};

use crate::context::Context;
use crate::output::{self, Plain};

const SAVING: Duration = Duration::from_millis(500);

pub(super) struct Settings {
    revision: Revision,
    /// The settings, or what is wrong with them. `None` before the first reading.
    loaded: Option<Result<Config, String>>,
}

/// Stands for the config files' modification times and sizes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Revision(Key);

impl Settings {
    pub(super) fn new(context: &Context) -> Self {
        Self { revision: Revision::of(&context.config_files), loaded: None }
    }

    /// Reads the file, and returns whether the settings changed.
    pub(super) fn refresh(&mut self, context: &Context) -> bool {
        let loaded = loop {
            let loaded = context.config().map_err(|error| format!("{error:#}"));
            let revision = Revision::of(&context.config_files);
            if std::mem::replace(&mut self.revision, revision) == revision {
                break loaded;
            }
            std::thread::sleep(SAVING);
        };
        match (&self.loaded, &loaded) {
            (Some(before), _) if *before == loaded => return false,
            (_, Err(error)) => {
                output::note(format_args!(
                    "error: {}\nImports are paused until that is mended.",
                    Plain(error)
                ));
            }
            (Some(_), Ok(_)) => output::note("The new settings apply."),
            (None, Ok(_)) => {}
        }
        self.loaded = Some(loaded);
        true
    }

    /// `None` while the file has a mistake.
    pub(super) fn config(&self) -> Option<&Config> {
        self.loaded.as_ref()?.as_ref().ok()
    }

    pub(super) fn revision(&self) -> Revision {
        self.revision
    }
}

impl Revision {
    pub(super) fn of(files: &ConfigFiles) -> Self {
        let stamps =
            files.all().iter().map(|path| path.metadata().ok().map(|it| (it.modified().ok(), it.len())));
        Self(Key::of(format!("{:?}", Vec::from_iter(stamps))))
    }
}

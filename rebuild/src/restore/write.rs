//! Writes one restored file.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Component, Path};

use annals_clients::{Encoding, Grouping};
use annals_ingest::rows;
use annals_store::{Frames, IoContext, StoredFile, Version, disk};

use crate::{Archive, Error, Result};

pub(super) enum Outcome {
    Restored,
    Present,
    Differs,
    SharedDiffers,
    LiveDatabase,
    /// A live database that the conversations can do without, such as a ledger.
    SideDatabase,
}

/// Writes one file to `path` below `base`.
pub(super) struct Job<'a> {
    pub archive: &'a Archive,
    pub frames: &'a Frames,
    pub base: &'a Path,
    pub path: &'a Path,
    pub is_live: bool,
    /// The wanted sessions that have messages in this file.
    pub sessions: &'a BTreeSet<&'a str>,
}

impl Job<'_> {
    pub(super) fn run(&self, stored: StoredFile, version: &Version) -> Result<Outcome> {
        let file = &stored.history.file;
        let full = self.base.join(self.path);
        let refuse = |reason| Err(io::Error::other(reason)).context("write", &full);
        // Captures can come from other machines, so their paths are checked like any input.
        let kind = self.archive.client(&file.source)?.classify(&file.path).ok();
        let Some(kind) =
            kind.filter(|_| self.path.components().all(|part| matches!(part, Component::Normal(_))))
        else {
            return Ok(refuse("this is not the path of a history file")?);
        };
        let is_database = matches!(kind.encoding, Encoding::Rows(_));
        if let Encoding::Rows(selection) = kind.encoding
            && self.is_live
        {
            let is_held = |session: &&str| rows::holds(&full, selection, session).unwrap_or(false);
            return Ok(match kind.grouping {
                Grouping::PerRecord if self.sessions.is_empty() => Outcome::SideDatabase,
                Grouping::PerRecord if self.sessions.iter().all(is_held) => Outcome::Present,
                Grouping::Path(_) if full.is_file() => Outcome::Present,
                _ => Outcome::LiveDatabase,
            });
        }
        if disk::unless_missing(fs::symlink_metadata(&full)).context("read", &full)?.is_some() {
            let start = full.is_file().then(|| {
                File::open(&full).and_then(|it| annals_store::hash_of_start(it, version.capture.size))
            });
            let start = start.transpose().context("read", &full)?;
            let is_same = start
                .is_some_and(|hash| hash == version.capture.hash || Some(hash) == version.capture.original);
            return Ok(match kind.grouping {
                _ if is_same => Outcome::Present,
                Grouping::PerRecord if !is_database => Outcome::SharedDiffers,
                _ => Outcome::Differs,
            });
        }
        let folder = full.parent().unwrap_or(self.base);
        disk::create_folder(self.base)?;
        let existing = folder.ancestors().find(|it| it.symlink_metadata().is_ok()).unwrap_or(self.base);
        let real = |path: &Path| fs::canonicalize(path).context("write", &full);
        if !real(existing)?.starts_with(real(self.base)?) {
            return Ok(refuse("a link on the way leads out of the target folder")?);
        }
        disk::create_folder(folder)?;

        // The file gets the present time: some clients delete whatever looks old.
        let mut temporary =
            tempfile::Builder::new().prefix(".annals-").tempfile_in(folder).context("write to", folder)?;
        if is_database {
            let scratch =
                tempfile::Builder::new().prefix(".annals-").tempdir_in(folder).context("write to", folder)?;
            let database = scratch.path().join("database");
            let written = rows::restore(&mut stored.content(self.frames, version, 0), &database)
                .map_err(io::Error::other);
            written
                .and_then(|()| io::copy(&mut File::open(&database)?, &mut temporary))
                .context("write", &full)?;
        } else {
            let write = |bytes: &[u8]| Ok::<_, Error>(temporary.write_all(bytes).context("write", &full)?);
            self.archive.read_stored(stored, version, self.frames, write)?;
        }
        annals_store::disk::sync_file(temporary.as_file()).context("write", &full)?;
        temporary.persist_noclobber(&full).map_err(|failed| failed.error).context("write", &full)?;
        Ok(Outcome::Restored)
    }
}

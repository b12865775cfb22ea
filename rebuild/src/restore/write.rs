//! Writes one restored file.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Component, Path};

use annals_clients::read::{Parsed, Reader};
use annals_clients::{Encoding, Grouping};
use annals_ingest::capture::{open_history, open_source};
use annals_ingest::rows::{self, Owned, Revival};
use annals_store::{Frames, IoContext, StoredFile, Version, disk};

use super::wanted::Wanted;
use crate::{Archive, Error, Result};

pub(super) enum Outcome {
    Restored,
    Present,
    Differs,
    SharedDiffers,
    LiveDatabase,
    /// A live database that the conversations can do without, such as a ledger.
    SideDatabase,
    /// It was written, but lacks some of the sessions that it was wanted for.
    Incomplete,
}

/// Writes one file to `path` below `base`.
pub(super) struct Job<'a> {
    pub archive: &'a Archive,
    pub frames: &'a Frames,
    pub base: &'a Path,
    pub path: &'a Path,
    pub is_live: bool,
    /// All that is wanted at this path.
    pub wanted: &'a [&'a Wanted],
}

impl Job<'_> {
    pub(super) fn run(&self, stored: StoredFile, version: &Version) -> Result<Outcome> {
        let file = &stored.history.file;
        let full = self.base.join(self.path);
        let refuse = |reason| Err(io::Error::other(reason)).context("write", &full);
        // Captures can come from other machines, so their paths are checked like any input.
        let (client, path) = (self.archive.client(&file.source)?, file.path.clone());
        let kind = client.classify(&path).ok();
        let Some(kind) =
            kind.filter(|_| self.path.components().all(|part| matches!(part, Component::Normal(_))))
        else {
            return Ok(refuse("this is not the path of a history file")?);
        };
        let reader = Reader { client, path: &path, kind: &kind };
        let is_database = matches!(kind.encoding, Encoding::Rows(_));
        if let Encoding::Rows(selection) = kind.encoding
            && self.is_live
        {
            let sessions = Vec::from_iter(self.wanted.iter().filter_map(|it| it.session.as_deref()));
            let is_held = |session: &&str| rows::holds(&full, selection, session).unwrap_or(false);
            return Ok(match kind.grouping {
                Grouping::PerRecord if sessions.is_empty() => Outcome::SideDatabase,
                Grouping::PerRecord if sessions.iter().all(is_held) => Outcome::Present,
                Grouping::Path(_) if full.is_file() => Outcome::Present,
                _ => Outcome::LiveDatabase,
            });
        }
        if disk::unless_missing(fs::symlink_metadata(&full)).context("read", &full)?.is_some() {
            let start = full.is_file().then(|| {
                open_history(&full, &kind)
                    .and_then(|it| annals_store::hash_of_start(it, version.capture.size))
            });
            let start = start.transpose().context("read", &full)?;
            let is_same = start
                .is_some_and(|hash| hash == version.capture.hash || Some(hash) == version.capture.original);
            return Ok(match kind.grouping {
                _ if is_same => Outcome::Present,
                Grouping::PerRecord if !is_database && self.has_vital_sessions(reader, &full) => {
                    Outcome::SharedDiffers
                }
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
        let is_in_version =
            |it: &Wanted| it.key == file.key() && it.version(&stored).is_some_and(|it| it.id == version.id);
        let is_all_in_version = self.wanted.iter().all(|it| !it.is_vital || is_in_version(it));
        if is_database {
            let revival =
                revival(self.wanted.iter().copied().filter(|it| is_in_version(it)), &stored, version);
            let scratch =
                tempfile::Builder::new().prefix(".annals-").tempdir_in(folder).context("write to", folder)?;
            let database = scratch.path().join("database");
            let written = rows::restore(&mut stored.content(self.frames, version, 0), &revival, &database)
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
        let is_complete = is_all_in_version || !is_database && self.has_vital_sessions(reader, &full);
        Ok(if is_complete { Outcome::Restored } else { Outcome::Incomplete })
    }

    /// Whether the shared file at `path` has records of each session that has no other file.
    fn has_vital_sessions(&self, reader: Reader<'_>, path: &Path) -> bool {
        let vital = self.wanted.iter().filter(|it| it.is_vital);
        let mut missing: BTreeSet<_> = vital.filter_map(|it| it.session.as_deref()).collect();
        if !missing.is_empty() {
            let mut sink = |parsed: Parsed| _ = missing.remove(parsed.group.as_deref().unwrap_or_default());
            _ = open_source(path).and_then(|file| reader.read(file, 0, &mut sink));
        }
        missing.is_empty()
    }
}

fn revival<'a>(wanted: impl Iterator<Item = &'a Wanted>, stored: &StoredFile, version: &Version) -> Revival {
    let run = stored.history.versions().iter().filter(|it| it.run == version.run);
    let lines = wanted.enumerate().flat_map(|(session, it)| {
        it.rows.iter().map(move |&(offset, is_essential)| (offset, Owned { session, is_essential }))
    });
    Revival { sizes: run.map(|it| it.capture.size).collect(), lines: lines.collect() }
}

//! The only code that puts anything among a client's files. Each write is journalled, and is one rename.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use super::Progress;
use crate::error::At;
use crate::records::journal::{Change, Journal, Placed, Stage, Step};
use crate::sessions::Copied;
use crate::write::{Content, Folder};
use crate::{Result, files};

/// How often a write is tried while a client keeps changing the same file.
pub(super) const ATTEMPTS: usize = 20;
pub(super) const PAUSE: Duration = Duration::from_millis(15);

pub(crate) struct Publisher<'a> {
    pub(super) journal: &'a mut Journal,
    pub report: &'a mut dyn FnMut(Progress<'_>),
}

/// What a write is for.
#[derive(Clone, Default)]
pub(crate) struct Purpose {
    pub items: Vec<String>,
    /// Whether it is their last write.
    pub completes: bool,
    pub copied: Option<Copied>,
    /// The time of last change to give the file.
    pub modified: Option<SystemTime>,
}

/// A file's next version.
pub(super) struct Draft {
    pub bytes: Vec<u8>,
    pub change: Change,
    pub purpose: Purpose,
}

impl Draft {
    pub(super) fn replacing(
        before: Option<&[u8]>,
        bytes: Vec<u8>,
        entries: Vec<Placed>,
        purpose: Purpose,
    ) -> Self {
        Self {
            change: Change::File { existed: before.is_some(), hash: files::hash(&bytes), entries },
            bytes,
            purpose,
        }
    }
}

impl Publisher<'_> {
    /// Writes a file where there is none, or a blank one. Returns whether it did.
    pub(crate) fn fill(&mut self, path: &Path, bytes: &[u8], mode: u32, purpose: &Purpose) -> Result<bool> {
        self.rewrite(path, mode, |before| {
            before
                .is_none_or(files::is_blank)
                .then(|| Draft::replacing(before, bytes.to_vec(), Vec::new(), purpose.clone()))
        })
    }

    /// Adds lines to a file, which with `expected` must still have that hash. Returns whether it did.
    pub(crate) fn append(
        &mut self,
        path: &Path,
        lines: &[u8],
        expected: Option<&str>,
        purpose: &Purpose,
    ) -> Result<bool> {
        self.rewrite(path, files::OWNER_ONLY, |before| {
            let (existed, old) = (before.is_some(), before.unwrap_or_default());
            expected.is_none_or(|hash| hash == files::hash(old)).then_some(())?;
            let added =
                [if old.is_empty() || old.ends_with(b"\n") { &b""[..] } else { b"\n" }, lines].concat();
            let (offset, length, hash) = (old.len(), added.len(), files::hash(&added));
            let change = Change::Addition { existed, offset, length, hash, last: expected.is_some() };
            Some(Draft { bytes: [old, &added].concat(), change, purpose: purpose.clone() })
        })
    }

    /// Records that `path` serves its purpose as it is.
    pub(crate) fn note(&mut self, path: &Path, purpose: &Purpose) -> Result<()> {
        let number = self.journal.note(step(path, Change::Nothing, purpose), None)?;
        self.journal.reach(number, Stage::Published)
    }

    /// Replaces a file by what `draft` makes of its bytes, and starts over if it changes meanwhile.
    pub(super) fn rewrite(
        &mut self,
        path: &Path,
        new_mode: u32,
        mut draft: impl FnMut(Option<&[u8]>) -> Option<Draft>,
    ) -> Result<bool> {
        let path = &files::resolve(path).at(path)?;
        for _ in 0..ATTEMPTS {
            let before = files::read(path).at(path)?;
            let Some(Draft { bytes, change, purpose }) = draft(before.as_deref()) else { return Ok(false) };
            let mode = path.metadata().map_or(new_mode, |found| files::mode(&found));
            let saved = before.as_deref().filter(|_| matches!(change, Change::File { .. }));
            let build = |temporary: &Path| {
                let file = files::write_new(temporary, &bytes[..], mode)?;
                purpose.modified.map_or(Ok(()), |time| file.set_modified(time))
            };
            if self.publish(
                step(path, change, &purpose),
                saved,
                build,
                || Ok(files::read(path)? == before),
            )? {
                return Ok(true);
            }
            std::thread::sleep(PAUSE);
        }
        Err(keeps_changing()).at(path)
    }

    /// Writes a folder where there is none, or an empty one. Returns whether it did.
    pub(super) fn folder(&mut self, path: &Path, folder: &Folder, purpose: &Purpose) -> Result<bool> {
        let path = &files::resolve(path).at(path)?;
        if files::is_occupied(path) {
            return Ok(false);
        }
        let mut contents = Vec::new();
        for (relative, (content, _)) in &folder.0 {
            let hash = match content {
                Content::Folder => None,
                Content::CopyOf(source) => Some(files::hash_file(source).at(source)?),
                Content::Text(text) => Some(files::hash(text.as_bytes())),
            };
            contents.push((relative.clone(), hash));
        }
        let change = Change::Folder { existed: path.exists(), contents };
        self.publish(
            step(path, change, purpose),
            None,
            |it| build_folder(it, folder),
            || Ok(!files::is_occupied(path)),
        )
    }

    fn publish(
        &mut self,
        step: Step,
        before: Option<&[u8]>,
        build: impl FnOnce(&Path) -> io::Result<()>,
        is_unchanged: impl FnOnce() -> io::Result<bool>,
    ) -> Result<bool> {
        let (path, temporary) = (&step.path.clone(), &self.journal.temporary(&step.path));
        let number = self.journal.note(step, before)?;
        let attempt = || -> Result<bool> {
            (self.report)(Progress::Writing(path));
            path.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| build(temporary)).at(path)?;
            files::sync_parent(temporary).at(path)?;
            (self.report)(Progress::Writing(path));
            self.journal.reach(number, Stage::Staged)?;
            (self.report)(Progress::Writing(path));
            // Clients take no lock that annals could share, so the look comes as late as it can.
            is_unchanged()
                .and_then(|same| if same { fs::rename(temporary, path).map(|()| true) } else { Ok(false) })
                .at(path)
        };
        match attempt() {
            Ok(true) => {
                (self.report)(Progress::Writing(path));
                let synced = files::sync_parent(path).at(path);
                self.journal.reach(number, Stage::Published).and(synced).map(|()| true)
            }
            other => self.journal.abandon().and(other),
        }
    }
}

pub(super) fn keeps_changing() -> io::Error {
    io::Error::other("another program keeps changing it; close that client and try again")
}

fn step(path: &Path, change: Change, purpose: &Purpose) -> Step {
    let made = path.ancestors().skip(1).take_while(|folder| !folder.exists()).map(PathBuf::from).collect();
    let Purpose { items, completes, copied, .. } = purpose.clone();
    Step { path: path.to_owned(), made, change, items, completes, copied }
}

fn build_folder(root: &Path, folder: &Folder) -> io::Result<()> {
    for (relative, (content, mode)) in &folder.0 {
        let path = &root.join(relative);
        fs::create_dir_all(if matches!(content, Content::Folder) {
            path
        } else {
            path.parent().unwrap_or(root)
        })?;
        match content {
            Content::Folder => files::set_mode(path, *mode)?,
            Content::CopyOf(source) => drop(files::write_new(path, File::open(source)?, *mode)?),
            Content::Text(text) => drop(files::write_new(path, text.as_bytes(), *mode)?),
        }
    }
    Ok(())
}

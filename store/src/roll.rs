//! The roll names the packs and notes that `raw/` should have, so that the loss of any of them shows.
//!
//! A file is enrolled once it is durable, and struck off before it is removed. So a crash can leave a file that the
//! roll lacks, which the next writer enrols, but never a name without its file.

use std::collections::BTreeSet;
use std::path::PathBuf;

use crate::{Error, Hash, IoContext, Result, disk};

/// Each file's folder in `raw/`, and the hash that it is named by.
type Entries = BTreeSet<(String, Hash)>;

pub(crate) struct Roll(pub PathBuf);

impl Roll {
    /// The files that `folder` should have. A damaged roll names none, since any of its lines may be wrong.
    pub(crate) fn names(&self, folder: &str) -> Result<Vec<Hash>> {
        let entries = self.read_unless_lost()?.into_iter().flatten();
        Ok(entries.filter(|(its, _)| its == folder).map(|(_, name)| name).collect())
    }

    /// Writes a missing or damaged roll anew, even with no `names`.
    pub(crate) fn enrol(&self, folder: &str, names: &[Hash]) -> Result<()> {
        let before = self.read_unless_lost()?;
        let mut entries = before.clone().unwrap_or_default();
        entries.extend(names.iter().map(|&name| (folder.to_owned(), name)));
        if before.as_ref() == Some(&entries) { Ok(()) } else { self.write(&entries) }
    }

    pub(crate) fn strike(&self, folder: &str, names: &[Hash]) -> Result<()> {
        let mut entries = self.read_unless_lost()?.unwrap_or_default();
        let struck = names.iter().filter(|&&name| entries.remove(&(folder.to_owned(), name))).count();
        if struck == 0 { Ok(()) } else { self.write(&entries) }
    }

    pub(crate) fn read(&self) -> Result<Entries> {
        let bytes = std::fs::read(&self.0).context("read", &self.0)?;
        let entry = |line: &str| {
            let (folder, name) = line.split_once(' ')?;
            Some((folder.to_owned(), name.parse().ok()?))
        };
        let entries = String::from_utf8_lossy(&bytes).lines().filter_map(entry).collect();
        let is_sound = text_of(&entries).as_bytes() == bytes;
        is_sound.then_some(entries).ok_or_else(|| Error::damaged(&self.0, "it no longer ends with its hash"))
    }

    fn read_unless_lost(&self) -> Result<Option<Entries>> {
        match self.read() {
            Err(error) if error.is_loss() => Ok(None),
            result => result.map(Some),
        }
    }

    fn write(&self, entries: &Entries) -> Result<()> {
        disk::publish(&self.0, text_of(entries).as_bytes())
    }
}

fn text_of(entries: &Entries) -> String {
    let lines: String = entries.iter().map(|(folder, name)| format!("{folder} {name}\n")).collect();
    format!("{lines}{}\n", Hash::of(lines.as_bytes()))
}

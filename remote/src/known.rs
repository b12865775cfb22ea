//! The key files that an archive has opened, kept in its `sync/` folder so that the passphrase is needed once.
//!
//! The archive is not encrypted, so keeping them there gives away nothing more of it. Nothing that would make the
//! passphrase quicker to guess is kept. A file that is missing or damaged costs only the passphrase.

use std::fs;
use std::path::{Path, PathBuf};

use annals_store::{IoContext, Store, disk};
use serde::{Deserialize, Serialize};

use crate::error::Result;
use crate::folders::folder_for;
use crate::key::KeyFile;
use crate::location::Location;

const FIRST: &str = "key";

#[derive(Serialize, Deserialize)]
struct Entry {
    location: String,
    #[serde(flatten)]
    file: KeyFile,
}

pub(crate) struct Known {
    store: Store,
    location: Location,
    pub files: Vec<KeyFile>,
    /// How many of them are on disk.
    saved: usize,
}

impl Known {
    pub(crate) fn read(store: &Store, location: &Location) -> Self {
        let folder = folder_for(store, location);
        let files: Vec<_> = (0..).map_while(|at| read_entry(&path(&folder, at))).map(|it| it.file).collect();
        Self { store: store.clone(), location: location.clone(), saved: files.len(), files }
    }

    pub(crate) fn find(&self, wrapped: &[u8]) -> Option<&KeyFile> {
        self.files.iter().find(|file| file.wrapped == wrapped)
    }

    pub(crate) fn save(&mut self) -> Result<()> {
        let folder = folder_for(&self.store, &self.location);
        while let Some(file) = self.files.get(self.saved).cloned() {
            let path = path(&folder, self.saved);
            let json = serde_json::to_vec(&Entry { location: self.location.to_string(), file });
            self.store.create()?;
            disk::create_folder(&folder)?;
            disk::publish(&path, &json.map_err(std::io::Error::from).context("write", &path)?)?;
            self.saved += 1;
        }
        Ok(())
    }

    /// Drops all that the archive knows of the remote that was here before.
    pub(crate) fn clear(&mut self) -> Result<()> {
        (self.files, self.saved) = (Vec::new(), 0);
        Ok(disk::remove_durably([folder_for(&self.store, &self.location)])?)
    }
}

/// The remotes that the archive in `store` has opened.
pub fn known_remotes(store: &Store) -> Result<Vec<Location>> {
    let entries = disk::list(&store.sync_folder())?.into_iter().filter_map(|it| read_entry(&path(&it, 0)));
    entries.map(|it| Location::parse(&it.location)).collect()
}

fn path(folder: &Path, at: usize) -> PathBuf {
    if at == 0 { folder.join(FIRST) } else { folder.join(format!("{FIRST}-{at}")) }
}

fn read_entry(path: &Path) -> Option<Entry> {
    serde_json::from_slice(&fs::read(path).ok()?).ok()
}

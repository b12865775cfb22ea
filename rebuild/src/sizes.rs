//! How much room an archive takes.

use std::path::Path;

use annals_store::Store;
use serde::Serialize;

/// Bytes on disk.
#[derive(Debug, Default, Serialize)]
pub struct Sizes {
    pub raw: u64,
    pub log: u64,
    pub derived: u64,
}

impl Sizes {
    pub fn of(store: &Store) -> Self {
        let folders = [store.raw_folder(), store.log_folder(), store.derived_folder()];
        let [raw, log, derived] = folders.map(|folder| size_of(&folder));
        Self { raw, log, derived }
    }
}

/// A writer may remove files meanwhile, so whatever cannot be read counts as nothing.
fn size_of(folder: &Path) -> u64 {
    let files = walkdir::WalkDir::new(folder).into_iter().flatten().filter_map(|entry| entry.metadata().ok());
    files.filter(|metadata| metadata.is_file()).map(|metadata| metadata.len()).sum()
}

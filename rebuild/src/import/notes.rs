//! Keeps the gate's notes on excluded sessions in `raw/`, in one file that is named by its hash.

use std::fs;

use annals_ingest::admit::Notes;
use annals_store::{Hash, IoContext, Store, disk};

use crate::Result;

/// A damaged file is passed over: what it said of a session is then unknown, and so waits.
pub(super) fn read(store: &Store) -> Result<Notes> {
    let mut notes = Notes::default();
    for path in disk::list(&store.excluded_folder())? {
        let bytes = disk::unless_missing(fs::read(&path)).context("read", &path)?.unwrap_or_default();
        if path.ends_with(Hash::of(&bytes).to_string()) {
            notes.merge(serde_json::from_slice(&bytes).unwrap_or_default());
        }
    }
    Ok(notes)
}

pub(super) fn write(store: &Store, notes: &Notes) -> Result<()> {
    let folder = store.excluded_folder();
    let bytes = serde_json::to_vec(notes).map_err(std::io::Error::other).context("write to", &folder)?;
    let path = folder.join(Hash::of(&bytes).to_string());
    disk::create_folder(&folder)?;
    disk::publish(&path, &bytes)?;
    Ok(disk::remove_durably(disk::list(&folder)?.into_iter().filter(|it| *it != path))?)
}

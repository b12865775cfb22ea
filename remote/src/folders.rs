//! What lies where in an archive's `sync/` folder.

use std::path::PathBuf;

use annals_store::{Hash, Result, Store, disk};

use crate::location::Location;

/// Removes the packs that an unfinished sync has fetched, which an erasure would otherwise miss.
pub fn discard_incoming(store: &Store) -> Result<()> {
    disk::remove_durably([incoming_folder(store)])
}

pub(crate) fn incoming_folder(store: &Store) -> PathBuf {
    store.sync_folder().join("incoming")
}

/// An empty file, which says that the remote was not there when it was last looked for.
pub(crate) fn absence_path(store: &Store, location: &Location) -> PathBuf {
    folder_for(store, location).join("absent")
}

/// Where an archive keeps what it knows of a remote.
pub(crate) fn folder_for(store: &Store, location: &Location) -> PathBuf {
    store.sync_folder().join(format!("{:.16}", Hash::of(location.to_string().as_bytes())))
}

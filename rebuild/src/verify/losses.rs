//! The note of the versions that a repair gave up on, so that later checks can tell them from new damage.
//!
//! It is a file in `raw/lost/` with a hash on each line, and is itself named by its hash.

use std::collections::BTreeSet;
use std::path::PathBuf;

use annals_store::{Hash, IoContext, Store, disk};

use super::report::{Area, Problem};
use crate::Result;

pub(super) fn read(store: &Store, problems: &mut Vec<Problem>) -> Result<BTreeSet<Hash>> {
    let mut versions = BTreeSet::new();
    for path in disk::list(&folder(store))? {
        let Some(name) = path.file_name().and_then(|name| name.to_str()?.parse().ok()) else { continue };
        let note = std::fs::read(&path).context("read", &path)?;
        if Hash::of(&note) == name {
            versions.extend(String::from_utf8_lossy(&note).lines().filter_map(|it| it.parse::<Hash>().ok()));
        } else {
            problems.push(Problem::new(Area::Raw, &path, "its bytes no longer have the hash in its name"));
        }
    }
    Ok(versions)
}

/// Makes `versions` the only known losses.
pub(super) fn write(store: &Store, versions: &BTreeSet<Hash>) -> Result<()> {
    let folder = folder(store);
    if versions.is_empty() {
        return Ok(disk::remove(&folder)?);
    }
    let note: String = versions.iter().map(|hash| format!("{hash}\n")).collect();
    let path = folder.join(Hash::of(note.as_bytes()).to_string());
    disk::create_folder(&folder)?;
    disk::publish(&path, note.as_bytes())?;
    Ok(disk::list(&folder)?.iter().filter(|other| **other != path).try_for_each(|it| disk::remove(it))?)
}

fn folder(store: &Store) -> PathBuf {
    store.raw_folder().join("lost")
}

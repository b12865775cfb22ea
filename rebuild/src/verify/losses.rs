//! The note of what a repair gave up on, so that later checks can tell it from new damage.
//!
//! It is a file in `raw/lost/` with a hash on each line, and is itself named by its hash.

use std::collections::BTreeSet;
use std::path::PathBuf;

use annals_store::{Hash, IoContext, Store, disk};

use super::report::{Area, Problem};
use crate::Result;

const PACK: &str = "pack ";

#[derive(Default)]
pub(super) struct Losses {
    pub versions: BTreeSet<Hash>,
    /// Packs of which nothing says what they held.
    pub packs: BTreeSet<Hash>,
}

pub(super) fn read(store: &Store, problems: &mut Vec<Problem>) -> Result<Losses> {
    let mut losses = Losses::default();
    for path in disk::list(&folder(store))? {
        let Some(name) = path.file_name().and_then(|name| name.to_str()?.parse().ok()) else { continue };
        let note = std::fs::read(&path).context("read", &path)?;
        if Hash::of(&note) == name {
            for line in String::from_utf8_lossy(&note).lines() {
                losses.versions.extend(line.parse::<Hash>());
                losses.packs.extend(line.strip_prefix(PACK).and_then(|name| name.parse::<Hash>().ok()));
            }
        } else {
            problems.push(Problem::new(Area::Raw, &path, "its bytes no longer have the hash in its name"));
        }
    }
    Ok(losses)
}

/// Makes these the only known losses.
pub(super) fn write(store: &Store, Losses { versions, packs }: &Losses) -> Result<()> {
    let folder = folder(store);
    if versions.is_empty() && packs.is_empty() {
        return Ok(disk::remove(&folder)?);
    }
    let packs = packs.iter().map(|name| format!("{PACK}{name}\n"));
    let note: String = versions.iter().map(|hash| format!("{hash}\n")).chain(packs).collect();
    let path = folder.join(Hash::of(note.as_bytes()).to_string());
    disk::create_folder(&folder)?;
    disk::publish(&path, note.as_bytes())?;
    Ok(disk::list(&folder)?.iter().filter(|other| **other != path).try_for_each(|it| disk::remove(it))?)
}

fn folder(store: &Store) -> PathBuf {
    store.raw_folder().join("lost")
}

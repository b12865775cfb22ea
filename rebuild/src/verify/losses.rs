//! The note of what a repair gave up on, so that later checks can tell it from new damage.
//!
//! It is a file in `raw/lost/` with a hash on each line, and is itself named by its hash.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use annals_store::{Hash, IoContext, Store, disk, read_what_is_left};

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
    for note in sound_files(&folder(store), problems)? {
        for line in String::from_utf8_lossy(&note).lines() {
            losses.versions.extend(line.parse::<Hash>());
            losses.packs.extend(line.strip_prefix(PACK).and_then(|name| name.parse::<Hash>().ok()));
        }
    }
    Ok(losses)
}

/// The contents of the files in `folder` that have the hash in their name. The others are problems.
pub(super) fn sound_files(folder: &Path, problems: &mut Vec<Problem>) -> Result<Vec<Vec<u8>>> {
    let mut sound = Vec::new();
    for path in disk::list(folder)? {
        let Some(name) = path.file_name().and_then(|name| name.to_str()?.parse().ok()) else { continue };
        match read_what_is_left(&path).context("read", &path)? {
            bytes if Hash::of(&bytes) == name => sound.push(bytes),
            _ => {
                problems.push(Problem::new(Area::Raw, &path, "its bytes no longer have the hash in its name"))
            }
        }
    }
    Ok(sound)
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

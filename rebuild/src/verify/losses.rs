//! The note of what a repair gave up on, so that later checks can tell it from new damage.
//!
//! It is a file in `raw/lost/` with a hash on each line, and is itself named by its hash. A sync may add others.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use annals_model::hash::Item;
use annals_store::{Hash, IoContext, Store, disk, read_what_is_left};

use super::report::{Area, Problem};
use crate::Result;

const PACK: &str = "pack ";
const CHUNK: &str = "chunk ";
const NOTE: &str = "note ";

#[derive(Default)]
pub(super) struct Losses {
    pub versions: BTreeSet<Hash>,
    /// Packs of which nothing says what they held.
    pub packs: BTreeSet<Hash>,
    /// Chunks that another machine had lost before it sent their captures.
    pub chunks: BTreeSet<Item>,
    /// Earlier notes that were damaged, so that nothing says what they had given up on.
    pub notes: BTreeSet<Hash>,
}

pub(super) fn read(store: &Store, problems: &mut Vec<Problem>) -> Result<Losses> {
    let notes = BTreeSet::from_iter(disk::list(&folder(store))?.iter().filter_map(|path| name_of(path)));
    let (mut losses, sound) = (Losses { notes, ..Losses::default() }, sound_files(&folder(store), problems)?);
    for note in &sound {
        for line in String::from_utf8_lossy(note).lines() {
            losses.versions.extend(line.parse::<Hash>());
            losses.packs.extend(line.strip_prefix(PACK).and_then(|name| name.parse::<Hash>().ok()));
            losses.chunks.extend(line.strip_prefix(CHUNK).and_then(|name| name.parse::<Item>().ok()));
            losses.notes.extend(line.strip_prefix(NOTE).and_then(|name| name.parse::<Hash>().ok()));
        }
    }
    sound.iter().for_each(|note| _ = losses.notes.remove(&Hash::of(note)));
    Ok(losses)
}

/// The problem of a note that was damaged.
pub(super) fn unreadable_note(store: &Store, name: Hash) -> Problem {
    let reason = "this note of an earlier loss was damaged, so something may be missing that nothing names";
    Problem::new(Area::Raw, &folder(store).join(name.to_string()), reason)
}

/// The contents of the files in `folder` that have the hash in their name. The others are problems.
pub(super) fn sound_files(folder: &Path, problems: &mut Vec<Problem>) -> Result<Vec<Vec<u8>>> {
    let mut sound = Vec::new();
    for path in disk::list(folder)? {
        let Some(name) = name_of(&path) else { continue };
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
pub(super) fn write(store: &Store, losses: &Losses) -> Result<()> {
    let folder = folder(store);
    let Some(path) = add(store, losses)? else { return Ok(disk::remove(&folder)?) };
    Ok(disk::list(&folder)?.iter().filter(|other| **other != path).try_for_each(|it| disk::remove(it))?)
}

/// Notes that `chunks` were lost before their captures came here. The caller holds the writer's lock.
pub(crate) fn note_lost_elsewhere(store: &Store, chunks: BTreeSet<Item>) -> Result<()> {
    add(store, &Losses { chunks, ..Losses::default() }).map(drop)
}

/// Writes one more note, unless it would be empty.
fn add(store: &Store, Losses { versions, packs, chunks, notes }: &Losses) -> Result<Option<PathBuf>> {
    let note: String = (versions.iter().map(|hash| format!("{hash}\n")))
        .chain(packs.iter().map(|name| format!("{PACK}{name}\n")))
        .chain(chunks.iter().map(|name| format!("{CHUNK}{name}\n")))
        .chain(notes.iter().map(|name| format!("{NOTE}{name}\n")))
        .collect();
    if note.is_empty() {
        return Ok(None);
    }
    let path = folder(store).join(Hash::of(note.as_bytes()).to_string());
    disk::create_folder(&folder(store))?;
    disk::publish(&path, note.as_bytes())?;
    Ok(Some(path))
}

fn name_of(path: &Path) -> Option<Hash> {
    path.file_name()?.to_str()?.parse().ok()
}

fn folder(store: &Store) -> PathBuf {
    store.raw_folder().join("lost")
}

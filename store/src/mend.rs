//! Gives each pack its parity and each note its spare, and writes again whichever of the two is damaged.

use std::fs::{self, File};
use std::io;
use std::path::PathBuf;

use crate::notes::Topic;
use crate::recovery::{Recovered, recover};
use crate::{Hash, IoContext, Result, Store, disk, pack, parity};

/// What [`mend`] had to write.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mended {
    Nothing,
    Pack,
    Parity,
}

/// Leaves the pack called `name` sound and with sound parity, or fails. The caller holds the writer's lock.
pub fn mend(store: &Store, name: Hash) -> Result<Mended> {
    let (bytes, mended) = match recover(store, name)? {
        // What read well only at the second try lies on a failing sector.
        Recovered::Sound(bytes) if is_pack_sound(store, name).is_ok() => (bytes, Mended::Nothing),
        Recovered::Sound(bytes) | Recovered::FromParity(bytes) => {
            disk::create_folder(&store.packs_folder())?;
            disk::publish(&store.pack_path(name), &bytes)?;
            (bytes, Mended::Pack)
        }
    };
    if is_parity_sound(store, name).unwrap_or(false) {
        return Ok(mended);
    }
    write_parity(store, name, bytes)?;
    Ok(if mended == Mended::Nothing { Mended::Parity } else { mended })
}

/// Writes the parity of a pack that has none. The caller holds the writer's lock.
pub fn protect(store: &Store, name: Hash) -> Result<()> {
    let (Recovered::Sound(bytes) | Recovered::FromParity(bytes)) = recover(store, name)?;
    write_parity(store, name, bytes)
}

/// Mends the roll and every note that can still be read, and returns the files that were damaged or missing.
/// The caller holds the writer's lock.
pub fn mend_notes(store: &Store) -> Result<Vec<PathBuf>> {
    let mut mended = Vec::new();
    match store.check_roll() {
        Err(error) if error.is_loss() => {
            store.enrol_packs(&store.pack_names()?)?;
            mended.push(store.roll_path());
        }
        result => result?,
    }
    for notebook in Topic::ALL.map(|topic| topic.of(store)) {
        for note in notebook.read()? {
            if let Some(bytes) = note.bytes {
                notebook.add(&bytes)?;
                mended.extend(note.harmed);
            }
        }
    }
    Ok(mended)
}

pub fn is_pack_sound(store: &Store, name: Hash) -> Result<bool> {
    let path = store.pack_path(name);
    let hash = File::open(&path).and_then(|file| Ok(blake3::Hasher::new().update_reader(file)?.finalize()));
    Ok(Hash::from(hash.context("read", &path)?) == name)
}

pub fn is_parity_sound(store: &Store, name: Hash) -> Result<bool> {
    let path = store.parity_path(name);
    Ok(parity::is_sound(name, &fs::read(&path).context("read", &path)?))
}

fn write_parity(store: &Store, name: Hash, bytes: Vec<u8>) -> Result<()> {
    let (path, ending) =
        (store.parity_path(name), pack::ending_size(&bytes).filter(|&size| size <= bytes.len()));
    let parity =
        parity::encode(name, bytes, ending.unwrap_or(0)).map_err(io::Error::other).context("write", &path)?;
    disk::create_folder(&store.parity_folder())?;
    disk::publish(&path, &parity)
}

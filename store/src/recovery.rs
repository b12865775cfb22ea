//! Reads a pack whole, in spite of damage that its parity makes up for.

use std::fs::{self, File};
use std::io;
use std::path::Path;

use crate::error::is_bad_sector;
use crate::{Error, Harm, Hash, IoContext, Result, Store, disk, parity};

const SECTOR: u64 = 4096;

/// The bytes that the pack called `name` was written with. Damage is reported to the store's listener.
pub fn read_pack(store: &Store, name: Hash) -> Result<Vec<u8>> {
    match recover(store, name) {
        Ok(Recovered::Sound(bytes)) => Ok(bytes),
        Ok(Recovered::FromParity(bytes)) => {
            store.report(name, Harm::Mendable);
            Ok(bytes)
        }
        Err(error) => {
            if matches!(error, Error::Damaged { .. }) {
                store.report(name, Harm::Lasting);
            }
            Err(error)
        }
    }
}

pub(crate) enum Recovered {
    Sound(Vec<u8>),
    FromParity(Vec<u8>),
}

pub(crate) fn recover(store: &Store, name: Hash) -> Result<Recovered> {
    let (path, parity_path) = (store.pack_path(name), store.parity_path(name));
    let left = match read_what_is_left(&path) {
        Ok(bytes) if Hash::of(&bytes) == name => return Ok(Recovered::Sound(bytes)),
        // A pack that was folded away lost its parity first, so one that still has it is lost.
        Err(error) if error.kind() == io::ErrorKind::NotFound && parity_path.exists() => None,
        left => Some(left.context("read", &path)?),
    };
    let parity = disk::unless_missing(read_what_is_left(&parity_path)).context("read", &parity_path)?;
    let cause =
        if left.is_some() { "its bytes no longer have the hash in its name" } else { "it is missing" };
    let bytes = parity.and_then(|parity| parity::decode(name, &left.unwrap_or_default(), &parity));
    bytes.map(Recovered::FromParity).ok_or_else(|| Error::damaged(&path, cause))
}

/// A file's bytes, with zeros for the sectors that the disk cannot give.
pub fn read_what_is_left(path: &Path) -> io::Result<Vec<u8>> {
    match fs::read(path) {
        Err(error) if is_bad_sector(&error) => {}
        result => return result,
    }
    let (file, mut bytes) = (File::open(path)?, Vec::new());
    let size = file.metadata()?.len();
    for start in (0..size).step_by(SECTOR as usize) {
        match disk::read_at(&file, start, SECTOR) {
            Err(error) if is_bad_sector(&error) => bytes.resize(size.min(start + SECTOR) as usize, 0),
            sector => bytes.extend(sector?),
        }
    }
    Ok(bytes)
}

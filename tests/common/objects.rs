//! Opens a remote's objects without annals.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::Value;

/// The key that an archive remembers.
pub(crate) fn key_in(archive: &Path) -> age::pq::Identity {
    let folders = annals_store::disk::list(&archive.join("sync")).unwrap();
    let known = folders.iter().find_map(|folder| fs::read(folder.join("key")).ok()).unwrap();
    let known: Value = serde_json::from_slice(&known).unwrap();
    known["key"].as_str().unwrap().lines().last().unwrap().parse().unwrap()
}

pub(crate) fn objects(remote: &Path) -> Vec<PathBuf> {
    let paths = annals_store::disk::list(&remote.join("objects")).unwrap().into_iter();
    paths.filter(|path| !annals_store::disk::is_unfinished(path)).collect()
}

/// All that the objects of a folder hold, decrypted and decompressed.
pub(crate) fn plain(remote: &Path, key: &age::pq::Identity) -> Vec<u8> {
    let read = |path: PathBuf| {
        let object = fs::read(path).unwrap();
        let (rest, size) = object.split_last_chunk().unwrap();
        let (pack, label) = rest.split_at(rest.len() - u32::from_le_bytes(*size) as usize);
        [pack, label].map(|it| zstd::decode_all(&age::decrypt(key, it).unwrap()[..]).unwrap()).concat()
    };
    objects(remote).into_iter().flat_map(read).collect()
}

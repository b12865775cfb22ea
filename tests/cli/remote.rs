//! What the sync tests share: a passphrase, and a reader of remotes written from `docs/sync.md`.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use annals_rebuild::Archive;
use annals_remote::{Access, Create, Location, Remote, Unlock};
use serde_json::Value;

use crate::home::Home;

pub(crate) const PASSPHRASE: &str = "correct horse battery";

/// The key that `home` remembers.
pub(crate) fn key_of(home: &Home) -> age::pq::Identity {
    let folders = annals_store::disk::list(&home.archive().join("sync")).unwrap();
    let known = folders.iter().find_map(|folder| fs::read(folder.join("key")).ok()).unwrap();
    let known: Value = serde_json::from_slice(&known).unwrap();
    known["key"].as_str().unwrap().lines().last().unwrap().parse().unwrap()
}

pub(crate) fn objects(remote: &Path) -> Vec<PathBuf> {
    let paths = annals_store::disk::list(&remote.join("objects")).unwrap().into_iter();
    paths.filter(|path| !annals_store::disk::is_unfinished(path)).collect()
}

/// All that the objects of a folder hold, decrypted and decompressed.
pub(crate) fn plain_text(remote: &Path, key: &age::pq::Identity) -> String {
    let read = |path: PathBuf| {
        let object = fs::read(path).unwrap();
        let (rest, size) = object.split_last_chunk().unwrap();
        let (pack, label) = rest.split_at(rest.len() - u32::from_le_bytes(*size) as usize);
        [pack, label].map(|it| zstd::decode_all(&age::decrypt(key, it).unwrap()[..]).unwrap()).concat()
    };
    String::from_utf8_lossy(&objects(remote).into_iter().flat_map(read).collect::<Vec<_>>()).into_owned()
}

/// Every file below `folder`, with its bytes.
pub(crate) fn files(folder: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let paths = walkdir::WalkDir::new(folder).into_iter().flatten().map(walkdir::DirEntry::into_path);
    paths.filter_map(|path| Some((path.clone(), fs::read(path).ok()?))).collect()
}

/// Whether a sync's report says that nothing moved.
pub(crate) fn is_quiet(report: &Value) -> bool {
    ["objects_sent", "objects_received", "objects_deleted", "captures_stranded"]
        .iter()
        .all(|it| report[it] == 0)
}

/// Gives `to` the keys that `from` remembers, which saves the time that a passphrase takes.
pub(crate) fn copy_keys(from: &Home, to: &Home) {
    for (path, bytes) in files(&from.archive().join("sync")) {
        if path.file_name().unwrap().to_string_lossy().starts_with("key") {
            let target = to.archive().join(path.strip_prefix(from.archive()).unwrap());
            fs::create_dir_all(target.parent().unwrap()).unwrap();
            fs::write(target, bytes).unwrap();
        }
    }
}

/// The archive of `home`, and a remote whose key it has.
pub(crate) fn open(home: &Home, remote: &Path) -> (Archive, Remote) {
    let archive = Archive::open(&home.archive()).unwrap();
    let unlock =
        Unlock { access: Access::default(), passphrase: None, ask: &|_| Ok(None), create: Create::Never };
    let remote = archive.open_remote(&Location::Folder(remote.to_owned()), &unlock).unwrap();
    (archive, remote)
}

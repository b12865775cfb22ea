//! What a remote's files are called, and which of them are copies of one another.

use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard, PoisonError};

use annals_model::hash::Item;
use annals_store::Hash;
use bytes::Bytes;

use crate::access::Access;
use crate::backend::{Backend, Listed, marks_a_conflict};
use crate::bucket::Bucket;
use crate::directory::Directory;
use crate::error::Result;
use crate::location::Location;

pub(crate) const HEAD: &str = "head";
/// The only key file that format 1 knew.
pub(crate) const KEY: &str = "key";
const KEYS: &str = "keys";
const PACKS: &str = "objects";
const AGE_START: &[u8] = b"age-encryption.org/";

/// The names and sizes of the objects that hold packs.
pub(crate) type Listing = BTreeMap<Hash, u64>;

pub(crate) struct Objects {
    pub location: Location,
    pub files: Box<dyn Backend>,
    /// Where each object lay at the last listing. A conflict leaves it in several places.
    paths: Mutex<BTreeMap<Hash, Vec<Listed>>>,
}

impl Objects {
    pub(crate) fn open(location: &Location, access: &Access) -> Result<Self> {
        let files: Box<dyn Backend> = match location {
            Location::Folder(folder) => Box::new(Directory::open(folder)?),
            Location::Bucket { .. } => Box::new(Bucket::open(location, access)?),
        };
        Ok(Self { location: location.clone(), files, paths: Mutex::default() })
    }

    /// Files with other names, such as a file manager leaves, are no concern of ours.
    pub(crate) fn list(&self) -> Result<Listing> {
        let (mut listing, mut paths) = (Listing::new(), BTreeMap::<_, Vec<_>>::new());
        for file in self.files.list(PACKS)? {
            if let Some(name) = name_in(&file.path) {
                listing.entry(name).or_insert(file.size);
                paths.entry(name).or_default().push(file);
            }
        }
        *self.paths() = paths;
        Ok(listing)
    }

    pub(crate) fn path_of(&self, name: Hash) -> String {
        self.paths()
            .get(&name)
            .and_then(|it| it.first())
            .map_or_else(|| proper_path(name), |it| it.path.clone())
    }

    pub(crate) fn stamp_of(&self, name: Hash) -> Option<Item> {
        Some(self.paths().get(&name)?.first()?.stamp)
    }

    pub(crate) fn put(&self, name: Hash, parts: Vec<Bytes>) -> Result<()> {
        self.files.put(&proper_path(name), parts)
    }

    /// Deletes these objects with all their copies.
    pub(crate) fn delete(&self, names: &[Hash]) -> Result<()> {
        let paths = |&name: &Hash| match self.paths().remove(&name) {
            Some(copies) => copies.into_iter().map(|it| it.path).collect(),
            None => vec![proper_path(name)],
        };
        self.files.delete(&Vec::from_iter(names.iter().flat_map(paths)))
    }

    pub(crate) fn flush(&self) -> Result<()> {
        self.files.flush(&[KEYS, PACKS])
    }

    /// Clears away what killed writes and conflicts over the head have left.
    pub(crate) fn tidy(&self) -> Result<()> {
        for copy in self.files.copies_of(HEAD)? {
            if self.files.get(&copy)?.is_some_and(|bytes| bytes.starts_with(AGE_START)) {
                self.files.delete(&[copy])?;
            }
        }
        self.files.clear_abandoned(PACKS)
    }

    /// The distinct contents of all files that may hold a key.
    pub(crate) fn key_files(&self) -> Result<Vec<Bytes>> {
        let mut files = Vec::new();
        let kept = self.files.list(KEYS)?.into_iter().map(|it| it.path).filter(|it| name_in(it).is_some());
        for path in [KEY.to_owned()].into_iter().chain(kept).chain(self.files.copies_of(KEY)?) {
            let is_key = |it: &Bytes| !files.contains(it) && (path == KEY || it.starts_with(AGE_START));
            let file = self.files.get(&path)?.filter(is_key);
            files.extend(file);
        }
        Ok(files)
    }

    /// Puts these key files under their hashes, where no other can take their places.
    pub(crate) fn keep_key_files<'a>(&self, files: impl IntoIterator<Item = &'a [u8]>) -> Result<()> {
        for bytes in files {
            let path = format!("{KEYS}/{}", Hash::of(bytes));
            if self.files.get(&path)?.as_deref() != Some(bytes) {
                self.files.put(&path, vec![Bytes::copy_from_slice(bytes)])?;
            }
        }
        Ok(())
    }

    fn paths(&self) -> MutexGuard<'_, BTreeMap<Hash, Vec<Listed>>> {
        self.paths.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn proper_path(name: Hash) -> String {
    format!("{PACKS}/{name}")
}

/// The hash that a file is named by, or was before a conflict.
fn name_in(path: &str) -> Option<Hash> {
    let (name, ending) = path.split_once('/')?.1.split_at_checked(2 * size_of::<Hash>())?;
    name.parse()
        .ok()
        .filter(|it: &Hash| it.to_string() == name && (ending.is_empty() || marks_a_conflict(ending)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_conflicted_copy_is_its_object_and_an_unfinished_download_is_not() {
        let name = Hash::of(b"pack");
        let named = |ending| name_in(&format!("objects/{name}{ending}"));
        let copies = [
            " (Ann's conflicted copy 2026-01-05)",
            ".sync-conflict-20260105-101010-ABCDEFG",
            " 2",
            "-LAPTOP",
        ];
        assert_eq!(copies.map(named), [Some(name); 4]);
        assert_eq!(["#1", ".a1b2c3d4.partial", ".!sync", "0"].map(named), [None; 4]);
    }
}

//! The small files in `raw/` that nothing could make again. Each is named by its hash, and kept twice.
//!
//! Like a pack's parity, the spare is written after its note and removed before it.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use crate::{Hash, IoContext, Result, Store, disk, read_what_is_left};

const SPARES: &str = "spare";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Topic {
    /// What a repair gave up on.
    Lost,
    /// What must be remembered of the sessions in excluded projects.
    Excluded,
}

pub struct Note {
    pub name: Hash,
    /// `None` if neither the note nor its spare is sound.
    pub bytes: Option<Vec<u8>>,
    /// The file that is damaged or missing: its own, or else its spare. To have no spare yet is no harm.
    pub harmed: Option<PathBuf>,
}

/// The notes on one topic. Whoever changes them holds the writer's lock.
pub struct Notebook<'a> {
    store: &'a Store,
    folder: &'static str,
}

impl Topic {
    pub const ALL: [Self; 2] = [Self::Lost, Self::Excluded];

    pub fn of(self, store: &Store) -> Notebook<'_> {
        let folder = match self {
            Self::Lost => "lost",
            Self::Excluded => "excluded",
        };
        Notebook { store, folder }
    }
}

impl Notebook<'_> {
    /// Every note that the archive should have.
    pub fn read(&self) -> Result<Vec<Note>> {
        let mut names = BTreeSet::from_iter(self.store.roll().names(self.folder)?);
        for folder in self.folders() {
            names.extend(disk::list_hashes(&folder, "")?);
        }
        let read = |name| {
            let [own, spare] = self.paths(name);
            let (bytes, spare_bytes) = (read_if_sound(&own, name)?, read_if_sound(&spare, name)?);
            let harmed = match bytes {
                Some(_) => (spare_bytes.is_none() && spare.exists()).then_some(spare),
                None => Some(own),
            };
            Ok(Note { name, bytes: bytes.or(spare_bytes), harmed })
        };
        names.into_iter().map(read).collect()
    }

    /// Leaves a sound note of these bytes, with its spare and on the roll, and returns its name.
    pub fn add(&self, bytes: &[u8]) -> Result<Hash> {
        let name = Hash::of(bytes);
        for (folder, path) in self.folders().iter().zip(self.paths(name)) {
            if read_if_sound(&path, name)?.is_none() {
                disk::create_folder(folder)?;
                disk::publish(&path, bytes)?;
            }
        }
        self.store.roll().enrol(self.folder, &[name]).map(|()| name)
    }

    pub fn remove(&self, names: &[Hash]) -> Result<()> {
        self.store.roll().strike(self.folder, names)?;
        for folder in self.folders().iter().rev() {
            disk::remove_durably(names.iter().map(|name| folder.join(name.to_string())))?;
            disk::remove_unfinished(folder)?;
        }
        Ok(())
    }

    pub fn path(&self, name: Hash) -> PathBuf {
        let [own, _] = self.paths(name);
        own
    }

    fn paths(&self, name: Hash) -> [PathBuf; 2] {
        self.folders().map(|folder| folder.join(name.to_string()))
    }

    fn folders(&self) -> [PathBuf; 2] {
        let raw = self.store.raw_folder();
        [raw.join(self.folder), raw.join(SPARES).join(self.folder)]
    }
}

fn read_if_sound(path: &Path, name: Hash) -> Result<Option<Vec<u8>>> {
    let bytes = disk::unless_missing(read_what_is_left(path)).context("read", path)?;
    Ok(bytes.filter(|bytes| Hash::of(bytes) == name))
}

//! The views: typed rows in one fjall keyspace, each kind under its own first byte.
//!
//! Changes gather in memory and are written together with the mark of how much of the log they reflect.

pub mod charges;
mod database;
pub mod editions;
pub mod layout;
pub mod lookup;
pub mod marks;
pub(crate) mod members;
pub mod rows;
pub mod shards;
pub mod snapshot;
pub mod spend;
pub(crate) mod ties;
mod turn;
pub mod vectors;
pub mod work;

use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::time::Duration;

use annals_store::{FileKey, Store};
use serde::Serialize;
use serde::de::DeserializeOwned;

pub(crate) use self::database::Compaction;
use self::database::{Changes, Database};
use self::rows::{Mark, ONLY};
use self::turn::Pin;
pub(crate) use self::turn::Turn;
use crate::{Error, Result};

/// A kind of row.
pub trait Row: Serialize + DeserializeOwned {
    const TAG: u8;
}

/// A folder of views and their search index: the one in use, or the one being built to replace it.
#[derive(Clone, Debug)]
pub struct Derived(pub PathBuf);

impl Derived {
    pub fn current(store: &Store) -> Self {
        Self(store.derived_folder().join("current"))
    }

    pub fn next(store: &Store) -> Self {
        Self(store.derived_folder().join("next"))
    }

    pub fn old(store: &Store) -> Self {
        Self(store.derived_folder().join("old"))
    }

    pub fn views(&self) -> PathBuf {
        self.0.join("views")
    }

    pub fn index(&self) -> PathBuf {
        self.0.join("search")
    }

    pub fn vectors(&self) -> PathBuf {
        self.0.join("meaning")
    }
}

pub struct Views {
    folder: PathBuf,
    /// Opened at the first read, and as of that moment.
    database: OnceLock<Database>,
    _pin: Option<Pin>,
    pending: Changes,
    pending_size: usize,
}

impl Views {
    /// The views in use. Commits go on while they live, but a rebuild or an erasure waits to replace them.
    pub(crate) fn pinned(store: &Store) -> Result<Self> {
        Ok(Self { _pin: Some(Pin::take(store)?), ..Self::current(store) })
    }

    /// The views in use, for the holder of the writer's lock, or for one who reads nothing else in `derived/`.
    pub(crate) fn current(store: &Store) -> Self {
        Self::new(Derived::current(store).views(), OnceLock::new())
    }

    /// Like [`Self::current`], unless a commit under way takes longer than `patience`.
    pub(crate) fn within(store: &Store, patience: Duration) -> Result<Self> {
        let folder = Derived::current(store).views();
        Database::open_within(&folder, patience).map(|database| Self::new(folder, database.into()))
    }

    /// Views with no rows, to be written to `derived`.
    pub fn empty(derived: &Derived) -> Self {
        Self::new(derived.views(), Database::empty(&derived.views()).into())
    }

    fn new(folder: PathBuf, database: OnceLock<Database>) -> Self {
        Self { folder, database, _pin: None, pending: Changes::new(), pending_size: 0 }
    }

    fn database(&self) -> Result<&Database> {
        match self.database.get() {
            Some(database) => Ok(database),
            None => Database::open(&self.folder).map(|database| self.database.get_or_init(|| database)),
        }
    }

    /// The [`VIEWS_VERSION`](rows::VIEWS_VERSION) that made them, with which every version's mark starts.
    pub(crate) fn version(&self) -> Result<Option<u32>> {
        self.database()?.get(&tagged::<Mark>(&ONLY), |row| self.decode(row))?.transpose()
    }

    /// Checks every byte of their files.
    pub fn verify(&self) -> Result<()> {
        self.database()?.verify()
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// Where an import remembers a client's database. It goes with the views, so erasure leaves none.
    pub(crate) fn memo_of(&self, database: FileKey) -> PathBuf {
        self.folder().with_file_name("memos").join(database.to_string())
    }

    pub fn get<R: Row>(&self, key: impl AsRef<[u8]>) -> Result<Option<R>> {
        let key = tagged::<R>(key.as_ref());
        match self.pending.get(&key) {
            Some(row) => row.as_deref().map(|row| self.decode(row)).transpose(),
            None => self.database()?.get(&key, |row| self.decode(row))?.transpose(),
        }
    }

    /// A row that another row names.
    pub fn require<R: Row>(&self, key: impl AsRef<[u8]>) -> Result<R> {
        self.get(key)?.ok_or_else(|| Error::derived(self.folder(), "a row is missing"))
    }

    /// Calls `each` with the key and bytes of the rows whose keys start with `prefix`, in key order, until it
    /// breaks. Rows that are not yet written come last.
    pub fn scan_bytes<R: Row>(
        &self,
        prefix: &[u8],
        mut each: impl FnMut(&[u8], &[u8]) -> Result<ControlFlow<()>>,
    ) -> Result<()> {
        let prefix = tagged::<R>(prefix);
        let written = self.database()?.scan(&prefix, |key, row| {
            if self.pending.contains_key(key) { Ok(ControlFlow::Continue(())) } else { each(&key[1..], row) }
        })?;
        if written.is_break() {
            return Ok(());
        }
        for (key, row) in self.pending.range(prefix.clone()..).take_while(|(key, _)| key.starts_with(&prefix))
        {
            if let Some(row) = row
                && each(&key[1..], row)?.is_break()
            {
                break;
            }
        }
        Ok(())
    }

    /// Calls `each` with every row whose key starts with `prefix`.
    pub fn scan<R: Row>(&self, prefix: &[u8], mut each: impl FnMut(R)) -> Result<()> {
        self.scan_bytes::<R>(prefix, |_, row| self.decode(row).map(&mut each).map(ControlFlow::Continue))
    }

    pub fn all<R: Row>(&self, prefix: &[u8]) -> Result<Vec<R>> {
        let mut rows = Vec::new();
        self.scan(prefix, |row| rows.push(row)).map(|()| rows)
    }

    pub fn decode<'a, T: serde::Deserialize<'a>>(&self, row: &'a [u8]) -> Result<T> {
        postcard::from_bytes(row).map_err(|error| Error::derived(self.folder(), error))
    }

    pub fn put<R: Row>(&mut self, key: impl AsRef<[u8]>, row: &R) -> Result<()> {
        let row = postcard::to_stdvec(row).map_err(|error| Error::derived(self.folder(), error))?;
        self.set::<R>(key.as_ref(), Some(row));
        Ok(())
    }

    pub fn remove<R: Row>(&mut self, key: impl AsRef<[u8]>) {
        self.set::<R>(key.as_ref(), None);
    }

    pub fn set_or_remove<R: Row>(&mut self, key: impl AsRef<[u8]>, row: Option<R>) -> Result<()> {
        match row {
            Some(row) => self.put(key, &row)?,
            None if self.get::<R>(&key)?.is_some() => self.remove::<R>(key),
            None => {}
        }
        Ok(())
    }

    /// Changes a row, which starts as its default.
    pub fn edit<R: Row + Default, T>(
        &mut self,
        key: impl AsRef<[u8]>,
        edit: impl FnOnce(&mut R) -> T,
    ) -> Result<T> {
        let mut row = self.get(&key)?.unwrap_or_default();
        let result = edit(&mut row);
        self.put(key, &row).map(|()| result)
    }

    /// About how much memory the unwritten changes take.
    pub fn pending_size(&self) -> usize {
        self.pending_size
    }

    /// Writes the changes.
    pub(crate) fn commit(&mut self, compaction: Compaction) -> Result<()> {
        self.digest_changes()?;
        let mut database = self.database.take().map_or_else(|| Database::open(&self.folder), Ok)?;
        let written = database.write(std::mem::take(&mut self.pending), compaction);
        (self.database, self.pending_size) = (database.into(), 0);
        written
    }

    fn set<R: Row>(&mut self, key: &[u8], row: Option<Vec<u8>>) {
        let size = |row: &Option<Vec<u8>>| row.as_ref().map_or(0, Vec::capacity) + 128;
        self.pending_size += size(&row);
        self.pending_size -= self.pending.insert(tagged::<R>(key), row).as_ref().map_or(0, size);
    }
}

fn tagged<R: Row>(key: &[u8]) -> Vec<u8> {
    [&[R::TAG], key].concat()
}

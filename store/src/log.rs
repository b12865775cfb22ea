//! The log's framing: checksummed records in one file that only grows.
//!
//! A record is its payload's length and CRC-32, both in four little-endian bytes, then the payload: a zstd
//! frame. Compaction and erasure write the next *generation*, a new file, and then remove the old one.

use std::fs::File;
use std::io::{BufReader, Read, Seek, SeekFrom, Write};
use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};

use serde::{Deserialize, Serialize};

use crate::{Error, IoContext, Result, Store, disk, pack};

const HEADER: u32 = 8;
const EXTENSION: &str = "log";

/// Where a record lies in its generation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Position {
    pub offset: u64,
    /// With the header.
    pub length: u32,
}

impl Position {
    pub fn end(&self) -> u64 {
        self.offset + u64::from(self.length)
    }
}

/// A record as it is on disk. Making and opening one is the costly part, and can be done in parallel.
pub struct Sealed(Vec<u8>);

impl Sealed {
    pub fn new(bytes: &[u8]) -> std::io::Result<Self> {
        let payload = pack::compress(bytes, 3)?;
        let header = [payload.len() as u32, crc32fast::hash(&payload)].map(u32::to_le_bytes);
        Ok(Self([header.as_flattened(), &payload].concat()))
    }

    pub fn is_sound(&self) -> bool {
        self.0.split_first_chunk::<{ HEADER as usize }>().is_some_and(|(header, payload)| {
            header == [payload.len() as u32, crc32fast::hash(payload)].map(u32::to_le_bytes).as_flattened()
        })
    }

    /// The record's bytes, unless it is damaged.
    pub fn open(&self) -> Option<Vec<u8>> {
        self.is_sound().then(|| pack::decompress(&self.0[HEADER as usize..]).ok())?
    }
}

/// One generation of the log.
pub struct Log {
    generation: u64,
    path: PathBuf,
    file: Mutex<File>,
}

impl Log {
    /// The generations on disk, oldest first.
    pub fn generations(store: &Store) -> Result<Vec<u64>> {
        let number = |path: PathBuf| {
            path.file_name()?.to_str()?.strip_suffix(EXTENSION)?.strip_suffix('.')?.parse().ok()
        };
        Ok(disk::list(&store.log_folder())?.into_iter().filter_map(number).collect())
    }

    pub fn path(store: &Store, generation: u64) -> PathBuf {
        store.log_folder().join(format!("{generation:010}.{EXTENSION}"))
    }

    pub fn open(store: &Store, generation: u64) -> Result<Self> {
        let path = Self::path(store, generation);
        match disk::unless_missing(File::open(&path)).context("open", &path)? {
            Some(file) => Ok(Self { generation, path, file: file.into() }),
            None => Err(Error::DamagedLog { path, offset: 0 }),
        }
    }

    /// Opens or creates a generation for appending. The caller holds the writer's lock.
    pub fn open_for_writing(store: &Store, generation: u64) -> Result<Self> {
        let path = Self::path(store, generation);
        let is_new = !path.exists();
        disk::create_folder(&store.log_folder())?;
        let file = disk::open_unshared(&path)?;
        if is_new {
            disk::sync_folder(&store.log_folder())?;
        }
        Ok(Self { generation, path, file: file.into() })
    }

    pub fn generation(&self) -> u64 {
        self.generation
    }

    pub fn size(&self) -> Result<u64> {
        self.with_file("read", |file| Ok(file.metadata()?.len()))
    }

    pub fn sealed(&self, at: Position) -> Result<Sealed> {
        self.with_file("read", |file| disk::read_at(file, at.offset, at.length.into())).map(Sealed)
    }

    pub fn read(&self, at: Position) -> Result<Vec<u8>> {
        self.sealed(at)?.open().ok_or_else(|| self.damaged(at.offset))
    }

    pub fn damaged(&self, offset: u64) -> Error {
        Error::DamagedLog { path: self.path.clone(), offset }
    }

    /// The records from offset `from` on, unchecked. The last is cut short if the file ends inside it.
    pub fn scan(&self, from: u64) -> Result<impl Iterator<Item = Result<(Position, Sealed)>> + use<>> {
        let path = self.path.clone();
        let mut file = BufReader::new(File::open(&path).context("open", &path)?);
        let mut offset = file.seek(SeekFrom::Start(from)).context("read", &path)?;
        let mut next = move || {
            let mut record = Vec::new();
            file.by_ref().take(HEADER.into()).read_to_end(&mut record)?;
            let length = record.first_chunk().map_or(0, |length| u32::from_le_bytes(*length));
            file.by_ref().take(length.into()).read_to_end(&mut record)?;
            let at = Position { offset, length: record.len() as u32 };
            offset = at.end();
            Ok((!record.is_empty()).then_some((at, Sealed(record))))
        };
        Ok(std::iter::from_fn(move || next().context("read", &path).transpose()))
    }

    /// Appends a record, which is durable after the next [`Self::sync`].
    pub fn append(&self, Sealed(record): &Sealed) -> Result<Position> {
        self.with_file("write", |file| {
            let offset = file.seek(SeekFrom::End(0))?;
            file.write_all(record).map(|()| Position { offset, length: record.len() as u32 })
        })
    }

    /// Cuts off an end that a crash left unfinished.
    pub fn truncate(&self, size: u64) -> Result<()> {
        self.with_file("write", |file| file.set_len(size))
    }

    pub fn sync(&self) -> Result<()> {
        self.with_file("sync", |file| file.sync_data().or_else(|error| disk::sync_plainly(file, error)))
    }

    fn with_file<T>(
        &self,
        action: &'static str,
        work: impl FnOnce(&mut File) -> std::io::Result<T>,
    ) -> Result<T> {
        work(&mut self.file.lock().unwrap_or_else(PoisonError::into_inner)).context(action, &self.path)
    }
}

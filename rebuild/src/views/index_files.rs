//! Checks each byte of the search index as tantivy reads it.
//!
//! tantivy reads its files on trust: damage makes it panic or quote wrong text, and a merge would give the
//! damage a sound checksum. So here every file ends with a CRC-32 for each of its blocks.

use std::io::{self, BufWriter, Write};
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use tantivy::HasLen;
use tantivy::directory::error::{DeleteError, LockError, OpenReadError, OpenWriteError};
use tantivy::directory::{
    AntiCallToken, Directory, DirectoryLock, FileHandle, Lock, MmapDirectory, OwnedBytes, TerminatingWrite,
    WatchCallback, WatchHandle, WritePtr,
};

const BLOCK: usize = 4096;
const CHECKSUM: usize = size_of::<u32>();

#[derive(Clone, Debug)]
pub(crate) struct IndexFiles(MmapDirectory);

impl IndexFiles {
    pub(crate) fn open(folder: &Path) -> tantivy::Result<Self> {
        Ok(Self(MmapDirectory::open(folder)?))
    }
}

impl Directory for IndexFiles {
    fn get_file_handle(&self, path: &Path) -> Result<Arc<dyn FileHandle>, OpenReadError> {
        let bytes = self.0.open_read(path)?.read_bytes();
        Ok(Arc::new(Checked::new(bytes.map_err(|it| OpenReadError::wrap_io_error(it, path.into()))?, path)))
    }

    fn atomic_read(&self, path: &Path) -> Result<Vec<u8>, OpenReadError> {
        let file = Checked::new(OwnedBytes::new(self.0.atomic_read(path)?), path);
        let bytes = file.read_bytes(0..file.len());
        bytes.map(|bytes| bytes.to_vec()).map_err(|it| OpenReadError::wrap_io_error(it, path.into()))
    }

    fn open_write(&self, path: &Path) -> Result<WritePtr, OpenWriteError> {
        let file = self.0.open_write(path)?;
        Ok(BufWriter::new(Box::new(Summing { file, block: Vec::new(), checksums: Vec::new() })))
    }

    fn atomic_write(&self, path: &Path, bytes: &[u8]) -> io::Result<()> {
        let checksums = bytes.chunks(BLOCK).flat_map(checksum);
        self.0.atomic_write(path, &Vec::from_iter(bytes.iter().copied().chain(checksums)))
    }

    fn delete(&self, path: &Path) -> Result<(), DeleteError> {
        self.0.delete(path)
    }

    fn exists(&self, path: &Path) -> Result<bool, OpenReadError> {
        self.0.exists(path)
    }

    fn sync_directory(&self) -> io::Result<()> {
        self.0.sync_directory()
    }

    fn acquire_lock(&self, lock: &Lock) -> Result<DirectoryLock, LockError> {
        self.0.acquire_lock(lock)
    }

    fn watch(&self, callback: WatchCallback) -> tantivy::Result<WatchHandle> {
        self.0.watch(callback)
    }
}

fn checksum(block: &[u8]) -> [u8; CHECKSUM] {
    crc32fast::hash(block).to_le_bytes()
}

/// A file whose blocks are checked when they are first read.
#[derive(Debug)]
struct Checked {
    name: String,
    bytes: OwnedBytes,
    checksums: OwnedBytes,
    is_sound: Vec<AtomicBool>,
}

impl Checked {
    fn new(file: OwnedBytes, path: &Path) -> Self {
        let blocks = file.len().div_ceil(BLOCK + CHECKSUM);
        let size = file.len().saturating_sub(blocks * CHECKSUM);
        let (bytes, checksums) = file.split(size);
        let is_sound = std::iter::repeat_with(AtomicBool::default).take(blocks).collect();
        Self { name: path.display().to_string(), bytes, checksums, is_sound }
    }

    fn check(&self, block: usize) -> bool {
        self.is_sound[block].load(Ordering::Relaxed) || {
            let stored = self.checksums.chunks(CHECKSUM).nth(block);
            let is_sound =
                self.bytes.chunks(BLOCK).nth(block).is_some_and(|it| stored == Some(&checksum(it)));
            self.is_sound[block].store(is_sound, Ordering::Relaxed);
            is_sound
        }
    }
}

impl HasLen for Checked {
    fn len(&self) -> usize {
        self.bytes.len()
    }
}

impl FileHandle for Checked {
    fn read_bytes(&self, range: Range<usize>) -> io::Result<OwnedBytes> {
        if range.end <= self.len()
            && (range.start / BLOCK..range.end.div_ceil(BLOCK)).all(|it| self.check(it))
        {
            return Ok(self.bytes.slice(range));
        }
        Err(io::Error::new(io::ErrorKind::InvalidData, format!("wrong checksum in {}", self.name)))
    }
}

struct Summing {
    file: WritePtr,
    block: Vec<u8>,
    checksums: Vec<u8>,
}

impl Write for Summing {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.block.len() == BLOCK && !bytes.is_empty() {
            self.checksums.extend(checksum(&self.block));
            self.block.clear();
        }
        let length = self.file.write(&bytes[..bytes.len().min(BLOCK - self.block.len())])?;
        self.block.extend_from_slice(&bytes[..length]);
        Ok(length)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.flush()
    }
}

impl TerminatingWrite for Summing {
    fn terminate_ref(&mut self, token: AntiCallToken) -> io::Result<()> {
        self.checksums.extend(self.block.chunks(BLOCK).flat_map(checksum));
        self.file.write_all(&self.checksums)?;
        self.file.terminate_ref(token)
    }
}

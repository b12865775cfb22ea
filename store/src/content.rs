//! Reads a version's bytes back out of the packs.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{self, BufRead, Read, Seek, SeekFrom};
use std::ops::Range;
use std::sync::{Arc, Mutex, PoisonError};

use rustc_hash::FxHashMap;

use crate::{Error, Extent, Hash, History, IoContext, Place, Result, Store, Version, disk, pack, read_pack};

/// How many decompressed bytes are kept for the files that share their frames.
const CACHE_SIZE: usize = 11 << 20;
const PATCH_STEP: usize = 1 << 20;

/// Stands for a chunk in a gap that nothing can fill.
pub fn no_chunk() -> Hash {
    blake3::Hash::from_bytes([0; 32]).into()
}

/// Where each chunk lies.
pub type Places = FxHashMap<Hash, Place>;

/// A file's versions, with the places of their chunks: all that reading them needs.
#[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
pub struct StoredFile {
    pub history: History,
    pub places: Places,
}

impl StoredFile {
    /// The bytes of `version` from offset `from` on.
    pub fn content<'a>(&'a self, frames: &'a Frames, version: &Version, from: u64) -> Content<'a> {
        Content::new(frames, &self.places, &self.history, version, from)
    }

    /// One place in each of the frames that hold these `bytes` of `version`, in the order of reading.
    pub fn frames_of(&self, version: &Version, bytes: Range<u64>) -> Vec<Place> {
        let extents =
            self.history.extents(version, bytes.start).into_iter().take_while(|it| it.start < bytes.end);
        let mut places = Vec::from_iter(extents.filter_map(|it| self.places.get(&it.chunk).copied()));
        places.dedup_by_key(|place| (place.pack, place.frame_start));
        places
    }

    /// Whether the archive has every chunk of `version`.
    pub fn is_whole(&self, version: &Version) -> bool {
        let is_placed = |chunk| self.places.contains_key(&chunk);
        self.history.versions().iter().flat_map(|version| version.capture.chunks()).all(is_placed)
            || self.history.extents(version, 0).iter().all(|extent| is_placed(extent.chunk))
    }

    /// The runs of `version` whose chunks the archive lacks.
    pub fn gaps(&self, version: &Version) -> Vec<Extent> {
        let mut gaps = self.history.extents(version, 0);
        gaps.retain(|extent| !self.places.contains_key(&extent.chunk));
        gaps
    }
}

type Plain = Arc<Vec<u8>>;
type FrameKey = (Hash, u64);

/// Decompresses frames, and keeps the latest. Threads that want one frame at once share the work.
pub struct Frames {
    store: Store,
    cache_size: usize,
    recent: Mutex<VecDeque<Cached>>,
    /// The latest damaged pack, with its bytes if its parity could give them.
    recovered: Mutex<Option<(Hash, Option<Vec<u8>>)>>,
}

struct Cached {
    key: FrameKey,
    size: usize,
    plain: Arc<Mutex<Option<Plain>>>,
}

impl Frames {
    pub fn new(store: &Store) -> Self {
        Self::with_cache(store, CACHE_SIZE)
    }

    pub fn with_cache(store: &Store, cache_size: usize) -> Self {
        Self { store: store.clone(), cache_size, recent: Mutex::default(), recovered: Mutex::default() }
    }

    /// The decompressed frame in which `place` lies, checked against its checksum.
    pub fn frame(&self, place: &Place) -> Result<Plain> {
        let key = (place.pack, place.frame_start);
        let slot = self.slot(key);
        let mut slot = slot.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(plain) = &*slot {
            return Ok(plain.clone());
        }
        let plain = Arc::new(self.read(place)?);
        self.account(key, plain.len());
        Ok(slot.insert(plain).clone())
    }

    /// Starts on as many of these frames as it keeps, side by side. Damage is left for their readers to meet.
    pub fn read_ahead(self: &Arc<Self>, places: Vec<Place>) {
        for place in places.into_iter().take(self.cache_size / pack::FRAME_SIZE) {
            let frames = self.clone();
            rayon::spawn(move || drop(frames.frame(&place)));
        }
    }

    fn read(&self, place: &Place) -> Result<Vec<u8>> {
        let path = self.store.pack_path(place.pack);
        let decompress = |frame: io::Result<Vec<u8>>| {
            let damaged =
                |cause| Error::damaged(&path, format!("in the frame at byte {}: {cause}", place.frame_start));
            pack::decompress(&frame.context("read", &path)?).map_err(damaged)
        };
        let (start, size) = (place.frame_start, place.frame_size.into());
        match decompress(File::open(&path).and_then(|file| disk::read_at(file, start, size))) {
            Err(error) if error.is_loss() => {
                let mut recovered = self.recovered.lock().unwrap_or_else(PoisonError::into_inner);
                recovered.take_if(|(name, _)| *name != place.pack);
                let (_, pack) =
                    recovered.get_or_insert_with(|| (place.pack, read_pack(&self.store, place.pack).ok()));
                decompress(disk::read_at(io::Cursor::new(pack.as_ref().ok_or(error)?), start, size))
            }
            result => result,
        }
    }

    fn slot(&self, key: FrameKey) -> Arc<Mutex<Option<Plain>>> {
        let mut recent = self.recent.lock().unwrap_or_else(PoisonError::into_inner);
        let known = recent.iter().rposition(|cached| cached.key == key).and_then(|at| recent.remove(at));
        recent
            .push_back_mut(known.unwrap_or_else(|| Cached { key, size: 0, plain: Arc::default() }))
            .plain
            .clone()
    }

    fn account(&self, key: FrameKey, size: usize) {
        let mut recent = self.recent.lock().unwrap_or_else(PoisonError::into_inner);
        // Tiny frames count as 64 KiB, which keeps the list short.
        recent
            .iter_mut()
            .filter(|cached| cached.key == key)
            .for_each(|cached| cached.size = size.max(64 << 10));
        while recent.iter().map(|cached| cached.size).sum::<usize>() > self.cache_size {
            recent.pop_front();
        }
    }
}

/// The bytes of one version. Its errors hold an [`Error`], which [`Error::from_read`] gives back.
pub struct Content<'a> {
    frames: &'a Frames,
    places: &'a Places,
    extents: Arc<[Extent]>,
    hash: Hash,
    size: u64,
    position: u64,
    is_patched: bool,
    /// The frame at hand, and what is left of the extent at hand within it.
    plain: Plain,
    left: Range<usize>,
}

impl<'a> Content<'a> {
    /// The bytes of `version` from offset `from` on. Earlier ones cannot be sought.
    pub fn new(
        frames: &'a Frames,
        places: &'a Places,
        history: &History,
        version: &Version,
        from: u64,
    ) -> Self {
        let (hash, size) = (version.capture.hash, version.capture.size);
        let extents = history.extents(version, from).into();
        let (plain, left) = Default::default();
        Self { frames, places, extents, hash, size, position: from, is_patched: false, plain, left }
    }

    /// Reads each chunk that the archive lacks as a line of question marks, so that it costs no other lines.
    #[must_use]
    pub fn patched(self) -> Self {
        Self { is_patched: true, ..self }
    }

    pub fn size(&self) -> u64 {
        self.size
    }

    /// The hash that the whole version has.
    pub fn hash(&self) -> Hash {
        self.hash
    }

    fn advance(&mut self) -> Result<()> {
        let next = self.extents.get(self.extents.partition_point(|extent| extent.end() <= self.position));
        let extent = next.filter(|extent| extent.start <= self.position).ok_or(Error::Missing(self.hash))?;
        let Some(place) = self.places.get(&extent.chunk) else {
            self.is_patched.then_some(()).ok_or(Error::Missing(self.hash))?;
            let is_edge = |at| at == extent.start || at + 1 == extent.end();
            let patch = (self.position..extent.end()).take(PATCH_STEP);
            self.plain = Arc::new(patch.map(|at| if is_edge(at) { b'\n' } else { b'?' }).collect());
            self.left = 0..self.plain.len();
            return Ok(());
        };
        let plain = self.frames.frame(place)?;
        let start = place.offset as usize + extent.skip as usize;
        let left = start + (self.position - extent.start) as usize..start + extent.length as usize;
        if left.end > plain.len() {
            return Err(Error::Missing(self.hash));
        }
        (self.plain, self.left) = (plain, left);
        Ok(())
    }
}

/// Another reader at the same position, for reading in parallel.
impl Clone for Content<'_> {
    fn clone(&self) -> Self {
        Self { extents: self.extents.clone(), plain: Plain::default(), left: 0..0, ..*self }
    }
}

impl BufRead for Content<'_> {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        if self.left.is_empty() && self.position < self.size {
            self.advance().map_err(io::Error::other)?;
        }
        Ok(&self.plain[self.left.clone()])
    }

    fn consume(&mut self, length: usize) {
        self.left.start += length;
        self.position += length as u64;
    }
}

impl Read for Content<'_> {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        let length = self.fill_buf()?.read(into)?;
        self.consume(length);
        Ok(length)
    }
}

impl Seek for Content<'_> {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let position = match to {
            SeekFrom::Start(offset) => offset,
            SeekFrom::Current(change) => self.position.saturating_add_signed(change),
            SeekFrom::End(change) => self.size.saturating_add_signed(change),
        };
        match position.checked_sub(self.position).filter(|&ahead| ahead <= self.left.len() as u64) {
            Some(ahead) => self.consume(ahead as usize),
            None => (self.position, self.left) = (position, 0..0),
        }
        Ok(position)
    }
}

//! Packs: data frames, then a frame with the manifest, then a skippable frame with that one's size.
//!
//! A pack is named by its hash and never changes.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::Path;
use std::sync::mpsc::{Receiver, sync_channel};

use zstd::bulk::{Compressor, Decompressor};
use zstd::zstd_safe::CParameter;

use crate::disk::read_at;
use crate::recovery::read_pack;
use crate::{
    Capture, Error, FileCaptures, FileId, Frame, Hash, IoContext, Manifest, Result, Store, StoredTombstone,
    disk,
};

/// Neighbouring files share a frame of this size, which compresses a fifth better than one for each.
pub const FRAME_SIZE: usize = 5 << 20;
/// Small enough to rewrite for an erasure, and to send in parallel.
const PACK_SIZE: usize = 16 << 20;
/// The start of a skippable zstd frame of four bytes.
const FOOTER_START: [u8; 8] = [0x5a, 0x2a, 0x4d, 0x18, 4, 0, 0, 0];
const FOOTER_SIZE: u64 = 12;
/// No frame that annals writes decompresses to more, so a larger claim is damage.
const MAX_PLAIN_FRAME: u64 = 1 << 30;

#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Pack {
    pub name: Hash,
    pub manifest: Manifest,
}

impl Pack {
    /// Reads the manifest of a pack on disk. If that is damaged, its parity gives the pack or a copy of the manifest.
    pub fn read(store: &Store, name: Hash) -> Result<Self> {
        let read = |path: &Path| Self::read_from(File::open(path).context("open", path)?, name, path);
        let path = store.pack_path(name);
        match read(&path) {
            Err(error) if error.is_loss() => match read_pack(store, name) {
                Ok(bytes) => Self::read_from(io::Cursor::new(bytes), name, &path),
                Err(cause) if cause.is_loss() => read(&store.parity_path(name)).map_err(|_| error),
                Err(cause) => Err(cause),
            },
            result => result,
        }
    }

    /// Reads the manifest from the bytes of a pack. `path` is for errors.
    pub fn read_from(mut pack: impl Read + Seek, name: Hash, path: &Path) -> Result<Self> {
        let cut = || Error::damaged(path, "its manifest is cut off");
        let footer_start =
            pack.seek(SeekFrom::End(0)).context("read", path)?.checked_sub(FOOTER_SIZE).ok_or_else(cut)?;
        let footer = read_at(&mut pack, footer_start, FOOTER_SIZE).context("read", path)?;
        let size = ending_size(&footer).ok_or_else(cut)? as u64 - FOOTER_SIZE;
        let frame = read_at(&mut pack, footer_start.checked_sub(size).ok_or_else(cut)?, size)
            .context("read", path)?;
        let manifest = decode_manifest(&frame)
            .map_err(|cause| Error::damaged(path, format!("in its manifest: {cause}")))?;
        Ok(Self { name, manifest })
    }
}

/// How many of a pack's last bytes its footer claims for the manifest and itself.
pub(crate) fn ending_size(pack: &[u8]) -> Option<usize> {
    let (rest, size) = pack.split_last_chunk()?;
    rest.ends_with(&FOOTER_START)
        .then(|| (u32::from_le_bytes(*size) as usize).saturating_add(FOOTER_SIZE as usize))
}

pub(crate) fn decode_manifest(frame: &[u8]) -> io::Result<Manifest> {
    let manifest: Manifest = serde_json::from_slice(&decompress(frame)?)?;
    if manifest.is_consistent() { Ok(manifest) } else { Err(io::Error::other("its sizes do not add up")) }
}

thread_local! {
    /// Making a zstd context costs more than compressing a small record does.
    static COMPRESSOR: RefCell<Compressor<'static>> = RefCell::default();
    static DECOMPRESSOR: RefCell<Decompressor<'static>> = RefCell::default();
}

/// Makes one frame, with a checksum.
pub fn compress(bytes: &[u8], level: i32) -> io::Result<Vec<u8>> {
    COMPRESSOR.with_borrow_mut(|compressor| {
        compressor.set_parameter(CParameter::CompressionLevel(level))?;
        compressor.set_parameter(CParameter::ChecksumFlag(true))?;
        compressor.set_parameter(CParameter::WindowLog(FRAME_SIZE.ilog2() + 1))?;
        // With a table that reaches across a frame, the quickest level comes within 3% of level 3. Zero is the default.
        let (hash_log, min_match) = if level == PackWriter::FAST { (17, 7) } else { (0, 0) };
        compressor.set_parameter(CParameter::HashLog(hash_log))?;
        compressor.set_parameter(CParameter::MinMatch(min_match))?;
        compressor.compress(bytes)
    })
}

/// What follows a pack's data frames.
pub fn ending(manifest: &Manifest, level: i32) -> io::Result<Vec<u8>> {
    let frame = compress(&serde_json::to_vec(manifest)?, level)?;
    Ok([&frame[..], &FOOTER_START, &(frame.len() as u32).to_le_bytes()].concat())
}

/// Decompresses one frame, and checks it against its checksum.
pub fn decompress(frame: &[u8]) -> io::Result<Vec<u8>> {
    let size =
        zstd::zstd_safe::get_frame_content_size(frame).ok().flatten().filter(|&size| size <= MAX_PLAIN_FRAME);
    let size = size.ok_or_else(|| io::Error::other("not a zstd frame"))? as usize;
    DECOMPRESSOR.with_borrow_mut(|decompressor| decompressor.decompress(frame, size))
}

/// Compresses chunks in parallel, and publishes them in as many packs as they fill.
///
/// A capture never lies in an earlier pack than its chunks, so a crash leaves no capture without its bytes.
pub struct PackWriter<'a> {
    store: &'a Store,
    level: i32,
    plain: Vec<u8>,
    open: Contents,
    compressing: VecDeque<(Contents, Receiver<io::Result<Vec<u8>>>)>,
    bytes: Vec<u8>,
    manifest: Manifest,
    published: Vec<Pack>,
    erases: bool,
}

/// The chunks of one frame, and the captures that are complete with it.
#[derive(Default)]
struct Contents {
    chunks: Vec<(Hash, u32)>,
    files: Vec<FileCaptures>,
}

impl<'a> PackWriter<'a> {
    /// The zstd level that keeps up with reading.
    pub const FAST: i32 = 1;
    /// The zstd level past which much more time saves little more space.
    pub const SMALL: i32 = 9;

    pub fn new(store: &'a Store, level: i32) -> Self {
        let (plain, open, compressing, bytes, manifest, published, erases) = Default::default();
        Self { store, level, plain, open, compressing, bytes, manifest, published, erases }
    }

    pub fn add_chunk(&mut self, hash: Hash, chunk: &[u8]) -> Result<()> {
        if self.plain.len() + chunk.len() > FRAME_SIZE {
            let plain = std::mem::replace(&mut self.plain, Vec::with_capacity(FRAME_SIZE));
            let (done, compressed) = sync_channel(1);
            let level = self.level;
            rayon::spawn(move || drop(done.send(compress(&plain, level))));
            self.compressing.push_back((std::mem::take(&mut self.open), compressed));
            self.collect(rayon::current_num_threads().min(8) + 1)?;
        }
        self.plain.extend_from_slice(chunk);
        self.open.chunks.push((hash, chunk.len() as u32));
        Ok(())
    }

    pub fn add_capture(&mut self, file: &FileId, capture: Capture) {
        match self.open.files.last_mut() {
            Some(last) if last.file == *file => last.captures.push(capture),
            _ => self.open.files.push(FileCaptures { file: file.clone(), captures: vec![capture] }),
        }
    }

    /// Says that the packs to be replaced hold something that these leave out.
    pub fn mark_as_erasure(&mut self) {
        self.erases = true;
    }

    /// Publishes what is left, and returns all the packs that were written.
    pub fn finish(self) -> Result<Vec<Pack>> {
        self.finish_with(None::<StoredTombstone>, Vec::new())
    }

    /// Like [`Self::finish`], with the last pack bearing these tombstones and replacing these packs.
    pub fn finish_with(
        mut self,
        tombstones: impl IntoIterator<Item: Into<StoredTombstone>>,
        replaces: Vec<Hash>,
    ) -> Result<Vec<Pack>> {
        let last = if self.plain.is_empty() { Ok(Vec::new()) } else { compress(&self.plain, self.level) };
        self.collect(0)?;
        let contents = std::mem::take(&mut self.open);
        self.append(contents, last)?;
        if !replaces.is_empty() {
            self.manifest.siblings = self.published.iter().map(|pack| pack.name).collect();
        }
        (self.manifest.tombstones, self.manifest.replaces, self.manifest.erases) =
            (tombstones.into_iter().map(Into::into).collect(), replaces, self.erases);
        if self.manifest != Manifest::default() {
            self.publish()?;
        }
        Ok(self.published)
    }

    /// Takes compressed frames, in order, until at most `left` are under way.
    fn collect(&mut self, left: usize) -> Result<()> {
        while self.compressing.len() > left
            && let Some((contents, compressed)) = self.compressing.pop_front()
        {
            self.append(contents, compressed.recv().unwrap_or_else(|error| Err(io::Error::other(error))))?;
            if self.bytes.len() >= PACK_SIZE {
                self.publish()?;
            }
        }
        Ok(())
    }

    fn append(&mut self, Contents { chunks, files }: Contents, frame: io::Result<Vec<u8>>) -> Result<()> {
        let frame = frame.context("compress into", self.store.folder())?;
        if !chunks.is_empty() {
            self.manifest.frames.push(Frame { size: frame.len() as u32, chunks });
            // Growing by doubling would take twice a pack's size.
            if self.manifest.frames.len() == 2 {
                self.bytes.reserve_exact((PACK_SIZE + FRAME_SIZE).saturating_sub(self.bytes.len()));
            }
            self.bytes.extend(frame);
        }
        self.manifest.files.extend(files);
        Ok(())
    }

    fn publish(&mut self) -> Result<()> {
        let manifest = std::mem::take(&mut self.manifest);
        self.bytes.extend(ending(&manifest, self.level).context("compress into", self.store.folder())?);
        let name = Hash::of(&self.bytes);
        disk::publish(&self.store.pack_path(name), &self.bytes)?;
        tracing::debug!(%name, size = self.bytes.len(), "published a pack");
        self.bytes.clear();
        self.published.push(Pack { name, manifest });
        Ok(())
    }
}

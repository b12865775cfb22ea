//! Makes one pack of chosen items from others. Whole frames are copied as they are.

use std::io::{self, Cursor};

use annals_store::{FileCaptures, Frame, Hash, IoContext, Manifest, Pack, PackWriter, Result, Store, pack};

use crate::contents::{Items, capture_item, chunk_item, tombstone_item};

/// Smaller frames compress much better together.
const SMALL_FRAME: u32 = 64 << 10;

#[derive(Default)]
pub(crate) struct Batch {
    pub packs: Vec<Hash>,
    pub items: Items,
    /// About the size that it will have.
    pub weight: u64,
    /// It is one pack, just as it is.
    pub is_whole: bool,
    pub has_tombstones: bool,
}

/// A pack in memory.
#[derive(Default)]
pub(crate) struct Draft {
    frames: Vec<u8>,
    pub manifest: Manifest,
    plain: Vec<u8>,
    loose: Vec<(Hash, u32)>,
}

impl Batch {
    pub(crate) fn absorb(&mut self, other: Self) {
        self.is_whole = self.packs.is_empty() && other.is_whole;
        self.packs.extend(other.packs);
        self.items.extend(other.items);
        self.weight += other.weight;
        self.has_tombstones |= other.has_tombstones;
    }

    /// The bytes and manifest of the pack, from packs in `store` that match their names.
    pub(crate) fn pack(&self, store: &Store) -> Result<(Vec<u8>, Pack)> {
        if let (true, &[name]) = (self.is_whole, &self.packs[..]) {
            return read_checked(store, name);
        }
        let draft = self.draft(store)?;
        let (name, bytes) = draft.seal().context("compress into", store.folder())?;
        Ok((bytes, Pack { name, manifest: draft.manifest }))
    }

    pub(crate) fn draft(&self, store: &Store) -> Result<Draft> {
        let (mut draft, mut wanted) = (Draft::default(), self.items.clone());
        for &name in &self.packs {
            let (bytes, pack) = read_checked(store, name)?;
            draft.take(pack.manifest, &bytes, &mut wanted).context("read", &store.pack_path(name))?;
        }
        draft.close_frame().context("compress into", store.folder())?;
        Ok(draft)
    }
}

fn read_checked(store: &Store, name: Hash) -> Result<(Vec<u8>, Pack)> {
    let path = store.pack_path(name);
    let bytes = annals_store::read_pack(store, name)?;
    let pack = Pack::read_from(Cursor::new(&bytes), name, &path)?;
    Ok((bytes, pack))
}

impl Draft {
    pub(crate) fn seal(&self) -> io::Result<(Hash, Vec<u8>)> {
        let bytes = [&self.frames[..], &pack::ending(&self.manifest, PackWriter::FAST)?].concat();
        Ok((Hash::of(&bytes), bytes))
    }

    fn take(&mut self, manifest: Manifest, bytes: &[u8], wanted: &mut Items) -> io::Result<()> {
        for (frame, packed) in frames(&manifest, bytes) {
            let taken: Vec<_> = frame.chunks.iter().map(|(it, _)| wanted.remove(&chunk_item(*it))).collect();
            if frame.size > SMALL_FRAME && !taken.contains(&false) {
                self.frames.extend_from_slice(packed);
                self.manifest.frames.push(frame.clone());
            } else if taken.contains(&true) {
                let plain = pack::decompress(packed)?;
                for ((hash, chunk), _) in chunks(frame, &plain).zip(taken).filter(|(_, is_taken)| *is_taken) {
                    if self.plain.len() + chunk.len() > pack::FRAME_SIZE {
                        self.close_frame()?;
                    }
                    self.plain.extend_from_slice(chunk);
                    self.loose.push((hash, chunk.len() as u32));
                }
            }
        }
        for FileCaptures { file, mut captures } in manifest.files {
            let key = file.key();
            captures.retain(|capture| wanted.remove(&capture_item(capture.id(key), capture)));
            self.manifest.files.extend((!captures.is_empty()).then_some(FileCaptures { file, captures }));
        }
        let tombstones = manifest.tombstones.into_iter();
        self.manifest.tombstones.extend(tombstones.filter(|it| wanted.remove(&tombstone_item(it))));
        Ok(())
    }

    fn close_frame(&mut self) -> io::Result<()> {
        if !self.loose.is_empty() {
            let packed = pack::compress(&self.plain, PackWriter::FAST)?;
            self.manifest
                .frames
                .push(Frame { size: packed.len() as u32, chunks: std::mem::take(&mut self.loose) });
            self.frames.extend(packed);
            self.plain.clear();
        }
        Ok(())
    }
}

/// Each frame of a pack, with its compressed bytes.
pub(crate) fn frames<'a>(
    manifest: &'a Manifest,
    pack: &'a [u8],
) -> impl Iterator<Item = (&'a Frame, &'a [u8])> {
    manifest.frames.iter().scan(pack, |rest, frame| Some((frame, rest.split_off(..frame.size as usize)?)))
}

/// Each chunk of a decompressed frame.
pub(crate) fn chunks<'a>(frame: &'a Frame, plain: &'a [u8]) -> impl Iterator<Item = (Hash, &'a [u8])> {
    frame.chunks.iter().scan(plain, |rest, &(hash, length)| Some((hash, rest.split_off(..length as usize)?)))
}

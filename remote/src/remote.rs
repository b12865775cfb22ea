//! The encrypted objects of a remote: each is a pack, its label, and the label's size.

use std::collections::BTreeSet;
use std::io::Cursor;
use std::path::Path;

use annals_model::hash::Item;
use annals_store::{Error as StoreError, Hash, Pack, PackWriter, pack};
use serde::{Deserialize, Serialize};

use crate::batch;
use crate::contents::{Contents, Items, chunk_item};
use crate::error::{Error, Result};
use crate::key::Key;
use crate::location::Location;
use crate::objects::{Objects, path_of};
use crate::parallel::in_parallel;

const HEAD: &str = "head";
/// Most labels fit, so that one request reads them.
pub(crate) const LABEL_GUESS: u64 = 64 << 10;
const TRAILER: usize = 4;

/// A folder or bucket whose key is at hand.
pub struct Remote {
    pub(crate) objects: Objects,
    pub(crate) key: Key,
}

/// Says what an object holds, so that nobody fetches it to find out.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Label {
    pub pack: Hash,
    /// Of the encrypted pack.
    pub size: u64,
    /// The set of tombstones that the sender had enforced.
    pub enforced: Item,
    /// Chunks that its captures name and the sender has lost, for which nobody should wait.
    pub lost: Vec<Item>,
    pub contents: Contents,
}

impl Label {
    pub(crate) fn to_bytes(&self) -> std::io::Result<Vec<u8>> {
        pack::compress(&serde_json::to_vec(self)?, PackWriter::FAST)
    }

    pub(crate) fn from_bytes(bytes: &[u8]) -> Option<Self> {
        serde_json::from_slice(&pack::decompress(bytes).ok()?).ok()
    }
}

impl Remote {
    pub fn location(&self) -> &Location {
        &self.objects.location
    }

    /// The bytes of the pack called `name`, checked against it, if an object holds that very pack.
    pub fn pack(&self, name: Hash) -> Result<Option<Vec<u8>>> {
        let path = path_of(self.key.name(name));
        let Some(object) = self.objects.get(&path)? else { return Ok(None) };
        let open = |size: usize| {
            let (pack, label) = object.split_at(object.len().checked_sub(size)?);
            self.key.decrypt(&label[..size - TRAILER])?;
            self.key.decrypt(pack).filter(|bytes| Hash::of(bytes) == name)
        };
        let bytes = label_size(&object).and_then(open);
        bytes.map(Some).ok_or_else(|| self.damaged(&path))
    }

    /// Passes each chunk of `wanted` that a sound object holds to `found`.
    pub fn chunks<E: From<Error>>(
        &self,
        wanted: &BTreeSet<Hash>,
        mut found: impl FnMut(&[u8]) -> Result<(), E>,
    ) -> Result<(), E> {
        let mut wanted: Items = wanted.iter().copied().map(chunk_item).collect();
        let listing = Vec::from_iter(self.objects.list()?);
        let labels =
            in_parallel(&listing, |_| LABEL_GUESS, |&(name, size)| unless_damaged(self.label(name, size)))?;
        for label in labels.into_iter().flatten() {
            if label.contents.chunks.iter().any(|chunk| wanted.contains(chunk))
                && let Some(bytes) = unless_damaged(self.pack(label.pack))?
            {
                let path = self.location().to_string();
                let manifest = Pack::read_from(Cursor::new(&bytes), label.pack, Path::new(&path))
                    .map_err(Error::from)?
                    .manifest;
                for (frame, packed) in batch::frames(&manifest, &bytes) {
                    if frame.chunks.iter().any(|(chunk, _)| wanted.contains(&chunk_item(*chunk))) {
                        let plain = pack::decompress(packed)
                            .map_err(|it| Error::from(StoreError::damaged(Path::new(&path), it)))?;
                        batch::chunks(frame, &plain)
                            .filter(|(chunk, _)| wanted.remove(&chunk_item(*chunk)))
                            .try_for_each(|(_, bytes)| found(bytes))?;
                    }
                }
            }
        }
        Ok(())
    }

    /// The label of the object called `name`, which was listed with this size, unless it has gone since.
    pub(crate) fn label(&self, name: Hash, listed: u64) -> Result<Option<Label>> {
        let (path, mut length) = (path_of(name), LABEL_GUESS);
        loop {
            let range = (length < listed).then_some(length);
            let Some((end, size)) = self.objects.get_end(&path, range)? else { return Ok(None) };
            let needed =
                label_size(&end).filter(|&it| it as u64 <= size).ok_or_else(|| self.damaged(&path))?;
            if let Some(start) = end.len().checked_sub(needed) {
                let plain = self.key.decrypt(&end[start..end.len() - TRAILER]);
                let fits = |it: &Label| self.key.name(it.pack) == name && it.size == size - needed as u64;
                let label = plain.and_then(|plain| Label::from_bytes(&plain)).filter(fits);
                return label.map(Some).ok_or_else(|| self.damaged(&path));
            }
            if needed as u64 <= length {
                return Err(self.damaged(&path));
            }
            length = needed as u64;
        }
    }

    /// Sends a pack, sets its size in `label`, and returns the object's.
    pub(crate) fn put(&self, bytes: Vec<u8>, label: &mut Label) -> Result<u64> {
        let sealed = self.encrypt(&bytes)?;
        drop(bytes);
        label.size = sealed.len() as u64;
        let sealed_label =
            self.encrypt(&label.to_bytes().map_err(|cause| self.location().failed(&cause))?)?;
        let trailer = (sealed_label.len() as u32).to_le_bytes().to_vec();
        self.objects.put(&path_of(self.key.name(label.pack)), vec![sealed, sealed_label, trailer])
    }

    /// The hash of the listing, as the last machine to change it saw it.
    pub(crate) fn head(&self) -> Result<Option<Hash>> {
        let read = |sealed: &[u8]| String::from_utf8(self.key.decrypt(sealed)?).ok()?.parse().ok();
        self.objects.get(HEAD)?.map(|sealed| read(&sealed).ok_or_else(|| self.damaged(HEAD))).transpose()
    }

    pub(crate) fn set_head(&self, head: Hash) -> Result<()> {
        self.objects.put(HEAD, vec![self.encrypt(head.to_string().as_bytes())?]).map(drop)
    }

    fn encrypt(&self, plain: &[u8]) -> Result<Vec<u8>> {
        self.key.encrypt(plain).map_err(|cause| self.location().failed(&cause))
    }

    fn damaged(&self, path: &str) -> Error {
        Error::Damaged(format!("{}/{path}", self.location()))
    }
}

/// How many of an object's last bytes are its label and trailer.
fn label_size(end: &[u8]) -> Option<usize> {
    (u32::from_le_bytes(*end.last_chunk()?) as usize).checked_add(TRAILER)
}

/// A repair takes what it can get.
fn unless_damaged<T>(result: Result<Option<T>>) -> Result<Option<T>> {
    match result {
        Err(error @ Error::Damaged(_)) => {
            tracing::warn!(%error, "passing over an object");
            Ok(None)
        }
        other => other,
    }
}

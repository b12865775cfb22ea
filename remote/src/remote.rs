//! The encrypted objects of a remote: each is a pack, its label, and the label's size.

use std::collections::BTreeSet;
use std::io::Cursor;
use std::path::Path;
use std::sync::{PoisonError, RwLock, RwLockReadGuard, RwLockWriteGuard};

use annals_store::{Error as StoreError, Hash, Pack, pack};

use crate::batch;
use crate::contents::{Contents, Items, chunk_item};
use crate::error::{Error, Result};
use crate::key::{Key, Unopened};
use crate::keyring::Keyring;
use crate::label::Label;
use crate::location::Location;
use crate::objects::{HEAD, Objects};
use crate::parallel::in_parallel;

/// Most labels fit, so that one request reads them.
pub(crate) const LABEL_GUESS: u64 = 64 << 10;
const TRAILER: usize = 4;

/// A folder or bucket whose key is at hand.
pub struct Remote {
    pub(crate) objects: Objects,
    keyring: RwLock<Keyring>,
}

impl Remote {
    pub(crate) fn new(objects: Objects, keyring: Keyring) -> Self {
        Self { objects, keyring: RwLock::new(keyring) }
    }

    pub fn location(&self) -> &Location {
        &self.objects.location
    }

    /// Whether a sync has just closed it to format 1 without the passphrase, which a clear refusal needs.
    pub fn was_marked_without_passphrase(&self) -> bool {
        self.keyring().has_put_stopgap
    }

    /// The bytes of the pack called `name`, checked against it, if an object holds that very pack.
    pub fn pack(&self, name: Hash) -> Result<Option<Vec<u8>>> {
        let objects: Vec<_> = self.keyring().keys().iter().map(|key| key.name(name)).collect();
        objects.into_iter().find_map(|object| self.pack_in(object, name).transpose()).transpose()
    }

    /// The bytes of `pack`, unless the object called `name` has gone.
    pub(crate) fn pack_in(&self, name: Hash, pack: Hash) -> Result<Option<Vec<u8>>> {
        let path = self.objects.path_of(name);
        let Some(object) = self.objects.files.get(&path)? else { return Ok(None) };
        let start = label_size(&object).and_then(|size| object.len().checked_sub(size));
        let (sealed, label) = object.split_at(start.ok_or_else(|| self.damaged(&path))?);
        let (_, key) = self.decrypt(&label[..label.len() - TRAILER], &path)?;
        let bytes = key.decrypt(sealed).ok().filter(|bytes| Hash::of(bytes) == pack);
        bytes.map(Some).ok_or_else(|| self.damaged(&path))
    }

    /// Like [`Self::pack_in`], but fails unless this annals finds in the pack every item that its `label` names.
    pub(crate) fn understood_pack_in(&self, name: Hash, label: &Label) -> Result<Option<Vec<u8>>> {
        let Some(bytes) = self.pack_in(name, label.pack)? else { return Ok(None) };
        let path = self.full(&self.objects.path_of(name));
        match Pack::read_from(Cursor::new(&bytes), label.pack, Path::new(&path)) {
            Ok(pack) if Contents::of(&pack.manifest).items().eq(label.contents.items()) => Ok(Some(bytes)),
            // It has its hash, so it is as its sender wrote it.
            _ => Err(Error::NewerFormat(path)),
        }
    }

    /// Fails if the object called `name`, which was listed with this size, is damaged anywhere.
    pub(crate) fn check(&self, name: Hash, listed: u64) -> Result<()> {
        self.label(name, listed)?.map_or(Ok(()), |label| self.pack_in(name, label.pack).map(drop))
    }

    /// Passes each chunk of `wanted` that a sound object holds to `found`.
    pub fn chunks<E: From<Error>>(
        &self,
        wanted: &BTreeSet<Hash>,
        mut found: impl FnMut(&[u8]) -> Result<(), E>,
    ) -> Result<(), E> {
        let mut wanted: Items = wanted.iter().copied().map(chunk_item).collect();
        for (label, name) in self.sound_labels()? {
            if label.contents.chunks.iter().any(|chunk| wanted.contains(chunk))
                && let Some(bytes) = unless_damaged(self.pack_in(name, label.pack))?
            {
                let path = self.location().to_string();
                let path = Path::new(&path);
                let pack = Pack::read_from(Cursor::new(&bytes), label.pack, path).map_err(Error::from)?;
                for (frame, packed) in batch::frames(&pack.manifest, &bytes) {
                    if frame.chunks.iter().any(|(chunk, _)| wanted.contains(&chunk_item(*chunk))) {
                        let plain = pack::decompress(packed).map_err(|it| StoreError::damaged(path, it));
                        batch::chunks(frame, &plain.map_err(Error::from)?)
                            .filter(|(chunk, _)| wanted.remove(&chunk_item(*chunk)))
                            .try_for_each(|(_, bytes)| found(bytes))?;
                    }
                }
            }
        }
        Ok(())
    }

    /// Every label that can be read, with its object's name.
    pub(crate) fn sound_labels(&self) -> Result<Vec<(Label, Hash)>> {
        let listing = Vec::from_iter(self.objects.list()?);
        let label = |&(name, size): &(Hash, u64)| Ok(unless_damaged(self.label(name, size))?.zip(Some(name)));
        Ok(in_parallel(&listing, |_| LABEL_GUESS, label)?.into_iter().flatten().collect())
    }

    /// The label of the object called `name`, which was listed with this size, unless it has gone since.
    pub(crate) fn label(&self, name: Hash, listed: u64) -> Result<Option<Label>> {
        let (path, mut length) = (self.objects.path_of(name), LABEL_GUESS);
        loop {
            let range = (length < listed).then_some(length);
            let Some((end, size)) = self.objects.files.get_end(&path, range)? else { return Ok(None) };
            let needed =
                label_size(&end).filter(|&it| it as u64 <= size).ok_or_else(|| self.damaged(&path))?;
            if let Some(start) = end.len().checked_sub(needed) {
                let (plain, key) = self.decrypt(&end[start..end.len() - TRAILER], &path)?;
                // What decrypts is as its sender wrote it.
                let label = Label::from_bytes(&plain).ok_or_else(|| Error::NewerFormat(self.full(&path)))?;
                let fits = key.name(label.pack) == name && label.size == size - needed as u64;
                return fits.then_some(Some(label)).ok_or_else(|| self.damaged(&path));
            }
            if needed as u64 <= length {
                return Err(self.damaged(&path));
            }
            length = needed as u64;
        }
    }

    /// Sends a pack, sets its size in `label`, and returns the object's name and size.
    pub(crate) fn put(&self, bytes: Vec<u8>, label: &mut Label) -> Result<(Hash, u64)> {
        let key = self.key()?;
        let encrypt = |plain: &[u8]| key.encrypt(plain).map_err(|cause| self.location().failed(&cause));
        let sealed = encrypt(&bytes)?;
        drop(bytes);
        label.size = sealed.len() as u64;
        let sealed_label = encrypt(&label.to_bytes().map_err(|cause| self.location().failed(&cause))?)?;
        let trailer = (sealed_label.len() as u32).to_le_bytes().to_vec();
        let (name, size) = (key.name(label.pack), label.size + (sealed_label.len() + TRAILER) as u64);
        self.objects.put(name, vec![sealed.into(), sealed_label.into(), trailer.into()])?;
        Ok((name, size))
    }

    /// The hash of the listing, as the last machine to change it saw it. It only saves time, so a bad one is none.
    pub(crate) fn head(&self) -> Result<Option<Hash>> {
        let read =
            |sealed: &[u8]| String::from_utf8(self.keyring().decrypt(sealed).ok()?.0).ok()?.parse().ok();
        Ok(self.objects.files.get(HEAD)?.and_then(|sealed| read(&sealed)))
    }

    pub(crate) fn set_head(&self, head: Hash) -> Result<()> {
        let sealed = self.key()?.encrypt(head.to_string().as_bytes());
        self.objects.files.put(HEAD, vec![sealed.map_err(|cause| self.location().failed(&cause))?.into()])
    }

    pub(crate) fn keyring(&self) -> RwLockReadGuard<'_, Keyring> {
        self.keyring.read().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn keyring_mut(&self) -> RwLockWriteGuard<'_, Keyring> {
        self.keyring.write().unwrap_or_else(PoisonError::into_inner)
    }

    fn key(&self) -> Result<Key> {
        self.keyring().keys().first().cloned().ok_or_else(|| Error::NoKey(self.location().to_string()))
    }

    /// `path` is for errors.
    fn decrypt(&self, sealed: &[u8], path: &str) -> Result<(Vec<u8>, Key)> {
        let mut result = self.keyring().decrypt(sealed);
        if matches!(result, Err(Unopened::OtherKey)) {
            let mut keyring = self.keyring_mut();
            // Another thread may have found it meanwhile.
            if keyring.decrypt(sealed).is_err() {
                keyring.look_for_key(&self.objects, sealed)?;
            }
            result = keyring.decrypt(sealed);
        }
        result.map_err(|cause| match cause {
            Unopened::Damaged => self.damaged(path),
            Unopened::OtherKey if self.keyring().has_locked_file => Error::SecondKey(self.full(path)),
            Unopened::OtherKey => Error::UnknownKey(self.full(path)),
        })
    }

    fn damaged(&self, path: &str) -> Error {
        Error::Damaged(self.full(path))
    }

    fn full(&self, path: &str) -> String {
        format!("{}/{path}", self.location())
    }
}

/// How many of an object's last bytes are its label and trailer.
fn label_size(end: &[u8]) -> Option<usize> {
    (u32::from_le_bytes(*end.last_chunk()?) as usize).checked_add(TRAILER)
}

/// A repair takes what it can get.
fn unless_damaged<T>(result: Result<Option<T>>) -> Result<Option<T>> {
    match result {
        Err(error) if error.is_damage() || matches!(error, Error::NewerFormat(_)) => {
            tracing::warn!(%error, "passing over an object");
            Ok(None)
        }
        other => other,
    }
}

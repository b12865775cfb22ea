//! Reads a stored version while a writer may be moving it.

use annals_store::{Frames, Hash, StoredFile, Version};

use crate::views::rows::FileRow;
use crate::{Archive, Error, Result};

impl Archive {
    /// Passes a version's bytes to `each`, and carries on from their new places if its packs are folded meanwhile.
    pub fn read_stored<E: From<Error>>(
        &self,
        mut file: StoredFile,
        version: &Version,
        frames: &Frames,
        mut each: impl FnMut(&[u8]) -> Result<(), E>,
    ) -> Result<(), E> {
        let (mut hasher, mut failed_at) = (blake3::Hasher::new(), None);
        loop {
            let mut content = file.content(frames, version, hasher.count());
            let error = loop {
                match std::io::BufRead::fill_buf(&mut content) {
                    Ok([]) if Hash::from(hasher.finalize()) == version.capture.hash => return Ok(()),
                    Ok([]) => break Error::from(annals_store::Error::Missing(version.capture.hash)),
                    Ok(bytes) => {
                        let length = bytes.len();
                        hasher.update(bytes);
                        each(bytes)?;
                        std::io::BufRead::consume(&mut content, length);
                    }
                    Err(error) => break annals_store::Error::from_read(error).into(),
                }
            };
            if !error.is_missing_pack() || failed_at.replace(hasher.count()) == Some(hasher.count()) {
                return Err(error.into());
            }
            let key = file.history.file.key();
            file = self.read(|snapshot| snapshot.views.get::<FileRow>(key.as_bytes()))?.ok_or(error)?.stored;
        }
    }
}

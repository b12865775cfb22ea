//! The archived files, and the captures that saw them.

use annals_ingest::event::Millis;
use annals_store::{Capture, FileId, Frames, Hash, StoredFile, Version};
use serde::Serialize;

use crate::assemble::sources::Source;
use crate::assemble::texts::Spot;
use crate::assemble::units::is_resumable;
use crate::views::rows::FileRow;
use crate::{Archive, Error, Result, Span};

/// One version of a file, as a capture saw it.
#[derive(Clone, Debug, Serialize)]
pub struct FileVersion {
    /// Where the file was found, in full.
    pub path: String,
    pub source: String,
    pub hash: Hash,
    pub size: u64,
    pub machine: String,
    pub captured_at: Millis,
    pub modified_at: Millis,
    /// The hash that the file had, where erased or excluded lines have been blanked in the archived bytes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub original_hash: Option<Hash>,
}

impl FileVersion {
    pub(crate) fn new(file: &FileId, capture: &Capture) -> Self {
        Self {
            path: file.full_path().to_string_lossy().into_owned(),
            source: file.source.clone(),
            hash: capture.hash,
            size: capture.size,
            machine: file.machine.clone(),
            captured_at: capture.time,
            modified_at: capture.modified,
            original_hash: capture.original,
        }
    }
}

/// A record's bytes, with the first capture that held them.
#[derive(Clone, Debug)]
pub struct Original {
    pub span: Span,
    pub capture: FileVersion,
    pub bytes: Vec<u8>,
}

impl Source {
    pub(crate) fn original(&self, spot: Spot, bytes: Vec<u8>) -> Original {
        let holds =
            |it: &&Version| it.run == self.version.run && it.capture.size >= spot.0 + u64::from(spot.1);
        let first =
            self.file.stored.history.versions().iter().find(holds).filter(|_| is_resumable(&self.kind));
        Original {
            span: self.span(spot),
            capture: FileVersion::new(self.id(), &first.unwrap_or(&self.version).capture),
            bytes,
        }
    }
}

impl Archive {
    /// The newest version of each archived file, or all its versions, sorted by path.
    pub fn files(&self, all_versions: bool) -> Result<Vec<FileVersion>> {
        self.read(|snapshot| {
            let mut files = Vec::new();
            snapshot.views.scan(&[], |FileRow { stored: StoredFile { history, .. }, .. }| {
                let current = history.current().map(|version| version.id);
                let versions =
                    history.versions().iter().filter(|version| all_versions || Some(version.id) == current);
                files.extend(versions.map(|version| FileVersion::new(&history.file, &version.capture)));
            })?;
            files.sort_by(|a, b| (&a.path, &a.machine).cmp(&(&b.path, &b.machine)));
            Ok(files)
        })
    }

    /// Passes the bytes of the version whose hash starts with `prefix` to `each`, and checks them.
    pub fn read_version<E: From<Error>>(
        &self,
        prefix: &str,
        each: impl FnMut(&[u8]) -> Result<(), E>,
    ) -> Result<(), E> {
        let (file, version) = self.read(|snapshot| {
            let (mut found, mut is_ambiguous) = (None::<(StoredFile, Version)>, false);
            let wanted = prefix.to_ascii_lowercase();
            snapshot.views.scan(&[], |FileRow { stored, .. }| {
                let fits =
                    |it: &&Version| !wanted.is_empty() && it.capture.hash.to_string().starts_with(&wanted);
                for version in stored.history.versions().iter().filter(fits) {
                    let (_, first) = found.get_or_insert_with(|| (stored.clone(), version.clone()));
                    is_ambiguous |= first.capture.hash != version.capture.hash;
                }
            })?;
            if is_ambiguous {
                return Err(Error::AmbiguousHash(prefix.to_owned()));
            }
            found.ok_or_else(|| Error::NoVersion(prefix.to_owned()))
        })?;
        self.read_stored(file, &version, &Frames::new(&self.store), each)
    }

    /// Passes a version's bytes to `each`, and carries on from their new places if its packs are folded meanwhile.
    pub(crate) fn read_stored<E: From<Error>>(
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

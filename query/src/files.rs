//! The archived files, and the captures that saw them.

use annals_model::Span;
use annals_model::event::Millis;
use annals_rebuild::assemble::sources::Source;
use annals_rebuild::assemble::texts::Spot;
use annals_rebuild::assemble::units::is_resumable;
use annals_rebuild::views::rows::FileRow;
use annals_rebuild::{Error, Result};
use annals_store::{Capture, FileId, Frames, Hash, StoredFile, Version};
use serde::Serialize;

use crate::Queries;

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

impl Original {
    pub(crate) fn new(source: &Source, spot: Spot, bytes: Vec<u8>) -> Self {
        let holds =
            |it: &&Version| it.run == source.version.run && it.capture.size >= spot.0 + u64::from(spot.1);
        let first =
            source.file.stored.history.versions().iter().find(holds).filter(|_| is_resumable(&source.kind));
        Self {
            span: source.span(spot),
            capture: FileVersion::new(source.id(), &first.unwrap_or(&source.version).capture),
            bytes,
        }
    }
}

/// Which versions of a file are listed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Versions {
    Newest,
    All,
}

impl Queries {
    /// The archived files, sorted by path.
    pub fn files(&self, wanted: Versions) -> Result<Vec<FileVersion>> {
        self.archive.read(|snapshot| {
            let mut files = Vec::new();
            snapshot.views.scan(&[], |FileRow { stored: StoredFile { history, .. }, .. }| {
                let current = history.current().map(|version| version.id);
                let versions = history
                    .versions()
                    .iter()
                    .filter(|version| wanted == Versions::All || Some(version.id) == current);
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
        let (file, version) = self.archive.read(|snapshot| {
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
        self.archive.read_stored(file, &version, &Frames::new(&self.archive.store), each)
    }
}

//! The reader's side of an archive. Each question is a method in a file of its own.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use annals_clients::Client;
use annals_model::event::Millis;
use annals_rebuild::views::Derived;
use annals_rebuild::{Archive, Progress, Result, last_import};
use annals_store::Frames;

/// In bytes. Conversations of one period lie in many frames, and come back to each.
const FRAME_CACHE: usize = 64 << 20;

/// The questions that an archive answers. It holds no lock between calls, so it is cheap to keep and to clone.
#[derive(Clone)]
pub struct Queries {
    pub(crate) archive: Archive,
    /// Whether what masking finds is kept for the next reader.
    pub(crate) keeps_findings: bool,
    /// Without these, each transcript has its own.
    frames: Option<Arc<Frames>>,
}

impl Queries {
    pub fn of(archive: &Archive) -> Self {
        Self { archive: archive.clone(), keeps_findings: true, frames: None }
    }

    /// The same for reading many conversations, whose bytes share frames.
    #[must_use]
    pub fn for_many(&self) -> Self {
        Self { frames: Some(Arc::new(Frames::with_cache(&self.archive.store, FRAME_CACHE))), ..self.clone() }
    }

    pub(crate) fn frames(&self) -> Arc<Frames> {
        self.frames.clone().unwrap_or_else(|| Arc::new(Frames::new(&self.archive.store)))
    }

    /// The same for a reader that must leave a sound archive as it is.
    #[must_use]
    pub fn leaving_no_trace(self) -> Self {
        Self { keeps_findings: false, ..self }
    }

    pub fn folder(&self) -> &Path {
        self.archive.folder()
    }

    pub(crate) fn index_folder(&self) -> PathBuf {
        Derived::current(&self.archive.store).index()
    }

    /// Whether anything was ever imported.
    pub fn exists(&self) -> bool {
        self.archive.exists()
    }

    pub fn last_import_time(&self) -> Option<Millis> {
        last_import::time(&self.archive)
    }

    /// This machine's id in the archive, made from `host` if it has none yet.
    pub fn machine(&self, host: &str) -> Result<String> {
        Ok(self.archive.store.machine(host)?)
    }

    pub fn client(&self, source: &str) -> Result<&'static dyn Client> {
        self.archive.client(source)
    }

    /// Tells whoever observes the archive how far a long read has come.
    pub fn report(&self, progress: Progress<'_>) {
        self.archive.report(progress);
    }
}

//! Work that could not be done.

use std::io;
use std::path::{Path, PathBuf};

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot {action} {}: {cause}", path.display())]
    Io { action: &'static str, path: PathBuf, cause: io::Error },
    #[error("{} is in format version {found}, and this annals reads up to version {known}", path.display())]
    NewerFormat { path: PathBuf, found: u32, known: u32 },
    #[error("{} holds other files, and is not an annals archive", .0.display())]
    NotAnArchive(PathBuf),
    /// Something in `raw/` is not as it was written.
    #[error("{} is damaged: {cause}", path.display())]
    Damaged { path: PathBuf, cause: String },
    #[error("the stored bytes with hash {0} are missing from the archive")]
    Missing(crate::Hash),
    /// The log can always be made again from `raw/`.
    #[error("{} is damaged at byte {offset}", path.display())]
    DamagedLog { path: PathBuf, offset: u64 },
    /// The file being captured could not be read. The archive is unharmed.
    #[error(transparent)]
    Source(io::Error),
}

impl Error {
    pub fn damaged(path: &Path, cause: impl ToString) -> Self {
        Self::Damaged { path: path.to_owned(), cause: cause.to_string() }
    }

    /// Whether bytes are damaged or gone, and not merely out of reach for now.
    pub fn is_loss(&self) -> bool {
        match self {
            Self::Io { action, cause, .. } => {
                cause.kind() == io::ErrorKind::NotFound || *action == "read" && is_bad_sector(cause)
            }
            other => matches!(other, Self::Damaged { .. } | Self::Missing(_)),
        }
    }

    /// Gives back an error of this crate that travelled through [`io::Read`].
    pub fn from_read(error: io::Error) -> Self {
        error.downcast().unwrap_or_else(Self::Source)
    }
}

/// Whether a disk says that it cannot read a sector: `EIO` or `ERROR_CRC`.
pub(crate) fn is_bad_sector(error: &io::Error) -> bool {
    error.raw_os_error() == Some(if cfg!(unix) { 5 } else { 23 })
}

/// Adds the path, and what was being done to it, to an I/O error.
pub trait IoContext<T> {
    fn context(self, action: &'static str, path: &Path) -> Result<T>;
}

impl<T> IoContext<T> for io::Result<T> {
    fn context(self, action: &'static str, path: &Path) -> Result<T> {
        self.map_err(|cause| Error::Io { action, path: path.to_owned(), cause })
    }
}

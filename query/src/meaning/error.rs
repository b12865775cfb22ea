//! Why nothing can be embedded.

use std::path::PathBuf;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Archive(#[from] annals_rebuild::Error),
    #[error(transparent)]
    Model(#[from] annals_meaning::Error),
    #[error("the model in {} is no longer the one that was chosen", .0.display())]
    Changed(PathBuf),
    #[error("{} does not name a model", .0.display())]
    Choice(PathBuf),
}

impl From<annals_store::Error> for Error {
    fn from(error: annals_store::Error) -> Self {
        Self::Archive(error.into())
    }
}

//! Why a remote could not be used.

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The trouble is on this side.
    #[error(transparent)]
    Store(#[from] annals_store::Error),
    #[error("`{0}` is neither a folder nor a URL like s3://bucket/prefix")]
    Location(String),
    #[error("there are no credentials for {0}")]
    NoCredentials(String),
    #[error("the variable {0} has a value that cannot be used")]
    Variable(String),
    #[error("cannot use the AWS profile `{name}`: {cause}")]
    Profile { name: String, cause: String },
    #[error("cannot use {location}: {cause}")]
    Request { location: String, cause: String },
    #[error("{0} needs a passphrase")]
    NoPassphrase(String),
    #[error("the passphrase is wrong for {0}, or its key was altered")]
    WrongPassphrase(String),
    #[error("{0} holds no archive")]
    Empty(String),
    #[error("{0} has lost its key, or it has not arrived yet")]
    NoKey(String),
    #[error("{0} was written by a newer annals")]
    NewerFormat(String),
    #[error("{0} is damaged: it was altered or cut, or has arrived only in part")]
    Damaged(String),
    #[error("{0} is damaged, or its key has not arrived yet")]
    UnknownKey(String),
    #[error("{0} seems to be under a second key, from a machine that started this remote at the same time")]
    SecondKey(String),
    #[error("{0} kept changing during the sync")]
    Restless(String),
}

impl Error {
    /// Whether an object could not be read. Damage to the bytes that name its key looks like another key.
    pub(crate) fn is_damage(&self) -> bool {
        matches!(self, Self::Damaged(_) | Self::UnknownKey(_) | Self::SecondKey(_))
    }
}

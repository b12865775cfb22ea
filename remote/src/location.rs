//! Opens a folder or a bucket as an object store.

use std::ffi::OsStr;
use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

use annals_store::{IoContext, disk};
use object_store::ObjectStore;
use object_store::local::LocalFileSystem;
use object_store::prefix::PrefixStore;

use crate::access::Access;
use crate::error::{Error, Result};

/// A folder, or a prefix in an S3-compatible bucket.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Location {
    Folder(PathBuf),
    Bucket { name: String, prefix: String },
}

impl Location {
    /// Reads `s3://bucket/prefix`, a `file://` URL or a path.
    pub fn parse(text: &str) -> Result<Self> {
        let invalid = || Error::Location(text.to_owned());
        let folder = match text.split_once("://") {
            Some(("s3", rest)) => {
                let (name, prefix) = rest.split_once('/').unwrap_or((rest, ""));
                let is_plain = |it: char| it.is_ascii_alphanumeric() || "-._".contains(it);
                if name.is_empty() || !name.chars().all(is_plain) {
                    return Err(invalid());
                }
                let prefix = object_store::path::Path::parse(prefix).map_err(|_| invalid())?;
                return Ok(Self::Bucket { name: name.to_owned(), prefix: prefix.into() });
            }
            Some(("file", _)) => url::Url::parse(text).ok().and_then(|url| url.to_file_path().ok()),
            Some(_) => None,
            // `nas:backup` is how other tools name a server, and a local folder would be no backup.
            None if std::path::Path::new(text).is_relative()
                && text.split('/').next().is_some_and(|it| it.contains(':')) =>
            {
                None
            }
            None => std::path::absolute(text).ok(),
        };
        Ok(Self::Folder(folder.ok_or_else(invalid)?.components().collect()))
    }

    /// Like [`Self::parse`], for an argument. One that is not UTF-8 can only be a path.
    pub fn parse_argument(argument: &OsStr) -> Result<Self> {
        if let Some(text) = argument.to_str() {
            return Self::parse(text);
        }
        let lossy = argument.to_string_lossy();
        let is_path = !lossy.contains("://") && Self::parse(&lossy).is_ok();
        let folder = std::path::absolute(argument).ok().filter(|_| is_path);
        Ok(Self::Folder(folder.ok_or_else(|| Error::Location(lossy.into_owned()))?.components().collect()))
    }

    /// The objects here. A folder is created if need be. Using a bucket takes a tokio runtime.
    pub fn open(&self, access: &Access) -> Result<Arc<dyn ObjectStore>> {
        match self {
            Self::Folder(folder) => {
                disk::create_folder(folder)?;
                let objects = LocalFileSystem::new_with_prefix(folder).map_err(std::io::Error::other);
                Ok(Arc::new(objects.context("open", folder)?.with_fsync(disk::syncs_fully(folder))))
            }
            Self::Bucket { name, prefix } => {
                let bucket = access.builder(name)?.build();
                let prefix = object_store::path::Path::parse(prefix).map_err(|cause| self.failed(&cause))?;
                Ok(Arc::new(PrefixStore::new(bucket.map_err(|cause| self.failed(&cause))?, prefix)))
            }
        }
    }

    /// The error for a request that failed, with its innermost cause, such as a refused connection.
    pub fn failed(&self, error: &(dyn std::error::Error + 'static)) -> Error {
        let mut cause = error.to_string();
        let innermost =
            std::iter::successors(error.source(), |it| it.source()).last().map(|it| it.to_string());
        if let Some(innermost) = innermost.filter(|it| !cause.contains(it)) {
            cause = format!("{cause}: {innermost}");
        }
        Error::Request { location: self.to_string(), cause }
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            // Only a URL keeps the bytes that are not UTF-8, for `parse` to read back.
            Self::Folder(folder) => match url::Url::from_file_path(folder) {
                Ok(url) if folder.to_str().is_none() => url.fmt(f),
                _ => folder.display().fmt(f),
            },
            Self::Bucket { name, prefix } if prefix.is_empty() => write!(f, "s3://{name}"),
            Self::Bucket { name, prefix } => write!(f, "s3://{name}/{prefix}"),
        }
    }
}

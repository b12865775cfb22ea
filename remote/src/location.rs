//! Opens a folder or a bucket as an object store.

use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use annals_store::{IoContext, disk};
use object_store::aws::{AmazonS3Builder, AmazonS3ConfigKey as Key};
use object_store::local::LocalFileSystem;
use object_store::prefix::PrefixStore;
use object_store::{BackoffConfig, ClientOptions, ObjectStore, RetryConfig};

use crate::error::{Error, Result};

/// Long enough for a pack to share a slow line with others.
const REQUEST_TIME: Duration = Duration::from_secs(20 * 60);
const RETRIES: usize = 8;

/// A folder, or a prefix in an S3-compatible bucket.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Location {
    Folder(PathBuf),
    Bucket { name: String, prefix: String },
}

/// How a bucket is reached.
#[derive(Clone, Default)]
pub struct Access {
    /// The environment, of which the `AWS_` variables count.
    pub variables: Vec<(String, String)>,
    /// Whether a cloud's metadata service may be asked for credentials.
    pub instance_credentials: bool,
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

    /// The objects here. A folder is created if need be. Using a bucket takes a tokio runtime.
    pub fn open(&self, access: &Access) -> Result<Arc<dyn ObjectStore>> {
        match self {
            Self::Folder(folder) => {
                disk::create_folder(folder)?;
                let objects = LocalFileSystem::new_with_prefix(folder).map_err(std::io::Error::other);
                Ok(Arc::new(objects.context("open", folder)?.with_fsync(true)))
            }
            Self::Bucket { name, prefix } => {
                let bucket = self.builder(access)?.with_bucket_name(name).build();
                let prefix = object_store::path::Path::parse(prefix).map_err(|cause| self.failed(&cause))?;
                Ok(Arc::new(PrefixStore::new(bucket.map_err(|cause| self.failed(&cause))?, prefix)))
            }
        }
    }

    fn builder(&self, access: &Access) -> Result<AmazonS3Builder> {
        let settings: Vec<(Key, &String)> = (access.variables.iter())
            .filter(|(name, value)| name.starts_with("AWS_") && !value.is_empty())
            .filter_map(|(name, value)| Some((name.to_ascii_lowercase().parse().ok()?, value)))
            .collect();
        let has = |wanted: Key| settings.iter().any(|(key, _)| *key == wanted);
        // Without either pair, object_store would turn to the instance's or the container's metadata service.
        let has_credentials = has(Key::AccessKeyId) && has(Key::SecretAccessKey)
            || has(Key::WebIdentityTokenFile) && has(Key::RoleArn);
        if !has_credentials && !access.instance_credentials {
            return Err(Error::NoCredentials(self.to_string()));
        }
        let mut is_plain_http = false;
        for (key, value) in &settings {
            // object_store panics on a value that cannot stand in a URL or a header.
            let is_endpoint = matches!(key, Key::Endpoint | Key::S3Endpoint);
            let is_url = url::Url::parse(value).is_ok_and(|url| matches!(url.scheme(), "http" | "https"));
            let is_sent = is_endpoint
                || matches!(key, Key::AccessKeyId | Key::Token | Key::Region | Key::DefaultRegion);
            if is_endpoint && !is_url || is_sent && !value.chars().all(|it| it.is_ascii_graphic()) {
                return Err(Error::Variable(key.as_ref().to_ascii_uppercase()));
            }
            is_plain_http |= is_endpoint && value.starts_with("http://");
        }
        let backoff = BackoffConfig {
            init_backoff: Duration::from_millis(250),
            max_backoff: Duration::from_secs(4),
            base: 3.,
        };
        let builder = AmazonS3Builder::new()
            .with_client_options(
                ClientOptions::new().with_allow_http(is_plain_http).with_timeout(REQUEST_TIME),
            )
            .with_retry(RetryConfig { backoff, max_retries: RETRIES, retry_timeout: REQUEST_TIME });
        Ok(settings.into_iter().fold(builder, |builder, (key, value)| builder.with_config(key, value)))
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
            Self::Folder(folder) => folder.display().fmt(f),
            Self::Bucket { name, prefix } if prefix.is_empty() => write!(f, "s3://{name}"),
            Self::Bucket { name, prefix } => write!(f, "s3://{name}/{prefix}"),
        }
    }
}

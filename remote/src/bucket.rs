//! Blocking requests to an S3-compatible bucket.

use std::sync::Arc;
use std::time::Duration;

use annals_model::hash::Item;
use bytes::Bytes;
use futures_util::{StreamExt, TryStreamExt};
use object_store::path::Path;
use object_store::{Error, GetOptions, GetRange, ObjectStore, ObjectStoreExt, PutPayload};
use tokio::runtime::Runtime;

use crate::access::Access;
use crate::backend::{Backend, Listed};
use crate::error::Result;
use crate::location::Location;

/// A request is given up after this long, and a second more for each `SLOWEST` bytes.
const PATIENCE: Duration = Duration::from_secs(45);
const SLOWEST: u64 = 16 << 10;

pub(crate) struct Bucket {
    location: Location,
    store: Arc<dyn ObjectStore>,
    runtime: Runtime,
}

impl Bucket {
    pub(crate) fn open(location: &Location, access: &Access) -> Result<Self> {
        let store = location.open(access)?;
        let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(2).enable_all().build();
        Ok(Self { location: location.clone(), store, runtime: runtime.map_err(|it| location.failed(&it))? })
    }

    fn wait<T>(&self, size: u64, request: impl Future<Output = Result<T, Error>>) -> Result<T> {
        let limit = PATIENCE + Duration::from_secs(size / SLOWEST);
        let answer = self.runtime.block_on(async { tokio::time::timeout(limit, request).await });
        let answer =
            answer.map_err(|_| self.location.failed(&std::io::Error::other("it does not answer")))?;
        answer.map_err(|cause| self.location.failed(&cause))
    }
}

impl Backend for Bucket {
    fn list(&self, folder: &str) -> Result<Vec<Listed>> {
        let (mut pages, mut files) = (self.store.list(Some(&folder.into())), Vec::new());
        while let Some(object) = self.wait(0, pages.try_next())? {
            let stamp =
                Item::of(format!("{} {}", object.last_modified, object.e_tag.unwrap_or_default()).as_bytes());
            let is_direct = object.location.parts_count() == 2;
            files.extend(is_direct.then(|| Listed {
                path: object.location.into(),
                size: object.size,
                stamp,
            }));
        }
        Ok(files)
    }

    fn get_end(&self, path: &str, length: Option<u64>) -> Result<Option<(Bytes, u64)>> {
        let options = GetOptions { range: length.map(GetRange::Suffix), ..GetOptions::default() };
        let request = async { unless_missing(self.store.get_opts(&Path::parse(path)?, options).await) };
        let Some(answer) = self.wait(0, request)? else { return Ok(None) };
        let size = answer.meta.size;
        Ok(Some((self.wait(answer.range.end - answer.range.start, answer.bytes())?, size)))
    }

    fn put(&self, path: &str, parts: Vec<Bytes>) -> Result<()> {
        let payload = PutPayload::from_iter(parts);
        self.wait(payload.content_length() as u64, self.store.put(&path.into(), payload)).map(drop)
    }

    fn delete(&self, paths: &[String]) -> Result<()> {
        let paths: Vec<_> = paths.iter().map(|path| Ok(Path::parse(path)?)).collect();
        let mut answers = self.store.delete_stream(futures_util::stream::iter(paths).boxed());
        while self.wait(0, async { answers.next().await.map(unless_missing).transpose() })?.is_some() {}
        Ok(())
    }
}

fn unless_missing<T>(result: Result<T, Error>) -> Result<Option<T>, Error> {
    match result {
        Err(Error::NotFound { .. }) => Ok(None),
        other => other.map(Some),
    }
}

//! Blocking requests to an object store, which many threads may make at once.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use annals_store::{Hash, IoContext, disk};
use bytes::Bytes;
use futures_util::{StreamExt, TryStreamExt};
use object_store::path::Path;
use object_store::{Error, GetOptions, GetRange, ObjectStore, ObjectStoreExt, PutMode, PutPayload};
use tokio::runtime::Runtime;

use crate::error::Result;
use crate::location::{Access, Location};

const PACKS: &str = "objects";
/// A request is given up after this long, and a second more for each `SLOWEST` bytes.
const PATIENCE: Duration = Duration::from_secs(45);
const SLOWEST: u64 = 16 << 10;
/// No write to a folder takes this long.
const ABANDONED: Duration = Duration::from_secs(60 * 60);

/// The names and sizes of the objects that hold packs.
pub(crate) type Listing = BTreeMap<Hash, u64>;

pub(crate) struct Objects {
    pub location: Location,
    store: Arc<dyn ObjectStore>,
    runtime: Runtime,
}

pub(crate) fn path_of(name: Hash) -> String {
    format!("{PACKS}/{name}")
}

impl Objects {
    pub(crate) fn open(location: &Location, access: &Access) -> Result<Self> {
        let store = location.open(access)?;
        let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(2).enable_all().build();
        Ok(Self {
            location: location.clone(),
            store,
            runtime: runtime.map_err(|cause| location.failed(&cause))?,
        })
    }

    /// Files with other names, such as a file manager leaves, are no concern of ours.
    pub(crate) fn list(&self) -> Result<Listing> {
        let (mut pages, mut listing) = (self.store.list(Some(&PACKS.into())), Listing::new());
        while let Some(object) = self.wait(0, pages.try_next())? {
            let name = object.location.filename().and_then(|name| name.parse().ok());
            let name = name.filter(|name| object.location.as_ref() == path_of(*name));
            listing.extend(name.map(|name| (name, object.size)));
        }
        Ok(listing)
    }

    pub(crate) fn get(&self, path: &str) -> Result<Option<Bytes>> {
        Ok(self.get_end(path, None)?.map(|(bytes, _)| bytes))
    }

    /// An object or its last `length` bytes, with its whole size.
    pub(crate) fn get_end(&self, path: &str, length: Option<u64>) -> Result<Option<(Bytes, u64)>> {
        let options = GetOptions { range: length.map(GetRange::Suffix), ..GetOptions::default() };
        let request = async { unless_missing(self.store.get_opts(&path.into(), options).await) };
        let Some(answer) = self.wait(0, request)? else { return Ok(None) };
        let size = answer.meta.size;
        Ok(Some((self.wait(answer.range.end - answer.range.start, answer.bytes())?, size)))
    }

    pub(crate) fn put(&self, path: &str, parts: Vec<Vec<u8>>) -> Result<u64> {
        let payload: PutPayload = parts.into_iter().map(Bytes::from).collect();
        let size = payload.content_length() as u64;
        self.wait(size, self.store.put(&path.into(), payload)).map(|_| size)
    }

    pub(crate) fn put_if_absent(&self, path: &str, bytes: Vec<u8>) -> Result<()> {
        self.wait(0, async {
            match self.store.put_opts(&path.into(), bytes.into(), PutMode::Create.into()).await {
                Err(Error::AlreadyExists { .. }) => Ok(()),
                result => result.map(drop),
            }
        })
    }

    pub(crate) fn delete(&self, names: &[Hash]) -> Result<()> {
        let paths: Vec<_> = names.iter().map(|name| Ok(Path::from(path_of(*name)))).collect();
        let mut answers = self.store.delete_stream(futures_util::stream::iter(paths).boxed());
        while self.wait(0, async { answers.next().await.map(unless_missing).transpose() })?.is_some() {}
        Ok(())
    }

    /// Removes what killed writes left in a folder: object_store does not list it, and `forget` must reach it.
    pub(crate) fn clear_abandoned(&self) -> Result<()> {
        let Location::Folder(folder) = &self.location else { return Ok(()) };
        for path in disk::list(&folder.join(PACKS))? {
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            if name.split_once('#').is_some_and(|(name, _)| name.parse::<Hash>().is_ok())
                && let Some(time) = disk::unless_missing(path.metadata().and_then(|it| it.modified()))
                    .context("read", &path)?
                && time.elapsed().is_ok_and(|age| age > ABANDONED)
            {
                disk::remove(&path)?;
            }
        }
        Ok(())
    }

    fn wait<T>(&self, size: u64, request: impl Future<Output = Result<T, Error>>) -> Result<T> {
        let limit = PATIENCE + Duration::from_secs(size / SLOWEST);
        let answer = self.runtime.block_on(async { tokio::time::timeout(limit, request).await });
        let answer =
            answer.map_err(|_| self.location.failed(&std::io::Error::other("it does not answer")))?;
        answer.map_err(|cause| self.location.failed(&cause))
    }
}

fn unless_missing<T>(result: Result<T, Error>) -> Result<Option<T>, Error> {
    match result {
        Err(Error::NotFound { .. }) => Ok(None),
        other => other.map(Some),
    }
}

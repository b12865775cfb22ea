//! All that sync asks of a place: whole files by name. No write is conditional, so any disk or bucket will do.

use annals_model::hash::Item;
use bytes::Bytes;

use crate::error::Result;

/// A file in a listing.
#[derive(Clone)]
pub(crate) struct Listed {
    pub path: String,
    pub size: u64,
    /// Changes when the file is written again.
    pub stamp: Item,
}

/// Many threads may call it at once. Paths have `/` between their parts.
pub(crate) trait Backend: Send + Sync {
    /// Each file in `folder`, and in the copies that a conflict made of it.
    fn list(&self, folder: &str) -> Result<Vec<Listed>>;

    /// The copies that conflicts made of the file called `name` at the top.
    fn copies_of(&self, _name: &str) -> Result<Vec<String>> {
        Ok(Vec::new())
    }

    /// A file or its last `length` bytes, with its whole size.
    fn get_end(&self, path: &str, length: Option<u64>) -> Result<Option<(Bytes, u64)>>;

    fn get(&self, path: &str) -> Result<Option<Bytes>> {
        Ok(self.get_end(path, None)?.map(|(bytes, _)| bytes))
    }

    fn put(&self, path: &str, parts: Vec<Bytes>) -> Result<()>;

    /// A file that is gone already is no error.
    fn delete(&self, paths: &[String]) -> Result<()>;

    /// Makes durable what a killed sync wrote or deleted, before anything builds on it.
    fn flush(&self, _folders: &[&str]) -> Result<()> {
        Ok(())
    }

    /// Removes what killed writes left in `folder`, which `forget` must reach too.
    fn clear_abandoned(&self, _folder: &str) -> Result<()> {
        Ok(())
    }
}

/// Whether a service that mirrors folders would add `ending` to the name of a file that two machines wrote.
///
/// The endings of its unfinished downloads, such as `.partial`, are not among these.
pub(crate) fn marks_a_conflict(ending: &str) -> bool {
    ending.starts_with([' ', '-', '_', '(']) || ending.to_lowercase().contains("conflict")
}

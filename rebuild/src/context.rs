//! What every stage works with: the archive's folder, the parsers, and whoever follows the progress.

use annals_clients::Client;
use annals_store::Store;

use crate::{Error, Remark, Result};

#[derive(Clone, Copy)]
pub(crate) struct Context<'a> {
    pub store: &'a Store,
    pub clients: &'static [&'static dyn Client],
    pub observer: &'a Observer,
}

pub(crate) type Observer = dyn Fn(Progress<'_>) + Send + Sync;

/// What a long call is doing.
#[derive(Clone, Copy, Debug)]
pub enum Progress<'a> {
    /// Another process holds the writer's lock.
    Waiting { holder: &'a str },
    /// The views are derived again, for this reason.
    Rebuilding { reason: &'a str },
    /// Something in the archive is or was damaged, and the call goes on. The same may be told several times.
    Warning(&'a Remark),
    /// `done` of `total` bytes have been through the step that `stage` names, such as `storing`.
    Working { stage: &'static str, done: u64, total: u64 },
    /// The same, for a step that counts things other than bytes.
    Counting { stage: &'static str, done: u64, total: u64 },
}

impl Context<'_> {
    pub(crate) fn client(&self, source: &str) -> Result<&'static dyn Client> {
        let client = self.clients.iter().find(|client| client.id() == source);
        client.copied().ok_or_else(|| Error::UnknownSource(source.to_owned()))
    }

    pub(crate) fn report(&self, progress: Progress<'_>) {
        (self.observer)(progress);
    }
}

//! Says what an object holds, so that nobody fetches it to find out.

use annals_model::hash::Item;
use annals_store::{Hash, PackWriter, Store, pack};
use serde::{Deserialize, Serialize};

use crate::contents::Contents;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Label {
    pub pack: Hash,
    /// Of the encrypted pack.
    pub size: u64,
    /// The set of tombstones that the sender had enforced.
    pub enforced: Item,
    /// Chunks that its captures name and the sender has lost, for which nobody should wait.
    pub lost: Vec<Item>,
    pub contents: Contents,
    /// Format 1 had none, nor has an archive that never imported.
    pub sender: Option<Sender>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Sender {
    pub machine: Item,
    /// Tells apart two copies of an archive that still bear one name.
    pub place: Item,
}

impl Label {
    pub(crate) fn to_bytes(&self) -> std::io::Result<Vec<u8>> {
        pack::compress(&serde_json::to_vec(self)?, PackWriter::FAST)
    }

    pub(crate) fn from_bytes(bytes: &[u8]) -> Option<Self> {
        serde_json::from_slice(&pack::decompress(bytes).ok()?).ok()
    }
}

impl Sender {
    pub(crate) fn of(store: &Store) -> annals_store::Result<Option<Self>> {
        let sender = |name: String| Self { machine: Item::of(name.as_bytes()), place: store.place() };
        Ok(store.machine_name()?.map(sender))
    }
}

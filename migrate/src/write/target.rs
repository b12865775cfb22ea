//! Collects the writes that the rules for one item ask for.

use std::path::PathBuf;

use annals_clients::Homes;
use serde_json::Value;

use super::{Delivery, Folder, Sharing, Write, Writer};
use crate::edit::{Config, Entry, Placing};
use crate::left::{Mapped, dropped, skipped};
use crate::model::{Found, Scope};
use crate::read::Setup;
use crate::{Client, Kind, files};

/// The target, while one item is translated for it.
pub(crate) struct Target<'a> {
    pub source: Client,
    pub client: Client,
    pub writer: &'static dyn Writer,
    pub homes: &'a Homes,
    /// What the target has already.
    pub existing: &'a Setup<'a>,
    pub item: &'a Found,
    pub delivery: Delivery,
}

impl Target<'_> {
    pub(super) fn scope(&self) -> &Scope {
        &self.item.scope
    }

    pub(super) fn root(&self) -> PathBuf {
        self.client.root(self.homes)
    }

    /// The client's folder in the item's scope.
    pub(super) fn folder(&self) -> PathBuf {
        self.scope().project.as_ref().map_or_else(|| self.root(), |it| it.join(self.client.folder_name()))
    }

    /// The same, for what has no private place there.
    pub(super) fn shared_folder(&self) -> Mapped<PathBuf> {
        if self.scope().private {
            return Err(dropped(format!(
                "it is private, and {} would keep it in a file that the project shares",
                self.client
            )));
        }
        Ok(self.folder())
    }

    pub(super) fn require_free(&self, kind: Kind, name: &str) -> Mapped<()> {
        match self.existing.find(kind, name, self.scope().project.as_deref()) {
            Some(own) if files::is_same(&own.origin, &self.item.origin) => {
                Err(skipped(format!("{} reads it where it is", self.client)))
            }
            Some(own) => {
                Err(skipped(format!("{} already has {name}, in {}", self.client, own.origin.display())))
            }
            None => Ok(()),
        }
    }

    pub(super) fn change(&mut self, change: impl Into<String>) {
        self.delivery.changes.push(change.into());
    }

    pub(super) fn set(&mut self, file: Config, keys: &[&str], value: Value) {
        self.add_entry(file, keys, value, Placing::Key);
    }

    pub(super) fn add_entry(&mut self, file: Config, keys: &[&str], value: Value, placing: Placing) {
        let keys = keys.iter().map(|key| (*key).to_owned()).collect();
        self.delivery.writes.push(Write::Entry(file, Entry { keys, value, placing }));
    }

    pub(super) fn add_file(&mut self, path: PathBuf, text: String, sharing: Sharing) {
        let is_shared = self.scope().project.is_some() && !self.scope().private;
        let mode = if is_shared { files::SHARED } else { files::OWNER_ONLY };
        self.delivery.writes.push(Write::File { path, text, mode, sharing });
    }

    pub(super) fn add_memory_folder(&mut self, path: PathBuf, folder: Folder) -> Mapped<()> {
        if files::is_occupied(&path) {
            return Err(skipped(format!("{} already has memory for this project", self.client)));
        }
        self.change("copied byte for byte, unredacted");
        self.delivery.writes.push(Write::Folder(path, folder));
        Ok(())
    }
}

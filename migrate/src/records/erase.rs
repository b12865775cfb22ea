//! Removes from the migrations' records what the archive has redacted or forgotten, at the cost of some of their undo.

use std::fs;
use std::path::Path;

use annals_ingest::Redactions;
use annals_ingest::admit::GroupKey;
use annals_store::Tombstone;

use super::journal::{self, JOURNAL};
use super::receipt::{self, RECEIPT, Receipt};
use crate::error::At;
use crate::{Action, Item, Kind, Migrator, Result, files};

impl Migrator {
    /// Erases what the archive's tombstones bar, and those that are `coming`.
    pub fn erase(&self, coming: &[Tombstone]) -> Result<()> {
        if !self.records.exists() {
            return Ok(());
        }
        let _lock = self.lock()?;
        self.erase_under_lock(coming)
    }

    pub(crate) fn erase_under_lock(&self, coming: &[Tombstone]) -> Result<()> {
        let tombstones = [&self.archive.tombstones()?[..], coming].concat();
        if !tombstones.is_empty() || !self.import.excluded.is_empty() {
            receipt::folders(&self.records).iter().try_for_each(|it| self.drop_sessions(it, &tombstones))?;
        }
        let redactions = Redactions::new(&Vec::from_iter(tombstones.iter().filter_map(Tombstone::redaction)));
        let folders = files::children(&self.records).into_iter().filter(|_| !redactions.is_empty());
        folders.flat_map(|folder| files::children(&folder)).try_for_each(|path| redact(&path, &redactions))
    }

    /// A session leaves only its id and paths here, but those name its project.
    fn drop_sessions(&self, folder: &Path, tombstones: &[Tombstone]) -> Result<()> {
        let mut receipt = Receipt::load(folder)?;
        let from = &receipt.plan.from;
        let is_forgotten = |item: &mut Item| {
            let name = GroupKey::of(&item.name).0;
            let bars = |it: &Tombstone| matches!(it, Tombstone::Session { source, group, .. } if source == from && *group == name);
            item.kind == Kind::Session && tombstones.iter().any(bars)
        };
        let gone = Vec::from_iter(receipt.plan.items.extract_if(.., is_forgotten).map(|item| item.id));
        let mut has_changed = !gone.is_empty();
        if has_changed {
            journal::blank(folder, &gone)?;
            if receipt.plan.items.is_empty() {
                return fs::remove_dir_all(folder).at(folder);
            }
            let picks = receipt.request.iter_mut().flat_map(|it| &mut it.pick).map(|it| &mut it.items);
            picks.chain([&mut receipt.failed]).for_each(|ids| ids.retain(|id| !gone.contains(id)));
        }
        // A session that stayed behind may be an excluded project's.
        let is_left = |it: &&mut Item| it.kind == Kind::Session && it.action != Action::Import;
        for item in receipt.plan.items.iter_mut().filter(is_left).filter(|_| !self.import.excluded.is_empty())
        {
            has_changed |= !std::mem::take(&mut item.origin).is_empty();
        }
        if has_changed { receipt.save(&self.records) } else { Ok(()) }
    }
}

/// A client's earlier bytes are deleted instead, since an undo must never write filler into its settings.
fn redact(path: &Path, redactions: &Redactions) -> Result<()> {
    let mut bytes = fs::read(path).at(path)?;
    if !redactions.apply(&mut bytes) {
        Ok(())
    } else if path.ends_with(RECEIPT) || path.ends_with(JOURNAL) {
        files::replace_private(path, &bytes).at(path)
    } else {
        fs::remove_file(path).and_then(|()| files::sync_parent(path)).at(path)
    }
}

//! Undoes the deletion of sessions, so that a restored database has them as they were last seen.

use std::collections::BTreeMap;

use annals_model::event::Key;
use rustc_hash::FxHashMap;

/// The sessions that must be in a restored database. The default names none.
#[derive(Default)]
pub struct Revival {
    /// The journal's size after each import, sorted.
    pub sizes: Vec<u64>,
    /// By the offset of a line: whose it is.
    pub lines: FxHashMap<u64, Owned>,
}

#[derive(Clone, Copy)]
pub struct Owned {
    /// Tells the sessions apart.
    pub session: usize,
    /// Whether the conversation is not itself without this row.
    pub is_essential: bool,
}

/// Follows the rows of a [`Revival`] through a journal.
#[derive(Default)]
pub(super) struct Graves {
    owners: FxHashMap<Key, Owned>,
    /// By subject: the offset of its deletion, and the number of its last row.
    deleted: FxHashMap<Key, (u64, u64)>,
}

impl Graves {
    pub(super) fn row(&mut self, revival: &Revival, subject: Key, offset: u64) {
        if let Some(&owned) = revival.lines.get(&offset) {
            self.owners.entry(subject).or_insert(owned).is_essential |= owned.is_essential;
            self.deleted.remove(&subject);
        }
    }

    pub(super) fn deletion(&mut self, subject: Key, offset: u64, number: u64) {
        if self.owners.contains_key(&subject) {
            self.deleted.insert(subject, (offset, number));
        }
    }

    /// The rows to bring back, by subject and number: all that a session lost from the import on in which it first
    /// lost an essential one. What it lost before was taken back by its user, as by an undo.
    pub(super) fn open(self, revival: &Revival) -> impl Iterator<Item = (Key, u64)> {
        let mut ends = BTreeMap::new();
        for (subject, &(offset, _)) in
            self.deleted.iter().filter(|(subject, _)| self.owners[*subject].is_essential)
        {
            let import = revival.sizes.iter().copied().take_while(|&size| size <= offset).last().unwrap_or(0);
            let end = ends.entry(self.owners[subject].session).or_insert(import);
            *end = import.min(*end);
        }
        self.deleted.into_iter().filter_map(move |(subject, (offset, number))| {
            (offset >= *ends.get(&self.owners[&subject].session)?).then_some((subject, number))
        })
    }
}

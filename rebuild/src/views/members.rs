//! The groups that have records from each file.
//!
//! Each has a row of its own: a database has as many as sessions, and one more must not have them all written again.

use std::collections::BTreeSet;

use annals_model::event::Key;
use annals_store::FileKey;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::{Row, Views};
use crate::Result;

/// By file key, then the hash of the group's name.
#[derive(Serialize, Deserialize)]
struct Member(FileKey, String);

impl Row for Member {
    const TAG: u8 = b'F';
}

pub(crate) fn add(views: &mut Views, file: FileKey, group: String) -> Result<()> {
    let key = [&file.as_bytes()[..], &Key::of(&group).0.to_be_bytes()].concat();
    views.put(key, &Member(file, group))
}

pub(crate) fn of(views: &Views, file: FileKey) -> Result<BTreeSet<String>> {
    Ok(views.all(file.as_bytes())?.into_iter().map(|Member(_, group)| group).collect())
}

/// The groups of every file, read in one scan.
pub(crate) struct Members(FxHashMap<FileKey, BTreeSet<String>>);

impl Members {
    pub(crate) fn read(views: &Views) -> Result<Self> {
        let mut all = FxHashMap::<_, BTreeSet<_>>::default();
        views.scan(&[], |Member(file, group)| _ = all.entry(file).or_default().insert(group))?;
        Ok(Self(all))
    }

    pub(crate) fn of(&self, file: FileKey) -> &BTreeSet<String> {
        static NONE: BTreeSet<String> = BTreeSet::new();
        self.0.get(&file).unwrap_or(&NONE)
    }
}

//! Undoes the deletion of sessions, so that a restored database has them as they were last seen.

use std::collections::BTreeMap;
use std::io::BufRead;

use annals_model::event::Key;
use rusqlite::Connection;
use rustc_hash::{FxHashMap, FxHashSet};
use serde::Deserialize;
use serde_json::value::RawValue;

use super::error::Error;
use super::line;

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
    /// The deleted rows of no such session, by subject: the number of its last row.
    others: FxHashMap<Key, u64>,
}

#[derive(Deserialize)]
struct Row<'a> {
    table: String,
    #[serde(borrow)]
    row: BTreeMap<String, &'a RawValue>,
}

/// A foreign key of one column. Each end is a table and a column.
struct Reference {
    from: (String, String),
    to: (String, String),
}

impl Graves {
    pub(super) fn row(&mut self, revival: &Revival, subject: Key, offset: u64) {
        self.others.remove(&subject);
        if let Some(&owned) = revival.lines.get(&offset) {
            self.owners.entry(subject).or_insert(owned).is_essential |= owned.is_essential;
            self.deleted.remove(&subject);
        }
    }

    pub(super) fn deletion(&mut self, subject: Key, offset: u64, number: u64) {
        if self.owners.contains_key(&subject) {
            self.deleted.insert(subject, (offset, number));
        } else {
            self.others.insert(subject, number);
        }
    }

    /// The deleted rows that the sessions' `current` rows refer to, such as a project, by subject and number.
    ///
    /// `rows` has every row of the journal, and `connection` its tables.
    pub(super) fn referred_to(
        &self,
        connection: &Connection,
        rows: &mut dyn BufRead,
        current: &FxHashMap<Key, u64>,
    ) -> Result<Vec<(Key, u64)>, Error> {
        if self.owners.is_empty() || self.others.is_empty() {
            return Ok(Vec::new());
        }
        let references = Reference::all(connection)?;
        let (mut needed, mut candidates, mut number) = (FxHashSet::default(), Vec::new(), 0);
        line::each(rows, |line| {
            number += 1;
            let Some(subject) = line::subject(line).map(|(_, subject)| Key::of(subject)) else {
                return Ok(());
            };
            let is_owned = self.owners.contains_key(&subject);
            if (if is_owned { current } else { &self.others }).get(&subject) != Some(&number) {
                return Ok(());
            }
            let row: Row<'_> = line::parse(line)?;
            let needs = references.iter().filter_map(|it| Some((&it.to, row.value(&it.from)?)));
            if is_owned {
                needed.extend(needs);
            } else {
                let offers = references.iter().filter_map(|it| Some((&it.to, row.value(&it.to)?)));
                candidates.push(((subject, number), Vec::from_iter(offers), Vec::from_iter(needs)));
            }
            Ok::<_, Error>(())
        })?;
        let mut found = Vec::new();
        while let Some(at) =
            candidates.iter().position(|(_, offers, _)| offers.iter().any(|it| needed.contains(it)))
        {
            let (row, _, needs) = candidates.swap_remove(at);
            needed.extend(needs);
            found.push(row);
        }
        Ok(found)
    }

    /// The rows to bring back, by subject and number: all that a session lost from the import on in which it first
    /// lost an essential one. What it lost before was taken back by its user, as by an undo.
    pub(super) fn open(&self, revival: &Revival) -> impl Iterator<Item = (Key, u64)> {
        let mut ends = BTreeMap::new();
        for (subject, &(offset, _)) in
            self.deleted.iter().filter(|(subject, _)| self.owners[*subject].is_essential)
        {
            let import = revival.sizes.iter().copied().take_while(|&size| size <= offset).last().unwrap_or(0);
            let end = ends.entry(self.owners[subject].session).or_insert(import);
            *end = import.min(*end);
        }
        self.deleted.iter().filter_map(move |(&subject, &(offset, number))| {
            (offset >= *ends.get(&self.owners[&subject].session)?).then_some((subject, number))
        })
    }
}

impl Row<'_> {
    fn value(&self, (table, column): &(String, String)) -> Option<Key> {
        self.row.get(column).filter(|_| self.table == *table).map(|value| Key::of(value.get()))
    }
}

impl Reference {
    fn all(connection: &Connection) -> rusqlite::Result<Vec<Self>> {
        // A key that names no column refers to the primary one.
        let query = r#"SELECT t.name, k."from", k."table",
                coalesce(k."to", (SELECT name FROM pragma_table_info(k."table") WHERE pk = 1), '')
            FROM sqlite_schema t, pragma_foreign_key_list(t.name) k
            WHERE t.type = 'table' GROUP BY t.name, k.id HAVING count(*) = 1"#;
        let mut statement = connection.prepare(query)?;
        let rows = statement
            .query_map([], |it| Ok(Self { from: (it.get(0)?, it.get(1)?), to: (it.get(2)?, it.get(3)?) }))?;
        rows.collect()
    }
}

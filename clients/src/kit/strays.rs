//! Reunites a session's own file with the records that its client wrote into other sessions' files.

use annals_model::event::{Millis, Record};
use annals_model::thread::File;

/// All of a session's records, whichever file they lie in: see [`super::Parsed::owner`].
pub(crate) struct Reunited<'a> {
    /// Its own first, if it has one.
    pub files: Vec<File<'a>>,
    /// In the order of the first file, with the others' records among them by time.
    pub records: Vec<&'a Record>,
    has_own: bool,
}

impl<'a> Reunited<'a> {
    /// `None` if there are no `files`.
    pub(crate) fn of(mut files: Vec<File<'a>>, is_own: impl Fn(&str) -> bool) -> Option<Self> {
        files.sort_by_key(|file| !is_own(file.path));
        let (first, others) = files.split_first()?;
        let mut records: Vec<_> = first.records.iter().collect();
        if !others.is_empty() {
            let mut timed: Vec<_> = files.iter().flat_map(with_latest_time).collect();
            timed.sort_by_key(|(time, _)| *time);
            records = timed.into_iter().map(|(_, record)| record).collect();
        }
        Some(Self { has_own: is_own(first.path), files, records })
    }

    /// The records of a file from which none stray.
    pub(crate) fn alone(file: &File<'a>) -> Self {
        Self { files: vec![*file], records: file.records.iter().collect(), has_own: true }
    }

    /// The session's own file.
    pub(crate) fn own(&self) -> Option<&File<'a>> {
        self.files.first().filter(|_| self.has_own)
    }

    /// The file that holds one of the records.
    pub(crate) fn file(&self, record: &Record) -> &File<'a> {
        let holds = |file: &&File<'a>| file.records.as_ptr_range().contains(&std::ptr::from_ref(record));
        self.files.iter().find(holds).unwrap_or(&self.files[0])
    }
}

/// Each record with the latest time up to it, so that sorting by that keeps the file's order.
fn with_latest_time<'a>(file: &File<'a>) -> impl Iterator<Item = (Option<Millis>, &'a Record)> + use<'a> {
    file.records.iter().scan(None, |latest, record| {
        *latest = record.time.max(*latest);
        Some((*latest, record))
    })
}

//! Reunites a session's own file with the records that its client wrote into other sessions' files.

use annals_model::event::{Millis, Record};
use annals_model::thread::File;
use rustc_hash::FxHashSet;

/// A record that starts no later has none before it: only a byte order mark or empty lines.
pub(crate) const FILE_START: u64 = 16;

/// Whether a group's records open their file, as those that follow another session's do not.
pub fn opens_file(file: &File<'_>) -> bool {
    file.records.first().is_none_or(|first| first.offset <= FILE_START)
}

/// All of a session's records, whichever file they lie in: see [`super::Parsed::owner`] and [`super::Header`].
pub(crate) struct Reunited<'a> {
    /// Its own first.
    pub files: Vec<File<'a>>,
    /// In the order of its own files, with the others' records among them by time.
    pub records: Vec<&'a Record>,
    has_own: bool,
}

impl<'a> Reunited<'a> {
    /// `None` if there are no `files`.
    pub(crate) fn of(mut files: Vec<File<'a>>, is_own: impl Fn(&File<'a>) -> bool) -> Option<Self> {
        files.sort_by_key(|file| !is_own(file));
        let has_own = is_own(files.first()?);
        let (own, others) = files.split_at(files.partition_point(is_own).max(1));
        let mut records: Vec<_> = own.iter().flat_map(|file| file.records).collect();
        if !others.is_empty() {
            let likeness =
                |it: &Record| (it.time, it.id, it.length, it.messages().next().map(|it| it.digest));
            let known: FxHashSet<_> = records.iter().map(|it| likeness(it)).collect();
            let strays = others.iter().flat_map(|file| with_latest_time(file.records));
            let new = strays.filter(|(_, it)| it.time.is_none() || !known.contains(&likeness(it)));
            let mut timed: Vec<_> = with_latest_time(records).chain(new).collect();
            timed.sort_by_key(|(time, _)| *time);
            records = timed.into_iter().map(|(_, record)| record).collect();
        }
        Some(Self { files, records, has_own })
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
fn with_latest_time<'a>(
    records: impl IntoIterator<Item = &'a Record>,
) -> impl Iterator<Item = (Option<Millis>, &'a Record)> {
    records.into_iter().scan(None, |latest, record| {
        *latest = record.time.max(*latest);
        Some((*latest, record))
    })
}

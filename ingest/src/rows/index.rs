//! What a journal already says, as two hashes for each row.

use std::io::{self, BufReader, BufWriter, Seek, Write};

use annals_model::event::Key;
use rustc_hash::FxHashMap;
use tempfile::SpooledTempFile;

use super::line::{self, Kind};

/// How many bytes of deletion markers stay in memory.
const SPOOL: usize = 1 << 20;

pub(super) struct Index {
    /// By the hash of the subject.
    current: FxHashMap<Key, Entry>,
    /// A marker for each row, ready for when it is gone. The hashes cannot give its key back.
    markers: BufWriter<SpooledTempFile>,
}

struct Entry {
    line: Key,
    /// Whether the running scan has yet to meet the row.
    missing: bool,
}

impl Index {
    pub(super) fn new() -> Self {
        Self { current: FxHashMap::default(), markers: BufWriter::new(SpooledTempFile::new(SPOOL)) }
    }

    /// Takes note of a line that is now in the journal.
    pub(super) fn add(&mut self, line: &[u8]) -> io::Result<()> {
        let Some((kind, subject)) = line::subject(line) else { return Ok(()) };
        if kind == Kind::Deletion {
            self.current.remove(&Key::of(subject));
        } else if self
            .current
            .insert(Key::of(subject), Entry { line: Key::of(line), missing: false })
            .is_none()
            && kind == Kind::Row
        {
            self.markers.write_all(subject)?;
            self.markers.write_all(line::DELETED)?;
        }
        Ok(())
    }

    pub(super) fn start_scan(&mut self) {
        self.current.values_mut().for_each(|entry| entry.missing = true);
    }

    /// Notes that the database has this line, and says whether the journal has it too.
    pub(super) fn meet(&mut self, line: &[u8]) -> bool {
        let entry = line::subject(line).and_then(|(_, subject)| self.current.get_mut(&Key::of(subject)));
        entry.is_some_and(|entry| {
            entry.missing = false;
            entry.line == Key::of(line)
        })
    }

    /// Passes on a marker for each row that the scan did not meet.
    pub(super) fn deletions(mut self, emit: &mut dyn FnMut(&[u8]) -> io::Result<()>) -> io::Result<()> {
        self.current.retain(|_, entry| entry.missing);
        if self.current.is_empty() {
            return Ok(());
        }
        let mut markers = self.markers.into_inner()?;
        markers.rewind()?;
        line::each(&mut BufReader::new(markers), |marker| {
            let subject = marker.strip_suffix(line::DELETED).unwrap_or_default();
            self.current.remove(&Key::of(subject)).map_or(Ok(()), |_| emit(marker))
        })
    }
}

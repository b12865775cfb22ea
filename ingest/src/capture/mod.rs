//! Copies what is new in a history file into the archive. The file itself is only ever read.

mod stamp;

use std::fs::File;
use std::io::{self, BufReader, Read, Seek};

use annals_store::{
    Capture, Error, FileId, Frames, Hash, Millis, Part, Recorded, Recorder, Result, StoredFile,
};

pub use self::stamp::Stamp;
use crate::Encoding;
use crate::discover::Found;
use crate::rows::{self, Selection};

/// How much of a database's journal is gathered before it is stored.
const JOURNAL_STEP: usize = 4 << 20;

/// What the archive already holds that a file may repeat.
#[derive(Default)]
pub struct Known<'a> {
    /// The file's own earlier versions.
    pub own: Option<&'a StoredFile>,
    /// A file of the same name elsewhere, of which this may be a moved or grown copy.
    pub namesake: Option<&'a StoredFile>,
    /// Files whose current version has the same size.
    pub same_size: Vec<&'a StoredFile>,
}

pub struct Capturer<'a> {
    pub recorder: Recorder<'a>,
    pub frames: &'a Frames,
    pub now: Millis,
}

impl Capturer<'_> {
    /// Captures `found` as `file`, and tells whether it was new or changed.
    ///
    /// [`Error::Source`] means that this file could not be read, and that others still can be.
    pub fn capture(&mut self, file: &FileId, found: &Found, known: &Known<'_>) -> Result<bool> {
        let previous = known.own.and_then(|own| own.history.current());
        let recorded = match found.kind.encoding {
            Encoding::Rows(selection) => self.record_rows(found, selection, known.own)?,
            Encoding::Plain | Encoding::Zstd => self.record_file(found, known)?,
        };
        if previous.is_some_and(|previous| previous.capture.hash == recorded.hash) {
            return Ok(false);
        }
        let Recorded { size, hash, parts } = recorded;
        let modified = found.metadata.modified().map_or(self.now, Millis::from);
        let previous = previous.map(|version| version.id);
        self.recorder.add_capture(
            file,
            Capture { time: self.now, modified, size, hash, original: None, previous, parts },
        );
        Ok(true)
    }

    fn record_file(&mut self, found: &Found, known: &Known<'_>) -> Result<Recorded> {
        let mut source = File::open(&found.full_path).map_err(Error::Source)?;
        if let Some((own, previous)) = known.own.and_then(with_current) {
            return self.recorder.record(source, Some(own.content(self.frames, previous, 0)));
        }
        let mut twin = None;
        if !known.same_size.is_empty() {
            let hash = Hash::of_start(&source, u64::MAX)
                .and_then(|it| source.rewind().map(|()| it))
                .map_err(Error::Source)?;
            twin = known
                .same_size
                .iter()
                .copied()
                .filter_map(with_current)
                .find(|(_, it)| it.capture.hash == hash);
        }
        let Some((other, version)) = twin.or(known.namesake.and_then(with_current)) else {
            return self.recorder.record(source, None);
        };
        let recorded = self.recorder.record(source, Some(other.content(self.frames, version, 0)))?;
        Ok(Recorded { parts: other.history.detach(version, recorded.parts), ..recorded })
    }

    /// Appends the rows that changed to the database's journal.
    fn record_rows(
        &mut self,
        found: &Found,
        selection: &Selection,
        own: Option<&StoredFile>,
    ) -> Result<Recorded> {
        let hasher = std::cell::RefCell::new(blake3::Hasher::new());
        let journal: Box<dyn Read> = match own.and_then(with_current) {
            Some((own, previous)) => Box::new(own.content(self.frames, previous, 0)),
            None => Box::new(io::empty()),
        };
        let kept = own.and_then(with_current).map_or(0, |(_, previous)| previous.capture.size);
        let mut parts = Vec::from_iter((kept > 0).then_some(Part::Previous(0, kept)));
        let (mut lines, mut failure) = (Vec::new(), None);
        let mut store = |lines: &mut Vec<u8>| {
            self.recorder.append(&mut hasher.borrow_mut(), &std::mem::take(lines)[..], &mut parts)
        };
        let mut gather = |line: &[u8]| {
            lines.extend_from_slice(line);
            if lines.len() >= JOURNAL_STEP {
                failure = store(&mut lines).err();
            }
            failure.as_ref().map_or(Ok(()), |_| Err(io::ErrorKind::Other.into()))
        };
        let mut journal = BufReader::with_capacity(1 << 18, Hashing(journal, &hasher));
        let read = rows::changes(&found.full_path, selection, &mut journal, &mut gather);
        failure.map_or(read.map_err(|error| Error::Source(io::Error::other(error))), Err)?;
        store(&mut lines)?;
        Ok(Recorded::of(&hasher.borrow(), parts))
    }
}

/// Tells whether capturing `found` would store a new version, and stores nothing.
pub fn differs(found: &Found, own: Option<&StoredFile>, frames: &Frames) -> io::Result<bool> {
    let Some((own, previous)) = own.and_then(with_current) else { return Ok(true) };
    let Encoding::Rows(selection) = found.kind.encoding else {
        let hash = Hash::of_start(File::open(&found.full_path)?, u64::MAX)?;
        return Ok(hash != previous.capture.original.unwrap_or(previous.capture.hash));
    };
    let mut changed = false;
    let mut note = |_: &[u8]| {
        changed = true;
        Ok(())
    };
    rows::changes(&found.full_path, selection, &mut own.content(frames, previous, 0), &mut note)
        .map_err(io::Error::other)?;
    Ok(changed)
}

fn with_current(file: &StoredFile) -> Option<(&StoredFile, &annals_store::Version)> {
    Some((file, file.history.current()?))
}

/// Hashes what is read through it.
struct Hashing<'a, R>(R, &'a std::cell::RefCell<blake3::Hasher>);

impl<R: Read> Read for Hashing<'_, R> {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        self.0.read(into).inspect(|&length| _ = self.1.borrow_mut().update(&into[..length]))
    }
}

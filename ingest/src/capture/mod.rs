//! Copies what is new in a history file into the archive. The file itself is only ever read.

mod scout;
mod screen;
mod stamp;

use std::fs::File;
use std::io::{self, BufReader, Read, Seek};
use std::path::Path;

use annals_clients::read::Reader;
use annals_clients::rows::Selection;
use annals_clients::{Client, Encoding, Framing, Grouping};
use annals_store::{
    Capture, Error, FileId, Frames, Hash, Millis, Part, Recorded, Recorder, Result, StoredFile,
};

pub use self::scout::{Whereabouts, scout};
pub use self::screen::{Barred, Blanked, Reason, Verdict};
pub use self::stamp::Stamp;
use crate::discover::Found;
use crate::rows;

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

/// A history file, with its client and what must stay out of the archive.
#[derive(Clone, Copy)]
pub struct Subject<'a> {
    pub client: &'a dyn Client,
    pub found: &'a Found,
    pub barred: &'a Barred,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    Stored,
    Unchanged,
    Barred(Reason),
}

/// What there is to archive of a file.
enum Input {
    Nothing(Reason),
    File(File),
    /// Bytes that were judged in memory, with the file's own hash where they differ from it.
    Bytes(Vec<u8>, Option<Hash>),
    Rows(&'static Selection),
}

impl Capturer<'_> {
    /// Captures `subject` as `file`.
    ///
    /// [`Error::Source`] means that this file could not be read, and that others still can be.
    pub fn capture(&mut self, file: &FileId, subject: Subject<'_>, known: &Known<'_>) -> Result<Outcome> {
        let previous = known.own.and_then(|own| own.history.current());
        let (recorded, original) = match subject.input().map_err(Error::Source)? {
            Input::Nothing(reason) => return Ok(Outcome::Barred(reason)),
            Input::File(source) => (self.record_file(source, known)?, None),
            Input::Bytes(bytes, original) => (self.record_file(io::Cursor::new(bytes), known)?, original),
            Input::Rows(selection) => (self.record_rows(subject, selection, known.own)?, None),
        };
        if previous.is_some_and(|previous| previous.capture.hash == recorded.hash) {
            return Ok(Outcome::Unchanged);
        }
        let Recorded { size, hash, parts } = recorded;
        let modified = subject.found.metadata.modified().map_or(self.now, Millis::from);
        let previous = previous.map(|version| version.id);
        self.recorder
            .add_capture(file, Capture { time: self.now, modified, size, hash, original, previous, parts });
        Ok(Outcome::Stored)
    }

    fn record_file(&mut self, mut source: impl Read + Seek, known: &Known<'_>) -> Result<Recorded> {
        if let Some((own, previous)) = known.own.and_then(with_current) {
            return self.recorder.record(source, Some(own.content(self.frames, previous, 0)));
        }
        let mut twin = None;
        if !known.same_size.is_empty() {
            let hash = annals_store::hash_of_start(&mut source, u64::MAX)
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
        subject: Subject<'_>,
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
        let read = subject.new_rows(selection, &mut journal, &mut gather);
        failure.map_or(read.map_err(Error::Source), Err)?;
        store(&mut lines)?;
        Ok(Recorded::of(&hasher.borrow(), parts))
    }
}

impl Subject<'_> {
    /// What capturing would do. Nothing is stored.
    pub fn preview(self, own: Option<&StoredFile>, frames: &Frames) -> io::Result<Outcome> {
        let is_same = match (self.input()?, own.and_then(with_current)) {
            (Input::Nothing(reason), _) => return Ok(Outcome::Barred(reason)),
            (_, None) => false,
            (Input::File(file), Some((_, previous))) => {
                annals_store::hash_of_start(file, u64::MAX)? == previous.capture.hash
            }
            (Input::Bytes(bytes, _), Some((_, previous))) => Hash::of(&bytes) == previous.capture.hash,
            (Input::Rows(selection), Some((own, previous))) => {
                let mut size = 0;
                let mut count = |line: &[u8]| {
                    size += line.len();
                    Ok(())
                };
                self.new_rows(selection, &mut own.content(frames, previous, 0), &mut count)?;
                size == 0
            }
        };
        Ok(if is_same { Outcome::Unchanged } else { Outcome::Stored })
    }

    fn reader(&self) -> Reader<'_> {
        Reader { client: self.client, path: &self.found.path, kind: &self.found.kind }
    }

    fn input(&self) -> io::Result<Input> {
        let (kind, mut file) = (&self.found.kind, open_source(&self.found.full_path)?);
        if let Encoding::Rows(selection) = kind.encoding {
            let verdict = self.barred.judge(self.reader(), io::empty())?;
            return Ok(if let Verdict::Nothing(reason) = verdict {
                Input::Nothing(reason)
            } else {
                Input::Rows(selection)
            });
        }
        if self.barred.is_empty() {
            return Ok(Input::File(file));
        }
        // A shared file is judged and stored from one reading, so that no line can slip in between.
        let mut shared = Vec::new();
        let verdict = if kind.grouping == Grouping::PerRecord {
            file.read_to_end(&mut shared)?;
            if kind.framing == Framing::Lines {
                // An unfinished line may not have named its session yet.
                let end = self.reader().read(&shared[..], 0, &mut drop)? as usize;
                shared.truncate(if shared[end..].trim_ascii().is_empty() { shared.len() } else { end });
            }
            self.barred.judge(self.reader(), io::Cursor::new(&shared))?
        } else {
            self.barred.judge(self.reader(), &file)?
        };
        file.rewind()?;
        Ok(match verdict {
            Verdict::Nothing(reason) => Input::Nothing(reason),
            Verdict::All if kind.grouping == Grouping::PerRecord => Input::Bytes(shared, None),
            Verdict::All => Input::File(file),
            Verdict::Only(bytes) => Input::Bytes(bytes, Some(annals_store::hash_of_start(file, u64::MAX)?)),
            Verdict::Holes(holes) => {
                let mut bytes = Vec::new();
                Blanked::new(&shared[..], &holes).read_to_end(&mut bytes)?;
                Input::Bytes(bytes, Some(Hash::of(&shared)))
            }
        })
    }

    /// Passes the lines that `journal` lacks, and that are not barred, to `line`.
    fn new_rows(
        &self,
        selection: &Selection,
        journal: &mut dyn io::BufRead,
        line: &mut dyn FnMut(&[u8]) -> io::Result<()>,
    ) -> io::Result<()> {
        let mut is_admitted = self.barred.line_filter(self.reader());
        let mut admit = |bytes: &[u8]| if is_admitted(bytes) { line(bytes) } else { Ok(()) };
        rows::changes(&self.found.full_path, selection, journal, &mut admit).map_err(io::Error::other)
    }
}

/// Opens a history file, and refuses whatever else has taken its place since it was listed.
pub fn open_source(path: &Path) -> io::Result<File> {
    let mut options = File::options();
    // Opening a FIFO would wait for a writer.
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::custom_flags(&mut options, libc::O_NONBLOCK);
    let file = options.read(true).open(path)?;
    if file.metadata()?.is_file() { Ok(file) } else { Err(io::Error::other("no longer a regular file")) }
}

/// A file's current version, unless some of its bytes are lost, as a new version must not build on those.
fn with_current(file: &StoredFile) -> Option<(&StoredFile, &annals_store::Version)> {
    Some((file, file.history.current().filter(|version| file.is_whole(version))?))
}

/// Hashes what is read through it.
struct Hashing<'a, R>(R, &'a std::cell::RefCell<blake3::Hasher>);

impl<R: Read> Read for Hashing<'_, R> {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        self.0.read(into).inspect(|&length| _ = self.1.borrow_mut().update(&into[..length]))
    }
}

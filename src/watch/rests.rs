//! Spaces out the imports of a large database or a very long transcript, which a client at work writes to all the time.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use annals_ingest::rows::size_on_disk;

use super::RESCAN;

/// A database rests a second for each so many bytes. A busy client's WAL starts over several times meanwhile, so
/// the next import hashes every page, and that should take less than a hundredth of the rest.
const BYTES_A_SECOND: u64 = 32 << 20;
/// A conversation is assembled whole when it grows. Past this time, its file rests [`SLOW_REST`] times as long.
const SLOW: Duration = Duration::from_millis(250);
const SLOW_REST: u32 = 10;

#[derive(Default)]
pub(super) struct Rests {
    under_way: HashMap<PathBuf, Rest>,
    /// How long the last import of each took, if it was slow.
    slow: HashMap<PathBuf, Duration>,
}

struct Rest {
    end: Instant,
    /// Whether a look is due at its end, with which the next begins.
    has_held_back: bool,
}

impl Rests {
    /// Takes the files that are resting out of `written`, and returns when the first of them needs a look.
    pub(super) fn hold_back(&mut self, written: &mut Vec<PathBuf>, now: Instant) -> Option<Instant> {
        let mut ends = Vec::new();
        written
            .retain(|path| self.end_of(path, self.length_for(path), now).map(|end| ends.push(end)).is_none());
        ends.into_iter().min()
    }

    /// Notes how long the import of the files that were `written` took.
    pub(super) fn note(&mut self, written: Vec<PathBuf>, took: Duration) {
        for path in written {
            _ = if took > SLOW { self.slow.insert(path, took) } else { self.slow.remove(&path) };
        }
    }

    /// A small file never rests, whatever has held its import up.
    fn length_for(&self, path: &Path) -> Duration {
        let is_database = path
            .extension()
            .is_some_and(|own| ["db", "sqlite", "sqlite3", "vscdb"].iter().any(|it| own == *it));
        let most = if is_database { Some(RESCAN) } else { self.slow.get(path).map(|took| *took * SLOW_REST) };
        most.map_or(Duration::ZERO, |most| length_at(size_on_disk(path)).min(most))
    }

    fn end_of(&mut self, path: &Path, length: Duration, now: Instant) -> Option<Instant> {
        (!length.is_zero()).then_some(())?;
        let rest = self.under_way.entry(path.to_owned()).or_insert(Rest { end: now, has_held_back: false });
        if rest.end <= now && rest.has_held_back {
            rest.end += length;
        }
        rest.has_held_back = rest.end > now;
        if !rest.has_held_back {
            rest.end = now + length;
        }
        rest.has_held_back.then_some(rest.end)
    }
}

fn length_at(size: u64) -> Duration {
    Duration::from_secs(size / BYTES_A_SECOND).min(RESCAN)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rest_grows_with_the_database_up_to_a_minute() {
        assert_eq!([30 << 20, 320 << 20, 2 << 30].map(|size| length_at(size).as_secs()), [0, 10, 60]);
    }

    #[test]
    fn a_transcript_rests_only_while_it_is_large_and_slow_to_import() {
        let (mut rests, folder) = (Rests::default(), tempfile::tempdir().unwrap());
        let paths = [("long.jsonl", 640 << 20), ("short.jsonl", 1 << 20)].map(|(name, size)| {
            std::fs::File::create(folder.path().join(name)).unwrap().set_len(size).unwrap();
            folder.path().join(name)
        });
        let mut after = |millis| {
            rests.note(paths.to_vec(), Duration::from_millis(millis));
            paths.each_ref().map(|path| rests.length_for(path).as_secs())
        };
        assert_eq!([100, 500, 9000, 100].map(&mut after), [[0, 0], [5, 0], [20, 0], [0, 0]]);
    }

    #[test]
    fn a_stream_of_writes_gets_one_import_for_each_rest_and_a_lone_write_its_own() {
        let (mut rests, start) = (Rests::default(), Instant::now());
        let mut write = |second| {
            let end =
                rests.end_of(Path::new("a.db"), Duration::from_secs(30), start + Duration::from_secs(second));
            end.map(|end| (end - start).as_secs())
        };
        assert_eq!([0, 1, 29, 31, 200].map(&mut write), [None, Some(30), Some(30), Some(60), None]);
    }
}

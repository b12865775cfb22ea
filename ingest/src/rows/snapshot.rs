//! Opens a client's database for one consistent read, without changing or adding a file beside it.
//!
//! Even a read-only connection creates the `-wal` and `-shm` files of a database in WAL mode. So SQLite's
//! locks are used only where both exist. Otherwise no client has the database open: it is read without
//! locks, and what was read counts only if the files then prove to be unchanged.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use percent_encoding::{NON_ALPHANUMERIC, percent_encode};
use rusqlite::config::DbConfig;
use rusqlite::{Connection, OpenFlags};

use super::error::Error;

/// Longer than a tick of the clock that dates files: a write after this long changes the date.
const TICK: Duration = Duration::from_millis(20);
const WITHOUT_LOCKS: &str = if cfg!(windows) { "vfs=win32-none" } else { "vfs=unix-none" };

/// The files whose change means that the database changed.
pub fn companions(database: &Path) -> Vec<PathBuf> {
    // SQLite keeps them beside the file that a link leads to.
    let target = database.is_symlink().then(|| fs::canonicalize(database).ok()).flatten();
    vec![beside(target.as_deref().unwrap_or(database), "-wal")]
}

/// A connection within one read transaction.
pub(super) struct Snapshot {
    pub connection: Connection,
    /// The files that are read without a lock, as they were beforehand.
    unlocked: Vec<(PathBuf, Option<Stamp>)>,
}

impl Snapshot {
    pub(super) fn open(database: &Path) -> Result<Self, Error> {
        let database = fs::canonicalize(database)?;
        let wal = beside(&database, "-wal");
        let (main_stamp, wal_stamp) = (Stamp::of(&database)?, Stamp::of(&wal)?);
        let mut header = Vec::new();
        File::open(&database)?.take(20).read_to_end(&mut header)?;
        // SQLite would delete a WAL that lies beside an empty file.
        if header.is_empty() {
            return Ok(Self { connection: Connection::open_in_memory()?, unlocked: Vec::new() });
        }
        let can_lock = match wal_stamp {
            Some(_) => beside(&database, "-shm").exists(),
            None => header.get(19) != Some(&2),
        };
        let (options, unlocked) = if can_lock {
            ("readonly_shm=1", Vec::new())
        } else if wal_stamp.is_some_and(|stamp| stamp.size > 0) {
            (WITHOUT_LOCKS, vec![(database.clone(), main_stamp), (wal, wal_stamp)])
        } else {
            ("immutable=1", vec![(database.clone(), main_stamp)])
        };
        if unlocked.iter().filter_map(|(_, stamp)| *stamp).any(Stamp::is_fresh) {
            std::thread::sleep(TICK);
        }
        let snapshot = Self { connection: connect(&database, options)?, unlocked };
        snapshot.check()?;
        snapshot.connection.execute_batch("BEGIN")?;
        Ok(snapshot)
    }

    /// Whether all that was read so far belongs to one state of the database.
    pub(super) fn check(&self) -> Result<(), Error> {
        for (path, before) in &self.unlocked {
            if Stamp::of(path)? != *before {
                return Err(Error::Unsteady);
            }
        }
        Ok(())
    }
}

fn connect(database: &Path, options: &str) -> Result<Connection, Error> {
    let path = percent_encode(database.as_os_str().as_encoded_bytes(), NON_ALPHANUMERIC);
    let flags =
        OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_URI | OpenFlags::SQLITE_OPEN_NO_MUTEX;
    let connection = Connection::open_with_flags(format!("file:{path}?{options}"), flags)?;
    // A client that holds the lock may be closing and removing its WAL, which SQLite would then make anew.
    connection.busy_timeout(Duration::ZERO)?;
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)?;
    if options == WITHOUT_LOCKS {
        // This keeps the WAL's index in memory, where it would otherwise go to a `-shm` file.
        connection.pragma_update(None, "locking_mode", "EXCLUSIVE")?;
    }
    Ok(connection)
}

fn beside(database: &Path, suffix: &str) -> PathBuf {
    let mut name = database.as_os_str().to_owned();
    name.push(suffix);
    name.into()
}

#[derive(Clone, Copy, PartialEq, Eq)]
struct Stamp {
    size: u64,
    modified: SystemTime,
}

impl Stamp {
    fn of(path: &Path) -> io::Result<Option<Self>> {
        match fs::metadata(path) {
            Ok(found) => Ok(Some(Self { size: found.len(), modified: found.modified()? })),
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
            Err(error) => Err(error),
        }
    }

    fn is_fresh(self) -> bool {
        self.modified.elapsed().is_ok_and(|age| age < TICK)
    }
}

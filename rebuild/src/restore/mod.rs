//! Puts archived files back where a client finds them.
//!
//! Nothing that differs is overwritten, and nothing is written outside the target.

mod deleted;
mod target;
mod wanted;
mod write;

use std::collections::{BTreeMap, BTreeSet};

use annals_clients::{Grouping, exports};
use annals_model::ConversationId;
use annals_store::{Capture, Frames, Hash, Millis};
use serde::Serialize;

pub use self::deleted::is_deleted;
pub use self::target::RestoreTarget;
use self::wanted::{Wanted, files_of};
use self::write::{Job, Outcome};
use crate::mark_files::is_mark;
use crate::views::lookup;
use crate::views::rows::{FileRow, GroupRow};
use crate::{Archive, Progress, Remark, Result};

const SHARED: &str = "other sessions share this file, and the one that is there stays";
const DIFFERS: &str = "a different file is there; move it away, or restore to another folder";
const INCOMPLETE: &str =
    "these conversations lie in different versions of this file; restore each to a folder of its own";
const LIVE_DATABASE: &str = "annals never writes a client's live database";

#[derive(Debug, Default, Serialize)]
pub struct RestoreReport {
    pub restored: Vec<String>,
    /// Already there, with the archived bytes or with more after them.
    pub present: Vec<String>,
    /// Left as they are, and no fault: files that other sessions share.
    pub skipped: Vec<Remark>,
    /// Not restored.
    pub failed: Vec<Remark>,
}

/// What was asked for. Conversations can do without the files that they share with others.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Extent {
    Conversations,
    Everything,
}

/// What goes to one path. Of the files wanted there, the one with the greatest claim is written.
struct Place<'a> {
    claim: Claim,
    wanted: &'a Wanted,
    all: Vec<&'a Wanted>,
}

/// Claims are compared field by field, in this order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Claim {
    is_vital: bool,
    modified: Millis,
    size: u64,
    hash: Hash,
}

/// Restores the conversations called `names`, with their subagents, side files and base files.
pub fn restore(archive: &Archive, names: &[String], target: &RestoreTarget) -> Result<RestoreReport> {
    let wanted = archive.read(|snapshot| files_of(archive, &snapshot, names))?;
    restore_files(archive, wanted, target, Extent::Conversations)
}

/// Restores the current version of every archived path.
pub fn restore_all(archive: &Archive, target: &RestoreTarget) -> Result<RestoreReport> {
    let wanted = archive.read(|snapshot| {
        let mut wanted = Vec::new();
        snapshot.views.scan(&[], |FileRow { stored, .. }| {
            let file = &stored.history.file;
            wanted.extend((!is_mark(file)).then(|| Wanted::current(file.key())));
        })?;
        Ok(wanted)
    })?;
    restore_files(archive, wanted, target, Extent::Everything)
}

/// How many of a conversation's files are neither where they were found nor where `target` would put them.
pub fn count_gone(archive: &Archive, id: ConversationId, target: &RestoreTarget) -> Result<usize> {
    archive.read(|snapshot| {
        let group = lookup::find(&snapshot.views, &id.to_string())?.group();
        let Ok(client) = archive.client(&group.source) else { return Ok(0) };
        let row: GroupRow = snapshot.views.get(group.key())?.unwrap_or_default();
        // A file that was moved or copied has one name in all of its places.
        let mut is_there: BTreeMap<String, bool> = BTreeMap::new();
        for key in BTreeSet::from_iter(row.shares.iter().map(|share| share.file)) {
            let FileRow { stored, .. } = snapshot.views.require(key.as_bytes())?;
            let file = &stored.history.file;
            let Ok(kind) = client.classify(&file.path) else { continue };
            let is_anothers = matches!(&kind.grouping, Grouping::Path(own) if *own != group.name);
            if !is_anothers && !is_mark(file) && file.root != exports::folder(client) {
                let place = target.destination(archive, &snapshot.views, file)?;
                *is_there.entry(kind.name).or_default() |=
                    file.full_path().exists() || place.is_ok_and(|(base, path)| base.join(path).exists());
            }
        }
        Ok(is_there.values().filter(|is_there| !**is_there).count())
    })
}

fn restore_files(
    archive: &Archive,
    wanted: Vec<Wanted>,
    target: &RestoreTarget,
    extent: Extent,
) -> Result<RestoreReport> {
    let mut report = RestoreReport::default();
    // Several machines or homes may have had a file at one path, and the one changed last is restored.
    let places = archive.read(|snapshot| {
        let mut places = BTreeMap::new();
        for wanted in &wanted {
            let FileRow { stored, .. } = snapshot.views.require(wanted.key.as_bytes())?;
            let Some(version) = wanted.version(&stored) else { continue };
            let Capture { modified, size, hash, .. } = version.capture;
            let claim = Claim { is_vital: wanted.is_vital, modified, size, hash };
            let file = &stored.history.file;
            let place = places
                .entry(match target.destination(archive, &snapshot.views, file)? {
                    Ok((base, path)) => (Ok(base), path),
                    Err(reason) => (Err(reason), file.full_path()),
                })
                .or_insert(Place { claim, wanted, all: Vec::new() });
            place.all.push(wanted);
            if claim > place.claim {
                (place.claim, place.wanted) = (claim, wanted);
            }
        }
        Ok(places)
    })?;
    let (frames, total) = (Frames::new(&archive.store), places.values().map(|place| place.claim.size).sum());
    let mut done = 0;
    let places: Vec<_> = places.into_iter().collect();
    for step in places.chunks(256) {
        let rows: Vec<FileRow> = archive.read(|snapshot| {
            step.iter().map(|(_, place)| snapshot.views.require(place.wanted.key.as_bytes())).collect()
        })?;
        for (((base, path), place), FileRow { stored, .. }) in step.iter().zip(rows) {
            let Place { claim, wanted, all } = place;
            archive.report(Progress::Working { stage: "restoring", done, total });
            done += claim.size;
            let Some(version) = wanted.version(&stored).cloned() else { continue };
            let base = match base {
                Ok(base) => base,
                Err(reason) => {
                    report.failed.push(Remark::new(path, reason));
                    continue;
                }
            };
            let full = base.join(path);
            let job = Job {
                archive,
                frames: &frames,
                base,
                path,
                is_live: matches!(target, RestoreTarget::Clients(_)),
                wanted: all,
            };
            match job.run(stored, &version) {
                Ok(Outcome::Restored) => report.restored.push(full.to_string_lossy().into_owned()),
                Ok(Outcome::Present) => report.present.push(full.to_string_lossy().into_owned()),
                Ok(Outcome::SharedDiffers) if extent == Extent::Conversations => {
                    report.skipped.push(Remark::new(&full, SHARED))
                }
                Ok(Outcome::Differs | Outcome::SharedDiffers) => {
                    report.failed.push(Remark::new(&full, DIFFERS))
                }
                Ok(Outcome::SideDatabase) if extent == Extent::Conversations => {
                    report.skipped.push(Remark::new(&full, LIVE_DATABASE))
                }
                Ok(Outcome::LiveDatabase | Outcome::SideDatabase) => {
                    report.failed.push(Remark::new(&full, LIVE_DATABASE))
                }
                Ok(Outcome::Incomplete) => report.failed.push(Remark::new(&full, INCOMPLETE)),
                Err(error) => report.failed.push(Remark::new(&full, error)),
            }
        }
    }
    Ok(report)
}

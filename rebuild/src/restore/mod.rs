//! Puts archived files back where a client finds them.
//!
//! Nothing that differs is overwritten, and nothing is written outside the target.

mod write;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use annals_clients::{Grouping, Homes};
use annals_model::event::Event;
use annals_store::{CaptureId, FileId, FileKey, Frames, StoredFile, Version};
use serde::Serialize;

use self::write::{Job, Outcome};
use crate::archive::Snapshot;
use crate::assemble::sources::{Loader, Source};
use crate::views::lookup;
use crate::views::rows::{Child, ConversationRow, FileRow};
use crate::{Archive, Progress, Remark, Result};

/// Where files go.
#[derive(Clone, Debug)]
pub enum RestoreTarget {
    /// The clients' own folders. A database is never written there, as a client may have it open.
    Clients(Homes),
    /// A folder that stands for the home.
    Folder(PathBuf),
}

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

/// A file to restore.
struct Wanted {
    key: FileKey,
    /// The version, where it is not the file's current one.
    version: Option<CaptureId>,
    /// The session that it is wanted for, if that has messages in it.
    session: Option<String>,
}

/// What goes to one path. Of the files wanted there, the one with the greatest claim is written.
struct Place<'a, Claim> {
    claim: Claim,
    wanted: &'a Wanted,
    sessions: BTreeSet<&'a str>,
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
        snapshot.views.scan(&[], |row: FileRow| {
            wanted.push(Wanted { key: row.stored.history.file.key(), version: None, session: None })
        })?;
        Ok(wanted)
    })?;
    restore_files(archive, wanted, target, Extent::Everything)
}

fn files_of(archive: &Archive, snapshot: &Snapshot, names: &[String]) -> Result<Vec<Wanted>> {
    let views = &snapshot.views;
    let mut rows = names.iter().map(|name| lookup::find(views, name)).collect::<Result<Vec<_>>>()?;
    let (mut seen, mut groups) = (BTreeSet::new(), BTreeSet::new());
    while let Some(row) = rows.pop() {
        if seen.insert(row.conversation.id) {
            for child in views.all::<Child>(&row.conversation.id.key())? {
                rows.push(views.require::<ConversationRow>(child.id.key())?);
            }
            groups.insert(row.group());
        }
    }
    let log = snapshot.log(&archive.store)?;
    let loader = Loader::new(views, &log);
    let mut wanted = Vec::new();
    for group in groups {
        let sources = loader.load(archive.client(&group.source)?, &group)?;
        // Of a transcript that was emptied or copied, the version that the conversation shows is the one to resume.
        let current = sources.versions.values().flatten().filter_map(|handles| handles.first());
        // Another session's file that only lends a title is not needed.
        let is_needed = |it: &&Source| !matches!(&it.kind.grouping, Grouping::Path(own) if !sources.versions.contains_key(own));
        let current: Vec<_> =
            current.map(|&handle| &sources.all[handle as usize]).filter(is_needed).collect();
        let unparsed = sources
            .all
            .iter()
            .filter(is_needed)
            .filter(|it| current.iter().all(|shown| shown.kind.name != it.kind.name));
        let want = |it: &Source, version| {
            let mut events = it.records.iter().flat_map(|record| &record.events);
            let has_messages = events.any(|event| matches!(event, Event::Message(_)));
            Wanted { key: it.id().key(), version, session: has_messages.then(|| group.name.clone()) }
        };
        wanted.extend(unparsed.map(|it| want(it, None)));
        let version = |it: &Source| (it.kind.grouping != Grouping::PerRecord).then_some(it.version.id);
        wanted.extend(current.iter().map(|it| want(it, version(it))));
    }
    Ok(wanted)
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
            let Some(Version { capture, .. }) = wanted.version(&stored) else { continue };
            let claim = (capture.modified, capture.size, capture.hash);
            let file = &stored.history.file;
            let place = places
                .entry((base(archive, file, target), relative(file, target)))
                .or_insert(Place { claim, wanted, sessions: BTreeSet::new() });
            place.sessions.extend(wanted.session.as_deref());
            if claim > place.claim {
                (place.claim, place.wanted) = (claim, wanted);
            }
        }
        Ok(places)
    })?;
    let (frames, total) = (Frames::new(&archive.store), places.values().map(|place| place.claim.1).sum());
    let mut done = 0;
    let places: Vec<_> = places.into_iter().collect();
    for step in places.chunks(256) {
        let rows: Vec<FileRow> = archive.read(|snapshot| {
            step.iter().map(|(_, place)| snapshot.views.require(place.wanted.key.as_bytes())).collect()
        })?;
        for (((base, path), place), FileRow { stored, .. }) in step.iter().zip(rows) {
            let Place { claim: (_, size, _), wanted, sessions } = place;
            archive.report(Progress::Working { stage: "restoring", done, total });
            done += size;
            let Some(version) = wanted.version(&stored).cloned() else { continue };
            let full = base.join(path);
            let job = Job {
                archive,
                frames: &frames,
                base,
                path,
                is_live: matches!(target, RestoreTarget::Clients(_)),
                sessions,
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
                Err(error) => report.failed.push(Remark::new(&full, error)),
            }
        }
    }
    Ok(report)
}

/// The folder outside which nothing of `file` may land.
fn base(archive: &Archive, file: &FileId, target: &RestoreTarget) -> PathBuf {
    let homes = match target {
        RestoreTarget::Folder(folder) => return folder.clone(),
        RestoreTarget::Clients(homes) => homes,
    };
    let roots = archive.client(&file.source).map(|client| client.roots(homes)).unwrap_or_default();
    let same = roots.iter().find(|root| root.folder == Path::new(&file.root));
    let root = same.or_else(|| roots.iter().find(|root| root.in_home == file.in_home)).or(roots.first());
    root.map_or_else(
        || homes.home.join(format!(".{}", file.source.replace(['/', '\\', '.'], "-"))),
        |root| root.folder.clone(),
    )
}

const SHARED: &str = "other sessions share this file, and the one that is there stays";
const DIFFERS: &str = "a different file is there; move it away, or restore to another folder with --to";
const LIVE_DATABASE: &str =
    "annals never writes a client's live database; restore to another folder with --to";

impl Wanted {
    fn version<'a>(&self, file: &'a StoredFile) -> Option<&'a Version> {
        let named =
            self.version.and_then(|id| file.history.versions().iter().find(|version| version.id == id));
        named.or_else(|| file.history.current())
    }
}

fn relative(file: &FileId, target: &RestoreTarget) -> PathBuf {
    match target {
        RestoreTarget::Folder(_) => Path::new(&file.in_home).join(&file.path),
        RestoreTarget::Clients(_) => PathBuf::from(&file.path),
    }
}

//! Mends an archive: saves what damaged packs still hold, finds the rest elsewhere, and derives all again.
//!
//! A damaged pack leaves `raw/` only once all that could be saved of it is durable, so a repair that is
//! interrupted can simply be run again.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};

use annals_remote::chunk_item;
use annals_store::log::Log;
use annals_store::mend::mend;
use annals_store::{Hash, IoContext, PackWriter, Store, disk, read_what_is_left, salvage};

use super::check::{Findings, check_format, examine, noted, unaccounted};
use super::losses;
use super::report::{Area, Verification};
use super::rescue::Rescue;
use super::versions::Unreadable;
use crate::{Archive, Result};

/// Another copy of the archive, such as a sync remote. All that it gives is checked against its hash.
pub trait Spares {
    /// The bytes of the pack called `name`, if it has them.
    fn pack(&mut self, _name: Hash) -> Option<Vec<u8>> {
        None
    }

    /// Passes each chunk that it has of `wanted` to `found`, and stops at that one's first error.
    fn chunks(
        &mut self,
        _wanted: &BTreeSet<Hash>,
        _found: &mut dyn FnMut(&[u8]) -> Result<()>,
    ) -> Result<()> {
        Ok(())
    }
}

/// No other copy.
impl Spares for () {}

/// Mends all that can be mended. The report's problems are what is gone; later checks list it as lost.
pub fn repair(archive: &Archive, spares: &mut dyn Spares) -> Result<Verification> {
    let archive = &archive.without_warnings();
    archive.store.create()?;
    let lock = archive.wait_for_lock("verify --repair")?;
    disk::remove_unfinished(&archive.store.packs_folder())?;
    let mut findings = examine(archive)?;
    let found = findings.report.problems.clone();
    if check_format(archive)?.is_some() {
        archive.store.write_format_version()?;
    }
    let mendable = findings.catalog.damaged().filter(|pack| pack.is_mendable).map(|pack| pack.name);
    let mendable = Vec::from_iter(mendable.chain(findings.damaged_parity.iter().copied()));
    mendable.iter().try_for_each(|&name| mend(&archive.store, name).map(drop))?;
    let was_fetched = fetch_packs(archive, &findings, spares)?;
    if was_fetched || !mendable.is_empty() {
        findings = examine(archive)?;
    }
    let mut unknown = Vec::new();
    for pack in findings.catalog.damaged() {
        unknown.extend(findings.catalog.manifest(pack.name)?.is_none().then_some(pack.name));
    }
    if !unknown.is_empty() {
        // Once such a pack has left `raw/`, only this note tells of it.
        findings.losses.packs.extend(&unknown);
        losses::write(&archive.store, &findings.losses)?;
        unknown.iter().try_for_each(|&name| save_text(&archive.store, name))?;
    }
    let Rescued { raw_changed, incomplete } = rescue(archive, &findings, spares)?;
    if raw_changed || found.iter().any(|problem| problem.area == Area::Log) {
        // The log in use names packs that are gone, so an empty one takes over and is filled from `raw/`.
        let newest = Log::generations(&archive.store)?.pop().unwrap_or_default();
        Log::open_for_writing(&archive.store, newest + 1)?;
    }
    let is_stale = raw_changed
        || was_fetched
        || found.iter().any(|problem| problem.area != Area::Raw || !problem.gaps.is_empty());
    let reason = is_stale.then(|| "the archive was damaged".to_owned());
    archive.update(reason, |update| update.catch_up())?;
    // The note of losses goes first: a damaged one would count as a problem that is left.
    losses::write(&archive.store, &findings.losses)?;
    // The update may have erased a version that could not be read.
    if is_stale || !findings.report.ok || !findings.unreadable.is_empty() {
        findings = examine(archive)?;
    }
    findings.losses.versions = findings.unreadable_versions();
    // An erasure gives the versions other hashes, but leaves the names of their lost chunks.
    findings.losses.chunks =
        findings.unreadable.iter().flat_map(Unreadable::absent).map(chunk_item).collect();
    losses::write(&archive.store, &findings.losses)?;
    lock.finish()?;

    let mut report = findings.report;
    let notes = findings.losses.notes.iter().map(|&note| losses::lost_note(&archive.store, note));
    let notes = notes.filter(|note| found.iter().any(|it| it.path == note.path));
    for gone in unknown.into_iter().map(|name| unaccounted(&archive.store, name)).chain(notes) {
        report.lost.retain(|it| it.path != gone.path);
        report.problems.push(gone);
    }
    (report.ok, report.repaired) = (report.problems.is_empty(), found);
    for gone in &mut report.problems {
        // A conversation that is gone altogether can only be named by the views from before.
        for before in report.repaired.extract_if(.., |it| it.path == gone.path) {
            gone.conversations.extend(before.conversations);
        }
        gone.conversations.sort_by_key(|it| it.id);
        gone.conversations.dedup_by_key(|it| it.id);
    }
    if !report.ok {
        report.repaired.retain(|it| !incomplete.iter().any(|pack| pack == Path::new(&it.path)));
    }
    Ok(noted(&archive.store, report))
}

/// Puts back the damaged packs of which `spares` has a copy, and tells whether there were any.
fn fetch_packs(archive: &Archive, findings: &Findings, spares: &mut dyn Spares) -> Result<bool> {
    let mut fetched = false;
    let damaged = findings.catalog.damaged().filter(|pack| !pack.is_mendable).map(|pack| pack.name);
    for name in damaged.chain(findings.losses.packs.iter().copied()) {
        if let Some(bytes) = spares.pack(name).filter(|bytes| Hash::of(bytes) == name) {
            disk::publish(&archive.store.pack_path(name), &bytes)?;
            mend(&archive.store, name)?;
            fetched = true;
        }
    }
    Ok(fetched)
}

struct Rescued {
    raw_changed: bool,
    /// The packs of which not everything could be saved.
    incomplete: Vec<PathBuf>,
}

/// Writes all that can be had of the damaged packs and lost chunks to new packs.
fn rescue(
    archive: &Archive,
    Findings { catalog, unreadable, .. }: &Findings,
    spares: &mut dyn Spares,
) -> Result<Rescued> {
    let mut damaged = BTreeMap::new();
    for pack in catalog.damaged() {
        damaged.insert(pack.name, catalog.manifest(pack.name)?);
    }
    let manifests = || damaged.iter().filter_map(|(name, manifest)| Some((*name, manifest.as_ref()?)));
    let mut wanted: BTreeSet<_> =
        manifests().flat_map(|(name, it)| it.places(name)).map(|(chunk, _)| chunk).collect();
    for pack in catalog.packs() {
        let pack = pack?;
        if catalog.is_sound(pack.name) {
            pack.manifest.places(pack.name).for_each(|(chunk, _)| _ = wanted.remove(&chunk));
        }
    }
    wanted.extend(unreadable.iter().flat_map(Unreadable::absent));

    let mut rescue = Rescue { wanted, packs: PackWriter::new(&archive.store, PackWriter::FAST) };
    manifests().try_for_each(|(name, manifest)| rescue.salvage(&archive.store, name, manifest))?;
    // The packs that a damaged one was to replace may still be there.
    for &name in catalog.replaced.iter().filter(|_| !damaged.is_empty()) {
        catalog.manifest(name)?.map_or(Ok(()), |manifest| rescue.salvage(&archive.store, name, &manifest))?;
    }
    unreadable.iter().try_for_each(|file| rescue.recapture(archive, &file.stored))?;
    if !rescue.wanted.is_empty() {
        spares.chunks(&rescue.wanted.clone(), &mut |bytes| rescue.offer(bytes))?;
    }

    let (mut tombstones, mut replaces) = (Vec::new(), Vec::new());
    for (name, manifest) in manifests() {
        for it in &manifest.files {
            it.captures.iter().for_each(|capture| rescue.packs.add_capture(&it.file, capture.clone()));
        }
        tombstones.extend_from_slice(&manifest.tombstones);
        // To replace a pack with less than it held would remove the sound copies on other machines.
        if !manifest.places(name).any(|(chunk, _)| rescue.wants(chunk)) {
            replaces.push(name);
            replaces.extend(manifest.replaces.iter().filter(|it| catalog.replaced.contains(it)));
        }
    }
    let written = rescue.packs.finish_with(tombstones, replaces.clone())?;
    // Of several new packs, one can come out as the very pack that it mends.
    let is_needless = |name: &&Hash| !written.iter().any(|pack| pack.name == **name);
    let mut incomplete = Vec::new();
    for name in damaged.keys().filter(is_needless) {
        if replaces.contains(name) {
            archive.store.remove_packs(&[*name])?;
        } else {
            set_aside(&archive.store, *name)?;
            incomplete.push(archive.store.pack_path(*name));
        }
    }
    disk::sync_folder(&archive.store.packs_folder())?;
    Ok(Rescued { raw_changed: !written.is_empty() || !damaged.is_empty(), incomplete })
}

/// Decompresses what it can of a pack without a manifest. That is text, but no longer files.
fn save_text(store: &Store, name: Hash) -> Result<()> {
    let path = store.pack_path(name);
    let Some(left) = disk::unless_missing(read_what_is_left(&path)).context("read", &path)? else {
        return Ok(());
    };
    disk::create_folder(&store.damaged_folder())?;
    let path = store.damaged_folder().join(format!("{name}.txt"));
    let mut file = disk::open_private(&path)?;
    Ok(salvage::frames(&left).try_for_each(|plain| file.write_all(&plain)).context("write", &path)?)
}

/// Moves a pack that holds the only trace of lost bytes out of `raw/`, for whoever wants to try by hand.
fn set_aside(store: &Store, name: Hash) -> Result<()> {
    let (path, folder) = (store.pack_path(name), store.damaged_folder());
    store.disown_packs(&[name])?;
    if let Some(file_name) = path.file_name().filter(|_| path.exists()) {
        disk::create_folder(&folder)?;
        fs::rename(&path, folder.join(file_name)).context("move", &path)?;
        disk::sync_folder(&folder)?;
    }
    Ok(())
}

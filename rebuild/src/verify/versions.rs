//! Reads every version of every file back, and compares it and its chunks with their hashes.
//!
//! A file that only grew is read once: the hash of each earlier version is taken on the way.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use annals_model::hash::Item;
use annals_remote::chunk_item;
use annals_store::{
    Capture, Extent, FileId, Frames, Hash, History, Place, Places, StoredFile, Version, no_chunk,
};
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::catalog::Catalog;
use super::report::{Area, Gap, Problem};
use crate::error::unless_damaged;
use crate::{Archive, Progress, Result};

/// Files are checked in as many rounds as it takes to keep no more manifest items than this in memory.
const ROUND_ITEMS: usize = 600_000;
/// Neighbouring files share frames, so one thread takes this many bytes of them in a row.
const BATCH_SIZE: u64 = 24 << 20;
/// Each thread keeps a few frames, so their number bounds the memory.
const MAX_THREADS: usize = 6;

/// A file of which some version cannot be read back.
pub(super) struct Unreadable {
    /// With the places of its sound chunks alone.
    pub stored: StoredFile,
    pub versions: BTreeSet<Hash>,
    gaps: Vec<Gap>,
}

impl Unreadable {
    /// Whether the absence of `chunks` explains all that is wrong with it.
    pub(super) fn lacks_only(&self, chunks: &BTreeSet<Item>) -> bool {
        let is_known = |chunk| chunk == no_chunk() || chunks.contains(&chunk_item(chunk));
        self.stored.history.waiting().is_empty()
            && self.absent().next().is_some()
            && self.absent().all(is_known)
    }

    /// The chunks that it names and the archive lacks.
    pub(super) fn absent(&self) -> impl Iterator<Item = Hash> {
        let named = self.stored.history.versions().iter().flat_map(|it| it.capture.chunks());
        named.filter(|chunk| !self.stored.places.contains_key(chunk))
    }

    pub(super) fn problem(&self) -> Problem {
        let history = &self.stored.history;
        let all = history.versions().iter().map(|it| &it.capture).chain(history.waiting());
        let (all, bad) = (all.clone().count(), all.filter(|it| self.versions.contains(&it.hash)).count());
        let reason = match all {
            1 => "it cannot be read back whole".to_owned(),
            _ => format!("{bad} of its {all} versions cannot be read back whole"),
        };
        Problem { gaps: self.gaps.clone(), ..Problem::new(Area::Raw, &history.file.full_path(), reason) }
    }
}

/// Returns the files that cannot be read, and how many versions and bytes were checked.
pub(super) fn check(archive: &Archive, catalog: &Catalog) -> Result<(Vec<Unreadable>, u64, u64)> {
    let (mut unreadable, mut versions, mut total, done) = (Vec::new(), 0, 0_u64, AtomicU64::new(0));
    let threads = rayon::current_num_threads().min(MAX_THREADS);
    let rounds = catalog.items.div_ceil(ROUND_ITEMS);
    for round in 0..rounds {
        let (mut files, places) = gather(catalog, |file| folder_number(file) % rounds == round)?;
        files.sort_by_cached_key(|history| {
            let first = history.versions().iter().flat_map(|it| it.capture.chunks()).next();
            first.and_then(|chunk| places.get(&chunk)).map(|it| (it.pack, it.frame_start, it.offset))
        });
        versions += files.iter().map(|it| (it.versions().len() + it.waiting().len()) as u64).sum::<u64>();
        total = files.iter().map(size).fold(total, u64::saturating_add);
        let check = |batch: &[History], threads| {
            let reader = Reader { frames: Frames::new(&archive.store), places: &places, threads };
            let found = batch.iter().map(|history| {
                let done = done.fetch_add(size(history), Ordering::Relaxed);
                archive.report(Progress::Working { stage: "checking", done, total });
                reader.check_file(history).transpose()
            });
            found.flatten().collect::<Result<Vec<_>>>()
        };
        let (large, small): (Vec<_>, Vec<_>) = files.into_iter().partition(|it| size(it) > 4 * BATCH_SIZE);
        unreadable.extend(check(&large, threads)?);
        let batches = batches(&small);
        let next = AtomicU64::new(0);
        let work = |_| {
            let taken = std::iter::from_fn(|| batches.get(next.fetch_add(1, Ordering::Relaxed) as usize));
            taken.map(|batch| check(batch, 1)).collect::<Result<Vec<_>>>()
        };
        let found: Vec<_> = (0..threads).into_par_iter().map(work).collect::<Result<_>>()?;
        unreadable.extend(found.into_iter().flatten().flatten());
    }
    unreadable.sort_by(|a, b| a.stored.history.file.cmp(&b.stored.history.file));
    Ok((unreadable, versions, total))
}

/// The histories of the files that `is_wanted` picks, and where their chunks can be read.
fn gather(catalog: &Catalog, is_wanted: impl Fn(&FileId) -> bool) -> Result<(Vec<History>, Places)> {
    let mut captures: BTreeMap<_, (FileId, Vec<Capture>)> = BTreeMap::new();
    for pack in catalog.packs() {
        for it in pack?.manifest.files.into_iter().filter(|it| is_wanted(&it.file)) {
            captures.entry(it.file.key()).or_insert((it.file, Vec::new())).1.extend(it.captures);
        }
    }
    let chunks = captures.values().flat_map(|(_, captures)| captures).flat_map(Capture::chunks);
    let mut places: FxHashMap<Hash, Option<Place>> = chunks.map(|chunk| (chunk, None)).collect();
    for pack in catalog.packs() {
        let pack = pack?;
        for (chunk, place) in pack.manifest.places(pack.name).filter(|(_, it)| catalog.is_readable(it)) {
            places.entry(chunk).and_modify(|known| _ = known.get_or_insert(place));
        }
    }
    let history = |(file, captures)| {
        let mut history = History::new(file);
        history.extend(captures);
        history
    };
    let places = places.into_iter().filter_map(|(chunk, place)| Some((chunk, place?))).collect();
    Ok((captures.into_values().map(history).collect(), places))
}

/// The same for the files of one folder, which lie side by side in the packs.
fn folder_number(file: &FileId) -> usize {
    let folder = file.path.rsplit_once('/').map_or("", |(folder, _)| folder);
    annals_model::event::Key::of(folder).0 as usize
}

/// How many bytes checking a file reads.
fn size(history: &History) -> u64 {
    history.versions().iter().filter(|it| it.ends_run).map(|it| it.capture.size).fold(0, u64::saturating_add)
}

fn batches(mut files: &[History]) -> Vec<&[History]> {
    let next = || {
        let mut sum = 0;
        let is_full = |history| {
            sum += size(history);
            sum >= BATCH_SIZE
        };
        let count = files.iter().position(is_full).map_or(files.len(), |last| last + 1);
        files.split_off(..count).filter(|batch| !batch.is_empty())
    };
    std::iter::from_fn(next).collect()
}

struct Reader<'a> {
    frames: Frames,
    places: &'a Places,
    /// How many frames are decompressed at once.
    threads: usize,
}

/// A decompressed frame, with the place of an extent in it.
type Loaded = (Arc<Vec<u8>>, std::ops::Range<usize>);

impl Reader<'_> {
    fn check_file(&self, history: &History) -> Result<Option<Unreadable>> {
        let whole = |it: &Capture| Gap { version: it.hash, offset: 0, length: it.size };
        let mut gaps: Vec<_> = history.waiting().iter().map(whole).collect();
        let mut versions: BTreeSet<_> = gaps.iter().map(|gap| gap.version).collect();
        let mut ordered = Vec::from_iter(history.versions());
        ordered.sort_by_key(|it| (it.run, it.depth));
        let mut bad_chunks = BTreeSet::new();
        for run in ordered.chunk_by(|a, b| a.run == b.run) {
            let (bad, missing) = self.check_run(history, run, &mut bad_chunks)?;
            gaps.extend(if missing.is_empty() { bad.iter().map(|it| whole(it)).collect() } else { missing });
            versions.extend(bad.iter().map(|it| it.hash));
        }
        if versions.is_empty() {
            return Ok(None);
        }
        let chunks = history.versions().iter().flat_map(|it| it.capture.chunks());
        let places =
            chunks.filter(|it| !bad_chunks.contains(it)).filter_map(|it| Some((it, *self.places.get(&it)?)));
        let stored = StoredFile { places: places.collect(), history: history.clone() };
        Ok(Some(Unreadable { stored, versions, gaps }))
    }

    /// Reads the last of `run`, each of which is a prefix of the next. Returns those that fail, and the gaps.
    fn check_run<'h>(
        &self,
        history: &History,
        run: &[&'h Version],
        bad_chunks: &mut BTreeSet<Hash>,
    ) -> Result<(Vec<&'h Capture>, Vec<Gap>)> {
        let Some(last) = run.last() else { return Ok(Default::default()) };
        let (mut hasher, mut bad, mut gaps) = (blake3::Hasher::new(), Vec::new(), Vec::<Gap>::new());
        let mut waiting = run.iter().map(|it| &it.capture).peekable();
        let mut hash = |mut bytes: &[u8]| {
            while let Some(capture) = waiting.next_if(|it| it.size <= hasher.count() + bytes.len() as u64) {
                let head = bytes.split_off(..capture.size.saturating_sub(hasher.count()) as usize);
                let hash = Hash::from(hasher.update(head.unwrap_or_default()).finalize());
                bad.extend((hash != capture.hash).then_some(capture));
            }
            hasher.update(bytes);
        };
        hash(&[]);
        let extents = history.extents(last, 0);
        let frame = |extent: &Extent| self.places.get(&extent.chunk).map(|it| (it.pack, it.frame_start));
        for step in Vec::from_iter(extents.chunk_by(|a, b| frame(a) == frame(b))).chunks(self.threads) {
            let loaded: Vec<_> = step.par_iter().map(|extents| self.load(extents)).collect::<Result<_>>()?;
            for (extent, loaded) in step.iter().copied().flatten().zip(loaded.into_iter().flatten()) {
                let (offset, length) = (extent.start, u64::from(extent.length));
                bad_chunks.extend(loaded.is_none().then_some(extent.chunk));
                match (loaded, gaps.last_mut()) {
                    (Some((plain, range)), None) => hash(&plain[range]),
                    (Some(_), Some(_)) => {}
                    (None, Some(gap)) if gap.offset + gap.length == offset => gap.length += length,
                    (None, _) => gaps.push(Gap { version: last.capture.hash, offset, length }),
                }
            }
        }
        bad.extend(waiting);
        Ok((bad, gaps))
    }

    /// Finds extents that lie in one frame. Every chunk is used whole by the capture that stored it.
    fn load(&self, extents: &[Extent]) -> Result<Vec<Option<Loaded>>> {
        let place = extents.first().and_then(|extent| self.places.get(&extent.chunk));
        let plain =
            place.map(|place| unless_damaged(self.frames.frame(place))).transpose()?.and_then(Result::ok);
        let load = |extent: &Extent| {
            let (plain, place) = (plain.as_ref()?, self.places.get(&extent.chunk)?);
            let start = place.offset as usize + extent.skip as usize;
            let range = start..start + extent.length as usize;
            let bytes = plain.get(range.clone())?;
            (extent.length < place.length || Hash::of(bytes) == extent.chunk).then(|| (plain.clone(), range))
        };
        Ok(extents.iter().map(load).collect())
    }
}

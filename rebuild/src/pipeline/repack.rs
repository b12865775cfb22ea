//! Folds packs into new ones. Nothing above the packs changes, since spans never name one.

use std::collections::{BTreeMap, BTreeSet};

use annals_store::{Capture, Error, FileId, Frames, Hash, Pack, PackWriter, Places, Tombstone};

use super::Update;
use crate::views::rows::FileRow;
use crate::{Progress, Result};

/// Packs below this size are folded unasked, once there are this many.
const SMALL_PACK: u64 = 4 << 20;
const MAX_SMALL_PACKS: usize = 20;
const MIN_FOLDED: usize = 12;
/// Folding takes a file's tails from many packs in turn, so it keeps more frames at hand than reading does.
const FOLD_CACHE: usize = 48 << 20;

/// What some packs hold.
#[derive(Default)]
pub(super) struct Cargo {
    pub names: Vec<Hash>,
    pub files: BTreeMap<FileId, Vec<Capture>>,
    pub places: Places,
    pub tombstones: BTreeSet<Tombstone>,
}

impl Cargo {
    pub(super) fn add(&mut self, Pack { name, manifest }: Pack) {
        self.places.extend(manifest.places(name));
        self.names.push(name);
        self.tombstones.extend(manifest.tombstones);
        manifest.files.into_iter().for_each(|it| self.files.entry(it.file).or_default().extend(it.captures));
    }
}

impl Update<'_> {
    /// Folds small packs and the log's small entries together, when enough of them have gathered.
    pub(crate) fn tidy(&mut self) -> Result<()> {
        if self.journal.is_dry() {
            return Ok(());
        }
        let small = self.holdings.packs.iter().filter(|(_, held)| held.size < SMALL_PACK);
        let mut small: Vec<_> = small.map(|(name, held)| (held.size, *name)).collect();
        if small.len() >= MAX_SMALL_PACKS {
            small.sort_unstable();
            // A pack is folded again only with as much as itself, so each byte moves a few times in all.
            let mut sum = 0;
            let is_worth_it = |&(at, &(size, _)): &(usize, &(u64, Hash))| {
                sum += size;
                at < MIN_FOLDED || 2 * size <= sum
            };
            let folded: Vec<_> =
                small.iter().enumerate().take_while(is_worth_it).map(|(_, (_, name))| *name).collect();
            match self.repack(&folded, PackWriter::SMALL) {
                // Damage is for `verify` to report, and must not stop imports.
                Err(error) if error.is_in_raw() => tracing::warn!(%error, "could not fold small packs"),
                other => other?,
            }
        }
        if self.is_log_wasteful() { self.rewrite_log() } else { Ok(()) }
    }

    /// Replaces the packs called `names` with ones in which each file's chunks lie together, and commits.
    pub(crate) fn repack(&mut self, names: &[Hash], level: i32) -> Result<()> {
        let mut cargo = Cargo::default();
        for &name in names {
            cargo.add(Pack::read(&self.archive.store, name)?);
        }
        let packs = self.unload(cargo, PackWriter::new(&self.archive.store, level))?;
        packs.into_iter().try_for_each(|pack| self.add_pack(pack))?;
        self.derive()?;
        self.commit()?;
        self.sweep()
    }

    /// Writes all of `cargo`, in packs that replace those it came from.
    pub(super) fn unload(&self, mut cargo: Cargo, mut writer: PackWriter<'_>) -> Result<Vec<Pack>> {
        let frames = Frames::with_cache(&self.archive.store, FOLD_CACHE);
        let (mut done, total) = (0, cargo.places.values().map(|place| u64::from(place.length)).sum());
        let mut copy = |chunk: Hash, places: &mut Places, writer: &mut PackWriter<'_>| -> Result<()> {
            let Some(place) = places.remove(&chunk) else { return Ok(()) };
            let frame = frames.frame(&place)?;
            let bytes = frame.get(place.offset as usize..).and_then(|rest| rest.get(..place.length as usize));
            writer.add_chunk(
                chunk,
                bytes.filter(|bytes| Hash::of(bytes) == chunk).ok_or(Error::Missing(chunk))?,
            )?;
            done += u64::from(place.length);
            self.archive.report(Progress::Working { stage: "packing", done, total });
            Ok(())
        };
        for (file, captures) in cargo.files {
            let key = file.key();
            let mut captures: BTreeMap<_, _> =
                captures.into_iter().map(|capture| (capture.id(key), capture)).collect();
            let row = self.views.get::<FileRow>(key.as_bytes())?;
            let versions = row.iter().flat_map(|row| row.stored.history.versions());
            let in_order: Vec<_> = versions.filter_map(|version| captures.remove(&version.id)).collect();
            for capture in in_order.into_iter().chain(captures.into_values()) {
                capture.chunks().try_for_each(|chunk| copy(chunk, &mut cargo.places, &mut writer))?;
                writer.add_capture(&file, capture);
            }
        }
        // The rest belongs to captures in other packs.
        let mut rest: Vec<_> =
            cargo.places.iter().map(|(chunk, it)| (it.pack, it.frame_start, it.offset, *chunk)).collect();
        rest.sort_unstable();
        rest.into_iter().try_for_each(|(.., chunk)| copy(chunk, &mut cargo.places, &mut writer))?;
        Ok(writer.finish_with(cargo.tombstones.into_iter().collect(), cargo.names)?)
    }
}

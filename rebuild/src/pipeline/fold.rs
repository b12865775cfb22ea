//! Folds packs into new ones. Nothing above the packs changes, since spans never name one.

use std::collections::{BTreeMap, BTreeSet};

use annals_store::{Capture, Error, FileId, Frames, Hash, Pack, PackWriter, Places, StoredTombstone};

use crate::context::Context;
use crate::views::Views;
use crate::views::rows::{FileRow, Holdings};
use crate::{Progress, Result};

/// Packs below this size are folded unasked, once there are this many.
const SMALL_PACK: u64 = 4 << 20;
const MAX_SMALL_PACKS: usize = 20;
const MIN_FOLDED: usize = 12;
/// Folding takes a file's tails from many packs in turn, so it keeps more frames at hand than reading does.
const FOLD_CACHE: usize = 48 << 20;

/// The small packs to fold, if enough of them have gathered.
pub(super) fn due(holdings: &Holdings) -> Option<Vec<Hash>> {
    let small = holdings.packs.iter().filter(|(_, held)| held.size < SMALL_PACK);
    let mut small: Vec<_> = small.map(|(name, held)| (held.size, *name)).collect();
    small.sort_unstable();
    // A pack is folded again only with as much as itself, so each byte moves a few times in all.
    let mut sum = 0;
    let is_worth_it = |&(at, &(size, _)): &(usize, &(u64, Hash))| {
        sum += size;
        at < MIN_FOLDED || 2 * size <= sum
    };
    (small.len() >= MAX_SMALL_PACKS)
        .then(|| small.iter().enumerate().take_while(is_worth_it).map(|(_, (_, name))| *name).collect())
}

/// What some packs hold.
#[derive(Default)]
pub(super) struct Cargo {
    pub names: Vec<Hash>,
    pub files: BTreeMap<FileId, Vec<Capture>>,
    pub places: Places,
    pub tombstones: BTreeSet<StoredTombstone>,
}

impl Cargo {
    pub(super) fn add(&mut self, Pack { name, manifest }: Pack) {
        self.places.extend(manifest.places(name));
        self.names.push(name);
        self.tombstones.extend(manifest.tombstones);
        manifest.files.into_iter().for_each(|it| self.files.entry(it.file).or_default().extend(it.captures));
    }

    /// Writes all of it, in packs that replace those it came from. `views` give the order of each file's captures.
    pub(super) fn unload(
        mut self,
        context: Context<'_>,
        views: &Views,
        mut writer: PackWriter<'_>,
    ) -> Result<Vec<Pack>> {
        let frames = Frames::with_cache(context.store, FOLD_CACHE);
        let (mut done, total) = (0, self.places.values().map(|place| u64::from(place.length)).sum());
        let mut copy = |chunk: Hash, places: &mut Places, writer: &mut PackWriter<'_>| -> Result<()> {
            let Some(place) = places.remove(&chunk) else { return Ok(()) };
            let frame = frames.frame(&place)?;
            let bytes = frame.get(place.offset as usize..).and_then(|rest| rest.get(..place.length as usize));
            writer.add_chunk(
                chunk,
                bytes.filter(|bytes| Hash::of(bytes) == chunk).ok_or(Error::Missing(chunk))?,
            )?;
            done += u64::from(place.length);
            context.report(Progress::Working { stage: "packing", done, total });
            Ok(())
        };
        for (file, captures) in self.files {
            let key = file.key();
            let mut captures: BTreeMap<_, _> =
                captures.into_iter().map(|capture| (capture.id(key), capture)).collect();
            let row = views.get::<FileRow>(key.as_bytes())?;
            let versions = row.iter().flat_map(|row| row.stored.history.versions());
            let in_order: Vec<_> = versions.filter_map(|version| captures.remove(&version.id)).collect();
            for capture in in_order.into_iter().chain(captures.into_values()) {
                capture.chunks().try_for_each(|chunk| copy(chunk, &mut self.places, &mut writer))?;
                writer.add_capture(&file, capture);
            }
        }
        // The rest belongs to captures in other packs.
        let mut rest: Vec<_> =
            self.places.iter().map(|(chunk, it)| (it.pack, it.frame_start, it.offset, *chunk)).collect();
        rest.sort_unstable();
        rest.into_iter().try_for_each(|(.., chunk)| copy(chunk, &mut self.places, &mut writer))?;
        Ok(writer.finish_with(self.tombstones, self.names)?)
    }
}

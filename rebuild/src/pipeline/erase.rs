//! Removes from `raw/` whatever a tombstone bars.
//!
//! Every version of each file concerned is stored again as its client's parser judges it, and the packs that
//! held the old chunks and captures are replaced. The result is the same on every machine. The log and the
//! views are then made anew, so nothing of the erased text can linger in them.

use std::collections::BTreeMap;
use std::io::Read;

use annals_clients::read::Reader;
use annals_ingest::capture::{Barred, Blanked, Verdict};
use annals_store::{
    Capture, CaptureId, FileKey, Frames, Hash, Pack, PackWriter, Part, Recorded, Recorder, StoredFile,
    Version, disk,
};
use rustc_hash::{FxHashMap, FxHashSet};

use super::fold::Cargo;
use crate::assemble::units::{is_resumable, units};
use crate::context::Context;
use crate::views::Views;
use crate::views::rows::{FileRow, Holdings};
use crate::{Error, Result};

/// What may stay of each unit of a file. A unit that is missing here stays whole.
type Verdicts = BTreeMap<CaptureId, Verdict>;

pub(super) struct Eraser<'a> {
    pub context: Context<'a>,
    pub views: &'a Views,
    /// The packs in use, and the tombstones.
    pub holdings: &'a Holdings,
    pub barred: &'a BTreeMap<String, Barred>,
}

impl Eraser<'_> {
    /// Fails with [`Error::Erased`] if there was anything to erase.
    pub(super) fn run(&self) -> Result<()> {
        let (mut suspects, frames) = (Vec::new(), Frames::new(self.context.store));
        self.views.scan(&[], |row: FileRow| {
            let file = &row.stored.history.file;
            let is_barred = |group: &String| self.barred.get(&file.source).is_some_and(|it| it.holds(group));
            // A shared file's damaged lines belong to no session, yet may name one.
            let is_shared =
                self.barred.contains_key(&file.source) && row.groups.contains(&format!("file:{}", file.path));
            suspects.extend((is_shared || row.groups.iter().any(is_barred)).then_some(row.stored));
        })?;
        let mut files = BTreeMap::new();
        for stored in suspects {
            let verdicts = self.judge(&stored, &frames)?;
            if !verdicts.is_empty() || !stored.history.waiting().is_empty() {
                files.insert(stored.history.file.key(), (stored, verdicts));
            }
        }
        if files.is_empty() {
            return Ok(());
        }
        // Nobody can tell what the packs that a repair set aside still hold.
        disk::remove_durably([self.context.store.damaged_folder()])?;
        self.rewrite_without(files, &frames)?;
        Err(Error::Erased)
    }

    fn judge(&self, stored: &StoredFile, frames: &Frames) -> Result<Verdicts> {
        let file = &stored.history.file;
        let (client, barred): (_, &Barred) = (self.context.client(&file.source)?, &self.barred[&file.source]);
        let Ok(kind) = client.classify(&file.path) else { return Ok(Verdicts::new()) };
        let mut verdicts = Verdicts::new();
        for (unit, version) in units(&stored.history, &kind) {
            let verdict = barred.judge(
                Reader { client, path: &file.path, kind: &kind },
                stored.content(frames, version, 0).patched(),
            );
            match verdict.map_err(annals_store::Error::from_read) {
                Ok(Verdict::All) => {}
                Ok(Verdict::Only(bytes)) if Hash::of(&bytes) == version.capture.hash => {}
                Ok(verdict) => drop(verdicts.insert(unit, verdict)),
                // A compressed file that cannot be read cannot be cut to its start.
                Err(annals_store::Error::Source(_)) => {
                    drop(verdicts.insert(unit, Verdict::Nothing(annals_ingest::capture::Reason::Forgotten)))
                }
                Err(error) => return Err(error.into()),
            }
        }
        Ok(verdicts)
    }

    fn rewrite_without(
        &self,
        mut files: BTreeMap<FileKey, (StoredFile, Verdicts)>,
        frames: &Frames,
    ) -> Result<()> {
        let store = self.context.store;
        let packs =
            self.holdings.packs.keys().map(|&name| Pack::read(store, name)).collect::<Result<Vec<_>, _>>()?;
        let captures = || packs.iter().flat_map(|pack| &pack.manifest.files);
        // A file that shares only part of a chunk with these could keep erased bytes alive, so it is stored again too.
        let doomed: FxHashMap<Hash, u32> = files
            .values()
            .flat_map(|(it, _)| &it.places)
            .map(|(chunk, place)| (*chunk, place.length))
            .collect();
        let is_partial = |part: &Part| matches!(part, Part::Chunk(chunk, _, length) if doomed.get(chunk).is_some_and(|whole| length < whole));
        for it in
            captures().filter(|it| it.captures.iter().flat_map(|capture| &capture.parts).any(is_partial))
        {
            if let std::collections::btree_map::Entry::Vacant(slot) = files.entry(it.file.key()) {
                slot.insert((
                    self.views.require::<FileRow>(it.file.key().as_bytes())?.stored,
                    Verdicts::new(),
                ));
            }
        }
        let others = captures().filter(|it| !files.contains_key(&it.file.key()));
        let needed: FxHashSet<Hash> = others.flat_map(|it| &it.captures).flat_map(Capture::chunks).collect();

        let mut recorder =
            Recorder::new(PackWriter::new(store, PackWriter::FAST), |chunk| needed.contains(&chunk));
        for (stored, verdicts) in files.values() {
            let client = self.context.client(&stored.history.file.source)?;
            let is_resumable =
                client.classify(&stored.history.file.path).is_ok_and(|kind| is_resumable(&kind));
            store_again(stored, verdicts, is_resumable, frames, &mut recorder)?;
        }
        let mut cargo = Cargo::default();
        for pack in packs.iter().filter(|Pack { name, manifest }| {
            manifest.files.iter().any(|it| files.contains_key(&it.file.key()))
                || manifest.places(*name).any(|(chunk, _)| !needed.contains(&chunk))
        }) {
            cargo.add(pack.clone());
        }
        cargo.files.retain(|file, _| !files.contains_key(&file.key()));
        cargo.places.retain(|chunk, _| needed.contains(chunk));
        let mut writer = recorder.into_packs();
        writer.mark_as_erasure();
        cargo.unload(self.context, self.views, writer).map(drop)
    }
}

/// Records what may stay of each version of a file, keeping its times and its place in the history.
fn store_again(
    stored: &StoredFile,
    verdicts: &Verdicts,
    is_resumable: bool,
    frames: &Frames,
    recorder: &mut Recorder<'_>,
) -> Result<()> {
    let (history, versions) = (&stored.history, stored.history.versions());
    let mut runs: BTreeMap<usize, Vec<&Version>> = BTreeMap::new();
    for (at, version) in versions.iter().enumerate() {
        runs.entry(if is_resumable { version.run as usize } else { at }).or_default().push(version);
    }
    // The id under which each old capture lives on, or that of the nearest one before it that does.
    let mut successors: FxHashMap<CaptureId, Option<CaptureId>> = FxHashMap::default();
    for (first, run) in runs {
        let Some(&last) = run.last() else { continue };
        let content = stored.content(frames, last, 0).patched();
        let (mut bytes, is_cut): (Box<dyn Read>, _) = match verdicts.get(&versions[first].id) {
            None | Some(Verdict::All) => (Box::new(content), false),
            Some(Verdict::Holes(holes)) => (Box::new(Blanked::new(content, holes)), false),
            Some(Verdict::Only(bytes)) => (Box::new(&bytes[..]), true),
            Some(Verdict::Nothing(_)) => (Box::new(std::io::empty()), true),
        };
        let mut hasher = blake3::Hasher::new();
        for version in run {
            let previous = history
                .previous(version)
                .and_then(|previous| successors.get(&previous.id).copied().flatten());
            successors.insert(version.id, previous);
            let kept = hasher.count();
            let mut parts = Vec::from_iter((kept > 0).then_some(Part::Previous(0, kept)));
            let more = if is_cut { u64::MAX } else { version.capture.size - kept };
            recorder.append(&mut hasher, bytes.by_ref().take(more), &mut parts)?;
            let Recorded { size, hash, parts } = Recorded::of(&hasher, parts);
            if !is_cut || size > kept {
                let Capture { time, modified, original, hash: old, .. } = version.capture;
                let capture = Capture {
                    time,
                    modified,
                    size,
                    hash,
                    original: original.or((hash != old).then_some(old)),
                    previous,
                    parts,
                };
                successors.insert(version.id, Some(capture.id(history.file.key())));
                recorder.add_capture(&history.file, capture);
            }
        }
    }
    Ok(())
}

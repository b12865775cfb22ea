//! Stores a file's history again, with only what the gate lets stay of each version.

use std::collections::BTreeMap;
use std::io::Read;

use annals_clients::FileKind;
use annals_ingest::admit::{Form, Gate, Verdict};
use annals_store::{Capture, CaptureId, Frames, Part, Recorded, Recorder, StoredFile, Version};
use rustc_hash::FxHashMap;

use crate::Result;
use crate::assemble::units::is_resumable;

pub(super) struct Verdicts {
    /// A unit that is missing here stays whole.
    pub by_unit: BTreeMap<CaptureId, Verdict>,
    is_resumable: bool,
}

impl Verdicts {
    pub(super) fn keeping_all(kind: &FileKind) -> Self {
        Self { by_unit: BTreeMap::new(), is_resumable: is_resumable(kind) }
    }
}

/// Whether `version` is what a machine that had lost some bytes made of a capture which another one kept whole.
pub(super) fn has_whole_twin(stored: &StoredFile, version: &Version) -> bool {
    let sighting = |it: &Version| (it.capture.time, it.capture.size, it.depth);
    !stored.is_whole(version)
        && stored.history.versions().iter().any(|it| sighting(it) == sighting(version) && stored.is_whole(it))
}

/// Records what may stay of each version of a file, keeping its times and its place in the history.
pub(super) fn store_again(
    stored: &StoredFile,
    verdicts: &Verdicts,
    gate: &Gate,
    frames: &Frames,
    recorder: &mut Recorder<'_>,
) -> Result<()> {
    let (history, versions) = (&stored.history, stored.history.versions());
    let mut runs: BTreeMap<usize, Vec<&Version>> = BTreeMap::new();
    for (at, version) in versions.iter().enumerate() {
        runs.entry(if verdicts.is_resumable { version.run as usize } else { at }).or_default().push(version);
    }
    // The id under which each old capture lives on, or that of the nearest one before it that does.
    let mut successors: FxHashMap<CaptureId, Option<CaptureId>> = FxHashMap::default();
    let is_redacted = |version: &Version| {
        let last = versions.iter().find(|it| it.run == version.run && it.ends_run).unwrap_or(version);
        let unit = if verdicts.is_resumable { versions[last.run as usize].id } else { last.id };
        verdicts.by_unit.get(&unit).is_some_and(|it| it.is_redacted(last.capture.hash))
    };
    let has_redactions = versions.iter().any(is_redacted);
    for (first, run) in runs {
        let Some(&last) = run.last() else { continue };
        let verdict = verdicts.by_unit.get(&versions[first].id);
        let content = stored.content(frames, last, 0).patched();
        let (mut bytes, is_cut): (Box<dyn Read>, _) = match verdict.map(|it| &it.form) {
            // A torn version may end in half of the text, and the one that continues it has all else.
            _ if !last.ends_run && is_redacted(last) => (Box::new(std::io::empty()), true),
            None => (Box::new(content), false),
            Some(Form::Edited(edits)) => (Box::new(gate.edited(edits, content)), false),
            Some(Form::Bytes(bytes)) => (Box::new(&bytes[..]), true),
            Some(Form::Nothing) => (Box::new(std::io::empty()), true),
        };
        let mut gaps = if is_cut { Vec::new() } else { history.extents(last, 0) };
        gaps.retain(|extent| !stored.places.contains_key(&extent.chunk));
        let mut hasher = blake3::Hasher::new();
        for version in run.into_iter().take_while(|it| !has_whole_twin(stored, it)) {
            let previous = history
                .previous(version)
                .and_then(|previous| successors.get(&previous.id).copied().flatten());
            successors.insert(version.id, previous);
            let kept = hasher.count();
            let mut parts = Vec::from_iter((kept > 0).then_some(Part::Previous(0, kept)));
            let end = if is_cut { u64::MAX } else { version.capture.size };
            // Lost bytes stay named by their chunk: the loss still shows, and they are judged if they come back.
            for gap in gaps.iter().filter(|it| kept < it.end() && it.start < end) {
                let (from, to, done) = (gap.start.max(kept), gap.end().min(end), hasher.count());
                recorder.append(&mut hasher, bytes.by_ref().take(from.saturating_sub(done)), &mut parts)?;
                hasher
                    .update_reader(bytes.by_ref().take(to - from))
                    .map_err(annals_store::Error::from_read)?;
                parts.push(Part::Chunk(gap.chunk, gap.skip + (from - gap.start) as u32, (to - from) as u32));
            }
            let more = end.saturating_sub(hasher.count());
            recorder.append(&mut hasher, bytes.by_ref().take(more), &mut parts)?;
            let Recorded { size, hash, parts } = Recorded::of(&hasher, parts);
            if !is_cut || size > kept {
                let Capture { time, modified, original, hash: old, .. } = version.capture;
                let capture = Capture {
                    time,
                    modified,
                    size,
                    hash,
                    // The hash of the whole file would let a short text be guessed.
                    original: original.or((hash != old).then_some(old)).filter(|_| !has_redactions),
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

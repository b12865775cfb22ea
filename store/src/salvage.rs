//! Finds the frames in what is left of a pack, without its manifest or its footer.

use std::io::Read;

use crate::{Manifest, pack};

const FRAME_START: [u8; 4] = zstd::zstd_safe::MAGICNUMBER.to_le_bytes();

/// The pack's manifest, if its frame is whole.
pub fn manifest(left: &[u8]) -> Option<Manifest> {
    starts(left).rev().find_map(|start| {
        let size = zstd::zstd_safe::find_frame_compressed_size(&left[start..]).ok()?;
        let manifest = pack::decode_manifest(&left[start..start + size]).ok()?;
        // An archived file may hold frames too, but no manifest that lies right after its data.
        (manifest.frames.iter().map(|frame| frame.size as usize).sum::<usize>() == start).then_some(manifest)
    })
}

/// What each frame decompresses to, up to its first fault. Nothing vouches for these bytes.
pub fn frames(left: &[u8]) -> impl Iterator<Item = Vec<u8>> {
    starts(left).filter_map(|start| {
        let (frame, mut plain) =
            (zstd::Decoder::with_buffer(&left[start..]).ok()?.single_frame(), Vec::new());
        _ = frame.take(pack::FRAME_SIZE as u64).read_to_end(&mut plain);
        Some(plain)
    })
}

fn starts(left: &[u8]) -> impl DoubleEndedIterator<Item = usize> {
    left.windows(FRAME_START.len()).enumerate().filter(|(_, bytes)| *bytes == FRAME_START).map(|(at, _)| at)
}

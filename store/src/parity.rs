//! Reed-Solomon parity, from which a damaged pack's bytes are computed again.
//!
//! A pack is cut into shards, and a checksum for each tells which are damaged. Any of them can be made up for by
//! as many sound recovery shards. What comes out counts only if it has the pack's hash.

use reed_solomon_simd::engine::{DefaultEngine, Engine, Naive};
use reed_solomon_simd::rate::{DefaultRateDecoder, DefaultRateEncoder, RateDecoder, RateEncoder};

use crate::Hash;

const MAGIC: &[u8; 8] = b"annalsP1";
const HASH_SIZE: usize = 32;
/// Every pack survives the loss of this many bytes in a run, and a pack of eight times the long run that one.
const SECTOR: usize = 4 << 10;
const LONG_RUN: usize = 64 << 10;
const MIN_SHARD: usize = 512;
const MAX_SHARDS: usize = 8192;
/// The vectorised engine takes longer to fill its tables than the plain one takes for a pack below this size.
const VECTORISED_SIZE: usize = 1 << 20;

/// How a pack is cut, and how many recovery shards it has.
#[derive(Clone, Copy)]
struct Layout {
    size: usize,
    shard: usize,
    recovery: usize,
}

impl Layout {
    fn of(size: usize) -> Self {
        if size <= SECTOR + MIN_SHARD {
            return Self { size, shard: size.next_multiple_of(2), recovery: 1 };
        }
        let shard = size.div_ceil(MAX_SHARDS).next_power_of_two().max(MIN_SHARD);
        let run = (size / 8).clamp(SECTOR, LONG_RUN).max(size / 80);
        // A run need not start where a shard does.
        Self { size, shard, recovery: run.div_ceil(shard) + 1 }
    }

    fn originals(self) -> usize {
        self.size.div_ceil(self.shard)
    }
}

/// The parity file of `pack`. It ends with a copy of `ending`, so that it can say what a lost pack held.
pub(crate) fn encode(
    name: Hash,
    mut pack: Vec<u8>,
    ending: usize,
) -> Result<Vec<u8>, reed_solomon_simd::Error> {
    let layout @ Layout { size, shard, recovery: count } = Layout::of(pack.len());
    let ending = pack[size - if count < layout.originals() { ending } else { 0 }..].to_vec();
    pack.reserve_exact(shard);
    pack.resize(layout.originals() * shard, 0);
    let recovery = if size < VECTORISED_SIZE {
        recovery_shards(layout, &pack, Naive::new())?
    } else {
        recovery_shards(layout, &pack, DefaultEngine::new())?
    };
    let mut body = [size, shard, count].map(|number| (number as u64).to_le_bytes()).concat();
    body.extend(pack.chunks(shard).chain(recovery.chunks(shard)).flat_map(checksum));
    body.extend(recovery.into_iter().chain(ending));
    Ok([MAGIC, &seal(name, &body).as_bytes()[..], &body].concat())
}

/// Whether `parity` is as it was written for the pack called `name`.
pub(crate) fn is_sound(name: Hash, parity: &[u8]) -> bool {
    let parts = parity.strip_prefix(MAGIC).and_then(<[u8]>::split_first_chunk::<HASH_SIZE>);
    parts.is_some_and(|(hash, body)| seal(name, body).as_bytes() == hash)
}

/// The bytes of the pack called `name`, if what is `left` of it and of its `parity` suffices.
pub(crate) fn decode(name: Hash, left: &[u8], parity: &[u8]) -> Option<Vec<u8>> {
    let mut rest = parity.get(MAGIC.len() + HASH_SIZE..)?;
    let mut number = || usize::try_from(u64::from_le_bytes(rest.split_off(..8)?.try_into().ok()?)).ok();
    let layout @ Layout { size, shard, recovery } =
        Layout { size: number()?, shard: number()?, recovery: number()? };
    // The numbers may be damaged too, and must not decide how much memory is taken.
    if !(1..=parity.len()).contains(&shard)
        || recovery > parity.len() / shard
        || size > left.len() + parity.len()
    {
        return None;
    }
    let (checksums, _) = rest.split_off(..4 * (layout.originals() + recovery))?.as_chunks::<4>();
    let (own, others) = checksums.split_at(layout.originals());

    let (mut pack, mut is_known) = (vec![0; own.len() * shard], Vec::new());
    for ((into, sum), start) in pack.chunks_mut(shard).zip(own).zip((0..).step_by(shard)) {
        // Where bytes were dropped or added, those after them keep their distance from the end.
        let starts = [Some(start), (start + left.len()).checked_sub(size)].into_iter().flatten();
        let mut found = starts.filter_map(|at| left.get(at..at + shard.min(size - start)));
        is_known.push(found.any(|bytes| {
            into[..bytes.len()].copy_from_slice(bytes);
            checksum(into) == *sum
        }));
    }
    let spares =
        rest.chunks_exact(shard).zip(others).enumerate().filter(|(_, (bytes, sum))| checksum(bytes) == **sum);
    let spares: Vec<_> = spares.map(|(at, (bytes, _))| (at, bytes)).collect();
    (is_known.iter().filter(|is_known| !**is_known).count() <= spares.len()).then_some(())?;

    let mut decoder = DefaultRateDecoder::new(own.len(), recovery, shard, DefaultEngine::new(), None).ok()?;
    let mut known = pack.chunks(shard).enumerate().filter(|(at, _)| is_known[*at]);
    known.try_for_each(|(at, bytes)| decoder.add_original_shard(at, bytes)).ok()?;
    spares.into_iter().try_for_each(|(at, bytes)| decoder.add_recovery_shard(at, bytes)).ok()?;
    for (at, bytes) in decoder.decode().ok()?.restored_original_iter() {
        pack[at * shard..][..shard].copy_from_slice(bytes);
    }
    pack.truncate(size);
    (Hash::of(&pack) == name).then_some(pack)
}

fn recovery_shards(
    layout: Layout,
    padded: &[u8],
    engine: impl Engine,
) -> Result<Vec<u8>, reed_solomon_simd::Error> {
    let mut encoder =
        DefaultRateEncoder::new(layout.originals(), layout.recovery, layout.shard, engine, None)?;
    padded.chunks_exact(layout.shard).try_for_each(|shard| encoder.add_original_shard(shard))?;
    Ok(Vec::from_iter(encoder.encode()?.recovery_iter()).concat())
}

fn checksum(shard: &[u8]) -> [u8; 4] {
    crc32fast::hash(shard).to_le_bytes()
}

fn seal(name: Hash, body: &[u8]) -> Hash {
    Hash::of_fields(&[name.as_bytes(), body])
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sample(size: usize) -> (Hash, Vec<u8>, Vec<u8>) {
        let mut pack = vec![0; size];
        blake3::Hasher::new().finalize_xof().fill(&mut pack);
        let name = Hash::of(&pack);
        (name, pack.clone(), encode(name, pack, 0).unwrap())
    }

    fn spoiled(pack: &[u8], runs: impl IntoIterator<Item = (usize, usize)>) -> Vec<u8> {
        let mut left = pack.to_vec();
        runs.into_iter()
            .for_each(|(at, length)| left.iter_mut().skip(at).take(length).for_each(|it| *it ^= 0x5a));
        left
    }

    #[test]
    fn a_large_pack_survives_each_promised_damage() {
        for size in [8 * LONG_RUN, (16 << 20) + 12_345] {
            let (name, pack, parity) = sample(size);
            let damages = [
                spoiled(&pack, [(size / 3 + 1, LONG_RUN)]),
                spoiled(&pack, [1, size / 2 + 1, size - SECTOR - 1].map(|at| (at, SECTOR))),
                spoiled(&pack, (0..20).map(|at| (at * (size / 20), 1))),
                pack[512..].to_vec(),
                pack[..size - 512].to_vec(),
            ];
            assert!(damages.iter().all(|left| decode(name, left, &parity).as_ref() == Some(&pack)));
            assert!(size < 16 << 20 || parity.len() < size / 65);
            assert_eq!(decode(name, &spoiled(&pack, [(0, size / 4)]), &parity), None);
        }
    }

    #[test]
    fn a_small_pack_survives_a_lost_sector_anywhere() {
        for size in [1, 333, 4608, 4609, 5000, 40_001] {
            let (name, pack, parity) = sample(size);
            for at in (0..size).step_by(1499) {
                let dropped = [&pack[..at], pack.get(at + SECTOR..).unwrap_or_default()].concat();
                for left in [spoiled(&pack, [(at, SECTOR)]), dropped] {
                    assert_eq!(decode(name, &left, &parity).as_ref(), Some(&pack), "{size} at {at}");
                }
            }
        }
    }

    #[test]
    fn damaged_parity_is_noticed_and_never_gives_wrong_bytes() {
        let (name, pack, parity) = sample(6000);
        let left = spoiled(&pack, [(100, 1)]);
        assert!(is_sound(name, &parity) && !is_sound(Hash::of(b"another"), &parity));
        for at in (0..200).chain([parity.len() - 1]) {
            for harmed in [spoiled(&parity, [(at, 1)]), parity[..at].to_vec()] {
                assert!(!is_sound(name, &harmed));
                assert!(decode(name, &left, &harmed).is_none_or(|bytes| bytes == pack));
            }
        }
        assert_eq!(decode(name, &left, &spoiled(&parity, [(1000, 1)])), Some(pack));
    }
}

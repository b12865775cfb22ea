//! Stops a small compressed file from keeping a parser busy for hours.

use std::io::{self, Read};

use super::MAX_DECOMPRESSED;

/// Real history shrinks to a tenth or a hundredth.
const MAX_RATIO: u64 = 1000;
/// Any file may expand to this much.
const ALWAYS_ALLOWED: u64 = 256 << 20;

/// The most that a compressed file of `size` bytes is expanded to.
pub fn expansion_limit(size: u64) -> u64 {
    size.saturating_mul(MAX_RATIO).clamp(ALWAYS_ALLOWED, MAX_DECOMPRESSED)
}

/// The `expanded` bytes of a compressed file of `size` bytes, which fail once they pass its limit.
pub fn within_limit(expanded: impl Read, size: u64) -> impl Read {
    let limit = expansion_limit(size);
    Limited { bytes: expanded.take(limit + 1), limit }
}

struct Limited<R> {
    bytes: io::Take<R>,
    limit: u64,
}

impl<R: Read> Read for Limited<R> {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        if self.bytes.limit() == 0 {
            return Err(io::Error::other(format!("it expands past the limit of {} MiB", self.limit >> 20)));
        }
        self.bytes.read(into)
    }
}

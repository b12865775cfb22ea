//! Goes through the escapes and encodings of some bytes, and works out which of them a redaction changes.

use std::ops::Range;

use super::plain::Plain;
use super::{Edit, encoded, filler, listed};

/// How often base64, hex or a list of bytes may be nested, as with a Basic header in a database's blob.
const ENCODINGS: usize = 2;

type Find<'a> = &'a dyn Fn(&Plain<'_>) -> Vec<Range<usize>>;

/// The edits that cover what `find` finds in any form of `bytes`, which is at least `shortest` bytes long.
pub(super) fn edits(bytes: &[u8], shortest: usize, find: Find<'_>) -> Vec<Edit> {
    within(ENCODINGS, bytes, shortest, find)
}

fn within(encodings: usize, bytes: &[u8], shortest: usize, find: Find<'_>) -> Vec<Edit> {
    if bytes.len() < shortest {
        return Vec::new();
    }
    let (plain, mut edits) = (Plain::new(bytes), Vec::new());
    if let Some(deeper) = encodings.checked_sub(1) {
        let inner = |decoded: &[u8]| within(deeper, decoded, shortest, find);
        let digits = [encoded::edits, listed::edits].map(|edits| edits(&plain.bytes, shortest, &inner));
        for (at, digit) in digits.into_iter().flatten() {
            // An escaped digit stays: a shorter one would shift all that follow.
            edits.extend(Some(plain.source_of(at)).filter(|it| it.len() == 1).map(|it| (it.start, digit)));
        }
    }
    for found in find(&plain) {
        filler::cover(&plain, found, &mut edits);
    }
    edits.retain(|&(at, byte)| bytes[at] != byte);
    edits
}

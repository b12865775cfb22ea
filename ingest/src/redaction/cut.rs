//! Tells where a client cut a text short, as for a title or a preview.

use std::ops::Range;

use annals_store::{Side, Stump};

/// What ends a string, and what clients put where they left something out.
const MARKS: [&str; 11] = ["\"", "..", "…", "\u{fffd}", "`", "[", "]", "<", ">", "(", ")"];

/// The `part` of a text with what lies between it and a cut, if one is within reach.
pub(super) fn up_to_cut(
    bytes: &[u8],
    part: Range<usize>,
    Stump { side, reach }: Stump,
) -> Option<Range<usize>> {
    let grown = (0..=usize::from(reach)).map_while(|more| match side {
        Side::Start => (part.end + more <= bytes.len()).then_some(part.start..part.end + more),
        Side::End => Some(part.start.checked_sub(more)?..part.end),
    });
    let found = grown.into_iter().find(|it| is_cut(&bytes[part.clone()], beyond(bytes, it, side), side))?;
    // A quote at its edge may be a string's own.
    let [first, last] = [found.start, found.end - 1].map(|at| usize::from(bytes[at] == b'"'));
    Some(found.start + first..found.end - last)
}

/// The bytes that stand where a text would go on from `part`.
pub(super) fn beyond<'a>(bytes: &'a [u8], part: &Range<usize>, side: Side) -> &'a [u8] {
    match side {
        Side::Start => &bytes[part.end..],
        Side::End => &bytes[..part.start],
    }
}

/// Whether a text of which `part` is known cannot go on with the bytes `beyond`.
pub(super) fn is_cut(part: &[u8], beyond: &[u8], side: Side) -> bool {
    let (next, unspaced) = match side {
        Side::Start => (beyond.first(), beyond.strip_prefix(b" ").unwrap_or(beyond)),
        Side::End => (beyond.last(), beyond.strip_suffix(b" ").unwrap_or(beyond)),
    };
    let is_marked = MARKS.iter().any(|mark| match side {
        Side::Start => unspaced.starts_with(mark.as_bytes()),
        Side::End => unspaced.ends_with(mark.as_bytes()),
    });
    let is_of_key = |byte: &u8| byte.is_ascii_alphanumeric() || b"-_+/=.".contains(byte);
    is_marked
        || next.is_none_or(|next| {
            next.is_ascii_control()
                || *next == b' ' && !part.contains(next)
                || !is_of_key(next) && part.iter().all(is_of_key)
        })
}

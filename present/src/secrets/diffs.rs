//! The old and the new text of a diff, in which one name has two values.

use std::ops::Range;

use super::lines::{Excerpt, range_in};

/// What follows a name on its line, if the value is on a later one, is no longer than `</name>` or `: |`.
const LONGEST_TAIL: usize = 12;
/// How many lines after a name are read.
const LINES: usize = 8;

/// Each side of the change that follows the name at the end of `lead`. They start with `lead`, and have no signs.
/// `is_named` costs most, and is asked last.
pub(super) fn sides(text: &str, lead: Range<usize>, is_named: impl Fn() -> bool) -> Vec<Excerpt> {
    let Some(tail) = text[lead.end..].bytes().take(LONGEST_TAIL).position(|byte| byte == b'\n') else {
        return Vec::new();
    };
    let next = lead.end + tail + 1;
    let lines = || text[next..].split_inclusive('\n').take(LINES);
    let tail = &text[lead.end..next];
    let is_open = tail.starts_with("</") || tail.bytes().all(|byte| b"\"':|>-,{ \r\n".contains(&byte));
    if !is_open || !lines().take(2).any(|line| sign_of(line).is_some()) || !is_named() {
        return Vec::new();
    }
    let side = |sign| {
        let mut side = Excerpt::default();
        side.push(&text[lead.start..next], lead.start);
        for line in lines() {
            let from = range_in(text, line).start;
            match sign_of(line) {
                None => side.push(line, from),
                Some(own) if own == sign => {
                    side.push(" ", from);
                    side.push(&line[1..], from + 1);
                }
                Some(_) => {}
            }
        }
        side
    };
    b"-+".iter().copied().filter(|&sign| lines().any(|line| sign_of(line) == Some(sign))).map(side).collect()
}

/// An item of a list has none.
fn sign_of(line: &str) -> Option<u8> {
    match *line.as_bytes() {
        [b'-', b' ', next, ..] if next != b' ' => None,
        [sign @ (b'-' | b'+'), ..] => Some(sign),
        _ => None,
    }
}

//! Looks into bytes that are written as a JSON list of numbers, as in `[104,105]`.

use super::Edit;
use super::excerpt::{Class, Excerpt};

/// The digits to change in `plain` for the edits that `find` wants in texts of at least `shortest` bytes.
pub(super) fn edits(plain: &[u8], shortest: usize, find: &dyn Fn(&[u8]) -> Vec<Edit>) -> Vec<Edit> {
    const CLASS: Class = {
        let (mut class, mut byte) = ([false; 256], 0);
        while byte < 256 {
            class[byte] = matches!(byte as u8, b'0'..=b'9' | b',');
            byte += 1;
        }
        class
    };
    let lists = Excerpt::of_runs(plain, &CLASS, 2 * shortest, b",");
    let (mut bytes, mut places, mut start) = (Vec::new(), Vec::new(), 0);
    for number in lists.bytes.split(|byte| *byte == b',') {
        let byte = str::from_utf8(number).ok().filter(|it| it.len() <= 3).and_then(|it| it.parse().ok());
        bytes.push(byte.unwrap_or(0));
        places.push(start..start + byte.map_or(0, |_| number.len()));
        start += number.len() + 1;
    }
    let mut edits = Vec::new();
    for (at, _) in find(&bytes) {
        // Each number keeps its width: a tab, `X` or `x`.
        let filler = ["", "9", "88", "120"][places[at].len()];
        edits.extend(places[at].clone().map(|at| lists.source_of(at)).zip(filler.bytes()));
    }
    edits
}

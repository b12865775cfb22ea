//! Parts of a text that remember where they came from.

use std::ops::Range;

/// Stretches of a text, joined.
#[derive(Default)]
pub(crate) struct Excerpt {
    pub text: String,
    /// Where each stretch starts, here and in the original.
    starts: Vec<(usize, usize)>,
}

impl Excerpt {
    pub(super) fn push(&mut self, stretch: &str, from: usize) {
        self.starts.push((self.text.len(), from));
        self.text.push_str(stretch);
    }

    /// Where a part of it, which is not empty, lies in the original.
    pub(crate) fn original(&self, range: &Range<usize>) -> Range<usize> {
        let original = |at: usize| {
            let (here, there) = self.starts[self.starts.partition_point(|&(start, _)| start <= at) - 1];
            there + at - here
        };
        original(range.start)..original(range.end - 1) + 1
    }
}

/// Where `part`, which is a slice of `text`, lies in it.
pub(super) fn range_in(text: &str, part: &str) -> Range<usize> {
    let start = part.as_ptr().addr() - text.as_ptr().addr();
    start..start + part.len()
}

/// A line without the number that a tool lists it with.
pub(super) fn unnumbered(line: &str) -> &str {
    let number = line.trim_start_matches(' ');
    let rest = number.trim_start_matches(|c: char| c.is_ascii_digit());
    rest.strip_prefix(['\t', '→']).filter(|_| rest.len() < number.len()).unwrap_or(line)
}

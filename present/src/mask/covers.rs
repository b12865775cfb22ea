//! Replaces stretches of a text.

use std::ops::Range;

/// A stretch to hide, and what stands in its place.
pub(super) type Cover = (Range<usize>, &'static str);

/// Returns how many stretches were replaced. Those that overlap become one, with the first one's label.
pub(super) fn apply(text: &mut String, mut covers: Vec<Cover>) -> usize {
    if covers.is_empty() {
        return 0;
    }
    covers.sort_by_key(|(range, _)| range.start);
    let (mut covered, mut done, mut count) = (String::with_capacity(text.len()), 0, 0);
    for (range, label) in covers {
        if range.start >= done {
            covered.extend([&text[done..range.start], label]);
            count += 1;
        }
        done = done.max(range.end);
    }
    covered.push_str(&text[done..]);
    *text = covered;
    count
}

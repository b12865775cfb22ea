//! Finds a few hundred words, in any letter case, in text that has few of them.
//!
//! They are too many for `aho-corasick`'s vector search, and each step of its automaton waits for the one before.
//! Here each position is looked up by itself, which is quicker, and there is nothing to compile.

use std::ops::Range;

pub(super) struct Cues<T> {
    /// Sorted by the hash of their first three bytes.
    words: Vec<(u16, &'static str, T)>,
    /// For each hash, the number of the first word that has it, from 1.
    firsts: Box<[u16; 1 << 16]>,
}

impl<T: Copy> Cues<T> {
    /// Each word has two bytes or more, and comes with what it hints at.
    pub(super) fn new(all: Vec<(&'static str, T)>) -> Self {
        let mut words = Vec::new();
        for (word, hint) in all {
            let bytes = word.as_bytes();
            let thirds = bytes.get(2).map_or(0..=u8::MAX, |&third| third..=third);
            words.extend(thirds.map(|third| (hash(&[bytes[0], bytes[1], third]), word, hint)));
        }
        words.sort_by_key(|&(hash, ..)| hash);
        let mut firsts = Box::new([0; 1 << 16]);
        for (at, &(hash, ..)) in words.iter().enumerate().rev() {
            firsts[usize::from(hash)] = at as u16 + 1;
        }
        Self { words, firsts }
    }

    /// Passes on each word that starts before the last two bytes, in order. Some may come twice.
    pub(super) fn each_in(&self, text: &str, mut each: impl FnMut(Range<usize>, T)) {
        let text = text.as_bytes();
        for (at, start) in text.windows(3).enumerate() {
            let hash = hash(start);
            let Some(first) = self.firsts[usize::from(hash)].checked_sub(1) else { continue };
            for &(_, word, hint) in self.words[first.into()..].iter().take_while(|word| word.0 == hash) {
                let range = at..at + word.len();
                if text.get(range.clone()).is_some_and(|it| it.eq_ignore_ascii_case(word.as_bytes())) {
                    each(range, hint);
                }
            }
        }
    }
}

/// The same for both cases of a letter.
fn hash(start: &[u8]) -> u16 {
    let folded = u32::from_le_bytes([start[0], start[1], start[2], 0]) | 0x20_2020;
    (folded.wrapping_mul(0x9e37_79b1) >> 16) as u16
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn words_are_found_in_any_case_and_within_one_another() {
        let cues = Cues::new(vec![("pw", 0), ("pass", 1), ("password", 2), ("sword", 3), ("密码", 4)]);
        let mut found = Vec::new();
        cues.each_in("PassWord pas PW=密码", |range, hint| found.push((range, hint)));
        found.dedup();
        assert_eq!(found, [(0..4, 1), (0..8, 2), (3..8, 3), (13..15, 0), (16..22, 4)]);
    }
}

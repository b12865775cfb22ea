//! Lines as they stay when a formatter has been over them, and their hashes.

use annals_model::event::Key;

/// Shorter lines are too common to look a change up by.
const SHORTEST_LOOKED_UP: usize = 20;
/// A change is looked up by this many of its lines, or by one in [`SAMPLE`] if that is more.
const FEWEST_LOOKED_UP: usize = 6;
const SAMPLE: usize = 6;

/// What formatters add, drop and exchange.
const IS_LAYOUT: [bool; 256] = {
    let (mut table, mut marks) = ([false; 256], b" \t\r\n\"'`,;(){}[]\\".as_slice());
    while let [mark, rest @ ..] = marks {
        (table[*mark as usize], marks) = (true, rest);
    }
    table
};

/// The runs of a text that no formatter changes.
pub fn words(text: &str) -> impl Iterator<Item = &[u8]> {
    text.as_bytes().split(|&byte| IS_LAYOUT[usize::from(byte)]).filter(|word| !word.is_empty())
}

/// The hash of some [`words`], put together. Its lowest bit is free.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Print(pub(crate) u32);

impl Print {
    pub fn of(words: &[u8]) -> Self {
        Self(Key::of(words).0 as u32 & !1)
    }

    /// The print by which changes are looked up, if these words are rare enough.
    pub fn to_look_up(words: &[u8]) -> Option<Self> {
        (words.len() >= SHORTEST_LOOKED_UP).then(|| Self::of(words))
    }
}

/// A line of a file after a change: its print, and whether the change added it or found it there.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Line(pub(crate) u32);

impl Line {
    /// Keeps the place of a line that must match nothing.
    pub const HIDDEN: Self = Self(0);

    pub fn print(self) -> Print {
        Print(self.0 & !1)
    }

    pub fn is_added(self) -> bool {
        self.0 & 1 == 1
    }
}

/// What the index keeps of a diff.
#[derive(Clone, Debug, Default)]
pub struct Lines {
    /// Those that have words, in order.
    pub all: Vec<Line>,
    /// Empty when read back.
    pub(crate) looked_up: Vec<Print>,
}

impl Lines {
    pub fn of(diff: &str) -> Self {
        let (mut lines, mut bytes) = (Self::default(), Vec::new());
        for line in diff.lines().skip_while(|line| !line.starts_with("@@")) {
            let Some((sign @ ("+" | " "), text)) = line.split_at_checked(1) else { continue };
            let text = text.trim_start_matches('\u{feff}');
            bytes.clear();
            bytes.extend(text.bytes().filter(|&byte| !IS_LAYOUT[usize::from(byte)]));
            if !bytes.is_empty() {
                let (print, is_added) = (Print::of(&bytes), sign == "+");
                lines.all.push(Line(print.0 | u32::from(is_added)));
                lines.looked_up.extend((is_added && bytes.len() >= SHORTEST_LOOKED_UP).then_some(print));
            }
        }
        // The least hashes are a sample that repeated writes of one file agree on.
        lines.looked_up.sort_unstable();
        lines.looked_up.dedup();
        lines.looked_up.truncate(FEWEST_LOOKED_UP.max(lines.looked_up.len() / SAMPLE));
        lines
    }
}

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

/// Puts the [`words`] of `text` together in `joined`, with no branch to mispredict.
fn join_words(text: &str, joined: &mut Vec<u8>) {
    joined.resize(text.len(), 0);
    let mut length = 0;
    for byte in text.bytes() {
        joined[length] = byte;
        length += usize::from(!IS_LAYOUT[usize::from(byte)]);
    }
    joined.truncate(length);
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

/// A short hash of the quotes, brackets and other marks that a line's [`Print`] leaves out, and of their places.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shape(u32);

impl Shape {
    /// Each bit costs the index as much again for every line.
    const BITS: u32 = 10;

    pub fn of(line: &str) -> Self {
        let marks = line.bytes().filter(|byte| !byte.is_ascii_whitespace()).zip(0_u32..);
        let hash = marks.filter(|&(byte, _)| IS_LAYOUT[usize::from(byte)]).fold(0_u32, |hash, (byte, at)| {
            (hash.rotate_left(13) ^ at << 8 ^ u32::from(byte)).wrapping_mul(0x9e37_79b1)
        });
        Self(hash >> (u32::BITS - Self::BITS))
    }
}

/// A line of a diff: its print, its shape, and whether the change added it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Line(pub(crate) u64);

impl Line {
    fn new(print: Print, shape: Shape, is_added: bool) -> Self {
        Self(u64::from(shape.0) << 32 | u64::from(print.0) | u64::from(is_added))
    }

    /// Keeps the place and the sign of a line that must match nothing.
    #[must_use]
    pub fn hidden(self) -> Self {
        Self(self.0 & 1)
    }

    pub fn print(self) -> Print {
        Print(self.0 as u32 & !1)
    }

    pub fn shape(self) -> Shape {
        Shape((self.0 >> 32) as u32)
    }

    pub fn is_added(self) -> bool {
        self.0 & 1 == 1
    }
}

/// What the index keeps of a diff: the lines that have words.
#[derive(Clone, Debug, Default)]
pub struct Lines {
    /// Those that the change added or found there, in order.
    pub all: Vec<Line>,
    /// Sorted.
    pub removed: Vec<Line>,
    /// Empty when read back.
    pub(crate) looked_up: Vec<Print>,
}

impl Lines {
    pub fn of(diff: &str) -> Self {
        let (mut lines, mut bytes) = (Self::default(), Vec::new());
        for line in diff.lines().skip_while(|line| !line.starts_with("@@")) {
            let Some((sign @ ("+" | " " | "-"), text)) = line.split_at_checked(1) else { continue };
            let text = text.trim_start_matches('\u{feff}');
            join_words(text, &mut bytes);
            if !bytes.is_empty() {
                let (print, is_added) = (Print::of(&bytes), sign == "+");
                let list = if sign == "-" { &mut lines.removed } else { &mut lines.all };
                list.push(Line::new(print, Shape::of(text), is_added));
                lines.looked_up.extend((is_added && bytes.len() >= SHORTEST_LOOKED_UP).then_some(print));
            }
        }
        lines.removed.sort_unstable();
        // The least hashes are a sample that repeated writes of one file agree on.
        lines.looked_up.sort_unstable();
        lines.looked_up.dedup();
        lines.looked_up.truncate(FEWEST_LOOKED_UP.max(lines.looked_up.len() / SAMPLE));
        lines
    }

    /// Whether the change removed a line that differs from this one in white space at most.
    pub fn removes(&self, line: Line) -> bool {
        self.removed.binary_search(&Line::new(line.print(), line.shape(), false)).is_ok()
    }

    /// Whether they show what the file held before, as those of a whole write do not.
    pub fn is_diff(&self) -> bool {
        !self.removed.is_empty() || self.all.iter().any(|it| !it.is_added())
    }
}

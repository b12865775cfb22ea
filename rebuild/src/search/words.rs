//! What a word is. The tokenizer and the matcher both ask here, which is why they agree.
//!
//! A *word* is a run of letters and digits. Its *parts* are its camelCase humps, and an *identifier* is
//! words joined by underscores. In a script that is written without spaces, each character is a word.

/// A longer word is data, and has no parts.
const LONGEST_NAME: usize = 128;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub(super) enum Class {
    Gap = 0,
    Lower = 1,
    Upper = 2,
    /// A digit, or a letter of a script that has no case.
    Caseless = 4,
    Underscore = 8,
    Unspaced = 16,
}

impl Class {
    const ASCII: [Self; 128] = {
        let mut table = [Self::Gap; 128];
        let mut byte = 0;
        while byte < 128 {
            table[byte as usize] = match byte {
                b'a'..=b'z' => Self::Lower,
                b'A'..=b'Z' => Self::Upper,
                b'0'..=b'9' => Self::Caseless,
                b'_' => Self::Underscore,
                _ => Self::Gap,
            };
            byte += 1;
        }
        table
    };

    #[inline]
    pub(super) fn of(c: char) -> Self {
        Self::ASCII.get(c as usize).copied().unwrap_or_else(|| Self::beyond_ascii(c))
    }

    /// The class and the length of the character that starts at `at`. Past the end lies a gap.
    #[inline]
    pub(super) fn at(text: &str, at: usize) -> (Self, usize) {
        match text.as_bytes().get(at) {
            Some(&byte) if byte.is_ascii() => (Self::ASCII[usize::from(byte)], 1),
            _ => text[at..].chars().next().map_or((Self::Gap, 1), |c| (Self::beyond_ascii(c), c.len_utf8())),
        }
    }

    fn beyond_ascii(c: char) -> Self {
        match c {
            // Box drawing fills tool output, and the general test is slow.
            '\u{2500}'..='\u{25ff}' => Self::Gap,
            '\u{4e00}'..='\u{9fff}' | '\u{ac00}'..='\u{d7a3}' => Self::Unspaced,
            _ if !c.is_alphanumeric() => Self::Gap,
            // Thai, Lao, Myanmar, Khmer, kana and the rarer blocks of Han and Hangul.
            '\u{e00}'..='\u{eff}'
            | '\u{1000}'..='\u{109f}'
            | '\u{1100}'..='\u{11ff}'
            | '\u{1780}'..='\u{17ff}'
            | '\u{3000}'..='\u{4dbf}'
            | '\u{f900}'..='\u{faff}'
            | '\u{ff66}'..='\u{ffdc}'
            | '\u{20000}'..='\u{3ffff}' => Self::Unspaced,
            _ if c.is_lowercase() => Self::Lower,
            _ if c.is_uppercase() => Self::Upper,
            _ => Self::Caseless,
        }
    }

    #[inline]
    pub(super) fn in_identifier(self) -> bool {
        !matches!(self, Self::Gap | Self::Unspaced)
    }
}

/// The offsets within `word` at which a second or later part starts.
pub(super) fn humps(word: &str) -> impl Iterator<Item = usize> {
    let name = if is_data(word) { "" } else { word };
    let mut before = Class::Gap;
    name.char_indices().filter_map(move |(at, c)| {
        let class = Class::of(c);
        let before = std::mem::replace(&mut before, class);
        let starts_part = class == Class::Upper
            && at > 0
            && (before == Class::Lower || Class::at(name, at + c.len_utf8()).0 == Class::Lower);
        starts_part.then_some(at)
    })
}

/// Base64 and random ids change case all the time, and their parts would swell the index. Unlike names,
/// they are full of lone small letters and of letters after digits.
fn is_data(word: &str) -> bool {
    let odd = |bytes: &&[u8]| {
        let lone = bytes[1].is_ascii_lowercase() && !bytes[0].is_ascii_lowercase() && bytes[2] < b'a';
        lone || bytes[0].is_ascii_digit() && bytes[1].is_ascii_alphabetic()
    };
    word.len() > LONGEST_NAME || word.len() >= 16 && word.as_bytes().windows(3).filter(odd).count() >= 3
}

/// Puts `text` into `folded` in lower case. Every character keeps its offset.
pub(super) fn fold(text: &str, folded: &mut String) {
    folded.clear();
    let mut rest = text;
    while !rest.is_empty() {
        let (chunk, after) = rest.split_at(rest.ceil_char_boundary(128));
        if chunk.is_ascii() {
            folded.push_str(chunk);
        } else {
            folded.extend(chunk.chars().map(fold_beyond_ascii));
        }
        rest = after;
    }
    folded.make_ascii_lowercase();
}

fn fold_beyond_ascii(c: char) -> char {
    if c.is_ascii() || !matches!(Class::beyond_ascii(c), Class::Lower | Class::Upper) {
        return c;
    }
    // By way of the capital, so that both forms of sigma end up the same.
    let mut lower = c.to_uppercase().flat_map(char::to_lowercase);
    match (lower.next(), lower.next()) {
        (Some(lower), None) if lower.len_utf8() == c.len_utf8() => lower,
        _ => c,
    }
}

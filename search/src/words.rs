//! What a word is. The tokenizer and the matcher both ask here, which is why they agree.
//!
//! A *word* is a run of letters and digits. Its *parts* are its camelCase humps, and an *identifier* is
//! words joined by underscores. In a script that is written without spaces, each character is a word.

/// A longer word is data, and has no parts.
const LONGEST_NAME: usize = 128;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Class {
    Gap,
    Lower,
    Upper,
    /// A digit, or a letter of a script that has no case.
    Caseless,
    Underscore,
    Unspaced,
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
    pub(crate) fn of(c: char) -> Self {
        Self::ASCII.get(c as usize).copied().unwrap_or_else(|| Self::beyond_ascii(c))
    }

    /// The class and the length of the character that starts at `at`. Past the end lies a gap.
    #[inline]
    pub(crate) fn at(text: &str, at: usize) -> (Self, usize) {
        match text.as_bytes().get(at) {
            Some(&byte) if byte.is_ascii() => (Self::ASCII[usize::from(byte)], 1),
            _ => text[at..].chars().next().map_or((Self::Gap, 1), |c| (Self::beyond_ascii(c), c.len_utf8())),
        }
    }

    fn beyond_ascii(c: char) -> Self {
        match c {
            // Dashes, arrows, box drawing and emoji fill tool output, and the general test is slow.
            '\u{2000}'..='\u{206f}' | '\u{2190}'..='\u{2bff}' | '\u{1f000}'..='\u{1faff}' => Self::Gap,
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

    pub(crate) fn is_between_words(self) -> bool {
        matches!(self, Self::Gap | Self::Underscore)
    }

    #[inline]
    pub(crate) fn in_identifier(self) -> bool {
        !matches!(self, Self::Gap | Self::Unspaced)
    }
}

/// Whether a word, or a part of one, may start or end at this offset.
pub(crate) fn is_boundary(text: &str, at: usize) -> bool {
    let in_word = |c| !matches!(Class::of(c), Class::Gap | Class::Underscore | Class::Unspaced);
    let (before, after) = text.split_at(at);
    if !before.ends_with(in_word) || !after.starts_with(in_word) {
        return true;
    }
    if Class::at(text, at).0 != Class::Upper {
        return false;
    }
    // It is enough to see that a word is too long, however long it is.
    let before = &before[before.floor_char_boundary(at.saturating_sub(LONGEST_NAME))..];
    let after = &after[..after.ceil_char_boundary(LONGEST_NAME)];
    let head = before.len() - before.trim_end_matches(in_word).len();
    let tail = after.len() - after.trim_start_matches(in_word).len();
    humps(&text[at - head..at + tail]).any(|hump| hump == head)
}

/// The offsets within `word` at which a second or later part starts.
#[inline]
pub(crate) fn humps(word: &str) -> impl Iterator<Item = usize> {
    let name = if word.bytes().all(|byte| byte.is_ascii() && !byte.is_ascii_uppercase()) || is_data(word) {
        ""
    } else {
        word
    };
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

pub(crate) fn folded(text: &str) -> String {
    let mut folded = String::with_capacity(text.len());
    fold(text, &mut folded);
    folded
}

/// Puts `text` into `folded` in lower case. Every character keeps its offset.
pub(crate) fn fold(text: &str, folded: &mut String) {
    folded.clear();
    let mut copied = 0;
    let mut at = 0;
    while let Some(wide) = next_beyond_ascii(text.as_bytes(), at)
        && let Some(c) = text[wide..].chars().next()
    {
        at = wide + c.len_utf8();
        if matches!(Class::beyond_ascii(c), Class::Lower | Class::Upper) {
            folded.push_str(&text[copied..wide]);
            folded.push(lower_case(c));
            copied = at;
        }
    }
    folded.push_str(&text[copied..]);
    folded.make_ascii_lowercase();
}

fn next_beyond_ascii(bytes: &[u8], from: usize) -> Option<usize> {
    let (chunks, _) = bytes[from..].as_chunks();
    let plain =
        chunks.iter().take_while(|chunk| u128::from_ne_bytes(**chunk) & u128::from_ne_bytes([0x80; 16]) == 0);
    let from = from + 16 * plain.count();
    bytes[from..].iter().position(|byte| !byte.is_ascii()).map(|offset| from + offset)
}

fn lower_case(c: char) -> char {
    // By way of the capital, so that both forms of sigma end up the same.
    let mut lower = c.to_uppercase().flat_map(char::to_lowercase);
    match (lower.next(), lower.next()) {
        (Some(lower), None) if lower.len_utf8() == c.len_utf8() => lower,
        _ => c,
    }
}

//! Estimates how hard each byte of a text is to guess, in bits.

/// For a digit of a random key, of hex, and a byte of ordinary words.
const RANDOM: u32 = 5;
const HEX: u32 = 4;
const WORD: u32 = 2;
/// A text with this many bits in random digits is a key, whatever stands around them.
const KEY: u32 = 48;
/// In base64, a JSON Web Token's header and private keys start alike for all of a kind, and only look random.
const COMMON_STARTS: [&[u8]; 3] = [b"eyJ", b"MII", b"b3BlbnNzaC"];
const COMMON_LENGTH: usize = 36;
const LONGEST_WORD: usize = 15;

pub(super) struct Surprise {
    pub bits: Vec<u32>,
    pub nature: Nature,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Nature {
    /// Its words, such as an issuer's prefix or a host's name, count for nothing.
    Key,
    /// One line of words, as a passphrase is.
    Phrase,
    /// Such as a path or code, which ordinary text repeats at length.
    Structure,
}

impl Surprise {
    pub(super) fn of(text: &[u8]) -> Self {
        let (mut bits, mut has_common_start) = (Vec::new(), false);
        for word in text.chunk_by(|a, b| a.is_ascii_alphanumeric() && b.is_ascii_alphanumeric()) {
            let is_common = !has_common_start && COMMON_STARTS.iter().any(|it| word.starts_with(it));
            has_common_start |= is_common;
            let (common, each) = (if is_common { COMMON_LENGTH } else { 0 }, bits_of(word));
            bits.extend((0..word.len()).map(|at| if at < common { 0 } else { each }));
        }
        if bits.iter().filter(|it| **it > WORD).sum::<u32>() >= KEY {
            return Self { bits, nature: Nature::Key };
        }
        let is_phrase = !text.iter().any(|byte| b"\n/\\=:\"".contains(byte));
        let bits = bits.into_iter().map(|it| it.max(WORD)).collect();
        Self { bits, nature: if is_phrase { Nature::Phrase } else { Nature::Structure } }
    }
}

/// For each byte of a run of letters and digits. An ordinary word has none.
fn bits_of(word: &[u8]) -> u32 {
    let class = |byte: u8| (byte.is_ascii_digit(), byte.is_ascii_uppercase());
    let pairs = || word.array_windows().map(|&[a, b]| (a, b));
    let changes = pairs().filter(|&(a, b)| class(a) != class(b)).count();
    // `WordsInARow` change their case too.
    let unlike_words =
        pairs().filter(|(a, b)| !a.is_ascii_lowercase() && !b.is_ascii_lowercase() || a.is_ascii_digit());
    match word.len() {
        4.. if word.iter().all(u8::is_ascii_hexdigit) => HEX,
        length @ 6.. if 3 * changes >= length && unlike_words.count() >= 2 => RANDOM,
        ..=LONGEST_WORD => 0,
        _ => WORD,
    }
}

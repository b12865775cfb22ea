//! A text to redact, and the three tests by which it is known again.

use std::collections::BTreeSet;
use std::io;

use annals_store::{Hash, Redaction, Side, Stump};

use super::filler::{DIGIT, LETTER};
use super::plain::Plain;

/// A shorter text would be met by chance.
pub(super) const SHORTEST: usize = 8;
const LONGEST: usize = 16 << 10;
const FEWEST_DIFFERENT: usize = 4;
/// How many bytes at a text's end make its anchor.
pub(super) const ANCHOR: usize = 6;

/// A text in its plain form. It has no `Debug`, so that it cannot reach a log.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Text {
    bytes: Vec<u8>,
    stump: Option<Stump>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Unfit {
    #[error("it has fewer than {SHORTEST} characters")]
    Short,
    #[error("it is longer than {} KiB", LONGEST >> 10)]
    Long,
    #[error("it has fewer than {FEWEST_DIFFERENT} different characters")]
    Repetitive,
    #[error("it has control characters")]
    Binary,
}

impl Text {
    pub fn new(text: &str) -> Result<Self, Unfit> {
        if text.chars().any(|it| it.is_ascii_control() && !matches!(it, '\t' | '\n' | '\r')) {
            return Err(Unfit::Binary);
        }
        let plain = Plain::new(text.as_bytes()).bytes;
        let core = core(&plain);
        let mut different = Vec::from_iter(String::from_utf8_lossy(core).chars());
        let count = different.len();
        different.sort_unstable();
        different.dedup();
        match core.len() {
            _ if count < SHORTEST => Err(Unfit::Short),
            _ if different.len() < FEWEST_DIFFERENT => Err(Unfit::Repetitive),
            ..=LONGEST => Ok(Self { bytes: fold(core), stump: None }),
            _ => Err(Unfit::Long),
        }
    }

    /// Those lines of `text` that are part of a key. Tools number a file's lines, and the whole is then in pieces.
    pub fn key_lines(text: &str) -> Vec<Self> {
        let plain = Plain::new(text.as_bytes()).bytes;
        let lines = String::from_utf8_lossy(core(&plain));
        lines.lines().filter(|_| lines.contains('\n')).filter_map(|it| Self::new(key_in(it)?).ok()).collect()
    }

    pub(super) fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// Its first or last `length` bytes.
    pub(super) fn side(&self, side: Side, length: usize) -> &[u8] {
        match side {
            Side::Start => &self.bytes[..length],
            Side::End => &self.bytes[self.bytes.len() - length..],
        }
    }

    pub(super) fn stump(&self, length: usize, stump: Stump) -> Option<Self> {
        let bytes = self.side(stump.side, length);
        let is_varied = BTreeSet::from_iter(bytes).len() >= FEWEST_DIFFERENT;
        is_varied.then(|| Self { bytes: bytes.to_vec(), stump: Some(stump) })
    }

    /// Whether it is short and has no digit, like the words of prose and the names in a format.
    pub fn is_wordlike(&self) -> bool {
        let count = |is: fn(&u8) -> bool| self.bytes.iter().filter(|byte| is(byte)).count();
        let (upper, lower) = (count(u8::is_ascii_uppercase), count(u8::is_ascii_lowercase));
        let is_all_words = upper + lower + count(|byte| b" _-.,:'\"/".contains(byte)) == self.bytes.len();
        self.bytes.len() < 20 && is_all_words && (lower == 0 || lower >= 2 * upper)
    }

    /// Describes the text under a new salt. Fails if the system has no randomness.
    pub fn redaction(&self) -> io::Result<Redaction> {
        let mut random = [0; 32];
        getrandom::fill(&mut random).map_err(|error| io::Error::other(error.to_string()))?;
        let salt = Hash::of(&random);
        let digest = digest(salt, &self.bytes);
        Ok(Redaction {
            length: self.bytes.len() as u16,
            anchor: self.bytes.last_chunk().map_or(0, anchor),
            salt,
            check: check(digest),
            hash: slow_hash(salt, digest, self.bytes.len()),
            stump: self.stump,
        })
    }

    /// The same for all escaped forms of `text`, and quick to compute for whoever has `key`.
    pub fn name(text: &str, key: Hash) -> Hash {
        digest(key, core(&Plain::new(text.as_bytes()).bytes))
    }

    /// Whether `text` is what a redaction left.
    pub fn is_filler(text: &str) -> bool {
        let plain = Plain::new(text.as_bytes()).bytes;
        // A key's body may have been redacted between the lines that frame it.
        let lines =
            plain.split(|&byte| byte == b'\n').filter(|line| !line.trim_ascii().starts_with(b"-----"));
        let mut marks = lines.flatten().filter(|byte| !byte.is_ascii_whitespace());
        plain.len() >= SHORTEST && marks.all(|byte| [LETTER, DIGIT].contains(byte))
    }
}

/// Leaves out what could join the bytes around it: a quote may be a string's own, and `\`, `%` or `%4` may start an escape.
fn core(mut plain: &[u8]) -> &[u8] {
    loop {
        plain = match plain.trim_ascii() {
            [b'"', rest @ ..] | [rest @ .., b'"' | b'\\' | b'%'] => rest,
            [rest @ .., b'%', digit] if digit.is_ascii_hexdigit() => rest,
            core => return core,
        };
    }
}

/// The random digits of base64 or hex that make up most of `line`.
fn key_in(line: &str) -> Option<&str> {
    let words = line.split(|it: char| !it.is_ascii_alphanumeric() && !"+/_-".contains(it));
    // A diff's mark is a digit of base64 too.
    let word = words.max_by_key(|it| it.len())?.trim_start_matches(['+', '-']);
    let count = |is: fn(&u8) -> bool| word.bytes().filter(is).count();
    let is_mixed = 5 * count(u8::is_ascii_uppercase) >= word.len() && count(u8::is_ascii_lowercase) > 0;
    let is_random = is_mixed || word.len() >= 32 && count(u8::is_ascii_hexdigit) == word.len();
    (is_random && word.len() >= 16 && 2 * word.len() > line.trim().len()).then_some(word)
}

/// Forms write a space as `+`, so the two count as one.
pub(super) fn fold(plain: &[u8]) -> Vec<u8> {
    plain.iter().map(|&byte| if byte == b'+' { b' ' } else { byte }).collect()
}

#[inline]
pub(super) fn anchor(&[a, b, c, d, e, f]: &[u8; ANCHOR]) -> u16 {
    (u64::from_le_bytes([a, b, c, d, e, f, 0, 0]).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 48) as u16
}

pub(super) fn digest(salt: Hash, folded: &[u8]) -> Hash {
    blake3::keyed_hash(salt.as_bytes(), folded).into()
}

pub(super) fn check(digest: Hash) -> u16 {
    u16::from_le_bytes([digest.as_bytes()[0], digest.as_bytes()[1]])
}

pub(super) fn slow_hash(salt: Hash, digest: Hash, length: usize) -> Hash {
    // No password is this long, and an import confirms a private key's lines by the dozen.
    let effort = if length < 60 { 13 } else { 9 };
    let mut hash = [0; 32];
    let cost = scrypt::Params::new(effort, 8, 1).expect("these parameters are valid");
    scrypt::scrypt(digest.as_bytes(), salt.as_bytes(), &cost, &mut hash)
        .expect("32 bytes are a valid length");
    blake3::Hash::from_bytes(hash).into()
}

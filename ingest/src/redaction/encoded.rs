//! Looks into base64 and hex. Where a run of digits starts is in doubt, so each alignment is tried.

use std::sync::LazyLock;

use super::Edit;
use super::excerpt::{Class, Excerpt};

/// Groups of `DIGITS` digits, each for `BYTES` bytes.
struct Encoding<const DIGITS: usize, const BYTES: usize> {
    /// The first is written unless the run shows that it uses the second.
    alphabets: [&'static [u8]; 2],
    class: Class,
    values: [u8; 256],
}

static BASE64: LazyLock<Encoding<4, 3>> = LazyLock::new(|| {
    Encoding::new([
        b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/",
        b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_",
    ])
});
static HEX: LazyLock<Encoding<2, 1>> =
    LazyLock::new(|| Encoding::new([b"0123456789abcdef", b"0123456789ABCDEF"]));
/// The bytes of UTF-8 without control characters. Images and wrong alignments have no long runs of them.
static TEXT: LazyLock<Class> = LazyLock::new(|| {
    std::array::from_fn(
        |byte| matches!(byte as u8, b'\t' | b'\n' | b'\r' | b' '..=b'~' | 0x80..=0xbf | 0xc2..=0xf4),
    )
});

/// The digits to change in `plain` for the edits that `find` wants in texts of at least `shortest` bytes.
pub(super) fn edits(plain: &[u8], shortest: usize, find: &dyn Fn(&[u8]) -> Vec<Edit>) -> Vec<Edit> {
    let runs = BASE64.runs(plain, shortest);
    // The digits of hex are among those of base64, so most of `plain` need not be read again.
    let hex = HEX.runs(&runs.bytes, shortest);
    let mut edits = BASE64.edits(&runs.bytes, shortest, find);
    edits.extend(
        HEX.edits(&hex.bytes, shortest, find).into_iter().map(|(at, digit)| (hex.source_of(at), digit)),
    );
    edits.into_iter().map(|(at, digit)| (runs.source_of(at), digit)).collect()
}

impl<const DIGITS: usize, const BYTES: usize> Encoding<DIGITS, BYTES> {
    const BITS: usize = 8 * BYTES / DIGITS;

    fn new(alphabets: [&'static [u8]; 2]) -> Self {
        let (mut class, mut values) = ([false; 256], [0; 256]);
        for (value, &digit) in alphabets.iter().flat_map(|alphabet| (0..).zip(*alphabet)) {
            (class[usize::from(digit)], values[usize::from(digit)]) = (true, value);
        }
        Self { alphabets, class, values }
    }

    fn runs(&self, bytes: &[u8], shortest: usize) -> Excerpt {
        Excerpt::of_runs(bytes, &self.class, shortest * DIGITS / BYTES, b"")
    }

    fn edits(&self, digits: &[u8], shortest: usize, find: &dyn Fn(&[u8]) -> Vec<Edit>) -> Vec<Edit> {
        let mut values = Vec::from_iter(digits.iter().map(|&digit| self.values[usize::from(digit)]));
        values.extend([0; DIGITS]);
        let mut edits = Vec::new();
        for shift in 0..DIGITS {
            let mut decoded = Self::decode(&values[shift..]);
            // The gaps show where a text ends, and so whether it was cut.
            let texts = Excerpt::of_runs(&decoded, &TEXT, shortest, b"\0");
            let found =
                Vec::from_iter(find(&texts.bytes).into_iter().map(|(at, it)| (texts.source_of(at), it)));
            found.iter().for_each(|&(at, byte)| decoded[at] = byte);
            for group in found.iter().map(|(at, _)| at / BYTES) {
                let bits =
                    decoded[group * BYTES..][..BYTES].iter().fold(0, |bits, &it| bits << 8 | usize::from(it));
                for (place, at) in (0..DIGITS).rev().zip(shift + group * DIGITS..digits.len()) {
                    let value = bits >> (place * Self::BITS) & ((1 << Self::BITS) - 1);
                    if value != usize::from(values[at]) {
                        edits.push((at, self.digit(value, &digits[at.saturating_sub(8)..=at])));
                    }
                }
            }
        }
        edits
    }

    fn decode(values: &[u8]) -> Vec<u8> {
        let groups = values.as_chunks::<DIGITS>().0.iter().map(|group| {
            let bits = group.iter().fold(0, |bits, &value| bits << Self::BITS | u32::from(value));
            std::array::from_fn::<u8, BYTES, _>(|at| (bits >> (8 * (BYTES - 1 - at))) as u8)
        });
        Vec::from_iter(groups).into_flattened()
    }

    fn digit(&self, value: usize, nearby: &[u8]) -> u8 {
        let [usual, other] = self.alphabets;
        if nearby.iter().all(|digit| usual.contains(digit)) { usual[value] } else { other[value] }
    }
}

//! The unit of the index: the first few bytes of a word or identifier, in lower case.

use std::fmt;
use std::ops::RangeInclusive;

/// A token's bytes, filled up with zeros. They sort as its text does.
pub(crate) type Spelling = [u8; Token::BYTES];

/// The bytes as one little-endian number, which is quick to compare and to hash.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Token(u128);

impl Token {
    /// Longer tokens would rule out few more texts, and make the index much larger.
    pub(crate) const BYTES: usize = 12;
    pub(crate) const PADDING: &str = "                ";

    /// The token of text that is already in lower case.
    pub(crate) fn new(folded: &str) -> Self {
        Self::starting(folded, folded.len())
    }

    /// The token of the first `length` bytes. It is quickest where padding or more text follows them.
    #[inline]
    pub(crate) fn starting(folded: &str, length: usize) -> Self {
        let length = folded.floor_char_boundary(length.min(Self::BYTES));
        let bytes = folded.as_bytes().first_chunk().copied().unwrap_or_else(|| {
            let mut bytes = [0; 16];
            bytes[..length].copy_from_slice(&folded.as_bytes()[..length]);
            bytes
        });
        Self(u128::from_le_bytes(bytes) & first(length))
    }

    /// The only token of most words, without a loop: those in ASCII that have no parts. `rest` starts with
    /// the word, which is `length` bytes of letters, digits, underscores or anything beyond ASCII.
    #[inline]
    pub(crate) fn of_plain_word(rest: &[u8], length: usize) -> Option<Self> {
        let bytes = u128::from_le_bytes(*rest.first_chunk().filter(|_| length <= 16)?);
        // Of those bytes, only small letters and digits have bit 5 and lack bit 7.
        let folded = bytes | u128::from(rest[0].is_ascii_uppercase()) << 5;
        let plain = (folded & each(0xa0) ^ each(0x20)) & first(length) == 0;
        plain.then(|| Self(folded & first(length.min(Self::BYTES))))
    }

    /// The bytes of a word of two to four ASCII letters.
    #[inline]
    pub(crate) fn short_word(self) -> Option<u32> {
        let bytes = u32::try_from(self.0).ok()?;
        // Small letters have bits 5 and 6, and lack bit 7.
        matches!(bytes & 0xe0e0_e0e0, 0x6060 | 0x60_6060 | 0x6060_6060).then_some(bytes)
    }

    /// A number of up to three digits. Line numbers put these in nearly all tool text.
    #[inline]
    pub(crate) fn is_small_number(self) -> bool {
        self.0 < 1 << 24 && matches!(self.0 as u32 & 0xf0_f0f0, 0x30 | 0x3030 | 0x30_3030)
    }

    #[inline]
    pub(crate) fn hash(self) -> u64 {
        (self.0 as u64 ^ ((self.0 >> 64) as u64).rotate_left(29)).wrapping_mul(0x9e37_79b9_7f4a_7c15)
    }

    #[inline]
    pub(crate) fn spelling(self) -> Spelling {
        let bytes = self.0.to_le_bytes();
        std::array::from_fn(|at| bytes[at])
    }

    #[inline]
    pub(crate) fn spelt(spelling: Spelling) -> Self {
        let mut bytes = [0; 16];
        bytes[..Self::BYTES].copy_from_slice(&spelling);
        Self(u128::from_le_bytes(bytes))
    }

    /// A number that sorts as its spelling does.
    #[inline]
    pub(crate) fn rank(self) -> u128 {
        self.0.swap_bytes()
    }

    pub(crate) fn alone(self) -> RangeInclusive<Spelling> {
        self.spelling()..=self.spelling()
    }

    /// The spellings of the tokens that start with this one.
    pub(crate) fn and_longer(self) -> RangeInclusive<Spelling> {
        self.spelling()..=Self(self.0 | !first(self.length())).spelling()
    }

    fn length(self) -> usize {
        16 - self.0.leading_zeros() as usize / 8
    }
}

impl fmt::Display for Token {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(str::from_utf8(&self.0.to_le_bytes()[..self.length()]).unwrap_or_default())
    }
}

const fn each(byte: u8) -> u128 {
    u128::from_le_bytes([byte; 16])
}

/// A mask of the first `count` bytes.
fn first(count: usize) -> u128 {
    !u128::MAX.unbounded_shl(8 * count as u32)
}

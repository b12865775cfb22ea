//! Finds redacted texts in any bytes, and puts filler of the same length in their place.
//!
//! A text has too many escaped forms to describe each, and every description would tell more about it. So the
//! bytes are decoded instead, and compared with the one plain form. What was valid JSON, base64 or UTF-8 stays so.

mod encoded;
mod excerpt;
mod filler;
mod known;
mod plain;
mod reader;
mod start;
#[cfg(test)]
mod tests;
mod text;

use std::cell::Cell;
use std::io::{self, Read};

use annals_store::Redaction;

use self::known::Known;
use self::plain::Plain;
use self::reader::Windows;
pub use self::text::{Text, Unfit};

/// How often base64 or hex may be nested, as with a Basic header in a database's blob.
const ENCODINGS: usize = 2;

/// A place, and the byte that goes there.
type Edit = (usize, u8);

/// Recognises a set of texts. Keep one for many files: it remembers the answers of the slow hash.
#[derive(Default)]
pub struct Redactions(Known);

impl Redactions {
    pub fn new(redactions: &[Redaction]) -> Self {
        Self(Known::new(redactions))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// `source` without the texts. It reads ahead, and takes the end of `source` to be the end of the file.
    pub fn reader<R: Read>(&self, source: R) -> impl Read {
        Windows::new(source, self.reach(), |window: &mut [u8]| {
            self.apply(window);
        })
    }

    /// Redacts `bytes` in place, and says whether they held any of the texts.
    pub fn apply(&self, bytes: &mut [u8]) -> bool {
        let edits = self.edits(bytes, ENCODINGS);
        edits.iter().for_each(|&(at, byte)| bytes[at] = byte);
        !edits.is_empty()
    }

    pub fn occur_in(&self, bytes: &[u8]) -> bool {
        !self.edits(bytes, ENCODINGS).is_empty()
    }

    pub fn occur_in_stream(&self, source: impl Read) -> io::Result<bool> {
        let is_found = Cell::new(false);
        let look = |window: &mut [u8]| is_found.set(is_found.get() || self.occur_in(window));
        io::copy(&mut Windows::new(source, self.reach(), look), &mut io::sink())?;
        Ok(is_found.get())
    }

    /// An escape of an escape, in hex, is still shorter than this.
    fn reach(&self) -> Option<usize> {
        (!self.is_empty()).then(|| 32 * self.0.longest() + 256)
    }

    fn edits(&self, bytes: &[u8], encodings: usize) -> Vec<Edit> {
        let Some(shortest) = self.0.shortest().filter(|&shortest| shortest <= bytes.len()) else {
            return Vec::new();
        };
        let (plain, mut edits) = (Plain::new(bytes), Vec::new());
        if let Some(deeper) = encodings.checked_sub(1) {
            for (at, digit) in encoded::edits(&plain.bytes, shortest, &|decoded| self.edits(decoded, deeper))
            {
                // An escaped digit stays: a shorter one would shift all that follow.
                edits
                    .extend(Some(plain.source_of(at)).filter(|it| it.len() == 1).map(|it| (it.start, digit)));
            }
        }
        for found in self.0.find(&plain) {
            filler::cover(&plain, found, &mut edits);
        }
        edits.retain(|&(at, byte)| bytes[at] != byte);
        edits
    }
}

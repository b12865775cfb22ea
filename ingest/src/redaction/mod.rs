//! Finds redacted texts in any bytes, and puts filler of the same length in their place.
//!
//! A text has too many escaped forms to describe each, and every description would tell more about it. So the
//! bytes are decoded instead, and compared with the one plain form. What was valid JSON, base64 or UTF-8 stays so.

mod cut;
mod edits;
mod encoded;
mod excerpt;
mod filler;
mod known;
mod listed;
mod plain;
mod reader;
mod stumps;
mod surprise;
#[cfg(test)]
mod tests;
mod text;

use std::cell::Cell;
use std::io::{self, Read};

use annals_store::Redaction;

use self::known::Known;
use self::reader::Windows;
pub use self::stumps::Stumps;
pub use self::text::{Text, Unfit};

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
        Windows::new(source, self.0.longest(), |window: &mut [u8]| {
            self.apply(window);
        })
    }

    /// Redacts `bytes` in place, and says whether they held any of the texts.
    pub fn apply(&self, bytes: &mut [u8]) -> bool {
        let edits = self.edits(bytes);
        edits.iter().for_each(|&(at, byte)| bytes[at] = byte);
        !edits.is_empty()
    }

    pub fn occur_in(&self, bytes: &[u8]) -> bool {
        !self.edits(bytes).is_empty()
    }

    pub fn occur_in_stream(&self, source: impl Read) -> io::Result<bool> {
        let is_found = Cell::new(false);
        let look = |window: &mut [u8]| is_found.set(is_found.get() || self.occur_in(window));
        io::copy(&mut Windows::new(source, self.0.longest(), look), &mut io::sink())?;
        Ok(is_found.get())
    }

    fn edits(&self, bytes: &[u8]) -> Vec<Edit> {
        self.0
            .shortest()
            .map_or_else(Vec::new, |shortest| edits::edits(bytes, shortest, &|it| self.0.find(it)))
    }
}

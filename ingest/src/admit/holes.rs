//! Makes a file's bytes into those that were admitted: the very bytes that were judged, with *holes*.
//!
//! A hole is spaces in the place of a record, which keeps every other record at its offset.

use std::io::{self, Read};
use std::ops::Range;

use annals_model::Hash;
use annals_model::event::Key;
use serde::de::IgnoredAny;

const BLOCK: u64 = 1 << 20;

/// Tells the bytes that a survey read from any others.
#[derive(Clone, Debug)]
pub(super) struct Fingerprint {
    pub size: u64,
    pub hash: Hash,
    blocks: Vec<Key>,
}

/// Takes the [`Fingerprint`] of what is read through it.
pub(super) struct Fingerprinting<R> {
    bytes: R,
    hasher: blake3::Hasher,
    blocks: Vec<Key>,
    block: Vec<u8>,
}

impl<R: Read> Fingerprinting<R> {
    pub(super) fn new(bytes: R) -> Self {
        Self { bytes, hasher: blake3::Hasher::new(), blocks: Vec::new(), block: Vec::new() }
    }

    /// Reads `size` bytes, and returns those after their last newline.
    pub(super) fn skip_lines(&mut self, size: u64) -> io::Result<Vec<u8>> {
        let (mut start, mut line) = (self.take(size), Vec::new());
        while start.by_ref().take(BLOCK).read_to_end(&mut line)? > 0 {
            line.drain(..memchr::memrchr(b'\n', &line).map_or(0, |newline| newline + 1));
        }
        Ok(line)
    }

    /// Of the bytes so far.
    pub(super) fn hash(&self) -> Hash {
        self.hasher.finalize().into()
    }

    pub(super) fn finish(mut self) -> io::Result<Fingerprint> {
        io::copy(&mut self, &mut io::sink())?;
        self.blocks.push(Key::of(&self.block));
        Ok(Fingerprint { size: self.hasher.count(), hash: self.hash(), blocks: self.blocks })
    }
}

impl<R: Read> Read for Fingerprinting<R> {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        let length = self.bytes.by_ref().take(BLOCK - self.block.len() as u64).read(into)?;
        self.hasher.update(&into[..length]);
        self.block.extend_from_slice(&into[..length]);
        if self.block.len() as u64 == BLOCK {
            self.blocks.push(Key::of(&self.block));
            self.block.clear();
        }
        Ok(length)
    }
}

impl Fingerprint {
    /// The bytes that it was taken of. Reading fails, before it gives any other byte, if `bytes` differ.
    pub(super) fn checked<'a>(&'a self, bytes: impl Read + 'a) -> impl Read + 'a {
        Checked { bytes: bytes.take(self.size), blocks: self.blocks.iter(), block: io::Cursor::default() }
    }
}

struct Checked<'a, R> {
    bytes: R,
    blocks: std::slice::Iter<'a, Key>,
    block: io::Cursor<Vec<u8>>,
}

impl<R: Read> Read for Checked<'_, R> {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        if self.block.position() == self.block.get_ref().len() as u64
            && let Some(&expected) = self.blocks.next()
        {
            self.block.set_position(0);
            let block = self.block.get_mut();
            block.clear();
            self.bytes.by_ref().take(BLOCK).read_to_end(block)?;
            if Key::of(&block) != expected {
                block.clear();
                return Err(io::Error::new(io::ErrorKind::ResourceBusy, "it changed while it was read"));
            }
        }
        self.block.read(into)
    }
}

/// Widens the holes of an array's elements or an object's keys by a value and a comma each, so that what is left is still JSON.
pub(super) fn with_commas(mut document: Vec<u8>, elements: Vec<Range<u64>>) -> Vec<Range<u64>> {
    let mut holes = Vec::new();
    for element in elements {
        let (start, mut end) = (element.start as usize, element.end as usize);
        if let Some(value) = document[end..].trim_ascii_start().strip_prefix(b":") {
            let mut values = serde_json::Deserializer::from_slice(value).into_iter::<IgnoredAny>();
            values.next();
            end = document.len() - value.len() + values.byte_offset();
        }
        let before = document[..start].iter().rposition(|byte| !byte.is_ascii_whitespace());
        let after = document[end..].iter().position(|byte| !byte.is_ascii_whitespace()).map(|at| end + at);
        let hole = match (before.map(|at| (at, document[at])), after.map(|at| (at, document[at]))) {
            (_, Some((comma, b','))) => start..comma + 1,
            (Some((comma, b',')), _) => comma..end,
            _ => start..end,
        };
        document[hole.clone()].fill(b' ');
        holes.push(hole.start as u64..hole.end as u64);
    }
    holes.sort_unstable_by_key(|hole| hole.start);
    holes
}

/// Reads bytes with spaces in the place of holes.
pub(super) struct Blanked<'a, R> {
    bytes: R,
    holes: &'a [Range<u64>],
    position: u64,
}

impl<'a, R> Blanked<'a, R> {
    /// `bytes` start at offset 0, and `holes` are sorted by their start.
    pub(super) fn new(bytes: R, holes: &'a [Range<u64>]) -> Self {
        Self { bytes, holes, position: 0 }
    }
}

impl<R: Read> Read for Blanked<'_, R> {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        let length = self.bytes.read(into)?;
        let (start, end) = (self.position, self.position + length as u64);
        for hole in self.holes.iter().take_while(|hole| hole.start < end).filter(|hole| hole.end > start) {
            into[(hole.start.max(start) - start) as usize..(hole.end.min(end) - start) as usize].fill(b' ');
        }
        self.holes = &self.holes[self.holes.iter().take_while(|hole| hole.end <= end).count()..];
        self.position = end;
        Ok(length)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_array_stays_json_whichever_elements_go() {
        let document = "[10, 11,\n12, 13]";
        let elements = [1..3, 5..7, 9..11, 13..15];
        for chosen in 0..16 {
            let goes = |at: &usize| chosen >> at & 1 == 1;
            let holes =
                with_commas(document.into(), (0..4).filter(goes).map(|at| elements[at].clone()).collect());
            let left: Vec<usize> =
                serde_json::from_reader(Blanked::new(document.as_bytes(), &holes)).unwrap();
            assert_eq!(left, (0..4).filter(|at| !goes(at)).map(|at| 10 + at).collect::<Vec<_>>());
        }
    }

    #[test]
    fn a_key_takes_its_value_with_it() {
        let document = r#"{"/a": "a", "/b": "b"}"#;
        let holes = with_commas(document.into(), vec![12..16; 1]);
        assert_eq!(
            io::read_to_string(Blanked::new(document.as_bytes(), &holes)).unwrap(),
            r#"{"/a": "a"           }"#
        );
    }

    #[test]
    fn bytes_that_changed_since_they_were_judged_are_not_given_out() {
        let fingerprint = Fingerprinting::new(&b"judged"[..]).finish().unwrap();
        assert_eq!(io::read_to_string(fingerprint.checked(&b"judged and grown"[..])).unwrap(), "judged");
        assert!(fingerprint.checked(&b"secret"[..]).read(&mut [0]).is_err());
    }
}

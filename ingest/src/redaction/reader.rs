//! Edits a stream block by block, each with enough of its surroundings that the cuts between blocks do not show.

use std::io::{self, Cursor, Read};

pub(super) const BLOCK: usize = 128 << 10;

pub(super) struct Windows<R, F> {
    source: R,
    /// How far from a byte the bytes that decide on it may lie. Without it, nothing is edited.
    reach: Option<usize>,
    edit: F,
    /// As read: `served` bytes that were passed on already, and then new ones.
    window: Vec<u8>,
    served: usize,
    ready: Cursor<Vec<u8>>,
    /// A file may grow after it ended, but what came before was then judged without what follows.
    has_ended: bool,
}

impl<R: Read, F: Fn(&mut [u8])> Windows<R, F> {
    /// `edit` looks for texts of at most `longest` bytes.
    pub(super) fn new(source: R, longest: Option<usize>, edit: F) -> Self {
        Self {
            source,
            // An escape of an escape, in hex, is still shorter than this.
            reach: longest.map(|longest| 32 * longest + 256),
            edit,
            window: Vec::new(),
            served: 0,
            ready: Cursor::default(),
            has_ended: false,
        }
    }

    fn advance(&mut self, reach: usize) -> io::Result<()> {
        let block_end = self.served + BLOCK.max(8 * reach);
        let missing = block_end + reach - self.window.len();
        self.has_ended = self.source.by_ref().take(missing as u64).read_to_end(&mut self.window)? < missing;
        let end = if self.has_ended { self.window.len() } else { block_end };
        let edited = self.ready.get_mut();
        edited.clone_from(&self.window);
        (self.edit)(edited);
        edited.truncate(end);
        self.ready.set_position(self.served as u64);
        self.served = reach.min(end);
        self.window.drain(..end - self.served);
        Ok(())
    }
}

impl<R: Read, F: Fn(&mut [u8])> Read for Windows<R, F> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let Some(reach) = self.reach else { return self.source.read(buffer) };
        if self.ready.position() == self.ready.get_ref().len() as u64 && !self.has_ended {
            self.advance(reach)?;
        }
        self.ready.read(buffer)
    }
}

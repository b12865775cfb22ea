//! Cuts bytes by their content, so that an edit moves no later cut.

use std::io::Read;

use fastcdc::v2020::FastCDC;

use crate::{Error, Result};

const READ_SIZE: usize = 1 << 20;

/// Calls `each` with the pieces of `bytes`, which are from three quarters to four times `average` long.
pub(crate) fn cut(
    mut bytes: impl Read,
    average: usize,
    mut each: impl FnMut(&[u8]) -> Result<()>,
) -> Result<()> {
    let (least, most) = (average / 4 * 3, average * 4);
    let wanted = READ_SIZE.max(most);
    let mut buffer = Vec::with_capacity(wanted + most);
    loop {
        let at_end =
            bytes.by_ref().take(wanted as u64).read_to_end(&mut buffer).map_err(Error::from_read)? < wanted;
        let cutter = FastCDC::new(&buffer, least, average, most);
        let mut start = 0;
        while buffer.len() - start >= if at_end { 1 } else { most } {
            let (_, end) = cutter.cut(start, buffer.len() - start);
            each(&buffer[start..end])?;
            start = end;
        }
        if at_end {
            return Ok(());
        }
        buffer.drain(..start);
    }
}

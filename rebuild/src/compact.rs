//! Makes the archive as small as it can be.

use annals_store::PackWriter;
use serde::Serialize;

use crate::{Archive, Result, Sizes};

/// Packs are replaced this many bytes at a time, which bounds the extra disk space.
const STEP: u64 = 512 << 20;

#[derive(Debug, Serialize)]
pub struct CompactReport {
    pub before: Sizes,
    pub after: Sizes,
}

impl Archive {
    /// Compresses every pack again, harder, and folds the log, the views and the search index.
    pub fn compact(&self) -> Result<CompactReport> {
        let before = self.sizes();
        self.write("compact", |update| {
            update.catch_up()?;
            let mut packs: Vec<_> =
                update.holdings.packs.iter().map(|(name, held)| (held.entry, held.size, *name)).collect();
            packs.sort_unstable();
            let (mut step, mut size) = (Vec::new(), 0);
            for (at, &(_, pack_size, name)) in packs.iter().enumerate() {
                step.push(name);
                size += pack_size;
                if size >= STEP || at + 1 == packs.len() {
                    update.repack(&std::mem::take(&mut step), PackWriter::SMALL)?;
                    size = 0;
                }
            }
            update.rewrite_log()?;
            let compacted = update.open_index()?.map_or(Ok(()), annals_search::Writer::compact);
            compacted.map_err(|error| update.index_error(error))
        })?;
        Ok(CompactReport { before, after: self.sizes() })
    }
}

//! Tells whether the archive has changed, for whoever keeps answers.

use std::fmt;

use annals_rebuild::Result;

use crate::Queries;

/// The same for as long as every query gives the same answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Revision([u64; 3]);

impl Queries {
    pub fn revision(&self) -> Result<Revision> {
        self.archive.read(|snapshot| {
            Ok(Revision([snapshot.mark.log_generation, snapshot.mark.log_size, snapshot.mark.index]))
        })
    }
}

impl fmt::Display for Revision {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [generation, size, index] = self.0;
        write!(f, "{generation}-{size}-{index}")
    }
}

//! Opens the mask through which a reader that must not see secrets asks its questions.

use annals_rebuild::{Error, Result};
use annals_search::{Mask, Rules};

use crate::Queries;

impl Queries {
    /// It knows the secrets of all text that was read before this call. There is none before the first import.
    pub fn mask(&self, rules: Rules) -> Result<Option<Mask>> {
        if !self.exists() {
            return Ok(None);
        }
        let rules = Rules { keeps_findings: rules.keeps_findings && self.keeps_findings, ..rules };
        self.archive.read(|snapshot| {
            drop(snapshot);
            let folder = self.index_folder();
            Mask::open(&folder, rules).map(Some).map_err(|error| Error::from_index(&folder, error))
        })
    }
}

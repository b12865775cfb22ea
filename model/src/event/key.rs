//! Short stand-ins for the clients' ids.

use std::fmt;
use std::hash::{Hash, Hasher};

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

/// The XXH3 of an id: all that is needed to tell whether two records name the same thing.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Key(pub u64);

impl Key {
    pub fn of(id: impl AsRef<[u8]>) -> Self {
        Self(xxh3_64(id.as_ref()))
    }

    /// A key for this one together with `more`.
    #[must_use]
    pub fn and(self, more: impl AsRef<[u8]>) -> Self {
        Self(xxh3_64_with_seed(more.as_ref(), self.0))
    }

    #[must_use]
    pub fn and_number(self, number: u64) -> Self {
        self.and(number.to_le_bytes())
    }
}

impl Hash for Key {
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_u64(self.0);
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:016x}", self.0)
    }
}

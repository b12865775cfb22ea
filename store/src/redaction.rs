//! How the archive knows a redacted text again without holding it. This type is the stored format.

use serde::{Deserialize, Serialize};

use crate::Hash;

/// Describes a text with its escapes undone. `docs/secrets.md` says how each field is computed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Redaction {
    pub length: u16,
    /// A fingerprint of its last bytes, which a scan computes at every place. It has no salt, so that one
    /// pass serves all redactions.
    pub anchor: u16,
    pub salt: Hash,
    /// A salted fingerprint of all of it, which spares a scan the slow hash nearly everywhere.
    pub check: u16,
    /// Salted and slow.
    pub hash: Hash,
    /// Only for a part of a text.
    #[serde(default)]
    pub stump: Option<Stump>,
}

/// A part that counts only where the text was cut short, within `reach` bytes of it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Stump {
    pub side: Side,
    pub reach: u16,
}

/// The side of a text that a cut leaves.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Side {
    Start,
    End,
}

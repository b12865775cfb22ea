//! What an archive must never hold again. These types are the stored format, and hold none of the text.

use annals_model::hash::Trace;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de, ser};
use serde_json::value::RawValue;

use crate::{Hash, Millis, Redaction};

/// A `group` is the hash of the name of a session's group.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(try_from = "Fields")]
pub enum Tombstone {
    /// A forgotten session. `kept` has the decoded length and hash of each start of a file that a fork continues.
    Session {
        source: String,
        group: Hash,
        kept: Vec<(u64, Hash)>,
    },
    /// What tells the records and copies of forgotten sessions that do not name them.
    Traces {
        source: String,
        traces: Vec<Trace>,
    },
    /// What was stored of a session before it proved to have entered an excluded folder.
    Overrun {
        source: String,
        group: Hash,
        overrun: Overrun,
    },
    Text(Redaction),
}

/// A tombstone with the JSON that it was first written as. That is its identity, which no release may change.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct StoredTombstone {
    tombstone: Tombstone,
    json: String,
}

/// It reaches only what `machine` had captured by the time `noted`, so that lifting the exclusion lets all in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Overrun {
    pub machine: Hash,
    pub noted: Millis,
    /// Without one, nothing of the session was welcome.
    pub cut: Option<Cut>,
}

/// Where a session left its welcome projects for an excluded one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Cut {
    /// The time of the last record that is known to be welcome.
    pub last: Millis,
    pub entered: Millis,
}

impl Tombstone {
    /// The client whose history it concerns. A redaction concerns all.
    pub fn source(&self) -> Option<&str> {
        match self {
            Self::Session { source, .. } | Self::Traces { source, .. } | Self::Overrun { source, .. } => {
                Some(source)
            }
            Self::Text(_) => None,
        }
    }

    pub fn redaction(&self) -> Option<Redaction> {
        if let Self::Text(redaction) = self { Some(*redaction) } else { None }
    }
}

/// The kinds differ by their fields and have no tag, because format 1 knew only sessions.
#[derive(Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Fields {
    source: Option<String>,
    group: Option<Hash>,
    kept: Option<Vec<(u64, Hash)>>,
    traces: Option<Vec<Trace>>,
    overrun: Option<Overrun>,
    text: Option<Redaction>,
}

impl TryFrom<Fields> for Tombstone {
    type Error = &'static str;

    fn try_from(fields: Fields) -> Result<Self, Self::Error> {
        let Fields { source, group, kept, traces, overrun, text } = fields;
        Ok(match (source, group, kept, traces, overrun, text) {
            (Some(source), Some(group), Some(kept), None, None, None) => {
                Self::Session { source, group, kept }
            }
            (Some(source), None, None, Some(traces), None, None) => Self::Traces { source, traces },
            (Some(source), Some(group), None, None, Some(overrun), None) => {
                Self::Overrun { source, group, overrun }
            }
            (None, None, None, None, None, Some(redaction)) => Self::Text(redaction),
            _ => return Err("an unknown kind of tombstone"),
        })
    }
}

impl Serialize for Tombstone {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        let mut fields = Fields { source: self.source().map(str::to_owned), ..Fields::default() };
        match self.clone() {
            Self::Session { group, kept, .. } => (fields.group, fields.kept) = (Some(group), Some(kept)),
            Self::Traces { traces, .. } => fields.traces = Some(traces),
            Self::Overrun { group, overrun, .. } => {
                (fields.group, fields.overrun) = (Some(group), Some(overrun));
            }
            Self::Text(redaction) => fields.text = Some(redaction),
        }
        if !to.is_human_readable() {
            return fields.serialize(to);
        }
        let json = serde_json::to_value(fields).map_err(ser::Error::custom)?;
        to.collect_map(json.as_object().into_iter().flatten().filter(|(_, value)| !value.is_null()))
    }
}

impl StoredTombstone {
    pub fn json(&self) -> &str {
        &self.json
    }

    pub fn into_tombstone(self) -> Tombstone {
        self.tombstone
    }
}

impl From<Tombstone> for StoredTombstone {
    fn from(tombstone: Tombstone) -> Self {
        Self { json: serde_json::to_string(&tombstone).unwrap_or_default(), tombstone }
    }
}

/// The log, which is binary and never synced, keeps only the meaning.
impl Serialize for StoredTombstone {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        if !to.is_human_readable() {
            return self.tombstone.serialize(to);
        }
        serde_json::from_str::<&RawValue>(&self.json).map_err(ser::Error::custom)?.serialize(to)
    }
}

impl<'de> Deserialize<'de> for StoredTombstone {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        if !from.is_human_readable() {
            return Tombstone::deserialize(from).map(Self::from);
        }
        let json = Box::<RawValue>::deserialize(from)?.get().to_owned();
        Ok(Self { tombstone: serde_json::from_str(&json).map_err(de::Error::custom)?, json })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_session_is_written_as_format_1_wrote_it() {
        let json = format!(r#"{{"source":"codex","group":"{}","kept":[]}}"#, Hash::of(b"id"));
        let tombstone: Tombstone = serde_json::from_str(&json).unwrap();
        assert!(matches!(tombstone, Tombstone::Session { .. }));
        assert_eq!(serde_json::to_string(&tombstone).unwrap(), json);
    }
}

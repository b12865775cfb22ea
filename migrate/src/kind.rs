//! The kinds of items in a setup.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    Project,
    Instructions,
    Mcp,
    Hook,
    Skill,
    Command,
    Subagent,
    Setting,
    Marketplace,
    Plugin,
    Memory,
    Session,
}

impl Kind {
    pub const ALL: [Self; 12] = [
        Self::Project,
        Self::Instructions,
        Self::Mcp,
        Self::Hook,
        Self::Skill,
        Self::Command,
        Self::Subagent,
        Self::Setting,
        Self::Marketplace,
        Self::Plugin,
        Self::Memory,
        Self::Session,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::Project => "project",
            Self::Instructions => "instructions",
            Self::Mcp => "mcp",
            Self::Hook => "hook",
            Self::Skill => "skill",
            Self::Command => "command",
            Self::Subagent => "subagent",
            Self::Setting => "setting",
            Self::Marketplace => "marketplace",
            Self::Plugin => "plugin",
            Self::Memory => "memory",
            Self::Session => "session",
        }
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl FromStr for Kind {
    type Err = String;

    /// Reads a kind's name, in the singular or the plural.
    fn from_str(name: &str) -> Result<Self, String> {
        let fits = |kind: &Self| kind.name() == name || Some(kind.name()) == name.strip_suffix('s');
        let unknown = || {
            format!("`{name}` names no kind of item; choose from {}", Self::ALL.map(Self::name).join(", "))
        };
        Self::ALL.into_iter().find(fits).ok_or_else(unknown)
    }
}

//! The clients between which things move, and where each keeps its files.

use std::fmt;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use annals_clients::Homes;
use serde::{Deserialize, Serialize};

use crate::Error;

/// The longest folder name that Claude Code makes from a project's path.
const LONGEST_SLUG: usize = 200;

/// A client whose setup annals can read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Client {
    ClaudeCode,
    Codex,
    Cursor,
    Qoder,
    QwenCode,
}

impl Client {
    pub const ALL: [Self; 5] = [Self::ClaudeCode, Self::Codex, Self::Cursor, Self::Qoder, Self::QwenCode];
    /// Those that annals can also write to.
    pub const TARGETS: [Self; 3] = [Self::ClaudeCode, Self::Codex, Self::QwenCode];

    pub fn id(self) -> &'static str {
        match self {
            Self::ClaudeCode => "claude-code",
            Self::Codex => "codex",
            Self::Cursor => "cursor",
            Self::Qoder => "qoder",
            Self::QwenCode => "qwen-code",
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::ClaudeCode => "Claude Code",
            Self::Codex => "Codex",
            Self::Cursor => "Cursor",
            Self::Qoder => "Qoder",
            Self::QwenCode => "Qwen Code",
        }
    }

    /// The name of its folder, in a home and in a project.
    pub(crate) fn folder_name(self) -> &'static str {
        match self {
            Self::ClaudeCode => ".claude",
            Self::Codex => ".codex",
            Self::Cursor => ".cursor",
            Self::Qoder => ".qoder",
            Self::QwenCode => ".qwen",
        }
    }

    /// The name of its main instruction file.
    pub(crate) fn main_file(self) -> &'static str {
        match self {
            Self::ClaudeCode => "CLAUDE.md",
            Self::Codex | Self::Qoder => "AGENTS.md",
            Self::Cursor => ".cursorrules",
            Self::QwenCode => "QWEN.md",
        }
    }

    /// The folder of its user scope.
    pub(crate) fn root(self, homes: &Homes) -> PathBuf {
        let usual = homes.home.join(self.folder_name());
        let moved = match self {
            Self::ClaudeCode => homes.path("CLAUDE_CONFIG_DIR"),
            Self::Codex => homes.path("CODEX_HOME"),
            Self::Cursor => None,
            Self::Qoder => homes
                .path("QODER_CONFIG_DIR")
                .or_else(|| Some(homes.home.join(".qoder-cn")).filter(|it| it.is_dir() && !usual.exists())),
            Self::QwenCode => homes.path("QWEN_HOME"),
        };
        moved.unwrap_or(usual)
    }

    /// The folder under which it keeps sessions and memory.
    pub(crate) fn history_root(self, homes: &Homes) -> PathBuf {
        let moved = || {
            let settings =
                crate::edit::Config::commented(self.root(homes).join("settings.json")).read().ok()?;
            Some(homes.expand(Path::new(settings["advanced"]["runtimeOutputDir"].as_str()?)))
        };
        let moved = (self == Self::QwenCode).then(|| homes.path("QWEN_RUNTIME_DIR").or_else(moved));
        moved.flatten().unwrap_or_else(|| self.root(homes))
    }

    /// The folder that holds a project's sessions and memory, for the clients that have one.
    pub(crate) fn project_folder(self, homes: &Homes, project: &Path) -> PathBuf {
        self.history_root(homes).join("projects").join(self.slug(project))
    }

    /// The folder name that stands for a project.
    pub(crate) fn slug(self, project: &Path) -> String {
        let units: Vec<u16> = project.to_string_lossy().encode_utf16().collect();
        let letter = |unit: &u16| char::from_u32((*unit).into()).filter(char::is_ascii_alphanumeric);
        let slug: String = units.iter().map(|unit| letter(unit).unwrap_or('-')).collect();
        match self {
            Self::ClaudeCode if slug.len() > LONGEST_SLUG => {
                let hash =
                    units.iter().fold(0i32, |it, unit| it.wrapping_mul(31).wrapping_add((*unit).into()));
                format!("{}-{}", &slug[..LONGEST_SLUG], base36(hash.unsigned_abs()))
            }
            Self::Cursor => slug.split('-').filter(|it| !it.is_empty()).collect::<Vec<_>>().join("-"),
            Self::QwenCode if cfg!(windows) => slug.to_ascii_lowercase(),
            _ => slug,
        }
    }

    pub(crate) fn is_installed(self, homes: &Homes) -> bool {
        self.root(homes).is_dir() || self == Self::ClaudeCode && claude_state_file(homes).is_file()
    }
}

/// Claude Code's list of servers and projects, which lies beside its folder unless that was moved.
pub(crate) fn claude_state_file(homes: &Homes) -> PathBuf {
    homes.path("CLAUDE_CONFIG_DIR").unwrap_or_else(|| homes.home.clone()).join(".claude.json")
}

fn base36(number: u32) -> String {
    let rest = if number >= 36 { base36(number / 36) } else { String::new() };
    rest.chars().chain(char::from_digit(number % 36, 36)).collect()
}

impl fmt::Display for Client {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl FromStr for Client {
    type Err = Error;

    /// Reads an id, or a prefix that only one id has.
    fn from_str(name: &str) -> Result<Self, Error> {
        let mut matching = Self::ALL.into_iter().filter(|client| client.id().starts_with(name));
        match (matching.next(), matching.next()) {
            (Some(client), None) => Ok(client),
            _ => Err(Error::UnknownClient(name.to_owned())),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_must_fit_exactly_one_client() {
        assert_eq!("qwen".parse::<Client>().unwrap(), Client::QwenCode);
        for name in ["", "c", "q", "gemini", "codex-cli"] {
            assert!(name.parse::<Client>().is_err(), "{name}");
        }
    }

    #[test]
    fn slugs_count_utf16_units_and_long_ones_end_in_a_hash() {
        assert_eq!(Client::ClaudeCode.slug(Path::new("/a b/😀")), "-a-b---");
        let long = Client::ClaudeCode.slug(Path::new(&"/x".repeat(150)));
        assert!(long.starts_with(&format!("{}-", "-x".repeat(100))) && long.len() <= 207, "{long}");
    }
}

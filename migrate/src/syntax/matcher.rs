//! The tools' names, and the matchers that choose when a hook runs.

use crate::Client;
use crate::left::{Mapped, dropped};

/// Each tool by its names in Claude Code and in Qwen Code.
const TOOLS: [(&str, &str); 6] = [
    ("Bash", "run_shell_command"),
    ("Write", "write_file"),
    ("Edit", "edit"),
    ("Read", "read_file"),
    ("Grep", "grep_search"),
    ("Glob", "glob"),
];
const TOOL_EVENTS: [&str; 5] =
    ["PreToolUse", "PostToolUse", "PostToolUseFailure", "PermissionRequest", "PermissionDenied"];

/// A tool that several clients have, by Claude Code's name.
#[derive(Clone, PartialEq, Eq)]
pub(crate) struct Tool(String);

impl Tool {
    pub(crate) fn parse(name: &str, client: Client) -> Mapped<Self> {
        let known = match client {
            Client::Cursor => (name == "Shell").then_some("Bash"),
            _ if name.starts_with("mcp__") && is_name(name) => Some(name),
            Client::Codex => (name == "Bash").then_some(name),
            Client::ClaudeCode | Client::Qoder => TOOLS.iter().find(|it| it.0 == name).map(|it| it.0),
            Client::QwenCode => TOOLS.iter().find(|it| it.0 == name || it.1 == name).map(|it| it.0),
        };
        known
            .map(|it| Self(it.to_owned()))
            .ok_or_else(|| dropped(format!("the tool {name} has no counterpart")))
    }

    pub(crate) fn write(&self, client: Client) -> Mapped<&str> {
        match (client, TOOLS.iter().find(|it| it.0 == self.0)) {
            (Client::QwenCode, Some((_, name))) => Ok(name),
            (Client::Codex, Some((name, _))) if *name != "Bash" => {
                Err(dropped(format!("Codex has no tool that takes the same input as {name}")))
            }
            _ => Ok(&self.0),
        }
    }
}

#[derive(Clone, PartialEq, Eq)]
pub(crate) enum Matcher {
    All,
    Tools(Vec<Tool>),
    /// Values other than tools, such as `startup`.
    Names(Vec<String>),
    /// A pattern over MCP tools, whose names are the same everywhere.
    Mcp(String),
}

impl Matcher {
    pub(crate) fn parse(text: &str, event: &str, client: Client) -> Mapped<Self> {
        if matches!(text.trim(), "" | "*" | ".*") {
            return Ok(Self::All);
        }
        let choices = choices(text.trim());
        let on_tools = TOOL_EVENTS.contains(&event);
        match choices.iter().all(|choice| is_name(choice)) {
            true if on_tools => {
                choices.iter().map(|name| Tool::parse(name, client)).collect::<Mapped<_>>().map(Self::Tools)
            }
            true => Ok(Self::Names(choices.into_iter().map(str::to_owned).collect())),
            false if on_tools && client != Client::Cursor && is_mcp_pattern(text, &choices) => {
                Ok(Self::Mcp(text.to_owned()))
            }
            false => Err(dropped(format!("its matcher `{text}` is a pattern that cannot be translated"))),
        }
    }

    /// The matcher for `client`, or `None` where it needs none.
    pub(crate) fn write(&self, client: Client) -> Mapped<Option<String>> {
        let names = match self {
            Self::All => return Ok(None),
            Self::Mcp(pattern) => return Ok(Some(pattern.clone())),
            Self::Names(names) => names.join("|"),
            Self::Tools(tools) => {
                tools.iter().map(|it| it.write(client)).collect::<Mapped<Vec<_>>>()?.join("|")
            }
        };
        // Qwen Code would match plain names as substrings.
        Ok(Some(if client == Client::QwenCode { format!("^({names})$") } else { names }))
    }
}

/// Whether two of one client's matchers choose the same things, however they are spelled.
pub(crate) fn same(one: &str, other: &str) -> bool {
    fn normal(text: &str) -> Vec<&str> {
        let mut choices = choices(text.trim());
        choices.retain(|choice| !matches!(*choice, "" | "*" | ".*"));
        for choice in &mut choices {
            *choice = TOOLS.iter().find(|it| it.1 == *choice).map_or(*choice, |it| it.0);
        }
        choices.sort_unstable();
        choices.dedup();
        choices
    }
    normal(one) == normal(other)
}

/// The alternatives of a matcher, less their anchors.
fn choices(text: &str) -> Vec<&str> {
    fn bare(text: &str) -> &str {
        text.trim().trim_start_matches('^').trim_end_matches('$')
    }
    let group = bare(text).strip_prefix('(').and_then(|rest| rest.strip_suffix(')'));
    let list = group.map_or(text, |inner| inner.trim_start_matches("?:"));
    list.split(['|', ',']).map(bare).collect()
}

/// Whether every alternative outside of groups is about MCP tools.
fn is_mcp_pattern(text: &str, choices: &[&str]) -> bool {
    let ungrouped = super::pattern!(r"\([^()]*\)").replace_all(text, "_");
    [choices, &self::choices(&ungrouped)].iter().any(|all| all.iter().all(|it| it.starts_with("mcp__")))
}

fn is_name(text: &str) -> bool {
    !text.is_empty() && text.chars().all(|it| it.is_ascii_alphanumeric() || matches!(it, '_' | '-'))
}

/// A server's name as it stands in the names of its tools.
pub(crate) fn tool_prefix(server: &str) -> String {
    server.replace(|it: char| !it.is_ascii_alphanumeric() && it != '-', "_")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Client::*;

    #[test]
    fn matchers_are_translated_or_refused() {
        for (from, text, to, expected) in [
            (ClaudeCode, "Edit|Write", QwenCode, Some("^(edit|write_file)$")),
            (QwenCode, "^(?:read_file|glob)$", ClaudeCode, Some("Read|Glob")),
            (QwenCode, "^edit$|^Bash$", ClaudeCode, Some("Edit|Bash")),
            (Cursor, "Shell", Codex, Some("Bash")),
            (ClaudeCode, "mcp__db__(drop|wipe).*", Codex, Some("mcp__db__(drop|wipe).*")),
            (ClaudeCode, "mcp__db__.*|Edit", Codex, None),
            (ClaudeCode, "Bash|WebFetch", QwenCode, None),
            (ClaudeCode, "Bash|Read", Codex, None),
            (ClaudeCode, "Note.*", QwenCode, None),
            (Codex, "Write", ClaudeCode, None),
        ] {
            let written = Matcher::parse(text, "PreToolUse", from).and_then(|matcher| matcher.write(to));
            assert_eq!(written.ok().flatten().as_deref(), expected, "{text}");
        }
    }

    #[test]
    fn spelling_does_not_tell_matchers_apart() {
        assert!(same("", "*") && same("Write|Edit", "^(edit|write_file)$"));
        assert!(!same("Bash", "") && !same("Edit", "Edit|Write"));
    }
}

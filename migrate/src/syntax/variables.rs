//! Strings that refer to environment variables. A variable's value is never read.

use std::path::Path;

use super::pattern;
use crate::Client;
use crate::left::{Mapped, dropped};

#[derive(Clone, Default, PartialEq, Eq)]
pub(crate) struct Text(Vec<Part>);

#[derive(Clone, PartialEq, Eq)]
enum Part {
    Literal(String),
    Reference { name: String, default: Option<String> },
}

impl Text {
    /// Reads `text` as `client` does.
    pub(crate) fn parse(text: &str, client: Client) -> Self {
        let syntax = match client {
            Client::Codex => return Self::default().and(text),
            Client::ClaudeCode => pattern!(r"\$\{(?<name>[A-Za-z_][A-Za-z0-9_]*)(?::-(?<default>[^}]*))?\}"),
            Client::Cursor => pattern!(r"\$\{env:(?<name>[A-Za-z_][A-Za-z0-9_]*)\}"),
            Client::Qoder => pattern!(
                r"\$(?:\{(?<name>[A-Za-z_][A-Za-z0-9_]*)(?::-(?<default>[^}]*))?\}|(?<bare>[A-Za-z_][A-Za-z0-9_]*))"
            ),
            Client::QwenCode => {
                pattern!(r"\$(?:\{(?<name>[A-Za-z_][A-Za-z0-9_]*)\}|(?<bare>[A-Za-z_][A-Za-z0-9_]*))")
            }
        };
        let (mut parsed, mut end) = (Self::default(), 0);
        for found in syntax.captures_iter(text) {
            let group = |name| found.name(name).map(|it| it.as_str().to_owned());
            parsed = parsed.and(&text[end..found.get_match().start()]);
            let name = group("name").or_else(|| group("bare")).unwrap_or_default();
            parsed.0.push(Part::Reference { name, default: group("default") });
            end = found.get_match().end();
        }
        parsed.and(&text[end..])
    }

    /// Reads `text` as Cursor does, filling in its constants.
    pub(crate) fn parse_cursor(text: &str, home: &Path, project: Option<&Path>) -> Mapped<Self> {
        let mut text = text
            .replace("${userHome}", &home.to_string_lossy())
            .replace("${pathSeparator}", std::path::MAIN_SEPARATOR_STR)
            .replace("${/}", std::path::MAIN_SEPARATOR_STR);
        if text.contains("${workspaceFolder") {
            let project = project.ok_or_else(|| dropped("${workspaceFolder} has no value at user scope"))?;
            text = text
                .replace("${workspaceFolder}", &project.to_string_lossy())
                .replace("${workspaceFolderBasename}", &crate::files::last_part(project));
        }
        Ok(Self::parse(&text, Client::Cursor))
    }

    /// `prefix`, followed by a reference to the variable `name`.
    pub(crate) fn reference(prefix: &str, name: &str) -> Self {
        let mut text = Self::default().and(prefix);
        text.0.push(Part::Reference { name: name.to_owned(), default: None });
        text
    }

    fn and(mut self, literal: &str) -> Self {
        self.0.extend((!literal.is_empty()).then(|| Part::Literal(literal.to_owned())));
        self
    }

    /// The variable, if the text is `prefix` followed by one plain reference.
    pub(crate) fn reference_after(&self, prefix: &str) -> Option<&str> {
        match self.0.last()? {
            Part::Reference { name, .. } if *self == Self::reference(prefix, name) => Some(name),
            _ => None,
        }
    }

    /// Whether it holds a value of its own, which may be a secret.
    pub(crate) fn has_literal(&self) -> bool {
        self.reference_after("").or_else(|| self.reference_after("Bearer ")).is_none()
    }

    /// The string that `client` reads as this text. `place` names it in the reason, which never quotes it:
    /// what reads as a variable may be the end of a password with a `$` in it.
    pub(crate) fn write(&self, client: Client, place: &str) -> Mapped<String> {
        let mut text = String::new();
        for part in &self.0 {
            match part {
                Part::Literal(literal) => text.push_str(literal),
                Part::Reference { default: Some(_), .. } if client != Client::ClaudeCode => {
                    return Err(dropped(format!(
                        "{client} cannot give a variable a default, as {place} does"
                    )));
                }
                Part::Reference { .. } if client == Client::Codex => {
                    return Err(dropped(format!("{client} would not expand the variable in {place}")));
                }
                Part::Reference { name, default: None } => text.push_str(&format!("${{{name}}}")),
                Part::Reference { name, default: Some(it) } => text.push_str(&format!("${{{name}:-{it}}}")),
            }
        }
        if Self::parse(&text, client) != *self {
            return Err(dropped(format!("{client} would take literal text in {place} for a variable")));
        }
        Ok(text)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Client::*;

    #[test]
    fn a_string_moves_only_if_the_target_reads_it_the_same() {
        for (from, text, to_codex, to_claude, to_qwen) in [
            (Qoder, "a $V b", None, Some("a ${V} b"), Some("a ${V} b")),
            (Qoder, "${V:-d}", None, Some("${V:-d}"), None),
            (Cursor, "${env:V}x", None, Some("${V}x"), Some("${V}x")),
            (Codex, "${V}", Some("${V}"), None, None),
            (ClaudeCode, "$V", Some("$V"), Some("$V"), None),
            (QwenCode, "${V:-d}", Some("${V:-d}"), None, Some("${V:-d}")),
            (Codex, "costs 5$", Some("costs 5$"), Some("costs 5$"), Some("costs 5$")),
        ] {
            let written =
                [Codex, ClaudeCode, QwenCode].map(|to| Text::parse(text, from).write(to, "args").ok());
            assert_eq!(written.each_ref().map(Option::as_deref), [to_codex, to_claude, to_qwen], "{text}");
        }
    }
}

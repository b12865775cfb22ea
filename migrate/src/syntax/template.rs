//! The placeholders in a command's prompt.

use super::{pattern, prose};
use crate::Client;
use crate::left::{Mapped, dropped};

#[derive(Clone, Default, PartialEq, Eq)]
pub(crate) struct Template(Vec<Part>);

#[derive(Clone, PartialEq, Eq)]
enum Part {
    Text(String),
    AllArguments,
    /// Counted from 0.
    Argument(usize),
    NamedArgument(String),
    Shell(Template),
    File(String),
}

impl Template {
    pub(crate) fn parse(text: &str, client: Client) -> Self {
        let syntax = match client {
            Client::Cursor => return Self(vec![Part::Text(text.to_owned())]),
            Client::Codex => {
                pattern!(r"\$(?:(?<dollar>\$)|(?<all>ARGUMENTS)|(?<nth>[1-9])|(?<named>[A-Z][A-Z0-9_]*))")
            }
            Client::QwenCode => pattern!(
                r"(?<all>\{\{args\}\})|!\{(?<shell>(?:[^{}]|\{(?:[^{}]|\{[^{}]*\})*\})*)\}|@\{(?<file>[^{}]+)\}"
            ),
            Client::ClaudeCode | Client::Qoder => pattern!(
                r"(?x) \$ARGUMENTS\[(?<index>[0-9]+)\] | (?<all>\$ARGUMENTS) | \$(?<position>[0-9]+)(?-u:\b)
                | (?<lead>^|\s) (?: !`(?<shell>[^`]+)` | @(?<file>[A-Za-z0-9_~./-]*[./][A-Za-z0-9_/-]+|\$(?:ARGUMENTS|[0-9]+)) )
                | ```!\r?\n(?<block>(?s:.*?))\r?\n```"
            ),
        };
        let code = prose::Code::of(text);
        let (mut template, mut end) = (Self::default(), 0);
        for found in syntax.captures_iter(text) {
            let whole = found.get_match();
            let group = |name| found.name(name).map(|it| it.as_str());
            let start = found.name("lead").map_or(whole.start(), |lead| lead.end());
            let number = |name| group(name).and_then(|digits| digits.parse::<usize>().ok());
            let part = if group("all").is_some() {
                Part::AllArguments
            } else if let Some(index) =
                number("index").or(number("position")).or(number("nth").map(|it| it - 1))
            {
                Part::Argument(index)
            } else if let Some(name) = group("named") {
                Part::NamedArgument(name.to_owned())
            } else if let Some(command) = group("shell").or(group("block")) {
                Part::Shell(Self::parse(command, client))
            } else if let Some(file) =
                group("file").filter(|_| client == Client::QwenCode || !code.has(start))
            {
                Part::File(file.to_owned())
            } else {
                Part::Text(group("dollar").unwrap_or(&text[start..whole.end()]).to_owned())
            };
            template.push(Part::Text(text[end..start].to_owned()));
            template.push(part);
            end = whole.end();
        }
        template.push(Part::Text(text[end..].to_owned()));
        template
    }

    fn push(&mut self, part: Part) {
        match (self.0.last_mut(), part) {
            (Some(Part::Text(text)), Part::Text(more)) => text.push_str(&more),
            (_, part) => self.0.push(part),
        }
    }

    pub(crate) fn runs_shell(&self) -> bool {
        self.0.iter().any(|part| matches!(part, Part::Shell(_)))
    }

    pub(crate) fn takes_arguments(&self) -> bool {
        self.0.iter().any(|part| matches!(part, Part::AllArguments))
    }

    /// The prompt in which `client` finds the same placeholders, and no others.
    pub(crate) fn write(&self, client: Client) -> Mapped<String> {
        let text = self.spell(client)?;
        if client != Client::Codex && Self::parse(&text, client).placeholders() != self.placeholders() {
            return Err(dropped(format!("{client} would read part of its text as a placeholder")));
        }
        Ok(text)
    }

    fn spell(&self, client: Client) -> Mapped<String> {
        let spell = |part: &Part| match (part, client) {
            (Part::Text(text), _) => Ok(text.clone()),
            (Part::NamedArgument(name), _) => {
                Err(dropped(format!("{client} has no named arguments like ${name}")))
            }
            (Part::AllArguments | Part::Argument(_), Client::Codex) => {
                Err(dropped("Codex's skills take no arguments"))
            }
            (Part::Shell(_), Client::Codex) => Err(dropped("Codex's skills run no inline shell")),
            (Part::File(_), Client::Codex) => Err(dropped("Codex's skills cannot include a file")),
            (Part::Argument(_), Client::QwenCode) => Err(dropped("Qwen Code has no arguments by position")),
            (Part::File(file), Client::QwenCode) if file.contains('$') => {
                Err(dropped("Qwen Code cannot include a file that an argument names"))
            }
            (Part::AllArguments, Client::QwenCode) => Ok("{{args}}".into()),
            (Part::Shell(command), Client::QwenCode) => Ok(format!("!{{{}}}", command.spell(client)?)),
            (Part::File(file), Client::QwenCode) => Ok(format!("@{{{file}}}")),
            (Part::File(file), _) if file.contains(char::is_whitespace) => {
                Err(dropped(format!("{client} cannot include a file with a space in its path")))
            }
            (Part::AllArguments, _) => Ok("$ARGUMENTS".into()),
            (Part::Argument(index), _) => Ok(format!("${index}")),
            (Part::Shell(command), _) => Ok(format!("!`{}`", command.spell(client)?)),
            (Part::File(file), _) => Ok(format!("@{file}")),
        };
        self.0.iter().map(spell).collect()
    }

    /// Mentions of files are left aside: a name that is no file stays text.
    fn placeholders(&self) -> Vec<&Part> {
        self.0.iter().filter(|part| !matches!(part, Part::Text(_) | Part::File(_))).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Client::*;

    #[test]
    fn placeholders_are_translated_or_refused() {
        for (from, text, to, expected) in [
            (
                ClaudeCode,
                "See !`git log $ARGUMENTS`, @a/b.md.",
                QwenCode,
                Some("See !{git log {{args}}}, @{a/b.md}."),
            ),
            (QwenCode, "!{ls} @{a.md} {{args}}", ClaudeCode, Some("!`ls` @a.md $ARGUMENTS")),
            (Codex, "$1 and $2 for $$", ClaudeCode, Some("$0 and $1 for $")),
            (ClaudeCode, "Ask dev@example.com, or `@a/b`", Codex, Some("Ask dev@example.com, or `@a/b`")),
            (ClaudeCode, "Use `!` and `?`", Codex, Some("Use `!` and `?`")),
            (ClaudeCode, "Read @README.md", Codex, None),
            (ClaudeCode, "Fix $0", QwenCode, None),
            (Codex, "Fix $FILE", ClaudeCode, None),
            (Cursor, "It costs $5", ClaudeCode, None),
            (Cursor, "Never !{this}", QwenCode, None),
            (QwenCode, "!{awk '{print $1}'}", ClaudeCode, None),
        ] {
            assert_eq!(Template::parse(text, from).write(to).ok().as_deref(), expected, "{text}");
        }
    }
}

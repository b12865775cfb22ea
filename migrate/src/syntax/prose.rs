//! Rewords the product's name in prose, and nowhere else.

use std::collections::BTreeMap;
use std::ops::Range;

use pulldown_cmark::{Event, Parser, Tag};

use super::pattern;
use crate::Client;

/// The most lines that a change lists.
const LINES_SHOWN: usize = 8;

/// Rewords the parts of one file.
pub(crate) struct Rewording {
    from: Client,
    to: Client,
    /// A file that names the target already tells the two clients apart.
    names_target: bool,
    changes: Vec<String>,
}

impl Rewording {
    pub(crate) fn new(from: Client, to: Client, whole_file: &str) -> Self {
        let names_target = mentions(whole_file, to).any(|(place, name)| {
            unwrapped(name) == to.name() || name == "Claude" && is_product(whole_file, &place)
        });
        Self { from, to, names_target, changes: Vec::new() }
    }

    /// Rewords `text`, which the changes call `part`.
    pub(crate) fn apply(&mut self, text: &str, part: &str) -> String {
        let code = Code::of(text);
        let mut lines: BTreeMap<(String, &str), Vec<usize>> = BTreeMap::new();
        let (mut reworded, mut end, mut line) = (String::new(), 0, 1);
        for (place, old) in mentions(text, self.from) {
            let is_file = old == self.from.main_file();
            let new = if is_file { self.to.main_file() } else { self.to.name() };
            if new == old || code.has(place.start) || !(is_file || is_product(text, &place)) {
                continue;
            }
            if self.names_target {
                self.changes = vec![format!("not reworded, since it already names {}", self.to)];
                return text.to_owned();
            }
            line += text[end..place.start].matches('\n').count();
            lines.entry((unwrapped(old), new)).or_default().push(line);
            line += old.matches('\n').count();
            reworded.extend([&text[end..place.start], new]);
            end = place.end;
        }
        for ((old, new), mut lines) in lines {
            lines.dedup();
            let shown: Vec<_> = lines.iter().take(LINES_SHOWN).map(usize::to_string).collect();
            let more = if lines.len() > LINES_SHOWN { ", …" } else { "" };
            self.changes
                .push(format!("“{old}” becomes “{new}” in its {part}, line {}{more}", shown.join(", ")));
        }
        reworded + &text[end..]
    }

    pub(crate) fn changes(self) -> Vec<String> {
        self.changes
    }
}

/// Where `text` has one of the client's names, or its main file's, as a word of its own.
fn mentions(text: &str, client: Client) -> impl Iterator<Item = (Range<usize>, &str)> {
    let names = match client {
        Client::ClaudeCode => pattern!(r"Claude(?:(?: |[ \t]*\r?\n[ \t]*)Code)?|CLAUDE\.md"),
        Client::Codex => pattern!(r"Codex|AGENTS\.md"),
        Client::Cursor => pattern!(r"Cursor|\.cursorrules"),
        Client::Qoder => pattern!(r"Qoder|AGENTS\.md"),
        Client::QwenCode => pattern!(r"Qwen(?: |[ \t]*\r?\n[ \t]*)Code|QWEN\.md"),
    };
    names.find_iter(text).filter(|it| stands_alone(text, &it.range())).map(|it| (it.range(), it.as_str()))
}

/// A name on one line, where wrapped prose has it on two.
fn unwrapped(name: &str) -> String {
    name.split_whitespace().collect::<Vec<_>>().join(" ")
}

fn stands_alone(text: &str, place: &Range<usize>) -> bool {
    // Scripts that are written without spaces, from U+2E80 on, end a Latin word.
    let is_word = |it: char| it == '_' || it.is_alphanumeric() && it < '\u{2e80}';
    let (before, after) = (&text[..place.start], &text[place.end..]);
    let in_path =
        before.chars().rev().take(2000).take_while(char::is_ascii_graphic).any(|it| "/\\".contains(it));
    let joined_before = before.ends_with(|it| is_word(it) || "-.@$=#".contains(it)) || before.ends_with("](");
    let joined_after = after.starts_with(|it| is_word(it) || "-/\\@=(".contains(it))
        || after.starts_with("::")
        || after.strip_prefix('.').is_some_and(|rest| rest.starts_with(is_word));
    !(in_path || joined_before || joined_after)
}

/// Whether the name is not the start of another, such as `Claude API` or `Claude 3.5`.
fn is_product(text: &str, place: &Range<usize>) -> bool {
    text[place.end..].strip_prefix(' ').is_none_or(|next| {
        !next.starts_with(char::is_uppercase) && !pattern!(r"^[0-9](?:\.[0-9]| [A-Z])").is_match(next)
    })
}

/// The code spans and blocks of a Markdown text.
pub(crate) struct Code(Vec<Range<usize>>);

impl Code {
    pub(crate) fn of(text: &str) -> Self {
        let mut ranges: Vec<_> = pattern!(r"[!@]\{[^}]*\}").find_iter(text).map(|it| it.range()).collect();
        for (event, range) in Parser::new(text).into_offset_iter() {
            match event {
                Event::Code(_) | Event::Start(Tag::CodeBlock(_)) => ranges.push(range),
                // Prompts often wrap Markdown in tags, inside which the parser sees only HTML.
                Event::Start(Tag::HtmlBlock) => ranges.extend(
                    pattern!(r"(?s)```.*?(?:```|\z)|`[^`]*`|<code>.*?</code>|<pre>.*?</pre>")
                        .find_iter(&text[range.clone()])
                        .map(|it| range.start + it.start()..range.start + it.end()),
                ),
                _ => {}
            }
        }
        ranges.sort_by_key(|range| range.start);
        ranges.dedup_by(|next, kept| {
            let overlaps = next.start < kept.end;
            kept.end = if overlaps { kept.end.max(next.end) } else { kept.end };
            overlaps
        });
        Self(ranges)
    }

    pub(crate) fn has(&self, offset: usize) -> bool {
        let candidate = self.0.partition_point(|range| range.end <= offset);
        self.0.get(candidate).is_some_and(|range| range.contains(&offset))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn reword(text: &str) -> String {
        Rewording::new(Client::ClaudeCode, Client::Codex, text).apply(text, "text")
    }

    #[test]
    fn names_in_prose_are_replaced() {
        assert_eq!(
            reword("Claude Code reads CLAUDE.md. Ask **Claude**; Claude's quick. 请Claude回答"),
            "Codex reads AGENTS.md. Ask **Codex**; Codex's quick. 请Codex回答"
        );
    }

    #[test]
    fn a_name_may_be_wrapped_over_two_lines() {
        assert_eq!(reword("- Ask Claude\r\n  Code first."), "- Ask Codex first.");
    }

    #[test]
    fn code_paths_and_other_names_are_left() {
        for text in [
            "`Claude` ``a ` Claude`` ~/Claude/x docs/CLAUDE.md Claude.ai Claude-3 my_Claude Claudette",
            "the Claude API, Claude Code SDK, Claude 3.5, https://x.test/?q=Claude [a](CLAUDE.md) @CLAUDE.md",
            "~~~\nClaude\n~~~\n\n    Claude\n\n<rules>\nRun `Claude` now\n</rules>\n",
            "Claude plans, and Codex reviews.",
        ] {
            assert_eq!(reword(text), text);
        }
    }
}

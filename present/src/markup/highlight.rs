//! Colours code by its words alone. It never changes the text, so a wrong guess costs only a colour.

use maud::{Markup, PreEscaped, Render, html};

use super::languages::Language;

/// Longer code stays plain, since a browser is slow to lay out so many spans.
const LONGEST: usize = 128 * 1024;

pub(super) fn highlight(text: &str, language: Option<&Language>) -> Markup {
    let Some(language) = language.filter(|_| text.len() <= LONGEST) else { return html! { (text) } };
    let mut out = String::with_capacity(text.len() * 2);
    let (mut plain, mut at) = (0, 0);
    while at < text.len() {
        let (class, length) = token(&text[..at], &text[at..], language);
        if let Some(class) = class {
            text[plain..at].render_to(&mut out);
            out.extend([r#"<span class="hl-"#, class, r#"">"#]);
            text[at..at + length].render_to(&mut out);
            out.push_str("</span>");
            plain = at + length;
        }
        at += length;
    }
    text[plain..].render_to(&mut out);
    PreEscaped(out)
}

/// The class and length of the token that starts `rest`.
fn token(before: &str, rest: &str, language: &Language) -> (Option<&'static str>, usize) {
    let Some(first) = rest.chars().next() else { return (None, 0) };
    let is_word = |c: char| c.is_alphanumeric() || c == '_';
    let word = |from: usize| rest[from..].find(|c| !is_word(c)).map_or(rest.len(), |end| from + end);
    if first.is_ascii_digit() {
        return (Some("number"), word(0));
    }
    if is_word(first) {
        let (name, after) = rest.split_at(word(0));
        return (word_class(before, name, after, language), name.len());
    }
    if let Some(length) = comment(before, rest, language) {
        return (Some("comment"), length);
    }
    if language.quotes.contains(first)
        && !before.ends_with('\\')
        && let Some(length) = string(rest, first)
    {
        let is_key = language.has_keys && rest[length..].starts_with(':');
        return (Some(if is_key { "name" } else { "string" }), length);
    }
    if first == '$' && language.has_variables && word(1) > 1 {
        return (Some("type"), word(1));
    }
    (None, first.len_utf8())
}

fn word_class(before: &str, word: &str, after: &str, language: &Language) -> Option<&'static str> {
    let is_part =
        before.ends_with(['.', '-', '/']) || language.has_variables && after.starts_with(['-', '/', '.']);
    if language.is_markup {
        let is_tag = before.ends_with('<') || before.ends_with("</");
        is_tag.then_some("keyword").or(after.starts_with("=\"").then_some("name"))
    } else if !is_part && language.is_keyword(word) {
        Some("keyword")
    } else if matches!(word, "true" | "false" | "null" | "nil" | "None" | "True" | "False" | "undefined") {
        Some("number")
    } else if language.has_keys {
        (after.starts_with(": ") || after.starts_with(":\n") || after.starts_with(" =")).then_some("name")
    } else if after.starts_with('(') || after.starts_with("!(") {
        Some("name")
    } else {
        let is_type = word.starts_with(char::is_uppercase) && word.contains(char::is_lowercase);
        (is_type && !language.has_variables).then_some("type")
    }
}

fn comment(before: &str, rest: &str, language: &Language) -> Option<usize> {
    if let Some((open, close)) = language.block_comment
        && let Some(inside) = rest.strip_prefix(open)
    {
        return Some(inside.find(close).map_or(rest.len(), |end| open.len() + end + close.len()));
    }
    // A `#` or `//` inside a word is part of it, as in `$#` or a URL.
    let starts_word =
        before.chars().next_back().is_none_or(|c| c.is_whitespace() || c == ';' || !c.is_ascii());
    let is_comment = starts_word && language.line_comment.is_some_and(|start| rest.starts_with(start));
    is_comment.then(|| rest.find('\n').unwrap_or(rest.len()))
}

/// The length of a quoted string. Only triple quotes and backticks reach past the end of a line.
fn string(rest: &str, quote: char) -> Option<usize> {
    if let Some(triple) = ["\"\"\"", "'''"].into_iter().find(|triple| rest.starts_with(triple)) {
        return Some(rest[3..].find(triple).map_or(rest.len(), |end| end + 6));
    }
    let mut chars = rest.char_indices().skip(1);
    while let Some((at, c)) = chars.next() {
        match c {
            '\\' => drop(chars.next()),
            '\n' if quote != '`' => break,
            _ if c == quote => return Some(at + 1),
            _ => {}
        }
    }
    None
}

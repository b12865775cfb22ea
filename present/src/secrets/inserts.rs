//! Secrets in the rows of an SQL `INSERT`, which are known by the name of their column.

use std::sync::LazyLock;

use regex::bytes::Regex;

use super::finding::Spot;
use super::looks::Form;
use super::names::Name;
use super::rule::compile;

pub(super) const CUE: &str = "insert into";

/// A statement up to its first value. The group is its columns.
const HEAD: &str = r"(?i:insert\x20into) \s+ [^\s(]+ \s* \( ([^()]*) \) \s* (?i:values) \s* \(";

/// A value, and what parts it from the next in its row or in the next row.
const VALUE: &str =
    r"^\s* (?: '(?:[^'\n]|'')*' | [^'(),\n]+ (?:\([^()\n]*\))? ) \s* (?: , | \) (?:\s*,\s*\()? )";

pub(super) fn find(text: &str) -> Vec<Spot> {
    static PATTERNS: LazyLock<[Regex; 2]> = LazyLock::new(|| [HEAD, VALUE].map(compile));
    let [head, value] = &*PATTERNS;
    let (mut spots, mut at) = (Vec::new(), 0);
    while let Some(groups) = head.captures_at(text.as_bytes(), at) {
        at = groups.get_match().end();
        let columns: Vec<_> =
            String::from_utf8_lossy(&groups[1]).split(',').map(|it| Name::of(it.trim())).collect();
        for column in columns.iter().cycle() {
            let Some(found) = value.find(&text.as_bytes()[at..]) else { break };
            let written = &text[at..at + found.end()];
            if let (Some(name), Some(open), Some(close)) = (column, written.find('\''), written.rfind('\''))
                && written.get(open + 1..close).is_some_and(|inside| name.holds(inside, Form::Literal))
            {
                spots.push(Spot { range: at + open + 1..at + close, kind: name.kind() });
            }
            at += found.end();
            if written.ends_with(')') {
                break;
            }
        }
    }
    spots
}

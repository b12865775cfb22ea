//! The values of a Kubernetes `Secret`, whatever their keys are called.

use std::ops::Range;
use std::sync::LazyLock;

use regex::bytes::Regex;

use super::finding::{Kind, Spot};
use super::lines::{range_in, unnumbered};
use super::looks::stands_for_one;
use super::rule::compile;

pub(super) const CUES: [&str; 3] = ["kind: secret", "kind\": \"secret\"", "kind\":\"secret\""];

/// A line of YAML, or of indented JSON.
struct Line<'a> {
    /// The sign of a diff and the dash of a list count as spaces.
    indent: usize,
    starts_item: bool,
    /// Empty between two documents.
    body: &'a str,
    key: &'a str,
    value: &'a str,
}

pub(super) fn find(text: &str) -> Vec<Spot> {
    let lines: Vec<_> = text.lines().filter_map(Line::of).collect();
    let mut values = Vec::new();
    for (at, line) in lines.iter().enumerate() {
        if (line.key, line.value) == ("kind", "Secret") {
            values.extend(values_in(text, &lines[object_around(&lines, at)], line.indent));
        } else if line.body.contains(r#""kind":"Secret""#) {
            values.extend(compact_values(line.body).map(|value| range_in(text, value)));
        }
    }
    values.retain(|range| range.len() >= 4 && !stands_for_one(&text[range.clone()]));
    values.into_iter().map(|range| Spot { range, kind: Kind::Token }).collect()
}

impl<'a> Line<'a> {
    /// Blank lines, comments and a template's directions are none.
    fn of(line: &'a str) -> Option<Self> {
        let line = unnumbered(line).trim_end();
        let body = line.trim_start_matches([' ', '+', '-']);
        let lead = &line[..line.len() - body.len()];
        if body.is_empty() && !lead.ends_with("---") || body.starts_with('#') || body.starts_with("{{") {
            return None;
        }
        let (key, value) = body.split_once(':').unwrap_or((body, &body[body.len()..]));
        let value = value.split(" #").next().unwrap_or(value).trim().trim_end_matches(',');
        let [key, value] = [key, value].map(|it| it.trim_matches(['"', '\'']));
        Some(Self { indent: lead.len(), starts_item: lead.ends_with("- "), body, key, value })
    }
}

/// The lines of the object whose kind is given on the line `at`.
fn object_around(lines: &[Line<'_>], at: usize) -> Range<usize> {
    let indent = lines[at].indent;
    let is_inside = |line: &Line<'_>| {
        !line.body.is_empty() && (line.indent > indent || line.indent == indent && line.key != "kind")
    };
    let is_item = |line: &Line<'_>| line.indent == indent && line.starts_item;
    let is_first = |line: &Line<'_>| is_item(line) || line.indent == indent && line.key == "apiVersion";
    let mut start = at;
    while start > 0 && !is_first(&lines[start]) && is_inside(&lines[start - 1]) {
        start -= 1;
    }
    start..at + 1 + lines[at + 1..].iter().take_while(|line| is_inside(line) && !is_item(line)).count()
}

fn values_in(text: &str, object: &[Line<'_>], indent: usize) -> Vec<Range<usize>> {
    let mut values = Vec::new();
    let fields = object.chunk_by(|_, next| next.indent > indent);
    for field in fields.filter(|field| matches!(field[0].key, "data" | "stringData")) {
        let Some(first) = field.get(1) else { continue };
        for entry in field[1..].chunk_by(|_, next| next.indent > first.indent) {
            let is_block = entry[0].value.is_empty() || entry[0].value.starts_with(['|', '>']);
            let start = if is_block { entry.get(1).map(|line| line.body) } else { Some(entry[0].value) };
            let end = entry[1..].last().map_or(entry[0].value, |line| line.body);
            values.extend(start.map(|start| range_in(text, start).start..range_in(text, end).end));
        }
    }
    values
}

/// Those of JSON on one line, which `kubectl apply` also keeps in an annotation.
fn compact_values(line: &str) -> impl Iterator<Item = &str> {
    static PATTERNS: LazyLock<[Regex; 2]> = LazyLock::new(|| {
        [r#""(?:data|stringData)":\{(?:"[^"]*":"(?:[^"\\]|\\.)*",?)+"#, r#"[{,]"[^"]*":"((?:[^"\\]|\\.)*)""#]
            .map(compile)
    });
    let [data, entry] = &*PATTERNS;
    let maps = data.find_iter(line.as_bytes()).filter_map(move |map| line.get(map.range()));
    maps.flat_map(move |map| {
        entry.captures_iter(map.as_bytes()).filter_map(move |groups| map.get(groups.get(1)?.range()))
    })
}

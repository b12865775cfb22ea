//! Secrets in a column of a table, as a database's shell, Markdown or a CSV file has it.

use std::ops::Range;

use super::finding::Spot;
use super::lines::{range_in, unnumbered};
use super::looks::{Form, words};
use super::names::Name;

/// A header reaches no further from a name in it, which keeps the search linear.
const REACH: usize = 300;
const BARS: [char; 2] = ['|', '│'];

/// The secrets under `word`, if it ends the heading of a column.
pub(super) fn find_under(text: &str, word: Range<usize>) -> Vec<Spot> {
    under(text, word).unwrap_or_default()
}

fn under(text: &str, word: Range<usize>) -> Option<Vec<Spot>> {
    let (before, after) = (&text[..word.start], &text[word.end..]);
    let is_last = after.trim_start_matches([' ', '*', '`', '"']).starts_with(['|', '│', ',', '\r', '\n']);
    if !is_last || after.starts_with(", ") {
        return None;
    }
    let start = match before.bytes().rev().take(REACH).position(|byte| byte == b'\n') {
        Some(distance) => word.start - distance,
        None => (word.start < REACH).then_some(0)?,
    };
    let end = word.end + after.bytes().take(REACH).position(|byte| byte == b'\n')?;
    let (header, mut rows) = (unnumbered(&text[start..end]), text[end + 1..].lines().map(unnumbered));
    let has_bars = header.contains('|') || header.contains('│');
    let is_header = if has_bars { is_rule(rows.next()?) } else { starts_csv(header, &text[..start]) };
    if !is_header {
        return None;
    }
    let cells = if has_bars { between_bars } else { between_commas };
    let headings = cells(header);
    let column = headings.iter().position(|cell| range_in(text, cell).contains(&word.start))?;
    let name = Name::of(headings[column]).filter(|_| words(headings[column]).count() <= 4)?;
    // A first column may hold the names of settings, and lines with commas may be code.
    let is_first = headings[..column].iter().all(|cell| cell.len() <= 1);
    let form = if has_bars && !is_first && name == Name::Password { Form::Literal } else { Form::Loose };
    let rows = rows.take_while(|row| !is_rule(row)).map(cells);
    let values = rows.take_while(|row| row.len() == headings.len()).map(|row| row[column]);
    let secrets = values.filter(|value| !value.contains(' ') && name.holds(value, form));
    Some(secrets.map(|value| Spot { range: range_in(text, value), kind: name.kind() }).collect())
}

/// Whether it is the line under a header.
fn is_rule(line: &str) -> bool {
    line.chars().all(|c| "-+|:= \r─┼├┤".contains(c)) && line.contains(['-', '─'])
}

/// Whether `line` is names between commas, and no row of a table that started `above`.
fn starts_csv(line: &str, above: &str) -> bool {
    line.contains(',')
        && !line.trim_end().ends_with(',')
        && !line.contains(", ")
        && line.chars().all(|c| c.is_ascii_alphanumeric() || " _-+,\"\r\u{feff}".contains(c))
        && above.lines().next_back().is_none_or(|row| between_commas(row).len() != between_commas(line).len())
}

fn between_bars(row: &str) -> Vec<&str> {
    row.split(BARS).map(unwrapped).collect()
}

fn between_commas(row: &str) -> Vec<&str> {
    let mut is_quoted = false;
    let parts = |c: char| {
        is_quoted ^= c == '"';
        c == ',' && !is_quoted
    };
    row.split(parts).map(unwrapped).collect()
}

/// Without the space, quotes and marks around it.
fn unwrapped(cell: &str) -> &str {
    ["**", "`", "\""].iter().fold(cell.trim(), |cell, mark| {
        cell.strip_prefix(mark).and_then(|rest| rest.strip_suffix(mark)).unwrap_or(cell)
    })
}

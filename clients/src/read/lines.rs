//! Finds the whole records on a line that is not simply one record.

use serde::de::IgnoredAny;

use super::{Damage, Parsed, Reader, damaged};
use crate::text;

/// How many starts are tried in a torn line, which keeps the search linear.
const MAX_STARTS: usize = 64;

impl Reader<'_> {
    /// Reads a line that has its newline, so that whatever does not parse is damage.
    pub(super) fn finished_line(&self, line: &[u8], offset: u64, found: &mut Vec<Parsed>) {
        let start = padding(line);
        let whole = line[start..].trim_ascii_end();
        if whole.starts_with(b"{")
            && let Ok(parsed) = self.record(whole, offset + start as u64)
        {
            return found.push(parsed);
        }
        let mut read = self.leading_records(line, offset, found);
        read += padding(&line[read..]);
        let rest = line[read..].trim_ascii_end();
        if rest.is_empty() {
            return;
        }
        let torn = &rest[..trailing_record(rest).unwrap_or(rest.len())];
        found.push(damaged(offset + read as u64, torn.len(), cause(torn)));
        self.leading_records(&rest[torn.len()..], offset + (read + torn.len()) as u64, found);
    }

    /// Reads the whole records at the start of `line`, and returns where the last of them ends.
    pub(super) fn leading_records(&self, line: &[u8], offset: u64, found: &mut Vec<Parsed>) -> usize {
        let mut read = 0;
        loop {
            let start = read + padding(&line[read..]);
            let Some(length) = object_length(&line[start..]) else { return read };
            read = start + length;
            found.push(self.record_or_damage(&line[start..read], offset + start as u64));
        }
    }
}

/// The length of the white space, and of an editor's byte order mark, before a record.
fn padding(line: &[u8]) -> usize {
    line.len() - line.strip_prefix(text::BOM).unwrap_or(line).trim_ascii_start().len()
}

fn object_length(bytes: &[u8]) -> Option<usize> {
    bytes.starts_with(b"{").then_some(())?;
    let mut values = serde_json::Deserializer::from_slice(bytes).into_iter::<IgnoredAny>();
    values.next()?.ok().map(|_| values.byte_offset())
}

/// Where the whole records that end a torn line start.
///
/// Braces are matched from the end, since the start is unreadable. An object that is merely the last
/// value of the torn record would pass too, so one that follows `:` or `[` must not parse as such a value.
fn trailing_record(line: &[u8]) -> Option<usize> {
    let mut start = None;
    for _ in 0..MAX_STARTS {
        let head = line[..start.unwrap_or(line.len())].trim_ascii_end();
        match opening_brace(head).filter(|&at| at > 0 && object_length(&head[at..]) == Some(head.len() - at))
        {
            Some(at) => start = Some(at),
            None => break,
        }
    }
    start.filter(|&at| !is_nested_value(line, at))
}

fn opening_brace(bytes: &[u8]) -> Option<usize> {
    bytes.ends_with(b"}").then_some(())?;
    let (mut depth, mut in_string) = (0_usize, false);
    for at in memchr::memrchr3_iter(b'{', b'}', b'"', bytes) {
        match bytes[at] {
            b'"' => in_string ^= bytes[..at].iter().rev().take_while(|&&byte| byte == b'\\').count() % 2 == 0,
            _ if in_string => {}
            b'}' => depth += 1,
            _ if depth == 1 => return Some(at),
            _ => depth -= 1,
        }
    }
    None
}

/// A record that follows a torn one opens with a key that the torn one has too, as both have one writer.
fn is_nested_value(line: &[u8], at: usize) -> bool {
    let first_key = |object: &[u8]| object.split(|&byte| byte == b':').next().map(<[u8]>::to_vec);
    line[..at].trim_ascii_end().ends_with(b"[")
        || matches!(line[..at].trim_ascii_end().last(), Some(b':' | b','))
            && first_key(line) != first_key(&line[at..])
}

fn cause(torn: &[u8]) -> Damage {
    if torn.contains(&0) && text::utf16(torn).is_none() {
        return Damage("NUL bytes, as a crash during a write leaves them".to_owned());
    }
    match text::json(torn).and_then(|text| Ok(serde_json::from_str::<IgnoredAny>(&text)?)) {
        Ok(_) => Damage("not a JSON object".to_owned()),
        Err(damage) => damage,
    }
}

//! Undoes the escapes of JSON, URLs and HTML, however they are nested, and drops carriage returns.
//!
//! Nothing says how many levels there are, so all are undone, also where a backslash or `%` meant itself. That
//! does no harm, since the text that is looked for was treated alike.

use std::ops::Range;

pub(super) struct Plain<'a> {
    pub(super) source: &'a [u8],
    pub(super) bytes: Vec<u8>,
    escapes: Vec<Escape>,
}

struct Escape {
    source: Range<usize>,
    plain: Range<usize>,
}

/// The longest end of an escape that could also be the start of a text: `u00e9`.
const LONGEST_TAIL: usize = 5;

impl<'a> Plain<'a> {
    pub(super) fn new(source: &'a [u8]) -> Self {
        let (mut bytes, mut escapes, mut copied) = (Vec::with_capacity(source.len()), Vec::new(), 0);
        let mut returns = memchr::memchr_iter(b'\r', source).peekable();
        let mut marks = memchr::memchr3_iter(b'\\', b'%', b'&', source).peekable();
        while let Some(start) =
            returns.next_if(|at| marks.peek().is_none_or(|mark| at < mark)).or_else(|| marks.next())
        {
            if start < copied {
                continue;
            }
            let mut rest = &source[start + 1..];
            let unit = unescape(source[start], &mut rest);
            let end = source.len() - rest.len();
            if end == start + 1 && source[start] != b'\r' {
                continue;
            }
            bytes.extend_from_slice(&source[copied..start]);
            let before = bytes.len();
            match unit {
                Unit::Byte(b'\r') => {}
                Unit::Byte(byte) => bytes.push(byte),
                Unit::Wide(wide) => bytes.extend_from_slice(wide.encode_utf8(&mut [0; 4]).as_bytes()),
            }
            escapes.push(Escape { source: start..end, plain: before..bytes.len() });
            copied = end;
        }
        bytes.extend_from_slice(&source[copied..]);
        Self { source, bytes, escapes }
    }

    /// The byte or the whole escape that the plain byte `at` came from.
    pub(super) fn source_of(&self, at: usize) -> Range<usize> {
        let start = match self.escapes[..self.escapes.partition_point(|it| it.plain.start <= at)].last() {
            Some(escape) if at < escape.plain.end => return escape.source.clone(),
            Some(escape) => escape.source.end + (at - escape.plain.end),
            None => at,
        };
        start..start + 1
    }

    /// Other ways to read the `length` bytes before `end`, in which the first few are the end of what was taken
    /// for an escape, as in `C:\new-password`. Each is those few bytes, and where the rest starts.
    pub(super) fn starts_within_escapes(
        &self,
        end: usize,
        length: usize,
    ) -> impl Iterator<Item = (&[u8], usize)> {
        let first = self.escapes.partition_point(|it| it.plain.end + length <= end);
        let tails = self.escapes[first..].iter().map(move |it| (it, it.plain.end + length - end));
        tails
            .take_while(|&(_, tail)| tail <= LONGEST_TAIL)
            .filter(|(escape, tail)| *tail < escape.source.len())
            .map(|(escape, tail)| {
                (&self.source[escape.source.end - tail..escape.source.end], escape.plain.end)
            })
    }
}

#[derive(Clone, Copy)]
enum Unit {
    Byte(u8),
    Wide(char),
}

impl Unit {
    fn of(code: u32) -> Self {
        match u8::try_from(code) {
            Ok(byte) if byte.is_ascii() => Self::Byte(byte),
            _ => Self::Wide(char::from_u32(code).unwrap_or(char::REPLACEMENT_CHARACTER)),
        }
    }
}

/// Reads on for as long as what was decoded starts another escape, as in `\u0026lt;`.
fn unescape(first: u8, rest: &mut &[u8]) -> Unit {
    let mut unit = Unit::Byte(first);
    loop {
        let next = match unit {
            Unit::Byte(b'\\') => after_backslash(rest),
            Unit::Byte(b'%') => hex(rest, 2).map(|byte| (Unit::Byte(byte as u8), 2)),
            Unit::Byte(b'&') => entity(rest),
            _ => None,
        };
        let Some((decoded, length)) = next else { return unit };
        (unit, *rest) = (decoded, &rest[length..]);
    }
}

fn after_backslash(rest: &[u8]) -> Option<(Unit, usize)> {
    let (&letter, digits) = rest.split_first()?;
    let byte = match letter {
        b'n' => b'\n',
        b'r' => b'\r',
        b't' => b'\t',
        b'b' => 0x08,
        b'f' => 0x0c,
        b'x' if let Some(byte) = hex(digits, 2) => return Some((Unit::Byte(byte as u8), 3)),
        b'u' if let Some(code) = hex(digits, 4) => {
            let (code, more) = surrogate_pair(code, &digits[4..]).unwrap_or((code, 0));
            return Some((Unit::of(code), 5 + more));
        }
        other => other,
    };
    Some((Unit::Byte(byte), 1))
}

fn surrogate_pair(high: u32, rest: &[u8]) -> Option<(u32, usize)> {
    let high = high.checked_sub(0xd800).filter(|&it| it < 0x400)?;
    let backslashes = rest.iter().position(|&byte| byte != b'\\').filter(|&count| count > 0)?;
    let low =
        hex(rest[backslashes..].strip_prefix(b"u")?, 4)?.checked_sub(0xdc00).filter(|&it| it < 0x400)?;
    Some((0x10000 + (high << 10) + low, backslashes + 5))
}

fn entity(rest: &[u8]) -> Option<(Unit, usize)> {
    let length = rest.iter().take(10).position(|&byte| byte == b';')?;
    let code = match &rest[..length] {
        b"amp" => b'&'.into(),
        b"lt" => b'<'.into(),
        b"gt" => b'>'.into(),
        b"quot" => b'"'.into(),
        b"apos" => b'\''.into(),
        [b'#', b'x' | b'X', digits @ ..] => number(digits, 16)?,
        [b'#', digits @ ..] => number(digits, 10)?,
        _ => return None,
    };
    Some((Unit::of(code), length + 1))
}

fn hex(bytes: &[u8], digits: usize) -> Option<u32> {
    number(bytes.get(..digits)?, 16)
}

fn number(digits: &[u8], radix: u32) -> Option<u32> {
    digits.first()?;
    digits.iter().try_fold(0, |sum, &digit| Some(sum * radix + char::from(digit).to_digit(radix)?))
}

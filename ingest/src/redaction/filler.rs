//! What takes the place of a text.

use std::ops::Range;

use super::Edit;
use super::plain::Plain;

/// Needs no escape anywhere, and is a digit of base64.
pub(super) const LETTER: u8 = b'x';
/// A number may not start with 0.
pub(super) const DIGIT: u8 = b'1';

/// Covers the source of the plain bytes `found`. Line ends stay, and so does whatever may be the syntax of JSON.
pub(super) fn cover(plain: &Plain<'_>, found: Range<usize>, edits: &mut Vec<Edit>) {
    let text = &plain.bytes[found.clone()];
    let filler = if may_hold_syntax(text) { around_syntax(text) } else { vec![Some(LETTER); text.len()] };
    for (at, filler) in found.clone().zip(filler) {
        let Some(filler) = filler.filter(|_| plain.bytes[at] != b'\n') else { continue };
        let mut source = plain.source_of(at);
        // The backslash in `DOMAIN\password` is not the text's.
        if at == found.start && plain.bytes[at].is_ascii_alphanumeric() {
            let backslashes = plain.source[source.clone()].iter().take_while(|&&byte| byte == b'\\').count();
            source.start += if backslashes + 1 == source.len() { backslashes } else { 0 };
        }
        edits.extend(source.map(|at| (at, filler)));
    }
}

/// Whether some of `text` could lie outside the strings of a JSON document.
fn may_hold_syntax(text: &[u8]) -> bool {
    let marks = Vec::from_iter(text.iter().copied().filter(|byte| !byte.is_ascii_whitespace()));
    let borders_string =
        |pair: &[u8]| matches!(pair, [b'"', b':' | b',' | b']' | b'}'] | [b':' | b',' | b'[' | b'{', b'"']);
    marks.windows(2).any(borders_string)
        || text.split(is_syntax).all(|word| is_literal(word) || is_number(word))
}

fn around_syntax(text: &[u8]) -> Vec<Option<u8>> {
    let words = text.chunk_by(|a, b| is_syntax(a) == is_syntax(b));
    let fillers = words.flat_map(|word| {
        let (stays, is_number) = (is_syntax(&word[0]) || is_literal(word), is_number(word));
        word.iter().map(move |byte| match is_number {
            true => byte.is_ascii_digit().then_some(DIGIT),
            false => (!stays).then_some(LETTER),
        })
    });
    fillers.collect()
}

fn is_syntax(byte: &u8) -> bool {
    b"\"{}[]:,".contains(byte) || byte.is_ascii_whitespace()
}

fn is_literal(word: &[u8]) -> bool {
    matches!(word, b"" | b"true" | b"false" | b"null")
}

fn is_number(word: &[u8]) -> bool {
    word.iter().any(u8::is_ascii_digit) && str::from_utf8(word).is_ok_and(|word| word.parse::<f64>().is_ok())
}

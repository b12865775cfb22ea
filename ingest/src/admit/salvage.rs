//! Gets what can be told from bytes that do not parse.

use std::io::{self, BufRead, BufReader, Read};
use std::ops::Range;

use serde::de::IgnoredAny;

/// No id or path is longer.
const MAX_NAME: usize = 4096;

/// Passes on each short text between quotes. Whether one is inside or outside a string cannot be known.
pub(super) fn quoted(bytes: impl Read, mut each: impl FnMut(&str)) -> io::Result<()> {
    for text in BufReader::new(bytes).split(b'"') {
        let mut text = text?;
        // The quotes of JSON within a string are escaped.
        while text.pop_if(|it| *it == b'\\').is_some() {}
        if (2..MAX_NAME).contains(&text.len())
            && let Ok(text) = serde_json::from_slice::<String>(&[b"\"", &text[..], b"\""].concat())
        {
            each(&text);
        }
    }
    Ok(())
}

/// The whole objects with which a torn JSON array starts, and where the rest begins.
pub(super) fn leading_elements(document: &[u8]) -> (Vec<Range<usize>>, usize) {
    let Some(elements) = document.trim_ascii_start().strip_prefix(b"[") else { return (Vec::new(), 0) };
    let (mut places, mut at) = (Vec::new(), document.len() - elements.len());
    loop {
        at += document[at..].iter().take_while(|it| it.is_ascii_whitespace() || **it == b',').count();
        let mut values = serde_json::Deserializer::from_slice(&document[at..]).into_iter::<IgnoredAny>();
        if document.get(at) != Some(&b'{') || !matches!(values.next(), Some(Ok(_))) {
            return (places, at);
        }
        places.push(at..at + values.byte_offset());
        at += values.byte_offset();
    }
}

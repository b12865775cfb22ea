//! Keeps the encryption keys in Cursor's rows out of the archive.

use std::borrow::Cow;

use serde::de::IgnoredAny;

use crate::kit::projects::hex;

/// How the fields' names end, as in `blobEncryptionKey`. Within a string, the quote would be escaped.
const NAME_END: &[u8] = b"EncryptionKey\"";

/// JSON with `null` for each key, and every other byte kept.
pub(super) fn json(text: &[u8]) -> Cow<'_, [u8]> {
    let (mut clean, mut copied) = (Vec::new(), 0);
    for name_end in memchr::memmem::find_iter(text, NAME_END).map(|at| at + NAME_END.len()) {
        let Some(value) =
            text[name_end..].trim_ascii_start().strip_prefix(b":").filter(|_| name_end > copied)
        else {
            continue;
        };
        let start = text.len() - value.len();
        clean.extend_from_slice(&text[copied..start]);
        clean.extend_from_slice(b"null");
        let mut values = serde_json::Deserializer::from_slice(value).into_iter::<IgnoredAny>();
        // Where the end of the value is in doubt, nothing after it is safe.
        copied = if matches!(values.next(), Some(Ok(_))) { start + values.byte_offset() } else { text.len() };
    }
    if copied == 0 { Cow::Borrowed(text) } else { Cow::Owned([&clean, &text[copied..]].concat()) }
}

/// The same for JSON that may be written in hex.
pub(super) fn hex_json(text: &[u8]) -> Cow<'_, [u8]> {
    let Some(decoded) = from_hex(text) else { return json(text) };
    match json(&decoded) {
        Cow::Borrowed(_) => Cow::Borrowed(text),
        Cow::Owned(clean) => Cow::Owned(hex(&clean).into_bytes()),
    }
}

pub(super) fn from_hex(text: &[u8]) -> Option<Vec<u8>> {
    let digit = |byte: u8| char::from(byte).to_digit(16);
    let pairs = text.trim_ascii().as_chunks().0.iter();
    let bytes = pairs.map(|&[high, low]| Some((digit(high)? * 16 + digit(low)?) as u8));
    bytes.collect::<Option<Vec<_>>>().filter(|bytes| !bytes.is_empty())
}

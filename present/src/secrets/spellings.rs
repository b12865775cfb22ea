//! The forms in which a known secret is looked for where nothing tells what it is.

use std::collections::BTreeSet;

use aho_corasick::{AhoCorasick, AhoCorasickKind};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use serde_json::Value;

use super::colours::without_colours;
use super::looks::is_distinctive;

/// What is escaped in a part of an address.
const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

/// There are none of a secret that ordinary text has too.
pub(crate) fn spellings_of(secret: &str) -> BTreeSet<String> {
    let plain = without_colours(secret);
    // A private key comes back line by line, and its frame is the same for all.
    let lines = secret.lines().chain(plain.lines()).map(str::trim).filter(|it| !it.starts_with("-----"));
    lines.filter(|it| is_distinctive(it)).flat_map(escapings).collect()
}

/// Finds these spellings wherever they stand.
pub(crate) fn finder_of<'a>(spellings: impl IntoIterator<Item = &'a String>) -> AhoCorasick {
    // The default, a DFA, would take megabytes for each long key.
    let built = AhoCorasick::builder().kind(Some(AhoCorasickKind::NoncontiguousNFA)).build(spellings);
    built.expect("an archive has less than 2 GiB of secrets")
}

/// As it was found, and with one level of JSON's or an address's escapes more or less.
fn escapings(line: &str) -> BTreeSet<String> {
    let unquoted = serde_json::from_str::<String>(&format!("\"{line}\"")).ok();
    let decoded = percent_decode_str(line).decode_utf8().ok().map(String::from);
    let plain = unquoted.into_iter().chain(decoded).filter(|it| it != line && is_distinctive(it));
    let escaped = |plain: String| {
        let quoted = Value::from(&*plain).to_string();
        let quoted = &quoted[1..quoted.len() - 1];
        [quoted.to_owned(), in_ascii(quoted), utf8_percent_encode(&plain, RESERVED).to_string(), plain]
    };
    plain.chain([line.to_owned()]).flat_map(escaped).collect()
}

/// As Python writes JSON.
fn in_ascii(quoted: &str) -> String {
    let escape =
        |unit: u16| if unit < 0x80 { char::from(unit as u8).to_string() } else { format!("\\u{unit:04x}") };
    quoted.encode_utf16().map(escape).collect()
}

//! The forms in which a known secret is looked for where nothing tells what it is.

use std::collections::BTreeSet;

use aho_corasick::{AhoCorasick, AhoCorasickKind};
use serde_json::Value;

use super::colours::without_colours;
use super::looks::is_distinctive;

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

/// As it was found, and with one level of JSON's escapes more or less.
fn escapings(line: &str) -> Vec<String> {
    let quoted = Value::from(line).to_string();
    let plain = serde_json::from_str::<String>(&format!("\"{line}\"")).ok().filter(|it| is_distinctive(it));
    [line.to_owned(), quoted[1..quoted.len() - 1].to_owned()].into_iter().chain(plain).collect()
}

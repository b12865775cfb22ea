//! The bodies of private keys in PEM form.

use std::sync::LazyLock;

use regex::bytes::Regex;

use super::finding::{Kind, Spot};
use super::rule::compile;

pub(super) const CUE: &str = "PRIVATE KEY";

const KEY_START: &str = r"-----BEGIN\x20[A-Z0-9\x20]*PRIVATE\x20KEY(?:\x20BLOCK)?-----";

/// The lines of a key that lacks its end, such as the output of `head`, with any line numbers or signs.
const KEY_LINES: &str = r#"^(?:(?:\\[nr]|[^A-Za-z]|[A-Za-z-]+:\x20[\w,-]+){0,24}?[A-Za-z0-9+/=]{20,})+"#;

/// Far more than the largest key in use, with a line number on each line.
const LONGEST_KEY: usize = 16 * 1024;

pub(super) fn find(text: &str) -> Vec<Spot> {
    static START: LazyLock<Regex> = LazyLock::new(|| compile(KEY_START));
    static LINES: LazyLock<Regex> = LazyLock::new(|| compile(KEY_LINES));
    let body = move |start: usize| {
        let rest = &text[start..text.floor_char_boundary(start + LONGEST_KEY)];
        // The next marker ends the search, so that text with many of them is read once.
        let rest = rest.split_once("-----").unwrap_or((rest, ""));
        let length = if rest.1.starts_with("END") {
            rest.0
                .split(|c: char| !c.is_ascii_alphanumeric())
                .any(|run| run.len() >= 16)
                .then_some(rest.0.len())?
        } else {
            LINES.find(rest.0.as_bytes())?.end()
        };
        // The line breaks around the body stay, and with them the shape of a diff or a listing.
        let body = &rest.0[..length];
        let first = start + body.len() - body.trim_start().len();
        Some(first..start + body.trim_end().len())
    };
    let bodies = START.find_iter(text.as_bytes()).filter_map(move |marker| body(marker.end()));
    bodies.map(|range| Spot { range, kind: Kind::PrivateKey }).collect()
}

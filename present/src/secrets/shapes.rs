//! Secrets that are known by their own shape, wherever they stand.

use std::ops::Range;
use std::sync::LazyLock;

use regex::bytes::{Regex, RegexBuilder};

use super::named::is_placeholder;

/// Issuers' prefixes, each followed by a random part.
const TOKENS: &str = r"
    sk-[\w-]{20,} | [sr]k_(?:live|test)_\w{16,} | whsec_[\w+/=]{24,}
  | gh[pousr]_\w{30,} | github_pat_\w{30,} | gl(?:pat|rt|dt|ptt)-[\w.-]{20,}
  | xox[abeprs]-[\w-]{16,} | xapp-\d-[\w-]{16,}
  | (?:AKIA|ASIA)[A-Z0-9]{16}\b | LTAI[A-Za-z0-9]{12,20}\b
  | AIza[\w-]{30,} | ya29\.[\w.-]{20,} | GOCSPX-[\w-]{20,} | 1//0[\w-]{40,}
  | (?:npm|hf|gsk|r8|ntn|sbp|dop_v1|lin_api|shpat|sntrys|ops)_[A-Za-z0-9]{30,}[\w=+/-]* | sb_secret_[\w-]{20,}
  | (?:xai|pplx|tvly)-[A-Za-z0-9]{30,} | nvapi-[\w-]{30,} | pypi-AgE[\w-]{30,} | dckr_pat_[\w-]{20,}
  | tskey-[\w-]{20,} | hv[sb]\.[\w-]{24,} | SG\.[\w-]{16,}\.[\w-]{16,} | AGE-SECRET-KEY-1[A-Z0-9]{40,}
  | eyJ[\w-]{8,}\.eyJ[\w-]{8,}\.[\w-]*
";

/// Places that hold a secret, which is the one group that takes part in the match.
const PLACES: &str = r#"
    ://[^\s/:@"'<>]*:([^\s/"'<>]+)@[\w\[]
  | (?:Bearer|bearer)\x20+([\w.~+/=-]{16,})
  | curl\x20[^\n]*?(?:-u|--user)\x20+["']?[^\s:"']*:([^\s"']+)
  | hooks\.slack\.com/services/([\w/]{20,})
  | discord(?:app)?\.com/api/webhooks/\d+/([\w-]{20,})
  | api\.telegram\.org/bot(\d+:[\w-]{30,})
"#;

const KEY_START: &str = r"-----BEGIN\x20[A-Z0-9\x20]*PRIVATE\x20KEY(?:\x20BLOCK)?-----";

/// The lines of a key that lacks its end, such as the output of `head`, with any line numbers or signs.
const KEY_LINES: &str = r#"^(?:(?:\\[nr]|[^A-Za-z]|[A-Za-z-]+:\x20[\w,-]+){0,24}?[A-Za-z0-9+/=]{20,})+"#;

/// Far more than the largest key in use, with a line number on each line.
const LONGEST_KEY: usize = 16 * 1024;

pub(super) fn find(text: &str) -> Vec<Range<usize>> {
    let mut found: Vec<_> = tokens(text).collect();
    found.extend(places(text));
    found.extend(private_keys(text));
    found
}

fn tokens(text: &str) -> impl Iterator<Item = Range<usize>> {
    static PATTERN: LazyLock<Regex> = LazyLock::new(|| compile(TOKENS));
    let mut from = 0;
    std::iter::from_fn(move || {
        loop {
            let token = PATTERN.find_at(text.as_bytes(), from)?.range();
            from = token.end;
            if starts_a_word(&text[..token.start]) && !is_prose(&text[token.clone()]) {
                return Some(token);
            }
        }
    })
}

fn places(text: &str) -> impl Iterator<Item = Range<usize>> {
    static PATTERN: LazyLock<Regex> = LazyLock::new(|| compile(PLACES));
    PATTERN.captures_iter(text.as_bytes()).filter_map(|groups| {
        let secret = groups.iter().skip(1).flatten().next()?.range();
        let value = text.get(secret.clone())?;
        let is_word =
            groups[0].ends_with(value.as_bytes()) && groups[0][1..].starts_with(b"earer") && is_prose(value);
        (!is_placeholder(value) && !is_word).then_some(secret)
    })
}

fn private_keys(text: &str) -> Vec<Range<usize>> {
    static START: LazyLock<Regex> = LazyLock::new(|| compile(KEY_START));
    static LINES: LazyLock<Regex> = LazyLock::new(|| compile(KEY_LINES));
    if !text.contains("PRIVATE KEY") {
        return Vec::new();
    }
    let body = |start: usize| {
        let rest = &text[start..text.floor_char_boundary(start + LONGEST_KEY)];
        // The next marker ends the search, so that text with many of them is read once.
        let rest = rest.split_once("-----").map_or((rest, ""), |parts| parts);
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
    START.find_iter(text.as_bytes()).filter_map(|marker| body(marker.end())).collect()
}

/// Whether a token may start after `before`: not inside a word, though after `\n`, `%3D` or a colour code.
fn starts_a_word(before: &str) -> bool {
    match before.as_bytes() {
        [.., b'\\', b'n' | b'r' | b't'] | [.., b'%', _, _] | [.., b'[' | b';', b'0'..=b'9', b'm'] => true,
        [.., b'[' | b';', b'0'..=b'9', b'0'..=b'9', b'm'] | [.., b'[', b'm'] => true,
        [.., last] => !last.is_ascii_alphanumeric(),
        [] => true,
    }
}

/// Whether this is words in one case, such as `sk-your-key-goes-right-here`, and nothing random.
fn is_prose(token: &str) -> bool {
    token.split(['-', '_', '.']).all(|word| {
        let one_case =
            word.bytes().all(|b| b.is_ascii_lowercase()) || word.bytes().all(|b| b.is_ascii_uppercase());
        one_case && word.len() < 16
    })
}

pub(super) fn compile(pattern: &str) -> Regex {
    RegexBuilder::new(pattern).unicode(false).ignore_whitespace(true).build().expect("a constant pattern")
}

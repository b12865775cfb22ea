//! `sessions.json`, which says how to reach each chat. Only the subagents' keys and ids are archived.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::ops::Range;

use serde_json::json;

use super::subagents;
use crate::kit::*;

pub(super) const RULE: Rule = Rule::document(&["agents/*/sessions/sessions.json"], Group::PerRecord, parse)
    .scrubbed(reduce)
    .split_by(split);

records! { "camelCase";
    struct Entry { session_id }
}

type Index<'a> = BTreeMap<String, Loose<'a, Entry<'a>>>;

/// An index of only the subagents, each on a line. Nothing is left of one that is torn.
fn reduce(document: &[u8]) -> Cow<'_, [u8]> {
    let index: Index<'_> = serde_json::from_slice(document).unwrap_or_default();
    let lines = index.into_iter().filter(|(key, _)| subagents::is_key(key)).filter_map(|(key, entry)| {
        let id = entry.object()?.session_id.string()?;
        Some(format!("\n{}:{}", json!(key), json!({"sessionId": id})))
    });
    Cow::Owned(["{", &Vec::from_iter(lines).join(","), "\n}\n"].concat().into_bytes())
}

fn split(document: &str) -> Result<Vec<Range<usize>>, Damage> {
    let (mut places, mut start) = (Vec::new(), 0);
    for line in document.split_inclusive('\n') {
        let entry = line.trim_end_matches([',', ' ', '\n']);
        places.extend(entry.starts_with('"').then_some(start..start + entry.len()));
        start += line.len();
    }
    Ok(places)
}

fn parse(_: Place<'_>, entry: &str, out: &mut Parsed) -> Result<(), Damage> {
    let document = document::fields(entry).unwrap_or_default();
    let index: Index<'_> = serde_json::from_str(&document)?;
    for (key, entry) in index {
        out.group = entry.object().and_then(|it| it.session_id.string());
        out.link(Link::GoesBy(Key::of(key)));
    }
    Ok(())
}

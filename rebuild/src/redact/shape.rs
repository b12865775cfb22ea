//! What a record is apart from what it says. A redaction must leave this as it is.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::mem::discriminant;

use annals_clients::Framing;
use annals_clients::read::{Parsed, is_side_group};
use annals_model::event::Event;
use serde_json::Value;

pub(super) fn of_record(parsed: &Parsed, framing: Framing) -> u64 {
    let hasher = &mut DefaultHasher::new();
    // A saved output or a logged prompt may be known by the hash of its text, which is no reason to keep a secret in it.
    if framing == Framing::Text {
        parsed.record.sessions().for_each(|it| it.project.hash(hasher));
        return hasher.finish();
    }
    let group = parsed.group.as_ref().filter(|it| !is_side_group(it));
    (group, &parsed.also_in, parsed.record.time.map(|it| it.0)).hash(hasher);
    for event in &parsed.record.events {
        discriminant(event).hash(hasher);
        match event {
            Event::Session(it) => (&it.id, &it.parent, &it.forked_from, &it.project).hash(hasher),
            Event::Message(it) => {
                (it.role, &it.model, it.results().count()).hash(hasher);
                it.calls().for_each(|call| call.name.hash(hasher));
            }
            Event::Response(it) => (&it.recorded_model, &it.served_model, it.usage.total()).hash(hasher),
            Event::State(it) => (discriminant(&it.kind), &it.name).hash(hasher),
            Event::Link(it) => discriminant(it).hash(hasher),
            Event::Ledger(_) | Event::Limits(_) | Event::Title(_) | Event::Damaged(_) => {}
        }
    }
    hasher.finish()
}

/// Whether the fields of two values have the same names, down to `depth` levels.
pub(super) fn have_same_keys(before: &Value, after: &Value, depth: usize) -> bool {
    let Some(deeper) = depth.checked_sub(1) else { return true };
    match (before, after) {
        (Value::Object(before), Value::Object(after)) => {
            before.keys().eq(after.keys())
                && before.values().zip(after.values()).all(|(a, b)| have_same_keys(a, b, deeper))
        }
        (Value::Array(before), Value::Array(after)) => {
            before.iter().zip(after).all(|(a, b)| have_same_keys(a, b, deeper))
        }
        _ => true,
    }
}

/// Whether two lines of a database's journal differ only in a row's values.
pub(super) fn are_same_row(before: &Value, after: &Value) -> bool {
    ["table", "schema", "key"].iter().all(|field| before[field] == after[field])
}

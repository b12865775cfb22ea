//! Splits the rows that hold many chats, so that each chat can be forgotten by itself.

use std::collections::BTreeMap;

use serde_json::value::RawValue;
use serde_json::{Value, json};

use crate::json;
use crate::kit::*;

/// A workspace's chats: whole until late 2024, and then only their headers.
const COMPOSERS: &str = "composer.composerData";

records! { "camelCase";
    struct List { #[serde(alias = "tabs")] all_composers = Option<Vec<&'a RawValue>> }
    struct Entry { #[serde(alias = "tabId")] composer_id, #[serde(alias = "bubbles")] conversation = Option<&'a RawValue> }
}

/// A row for each chat, with a key as `cursorDiskKV` would have it. Of [`COMPOSERS`] itself the ids stay.
pub(super) fn split(key: &str, value: &[u8]) -> BTreeMap<String, String> {
    let text = crate::text::json(value).unwrap_or_else(|_| String::from_utf8_lossy(value));
    let all_composers = serde_json::from_str::<List<'_>>(&text).ok().and_then(|list| list.all_composers);
    if key.contains(':') || all_composers.is_none() && !is_empty(&text) {
        return [(key.to_owned(), text.to_string())].into();
    }
    let (mut rows, mut ids) = (BTreeMap::new(), Vec::new());
    for raw in all_composers.into_iter().flatten() {
        let entry: Entry<'_> = json::read(raw).unwrap_or_default();
        let id = entry.composer_id.string().unwrap_or_else(|| projects::md5(raw.get()));
        let kind = if entry.conversation.is_some() { "composerData" } else { "composerHeaders" };
        ids.push(json!({"composerId": id}));
        // A restored database has bare ids in its list, beside the rows that were split from it.
        if ids.last().map(Value::to_string).as_deref() != Some(raw.get()) {
            rows.insert(format!("{kind}:{id}"), raw.get().to_owned());
        }
    }
    rows.extend((key == COMPOSERS).then(|| (key.to_owned(), json!({"allComposers": ids}).to_string())));
    rows
}

/// Whether a row without a list in a known form can hold no chat in another. Newer ones have only flags and ids.
pub(super) fn is_empty(text: &str) -> bool {
    let is_flat = |field: &Value| match field {
        Value::Array(items) => !items.iter().any(Value::is_object),
        Value::Object(fields) => !fields.values().any(|it| it.is_object() || it.is_array()),
        _ => true,
    };
    matches!(text.trim(), "" | "null" | "[]")
        || serde_json::from_str::<serde_json::Map<_, _>>(text).is_ok_and(|it| it.values().all(is_flat))
}

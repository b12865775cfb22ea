//! Splits the rows that hold many chats or prompts, so that each can be forgotten by itself.

use std::collections::BTreeMap;

use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::side;
use crate::json;
use crate::kit::*;

/// A workspace's chats: whole until late 2024, and then only their headers.
const COMPOSERS: &str = "composer.composerData";
/// How the keys of a workspace's logs of prompts start.
pub(super) const LOGS: &str = "aiService.";

records! { "camelCase";
    struct Entry { #[serde(alias = "tabId")] composer_id, #[serde(alias = "bubbles")] conversation = Option<&'a RawValue> }
}

/// A row for each chat, with a key as `cursorDiskKV` would have it, and one for any unknown fields beside them.
/// Of [`COMPOSERS`] itself the ids stay.
pub(super) fn split(key: &str, value: &[u8]) -> BTreeMap<String, String> {
    let text = crate::text::json(value).unwrap_or_else(|_| String::from_utf8_lossy(value));
    if key.starts_with(LOGS) && !key.contains('#') {
        return logged(key, &text);
    }
    let mut fields: BTreeMap<String, &RawValue> = serde_json::from_str(&text).unwrap_or_default();
    let list = ["allComposers", "tabs"].into_iter().find_map(|name| {
        let chats: Vec<&RawValue> = json::read(fields.get(name)?)?;
        fields.remove(name).and(Some(chats))
    });
    if key.contains([':', '#']) || list.is_none() && !is_empty(&text) {
        return [(key.to_owned(), text.to_string())].into();
    }
    let (mut rows, mut ids) = (BTreeMap::new(), Vec::new());
    for raw in list.into_iter().flatten() {
        let entry: Entry<'_> = json::read(raw).unwrap_or_default();
        let id = entry.composer_id.string().unwrap_or_else(|| projects::md5(raw.get()));
        let kind = if entry.conversation.is_some() { "composerData" } else { "composerHeaders" };
        ids.push(json!({"composerId": id}));
        // A restored database has bare ids in its list, beside the rows that were split from it.
        if ids.last().map(Value::to_string).as_deref() != Some(raw.get()) {
            rows.insert(format!("{kind}:{id}"), raw.get().to_owned());
        }
    }
    fields.retain(|name, field| field_has_text(name, &json::whole(field)));
    let rest = serde_json::to_string(&fields).ok().filter(|_| !fields.is_empty());
    rows.extend(rest.map(|rest| (format!("composer.rest.{key}"), rest)));
    rows.extend((key == COMPOSERS).then(|| (key.to_owned(), json!({"allComposers": ids}).to_string())));
    rows
}

/// A row for each prompt. Its key stays as the list slides on, and tells only a length, as a redaction does.
fn logged(key: &str, list: &str) -> BTreeMap<String, String> {
    let (mut rows, mut lengths) = (BTreeMap::new(), BTreeMap::<_, usize>::new());
    let entries =
        serde_json::from_str::<Vec<&RawValue>>(list).map(|all| all.into_iter().map(RawValue::get).collect());
    for entry in entries.unwrap_or_else(|_| Vec::from_iter((!is_empty(list)).then_some(list))) {
        // No chat could be tied to an entry of another form, so an empty one stands for it, and is reported.
        let is_known = serde_json::from_str::<Value>(entry).is_ok_and(|it| side::text_of(&it).is_some());
        let entry = if is_known { entry } else { "{}" };
        let number = lengths.entry(entry.len()).and_modify(|it| *it += 1).or_default();
        rows.insert(format!("{key}#{}.{number}", entry.len()), entry.to_owned());
    }
    rows
}

/// Whether a row without a list in a known form can hold no chat in another. Newer ones have only flags and ids.
pub(super) fn is_empty(text: &str) -> bool {
    text.trim().is_empty() || serde_json::from_str::<Value>(text).is_ok_and(|it| !field_has_text("", &it))
}

fn field_has_text(name: &str, field: &Value) -> bool {
    match field {
        Value::String(text) => !text.is_empty() && !name.ends_with("Id") && !name.ends_with("Ids"),
        Value::Array(items) => items.iter().any(|item| field_has_text(name, item)),
        Value::Object(fields) => fields.iter().any(|(name, field)| field_has_text(name, field)),
        Value::Null | Value::Bool(_) | Value::Number(_) => false,
    }
}

mod chats;
mod files;
mod tokens;
mod tools;

use serde_json::{Value, json};

use super::PROFILE;
use crate::testing::{self, Conversation, Outcome};

const SESSION: &str = "11111111-1111-4111-8111-111111111111";
const CHAT: &str = "projects/-shop/chats/11111111-1111-4111-8111-111111111111.jsonl";

/// A file in which each record follows the one before it and has its place as its uuid, unless it says otherwise.
fn chain(records: impl IntoIterator<Item = Value>) -> String {
    let mut parent = Value::Null;
    let line = |(at, record): (usize, Value)| {
        let base =
            json!({"uuid": at.to_string(), "parentUuid": parent, "sessionId": SESSION, "cwd": "/shop"});
        let record = with(base, record);
        parent = record["uuid"].clone();
        format!("{record}\n")
    };
    records.into_iter().enumerate().map(line).collect()
}

fn with(mut record: Value, fields: Value) -> Value {
    record.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    record
}

fn message(kind: &str, parts: Value) -> Value {
    json!({"type": kind, "message": {"parts": parts}})
}

fn user(text: &str) -> Value {
    message("user", json!([{"text": text}]))
}

fn reply(text: &str) -> Value {
    message("assistant", json!([{"text": text}]))
}

fn call(id: &str, name: &str, args: Value) -> Value {
    message("assistant", json!([{"functionCall": {"id": id, "name": name, "args": args}}]))
}

fn system(subtype: &str, payload: Value) -> Value {
    json!({"type": "system", "subtype": subtype, "systemPayload": payload})
}

fn read(records: impl IntoIterator<Item = Value>) -> Outcome {
    testing::read(&PROFILE, &[(CHAT, chain(records))])
}

fn chat(records: impl IntoIterator<Item = Value>) -> Conversation {
    read(records).conversations.remove(0)
}

//! `annals index meaning`, with a model that knows a few topics and has several words for each.

mod finding;
mod hub;
mod privacy;
#[path = "../../common/tiny_model.rs"]
mod tiny_model;
mod upkeep;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde_json::Value;

use self::tiny_model::MARKS;
use crate::home::{Home, claude_chat, claude_path};

const TOPICS: [[&str; 3]; 5] = [
    ["cart", "basket", "trolley"],
    ["slow", "sluggish", "latency"],
    ["login", "signin", "authenticate"],
    ["colour", "shade", "tint"],
    ["marmalade", "conserve", "preserves"],
];

/// Each topic is a dimension, counted from `first`.
fn write_model(folder: &Path, first: usize) {
    tiny_model::write(folder, TOPICS.as_flattened(), |token, at| {
        f32::from(token.checked_sub(MARKS.len()).is_some_and(|word| first + word / 3 == at))
    });
}

fn shop() -> Home {
    let home = Home::new();
    for (session, prompts) in [
        ("cart", ["Why is the cart empty?", "Show the cart again."]),
        ("slow", ["The page is slow.", "Still slow today."]),
        ("login", ["The login fails.", "Add a login test."]),
    ] {
        home.write(&claude_path(session), claude_chat(session, &prompts));
    }
    home.import();
    home
}

/// Chooses the model beside `home`, and returns how many passages it embedded.
fn switch_on(home: &Home) -> Value {
    write_model(&home.scratch("model"), 0);
    home.json(["index", "meaning", "--model", "model"])["embedded"]["passages"].take()
}

fn embed(home: &Home) -> Value {
    home.json(["index", "meaning"])["embedded"]["passages"].take()
}

/// The sessions that `find` gives.
fn found(home: &Home, words: &str) -> Vec<String> {
    let answer = home.json(["find", words]);
    let sessions = answer["conversations"].as_array().unwrap().iter().map(|it| it["native_id"].as_str());
    sessions.map(|it| it.unwrap().to_owned()).collect()
}

/// Every file of vectors, wherever in the archive it lies.
fn vector_files(home: &Home) -> BTreeMap<PathBuf, Vec<u8>> {
    let mut files = crate::remote::files(&home.archive());
    files.retain(|path, _| path.parent().unwrap().ends_with("meaning"));
    files
}

fn file_of(home: &Home, session: &str) -> PathBuf {
    let conversation = home.conversations().into_iter().find(|it| it["native_id"] == session).unwrap();
    home.archive().join("derived/current/meaning").join(conversation["id"].as_str().unwrap())
}

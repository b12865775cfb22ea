use serde_json::{Value, json};

use super::*;
use crate::testing::{Outcome, read};

fn outcome(files: &[(&str, Value)]) -> Outcome {
    let paths = Vec::from_iter(files.iter().map(|(path, _)| format!("logs/session/{path}")));
    read(
        &PROFILE,
        &Vec::from_iter(paths.iter().zip(files).map(|(path, (_, it))| (&**path, format!("{it}\n")))),
    )
}

fn prompt(text: &str, time: u64) -> Value {
    json!({"type": "message", "id": text, "role": "user", "createdAt": time, "content": [{"text": text}]})
}

#[test]
fn a_successors_total_holds_its_predecessors() {
    let meta = |id, parent: Option<&str>, tokens| json!({"session_id": id, "parent_session_id": parent, "stats": {"session_prompt_tokens": tokens}});
    let said = json!({"role": "user", "content": "Hi"});
    let first =
        json!({"metadata": meta("a", None, 100), "messages": [{"role": "system", "content": "Be"}, said]});
    let files = [
        ("session_1.json", first),
        ("session_2/meta.json", meta("b", Some("a"), 130)),
        ("session_2/messages.jsonl", said),
    ];
    let outcome = outcome(&files);
    assert_eq!(Vec::from_iter(outcome.conversations.iter().map(|it| &*it.native_id)), ["a", "b"]);
    assert_eq!(outcome.usage.input, 130);
}

#[test]
fn the_latest_generation_and_the_journal_after_it_are_the_active_branch() {
    let manifest =
        |sequence, chunk| json!({"snapshot_sequence": sequence, "projection_state": {"chunks": [chunk]}});
    let change = |sequence, entry| json!({"sequence": sequence, "payload": {"delta": [{"entry": entry}]}});
    let outcome = outcome(&[
        ("unified/s/chunks/new.json", json!([prompt("kept", 1)])),
        ("unified/s/chunks/old.json", json!([prompt("kept", 1), prompt("rewound", 2)])),
        ("unified/s/generations/2/manifest.json", manifest(2, "old")),
        ("unified/s/generations/3/manifest.json", manifest(3, "new")),
        ("unified/s/journal/1.jsonl", change(2, prompt("rewound", 2))),
        ("unified/s/journal/4.jsonl", change(4, prompt("later", 3))),
    ]);
    assert_eq!(outcome.conversations[0].texts(Role::User), ["kept", "later"]);
    assert_eq!(outcome.conversations[0].abandoned.len(), 1);
}

#[test]
fn blocks_of_search_and_replace_are_the_edits_patch() {
    let input = json!({"file_path": "/a.py", "content": "<<<<<<< SEARCH\nx\n=======\ny\nz\n>>>>>>> REPLACE"});
    let Block::ToolCall(call) = tools::call(String::new(), "search_replace".to_owned(), input) else {
        panic!()
    };
    assert_eq!(
        Vec::from_iter(call.changes.iter().map(|it| (&*it.path, it.line_counts()))),
        [("/a.py", (2, 1))]
    );
}

#[test]
fn steps_tell_a_fork_that_starts_from_nothing_from_a_rewind() {
    let meta = |id, parent: Option<&str>, steps, tokens| json!({"session_id": id, "parent_session_id": parent, "stats": {"steps": steps, "session_prompt_tokens": tokens}});
    let said = |role, text| json!({"role": role, "content": text});
    let input = |steps| {
        let next =
            [said("user", "Hi"), said("assistant", "Yes"), said("user", "On"), said("assistant", "Done")];
        let files = [
            ("session_1.json", json!({"metadata": meta("a", None, 2, 100), "messages": next[..2]})),
            ("session_2.json", json!({"metadata": meta("b", Some("a"), steps, 130), "messages": next})),
        ];
        outcome(&files).usage.input
    };
    assert_eq!([input(2), input(4)], [230, 130]);
}

#[test]
fn the_sum_of_a_session_that_changed_its_model_has_none() {
    let state = |model: &str| json!({"session_metadata": {"active_model": model}});
    let sums = |last| {
        let chunk = json!([prompt("Hi", 1), {"tokenUsage": {"outputTokens": 9}}]);
        let files = [
            ("unified/s/chunks/c.json", chunk),
            ("unified/s/generations/1/runtime-state.json", state("small")),
            ("unified/s/generations/2/runtime-state.json", state(last)),
        ];
        outcome(&files).models_of_sums
    };
    assert_eq!(["small", "large"].map(sums), [["small"], [""]]);
}

#[test]
fn an_attached_image_is_shown_with_its_prompt() {
    let image = json!({"mime_type": "image/png", "source": {"path": "/v/s/attachments/ab.png"}});
    let mut entry = prompt("Look", 1);
    entry["content"] = json!([{"text": "Look"}, {"attachment": image}]);
    let line = json!({"role": "user", "content": "Look", "images": [image]});
    for (folder, name, said) in
        [("s", "messages.jsonl", line), ("unified/s", "chunks/a.json", json!([entry]))]
    {
        let [log, picture] = [name, "attachments/ab.png"].map(|it| format!("logs/session/{folder}/{it}"));
        let outcome = read(&PROFILE, &[(&*log, format!("{said}\n")), (&*picture, "PNG".to_owned())]);
        let shown = Block::Image(annals_model::content::Image::embedded("image/png", "UE5H"));
        assert_eq!(outcome.conversations[0].messages, [(Role::User, vec![Block::text("Look"), shown])]);
    }
}

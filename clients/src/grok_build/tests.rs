use annals_model::content::{Block, Image};
use annals_model::event::Role;
use serde_json::{Value, json};

use super::PROFILE;
use crate::testing::{jsonl, read};

fn update(kind: &str, mut update: Value) -> Value {
    update["sessionUpdate"] = kind.into();
    json!({"timestamp": 1, "params": {"update": update}})
}

fn prompt(text: &str, index: u32) -> Value {
    update("user_message_chunk", json!({"content": {"text": text}, "_meta": {"promptIndex": index}}))
}

#[test]
fn chunks_make_one_prompt_and_a_rewind_abandons_it() {
    let rewind = update("rewind_marker", json!({"target_prompt_index": 1}));
    let log = jsonl([prompt("A", 0), prompt("B", 0), prompt("C", 1), rewind, prompt("D", 1)]);
    let outcome = read(&PROFILE, &[("sessions/C%3A%5Cshop/s/updates.jsonl", log)]);
    assert_eq!(outcome.conversations[0].texts(Role::User), ["A\nB", "D"]);
    assert_eq!(outcome.conversations[0].project.as_deref(), Some(r"C:\shop"));
}

#[test]
fn output_that_is_not_shown_is_taken_from_the_tools_own_structure() {
    let result = |output| update("tool_call_update", json!({"status": "completed", "rawOutput": output}));
    let log = jsonl([
        result(json!({"type": "GrepSearch", "stdout": [104, 105], "exit_code": 1})),
        result(json!({"type": "ListDir", "Content": {"content": "cart.py"}})),
    ]);
    assert_eq!(
        read(&PROFILE, &[("sessions/p/s/updates.jsonl", log)]).conversations[0].texts(Role::Tool),
        ["hi", "cart.py"]
    );
}

#[test]
fn a_session_without_updates_is_read_from_what_was_sent() {
    let sent = ["<user_info>Linux</user_info>", "<user_query>\nHi\n</user_query>"];
    let log = jsonl(sent.map(|text| json!({"type": "user", "content": text})));
    assert_eq!(
        read(&PROFILE, &[("sessions/p/s/chat_history.jsonl", log)]).conversations[0].texts(Role::User),
        ["Hi"]
    );
}

#[test]
fn a_headless_session_is_automated_until_somebody_joins_it() {
    let automated = [("headless", 1), ("headless", 2), ("", 1)].map(|(kind, prompts)| {
        let files = [
            ("sessions/p/s/summary.json", json!({"session_kind": kind}).to_string()),
            ("sessions/p/s/updates.jsonl", jsonl((0..prompts).map(|index| prompt("A", index)))),
        ];
        read(&PROFILE, &files).conversations[0].automated
    });
    assert_eq!(automated, [true, false, false]);
}

#[test]
fn a_command_that_was_cut_or_ran_in_the_background_has_its_log() {
    let has_log = |(kind, truncated): (&str, bool)| {
        let output = json!({"type": kind, "truncated": truncated, "output_file": "/g/s/terminal/c.log"});
        let result = json!({"toolCallId": "c", "status": "completed", "rawOutput": output});
        let log = jsonl([update("tool_call_update", result)]);
        let files = [("sessions/p/s/updates.jsonl", &*log), ("sessions/p/s/terminal/c.log", "All of it")];
        read(&PROFILE, &files).conversations[0].texts(Role::Tool)[0].ends_with("All of it")
    };
    let results = [("Bash", true), ("BackgroundTaskStarted", false), ("Bash", false)];
    assert_eq!(results.map(has_log), [true, true, false]);
}

#[test]
fn an_image_is_shown_with_the_record_that_names_its_file() {
    let made = json!({"status": "completed", "rawOutput": {"type": "ImageGen", "path": "/g/s/images/1.png"}});
    let listed =
        "<image_files>\nSaved:\n1. /g/s/assets/image-a.png\n</image_files>\n\n<user_query>Look</user_query>";
    for (name, record, picture, role) in [
        ("updates.jsonl", update("tool_call_update", made), "images/1.png", Role::Tool),
        ("chat_history.jsonl", json!({"type": "user", "content": listed}), "assets/image-a.png", Role::User),
    ] {
        let [log, picture] = [name, picture].map(|it| format!("sessions/p/s/{it}"));
        let outcome = read(&PROFILE, &[(&*log, jsonl([record])), (&*picture, "PNG".to_owned())]);
        let (own, blocks) = outcome.conversations[0].messages.last().unwrap();
        assert_eq!(*own, role);
        assert_eq!(blocks[1..], [Block::Image(Image::embedded("image/png", "UE5H"))]);
    }
}

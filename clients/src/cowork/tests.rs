use serde_json::{Value, json};

use super::*;
use crate::json::lines;
use crate::testing::read;

const RECORD: (&str, &str) =
    ("o/a/local_1.json", r#"{"cwd":"/sessions/vm","userSelectedFolders":["/shop"],"title":"Sort"}"#);
const AUDIT: &str = "o/a/local_1/audit.jsonl";

fn said(role: &str, id: &str, second: u8, text: &str) -> Value {
    let usage = json!({"input_tokens": second, "output_tokens": 2});
    json!({"type": role, "uuid": id, "_audit_timestamp": format!("2026-04-08T07:00:{second:02}Z"),
        "message": {"id": id, "model": "opus", "content": [{"type": "text", "text": text}], "usage": usage}})
}

fn in_transcript(session: &str, mut line: Value, parent: Option<&str>) -> Value {
    line["timestamp"] = line["_audit_timestamp"].take();
    (line["sessionId"], line["cwd"], line["parentUuid"]) =
        (session.into(), "/sessions/vm".into(), parent.into());
    line
}

#[test]
fn an_audit_log_alone_has_each_prompt_once_and_the_whole_output() {
    let end = json!({"type": "result", "uuid": "r", "usage": {"input_tokens": 3, "output_tokens": 75}});
    let prompt = "<uploaded_files>\n<file>a</file>\n</uploaded_files>\n\nSort it";
    let mut skill = said("user", "s", 4, "How to sort");
    skill["isSynthetic"] = true.into();
    let mut task = said("user", "t", 6, "Look");
    task["parent_tool_use_id"] = "call".into();
    let log =
        [said("user", "1", 1, prompt), said("user", "1", 2, prompt), said("assistant", "2", 3, "Done"), end];
    let log = lines(log.into_iter().chain([skill, said("user", "3", 5, "More"), task]));
    let outcome = read(&PROFILE, &[RECORD, (AUDIT, &log)]);
    let [task, subagent] = &outcome.conversations[..] else { panic!("{outcome:?}") };
    assert_eq!(task.texts(Role::User), ["Sort it", "More"]);
    assert_eq!((task.project.as_deref(), task.title.as_deref()), (Some("/shop"), Some("Sort")));
    assert_eq!(
        (subagent.parent.as_deref(), subagent.texts(Role::User)),
        (Some("local_1"), vec!["Look".into()])
    );
    assert_eq!((outcome.usage.input, outcome.usage.output), (3, 75));
}

#[test]
fn the_audit_log_adds_only_what_came_before_the_transcripts() {
    let texts =
        [("user", "One"), ("assistant", "Uno"), ("user", "Two"), ("assistant", "Dos"), ("user", "Three")];
    let all = Vec::from_iter((1..).zip(texts).map(|(at, (role, text))| said(role, text, at, text)));
    let second =
        lines([in_transcript("z", all[2].clone(), None), in_transcript("z", all[3].clone(), Some("Two"))]);
    let third = lines([in_transcript("b", all[4].clone(), None)]);
    let outcome = read(
        &PROFILE,
        &[
            RECORD,
            (AUDIT, &lines(all)),
            ("o/a/local_1/.claude/projects/-vm/b.jsonl", &third),
            ("o/a/local_1/.claude/projects/-vm/z.jsonl", &second),
        ],
    );
    let [task] = &outcome.conversations[..] else { panic!("{outcome:?}") };
    assert_eq!(task.texts(Role::User), ["One", "Two", "Three"]);
    assert_eq!((task.project.as_deref(), outcome.usage.input), (Some("/shop"), 2 + 4));
}

#[test]
fn a_file_in_a_mounted_folder_has_its_path_on_the_persons_machine() {
    let changed = |task: &Value, path: &str| {
        let (mut call, mut result) = (said("assistant", "1", 1, ""), said("user", "2", 2, ""));
        let input = json!({"file_path": path, "content": "x"});
        call["message"]["content"] =
            json!([{"type": "tool_use", "id": "c", "name": "Write", "input": input}]);
        result["message"]["content"] =
            json!([{"type": "tool_result", "tool_use_id": "c", "content": "Done"}]);
        let files = [(RECORD.0, task.to_string()), (AUDIT, lines([call, result]))];
        read(&PROFILE, &files).conversations[0].outline.files.concat()
    };
    let early = json!({"cwd": "/sessions/vm", "userSelectedFolders": ["/a/shop", "/b/shop", "/c/outputs"]});
    let late = json!({"vmProcessName": "vm", "cwd": r"C:\task", "folderMountNames": {r"C:\shop": "Store"}});
    for (task, path, expected) in [
        (&early, "/sessions/vm/mnt/shop/x", "/a/shop/x"),
        (&early, "/sessions/vm/mnt/a--shop/x", "/a/shop/x"),
        (&early, "mnt/b--shop/x", "/b/shop/x"),
        (&early, "/sessions/vm/mnt/c--outputs/x", "/c/outputs/x"),
        (&early, "/sessions/vm/mnt/outputs/x", "/sessions/vm/mnt/outputs/x"),
        (&early, "/sessions/vm/mnt/shopping/x", "/sessions/vm/mnt/shopping/x"),
        (&late, "/sessions/vm/mnt/Store/src/x", r"C:\shop\src\x"),
    ] {
        assert_eq!(changed(task, path), expected);
    }
}

#[test]
fn the_persons_own_files_are_not_walked() {
    assert_eq!(PROFILE.enter("o/a/local_1/outputs"), Err(Skip::PROJECT_FILES));
    assert_eq!(PROFILE.classify("o/a/agent/local_1/.claude/.claude.json").err(), Some(Skip::SECRET));
}

#[test]
fn the_rest_of_a_turn_with_two_models_has_none() {
    let sums = |model: &str| {
        let mut last = said("assistant", "3", 3, "Done");
        last["message"]["model"] = model.into();
        let end = json!({"type": "result", "uuid": "r", "usage": {"input_tokens": 5, "output_tokens": 75}});
        let log = lines([said("user", "1", 1, "Sort"), said("assistant", "2", 2, "Soon"), last, end]);
        read(&PROFILE, &[RECORD, (AUDIT, &log)]).models_of_sums
    };
    assert_eq!(["opus", "haiku"].map(sums), [["opus"], [""]]);
}

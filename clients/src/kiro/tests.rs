use serde_json::{Value, json};

use super::*;
use crate::json::lines;
use crate::testing::read;

fn row(history: Value) -> Value {
    json!({"table": "conversations", "key": {"key": "/p"}, "row": {"value": {"conversation_id": "c", "history": history}}})
}

fn pair(text: &str) -> [Value; 2] {
    [
        json!({"content": {"Prompt": {"prompt": text}}}),
        json!({"Response": {"message_id": text, "content": "Yes"}}),
    ]
}

#[test]
fn a_row_in_either_form_keeps_what_it_loses() {
    let [user, assistant] = pair("Two");
    let rows = [row(json!([pair("One"), pair("Two")])), row(json!([{"user": user, "assistant": assistant}]))];
    let chat = &read(&PROFILE, &[("data.sqlite3", lines(rows))]).conversations[0];
    assert_eq!((&*chat.native_id, chat.project.as_deref()), ("c", Some("/p")));
    assert_eq!((chat.texts(Role::User), chat.abandoned.len()), (vec!["Two".into()], 2));
}

#[test]
fn a_session_that_was_copied_from_the_database_is_read_once() {
    let prompt = json!({"kind": "Prompt", "data": {"content": [{"kind": "text", "data": "One"}]}});
    let files = [
        ("data.sqlite3", lines([row(json!([pair("One")]))])),
        ("sessions/cli/c.jsonl", lines([prompt])),
        ("sessions/cli/c.json", json!({"session_created_reason": "subagent"}).to_string()),
    ];
    let chat = &read(&PROFILE, &files).conversations[0];
    assert_eq!((chat.kind, chat.texts(Role::User)), (Kind::Chat, vec!["One".into()]));
}

#[test]
fn a_revert_abandons_turns_and_a_summary_does_not() {
    let prompt = |id| json!({"id": id, "payload": {"type": "user", "content": id}});
    let cut =
        |kind, id| json!({"payload": {"type": "tombstone", "kind": kind, "effectiveFromMessageId": id}});
    let log =
        [prompt("1"), cut("summarization", "1"), prompt("2"), cut("checkpoint_revert", "2"), prompt("3")];
    let chat = &read(&PROFILE, &[("sessions/h/sess_1/messages.jsonl", lines(log))]).conversations[0];
    assert_eq!((chat.texts(Role::User), chat.abandoned.len()), (vec!["1".into(), "3".into()], 1));
}

#[test]
fn the_first_editors_requests_hold_the_replies_that_their_sessions_lack() {
    let said = |role, content| json!({"role": role, "content": content});
    let history = json!([{"message": said("user", "Go")}, {"message": said("assistant", "On it."), "executionId": "e"}]);
    let chat = [said("human", "Rules"), said("bot", "I will"), said("human", "Go"), said("bot", "Done")];
    let files = [
        ("workspace-sessions/w/s.json", json!({"history": history}).to_string()),
        ("h/1.chat", json!({"executionId": "e", "chat": chat[..3]}).to_string()),
        ("h/2.chat", json!({"executionId": "e", "chat": chat}).to_string()),
    ];
    let chats = read(&PROFILE, &files).conversations;
    assert_eq!(Vec::from_iter(chats.iter().map(|it| it.texts(Role::Assistant))), [["Done"]]);
}

#[test]
fn a_previewed_result_has_its_saved_output_and_its_exit_code() {
    let preview = "The output from \"execute_bash\" (40,000 chars) exceeded the limit:\n\n--- HEAD (first 500 chars) ---\n\
                   Output:\nStart\n\n--- TAIL (last 500 chars) ---\nEnd\n\nExit Code: 2\n--- END ---\n\n\
                   2. The full output was saved to a file under 'C:\\k\\s\\tool-outputs\\execute_bash-1.txt'. Inspect it.";
    let log = lines([
        json!({"payload": {"type": "tool_call", "toolCallId": "c", "toolName": "execute_bash", "args": {}}}),
        json!({"payload": {"type": "tool_result", "toolCallId": "c", "success": true, "content": preview}}),
    ]);
    let files = [
        ("sessions/h/s/messages.jsonl", &*log),
        ("sessions/h/s/sub-executions/scout.jsonl", &*log),
        ("sessions/h/s/tool-outputs/execute_bash-1.txt", "All of the log"),
    ];
    let threads = read(&PROFILE, &files).conversations;
    assert_eq!(threads.len(), 2);
    for thread in threads {
        assert!(thread.texts(Role::Tool)[0].ends_with("All of the log"));
        assert_eq!(thread.outline.failed_tool_calls, 1);
    }
}

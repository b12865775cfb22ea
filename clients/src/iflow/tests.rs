use serde_json::json;

use super::*;
use crate::json::lines;
use crate::testing::read;

#[test]
fn a_call_that_the_next_line_repeats_counts_once() {
    let call = |id| json!({"type": "tool_use", "id": id, "name": "read_file", "input": {}});
    let reply = |content| json!({"type": "assistant", "parentUuid": "p", "message": {"content": content}});
    let report = json!({"responseParts": {"functionResponse": {"response": {"error": "No such file"}}}});
    let result = json!({"type": "tool_result", "tool_use_id": "b", "content": report});
    let log = [
        reply(json!([call("a")])),
        reply(json!([call("a"), call("b")])),
        reply(json!([call("b")])),
        json!({"type": "user", "message": {"content": [result]}}),
    ];
    let chat = &read(&PROFILE, &[("projects/-p/session-1.jsonl", lines(log))]).conversations[0];
    assert_eq!((chat.outline.messages, chat.outline.tool_calls, chat.outline.failed_tool_calls), (2, 2, 1));
    assert_eq!(chat.texts(Role::Tool), ["No such file"]);
}

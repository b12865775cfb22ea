use serde_json::{Value, json};

use super::*;
use crate::json::lines;
use crate::testing::{Outcome, read};

fn step(event: Value) -> Value {
    json!({"kind": "SessionA2uxEvent", "timestampMs": 5, "event": {"agentEvent": event}})
}

fn outcome(log: impl IntoIterator<Item = Value>) -> Outcome {
    read(&PROFILE, &[("sessions/s/events.jsonl", lines(log))])
}

#[test]
fn a_step_is_shown_once_as_it_ended() {
    let kind = "TerminalBlockUpdatedEvent";
    let ended = step(json!({"kind": kind, "stepId": "1", "status": "FAILED", "output": "No"}));
    let started = step(json!({"kind": kind, "stepId": "1", "status": "IN_PROGRESS", "command": "make"}));
    let chat = &outcome([started, ended.clone(), ended]).conversations[0];
    assert_eq!([Role::Assistant, Role::Tool].map(|it| chat.texts(it)), [["make"], ["No"]]);
    assert_eq!(chat.outline.failed_tool_calls, 1);
}

#[test]
fn a_result_that_is_revised_after_an_answer_is_another() {
    let result = |text| step(json!({"kind": "ResultBlockUpdatedEvent", "stepId": "1", "result": text}));
    let answer = json!({"kind": "UserResponseEvent", "prompt": "Shorter"});
    let chat =
        &outcome([result("Pl"), result("Plan"), answer, result("Plan"), result("Brief")]).conversations[0];
    assert_eq!(chat.texts(Role::Assistant), ["Plan", "Brief"]);
}

#[test]
fn a_repeated_count_is_one_response() {
    let tokens = json!({"model": "opus", "inputTokens": 10, "cacheInputTokens": 90, "outputTokens": 1});
    let counted = step(json!({"kind": "LlmResponseMetadataEvent", "modelUsage": [tokens]}));
    let mut later = counted.clone();
    later["timestampMs"] = 6.into();
    assert_eq!(outcome([counted.clone(), counted, later]).usage.total(), 202);
}

use annals_model::event::Role;
use annals_model::thread::Kind;
use serde_json::{Value, json};

use super::PROFILE;
use crate::kit::projects::sha256;
use crate::testing::{self, Conversation, Outcome};
use crate::{Client, Skip};

const CHAT: &str = "tmp/shop/chats/session-1-s1.jsonl";

fn lines(session: &str, records: &[Value]) -> String {
    let header = json!({"sessionId": session, "projectHash": sha256("/shop")});
    std::iter::once(&header).chain(records).map(|record| format!("{record}\n")).collect()
}

fn user(id: &str, text: &str) -> Value {
    json!({"id": id, "type": "user", "content": [{"text": text}]})
}

/// A reply as compression writes it, with no model and no tokens.
fn kept(id: &str, text: &str) -> Value {
    json!({"id": id, "type": "gemini", "content": [{"text": text}]})
}

fn reply(id: &str, text: &str) -> Value {
    let tokens = json!({"input": 10, "cached": 4, "output": 2, "thoughts": 1});
    json!({"id": id, "type": "gemini", "content": text, "model": "pro", "tokens": tokens})
}

fn calling(id: &str, calls: Value) -> Value {
    let mut reply = reply(id, "");
    reply["toolCalls"] = calls;
    reply
}

fn answer(id: &str, output: &str) -> Value {
    json!({"functionResponse": {"id": id, "name": "run_shell_command", "response": {"output": output}}})
}

fn read(records: &[Value]) -> Outcome {
    testing::read(&PROFILE, &[(CHAT, lines("s1", records))])
}

fn chat(records: &[Value]) -> Conversation {
    read(records).conversations.remove(0)
}

fn two_turns() -> Vec<Value> {
    vec![user("u1", "One"), reply("r1", "1."), user("u2", "Two"), reply("r2", "2.")]
}

fn compressed() -> Vec<Value> {
    let summary = user("s", "<state_snapshot>So far</state_snapshot>");
    vec![
        summary,
        kept("k", "Got it. Thanks for the additional context!"),
        user("u2b", "Two"),
        kept("r2b", "2."),
    ]
}

#[test]
fn a_repeated_id_replaces_its_message_and_results_show_once() {
    let result = answer("c", "Output: no\nExit Code: 1\nProcess Group PGID: 7");
    let outcome = read(&[
        reply("r", ""),
        calling("r", json!([{"id": "c", "name": "run_shell_command", "status": "scheduled"}])),
        calling(
            "r",
            json!([{"id": "c", "name": "run_shell_command", "status": "success", "result": [result]}]),
        ),
        json!({"id": "u", "type": "user", "content": [result]}),
    ]);
    let outline = &outcome.conversations[0].outline;
    assert_eq!((outline.messages, outline.tool_calls, outline.failed_tool_calls), (2, 1, 1));
    assert_eq!((outcome.usage.input, outcome.usage.cache_read, outcome.usage.output), (6, 4, 3));
}

#[test]
fn a_call_keeps_only_its_own_result() {
    let both = json!([answer("a", "A"), answer("b", "B")]);
    let calls =
        json!([{"id": "a", "result": both}, {"id": "b", "result": both}, {"id": "c", "status": "cancelled"}]);
    let chat = chat(&[calling("r", calls)]);
    assert_eq!(chat.texts(Role::Tool), ["A", "B", ""]);
    assert_eq!(chat.outline.failed_tool_calls, 1);
}

#[test]
fn a_rewind_abandons_turns_but_not_their_tokens() {
    let outcome = read(&[two_turns(), vec![json!({"$rewindTo": "u2"}), user("u3", "Three")]].concat());
    assert_eq!(outcome.conversations[0].texts(Role::User), ["One", "Three"]);
    assert_eq!((outcome.conversations[0].abandoned.len(), outcome.usage.output), (2, 6));
    assert!(chat(&[two_turns(), vec![json!({"$rewindTo": "unknown"})]].concat()).messages.is_empty());
}

#[test]
fn compression_keeps_the_originals_and_a_rewind_reaches_them_through_a_copy() {
    let patch = json!({"$patch": {"removeIds": ["u1", "r1", "u2", "r2"]}});
    let mut records = [two_turns(), compressed(), vec![patch]].concat();
    let whole = chat(&records);
    assert_eq!([whole.texts(Role::User), whole.texts(Role::Assistant)], [["One", "Two"], ["1.", "2."]]);
    assert_eq!(whole.texts(Role::Context), ["<state_snapshot>So far</state_snapshot>"]);
    records.push(json!({"$rewindTo": "u2b"}));
    assert_eq!(chat(&records).texts(Role::User), ["One"]);
}

#[test]
fn a_history_that_is_written_again_without_a_summary_shows_once() {
    let again = vec![user("a", "One"), kept("b", "1."), json!({"$patch": {"removeIds": ["u1", "r1"]}})];
    assert_eq!(chat(&[&two_turns()[..2], &again].concat()).messages.len(), 2);
}

#[test]
fn a_new_list_abandons_what_it_leaves_out_unless_it_holds_a_summary() {
    let prompts = |list: Vec<Value>| {
        chat(&[two_turns(), vec![json!({"$set": {"messages": list}})]].concat()).texts(Role::User)
    };
    assert_eq!(prompts(vec![user("u1", "One"), reply("r1", "1."), user("u3", "Three")]), ["One", "Three"]);
    assert_eq!(prompts(compressed()), ["One", "Two"]);
}

#[test]
fn only_typed_text_is_a_prompt() {
    let chat = chat(&[
        user("a", "<session_context>\n- **Workspace Directories:**\n  - /shop\n</session_context>"),
        json!({"id": "b", "type": "user", "content": [{"text": "Review the cart"}], "displayContent": [{"text": "/review"}]}),
        user("c", "<hook_context>Friday</hook_context>"),
        user("d", "System: Please continue."),
        json!({"id": "e", "type": "warning", "content": "Slow."}),
    ]);
    assert_eq!(chat.texts(Role::User), ["/review"]);
    assert_eq!((chat.texts(Role::Context).len(), chat.project.as_deref()), (5, Some("/shop")));
}

#[test]
fn an_upgraded_session_is_one_conversation_in_the_project_that_has_its_hash() {
    let old =
        json!({"sessionId": "s1", "projectHash": sha256("/shop"), "messages": two_turns()[..2]}).to_string();
    let hashed = format!("tmp/{}/chats/session-1-s1.json", sha256("/shop"));
    let registry = json!({"projects": {"/other": "other", "/shop": "shop"}}).to_string();
    let files = [(&*hashed, old), (CHAT, lines("s1", &two_turns())), ("projects.json", registry)];
    let outcome = testing::read(&PROFILE, &files);
    let [chat] = &outcome.conversations[..] else { panic!("{outcome:?}") };
    assert_eq!((chat.messages.len(), chat.project.as_deref(), outcome.usage.output), (4, Some("/shop"), 6));
    assert_eq!(testing::read(&PROFILE, &files[..1]).conversations[0].project, None);
}

#[test]
fn a_subagent_has_its_folder_as_parent_and_its_saved_output() {
    let cut = "Output too large. Showing a part. For full output see: /g/tool-outputs/session-a1/sh.txt\n...";
    let calls = json!([{"id": "c", "result": [answer("c", cut)]}]);
    let files = [
        ("tmp/shop/chats/s1/a1.jsonl", lines("a1", &[user("u", "Count"), calling("r", calls)])),
        ("tmp/shop/tool-outputs/session-a1/sh.txt", "All of it".to_owned()),
        ("tmp/shop/.project_root", "/shop".to_owned()),
    ];
    let agent = testing::read(&PROFILE, &files).conversations.remove(0);
    assert_eq!(
        (agent.kind, agent.parent.as_deref(), agent.project.as_deref()),
        (Kind::Subagent, Some("s1"), Some("/shop"))
    );
    assert!(agent.texts(Role::Tool)[0].ends_with("All of it"));
}

#[test]
fn a_relative_path_is_completed_from_the_tools_report() {
    let report = answer("c", "Successfully overwrote file: /shop/docs/a.md.");
    let calls =
        json!([{"id": "c", "name": "write_file", "args": {"file_path": "docs/a.md"}, "result": [report]}]);
    assert_eq!(chat(&[calling("r", calls)]).outline.files, ["/shop/docs/a.md"]);
}

#[test]
fn a_reload_is_no_rewind() {
    let context = user("c", "<session_context>Empty</session_context>");
    let list = |messages: &[Value]| json!({"$set": {"messages": messages}});
    for opening in [json!({"sessionId": "s1"}), json!({"$set": {"sessionId": "s1"}})] {
        for again in [vec![context.clone()], vec![user("a", "One"), kept("b", "1.")]] {
            let chat =
                chat(&[two_turns(), vec![opening.clone(), list(&again), user("u3", "Three")]].concat());
            assert_eq!(chat.texts(Role::User), ["One", "Two", "Three"]);
            assert_eq!(chat.abandoned, []);
        }
    }
}

#[test]
fn the_buckets_add_up_to_the_total() {
    for (total, input, output) in [(120, 67, 13), (113, 60, 13), (110, 60, 10)] {
        let tokens =
            json!({"input": 100, "cached": 40, "output": 10, "thoughts": 3, "tool": 7, "total": total});
        let usage = read(&[json!({"id": "r", "type": "gemini", "content": "Hi.", "tokens": tokens})]).usage;
        assert_eq!((usage.input, usage.output, usage.total()), (input, output, total));
    }
}

#[test]
fn editor_context_is_no_prompt_and_words_after_a_hooks_are() {
    let chat = chat(&[
        user("a", "Here is the user's editor context as a JSON object. This is for your information only."),
        user("b", "<hook_context>Friday</hook_context>\n\nShip it"),
    ]);
    assert_eq!(chat.texts(Role::User), ["Ship it"]);
}

#[test]
fn what_is_unknown_among_the_chats_is_reported_as_such() {
    assert!(PROFILE.classify("tmp/shop/chats/1f2e.jsonl").is_ok());
    assert_eq!(PROFILE.classify("tmp/shop/chats/session-1.yaml").err(), Some(Skip::UNKNOWN));
    assert_eq!(PROFILE.enter("tmp/shop/chats/s1/deeper"), Err(Skip::UNKNOWN));
}

use serde_json::json;

use super::*;
use crate::json::lines;
use crate::testing::read;

fn said(session: &str, role: &str, id: &str, parent: Option<&str>) -> Value {
    json!({"type": "message", "role": role, "id": id, "parentId": parent, "sessionId": session,
        "content": [{"type": "input_text", "text": id}]})
}

#[test]
fn a_response_counts_once_with_the_cache_of_any_spelling_also_in_a_fork() {
    let mut reply = said("a", "assistant", "2", Some("1"));
    reply["message"] = json!({"usage": {"input_tokens": 100, "output_tokens": 5, "total_tokens": 105}});
    reply["providerData"] =
        json!({"messageId": "m", "usage": {"inputTokensDetails": [{"cached_tokens": 60}]}});
    let original = [said("a", "user", "1", None), reply];
    let fork = original
        .iter()
        .cloned()
        .chain([said("b", "user", "3", Some("2")), said("a", "user", "4", Some("3"))]);
    let outcome = read(
        &PROFILE,
        &[("projects/p/a.jsonl", lines(original.clone())), ("projects/p/b.jsonl", lines(fork))],
    );
    assert_eq!((outcome.usage.input, outcome.usage.total()), (40, 105));
    assert_eq!(outcome.conversations[1].texts(Role::User), ["1", "3", "4"]);
}

#[test]
fn only_an_earlier_parent_rewinds_and_only_typed_words_are_prompts() {
    let mut summary = said("a", "user", "5", Some("4"));
    summary["providerData"] = json!({"isCompactInternal": true});
    let mut wrapped = said("a", "user", "6", None);
    wrapped["content"] = "<system-reminder a=\"b\">c</system-reminder>\n<user_query>Go</user_query>".into();
    let log = [("1", None), ("2", None), ("3", Some("2")), ("4", Some("2"))]
        .map(|it| said("a", "user", it.0, it.1));
    let outcome = read(&PROFILE, &[("projects/p/a.jsonl", lines(log.into_iter().chain([summary, wrapped])))]);
    assert_eq!(outcome.conversations[0].texts(Role::User), ["1", "2", "4", "Go"]);
}

#[test]
fn a_subagents_subagent_finds_its_parent() {
    let task = |session| lines([said(session, "user", "1", None)]);
    let files = [
        ("projects/p/a/subagents/agent-1.jsonl", task("b")),
        ("projects/p/b/subagents/agent-2.jsonl", task("c")),
    ];
    let found =
        Vec::from_iter(read(&PROFILE, &files).conversations.into_iter().map(|it| (it.native_id, it.parent)));
    assert_eq!(found, [("b".into(), Some("a".into())), ("c".into(), Some("b".into()))]);
}

#[test]
fn the_editors_chat_follows_its_index() {
    let said = |role, text| {
        let body = json!({"content": [{"type": "text", "text": text}]}).to_string();
        json!({"role": role, "message": body, "extra": r#"{"requestId": "r", "modelId": "m"}"#})
    };
    let usage = json!({"inputTokens": 100, "cacheTokens": 40, "outputTokens": 20});
    let files = [
        (
            "index.json",
            json!({"messages": [{"id": "c"}, {"id": "b"}], "requests": [{"id": "r", "usage": usage}]}),
        ),
        ("messages/a.json", said("assistant", "Undone")),
        ("messages/b.json", said("assistant", "Done")),
        (
            "messages/c.json",
            said("user", "<user_info>\nWorkspace Folder: /shop\n</user_info>\n<user_query>Go</user_query>"),
        ),
    ]
    .map(|(name, it)| (format!("ann/CodeBuddyIDE/ann/history/0a/chat/{name}"), it.to_string()));
    let outcome = read(&PROFILE, &Vec::from_iter(files.iter().map(|(path, text)| (&**path, text))));
    let chat = &outcome.conversations[0];
    assert_eq!([chat.texts(Role::User), chat.texts(Role::Assistant)], [["Go"], ["Done"]]);
    assert_eq!((chat.project.as_deref(), chat.abandoned.len()), (Some("/shop"), 1));
    assert_eq!((outcome.usage.input, outcome.usage.total()), (60, 120));
}

#[test]
fn images_are_shown_from_blobs_and_from_the_editors_assets() {
    let mut prompt = said("a", "user", "1", None);
    prompt["content"] = json!([{"type": "image_blob_ref", "blob_path": "/home/.codebuddy/blobs/0a/0a1.png"}]);
    let body = json!({"content": [{"type": "image", "image": "codebuddy-asset://assets/shot.png"}]});
    let message = json!({"role": "user", "message": body.to_string()});
    let files = [
        ("projects/p/a.jsonl", lines([prompt])),
        ("blobs/0a/0a1.png", "abc".to_owned()),
        ("ann/IDE/history/0a/chat/messages/m.json", message.to_string()),
        ("ann/IDE/history/0a/chat/assets/shot.png", "abc".to_owned()),
    ];
    let shown = vec![(Role::User, vec![Block::Image(Image::embedded("image/png", "YWJj"))])];
    let found = Vec::from_iter(read(&PROFILE, &files).conversations.into_iter().map(|it| it.messages));
    assert_eq!(found, [shown.clone(), shown]);
}

#[test]
fn a_result_that_was_cut_has_its_saved_output_also_in_a_fork_and_a_subagent() {
    let cut = |session: &str, folder: &str| {
        let text = format!(
            "<persisted-output>\nOutput too large (60KB). Full output saved to: /my home/projects/p/{folder}/tool-results/c.txt\n"
        );
        lines([json!({"type": "function_call_result", "id": "1", "callId": "c", "sessionId": session,
            "output": {"type": "text", "text": text}})])
    };
    let files = [
        ("projects/p/a.jsonl", cut("a", "a")),
        ("projects/p/a/tool-results/c.txt", "Own".to_owned()),
        ("projects/p/b.jsonl", cut("a", "a")),
        ("projects/p/a/subagents/agent-1.jsonl", cut("c", "a/subagents/agent-1")),
        ("projects/p/a/subagents/agent-1/tool-results/c.txt", "Scout's".to_owned()),
        ("projects/p/gone/tool-results/c.txt", "Nobody's".to_owned()),
    ];
    let results =
        Vec::from_iter(read(&PROFILE, &files).conversations.iter().map(|it| it.texts(Role::Tool).concat()));
    assert_eq!(Vec::from_iter(results.iter().filter_map(|it| it.lines().last())), ["Own", "Own", "Scout's"]);
}

#[test]
fn the_total_of_a_prompt_that_two_models_answered_has_none() {
    let reply = |model: &str| {
        let extra = json!({"requestId": "r", "modelId": model}).to_string();
        json!({"role": "assistant", "message": "Done", "extra": extra}).to_string()
    };
    let sums = |last| {
        let index = json!({"requests": [{"id": "r", "usage": {"outputTokens": 9}}]});
        let files = [
            ("a/b/history/w/s/index.json", index.to_string()),
            ("a/b/history/w/s/messages/1.json", reply("small")),
            ("a/b/history/w/s/messages/2.json", reply(last)),
        ];
        read(&PROFILE, &files).models_of_sums
    };
    assert_eq!(["small", "large"].map(sums), [["small"], [""]]);
}

#[test]
fn a_subagent_is_tied_to_the_call_whose_result_names_its_file() {
    let result = |call: &str, text: &str, outcome: Value| {
        json!({"type": "function_call_result", "id": call, "sessionId": "a", "name": "Agent", "callId": call,
            "output": {"type": "text", "text": text}, "providerData": {"toolResult": outcome}})
    };
    let parent = [
        result("waited", "Done", json!({"subAgent": {"sessionId": "agent-1"}})),
        result("detached", "Started\n[Agent ID: agent-2]", json!({})),
    ];
    let files = [
        ("projects/p/a.jsonl", lines(parent)),
        ("projects/p/a/subagents/agent-1.jsonl", lines([said("b", "user", "1", None)])),
        ("projects/p/a/subagents/agent-2.jsonl", lines([said("c", "user", "1", None)])),
    ];
    let calls = Vec::from_iter(read(&PROFILE, &files).conversations.iter().map(|it| it.started_by));
    assert_eq!(calls, [None, Some(Key::of("waited")), Some(Key::of("detached"))]);
}

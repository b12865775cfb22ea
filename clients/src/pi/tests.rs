use annals_model::event::Role;
use annals_model::thread::Kind;
use serde_json::{Value, json};

use super::PROFILE;
use crate::testing::{self, Conversation};
use crate::{Client, Skip};

const FILE: &str = "sessions/--shop--/2030-01-01T10-00-00-000Z_s1.jsonl";
const OTHER_FILE: &str = "sessions/--shop--/2030-01-01T11-00-00-000Z_s2.jsonl";

fn lines(session: &str, entries: &[Value]) -> String {
    let header = json!({"type": "session", "id": session, "cwd": "/shop"});
    std::iter::once(&header).chain(entries).map(|entry| format!("{entry}\n")).collect()
}

/// An entry of format 1, which has no ids.
fn message(message: Value) -> Value {
    json!({"type": "message", "timestamp": "2030-01-01T10:00:00Z", "message": message})
}

fn linked(id: &str, parent: Option<&str>, mut entry: Value) -> Value {
    (entry["id"], entry["parentId"]) = (json!(id), json!(parent));
    entry
}

fn user(text: &str) -> Value {
    message(json!({"role": "user", "content": text}))
}

fn reply(content: Value) -> Value {
    let usage = json!({"input": 5, "output": 2, "cacheWrite": 1});
    message(
        json!({"role": "assistant", "content": content, "model": "big", "responseModel": "big-01", "usage": usage}),
    )
}

fn chat(entries: &[Value]) -> Conversation {
    testing::read(&PROFILE, &[(FILE, lines("s1", entries))]).conversations.remove(0)
}

#[test]
fn the_branch_runs_up_from_the_last_entry_of_any_type() {
    let chat = chat(&[
        linked("a", None, user("Another root")),
        linked("b", None, user("One")),
        linked("c", Some("b"), user("Two")),
        linked("d", Some("b"), json!({"type": "session_info", "name": "Notes"})),
    ]);
    assert_eq!((chat.texts(Role::User), chat.abandoned.len()), (vec!["One".to_owned()], 2));
    assert_eq!(chat.title.as_deref(), Some("Notes"));
}

#[test]
fn a_lost_entry_or_a_cycle_hides_no_turn() {
    let prompts = |parent| {
        let entries = [
            linked("a", None, user("One")),
            linked("b", Some(parent), user("Two")),
            linked("c", Some("b"), user("Three")),
        ];
        chat(&entries).texts(Role::User)
    };
    assert_eq!(prompts("lost"), ["One", "Two", "Three"]);
    assert_eq!(prompts("c"), ["One", "Two", "Three"]);
}

#[test]
fn a_response_counts_once_across_forks_and_migration() {
    let spent =
        |id, kind| linked(id, Some("a"), json!({"type": kind, "summary": "So far", "usage": {"output": 10}}));
    let migrated = [linked("a", None, reply(json!("Hi."))), spent("b", "compaction"), spent("c", "usage")];
    let files = [(FILE, lines("s1", &[reply(json!("Hi."))])), (OTHER_FILE, lines("s2", &migrated))];
    let outcome = testing::read(&PROFILE, &files);
    assert_eq!((outcome.usage.input, outcome.usage.cache_write, outcome.usage.output), (5, 1, 22));
    let outline = &outcome.conversations[0].outline;
    assert_eq!([&outline.recorded_models[..], &outline.response_models[..]], [["big"], ["big-01"]]);
}

#[test]
fn edits_count_when_they_succeed_and_paths_are_taken_against_the_project() {
    let call =
        |id, name, arguments| json!({"type": "toolCall", "id": id, "name": name, "arguments": arguments});
    let result = |id, name, failed, details| {
        message(
            json!({"role": "toolResult", "toolCallId": id, "toolName": name, "isError": failed, "details": details}),
        )
    };
    let outline = chat(&[
        reply(json!([
            call("a", "edit", json!({"path": "a.py", "edits": [{"oldText": "x", "newText": "y"}]})),
            call("b", "edit", json!({"path": "@b.py", "oldText": "x", "newText": "y"})),
            call("c", "write", json!({"path": "c.py", "content": "z"})),
        ])),
        result("a", "edit", false, json!({"patch": "--- a.py\n+++ a.py\n@@ -1 +1,2 @@\n-x\n+y\n+z\n"})),
        result("b", "edit", false, json!("odd")),
        result("c", "write", true, json!({})),
    ])
    .outline;
    assert_eq!(outline.files, ["/shop/a.py", "/shop/b.py"]);
    assert_eq!((outline.lines_added, outline.lines_removed, outline.failed_tool_calls), (3, 2, 1));
}

#[test]
fn what_the_person_ran_and_extensions_injected_is_context() {
    let chat = chat(&[
        message(json!({"role": "system", "content": "", "sections": {"rules": "Be brief.", "tools": null}})),
        message(json!({"role": "bashExecution", "command": "ls", "output": "a.py", "exitCode": 0})),
        message(json!({"role": "hookMessage", "content": "From a hook"})),
        json!({"type": "custom_message", "content": [{"type": "text", "text": "From an extension"}]}),
    ]);
    assert_eq!(chat.texts(Role::Context), ["Be brief.", "$ ls\na.py", "From a hook", "From an extension"]);
    assert_eq!((chat.outline.prompts, chat.outline.tool_calls), (0, 0));
}

#[test]
fn a_moved_session_folder_yields_only_sessions() {
    assert!(PROFILE.classify("2030-01-01T10-00-00-000Z_s1.jsonl").is_ok());
    assert_eq!(PROFILE.classify("notes.jsonl").err(), Some(Skip::UNKNOWN));
    assert_eq!(PROFILE.classify("auth.json").err(), Some(Skip::SECRET));
}

#[test]
fn subagents_are_tied_to_their_parents_at_any_depth() {
    let child = FILE.replace(".jsonl", "/5f3a/run-0/session.jsonl");
    let grandchild = child.replace(".jsonl", "/77aa/run-1/session.jsonl");
    let files =
        [(FILE, "s1"), (&child, "s2"), (&grandchild, "s3")].map(|(path, id)| (path, lines(id, &[user(id)])));
    let found = testing::read(&PROFILE, &files).conversations;
    let found: Vec<_> = found.iter().map(|it| (&*it.native_id, it.kind, it.parent.as_deref())).collect();
    let middle = "s1/5f3a/run-0/session";
    assert_eq!(
        found,
        [("s1", Kind::Chat, None), ("s2", Kind::Subagent, Some("s1")), ("s3", Kind::Subagent, Some(middle))]
    );
    assert_eq!([middle, "s1"].map(|group| PROFILE.parent_group(&grandchild, group)), [Some("s1"), None]);
    assert_eq!(PROFILE.parent_group(FILE, &format!("file:{FILE}")), None);
    assert!(grandchild.match_indices('/').all(|(at, _)| PROFILE.enter(&grandchild[..at]).is_ok()));
    assert_eq!(PROFILE.project_folder(&grandchild), Some(&*PROFILE.folders_of("/shop")[0]));
}

#[test]
fn a_skill_is_context_and_the_words_after_it_are_the_prompt() {
    let chat = chat(&[user("<skill name=\"audit\" location=\"/s\">\nRead twice.\n</skill>\n\nThe refunds")]);
    assert_eq!(
        (chat.texts(Role::User), chat.texts(Role::Context).len()),
        (vec!["The refunds".to_owned()], 1)
    );
}

#[test]
fn a_result_that_was_written_first_follows_its_call() {
    let call =
        json!([{"type": "toolCall", "id": "a", "name": "write", "arguments": {"path": "a", "content": "z"}}]);
    let chat =
        chat(&[message(json!({"role": "toolResult", "toolCallId": "a"})), reply(call), user("Thanks")]);
    assert_eq!(
        Vec::from_iter(chat.messages.iter().map(|it| it.0)),
        [Role::Assistant, Role::Tool, Role::User]
    );
    assert_eq!(chat.outline.files, ["/shop/a"]);
}

#[test]
fn settings_under_a_new_root_rewind_nothing() {
    let chat = chat(&[linked("a", None, user("One")), linked("b", None, json!({"type": "model_change"}))]);
    assert_eq!(chat.texts(Role::User), ["One"]);
}

#[test]
fn a_session_in_a_folder_that_names_no_session_is_a_chat() {
    let files = [(FILE.replace("/2030", "/old/2030"), lines("s1", &[user("One")]))];
    assert_eq!(testing::read(&PROFILE, &[(&*files[0].0, &files[0].1)]).conversations[0].kind, Kind::Chat);
}

#[test]
fn neither_parallel_results_nor_a_reload_abandon_a_turn() {
    let call = |id| json!({"type": "toolCall", "id": id, "name": "read"});
    let result = |id| message(json!({"role": "toolResult", "toolCallId": id, "content": "ok"}));
    let chat = chat(&[
        linked("a", None, user("<file> is ignored")),
        linked("b", Some("a"), reply(json!([call("x"), call("y")]))),
        linked("c", Some("b"), result("x")),
        linked("d", Some("b"), result("y")),
        linked("e", None, message(json!({"role": "system", "content": "You are Pi"}))),
        linked("f", Some("e"), json!({"type": "session_info", "name": "<skill name=\"audit\" loc"})),
    ]);
    assert_eq!((chat.abandoned.len(), chat.texts(Role::Tool).len()), (0, 2));
    assert_eq!((chat.texts(Role::User), chat.title), (vec!["<file> is ignored".to_owned()], None));
}

#[test]
fn sessions_that_take_turns_in_one_file_are_told_apart_by_their_parents() {
    let first = lines("s1", &[linked("a", None, user("One"))]);
    let rest = [
        linked("x", None, user("Stray")),
        linked("b", Some("a"), user("Two")),
        linked("y", Some("x"), user("Too")),
    ];
    let found = testing::read(&PROFILE, &[(FILE, first + &lines("s2", &rest))]).conversations;
    assert_eq!(
        Vec::from_iter(found.iter().map(|it| it.texts(Role::User))),
        [["One", "Two"], ["Stray", "Too"]]
    );
}

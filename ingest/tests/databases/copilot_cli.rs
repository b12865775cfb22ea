use annals_clients::read::Parsed;
use annals_clients::{Client, client};
use annals_model::event::{Role, Usage};
use annals_model::thread::Kind;
use serde_json::{Value, json};

use crate::database::Database;
use crate::testing::{Outcome, read};

fn copilot_cli() -> &'static dyn Client {
    client("copilot-cli").unwrap()
}

fn event(kind: &str, data: Value) -> Value {
    json!({"type": kind, "data": data})
}

fn by(agent: &str, mut event: Value) -> Value {
    event["agentId"] = agent.into();
    event
}

fn outcome(events: Vec<Value>) -> Outcome {
    let line = |(id, mut event): (usize, Value)| {
        event["id"] = id.to_string().into();
        format!("{event}\n")
    };
    let lines: String = events.into_iter().enumerate().map(line).collect();
    let workspace = "cwd: /shop\nname: 'Cart: the total'\nuser_named: false\n";
    read(
        copilot_cli(),
        &[("session-state/s/events.jsonl", &*lines), ("session-state/s/workspace.yaml", workspace)],
    )
}

fn reply(output: u64) -> Value {
    event("assistant.message", json!({"content": "Done.", "model": "large", "outputTokens": output}))
}

fn resume() -> Value {
    event("session.resume", json!({}))
}

fn shutdown(requests: u64, input: u64, output: u64, is_marked: bool) -> Value {
    let metrics =
        json!({"requests": {"count": requests}, "usage": {"inputTokens": input, "outputTokens": output}});
    let mut data = json!({"modelMetrics": {"large": metrics}});
    if is_marked {
        data["eventsFileSizeBytes"] = 1.into();
    }
    event("session.shutdown", data)
}

fn record(id: &str, input: u64, output: u64) -> Value {
    let usage = json!({"model": "large", "apiCallId": id, "inputTokens": input, "outputTokens": output});
    event("session.usage_record", json!({"usage": usage}))
}

fn tokens(events: Vec<Value>) -> (u64, u64) {
    let usage = outcome(events).usage;
    (usage.input, usage.output)
}

#[test]
fn results_show_failures_edits_and_images() {
    let call = |id: &str, name: &str, arguments: Value| json!({"toolCallId": id, "name": name, "arguments": arguments});
    let result = |id: &str, result: Value| {
        event("tool.execution_complete", json!({"toolCallId": id, "success": true, "result": result}))
    };
    let calls = [
        call("1", "bash", json!({})),
        call("2", "create", json!({"path": "new.py"})),
        call("3", "view", json!(7)),
    ];
    let chat = &outcome(vec![
        event("user.message", json!({"content": "Fix it", "transformedContent": "<now/> Fix it"})),
        event("user.message", json!({"content": "A skill's text", "source": "skill-review"})),
        event("assistant.message", json!({"content": "", "toolRequests": calls})),
        event("tool.execution_start", calls[0].clone()),
        result("1", json!({"content": "wrong total\n<exited with exit code 2>"})),
        result("2", json!({"content": "Created"})),
        event("session.binary_asset", json!({"assetId": "a", "mimeType": "image/png", "data": "AAAA"})),
        result("3", json!({"binaryResultsForLlm": [{"assetId": "a", "mimeType": "image/png"}]})),
    ])
    .conversations[0];
    assert_eq!(
        (chat.texts(Role::User), chat.title.as_deref()),
        (vec!["Fix it".into()], Some("Cart: the total"))
    );
    assert_eq!((chat.outline.tool_calls, chat.outline.failed_tool_calls, chat.outline.images), (3, 1, 1));
    assert_eq!(chat.outline.files, ["/shop/new.py"]);
}

#[test]
fn subagents_are_parted_from_their_callers() {
    let task =
        |id: &str| event("assistant.message", json!({"toolRequests": [{"toolCallId": id, "name": "task"}]}));
    let Outcome { conversations, .. } = outcome(vec![
        task("c1"),
        by("reader", event("subagent.started", json!({"toolCallId": "c1"}))),
        by("reader", event("user.message", json!({"content": "Read it", "source": "agent-s"}))),
        by("reader", task("c2")),
        event("subagent.started", json!({"toolCallId": "c2"})),
        event("assistant.message", json!({"content": "Nested", "parentToolCallId": "c2"})),
        event("assistant.message", json!({"content": "Read", "parentToolCallId": "c1"})),
    ]);
    let [chat, reader, nested] = &conversations[..] else { panic!("{conversations:?}") };
    assert_eq!((chat.outline.messages, reader.outline.messages), (1, 3));
    assert_eq!(
        (reader.kind, &*reader.native_id, reader.parent.as_deref()),
        (Kind::Subagent, "reader", Some("s"))
    );
    assert_eq!(
        (reader.texts(Role::User), reader.project.as_deref()),
        (vec!["Read it".into()], Some("/shop"))
    );
    assert_eq!(nested.parent.as_deref(), Some("s/reader"));
}

#[test]
fn totals_cover_one_run_or_the_whole_session() {
    let second = |total| tokens(vec![reply(1), shutdown(1, 100, 1, false), resume(), reply(2), total]);
    assert_eq!(second(shutdown(1, 200, 2, false)), (300, 3));
    assert_eq!(second(shutdown(2, 300, 3, false)), (300, 3));
    assert_eq!(second(shutdown(2, 300, 3, true)), (300, 3));
}

#[test]
fn a_killed_run_keeps_only_its_output() {
    assert_eq!(tokens(vec![reply(1), resume(), reply(2), shutdown(1, 200, 2, false)]), (200, 3));
    assert_eq!(tokens(vec![reply(1), resume(), reply(2), shutdown(2, 300, 3, true)]), (300, 3));
}

#[test]
fn a_copy_from_before_the_exit_adds_nothing() {
    let lines = [reply(5), shutdown(1, 100, 7, false)].map(|event| format!("{event}\n"));
    let files = [("session-state/copy.jsonl", lines[0].clone()), ("session-state/s.jsonl", lines.concat())];
    assert_eq!(read(copilot_cli(), &files).usage, Usage { input: 100, output: 7, ..Usage::default() });
}

#[test]
fn records_replace_totals_and_a_compaction_adds_its_own() {
    let used = json!({"compactionTokensUsed": {"inputTokens": 50, "cacheReadTokens": 10, "outputTokens": 5}});
    let older_run = [reply(1), shutdown(1, 100, 1, true), resume()];
    let newer_run =
        [record("r", 200, 2), record("r", 200, 2), reply(2), event("session.compaction_complete", used)];
    let idle_run = [resume(), shutdown(2, 300, 3, true)];
    assert_eq!(tokens([&older_run[..], &newer_run, &idle_run].concat()), (340, 8));
}

#[test]
fn the_ledger_counts_each_row_once_even_after_it_is_deleted() {
    let mut store = Database::of(
        copilot_cli(),
        "session-store.db",
        "CREATE TABLE assistant_usage_events
             (id INTEGER PRIMARY KEY, session_id, model, input_tokens, cache_read_tokens, output_tokens, created_at);
         INSERT INTO assistant_usage_events VALUES (1, 's', 'large', 100, 40, 1, '2026-01-01 10:00:00')",
    );
    store.change("UPDATE assistant_usage_events SET output_tokens = 2");
    store.change("DELETE FROM assistant_usage_events");
    store.change(
        "INSERT INTO assistant_usage_events VALUES (1, 's', 'large', 10, 0, 5, '2026-01-02 10:00:00')",
    );
    let Outcome { ledgers, usage, .. } = read(copilot_cli(), &[("session-store.db", &store.journal)]);
    assert_eq!(ledgers[0].models["large"], Usage { input: 70, cache_read: 40, cache_write: 0, output: 7 });
    assert_eq!((ledgers[0].time.unwrap().to_string(), usage.total()), ("2026-01-02T10:00:00.000Z".into(), 0));
}

#[test]
fn injected_text_is_no_prompt_even_without_a_source() {
    let texts = [
        "<skill-context name=\"a\">\nRead\n</skill-context>",
        "<system_notification>Done</system_notification>\nFix it",
    ];
    let chat =
        &outcome(texts.map(|text| event("user.message", json!({"content": text}))).into()).conversations[0];
    assert_eq!((chat.texts(Role::User), chat.texts(Role::Context).len()), (vec!["Fix it".into()], 2));
}

#[test]
fn each_working_directory_is_reported() {
    let folder = json!({"cwd": "/acme"});
    for line in
        [event("session.context_changed", folder.clone()), event("hook.start", json!({"input": folder}))]
    {
        let mut parsed = Parsed::default();
        copilot_cli().parse("session-state/s/events.jsonl", &line.to_string(), &mut parsed).unwrap();
        assert_eq!(parsed.record.sessions().next().unwrap().project.as_deref(), Some("/acme"));
    }
}

#[test]
fn a_call_counts_once_whether_or_not_a_reply_asked_for_it() {
    let start = |id: &str| {
        let arguments = json!({"path": id, "file_text": "x"});
        event("tool.execution_start", json!({"toolCallId": id, "toolName": "create", "arguments": arguments}))
    };
    let end = |id: &str| event("tool.execution_complete", json!({"toolCallId": id, "success": true}));
    let request = json!({"toolCallId": "a", "name": "create", "arguments": {"path": "a", "file_text": "x"}});
    let asked = event("assistant.message", json!({"toolRequests": [request]}));
    let outline =
        outcome(vec![asked, start("a"), end("a"), start("b"), end("b")]).conversations.remove(0).outline;
    assert_eq!(outline.tool_calls, 2);
    assert_eq!(outline.files, ["/shop/a", "/shop/b"]);
}

#[test]
fn own_commands_notifications_and_autopilots_nudges_are_context() {
    let command = json!({"toolCallId": "a", "toolName": "local_shell", "arguments": {"command": "ls"}});
    let output = json!({"toolCallId": "a", "isUserRequested": true, "result": {"content": "cart.py"}});
    let events = vec![
        event("tool.user_requested", command.clone()),
        event("tool.execution_start", command),
        event("tool.execution_complete", output),
        event("system.notification", json!({"content": "The build ended"})),
        event("user.message", json!({"content": "Go on", "isAutopilotContinuation": true})),
    ];
    let chat = outcome(events).conversations.remove(0);
    assert_eq!(chat.texts(Role::Context), ["$ ls", "cart.py", "The build ended", "Go on"]);
    assert_eq!(chat.messages.len(), 4);
}

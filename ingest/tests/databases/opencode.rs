use annals_clients::read::Parsed;
use annals_clients::{Client, client};
use annals_model::content::Block;
use annals_model::event::{Role, Usage};
use annals_model::thread::Kind;
use serde_json::{Value, json};

use crate::database::Database;
use crate::testing::{Conversation, Outcome, read};

const TABLES: &str = "
    CREATE TABLE session (id PRIMARY KEY, parent_id, directory, title, version, revert, time_created);
    CREATE TABLE message (id PRIMARY KEY, session_id, time_created, data);
    CREATE TABLE part (id PRIMARY KEY, message_id, session_id, data);
    CREATE TABLE session_v2 (id PRIMARY KEY, directory, version, time_created);
    CREATE TABLE session_message (id PRIMARY KEY, session_id, type, seq, time_created, data);
    CREATE TABLE session_part (message_id, session_id, ordinal, data, PRIMARY KEY (message_id, ordinal));
    CREATE TABLE blob (hash PRIMARY KEY, mime, data);
    CREATE TABLE blob_ref (session_id, message_id, hash);
    CREATE TABLE credential (value); INSERT INTO credential VALUES ('SECRET');
    INSERT INTO session VALUES ('s', NULL, '/shop', 'Cart', '1.19.5', NULL, 1);";

fn opencode() -> &'static dyn Client {
    client("opencode").unwrap()
}

fn database(rows: &[String]) -> Database {
    Database::of(opencode(), "opencode.db", &[TABLES, &rows.concat()].concat())
}

fn outcome(database: &Database) -> Outcome {
    read(opencode(), &[("opencode.db", &database.journal)])
}

fn tokens(input: u64) -> Value {
    json!({"input": input, "output": 10, "reasoning": 4, "cache": {"read": 5, "write": 0}})
}

fn part(id: &str, message: &str, data: &Value) -> String {
    format!("INSERT OR REPLACE INTO part VALUES ('{id}', '{message}', 's', '{data}');")
}

fn text(text: &str) -> Value {
    json!({"type": "text", "text": text, "time": {"start": 1, "end": 2}})
}

/// A prompt `u<n>` and its answer `a<n>`, each with one part.
fn exchange(n: u64, prompt: &str, reply: &str) -> String {
    let answer = json!({"role": "assistant", "modelID": "large", "tokens": tokens(n * 100)});
    format!(
        r#"INSERT INTO message VALUES ('u{n}', 's', {n}0, '{{"role":"user"}}'), ('a{n}', 's', {n}1, '{answer}'); {} {}"#,
        part(&format!("p{n}u"), &format!("u{n}"), &json!({"type": "text", "text": prompt})),
        part(&format!("p{n}a"), &format!("a{n}"), &text(reply)),
    )
}

fn v2(id: &str, kind: &str, seq: u64, time: u64, data: &Value) -> String {
    format!("INSERT INTO session_message VALUES ('{id}', 's', '{kind}', {seq}, {time}, '{data}');")
}

fn abandoned(chat: &Conversation) -> Vec<Block> {
    chat.abandoned.iter().flat_map(|(_, blocks)| blocks.clone()).collect()
}

#[test]
fn parts_make_prompts_context_calls_and_results() {
    let tool =
        |tool: &str, state: Value| json!({"type": "tool", "tool": tool, "callID": tool, "state": state});
    let done =
        |input: Value, metadata: Value| json!({"status": "completed", "input": input, "metadata": metadata});
    let patch = json!({"patchText": "*** Begin Patch\n*** Add File: new.py\n+pass\n*** End Patch"});
    let database = database(&[
        exchange(1, "Fix it", "Looking."),
        part("q1", "u1", &json!({"type": "text", "synthetic": true, "text": "File content"})),
        part("q2", "u1", &json!({"type": "file", "mime": "image/png", "url": "data:image/png;base64,AAAA"})),
        part("q3", "a1", &tool("bash", done(json!({}), json!({"exit": 1})))),
        part("q4", "a1", &tool("invalid", done(json!({}), json!(7)))),
        part(
            "q5",
            "a1",
            &tool("edit", done(json!({"filePath": "cart.py"}), json!({"diff": "@@\n-a\n+b\n"}))),
        ),
        part(
            "q6",
            "a1",
            &tool("write", json!({"status": "error", "input": {"filePath": "no.py"}, "error": "Denied"})),
        ),
        part("q7", "a1", &tool("apply_patch", done(patch, json!({})))),
        part("q8", "a1", &json!({"type": "step-finish", "tokens": tokens(100)})),
    ]);
    let Outcome { conversations, usage, .. } = outcome(&database);
    let chat = &conversations[0];
    assert!(!database.journal.contains("SECRET"));
    assert_eq!(
        (chat.texts(Role::User), chat.texts(Role::Context)),
        (vec!["Fix it".into()], vec!["File content".into()])
    );
    assert_eq!((chat.outline.tool_calls, chat.outline.failed_tool_calls, chat.outline.images), (5, 3, 1));
    assert_eq!(chat.outline.files, ["/shop/cart.py", "/shop/new.py"]);
    assert_eq!(
        (chat.title.as_deref(), &chat.outline.recorded_models[..]),
        (Some("Cart"), &["large".to_owned()][..])
    );
    assert_eq!(usage, Usage { input: 100, cache_read: 5, cache_write: 0, output: 14 });
}

#[test]
fn undone_and_deleted_messages_are_abandoned_and_a_deleted_session_keeps_its_view() {
    let mut database = database(&[exchange(1, "First", "One"), exchange(2, "Second", "Two")]);
    database.change(r#"UPDATE session SET revert = '{"messageID":"u2"}'"#);
    assert_eq!(outcome(&database).conversations[0].texts(Role::User), ["First"]);
    let next_prompt = "UPDATE session SET revert = NULL; DELETE FROM message WHERE id LIKE '_2';
        DELETE FROM part WHERE id LIKE 'p2_';";
    for change in [
        [next_prompt, &exchange(3, "Third", "Three")].concat(),
        "DELETE FROM part; DELETE FROM message; DELETE FROM session".into(),
    ] {
        database.change(&change);
        let Outcome { conversations, usage, .. } = outcome(&database);
        assert_eq!(conversations[0].texts(Role::Assistant), ["One", "Three"]);
        assert_eq!(abandoned(&conversations[0]), [Block::text("Second"), Block::text("Two")]);
        assert_eq!(usage.input, 600);
    }
}

#[test]
fn rewritten_text_is_kept_but_not_each_prefix_of_a_stream() {
    let mut database = database(&[exchange(1, "Sum it", "")]);
    for prefix in ["It", "It is"] {
        database.change(&part("p1a", "a1", &json!({"type": "text", "text": prefix, "time": {"start": 1}})));
    }
    database.change(&part("p1a", "a1", &text("It is 5.")));
    database.change(&part("p1a", "a1", &text("It is 6, in fact.")));
    database.change("UPDATE message SET data = json_set(data, '$.tokens.output', 20) WHERE id = 'a1'");
    let Outcome { conversations, usage, .. } = outcome(&database);
    assert_eq!(conversations[0].texts(Role::Assistant), ["It is 6, in fact."]);
    assert_eq!(abandoned(&conversations[0]), [Block::text("It is 5.")]);
    assert_eq!((usage.input, usage.output), (100, 24));
}

#[test]
fn a_fork_repeats_no_tokens() {
    let fork = "INSERT INTO session VALUES ('t', NULL, '/shop', 'Cart (fork #1)', '1.19.5', NULL, 50);
        INSERT INTO message SELECT id || 't', 't', time_created, data FROM message;
        INSERT INTO part SELECT id || 't', message_id || 't', 't', data FROM part;
        UPDATE session SET version = '1.1.53' WHERE id = 's';";
    let Outcome { conversations, usage, .. } =
        outcome(&database(&[exchange(1, "First", "One"), fork.into()]));
    assert_eq!((conversations.len(), usage.input, usage.output), (2, 100, 10));
}

#[test]
fn a_session_in_three_layouts_is_read_from_the_newest() {
    let reply = |text: &str, input| json!({"model": {"id": "large"}, "tokens": tokens(input), "content": [{"type": "text", "text": text}]});
    let mut native = reply("Two", 200);
    native["time"] = json!({"streamed": 22});
    let database = database(&[
        exchange(1, "First", "One"),
        "UPDATE session SET version = '1.1.53'; INSERT INTO session_v2 VALUES ('s', '/shop', '1.1.53', 1);"
            .into(),
        v2("u1", "user", 0, 10, &json!({"text": "First [a.py]"})),
        v2("a1", "assistant", 1, 11, &reply("One", 100)),
        v2("z", "user", 9, 20, &json!({"text": "Second"})),
        v2("y", "assistant", 10, 20, &native),
        v2("x", "compaction", 11, 30, &json!({"summary": "So far", "tokens": {"input": 7}})),
    ]);
    let files = [
        ("opencode.db", &*database.journal),
        ("storage/message/s/u1.json", r#"{"role": "user", "time": {"created": 10}}"#),
        ("storage/part/u1/p1u.json", r#"{"sessionID": "s", "type": "text", "text": "First"}"#),
        ("storage/session/shop/s.json", r#"{"directory": "/shop", "version": "1.1.53"}"#),
    ];
    let Outcome { conversations, usage, .. } = read(opencode(), &files);
    let [chat] = &conversations[..] else { panic!("{conversations:?}") };
    assert_eq!(chat.texts(Role::User), ["First [a.py]", "Second"]);
    assert_eq!((chat.texts(Role::Context), abandoned(chat)), (vec!["So far".into()], vec![]));
    assert_eq!((usage.input, usage.output), (307, 10 + 14));
}

#[test]
fn version_2_content_may_lie_in_parts_and_blobs() {
    let database = database(&[
        v2("u", "user", 0, 10, &json!({"text": "Look", "files": [{"mime": "image/png", "uri": "media:h"}]})),
        v2("a", "assistant", 1, 11, &json!({"content": []})),
        r#"INSERT INTO blob VALUES ('h', 'image/png', x'89504e47'); INSERT INTO blob_ref VALUES ('s', 'u', 'h');
           INSERT INTO session_part VALUES ('a', 's', 10, '{"type":"text","text":"square"}'),
               ('a', 's', 9, '{"type":"text","text":"A red"}');"#
            .into(),
    ]);
    let chat = &outcome(&database).conversations[0];
    assert_eq!((chat.texts(Role::Assistant), chat.outline.images), (vec!["A red\nsquare".into()], 1));
}

#[test]
fn the_tree_holds_subagents_and_summaries() {
    let summary = r#"{"role": "assistant", "summary": true, "tokens": {"total": 9, "input": 5, "output": 4, "reasoning": 2}}"#;
    let files = [
        (
            "storage/session/shop/c.json",
            r#"{"parentID": "s", "title": "Child session - 2026-01-01", "version": "1.4.0"}"#,
        ),
        ("storage/message/c/m.json", summary),
        ("storage/part/m/p.json", r#"{"sessionID": "c", "type": "text", "text": "So far"}"#),
    ];
    let Outcome { conversations, usage, .. } = read(opencode(), &files);
    let child = &conversations[0];
    assert_eq!((child.kind, child.parent.as_deref(), &child.title), (Kind::Subagent, Some("s"), &None));
    assert_eq!((child.texts(Role::Context), usage.output), (vec!["So far".into()], 4));
}

#[test]
fn a_command_that_was_cut_gets_its_saved_output() {
    let text = "end\n\n[output truncated; full output saved to: /d/shell/p/sh_1.out]";
    let state = json!({"status": "completed", "input": {}, "content": [{"type": "text", "text": text}]});
    let call = json!({"type": "tool", "id": "c", "name": "shell", "state": state});
    let database = database(&[v2("a", "assistant", 1, 11, &json!({"content": [call]}))]);
    let files = [
        ("opencode.db", &*database.journal),
        ("shell/p/sh_1.out", "start, end"),
        ("shell/p/sh_2.out", "other"),
    ];
    let [chat] = &read(opencode(), &files).conversations[..] else { panic!("one conversation") };
    assert_eq!(chat.texts(Role::Tool), [format!("{text}\nstart, end")]);
}

#[test]
fn projects_and_moves_report_their_folders() {
    let folder = json!({"directory": "/acme"});
    let moved = json!({"type": "location-switched", "data": {"location": folder}});
    for (path, record, group) in [
        (
            "opencode.db",
            json!({"table": "project", "key": {"id": "p"}, "row": {"worktree": "/acme"}}),
            Some("project:p"),
        ),
        (
            "opencode.db",
            json!({"table": "session_message", "key": {"session_id": "s"}, "row": moved}),
            Some("s"),
        ),
        ("storage/project/p.json", json!({"worktree": "/acme"}), None),
        ("storage/message/s/m.json", json!({"role": "assistant", "path": {"cwd": "/acme"}}), None),
    ] {
        let mut parsed = Parsed::default();
        opencode().parse(path, &record.to_string(), &mut parsed).unwrap();
        let project = parsed.record.sessions().next().unwrap().project.as_deref();
        assert_eq!((parsed.group.as_deref(), project), (group, Some("/acme")));
    }
}

#[test]
fn tokens_add_up_to_the_total_whatever_the_input_includes() {
    let tokens = json!({"total": 114, "input": 100, "output": 10, "reasoning": 4, "cache": {"read": 60}});
    let database = database(&[v2("a", "assistant", 1, 11, &json!({"tokens": tokens}))]);
    assert_eq!(outcome(&database).usage, Usage { input: 40, cache_read: 60, cache_write: 0, output: 14 });
}

#[test]
fn a_plugins_reminders_are_no_prompts() {
    let signed = |text| format!("{text}\n<!-- OMO_INTERNAL_INITIATOR -->");
    let database = database(&[
        exchange(1, &signed("Find the carts"), "Looking."),
        exchange(2, &signed("<system-reminder>\nA task is done\n</system-reminder>"), "Good."),
        exchange(3, "[SYSTEM DIRECTIVE: OH-MY-OPENCODE - TODO CONTINUATION]\nGo on", "Done."),
    ]);
    let chat = &outcome(&database).conversations[0];
    assert_eq!(
        (chat.texts(Role::User), chat.texts(Role::Context).len()),
        (vec![signed("Find the carts")], 2)
    );
}

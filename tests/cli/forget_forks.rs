//! `forget` follows a fork that does not name its original.

use serde_json::{Value, json};

use crate::forget::{SECRET, assert_erased};
use crate::home::Home;

/// Writes session number `id`. Number 1 has the secret and 2 is its fork, and any other only began with the same words.
type Writer = fn(&Home, u64);

/// Each with the start of its sessions' ids.
const CLIENTS: [(&str, Writer); 5] =
    [("20260101_", goose), ("chat", continue_cli), ("ses_", opencode), ("chat", kimi), ("chat", vibe)];
const START: u64 = 1_767_225_600;

fn reply(id: u64) -> String {
    let word = if id <= 2 { SECRET } else { "wombat" };
    word.repeat(40)
}

/// When its first turn was written.
fn time(id: u64) -> u64 {
    START + 70 + if id <= 2 { 0 } else { 60 * id }
}

fn goose(home: &Home, id: u64) {
    let original = if id == 2 { 1 } else { id };
    goose_session(home, id, &format!("0{id}:00"), &format!("'msg_{original}'"), time(id));
}

/// Its `start` is a minute and a second, and its `prompt_id` is SQL.
fn goose_session(home: &Home, id: u64, start: &str, prompt_id: &str, time: u64) {
    let path = ".local/share/goose/sessions/sessions.db";
    if !home.path(path).exists() {
        home.write(path, "");
    }
    let [prompt, reply] = ["Go".to_owned(), reply(id)].map(|text| json!([{"type": "text", "text": text}]));
    let sql = format!(
        "CREATE TABLE IF NOT EXISTS sessions (id PRIMARY KEY, working_dir, created_at, parent_session_id);
         CREATE TABLE IF NOT EXISTS messages (id INTEGER PRIMARY KEY, message_id, session_id, role, content_json, created_timestamp);
         INSERT INTO sessions VALUES ('20260101_{id}', '/work/shop', '2026-01-01 00:{start}', NULL);
         INSERT INTO messages VALUES (NULL, {prompt_id}, '20260101_{id}', 'user', '{prompt}', {time}),
             (NULL, NULL, '20260101_{id}', 'assistant', '{reply}', {time});"
    );
    rusqlite::Connection::open(home.path(path)).unwrap().execute_batch(&sql).unwrap();
}

fn continue_cli(home: &Home, id: u64) {
    continue_session(home, id, "/work/shop", "Go", &reply(id));
}

fn continue_session(home: &Home, id: u64, project: &str, prompt: &str, reply: &str) {
    let tokens = json!({"prompt_tokens": 9, "completion_tokens": 3});
    let history = [("user", prompt), ("assistant", reply)]
        .map(|(role, text)| json!({"message": {"role": role, "content": text, "usage": tokens}}));
    let session = json!({"workspaceDirectory": project, "history": history});
    home.write(&format!(".continue/sessions/chat{id}.json"), session.to_string());
}

fn opencode(home: &Home, id: u64) {
    let (session, at) = (format!("ses_{id}"), time(id) * 1000);
    let tokens = json!({"input": 9, "output": 3});
    for (path, document) in [
        (format!("session/p/{session}"), json!({"id": session, "directory": "/work/shop"})),
        (
            format!("message/{session}/msg_{id}"),
            json!({"role": "assistant", "time": {"created": at, "completed": at}, "tokens": tokens}),
        ),
        (format!("part/msg_{id}/prt_{id}"), json!({"sessionID": session, "type": "text", "text": reply(id)})),
    ] {
        home.write(&format!(".local/share/opencode/storage/{path}.json"), document.to_string());
    }
}

fn kimi(home: &Home, id: u64) {
    let lines = [("TurnBegin", json!({"user_input": "Go"})), ("TextPart", json!({"text": reply(id)}))].map(
        |(kind, payload)| {
            json!({"timestamp": time(id), "message": {"type": kind, "payload": payload}}).to_string() + "\n"
        },
    );
    home.write(&format!(".kimi/sessions/folder/chat{id}/wire.jsonl"), lines.concat());
}

fn vibe(home: &Home, id: u64) {
    let folder = format!(".vibe/logs/session/session_{id}");
    let parent = (id == 2).then_some("chat1");
    let meta = json!({"session_id": format!("chat{id}"), "parent_session_id": parent, "stats": {"steps": 2}});
    let lines = [("user", "Go".to_owned()), ("assistant", reply(id))]
        .map(|(role, text)| json!({"role": role, "content": text}).to_string() + "\n");
    home.write(&format!("{folder}/meta.json"), meta.to_string());
    home.write(&format!("{folder}/messages.jsonl"), lines.concat());
}

fn home_with(write: Writer, ids: &[u64]) -> Home {
    let home = Home::new();
    ids.iter().for_each(|id| write(&home, *id));
    home.import();
    home
}

fn left(home: &Home) -> Vec<String> {
    native_ids(&home.conversations())
}

fn native_ids(conversations: &[Value]) -> Vec<String> {
    let mut ids = Vec::from_iter(conversations.iter().map(|it| it["native_id"].as_str().unwrap().to_owned()));
    ids.sort();
    ids
}

/// Forgets a session with its forks. Gives the sessions that went, and those that were named as relatives.
fn forget_with_forks(home: &Home, id: &str) -> [Vec<String>; 2] {
    let erasure = home.json(["forget", id, "--yes", "--with-forks"]);
    ["conversations", "relatives"].map(|list| native_ids(erasure[list].as_array().unwrap()))
}

#[test]
fn an_archived_fork_needs_a_decision() {
    for (start, write) in CLIENTS {
        let [original, fork, other] = [1, 2, 3].map(|id| format!("{start}{id}"));
        for (flag, kept) in [("--with-forks", vec![&*other]), ("--keep-forks", vec![&*fork, &*other])] {
            let home = home_with(write, &[1, 2, 3]);

            home.annals(["forget", &original, "--yes"]).exits(1).says("1 fork");
            home.json(["forget", &original, "--yes", flag]);
            home.import();

            assert_eq!(left(&home), kept);
            assert_eq!(home.archive_files_with(SECRET).is_empty(), flag == "--with-forks");
        }
    }
}

#[test]
fn a_later_fork_stays_out_if_forks_were_erased() {
    for (start, write) in CLIENTS {
        let home = home_with(write, &[1]);
        home.json(["forget", &format!("{start}1"), "--yes", "--with-forks"]);

        write(&home, 2);
        write(&home, 3);
        home.import();

        assert_eq!(left(&home), [format!("{start}3")]);
        assert_erased(&home);
    }
}

#[test]
fn forgetting_a_fork_of_goose_leaves_its_original() {
    let home = home_with(goose, &[1, 2]);

    home.annals(["forget", "20260101_2", "--yes", "--with-forks"])
        .success()
        .says("related conversations stay");
    home.import();

    assert_eq!(left(&home), ["20260101_1"]);
}

#[test]
fn a_fork_of_continue_is_known_by_a_long_reply_in_the_same_project() {
    let home = Home::new();
    for (id, project) in [(1, "/work/shop"), (2, "/work/shop"), (3, "/work/blog")] {
        continue_session(&home, id, project, "Go", &reply(1));
    }
    home.import();

    assert_eq!(forget_with_forks(&home, "chat1"), [vec!["chat1", "chat2"], vec!["chat3"]]);
}

#[test]
fn a_stock_reply_makes_no_fork_now_or_later() {
    let long = "I see no code. ".repeat(40);
    for (prompt, other, stock) in [("Review it", "Fix it", &*long), (&long, &long, "Noted.")] {
        let home = Home::new();
        continue_session(&home, 1, "/work/shop", prompt, stock);
        continue_session(&home, 2, "/work/shop", other, stock);
        home.import();

        assert_eq!(forget_with_forks(&home, "chat1"), [["chat1"], ["chat2"]]);
        continue_session(&home, 3, "/work/shop", other, stock);
        home.import();

        assert_eq!(left(&home), ["chat2", "chat3"]);
    }
}

#[test]
fn forks_of_one_original_are_named_and_stay() {
    for ids in [&[1, 2, 3][..], &[2, 3][..]] {
        let home = home_with(|home, id| goose_session(home, id, &format!("0{id}:00"), "'a'", time(1)), ids);

        let [erased, relatives] = forget_with_forks(&home, "20260101_2");

        assert_eq!(erased, ["20260101_2"]);
        assert_eq!(relatives.len(), ids.len() - 1);
    }
}

#[test]
fn within_one_second_only_the_prompts_id_tells_a_fork_of_goose() {
    let home = Home::new();
    for (id, prompt_id) in [(1, "'a'"), (2, "'a'"), (3, "'b'"), (4, "NULL")] {
        goose_session(&home, id, "01:10", prompt_id, time(1));
    }
    goose_session(&home, 5, "05:00", "'b'", time(1));
    home.import();

    let [erased, relatives] = forget_with_forks(&home, "20260101_1");
    home.import();

    assert_eq!(erased, ["20260101_1", "20260101_2"]);
    assert_eq!(relatives, ["20260101_3", "20260101_4", "20260101_5"]);
    assert_eq!(left(&home), relatives);
}

#[test]
fn equal_prompts_within_one_millisecond_make_no_fork_of_kimi() {
    let home = Home::new();
    for (id, time) in [(1, 1_767_225_670.500_1), (2, 1_767_225_670.500_2)] {
        let line =
            json!({"timestamp": time, "message": {"type": "TurnBegin", "payload": {"user_input": "Go"}}});
        home.write(&format!(".kimi/sessions/folder/chat{id}/wire.jsonl"), format!("{line}\n"));
    }
    home.import();

    assert_eq!(forget_with_forks(&home, "chat1")[0], ["chat1"]);
}

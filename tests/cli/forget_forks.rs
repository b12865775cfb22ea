//! `forget` follows a fork that does not name its original.

use serde_json::json;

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
    let path = ".local/share/goose/sessions/sessions.db";
    if !home.path(path).exists() {
        home.write(path, "");
    }
    let [prompt, reply] = ["Go".to_owned(), reply(id)].map(|text| json!([{"type": "text", "text": text}]));
    let time = time(id);
    let sql = format!(
        "CREATE TABLE IF NOT EXISTS sessions (id PRIMARY KEY, working_dir, created_at, parent_session_id);
         CREATE TABLE IF NOT EXISTS messages (id INTEGER PRIMARY KEY, session_id, role, content_json, created_timestamp);
         INSERT INTO sessions VALUES ('20260101_{id}', '/work/shop', '2026-01-01 00:0{id}:00', NULL);
         INSERT INTO messages VALUES (NULL, '20260101_{id}', 'user', '{prompt}', {time}),
             (NULL, '20260101_{id}', 'assistant', '{reply}', {time});"
    );
    rusqlite::Connection::open(home.path(path)).unwrap().execute_batch(&sql).unwrap();
}

fn continue_cli(home: &Home, id: u64) {
    let history = [("user", "Go".to_owned()), ("assistant", reply(id))]
        .map(|(role, text)| json!({"message": {"role": role, "content": text}}));
    let session = json!({"workspaceDirectory": "/work/shop", "history": history});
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
    let mut ids =
        Vec::from_iter(home.conversations().iter().map(|it| it["native_id"].as_str().unwrap().to_owned()));
    ids.sort();
    ids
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

//! Restoring puts files back, and harms none.

use std::fs;
use std::time::{Duration, SystemTime};

use crate::home::{Home, Run, claude_chat, claude_path, claude_turn};

const SPILL: &str = ".claude/projects/-work-shop/chat/tool-results/out.txt";
const AGENT: &str = ".claude/projects/-work-shop/chat/subagents/agent-a1.jsonl";

fn archived_and_deleted() -> Home {
    let home = Home::with_claude_chat(&["first"]);
    home.write(SPILL, "long output");
    home.write(
        AGENT,
        claude_turn("agent", 0, "task").replace(r#""sessionId":"agent""#, r#""sessionId":"chat""#),
    );
    home.write(&claude_path("other"), claude_chat("other", &["unrelated"]));
    fs::File::open(home.path(&claude_path("chat"))).unwrap().set_modified(SystemTime::UNIX_EPOCH).unwrap();
    home.import();
    home.remove(".claude");
    home
}

#[test]
fn a_conversation_comes_back_with_its_subagents_and_side_files_and_a_fresh_time() {
    let home = archived_and_deleted();
    home.annals(["restore", "chat"]).success().says("Restored 3 files");

    assert_eq!(fs::read_to_string(home.path(&claude_path("chat"))).unwrap(), claude_chat("chat", &["first"]));
    assert!(
        home.path(SPILL).exists() && home.path(AGENT).exists() && !home.path(&claude_path("other")).exists()
    );
    let age = fs::metadata(home.path(&claude_path("chat")))
        .unwrap()
        .modified()
        .unwrap()
        .elapsed()
        .unwrap_or_default();
    assert!(age < Duration::from_secs(3600));
    home.annals(["restore", "chat"]).success().says("3 already there");
    assert_eq!(home.import()["files_stored"], 0);
}

#[test]
fn files_go_to_where_the_client_now_keeps_them() {
    let home = archived_and_deleted();
    Run::of(home.command(["restore", "other"]).env("CLAUDE_CONFIG_DIR", home.path("moved"))).success();
    assert!(home.path("moved/projects/-work-shop/other.jsonl").exists());
}

#[test]
fn a_file_that_differs_is_never_overwritten() {
    let home = archived_and_deleted();
    home.write(&claude_path("chat"), "mine");
    home.annals(["restore", "chat"]).exits(1).says("a different file is there");
    assert_eq!(fs::read_to_string(home.path(&claude_path("chat"))).unwrap(), "mine");
    assert!(home.path(SPILL).exists());
}

#[cfg(unix)]
#[test]
fn a_link_does_not_lead_out_of_the_target() {
    let home = archived_and_deleted();
    ["target", "elsewhere"].iter().for_each(|name| fs::create_dir(home.scratch(name)).unwrap());
    std::os::unix::fs::symlink(home.scratch("elsewhere"), home.scratch("target/.claude")).unwrap();
    home.annals(["restore", "--all", "--to", "target"]).exits(1).says("leads out of the target");
    assert_eq!(fs::read_dir(home.scratch("elsewhere")).unwrap().count(), 0);
}

#[test]
fn a_missing_archive_is_not_taken_for_an_empty_one() {
    let home = Home::new();
    home.annals(["restore", "--all"]).exits(1).says("there is no archive");
    home.annals(["log"]).success().says("Nothing has been archived yet");
}

fn database(home: &Home, path: &str, sql: &str) -> rusqlite::Connection {
    home.write(path, "");
    let database = rusqlite::Connection::open(home.path(path)).unwrap();
    database.execute_batch(sql).unwrap();
    database
}

#[test]
fn a_session_resumes_without_its_rows_in_a_live_ledger() {
    const EVENTS: &str = ".copilot/session-state/chat/events.jsonl";
    let home = Home::new();
    home.write(EVENTS, "{\"type\":\"user.message\",\"id\":\"1\",\"data\":{\"content\":\"Hello.\"}}\n");
    let ledger = "CREATE TABLE assistant_usage_events (id INTEGER PRIMARY KEY, session_id, input_tokens);
        INSERT INTO assistant_usage_events VALUES (1, 'chat', 100)";
    database(&home, ".copilot/session-store.db", ledger);
    home.import();
    home.remove(".copilot");

    home.annals(["resume", "chat"]).success().says("Restored").says("copilot --resume=chat");
    assert!(home.path(EVENTS).exists() && !home.path(".copilot/session-store.db").exists());
    home.annals(["restore", "chat"]).success().says("Left as they are");
    home.annals(["restore", "--all"]).exits(1).says("live database");
}

#[test]
fn a_session_in_a_live_database_resumes_for_as_long_as_it_is_there() {
    let home = Home::new();
    let sessions = r#"CREATE TABLE session (id PRIMARY KEY);
        CREATE TABLE message (id PRIMARY KEY, session_id, data);
        CREATE TABLE part (id PRIMARY KEY, message_id, session_id, data);
        INSERT INTO session VALUES ('kept'), ('gone');
        INSERT INTO message SELECT 'm' || id, id, '{"role":"user"}' FROM session;
        INSERT INTO part SELECT 'p' || id, id, session_id, '{"type":"text","text":"Hello."}' FROM message"#;
    let live = database(&home, ".local/share/opencode/opencode.db", sessions);
    home.import();
    live.execute_batch("DELETE FROM message WHERE id = 'mgone'; DELETE FROM part WHERE id = 'pmgone'")
        .unwrap();

    home.annals(["resume", "kept"]).success().says("opencode --session kept");
    home.annals(["resume", "gone"]).exits(1).says("--in codex");
    home.annals(["restore", "kept", "gone"]).exits(1).says("live database");
    home.remove(".local/share/opencode");
    home.annals(["resume", "kept"]).exits(1).says("--in codex");
}

//! Records that lie outside their session's own file are shown, forgotten and excluded with that session.

use serde_json::{Value, json};

use crate::forget::{SECRET, assert_erased};
use crate::home::{Home, claude_chat, claude_path, claude_turn};

const IDS: [&str; 2] = ["01900000-0000-7000-8000-000000000001", "01900000-0000-7000-8000-000000000002"];
const PROJECTS: [&str; 2] = ["/work/shop", "/work/acme"];
const CLIENTS: [&str; 4] = ["pi", "gemini-cli", "copilot-cli", "codex"];

/// The first session's file.
fn path(client: &str) -> String {
    let id = IDS[0];
    match client {
        "pi" => format!(".pi/agent/sessions/--work-shop--/2026-01-05T10-00-00-000Z_{id}.jsonl"),
        "gemini-cli" => ".gemini/tmp/shop/chats/session-1.jsonl".to_owned(),
        "copilot-cli" => format!(".copilot/session-state/{id}/events.jsonl"),
        _ => format!(".codex/sessions/rollout-2026-01-05T10-00-00-{id}.jsonl"),
    }
}

/// The header and the prompt of one of the two sessions.
fn lines(client: &str, session: usize, text: &str) -> [String; 2] {
    let (id, cwd, own) = (IDS[session], PROJECTS[session], format!("prompt-{session}"));
    let item = json!({"type": "message", "role": "user", "content": [{"type": "input_text", "text": text}]});
    let records = match client {
        "pi" => [
            json!({"type": "session", "id": id, "cwd": cwd}),
            json!({"type": "message", "id": own, "message": {"role": "user", "content": text}}),
        ],
        "gemini-cli" => [
            json!({"sessionId": id, "directories": [cwd]}),
            json!({"id": own, "type": "user", "content": text}),
        ],
        "copilot-cli" => [
            json!({"type": "session.start", "data": {"sessionId": id, "context": {"cwd": cwd}}}),
            json!({"type": "user.message", "id": own, "data": {"content": text}}),
        ],
        _ => [
            json!({"type": "session_meta", "payload": {"id": id, "cwd": cwd}}),
            json!({"type": "response_item", "payload": item}),
        ],
    };
    records.map(|mut record| {
        record["timestamp"] = format!("2026-01-05T10:0{session}:00Z").into();
        format!("{record}\n")
    })
}

/// Writes both sessions to one file of each client, with an import after each line. One says the secret.
fn write(home: &Home, secret: usize) {
    CLIENTS.iter().for_each(|client| home.write(&path(client), ""));
    for (session, line) in [(0, 0), (0, 1), (1, 0), (1, 1)] {
        let text = if session == secret { SECRET } else { "harmless" };
        CLIENTS.iter().for_each(|client| home.append(&path(client), &lines(client, session, text)[line]));
        home.import();
    }
}

fn of_session(home: &Home, session: usize) -> Vec<Value> {
    home.conversations().into_iter().filter(|it| it["native_id"] == IDS[session]).collect()
}

#[track_caller]
fn assert_only(home: &Home, kept: usize) {
    assert_erased(home);
    assert_eq!((of_session(home, kept).len(), home.conversations().len()), (CLIENTS.len(), CLIENTS.len()));
    for it in of_session(home, kept) {
        assert_eq!(home.prompts(it["id"].as_str().unwrap()), ["harmless"], "{it}");
        assert_eq!(it["project"], PROJECTS[kept], "{it}");
    }
}

#[test]
fn either_of_two_sessions_in_one_file_is_forgotten_alone() {
    for gone in [0, 1] {
        let home = Home::new();
        write(&home, gone);
        for it in of_session(&home, gone) {
            let id = it["id"].as_str().unwrap();
            assert_eq!(home.prompts(id), [SECRET], "{it}");
            home.json(["forget", id, "--yes"]);
        }
        assert_only(&home, 1 - gone);

        // A torn line is the last session's.
        for client in CLIENTS.iter().filter(|_| gone == 1) {
            home.append(&path(client), format!("{{\"text\":\"{SECRET}"));
        }
        home.import();
        assert_only(&home, 1 - gone);
    }
}

#[test]
fn either_of_two_sessions_in_one_file_is_excluded_alone() {
    for (out, project) in PROJECTS.iter().enumerate() {
        let home = Home::new();
        home.write(".config/annals/config.toml", format!("imports.exclude = ['{project}']"));
        write(&home, out);
        assert_only(&home, 1 - out);
    }
}

#[test]
fn a_session_is_restored_with_the_other_file_that_holds_its_records() {
    let home = Home::new();
    write(&home, 1);
    home.write(&claude_path("chat"), claude_chat("chat", &["Fix it"]));
    home.write(&claude_path("host"), claude_chat("host", &["Other"]) + &claude_turn("chat", 1, "Strayed"));
    home.import();
    let paths = [CLIENTS.map(path).as_slice(), &["chat", "host"].map(claude_path)].concat();
    let contents = || Vec::from_iter(paths.iter().map(|it| std::fs::read_to_string(home.path(it)).unwrap()));
    let before = contents();
    paths.iter().for_each(|it| home.remove(it));

    assert_eq!(home.prompts("chat"), ["Fix it", "Strayed"]);
    home.json(["restore", "chat"]);
    for it in of_session(&home, 1) {
        home.json(["restore", it["id"].as_str().unwrap()]);
    }
    assert_eq!(contents(), before);
}

#[test]
fn a_summary_in_another_sessions_file_is_found_whenever_it_comes() {
    let home = Home::with_claude_chat(&["Fix it"]);
    home.import();
    let summary = json!({"type": "summary", "summary": "Wombat taxes", "leafUuid": "chat-1"});
    home.write(&claude_path("other"), format!("{summary}\n") + &claude_chat("other", &["Go on"]));
    home.import();

    let hits = home.json(["search", "wombat"])["hits"].take();
    let chat = home.conversations().into_iter().find(|it| it["native_id"] == "chat").unwrap();
    assert_eq!((hits.as_array().unwrap().len(), &hits[0]["conversation"]), (1, &chat["id"]));
}

/// A Cursor workspace in `/work/{name}` with a chat for each of `chats`, and a log of these `prompts`.
fn cursor_workspace(
    home: &Home,
    name: &str,
    chats: &[(&str, &str)],
    prompts: &[&str],
) -> rusqlite::Connection {
    let tab = |(id, text): &(&str, &str)| json!({"tabId": id, "bubbles": [{"type": "user", "text": text}]});
    let tabs = json!({"tabs": Vec::from_iter(chats.iter().map(tab))});
    let generations = json!([{"unixMs": 1_767_607_200_000_u64, "textDescription": prompts[0]}]);
    let prompts = Value::from_iter(prompts.iter().map(|text| json!({"text": format!("{text} ")})));
    let folder =
        format!(".config/Cursor/User/workspaceStorage/{}", &blake3::hash(name.as_bytes()).to_hex()[..8]);
    home.write(
        &format!("{folder}/workspace.json"),
        json!({"folder": format!("file:///work/{name}")}).to_string(),
    );
    let sql = format!(
        "CREATE TABLE ItemTable (key TEXT UNIQUE, value BLOB); INSERT INTO ItemTable VALUES
         ('workbench.panel.aichat.view.aichat.chatdata', '{tabs}'), ('aiService.prompts', '{prompts}'),
         ('aiService.generations', '{generations}');"
    );
    crate::restore::database(home, &format!("{folder}/state.vscdb"), &sql)
}

#[test]
fn what_no_cursor_chat_names_goes_with_any_chat_of_its_project() {
    let (home, reworded) = (Home::new(), format!("@cart.py {SECRET}"));
    let database = cursor_workspace(
        &home,
        "shop",
        &[(IDS[0], SECRET), (IDS[1], "harmless")],
        &[SECRET, &reworded, "harmless"],
    );
    cursor_workspace(&home, "notes", &[], &["wombat"]);
    home.write(".cursor/projects/work-shop/agent-tools/early.txt", SECRET);
    home.write(".cursor/projects/work-notes/agent-tools/early.txt", "numbat");
    home.import();

    home.json(["forget", IDS[0], "--yes"]);
    assert_erased(&home);
    assert!(["wombat", "numbat", "harmless "].iter().all(|it| !home.archive_files_with(it).is_empty()));

    // The chat went on, and was deleted before any import.
    let later = json!([{"text": format!("{SECRET} again")}]);
    let sql =
        format!("DELETE FROM ItemTable; INSERT INTO ItemTable VALUES ('aiService.prompts', '{later}');");
    database.execute_batch(&sql).unwrap();
    home.write(".cursor/projects/work-shop/assets/late.png", SECRET);
    home.write(".cursor/projects/work-notes/assets/late.png", "bandicoot");
    home.import();
    assert_erased(&home);
    assert!(!home.archive_files_with("bandicoot").is_empty());
    home.annals(["status"]).success().says("no session names it yet");
}

#[test]
fn cursors_logged_prompts_are_excluded_with_their_project() {
    for is_archived in [false, true] {
        let home = Home::new();
        cursor_workspace(&home, "shop", &[(IDS[0], SECRET)], &[SECRET, "wombat"]);
        if is_archived {
            home.import();
        }
        home.write(".config/annals/config.toml", "imports.exclude = ['/work/shop']");
        if is_archived {
            home.json(["forget", "--excluded", "--yes"]);
        }
        home.import();
        assert!([SECRET, "wombat", "/work/shop"].iter().all(|it| home.archive_files_with(it).is_empty()));
    }
}

#[test]
fn a_text_in_a_logged_prompt_of_cursors_can_be_redacted() {
    let (home, prompt) = (Home::new(), format!("Log in with {SECRET}, wombat."));
    cursor_workspace(&home, "shop", &[(IDS[0], &prompt)], &[&prompt]);
    home.import();

    crate::redact::redact(&home, SECRET);
    assert_erased(&home);

    home.json(["forget", IDS[0], "--yes"]);
    home.import();
    assert!(home.archive_files_with("wombat").is_empty());
}

#[test]
fn a_later_turn_that_opens_another_sessions_file_is_no_forks_copy() {
    let home = Home::with_claude_chat(&["Fix it"]);
    let snapshot = json!({"type": "file-history-snapshot"});
    let strayed = claude_turn("chat", 1, "Strayed");
    home.write(&claude_path("host"), format!("{snapshot}\n{strayed}") + &claude_chat("host", &["Other"]));
    home.import();
    assert_eq!(home.prompts("chat"), ["Fix it", "Strayed"]);
    assert_eq!(crate::home::prompts(&home.json(["show", "host", "--all-branches"])), ["Other"]);
}

#[test]
fn a_copilot_reply_that_was_written_before_its_prompt_follows_it() {
    let home = Home::new();
    let line = |id: &str, parent: &str, kind: &str| {
        format!("{}\n", json!({"type": kind, "id": id, "parentId": parent, "data": {"content": id}}))
    };
    let lines = [("reply", "prompt", "assistant.message"), ("prompt", "start", "user.message")];
    home.write(&path("copilot-cli"), lines.map(|(id, parent, kind)| line(id, parent, kind)).concat());
    home.import();
    let shown = home.json(["show", IDS[0]]);
    assert_eq!([0, 1].map(|at| &shown["messages"][at]["blocks"][0]["text"]), ["prompt", "reply"]);
}

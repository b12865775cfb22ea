//! `forget` reaches what lies of a session outside its own file, whenever that arrives.

use std::fs;

use serde_json::{Value, json};

use crate::forget::{PROMPT_LOG, SECRET, assert_erased, home_with_secret, logged};
use crate::home::{Home, claude_chat, claude_path, claude_turn};

#[test]
fn a_prompt_log_that_is_one_document_stays_valid_in_every_version() {
    let home = Home::new();
    let entry = |session: &str, text: &str| json!({"sessionId": session, "messageId": 0, "type": "user", "message": text, "timestamp": "2026-01-05T10:00:00Z"});
    let entries =
        [entry("kept", "first"), entry("leak", SECRET), entry("kept", "second"), entry("leak", SECRET)];
    for count in 1..=entries.len() {
        home.write(".qwen/tmp/abc/logs.json", serde_json::to_vec_pretty(&entries[..count]).unwrap());
        home.import();
    }

    home.json(["forget", "leak", "--yes"]);

    assert_erased(&home);
    assert_eq!(home.prompts("kept"), ["first", "second"]);
    assert_eq!(home.import()["files_stored"], 0);
    let versions = home.json(["raw", "list", "--versions"]);
    let length = |file: &Value| {
        home.annals(["raw", "cat", file["hash"].as_str().unwrap()]).json().as_array().unwrap().len()
    };
    assert_eq!(versions["files"].as_array().unwrap().iter().map(length).collect::<Vec<_>>(), [1, 1, 2, 2]);
}

#[test]
fn subagents_that_a_forgotten_session_starts_later_stay_out() {
    let (chat, child) = ("01900000-0000-7000-8000-000000000001", "01900000-0000-7000-8000-000000000002");
    let home = Home::with_claude_chat(&["harmless"]);
    let rollout = |id: &str, source: Value, text: &str| {
        let meta = json!({"type": "session_meta", "payload": {"id": id, "source": source}});
        let message =
            json!({"type": "message", "role": "user", "content": [{"type": "input_text", "text": text}]});
        let prompt = json!({"type": "response_item", "payload": message});
        home.write(
            &format!(".codex/sessions/rollout-2026-01-05T10-00-00-{id}.jsonl"),
            format!("{meta}\n{prompt}\n"),
        );
    };
    rollout(chat, json!("cli"), "harmless");
    home.import();
    home.json(["forget", "chat", chat, "--yes"]);

    rollout(child, json!({"subagent": {"thread_spawn": {"parent_thread_id": chat}}}), SECRET);
    let agent = ".claude/projects/-work-shop/chat/subagents/agent-a1";
    home.write(&format!("{agent}.jsonl"), claude_chat("chat", &[SECRET]));
    home.write(&format!("{agent}.meta.json"), json!({"description": SECRET}).to_string());

    assert_eq!(home.import()["files_stored"], 0);
    assert_erased(&home);
}

#[test]
fn what_is_pasted_into_a_forgotten_session_later_stays_out() {
    let home = home_with_secret();
    home.json(["forget", "leak", "--yes"]);
    home.write(".claude/paste-cache/later.txt", SECRET);
    let pasted = r#"{"pastedContents":{"1":{"contentHash":"later"}},"#;
    home.append(PROMPT_LOG, logged("leak", "[Pasted text #1]").replacen('{', pasted, 1));
    for _ in 0..2 {
        home.import();
        assert_erased(&home);
    }
}

#[test]
fn a_torn_prompt_log_loses_only_what_is_forgotten_or_names_nobody() {
    let home = Home::new();
    let entry = |session: &str, text: &str| json!({"sessionId": session, "message": text});
    let log = json!([
        entry("leak", SECRET),
        entry("kept", "first"),
        entry("kept", "wombat"),
        entry("leak", SECRET)
    ])
    .to_string();
    home.write(".qwen/tmp/abc/logs.json", json!([entry("leak", SECRET)]).to_string());
    home.import();
    home.write(".qwen/tmp/abc/logs.json", &log[..log.len() - 3]);
    home.import();

    home.json(["forget", "leak", "--yes"]);
    home.import();

    assert_erased(&home);
    assert!(!home.archive_files_with("wombat").is_empty());
}

#[test]
fn what_was_stored_before_its_tie_was_known_is_erased_when_the_tie_appears() {
    let home = home_with_secret();
    home.write(".claude/paste-cache/early.txt", SECRET);
    home.import();
    home.json(["forget", "leak", "--yes"]);
    assert_eq!(home.import()["waiting"], json!([]));
    assert!(!home.archive_files_with(SECRET).is_empty());

    let pasted = r#"{"pastedContents":{"1":{"contentHash":"early"}},"#;
    home.append(PROMPT_LOG, logged("leak", "[Pasted text #1]").replacen('{', pasted, 1));
    home.import();

    assert_erased(&home);
}

#[test]
fn titles_and_prompts_that_name_no_session_go_whenever_they_come() {
    let home = Home::with_claude_chat(&["harmless"]);
    let old = |lines: String| lines.replace(r#""cwd""#, r#""version":"2.0.50","cwd""#);
    let title = |leaf: &str, text: &str| {
        format!("{}\n", json!({"type": "summary", "summary": text, "leafUuid": leaf}))
    };
    let loose = |text: &str| logged("none", text).replace(r#","sessionId":"none""#, "");
    home.write(&claude_path("leak"), old(claude_chat("leak", &[SECRET])));
    home.append(&claude_path("chat"), title("leak-1", SECRET) + &title("chat-1", "wombat"));
    home.write(PROMPT_LOG, loose(SECRET) + &loose("numbat"));
    home.import();

    home.json(["forget", "leak", "--yes"]);
    assert_erased(&home);
    assert_eq!(home.prompts("prompts:/work/shop"), ["numbat"]);
    let later = format!("{SECRET} again");
    home.append(&claude_path("leak"), old(claude_turn("leak", 1, &later)));
    home.import();
    home.append(&claude_path("chat"), title("leak-3", SECRET));
    home.append(PROMPT_LOG, loose(&later));
    home.import();

    assert_erased(&home);
    assert_eq!(home.prompts("chat"), ["harmless"]);
    assert!(["wombat", "numbat"].iter().all(|it| !home.archive_files_with(it).is_empty()));
}

#[test]
fn a_plan_that_names_no_session_goes_with_the_one_that_wrote_it() {
    let home = Home::new();
    let arguments =
        json!({"file_path": "/home/dev/.gemini/tmp/shop/plans/tax.md", "content": "see the file"});
    let reply = json!({"id": "1", "type": "gemini", "toolCalls": [{"id": "c", "name": "write_file", "args": arguments}]});
    home.write(
        ".gemini/tmp/shop/chats/session-1.json",
        json!({"sessionId": "leak", "messages": [reply]}).to_string(),
    );
    home.write(".gemini/tmp/shop/plans/tax.md", SECRET);
    home.write(".gemini/tmp/shop/plans/other.md", "wombat");
    home.import();

    home.json(["forget", "leak", "--yes"]);
    home.import();

    assert_erased(&home);
    assert!(!home.archive_files_with("wombat").is_empty());
}

#[test]
fn an_output_that_nobody_names_goes_with_a_session_that_ran_while_it_was_written() {
    let home = Home::with_claude_chat(&["harmless"]);
    for (name, text, second) in [("during", SECRET, 1_767_607_260), ("long-after", "wombat", 1_777_000_000)] {
        let path = format!(".claude/paste-cache/{name}.txt");
        home.write(&path, text);
        let time = std::time::UNIX_EPOCH + std::time::Duration::from_secs(second);
        fs::File::open(home.path(&path)).unwrap().set_modified(time).unwrap();
    }
    home.import();

    home.json(["forget", "chat", "--yes"]);
    home.import();
    assert_erased(&home);
    assert!(!home.archive_files_with("wombat").is_empty());

    let pasted = r#"{"pastedContents":{"1":{"contentHash":"during"}},"#;
    home.write(PROMPT_LOG, logged("other", "[Pasted text #1]").replacen('{', pasted, 1));
    home.import();
    assert_eq!(home.prompts("other"), [SECRET]);
}

#[test]
fn commands_that_name_no_session_go_with_the_one_that_ran_them() {
    let shell = format!("<bash-input>echo {SECRET}</bash-input>");
    let own = format!("<command-name>/compact</command-name>\n<command-args>{SECRET}</command-args>");
    let home = Home::with_claude_chat(&["hello", &shell, &own]);
    let line = |typed| json!({"display": typed, "timestamp": 1_767_607_200_000_u64, "project": "/work/shop"});
    home.write(
        PROMPT_LOG,
        format!("{}\n{}\n", line(format!("!echo {SECRET}")), line(format!("/compact {SECRET}"))),
    );
    home.import();

    home.json(["forget", "chat", "--yes"]);

    assert_erased(&home);
}

#[test]
fn a_list_of_chats_in_an_unknown_form_goes_with_a_chat_that_it_names() {
    let (home, id) = (Home::new(), "01900000-0000-7000-8000-000000000001");
    let chat = json!({"tabs": [{"tabId": id, "bubbles": [{"type": "user", "text": SECRET}]}]});
    let odd = json!({"composers": [{"composerId": id, "name": SECRET}]});
    let database = crate::restore::database(
        &home,
        ".config/Cursor/User/workspaceStorage/abc/state.vscdb",
        &format!(
            "CREATE TABLE ItemTable (key TEXT UNIQUE, value BLOB); CREATE TABLE drafts (text TEXT);
             INSERT INTO drafts VALUES ('new');
             INSERT INTO ItemTable VALUES ('workbench.panel.aichat.view.aichat.chatdata', '{chat}'),
                 ('composer.composerData', '{odd}');"
        ),
    );
    for _ in 0..2 {
        home.annals(["import", "--explain-skips"]).success().says("drafts");
    }

    home.json(["forget", id, "--yes"]);
    database.execute_batch("INSERT INTO ItemTable VALUES ('theme', 'dark')").unwrap();
    home.import();

    assert_erased(&home);
}

#[test]
fn the_files_that_lose_only_records_without_a_session_are_named() {
    let home = Home::with_claude_chat(&["harmless"]);
    home.write(&claude_path("leak"), claude_chat("leak", &[SECRET]));
    home.write(&claude_path("other"), claude_chat("other", &["harmless"]));
    home.append(
        &claude_path("chat"),
        format!("{}\n", json!({"type": "summary", "summary": SECRET, "leafUuid": "leak-1"})),
    );
    home.write(PROMPT_LOG, logged("none", SECRET).replace(r#","sessionId":"none""#, ""));
    home.import();

    let files = [PROMPT_LOG, &claude_path("chat"), &claude_path("leak")].map(|it| home.path(it));
    assert_eq!(home.json(["forget", "leak", "--yes"])["source_files"], json!(files));
    assert_erased(&home);
}

#[test]
fn another_sessions_title_outlives_the_file_that_it_was_written_to() {
    let title = format!("{}\n", json!({"type": "custom-title", "customTitle": "Taxes", "sessionId": "chat"}));
    let own = claude_chat("leak", &[SECRET]);
    for lines in [format!("{title}{own}"), format!("{own}{title}")] {
        let home = Home::with_claude_chat(&["harmless"]);
        home.write(&claude_path("leak"), lines);
        home.import();

        home.json(["forget", "leak", "--yes"]);
        home.import();

        assert_erased(&home);
        assert_eq!(Vec::from_iter(home.conversations().iter().map(|it| &it["title"])), ["Taxes"]);
    }
}

#[test]
fn the_texts_of_an_edit_go_with_the_cursor_chat_that_made_it() {
    let home = Home::new();
    let chat = |id: &str, text: &str| {
        let result = json!({"afterContentId": format!("composer.content.{id}")}).to_string();
        let tool = json!({"name": "edit_file_v2", "status": "completed", "result": result, "params": {"path": "a.py"}});
        let bubble = json!({"type": 2, "toolFormerData": tool});
        format!(
            "INSERT INTO cursorDiskKV VALUES ('bubbleId:{id}:a', '{bubble}'), ('composer.content.{id}', '{text}');"
        )
    };
    let table = "CREATE TABLE cursorDiskKV (key TEXT UNIQUE, value BLOB);".to_owned();
    let rows = table + &chat("leak", SECRET) + &chat("kept", "wombat");
    let database = crate::restore::database(&home, ".config/Cursor/User/globalStorage/state.vscdb", &rows);
    home.import();
    assert!(!home.archive_files_with(SECRET).is_empty());

    home.json(["forget", "leak", "--yes"]);
    assert_erased(&home);
    database.execute_batch(&chat("later", "numbat")).unwrap();
    home.import();

    assert_erased(&home);
    assert!(["wombat", "numbat"].iter().all(|it| !home.archive_files_with(it).is_empty()));
}

#[test]
fn an_output_waits_for_a_session_to_name_it_once_one_that_may_have_gone_on_is_forgotten() {
    let home = Home::new();
    let write = |path: &str, text: &str| home.write(&format!(".local/share/opencode/{path}"), text);
    write("storage/session/p/leak.json", r#"{"directory": "/work/shop"}"#);
    home.import();
    home.json(["forget", "leak", "--yes"]);

    home.remove(".local/share/opencode/storage");
    write("tool-output/tool_01", SECRET);

    assert_eq!(home.import()["waiting"][0]["files"], 1);
    assert_erased(&home);
}

#[test]
fn a_clients_list_of_projects_loses_a_forgotten_one_until_a_session_lies_there_again() {
    let home = Home::new();
    let chat = |id: &str, project: &str| {
        let lines = [json!({"sessionId": id}), json!({"id": "1", "type": "user", "content": "Hello"})];
        home.write(&format!(".gemini/tmp/{project}/.project_root"), format!("/work/{project}"));
        home.write(
            &format!(".gemini/tmp/{project}/chats/session-{id}.jsonl"),
            format!("{}\n{}\n", lines[0], lines[1]),
        );
    };
    chat("leak", "wombat");
    chat("kept", "shop");
    home.write(".gemini/projects.json", r#"{"projects": {"/work/wombat": "wombat", "/work/shop": "shop"}}"#);
    let sql = "CREATE TABLE project (id TEXT PRIMARY KEY, worktree);
        INSERT INTO project VALUES ('a', '/work/wombat'), ('b', '/work/numbat');";
    crate::restore::database(&home, ".local/share/opencode/opencode.db", sql);
    home.import();

    home.json(["forget", "--project", "/work/wombat", "--yes"]);
    home.import();
    assert_eq!(home.archive_files_with("wombat"), Vec::<std::path::PathBuf>::new());
    assert!(!home.archive_files_with("numbat").is_empty());

    chat("later", "wombat");
    home.import();
    let mut projects = Vec::from_iter(home.conversations().iter().map(|it| it["project"].to_string()));
    projects.sort();
    assert_eq!(projects, [r#""/work/shop""#, r#""/work/wombat""#]);
}

#[test]
fn migrations_keep_no_path_of_a_forgotten_or_excluded_session() {
    let home = Home::new();
    for (session, project) in [("leak", "wombat"), ("kept", "shop"), ("job", "numbat")] {
        home.write(&format!("{project}/cart.py"), "");
        let chat =
            claude_chat(session, &["Hello"]).replace("/work/shop", home.path(project).to_str().unwrap());
        home.write(&format!(".claude/projects/-{project}/{session}.jsonl"), chat);
    }
    home.write(".config/annals/config.toml", "imports.exclude = ['~/numbat']");
    let applied = home.json(["migrate", "apply", "--from", "claude-code", "--to", "qwen-code"]);
    home.annals(["resume", "leak", "--in", "codex"]).success();

    home.json(["forget", "leak", "--with-forks", "--yes"]);

    for project in ["wombat", "numbat"] {
        assert_eq!(home.archive_files_with(project), Vec::<std::path::PathBuf>::new());
    }
    home.json(["migrate", "undo", applied["id"].as_str().unwrap()]);
    assert_eq!(fs::read_dir(home.path(".qwen/projects")).unwrap().count(), 1);
}

#[test]
fn an_oh_my_pi_subagent_takes_its_saved_outputs_and_leaves_its_parents() {
    const SESSION: &str = ".omp/agent/sessions/-shop/2030-01-01T10-00-00-000Z_top";
    let log = |id: &str, number: u32| {
        let content =
            json!([{"type": "text", "text": format!("Cut\n[Read artifact://{number} for full output]")}]);
        let result = json!({"role": "toolResult", "toolCallId": "c", "toolName": "bash", "content": content});
        let header = json!({"type": "session", "version": 3, "id": id, "cwd": "/work/shop"});
        format!("{header}\n{}\n", json!({"type": "message", "id": "1", "message": result}))
    };
    // In a folder of its own, its number is also that of an output which the session names, or which nobody does.
    for (folder, number) in [("", 2), ("Scout/", 0), ("Scout/", 1)] {
        let home = Home::new();
        home.write(&format!("{SESSION}.jsonl"), log("top", 0));
        home.write(&format!("{SESSION}/0.bash.log"), "wombat");
        home.write(&format!("{SESSION}/1.bash.log"), "numbat");
        home.write(&format!("{SESSION}/Scout.jsonl"), log("scout", number));
        home.write(&format!("{SESSION}/Scout.md"), SECRET);
        home.write(&format!("{SESSION}/{folder}{number}.bash-original.log"), SECRET);
        home.import();

        home.json(["forget", "scout", "--yes"]);
        assert_erased(&home);
        home.import();

        assert_erased(&home);
        assert!(
            ["wombat", "numbat"].iter().all(|it| !home.archive_files_with(it).is_empty()),
            "{folder}{number}"
        );
    }
}

//! History that a client's setting or variable has moved.

use std::path::Path;

use serde_json::json;

use crate::home::{Home, Run, claude_chat, claude_path};
use crate::places::{AIDER, aider_chat, projects_of_aider, work_in};

#[test]
fn roo_codes_tasks_are_found_where_an_editors_settings_moved_them() {
    let home = Home::new();
    let task = |folder: &str, id: &str| {
        let messages = json!([{"role": "user", "content": format!("<task>{id}</task>")}]);
        home.write(&format!("{folder}/tasks/{id}/api_conversation_history.json"), messages.to_string());
    };
    task(".config/Code/User/globalStorage/rooveterinaryinc.roo-cline", "earlier");
    for (editor, extension, id) in
        [("Code/User", "roo-cline", "own"), ("Cursor/User/profiles/1a", "zoo-code", "profile")]
    {
        let settings = json!({format!("{extension}.customStoragePath"): home.path(id)});
        home.write(&format!(".config/{editor}/settings.json"), format!("// Mine\n{settings}"));
        task(id, id);
    }
    home.import();
    let mut found =
        Vec::from_iter(home.conversations().iter().map(|it| it["native_id"].as_str().unwrap().to_owned()));
    found.sort();
    assert_eq!(found, ["earlier", "own", "profile"]);
}

/// Writes a chat of `project` into Qwen Code's `runtime` folder, and returns its path.
fn qwen_chat(home: &Home, runtime: &str, project: &Path, [id, text]: [&str; 2]) -> String {
    let slug = project.to_str().unwrap().replace(|it: char| !it.is_ascii_alphanumeric(), "-");
    let message = json!({"role": "user", "parts": [{"text": text}]});
    let line = json!({
        "uuid": id, "sessionId": id, "timestamp": "2026-01-05T10:00:00Z", "type": "user", "cwd": project,
        "parentUuid": null, "version": "0.24.4", "message": message,
    });
    let path = format!("{runtime}/projects/{slug}/chats/{id}.jsonl");
    home.write(&path, format!("{line}\n"));
    path
}

fn qwen_settings(runtime: &str) -> String {
    json!({"advanced": {"runtimeOutputDir": runtime}}).to_string()
}

#[test]
fn qwen_codes_runtime_folder_is_followed_from_a_projects_settings_and_out_of_the_project() {
    for (settings, value, runtime) in [
        ("shop/.qwen", "run", "shop/run"),
        ("shop/.qwen", "../runs", "runs"),
        ("shop/.qwen", "~/kept/runs", "kept/runs"),
        (".qwen", "../runs", "runs"),
    ] {
        let home = Home::new();
        home.write(".qwen/installation_id", "1");
        home.write("shop/cart.py", "");
        home.write(&format!("{settings}/settings.json"), qwen_settings(value));
        let chat = qwen_chat(&home, runtime, &home.path("shop"), ["moved", "Round it"]);
        work_in(&home, "a", &home.path("shop"));

        home.import();

        assert_eq!(home.prompts("moved"), ["Round it"], "{settings}: {value}");
        home.remove(runtime);
        home.annals(["restore", "moved"]).success();
        assert!(home.path(&chat).is_file(), "{settings}: {value}");
    }
}

#[test]
fn a_projects_settings_lead_out_of_no_backup() {
    let home = Home::new();
    home.write("backup/.qwen/installation_id", "1");
    home.write("backup/work/shop/.qwen/settings.json", qwen_settings("../../../runs"));
    home.write(&format!("backup/{}", claude_path("a")), claude_chat("a", &["Hello."]));
    qwen_chat(&home, "runs", Path::new("/work/shop"), ["outside", "wombat"]);

    home.annals(["import", "--home", home.path("backup").to_str().unwrap()]).success();

    assert_eq!(home.conversations().len(), 1);
}

#[test]
fn roo_codes_storage_is_followed_from_a_workspaces_settings() {
    for name in ["roo-cline", "zoo-code", "kilo-code"] {
        let (home, task) = (Home::new(), "kept/tasks/moved/api_conversation_history.json");
        let settings = json!({format!("{name}.customStoragePath"): home.path("kept")});
        home.write(".config/Code/User/settings.json", "{}");
        home.write("shop/.vscode/settings.json", settings.to_string());
        home.write(task, json!([{"role": "user", "content": "<task>\nRound it\n</task>"}]).to_string());
        work_in(&home, "a", &home.path("shop"));

        home.import();

        assert_eq!(home.prompts("moved"), ["Round it"], "{name}");
        home.remove("kept");
        home.annals(["restore", "moved"]).success();
        assert!(home.path(task).is_file(), "{name}");
    }
}

#[test]
fn a_file_that_a_variable_names_is_read_whatever_its_name() {
    let sql = r#"CREATE TABLE session (id PRIMARY KEY, directory);
        CREATE TABLE message (id PRIMARY KEY, session_id, time_created, data);
        CREATE TABLE part (id PRIMARY KEY, message_id, session_id, data);
        INSERT INTO session VALUES ('ses_1', '/work/shop');
        INSERT INTO message VALUES ('m', 'ses_1', 1, '{"role":"user"}');
        INSERT INTO part VALUES ('p', 'm', 'ses_1', '{"type":"text","text":"Add tax"}')"#;
    for database in ["logs/work", ".local/share/opencode/work"] {
        let home = Home::new();
        drop(crate::restore::database(&home, database, sql));
        home.write("logs/aider.log", aider_chat(10, "Round it"));
        home.write("logs/other.log", aider_chat(11, "wombat"));

        let mut import = home.command(["import"]);
        import.env("OPENCODE_DB", home.path(database));
        Run::of(import.env("AIDER_CHAT_HISTORY_FILE", home.path("logs/aider.log"))).success();

        assert_eq!(home.conversations().len(), 2);
        assert_eq!(home.prompts("ses_1"), ["Add tax"]);
        assert_eq!(home.prompts(&ids_of_aider(&home)[0]), ["Round it"]);
    }
}

/// Writes a session of the project `shop` into `folder`, and returns its path.
fn pi_session(home: &Home, folder: &str) -> String {
    let time = "2026-01-05T10:00:00Z";
    let header =
        json!({"type": "session", "version": 3, "id": "moved", "timestamp": time, "cwd": home.path("shop")});
    let message = json!({"role": "user", "content": "Round it"});
    let entry =
        json!({"type": "message", "id": "1", "parentId": null, "timestamp": time, "message": message});
    let path = format!("{folder}/2026-01-05T10-00-00-000Z_moved.jsonl");
    home.write(&path, format!("{header}\n{entry}\n"));
    path
}

#[test]
fn a_projects_own_files_stay_out_of_its_history_folder() {
    for settings in ["shop/.pi", ".pi/agent"] {
        let home = Home::new();
        let storage = json!({"kilo-code.customStoragePath": home.path("shop")});
        home.write(".pi/agent/settings.json", "{}");
        home.write(&format!("{settings}/settings.json"), r#"{"sessionDir": "."}"#);
        home.write(".qwen/settings.json", qwen_settings("."));
        home.write(".config/Code/User/settings.json", "{}");
        home.write("shop/.vscode/settings.json", storage.to_string());
        pi_session(&home, "shop");
        qwen_chat(&home, "shop", &home.path("shop"), ["qwen", "Add tax"]);
        home.write("shop/plans/11110000-0000-4000-8000-000000000001.md", "zqplan");
        for path in [
            "sessions/keys.jsonl",
            "2026-01-01T00-00-00Z_app.jsonl",
            "projects/api/chats/keys.jsonl",
            "projects/api/workflows/deploy.yml",
            "plans/launch.md",
            "memories/keys.md",
            "workflows/deploy.js",
            "tmp/api/logs.json",
            "tasks/deploy/ui_messages.json",
            "tasks/deploy/command-output/keys.txt",
            "tool-output/keys.txt",
        ] {
            home.write(&format!("shop/{path}"), "{\"api_key\": \"wombat\"}\n");
        }
        work_in(&home, "a", &home.path("shop"));

        home.import();

        assert_eq!([home.prompts("moved"), home.prompts("qwen")], [["Round it"], ["Add tax"]]);
        assert!(!home.archive_files_with("zqplan").is_empty());
        assert!(home.archive_files_with("wombat").is_empty(), "{settings}");
    }
}

#[cfg(unix)]
#[test]
fn qwen_codes_relative_runtime_folder_is_read_in_known_projects_without_its_links() {
    let home = Home::new();
    let project = home.path("shop");
    home.write(".qwen/settings.json", qwen_settings("./run"));
    let inside = qwen_chat(&home, "shop/run", &project, ["inside", "Round it"]);
    let private = qwen_chat(&home, "private", &project, ["linked", "wombat"]);
    std::os::unix::fs::symlink(home.path(&private), home.path(&inside).with_file_name("linked.jsonl"))
        .unwrap();
    home.write("blog/run/memories/other.md", "wombat");
    work_in(&home, "a", &project);
    work_in(&home, "b", &home.path("blog"));

    home.import();

    assert_eq!(home.prompts("inside"), ["Round it"]);
    assert!(home.archive_files_with("wombat").is_empty());
    home.remove(&inside);
    home.annals(["restore", "inside"]).success();
    assert!(home.path(&inside).is_file());
}

#[test]
fn a_projects_history_folder_is_restored_to_once_it_is_empty_or_gone() {
    for (settings, value, folder, is_followed) in [
        ("shop/.pi", ".pi/sessions", "shop/.pi/sessions", true),
        (".pi/agent", "logs", "shop/logs", true),
        ("shop/.pi", ".", "shop", true),
        // That would let a synced path choose any folder.
        (".pi/agent", ".", "shop", false),
    ] {
        let home = Home::new();
        home.write(".pi/agent/settings.json", "{}");
        home.write(&format!("{settings}/settings.json"), json!({"sessionDir": value}).to_string());
        let session = pi_session(&home, folder);
        work_in(&home, "a", &home.path("shop"));
        home.import();

        for lost in [session.as_str(), folder].into_iter().filter(|it| *it != "shop") {
            home.remove(lost);
            home.annals(["restore", "moved"]).success();
            assert_eq!(home.path(&session).is_file(), is_followed, "{settings}: {lost}");
        }
    }
}

fn ids_of_aider(home: &Home) -> Vec<String> {
    let conversations = home.conversations().into_iter().filter(|it| it["source"] == "aider");
    conversations.map(|it| it["native_id"].as_str().unwrap().to_owned()).collect()
}

fn with_aider_file(home: &Home, file: &str, arguments: &[&str]) {
    Run::of(home.command(arguments).env("AIDER_CHAT_HISTORY_FILE", home.path(file))).success();
}

#[test]
fn named_files_of_one_name_and_second_are_separate_chats() {
    for name in ["chat.log", "chat.md"] {
        let home = Home::new();
        for project in ["blog", "shop"] {
            let file = format!("{project}/logs/{name}");
            home.write(&file, aider_chat(10, project));
            with_aider_file(&home, &file, &["import"]);
        }

        let mut prompts = Vec::from_iter(ids_of_aider(&home).iter().map(|id| home.prompts(id)));
        prompts.sort();
        assert_eq!(prompts, [["blog"], ["shop"]]);
    }
}

#[test]
fn a_named_file_that_is_a_projects_own_keeps_its_project() {
    let (home, file) = (Home::new(), format!("shop/{AIDER}"));
    home.write(&file, aider_chat(10, "Round it"));
    work_in(&home, "a", &home.path("shop"));

    with_aider_file(&home, &file, &["import"]);

    assert_eq!(projects_of_aider(&home), [home.path("shop")]);
}

#[test]
fn a_named_file_whose_folder_is_gone_is_restored_only_as_the_file_that_is_named_now() {
    let home = Home::new();
    home.write("logs/aider.log", aider_chat(10, "Round it"));
    with_aider_file(&home, "logs/aider.log", &["import"]);
    let id = ids_of_aider(&home).remove(0);
    home.annals(["restore", id.as_str()]).success();
    home.remove("logs");

    home.annals(["restore", id.as_str()]).exits(1);
    with_aider_file(&home, "other/chat.txt", &["restore", id.as_str()]);

    assert!(home.path("other/chat.txt").is_file());
    assert!(!home.path("other/aider.log").exists() && !home.path(".aider").exists());
}

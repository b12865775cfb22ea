//! History outside the clients' usual folders: in further roots, in other homes, and inside projects.

use std::path::{Path, PathBuf};

use serde_json::json;

use crate::home::{Home, Run, claude_chat, claude_path};

const CONFIG: &str = ".config/annals/config.toml";
pub(crate) const AIDER: &str = ".aider.chat.history.md";

pub(crate) fn aider_chat(hour: u8, prompt: &str) -> String {
    format!(
        "\n# aider chat started at 2026-01-01 {hour:02}:00:00\n\n> Model: m with diff edit format  \n\n#### {prompt}  \n"
    )
}

/// Makes a project known to the archive, by a conversation of another client.
pub(crate) fn work_in(home: &Home, session: &str, project: &Path) {
    home.write(
        &claude_path(session),
        claude_chat(session, &["Hello."]).replace("\"/work/shop\"", &json!(project).to_string()),
    );
}

fn projects_of_aider(home: &Home) -> Vec<PathBuf> {
    let conversations = home.conversations().into_iter().filter(|it| it["source"] == "aider");
    let mut projects = Vec::from_iter(conversations.map(|it| PathBuf::from(it["project"].as_str().unwrap())));
    projects.sort();
    projects
}

#[test]
fn further_roots_and_homes_are_read_and_restored_to() {
    let home = Home::new();
    let chat = |root: &str, name| claude_path(name).replace(".claude", root);
    let roots = [(".claude-work", "a"), ("old/1/.claude", "b"), (".config/claude", "c")];
    roots.iter().for_each(|(root, name)| home.write(&chat(root, name), claude_chat(name, &[name])));
    home.write(CONFIG, "[imports]\nhomes = ['~/old/*']\nroots.claude-code = ['~/.claude-*']");
    assert_eq!(home.import()["files_stored"], 3);

    home.remove(&chat(".claude-work", "a"));
    home.annals(["restore", "a"]).success();
    assert!(home.path(&chat(".claude-work", "a")).is_file());
    // `claude --resume` looks only in its own folder.
    home.annals(["resume", "c"]).success();
    assert!(home.path(&claude_path("c")).is_file());
}

#[test]
fn one_import_looks_in_the_projects_that_it_learns_and_in_no_other_folder() {
    let home = Home::new();
    for (hour, project) in (1..).zip(["shop", "code/blog", "unknown", "shop/vendor"]) {
        home.write(&format!("{project}/{AIDER}"), aider_chat(hour, "Why?"));
    }
    home.write("shop/.git/HEAD", "");
    work_in(&home, "chat", &home.path("shop").join("src"));
    home.write(CONFIG, "[imports]\nprojects = ['~/code/*']");
    assert_eq!(home.import()["files_stored"], 3);
    assert_eq!(projects_of_aider(&home), [home.path("code/blog"), home.path("shop")]);
    assert_eq!(home.import()["files_unchanged"], 3);
}

#[cfg(unix)]
#[test]
fn neither_an_excluded_project_nor_a_linked_file_is_read() {
    let home = Home::new();
    home.write(&format!("code/acme/{AIDER}"), aider_chat(1, "zqhidden"));
    home.write("code/cloned/README", "");
    let link =
        |target: &str, name: &str| std::os::unix::fs::symlink(home.path(target), home.path(name)).unwrap();
    link("code/acme", "code/alias");
    link(&format!("code/acme/{AIDER}"), &format!("code/cloned/{AIDER}"));
    home.write(CONFIG, "[imports]\nprojects = ['~/code/*']\nexclude = ['~/code/acme']");
    assert_eq!(home.import()["files_stored"], 0);
    assert_eq!(home.archive_files_with("acme"), [] as [PathBuf; 0]);
}

#[test]
fn forgetting_a_project_takes_the_starts_of_aider_that_had_only_commands() {
    let home = Home::new();
    home.write(&format!("acme/{AIDER}"), aider_chat(1, "Why?") + &aider_chat(2, "/run cat zqhidden"));
    home.write(CONFIG, "[imports]\nprojects = ['~/acme']");
    home.import();
    home.json(["forget", "--project", "acme", "--yes"]);
    home.import();
    assert_eq!(home.archive_files_with("zqhidden"), [] as [PathBuf; 0]);
}

#[test]
fn a_backups_projects_keep_their_names_and_their_exclusions() {
    let (home, backup) = (Home::new(), Home::new());
    for (hour, name) in [(1, "shop"), (2, "acme")] {
        work_in(&backup, name, Path::new(&format!("/Users/ann/{name}")));
        backup.write(&format!("{name}/{AIDER}"), aider_chat(hour, "Why?"));
    }
    // A backup's records may name a folder of this machine, which is not the backup's.
    work_in(&backup, "here", &home.path("here"));
    home.write(&format!("here/{AIDER}"), aider_chat(3, "Why?"));
    home.write(CONFIG, "[imports]\nexclude = ['/home/ann/acme']");
    home.annals(["import", "--home", backup.path("").to_str().unwrap()]).success();
    assert_eq!(projects_of_aider(&home), [Path::new("/Users/ann/shop")]);
    home.annals(["restore", "20260101T010000-shop"]).exits(1).says("not on this machine");
}

#[test]
fn history_is_restored_into_its_project_without_its_keys_or_a_forgotten_session() {
    let (home, file) = (Home::new(), format!("shop/{AIDER}"));
    let history =
        aider_chat(1, "First,") + "> aider --api-key a=zqsecret  \n" + &aider_chat(2, "zqforgotten");
    home.write(&file, history + &aider_chat(3, "Third"));
    home.write(CONFIG, "[imports]\nprojects = ['~/shop']");
    home.import();
    home.annals(["restore", "20260101T010000-shop"]).success();
    home.annals(["forget", "--yes", "20260101T020000-shop"]).success();

    home.remove(&file);
    home.annals(["restore", "20260101T010000-shop"]).success();
    let restored = std::fs::read_to_string(home.path(&file)).unwrap();
    assert!(restored.contains("First,") && !restored.contains("zq"), "{restored}");
    home.import();
    assert_eq!(home.prompts("20260101T030000-shop"), ["Third"]);
    assert_eq!(home.conversations().len(), 2);
}

#[test]
fn a_renamed_project_has_its_sessions_once_and_none_that_was_forgotten() {
    let home = Home::new();
    home.write(
        &format!("code/shop/{AIDER}"),
        aider_chat(1, "Why?") + &aider_chat(2, "zqforgotten") + "\nBecause\n",
    );
    home.write(CONFIG, "[imports]\nprojects = ['~/code/*']");
    home.import();
    home.annals(["forget", "--yes", "20260101T020000-shop"]).success();

    std::fs::rename(home.path("code/shop"), home.path("code/store")).unwrap();
    home.append(&format!("code/store/{AIDER}"), aider_chat(3, "And now?"));
    home.import();
    assert_eq!(projects_of_aider(&home), [home.path("code/store"), home.path("code/store")]);
    assert_eq!(home.archive_files_with("zqforgotten"), [] as [PathBuf; 0]);
}

#[test]
fn a_local_time_keeps_the_zone_of_its_import() {
    let home = Home::new();
    home.write(&format!("shop/{AIDER}"), aider_chat(10, "Why?"));
    home.write(CONFIG, "[imports]\nprojects = ['~/shop']");
    Run::of(home.command(["import"]).env("TZ", "CET-1CEST,M3.5.0,M10.5.0/3")).success();
    assert_eq!(home.conversations()[0]["started_at"], "2026-01-01T09:00:00.000Z");
    home.annals(["rebuild", "--from-raw"]).success();
    assert_eq!(home.conversations()[0]["started_at"], "2026-01-01T09:00:00.000Z");
}

#[test]
fn a_session_that_was_archived_as_pis_is_not_archived_again() {
    let (home, path) =
        (Home::new(), ".pi/agent/sessions/-shop/2026-01-01T00-00-00-000Z_0123456789abcdef.jsonl");
    let header = json!({"type": "session", "id": "0123456789abcdef", "cwd": "/work/shop"});
    let prompt = json!({"type": "message", "id": "a", "message": {"role": "user", "content": "Why?"}});
    home.write(path, format!("{header}\n{prompt}\n"));
    home.import();
    Run::of(home.command(["import"]).env("PI_CODING_AGENT_DIR", home.path(".pi/agent"))).success();
    assert_eq!(Vec::from_iter(home.conversations().iter().map(|it| &it["source"])), ["pi"]);
}

#[test]
fn forgetting_spares_the_sessions_that_a_script_began_alike() {
    let home = Home::new();
    for name in ["shop", "blog", "wiki"] {
        home.write(&format!("code/{name}/{AIDER}"), aider_chat(1, "Lint") + &format!("\nzq{name}\n"));
    }
    home.write(CONFIG, "[imports]\nprojects = ['~/code/*']");
    home.import();
    home.annals(["forget", "--yes", "20260101T010000-shop"]).success();
    home.annals(["forget", "--yes", "--project", home.path("code/blog").to_str().unwrap()]).success();
    home.import();
    assert_eq!(projects_of_aider(&home), [home.path("code/wiki")]);
    assert!(home.archive_files_with("zqshop").is_empty() && home.archive_files_with("zqblog").is_empty());
}

#[test]
fn forgetting_an_amp_thread_spares_the_same_words_in_another_folder() {
    let home = Home::new();
    let log =
        ["/shop", "/shop/api", "/blog"].map(|cwd| format!("{}\n", json!({"text": "Go on", "cwd": cwd})));
    home.write(".local/share/amp/history.jsonl", log.concat());
    let prompt = json!({"role": "user", "content": [{"type": "text", "text": "Go on"}]});
    let thread = json!({"env": {"initial": {"trees": [{"uri": "file:///shop"}]}}, "messages": [prompt]});
    home.write(".local/share/amp/threads/T-1.json", thread.to_string());
    home.import();
    home.annals(["forget", "--yes", "T-1"]).success();
    let logs = home.json(["list", "--kind", "prompt-log"]).to_string();
    assert!(logs.contains("/blog") && !logs.contains("/shop"), "{logs}");
}

#[test]
fn forgetting_an_amp_thread_takes_a_logged_prompt_that_follows_another_of_its_folder() {
    let home = Home::new();
    let log = ["zqother", "zqown"].map(|text| format!("{}\n", json!({"text": text, "cwd": "/shop"})));
    home.write(".local/share/amp/history.jsonl", log.concat());
    let prompt = json!({"role": "user", "content": [{"type": "text", "text": "zqown"}]});
    let thread = json!({"env": {"initial": {"trees": [{"uri": "file:///shop"}]}}, "messages": [prompt]});
    home.write(".local/share/amp/threads/T-1.json", thread.to_string());
    home.import();
    home.annals(["forget", "--yes", "T-1"]).success();
    assert!(home.archive_files_with("zqown").is_empty() && !home.archive_files_with("zqother").is_empty());
}

#[test]
fn usage_says_that_a_droid_total_is_short_once_the_compressed_session_goes_on() {
    let home = Home::new();
    let write = |name: &str, lines: &[serde_json::Value], input: u64| {
        let text = String::from_iter(lines.iter().map(|it| format!("{it}\n")));
        home.write(&format!(".factory/sessions/{name}.jsonl"), text);
        let settings = json!({"tokenUsage": {"inputTokens": input, "outputTokens": input / 10}});
        home.write(&format!(".factory/sessions/{name}.settings.json"), settings.to_string());
        home.import();
    };
    let said = |hour: u8| {
        let time = format!("2026-01-05T0{hour}:00:00Z");
        json!({"type": "message", "timestamp": time, "message": {"role": "user", "content": time}})
    };
    let lacking = || home.json(["usage"])["summary"]["responses_without_input"].clone();
    write("old", &[said(1)], 100);
    write("new", &[json!({"type": "session_start", "parent": "old"}), said(2)], 500);
    let is_partial = |id: &str| {
        home.conversations().iter().find(|it| it["native_id"] == id).unwrap()["tokens_partial"].clone()
    };
    assert_eq!((lacking(), is_partial("new")), (json!(0), json!(false)));
    write("old", &[said(1), said(3)], 200);
    assert_eq!(lacking(), 1);
    assert_eq!(home.json(["usage"])["summary"]["responses_without_output"], 1);
    home.annals(["usage", "--by", "conversation"]).success().says(" 300+ ").says(" 30+ ");
    assert_eq!(["old", "new"].map(is_partial), [json!(false), json!(true)]);
    home.annals(["show", "new"]).success().says("at least 300 in, 30 out");
}

#[test]
fn the_times_in_a_file_of_hermes_are_those_of_the_importing_machine() {
    let home = Home::new();
    let message = json!({"role": "user", "content": "Hi", "timestamp": "2026-01-05T10:00:00"});
    home.write(".hermes/sessions/s.jsonl", format!("{message}\n"));
    Run::of(home.command(["import"]).env("TZ", "JST-9")).success();
    assert_eq!(home.conversations()[0]["started_at"], "2026-01-05T01:00:00.000Z");
}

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

#[test]
fn forgetting_a_kimi_session_takes_its_prompts_out_of_the_input_history() {
    let home = Home::new();
    let said =
        |message| format!("{}\n", json!({"type": "context.append_message", "time": 1, "message": message}));
    let skill = json!({"kind": "skill_activation", "trigger": "user-slash", "skillName": "review", "skillArgs": "zqskill"});
    let parts = ["zqbefore ", " zqafter"].map(|text| json!({"type": "text", "text": text}));
    let wire = said(json!({"role": "user", "content": parts}))
        + &said(json!({"role": "user", "content": "Review", "origin": skill}));
    home.write(".kimi-code/sessions/wd_shop/session_1/agents/main/wire.jsonl", wire);
    let typed = ["zqbefore [image #1 (8×8)] zqafter", "/skill:review zqskill", "zqother"];
    let log = typed.map(|content| format!("{}\n", json!({"content": content})));
    home.write(".kimi-code/user-history/0a.jsonl", log.concat());
    home.import();
    home.annals(["forget", "--yes", "session_1"]).success();
    home.import();
    assert_eq!(home.prompts("prompts:0a"), ["zqother"]);
    assert!(["zqafter", "zqskill"].iter().all(|it| home.archive_files_with(it).is_empty()));
}

#[test]
fn a_line_of_kimis_input_history_stays_while_a_kept_session_of_its_folder_has_all_its_words() {
    // The MD5 of `/shop`.
    let (home, log) = (Home::new(), "a4309ff6cdbc7cb4c2f2776cfb45bdb8");
    let history = format!(".kimi-code/user-history/{log}.jsonl");
    let session = |id: &str, project: &str, prompts: &[&str]| {
        let folder = format!(".kimi-code/sessions/wd_a/{id}");
        let said = |prompt: &&str| {
            let parts =
                Vec::from_iter(prompt.split("[image #1]").map(|it| json!({"type": "text", "text": it})));
            let message = json!({"role": "user", "content": parts});
            format!("{}\n", json!({"type": "context.append_message", "time": 1, "message": message}))
        };
        home.write(&format!("{folder}/state.json"), json!({"cwd": project}).to_string());
        home.write(&format!("{folder}/agents/main/wire.jsonl"), String::from_iter(prompts.iter().map(said)));
        for prompt in prompts.iter().filter(|_| project == "/shop") {
            home.append(&history, format!("{}\n", json!({"content": prompt})));
        }
        home.import();
    };
    let logged = || home.prompts(&format!("prompts:{log}"));
    home.write(&history, "{\"content\":\"Other\"}\n");
    session("first", "/shop", &["Go", "See [image #1] zqprivate", "Test"]);
    session("kept", "/shop", &["See [image #1] this", "Go"]);
    session("elsewhere", "/acme", &["Test"]);

    home.annals(["forget", "--yes", "first"]).success();
    home.import();

    assert_eq!(logged(), ["Other", "Go", "See [image #1] this", "Go"]);
    assert!(home.archive_files_with("zqprivate").is_empty());
    home.annals(["forget", "--yes", "kept"]).success();
    assert_eq!(logged(), ["Other"]);
    session("later", "/shop", &["Test"]);
    assert_eq!(logged(), ["Other", "Test", "Test"]);
}

#[test]
fn forgetting_a_kimi_session_leaves_the_same_words_in_another_folders_input_history() {
    // The MD5 of `/shop` and of `/acme`.
    let logs = ["a4309ff6cdbc7cb4c2f2776cfb45bdb8", "ac611f33cdc3ef09a58d11eeecbde774"];
    let line = |value: serde_json::Value| format!("{value}\n");
    let said = |text: &&str| {
        line(
            json!({"type": "context.append_message", "time": 1, "message": {"role": "user", "content": text}}),
        )
    };
    let home = Home::new();
    let type_everywhere = |prompts: &[&str]| {
        let wire = String::from_iter(prompts.iter().map(said));
        home.write(".kimi-code/sessions/wd_shop/session_1/agents/main/wire.jsonl", wire);
        for log in logs {
            let typed = ["Other"].iter().chain(prompts).map(|it| line(json!({"content": it})));
            home.write(&format!(".kimi-code/user-history/{log}.jsonl"), String::from_iter(typed));
        }
        home.import();
    };
    // As with a migrated session, only the index has the folder.
    home.write(".kimi-code/session_index.jsonl", line(json!({"sessionId": "session_1", "workDir": "/shop"})));
    type_everywhere(&["Go"]);
    home.annals(["forget", "--yes", "session_1"]).success();
    home.import();
    type_everywhere(&["Go", "Later"]);
    assert_eq!(home.prompts(&format!("prompts:{}", logs[0])), ["Other"]);
    assert_eq!(home.prompts(&format!("prompts:{}", logs[1])), ["Other", "Go", "Later"]);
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

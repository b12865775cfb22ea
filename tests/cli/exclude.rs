//! Nothing of an excluded project is captured.

use serde_json::{Value, json};

use crate::home::{Home, Run, claude_chat, claude_path, claude_turn};

pub(crate) const SECRET: &str = "hunter2quokka";
pub(crate) const CONFIG: &str = "imports.exclude = ['/work/acme']";
pub(crate) const SHOP_THREAD: &str = "01900000-0000-7000-8000-00000000000a";
const ACME_THREAD: &str = "01900000-0000-7000-8000-00000000000b";

/// Writes a Codex rollout of these records after its header, each a second later than the last.
pub(crate) fn rollout(home: &Home, id: &str, project: &str, records: &[(&str, Value)]) {
    let header = ("session_meta", json!({"id": id, "cwd": project}));
    let line = |(second, (kind, payload)): (usize, &(&str, Value))| {
        format!(
            "{}\n",
            json!({"timestamp": format!("2026-01-05T10:00:{second:02}Z"), "type": kind, "payload": payload})
        )
    };
    let lines: String = [&header].into_iter().chain(records).enumerate().map(line).collect();
    home.write(&format!(".codex/sessions/rollout-2026-01-05T10-00-00-{id}.jsonl"), lines);
}

pub(crate) fn said(role: &str, text: &str) -> (&'static str, Value) {
    (
        "response_item",
        json!({"type": "message", "role": role, "content": [{"type": "input_text", "text": text}]}),
    )
}

fn codex_logged(id: &str, second: u32, text: &str) -> String {
    format!("{}\n", json!({"session_id": id, "ts": 1_767_607_200 + second, "text": text}))
}

pub(crate) fn import(home: &Home, config: &str) -> Run {
    home.write("config.toml", config);
    Run::of(home.command(["import", "--explain-skips"]).env("ANNALS_CONFIG", home.path("config.toml")))
        .success()
}

#[test]
fn files_and_lines_that_name_no_project_follow_their_session() {
    let home = Home::with_claude_chat(&["harmless"]);
    home.write(
        ".claude/projects/-work-acme/job.jsonl",
        claude_chat("job", &[SECRET]).replace("/work/shop", "/work/acme/api"),
    );
    home.write(".claude/projects/-work-acme/job/tool-results/out.txt", SECRET);
    let id = "01900000-0000-7000-8000-000000000001";
    let meta = json!({"timestamp": "2026-01-05T10:00:00Z", "type": "session_meta", "payload": {"id": id, "cwd": "/work/acme"}});
    home.write(&format!(".codex/sessions/rollout-2026-01-05T10-00-00-{id}.jsonl"), format!("{meta}\n"));
    let logged =
        |session: &str, text: &str| format!("{}\n", json!({"session_id": session, "ts": 1, "text": text}));
    home.write(".codex/history.jsonl", logged(id, SECRET) + &logged(SHOP_THREAD, "kept"));
    rollout(&home, SHOP_THREAD, "/work/shop", &[]);
    let config = "imports.exclude = ['/work/acme']";

    import(&home, config).says("its project is excluded");
    home.remove(".codex/sessions");
    home.json(["index", "rebuild"]);
    home.append(".codex/history.jsonl", logged(id, SECRET));
    import(&home, config);

    assert!(home.archive_files_with(SECRET).is_empty());
    assert_eq!(home.json(["status"])["waiting"], json!([]));
    assert!(!home.archive_files_with("kept").is_empty());

    import(&home, "");
    assert_eq!(home.prompts("job"), [SECRET]);
}

#[test]
fn a_mistyped_config_file_stops_the_import() {
    Home::with_claude_chat(&[SECRET]).annals(["import", "--config", "typo.toml"]).exits(1).says("typo.toml");
}

#[test]
fn files_that_name_no_project_follow_the_folder_that_is_named_after_it() {
    let home = Home::new();
    let log = |text: &str| {
        json!([{"sessionId": text.len().to_string(), "type": "user", "message": text}]).to_string()
    };
    // The SHA-256 of `/work/acme`.
    let folder = "e3b8fe59972bb48f0a69c48865168b2031c53449c324051a5204a87040c1810d";
    for client in [".qwen", ".gemini"] {
        home.write(&format!("{client}/tmp/{folder}/logs.json"), log(SECRET));
    }
    home.write(".gemini/tmp/shop/logs.json", log("kept"));
    home.write(".gemini/tmp/shop/.project_root", "/work/shop");
    let said = |text: &str| {
        json!({"role": "user", "message": {"content": [{"type": "text", "text": text}]}}).to_string()
    };
    home.write(".cursor/projects/work-acme/agent-transcripts/a.jsonl", said(SECRET));
    home.write(".cursor/projects/work-acme-api/agent-transcripts/b.jsonl", said(SECRET));
    home.write(".cursor/projects/work-tools/agent-transcripts/c.jsonl", said("kept"));

    import(&home, "imports.exclude = ['/work/acme/']");

    assert!(home.archive_files_with(SECRET).is_empty());
    assert_eq!(home.conversations().len(), 2);
}

#[test]
fn a_file_that_is_rejected_stays_out_too() {
    let home = Home::new();
    home.write(
        ".qwen/projects/-work-acme/chats/01900000-0000-7000-8000-000000000001.jsonl",
        json!({"type": "session_metadata", "cwd": "/work/acme", "title": SECRET}).to_string(),
    );
    import(&home, "imports.exclude = ['/work/acme']").says("its project is excluded");
    assert!(home.archive_files_with(SECRET).is_empty());
}

#[test]
fn a_transcript_that_is_too_old_to_import_still_keeps_its_lines_out() {
    let (home, id) = (Home::new(), "01900000-0000-7000-8000-000000000001");
    let rollout = format!(".codex/sessions/rollout-2026-01-05T10-00-00-{id}.jsonl");
    home.write(
        &rollout,
        json!({"type": "session_meta", "payload": {"id": id, "cwd": "/work/acme"}}).to_string(),
    );
    std::fs::File::open(home.path(&rollout)).unwrap().set_modified(std::time::UNIX_EPOCH).unwrap();
    home.write(".codex/history.jsonl", json!({"session_id": id, "ts": 1, "text": SECRET}).to_string());
    home.write("config.toml", "imports.exclude = ['/work/acme']");

    home.json(["import", "--since", "1d", "--config", "home/config.toml"]);

    assert!(home.archive_files_with(SECRET).is_empty());
}

#[test]
fn a_saved_output_waits_for_its_session_and_then_shares_its_fate() {
    let home = Home::new();
    let write = |path: &str, text: String| home.write(&format!(".local/share/opencode/{path}"), text);
    let config = "imports.exclude = ['/work/acme']";
    write("tool-output/tool_acme", SECRET.to_owned());
    write("tool-output/tool_shop", "cut, and the wombat after it".to_owned());
    import(&home, config).says("no session names it yet");

    for id in ["acme", "shop"] {
        let metadata = json!({"outputPath": format!("/data/tool-output/tool_{id}")});
        let state = json!({"status": "completed", "input": {}, "output": "cut", "metadata": metadata});
        let part = json!({"sessionID": id, "type": "tool", "tool": "bash", "callID": "c", "state": state});
        write(
            &format!("storage/session/p/{id}.json"),
            json!({"directory": format!("/work/{id}")}).to_string(),
        );
        write(&format!("storage/message/{id}/m{id}.json"), json!({"role": "assistant"}).to_string());
        write(&format!("storage/part/m{id}/p{id}.json"), part.to_string());
    }
    import(&home, config);

    assert!(home.archive_files_with(SECRET).is_empty());
    assert!(home.json(["show", "shop"]).to_string().contains("the wombat after it"));
    assert_eq!(home.json(["search", "wombat"])["hits"].as_array().unwrap().len(), 1);
    assert_eq!(home.conversations().len(), 1);
    home.json(["forget", "shop", "--yes"]);
    assert!(home.archive_files_with("wombat").is_empty());
}

#[test]
fn a_line_waits_for_the_file_that_names_its_project_and_status_counts_it() {
    let home = Home::new();
    home.write(
        ".codex/history.jsonl",
        codex_logged(ACME_THREAD, 0, SECRET) + &codex_logged(SHOP_THREAD, 0, "wombat"),
    );
    import(&home, CONFIG);
    home.annals(["status"]).success().says("codex: 2 records in 1 file: nothing names its project yet");
    assert!(home.archive_files_with("wombat").is_empty());

    rollout(&home, ACME_THREAD, "/work/acme", &[]);
    rollout(&home, SHOP_THREAD, "/work/shop", &[]);
    import(&home, CONFIG);

    assert_eq!(home.json(["status"])["waiting"], json!([]));
    assert!(!home.archive_files_with("wombat").is_empty());
    for private in [SECRET, "/work/acme", ACME_THREAD] {
        assert!(home.archive_files_with(private).is_empty(), "{private}");
    }
}

#[test]
fn a_folder_named_by_a_hash_waits_until_any_client_records_its_path() {
    let home = Home::new();
    let folder = &annals_clients::client("gemini-cli").unwrap().profile().folders_of("/work/shop")[0];
    home.write(
        &format!(".gemini/{folder}/logs.json"),
        json!([{"sessionId": "early", "message": "wombat"}]).to_string(),
    );
    import(&home, CONFIG).says("nothing names its project yet");

    home.write(&claude_path("chat"), claude_chat("chat", &["harmless"]));
    import(&home, CONFIG);

    assert_eq!(home.prompts("early"), ["wombat"]);
}

#[test]
fn a_torn_end_waits_and_is_archived_once_it_is_whole() {
    let (home, turn) = (Home::with_claude_chat(&["first"]), claude_turn("chat", 1, "wombat"));
    let (start, rest) = turn.split_at(turn.find("wombat").unwrap() + 6);
    home.append(&claude_path("chat"), start);
    import(&home, CONFIG).says("torn or damaged");
    assert!(home.archive_files_with("wombat").is_empty());

    home.append(&claude_path("chat"), rest);
    import(&home, CONFIG);

    assert_eq!(home.prompts("chat"), ["first", "wombat"]);
}

/// Codex writes a prompt, here and in its log, before the record that names the new working directory.
#[test]
fn a_session_that_enters_an_excluded_folder_stays_out_from_that_prompt_on() {
    let records = [
        said("user", "wombat"),
        said("assistant", "numbat"),
        said("user", SECRET),
        ("turn_context", json!({"cwd": "/work/acme/api"})),
        said("assistant", SECRET),
        ("turn_context", json!({"cwd": "/work/shop"})),
        said("user", SECRET),
    ];
    for seen_first in 0..=records.len() {
        let home = Home::new();
        home.write(
            ".codex/history.jsonl",
            codex_logged(SHOP_THREAD, 1, "logged first") + &codex_logged(SHOP_THREAD, 3, SECRET),
        );
        for count in [seen_first, records.len()] {
            rollout(&home, SHOP_THREAD, "/work/shop", &records[..count]);
            import(&home, CONFIG);
        }
        home.remove(".codex/sessions");
        annals_store::disk::remove(&home.archive().join("derived")).unwrap();
        home.append(".codex/history.jsonl", codex_logged(SHOP_THREAD, 9, SECRET));
        import(&home, CONFIG);

        assert_eq!(home.archive_files_with(SECRET), Vec::<std::path::PathBuf>::new(), "{seen_first}");
        assert_eq!(home.prompts(SHOP_THREAD), ["wombat"]);
        assert!(["numbat", "logged first"].iter().all(|it| !home.archive_files_with(it).is_empty()));

        rollout(&home, SHOP_THREAD, "/work/shop", &records);
        import(&home, "");
        home.json(["rebuild", "--from-raw"]);
        assert_eq!(home.prompts(SHOP_THREAD), ["wombat", SECRET, SECRET]);
    }
}

#[test]
fn a_session_stays_out_when_the_note_of_it_is_lost() {
    let records = [
        said("user", "wombat"),
        said("assistant", "numbat"),
        ("turn_context", json!({"cwd": "/work/acme"})),
        said("user", SECRET),
    ];
    for (lost, status) in [(&["raw/excluded"][..], 0), (&["raw/excluded", "raw/spare"], 1)] {
        let home = Home::new();
        home.write(".config/annals/config.toml", CONFIG);
        rollout(&home, SHOP_THREAD, "/work/shop", &records);
        home.import();
        home.remove(".codex/sessions");
        lost.iter().for_each(|it| annals_store::disk::remove(&home.archive().join(it)).unwrap());
        let log = codex_logged(SHOP_THREAD, 1, "logged first") + &codex_logged(SHOP_THREAD, 4, SECRET);
        home.write(".codex/history.jsonl", log);

        home.annals(["verify"]).exits(1).says("excluded");
        home.annals(["import"]).exits(status);
        home.annals(["verify", "--repair"]).exits(status);
        home.append(".codex/history.jsonl", codex_logged(SHOP_THREAD, 9, SECRET));
        home.import();

        assert_eq!(home.json(["verify"])["lost"].as_array().unwrap().len(), status as usize);
        assert_eq!(home.archive_files_with(SECRET), Vec::<std::path::PathBuf>::new());
        assert!(!home.archive_files_with("logged first").is_empty());
    }
}

#[test]
fn what_was_archived_before_an_exclusion_stays_until_it_is_forgotten() {
    let home = Home::with_claude_chat(&["harmless"]);
    home.write(
        ".claude/projects/-work-acme/job.jsonl",
        claude_chat("job", &[SECRET]).replace("/work/shop", "/work/acme"),
    );
    home.import();
    home.write(".config/annals/config.toml", CONFIG);
    home.import();
    assert_eq!(home.prompts("job"), [SECRET]);
    home.annals(["status"]).success().says("cover 1 archived conversation").says("forget --excluded");

    home.annals(["forget", "--excluded", "--yes"]).success().says("Erased 1 conversation");

    assert!(home.archive_files_with(SECRET).is_empty());
    assert_eq!(home.json(["status"])["excluded_conversations"], 0);
    assert_eq!(home.prompts("chat"), ["harmless"]);
}

#[test]
fn the_exclusions_in_dot_config_count_wherever_the_system_keeps_its_own() {
    let home = Home::new();
    rollout(&home, ACME_THREAD, "/work/acme", &[said("user", SECRET)]);
    home.write(".config/annals/config.toml", CONFIG);
    for system_file in ["", "[prices]"] {
        if !system_file.is_empty() {
            home.write("preferences/annals/config.toml", system_file);
        }
        Run::of(home.command(["import"]).env("XDG_CONFIG_HOME", home.path("preferences"))).success();
        assert!(home.archive_files_with(SECRET).is_empty());
    }
}

#[test]
fn a_commands_output_that_no_session_names_is_tied_to_one_by_its_text() {
    let home = Home::new();
    let write = |path: &str, text: &str| home.write(&format!(".local/share/opencode/{path}"), text);
    write("shell/p/sh_shop.out", "a wombat");
    import(&home, "");

    for (id, text) in [("acme", SECRET), ("shop", "a wombat, and more")] {
        let state = json!({"status": "completed", "input": {}, "content": [{"type": "text", "text": text}]});
        let part = json!({"sessionID": id, "type": "tool", "name": "shell", "id": "c", "state": state});
        write(&format!("shell/p/sh_{id}.out"), text);
        write(
            &format!("storage/session/p/{id}.json"),
            &json!({"directory": format!("/work/{id}")}).to_string(),
        );
        write(&format!("storage/part/m{id}/p{id}.json"), &part.to_string());
    }
    import(&home, CONFIG);
    assert!(home.archive_files_with(SECRET).is_empty());
    let whole = blake3::hash(b"a wombat, and more").to_string();
    assert!(home.json(["raw", "list"]).to_string().contains(&whole));

    home.json(["forget", "shop", "--yes"]);
    import(&home, "");
    assert!(home.archive_files_with("wombat").is_empty());
}

#[test]
fn a_subagent_that_got_ahead_of_its_excluded_parent_is_erased() {
    let home = Home::new();
    rollout(&home, SHOP_THREAD, "/tmp/worktree", &[said("user", SECRET), said("assistant", "Done.")]);
    let path = format!(".codex/sessions/rollout-2026-01-05T10-00-00-{SHOP_THREAD}.jsonl");
    let source = json!({"subagent": {"thread_spawn": {"parent_thread_id": ACME_THREAD}}});
    let text = std::fs::read_to_string(home.path(&path)).unwrap();
    home.write(&path, text.replacen(r#""cwd""#, &format!(r#""source":{source},"cwd""#), 1));
    import(&home, CONFIG);
    assert_eq!(home.conversations().len(), 1);

    rollout(&home, ACME_THREAD, "/work/acme", &[said("user", "Start one.")]);
    import(&home, CONFIG);

    assert!(home.archive_files_with(SECRET).is_empty());
}

#[test]
fn a_folder_stays_excluded_when_its_name_is_redacted_or_its_accents_are_written_apart() {
    let home = Home::with_claude_chat(&["It is acmecorp2024."]);
    let config = "imports.exclude = ['/work/acmecorp2024', '/work/caf\u{e9}']";
    import(&home, config);
    crate::redact::redact(&home, "acmecorp2024").success();
    rollout(&home, ACME_THREAD, "/work/acmecorp2024", &[said("user", SECRET)]);
    rollout(&home, SHOP_THREAD, "/work/cafe\u{301}", &[said("user", SECRET)]);

    import(&home, config);

    assert!(home.archive_files_with(SECRET).is_empty());
}

#[cfg(unix)]
#[test]
fn an_exclusion_that_would_be_missed_stops_the_import() {
    let (home, file) = (Home::with_claude_chat(&["Hello."]), ".config/annals/config.toml");
    home.write(file, "imports.exclude = ['/work/shop ']");
    home.annals(["import"]).exits(1).says("ends in a space");
    home.remove(file);
    std::os::unix::fs::symlink("moved.toml", home.path(file)).unwrap();
    home.annals(["import"]).exits(1).says("is a link to nothing");
}

#[test]
fn the_note_of_an_import_names_no_project() {
    let home = Home::with_claude_chat(&["Hello."]);
    home.write(".claude/projects/-work-acme/memory/MEMORY.md", SECRET);
    home.write(".claude/projects/-work-acme/sessions-index.json", SECRET);
    home.write(".cursor/projects/work-acme/terminals/1.txt", SECRET);
    import(&home, CONFIG).says("work-acme");
    assert!(home.archive_files_with("acme").is_empty());
    assert!(!home.archive_files_with("projects/*/sessions-index").is_empty());
}

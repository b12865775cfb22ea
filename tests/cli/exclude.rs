//! Nothing of an excluded project is captured.

use serde_json::json;

use crate::home::{Home, Run, claude_chat};

const SECRET: &str = "hunter2quokka";

fn import(home: &Home, config: &str) -> Run {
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
    home.write(".codex/history.jsonl", logged(id, SECRET) + &logged("other", "kept"));
    let config = "imports.exclude = ['/work/acme']";

    import(&home, config).says("its project is excluded");
    home.remove(".codex/sessions");
    home.append(".codex/history.jsonl", logged(id, SECRET));
    import(&home, config);

    assert!(home.archive_files_with(SECRET).is_empty());
    assert_eq!(home.prompts("other"), ["kept"]);
    assert_eq!(home.conversations().len(), 2);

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
    home.write(".qwen/tmp/another/logs.json", log("kept"));
    let said = |text: &str| {
        json!({"role": "user", "message": {"content": [{"type": "text", "text": text}]}}).to_string()
    };
    home.write(".cursor/projects/work-acme/agent-transcripts/a.jsonl", said(SECRET));
    home.write(".cursor/projects/work-acme-tools/agent-transcripts/b.jsonl", said("kept"));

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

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

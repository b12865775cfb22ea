//! `raw/` alone gives everything back.

use std::fs;

use serde_json::json;

use crate::home::{Home, claude_chat, claude_path, claude_turn, size_of};

fn grown_and_rewritten() -> Home {
    let home = Home::with_claude_chat(&["first"]);
    home.import();
    home.append(&claude_path("chat"), claude_turn("chat", 1, "second"));
    home.import();
    home.write(&claude_path("chat"), claude_chat("chat", &["first", "other"]));
    home.import();
    home.remove(".claude");
    home
}

#[test]
fn raw_alone_gives_the_same_answers_and_a_second_run_appends_nothing() {
    let home = grown_and_rewritten();
    let answers = home.answers();
    assert_eq!(home.json(["rebuild", "--from-raw"])["conversations_changed"], 0);
    ["log", "derived"].iter().for_each(|folder| fs::remove_dir_all(home.archive().join(folder)).unwrap());

    assert_eq!(home.json(["rebuild", "--from-raw", "--dry-run"])["conversations_changed"], 1);
    assert_eq!(
        home.json(["rebuild", "--from-raw", "--provider", "claude", "--since", "all"])["conversations_changed"],
        1
    );
    assert_eq!(home.answers(), answers);

    let log = size_of(&home.archive().join("log"));
    assert_eq!(home.json(["rebuild", "--from-raw"])["conversations_changed"], 0);
    assert_eq!(size_of(&home.archive().join("log")), log);
}

#[test]
fn missing_views_are_made_again_unasked_or_on_request() {
    let home = grown_and_rewritten();
    let (answers, hits) = (home.answers(), home.json(["search", "second"]));
    home.annals(["index", "rebuild"]).success();
    assert_eq!(home.answers(), answers);
    fs::remove_dir_all(home.archive().join("derived")).unwrap();
    assert_eq!(home.json(["search", "second"]), hits);
    assert_eq!(home.answers(), answers);
}

#[test]
fn a_tree_that_is_rejected_later_keeps_its_last_view() {
    let (home, session) = (Home::new(), "11111111-1111-4111-8111-111111111111");
    let path = format!(".qwen/projects/-work-shop/chats/{session}.jsonl");
    let line = |id: &str, parent: Option<&str>| {
        let message = json!({"role": "user", "parts": [{"text": id}]});
        format!(
            "{}\n",
            json!({"uuid": id, "parentUuid": parent, "sessionId": session, "type": "user", "cwd": "/work/shop", "message": message})
        )
    };
    home.write(&path, line("first", None));
    home.import();
    home.append(&path, line("second", Some("first")) + &line("orphan", Some("missing")));
    assert_eq!(home.import()["rejected"].as_array().unwrap().len(), 1);

    for _ in 0..2 {
        assert_eq!(home.prompts(session), ["first"]);
        assert!(home.json(["show", session])["behind"].is_string());
        ["log", "derived"].iter().for_each(|folder| fs::remove_dir_all(home.archive().join(folder)).unwrap());
    }
}

#[test]
fn the_documented_script_recovers_files_with_stock_tools() {
    let home = grown_and_rewritten();
    let Some(machine) = recover_with_stock_tools(&home) else { return };
    assert_eq!(
        fs::read_to_string(machine.join(claude_path("chat"))).unwrap(),
        claude_chat("chat", &["first", "other"])
    );
}

/// Runs `recover.sh` if its tools are installed, and gives the folder that stands for the home.
pub(crate) fn recover_with_stock_tools(home: &Home) -> Option<std::path::PathBuf> {
    run_recovery_script(home)?.success();
    Some(fs::read_dir(home.scratch("back")).unwrap().next().unwrap().unwrap().path())
}

/// Runs `recover.sh` into the scratch folder `back`, if its tools are installed.
pub(crate) fn run_recovery_script(home: &Home) -> Option<crate::home::Run> {
    let has = |tool: &str| std::process::Command::new(tool).arg("--version").output().is_ok();
    if !["zstd", "b3sum", "jq"].into_iter().all(has) {
        assert!(std::env::var_os("CI").is_none(), "zstd, b3sum and jq must be installed");
        return None;
    }
    let mut script = std::process::Command::new("sh");
    script
        .arg(concat!(env!("CARGO_MANIFEST_DIR"), "/docs/recover.sh"))
        .arg(home.archive())
        .arg(home.scratch("back"));
    Some(crate::home::Run::of(&mut script))
}

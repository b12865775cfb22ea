//! The history that faults are thrown at, and what an archive of it must answer.

use serde_json::{Value, json};

use crate::home::{Home, Run, claude_chat, claude_path, claude_turn, noise};

pub(crate) const SECRET: &str = "hunter2quokka";
/// Long enough to be redacted as keys are.
pub(crate) const KEY: &str = "Vq7wKz2mRt9xLp4nBs6dHc3jYf8gWe5uAi1oZk0vMq2rTx7yNb4sLd9hGc6jPw3e";
const PROMPT_LOG: &str = ".claude/history.jsonl";

fn logged(session: &str, prompt: &str) -> String {
    let time = 1_767_607_200_000_u64;
    format!(
        "{}\n",
        json!({"display": prompt, "timestamp": time, "project": "/work/shop", "sessionId": session})
    )
}

/// Three sessions and a log of their prompts, none imported yet.
pub(crate) fn home() -> Home {
    let home = Home::with_claude_chat(&["why is the cart empty", &noise(1, 4000)]);
    home.write(&claude_path("leak"), claude_chat("leak", &[SECRET]));
    home.write(&claude_path("old"), claude_chat("old", &["the cart of long ago", KEY]));
    home.write(PROMPT_LOG, logged("chat", "why is the cart empty") + &logged("leak", SECRET));
    std::fs::create_dir(home.archive()).unwrap();
    home
}

/// Goes on working: one session grows, and another begins.
pub(crate) fn work(home: &Home, round: u32) {
    let session = format!("new{round}");
    home.append(&claude_path("chat"), claude_turn("chat", 2 + round, "the cart again"));
    home.write(&claude_path(&session), claude_chat(&session, &["a second cart"]));
    home.append(PROMPT_LOG, logged(&session, "a second cart"));
}

/// [`home`], imported before and after some work.
pub(crate) fn archived() -> Home {
    let home = home();
    home.import();
    work(&home, 0);
    home.import();
    home
}

/// Each archived version's path and hash, sorted.
pub(crate) fn versions(home: &Home) -> Vec<(String, String)> {
    let listed = home.json(["raw", "list", "--versions"]);
    let version = |it: &Value| (it["path"].as_str().unwrap().into(), it["hash"].as_str().unwrap().into());
    let mut versions: Vec<_> = listed["files"].as_array().unwrap().iter().map(version).collect();
    versions.sort();
    versions
}

/// What the views, the log and the search index answer.
pub(crate) fn answers(home: &Home) -> Value {
    json!({
        "hits": hits(&home.json(["search", "cart", "--limit", "99"])),
        "list": home.conversations(),
        "show": home.json(["show", "chat"]),
        "usage": home.json(["usage"]),
        "versions": versions(home),
    })
}

/// The hits of a search, whose order may depend on how the index is split.
pub(crate) fn hits(found: &Value) -> Vec<String> {
    let mut hits: Vec<_> = found["hits"].as_array().unwrap().iter().map(Value::to_string).collect();
    hits.sort();
    hits
}

/// Checks that a run ended by itself, and said why if it failed.
#[track_caller]
pub(crate) fn ends_well(run: Run) -> Run {
    assert!(matches!(run.status, Some(0 | 1)) && !run.stderr.contains("panicked"), "{run:#?}");
    assert!(run.status == Some(0) || !(run.stderr.is_empty() && run.stdout.is_empty()), "{run:#?}");
    run
}

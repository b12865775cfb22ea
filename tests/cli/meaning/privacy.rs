//! Vectors keep nothing that was erased, and give away nothing that is masked.

use std::fs;

use serde_json::json;

use super::{embed, file_of, found, shop, switch_on, vector_files};
use crate::home::{Home, claude_chat, claude_path, claude_turn};
use crate::mcp::Client;
use crate::redact::redact;
use crate::sync::{publish, recover, sync};

#[test]
fn erasures_reach_vectors_without_a_model_and_by_sync() {
    let forget = |home: &Home| _ = home.annals(["forget", "login", "--yes"]).success();
    let cover = |home: &Home| _ = redact(home, "Add a login test");
    for erase in [forget as fn(&Home), cover] {
        let laptop = shop();
        let remote = publish(&laptop);
        let desktop = recover(&remote);
        let kept = [&laptop, &desktop].map(|home| {
            switch_on(home);
            fs::remove_dir_all(home.scratch("model")).unwrap();
            let mut files = vector_files(home);
            files.remove(&file_of(home, "login")).unwrap();
            files
        });

        erase(&laptop);
        assert_eq!(vector_files(&laptop), kept[0]);
        sync(&laptop, &remote);
        sync(&desktop, &remote);
        assert_eq!(vector_files(&desktop), kept[1]);
    }
}

#[test]
fn a_secret_never_reaches_the_model() {
    let home = shop();
    home.write(&claude_path("leak"), claude_chat("leak", &["Its colour is off.", "Try marmalade-7Qx93zk."]));
    home.import();
    switch_on(&home);
    let mut client = Client::start(&home);
    let mut finds = |words| client.call("find", json!({"query": words}))["conversations"].get(0).is_some();
    assert!(finds("conserve") && finds("shade"));

    // Only now is it known for a secret.
    home.append(&claude_path("leak"), claude_turn("leak", 2, "DB_PASSWORD=marmalade-7Qx93zk"));
    home.import();
    assert!(!finds("conserve"));

    embed(&home);
    assert!(!finds("conserve") && finds("shade"));
    assert!(found(&home, "conserve").is_empty());
}

#[test]
fn a_subagent_that_grows_outdates_its_parent() {
    let home = shop();
    switch_on(&home);
    let lines =
        claude_turn("cart", 0, "A secret may be here.").replace("\"cwd\"", "\"isSidechain\":true,\"cwd\"");
    home.write(".claude/projects/-work-shop/cart/subagents/agent-a1.jsonl", lines.replace("cart-", "agent-"));
    home.import();
    assert_eq!(
        home.json(["status"])["meaning"],
        json!({"model": home.scratch("model"), "embedded": 2, "pending": 1})
    );
    assert_eq!(embed(&home), 0);
}

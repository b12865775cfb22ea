//! The archive stays small, and folding it changes no answer.

use std::fs;

use crate::home::{Home, claude_path, claude_turn, noise, size_of};

#[test]
fn small_imports_are_folded_unasked_and_lose_no_version() {
    let home = Home::with_claude_chat(&[&noise(0, 500_000)]);
    home.import();
    let (before, mut versions) = (size_of(&home.archive().join("raw")), Vec::new());
    for turn in 1..=50 {
        home.append(&claude_path("chat"), claude_turn("chat", turn, "one more"));
        versions.push(fs::read_to_string(home.path(&claude_path("chat"))).unwrap());
        home.import();
    }
    assert!(size_of(&home.archive().join("raw")) - before < 50_000);
    assert!(fs::read_dir(home.archive().join("raw/packs")).unwrap().count() < 20);
    for bytes in versions.iter().step_by(7) {
        assert!(
            home.annals(["raw", "cat", &blake3::hash(bytes.as_bytes()).to_string()]).success().stdout
                == *bytes
        );
    }
    assert_eq!(home.prompts("chat").len(), 51);
}

#[test]
fn compaction_changes_no_answer() {
    let home = Home::with_claude_chat(&["first"]);
    for turn in 1..5 {
        home.import();
        home.append(&claude_path("chat"), claude_turn("chat", turn, "one more"));
    }
    home.write(&claude_path("other"), claude_turn("other", 0, "another"));
    home.import();
    let (answers, versions) = (home.answers(), home.json(["raw", "list", "--versions"]));

    let report = home.json(["compact"]);

    assert!(report["after"]["raw"].as_u64() < report["before"]["raw"].as_u64());
    assert_eq!(fs::read_dir(home.archive().join("raw/packs")).unwrap().count(), 1);
    for gone in ["", "derived", "log"] {
        if !gone.is_empty() {
            fs::remove_dir_all(home.archive().join(gone)).unwrap();
        }
        assert_eq!(home.answers(), answers);
        assert_eq!(home.json(["raw", "list", "--versions"]), versions);
    }
    assert_eq!(home.json(["rebuild", "--from-raw"])["conversations_changed"], 0);
}

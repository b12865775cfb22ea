//! Sources that change behind annals' back, or are not what they seem.

use std::fs::{self, File};

use crate::home::{Home, claude_chat, claude_path};

#[test]
fn a_rewrite_under_the_same_size_and_time_is_noticed() {
    let home = Home::with_claude_chat(&["aaaa"]);
    let path = home.path(&claude_path("chat"));
    let modified = fs::metadata(&path).unwrap().modified().unwrap();
    // By the second import the file is old enough for its stamp to be trusted.
    home.import();
    home.import();

    home.write(&claude_path("chat"), claude_chat("chat", &["bbbb"]));
    File::options().write(true).open(&path).unwrap().set_modified(modified).unwrap();

    assert_eq!(home.import()["files_stored"], 1);
    assert_eq!(home.prompts("chat"), ["bbbb"]);
}

#[test]
fn every_version_of_a_file_that_was_cut_replaced_and_deleted_reads_back() {
    let home = Home::new();
    let whole = claude_chat("chat", &["one", "two"]);
    let versions = [&whole, &whole[..whole.len() / 3], "", &claude_chat("chat", &["other"])];
    for version in versions {
        home.remove(&claude_path("chat"));
        home.write(&claude_path("chat"), version);
        home.import();
    }
    home.remove(&claude_path("chat"));
    home.import();

    for version in versions {
        let hash = blake3::hash(version.as_bytes()).to_string();
        assert_eq!(home.annals(["raw", "cat", &hash]).success().stdout, version);
    }
    assert_eq!(home.json(["verify"])["versions"], 4);
}

#[cfg(unix)]
#[test]
fn link_loops_and_fifos_are_skipped() {
    use std::os::unix::fs::symlink;
    let home = Home::with_claude_chat(&["hello"]);
    symlink(home.path(".claude/projects"), home.path(".claude/projects/-work-shop/round")).unwrap();
    symlink("knot.jsonl", home.path(&claude_path("knot"))).unwrap();
    let fifo = std::process::Command::new("mkfifo").arg(home.path(&claude_path("pipe"))).status();
    assert!(fifo.unwrap().success());

    let report = home.import();

    assert_eq!(report["files_stored"], 1);
    assert_eq!(report["skipped"].as_array().unwrap().len(), 3, "{report:#}");
}

#[test]
fn a_table_that_is_not_known_is_reported() {
    let home = Home::new();
    home.write(".copilot/session-store.db", "");
    let database = rusqlite::Connection::open(home.path(".copilot/session-store.db")).unwrap();
    database.execute_batch("CREATE TABLE chats (text); INSERT INTO chats VALUES ('Hi')").unwrap();

    assert_eq!(home.import()["skipped"][0]["reason"], "not a known kind of history: the table chats");
}

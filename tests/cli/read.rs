//! Listing, showing and auditing conversations.

use std::io::Read;
use std::process::Stdio;

use serde_json::json;

use crate::home::{Home, claude_chat, claude_path, claude_turn, noise};

fn demo() -> Home {
    let home = Home::new();
    home.annals(["import", "--home", concat!(env!("CARGO_MANIFEST_DIR"), "/fixtures/demo-home")]).success();
    home
}

#[test]
fn the_demo_home_lists_and_shows() {
    let home = demo();
    insta::assert_snapshot!("list", home.annals(["list"]).success().stdout);
    insta::assert_snapshot!("show", home.annals(["show", "2b9d"]).success().stdout);
}

#[test]
fn filters_narrow_the_list() {
    let home = demo();
    let count = |filters: &str| {
        let listed = home.annals(["list", "--json"].into_iter().chain(filters.split(' '))).success().json();
        listed["conversations"].as_array().unwrap().len()
    };
    assert_eq!(count("--kind all"), 8);
    assert_eq!(count("--provider qwen"), 2);
    assert_eq!(count("--project shop --source codex,qwen"), 2);
    assert_eq!(count("--since 2026-12-09 --until 2026-12-11"), 2);
    assert_eq!(count("--model OPUS"), 1);
    assert_eq!(count("--commit 4f2a9c1e77"), 1);
    assert_eq!(count("--file src/feed.ts"), 1);
    assert_eq!(count("--limit 3"), 3);
}

#[test]
fn wrong_arguments_say_what_would_be_right() {
    let home = demo();
    home.annals(["list", "--source", "c"]).exits(2).says("claude-code or codex");
    home.annals(["list", "--since", "soon"]).exits(2).says("30d");
    home.annals(["show", "nothing"]).exits(1).says("annals list");
    home.annals(["raw", "cat", "zz"]).exits(1).says("raw list --versions");
}

#[test]
fn an_empty_archive_says_what_to_do_and_is_not_created_by_reading() {
    let home = Home::new();
    for command in ["list", "status", "usage"] {
        home.annals([command]).success().says("annals import");
    }
    assert_eq!(home.json(["list"]), json!({"conversations": []}));
    assert!(!home.archive().exists());
}

#[test]
fn escape_codes_in_a_conversation_reach_no_terminal() {
    let home = Home::with_claude_chat(&["\x1b]0;title\x07 \x1b[2J"]);
    home.import();
    for command in [&["list"][..], &["show", "chat"], &["log"], &["search", "title"]] {
        assert!(!home.annals(command).success().stdout.contains(['\x1b', '\x07']), "{command:?}");
    }
}

#[test]
fn a_message_leads_to_its_bytes_and_to_the_capture_that_first_saw_them() {
    let home = Home::with_claude_chat(&["first"]);
    home.import();
    home.append(&claude_path("chat"), claude_turn("chat", 1, "second"));
    home.import();
    let message = &home.json(["show", "chat"])["messages"][0];
    let line = claude_turn("chat", 0, "first").lines().next().unwrap().to_owned();

    let file = home.annals(["raw", "cat", message["raw"][0]["hash"].as_str().unwrap()]).success().stdout;
    let [offset, length] =
        ["offset", "length"].map(|field| message["raw"][0][field].as_u64().unwrap() as usize);
    assert_eq!(file[offset..offset + length], line);

    let original =
        &home.json(["show", "chat", "--at", message["id"].as_str().unwrap(), "--original"])["originals"][0];
    assert_eq!(original["text"], line);
    assert_eq!(original["capture"], home.json(["raw", "list", "--versions"])["files"][0]);
}

#[test]
fn a_summary_in_another_file_gives_the_title() {
    let home = Home::new();
    home.write(
        &claude_path("chat"),
        claude_chat("chat", &["first"]).replace(r#""cwd""#, r#""version":"1.0.128","cwd""#),
    );
    home.import();
    home.write(
        &claude_path("later"),
        format!("{}\n", json!({"type": "summary", "summary": "The cart", "leafUuid": "chat-1"})),
    );
    home.import();
    assert_eq!(home.json(["show", "chat"])["title"], "The cart");
    assert_eq!(home.json(["restore", "chat", "--to", "back"])["restored"].as_array().unwrap().len(), 1);
}

#[test]
fn a_closed_pipe_is_no_error() {
    let home = Home::with_claude_chat(&[&noise(0, 1 << 20)]);
    home.import();
    for command in [&["show", "chat"][..], &["show", "chat", "--json"]] {
        let mut child = home.command(command).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        child.stdout.take().unwrap().read_exact(&mut [0]).unwrap();
        let output = child.wait_with_output().unwrap();
        assert!(output.status.success() && output.stderr.is_empty(), "{output:?}");
    }
}

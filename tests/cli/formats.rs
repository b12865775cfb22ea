//! Each released format has an archive and a sync remote in `fixtures/`, which must keep opening whole.

use std::fs;
use std::path::Path;

use serde_json::{Value, json};

use crate::home::{Home, Run, prompts};

const FORMAT_1: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/fixtures/format-1");

fn copy(from: &str, to: &Path) {
    let from = Path::new(FORMAT_1).join(from);
    for entry in walkdir::WalkDir::new(&from).into_iter().map(|entry| entry.unwrap().into_path()) {
        let target = to.join(entry.strip_prefix(&from).unwrap());
        if entry.is_dir() {
            fs::create_dir_all(target).unwrap()
        } else {
            fs::copy(entry, target).map(drop).unwrap()
        }
    }
}

/// Checks every byte, and gives what no later parser may change.
fn contents(home: &Home) -> String {
    let mut lines = Vec::new();
    for it in home.conversations() {
        let shown = home.json(["show", it["id"].as_str().unwrap(), "--all-branches"]);
        lines.push(json!([it["id"], it["title"], it["usage"]["output"], prompts(&shown)]));
    }
    let versions = home.json(["raw", "list", "--versions"]);
    for file in versions["files"].as_array().unwrap() {
        let bytes = home.command(["raw", "cat", file["hash"].as_str().unwrap()]).output().unwrap().stdout;
        assert_eq!(file["hash"], blake3::hash(&bytes).to_string());
        lines.push(json!([file["path"], file["captured_at"], file["hash"]]));
    }
    assert_eq!(home.json(["verify"])["ok"], true);

    // The tombstone still holds.
    home.write(
        ".claude/history.jsonl",
        "{\"display\":\"A password\",\"timestamp\":1,\"sessionId\":\"erased\"}\n",
    );
    home.import();
    home.annals(["show", "erased"]).exits(1);
    lines.iter().map(Value::to_string).collect::<Vec<_>>().join("\n")
}

#[test]
fn format_1_opens_whole_with_its_log_from_raw_alone_and_from_its_remote() {
    let [whole, raw, synced] = std::array::from_fn(|_| Home::new());
    copy("archive", &whole.archive());
    copy("archive/raw", &raw.archive().join("raw"));
    copy("remote", &synced.scratch("remote"));
    Run::of(synced.command(["sync", "remote"]).env("ANNALS_SYNC_PASSPHRASE", "format one")).success();

    let expected = contents(&whole);
    insta::assert_snapshot!("format_1", expected);
    assert_eq!(contents(&raw), expected);
    assert_eq!(contents(&synced), expected);
}

//! Input at and past the stated limits, under a memory cap. Past a limit the bytes are still archived.

use std::fs::File;
use std::io::{BufWriter, Write};

use annals_clients::read::MAX_RECORD;

use crate::home::{Home, Run, claude_chat, claude_path, claude_turn};
use crate::scene::ends_well;
use crate::stepper::capped;

const MEMORY: u64 = 1 << 30;
const ROLLOUT: &str =
    ".codex/sessions/2026/01/05/rollout-2026-01-05T10-00-00-019b8d9a-0000-7000-8000-000000000001.jsonl.zst";

fn under_cap(home: &Home, arguments: &[&str]) -> Run {
    ends_well(Run::of(capped(home.command(arguments).env("RAYON_NUM_THREADS", "2"), MEMORY))).success()
}

/// Imports under the cap, and checks that `file` is archived whole.
fn import(home: &Home, file: &str) -> Run {
    let run = under_cap(home, &["import"]);
    let hash = blake3::Hasher::new().update_reader(File::open(home.path(file)).unwrap()).unwrap().finalize();
    assert_eq!(home.json(["raw", "list"])["files"][0]["hash"], hash.to_string());
    under_cap(home, &["verify"]);
    run
}

/// A chat whose second prompt is `megabytes` of words.
fn with_long_line(megabytes: usize) -> Home {
    let home = Home::with_claude_chat(&["before"]);
    let turn = claude_turn("chat", 1, "WORDS");
    let (head, tail) = turn.split_once("WORDS").unwrap();
    let mut file =
        BufWriter::new(File::options().append(true).open(home.path(&claude_path("chat"))).unwrap());
    let words = "many more words ".repeat(1 << 16);
    let last = claude_turn("chat", 2, "after");
    let parts =
        [head].into_iter().chain(std::iter::repeat_n(&*words, megabytes)).chain([" needle", tail, &last]);
    parts.for_each(|part| file.write_all(part.as_bytes()).unwrap());
    file.flush().unwrap();
    home
}

#[test]
fn nesting_without_end_costs_at_most_its_own_line() {
    let home = Home::new();
    let deep = "[".repeat(200_000) + &"]".repeat(200_000);
    let call = format!(r#"[{{"type":"tool_use","id":"t","name":"Bash","input":{{"command":{deep}}}}}]"#);
    let lines = [
        claude_chat("chat", &["before"]),
        claude_turn("chat", 1, "call").replace(r#"[{"type":"text","text":"Reply 1."}]"#, &call),
        claude_turn("chat", 2, "DEEP").replace(r#""DEEP""#, &deep),
        r#"{"a":"#.repeat(200_000) + "\n",
        claude_turn("chat", 3, "after"),
    ];
    home.write(&claude_path("chat"), lines.concat());

    import(&home, &claude_path("chat")).says("with damaged lines");
    for format in [&["show", "chat", "--all-branches"][..], &["show", "chat", "--all-branches", "--json"]] {
        under_cap(&home, format).says("before").says("after");
    }
}

#[test]
#[ignore = "slow"]
fn a_line_of_64_mib_is_read() {
    let home = with_long_line(64);
    import(&home, &claude_path("chat"));
    under_cap(&home, &["search", "needle"]).says("words");
    under_cap(&home, &["show", "chat", "--json"]).says("needle");
}

#[test]
#[ignore = "slow"]
fn a_line_past_the_limit_is_archived_and_costs_no_other() {
    let home = with_long_line(5 * (MAX_RECORD >> 20));
    import(&home, &claude_path("chat"));
    under_cap(&home, &["import", "--json"]).says("longer than the limit");
    under_cap(&home, &["show", "chat", "--all-branches"]).says("before").says("after");
}

#[test]
#[ignore = "slow"]
fn a_file_that_expands_past_the_limit_is_archived_and_refused() {
    for filler in [b'x', b'\n'] {
        let (home, frame) = (Home::new(), 1 << 28);
        let compressed = zstd::bulk::compress(&vec![filler; frame], 1).unwrap();
        home.write(ROLLOUT, compressed.repeat(4));
        import(&home, ROLLOUT);
        under_cap(&home, &["import", "--json"]).says("limit");
    }
}

#[test]
#[ignore = "slow"]
fn millions_of_damaged_lines_take_no_more_memory_than_a_few() {
    let home = Home::with_claude_chat(&["before"]);
    home.append(&claude_path("chat"), "x\n".repeat(8 << 20) + &claude_turn("chat", 1, "after"));
    import(&home, &claude_path("chat"));
    under_cap(&home, &["show", "chat"]).says("before").says("after");
}

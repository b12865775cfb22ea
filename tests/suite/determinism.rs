//! The answers are a function of the files' bytes, however and in whatever order they arrived.

use std::fs;

use crate::fixture::{Content, Fixture, SECRET, for_each_client};
use crate::machine::{Machine, assert_same};
use crate::trials::{Trying, effort, random};
use crate::writer::Writer;

#[test]
fn any_order_of_appends_and_rewrites_gives_the_same_answers_and_so_does_raw_alone() {
    for_each_client(|fixture| {
        let (expected, mut random) = (Machine::imported(fixture).answers(), random());
        for _ in 0..effort(2) {
            let machine = replayed(fixture, random.u64(..), &expected);
            for folder in ["log", "derived"] {
                fs::remove_dir_all(machine.archive.folder().join(folder)).unwrap();
            }
            assert_same(&machine.answers(), &expected);
            assert_eq!(machine.archived([SECRET]), [].into());
        }
    });
}

#[test]
fn torn_and_glued_lines_are_read_alike_wherever_the_file_is_cut() {
    for_each_client(|fixture| {
        let damage = |(at, line): (usize, &[u8])| match at % 5 {
            1 => line.to_vec(),
            3 => line[..line.len() / 2].to_vec(),
            _ => [line, b"\r\n"].concat(),
        };
        let mut damaged = fixture.clone();
        for (path, content) in &mut damaged.files {
            if let Content::Bytes(bytes) = content
                && path.extension().is_some_and(|it| it == "jsonl")
            {
                *bytes = bytes
                    .trim_ascii_end()
                    .split(|&byte| byte == b'\n')
                    .enumerate()
                    .flat_map(damage)
                    .collect();
            }
        }
        let whole = Machine::with_home(&damaged);
        // A rejected file shows its last accepted capture, which depends on when it was read.
        if whole.import().rejected.is_empty() {
            replayed(&damaged, random().u64(..), &whole.answers());
        }
    });
}

/// Imports the home while it is written, on some number of threads, and expects these answers in the end.
fn replayed(fixture: &Fixture, seed: u64, expected: &[serde_json::Value]) -> Machine {
    let _trying = Trying(format!("{}, the writer's seed {seed}", fixture.client.id()));
    let machine = Machine::new(fixture);
    let pool = rayon::ThreadPoolBuilder::new().num_threads(1 + seed as usize % 4).build().unwrap();
    pool.install(|| Writer::new(fixture, &machine.home, seed).replay(4, || drop(machine.import())));
    assert_same(&machine.answers(), expected);
    machine
}

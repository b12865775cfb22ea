//! Writers and readers at once.

use std::io::{BufRead, BufReader};
use std::process::Stdio;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use annals_store::{Store, WriterLock};

use crate::home::{Home, claude_chat, claude_path, claude_turn};

#[test]
fn a_waiting_writer_says_who_holds_the_lock_and_readers_do_not_wait() {
    let home = Home::with_claude_chat(&["hello"]);
    home.import();
    let lock = WriterLock::try_take(&Store::open(&home.archive()).unwrap(), "compact").unwrap().unwrap();

    let mut import = home.command(["import"]).stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
    let said = BufReader::new(import.stderr.take().unwrap()).lines().next().unwrap().unwrap();

    assert_eq!(said, format!("Waiting for `annals compact` (process {}) to finish.", std::process::id()));
    assert_eq!(home.prompts("chat"), ["hello"]);
    lock.finish().unwrap();
    assert!(import.wait().unwrap().success());
}

#[test]
fn several_first_imports_store_each_file_once() {
    let home = Home::with_claude_chat(&["hello"]);
    let stored: u64 = std::thread::scope(|threads| {
        let imports = [(); 4].map(|()| threads.spawn(|| home.import()["files_stored"].as_u64().unwrap()));
        imports.into_iter().map(|import| import.join().unwrap()).sum()
    });

    assert_eq!(stored, 1);
    assert_eq!(home.json(["verify"])["versions"], 1);
}

#[test]
fn readers_see_history_only_grow_while_writers_of_every_kind_run() {
    let effort = std::env::var("ANNALS_FAULT_EFFORT").map_or(1, |it| it.parse::<u32>().unwrap().min(100));
    let (home, sessions, turns) = (Home::new(), ["left", "right"], 4 * effort);
    sessions.iter().for_each(|it| home.write(&claude_path(it), claude_chat(it, &["cart"])));
    home.import();
    let is_done = AtomicBool::new(false);
    let until_done = |work: &mut dyn FnMut()| {
        while !is_done.load(Ordering::Relaxed) {
            work();
        }
    };

    std::thread::scope(|threads| {
        let (home, mut seen) = (&home, (0, 0));
        threads.spawn(move || {
            until_done(&mut || {
                let hits = home.json(["search", "cart", "--limit", "1000"])["hits"].as_array().unwrap().len();
                let now = (home.prompts("left").len(), hits);
                assert!(now.0 >= seen.0 && now.1 >= seen.1, "{now:?} after {seen:?}");
                seen = now;
            })
        });
        let mut chores = ["compact", "index rebuild", "verify", "rebuild --from-raw"].into_iter().cycle();
        threads.spawn(move || {
            until_done(&mut || drop(home.annals(chores.next().unwrap().split(' ')).success()))
        });
        // Watchers take part too, and each is killed in the middle of whatever it does.
        threads.spawn(move || {
            until_done(&mut || {
                let mut watch = home.command(["watch"]);
                let mut watch = watch.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
                std::thread::sleep(Duration::from_secs(1));
                watch.kill().unwrap();
                assert!(!watch.wait().unwrap().success());
            })
        });
        let importers = sessions.map(|session| {
            threads.spawn(move || {
                for turn in 1..=turns {
                    home.append(&claude_path(session), claude_turn(session, turn, "cart"));
                    home.import();
                    assert_eq!(home.prompts(session).len(), turn as usize + 1);
                }
            })
        });
        let results = importers.map(|importer| importer.join());
        is_done.store(true, Ordering::Relaxed);
        assert!(results.iter().all(Result::is_ok));
    });

    home.annals(["verify"]).success();
    assert_eq!(home.json(["usage"])["total"]["output"], 2 * 10 * (turns + 1));
}

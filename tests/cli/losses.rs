//! Damage beyond the parity, which no command may take for a sound or a safely copied archive.

use std::fs;
use std::path::{Path, PathBuf};

use annals_store::{Millis, Store, disk};
use serde_json::{Value, json};

use crate::forget::{PROMPT_LOG, SECRET, assert_erased, logged};
use crate::home::{Home, claude_chat, claude_path, noise};
use crate::rebuild::run_recovery_script;
use crate::remote::{PASSPHRASE, files};
use crate::sync::{add_chat, join, publish, recover, sync, sync_with};
use crate::verify::{drop_parity, flip, import_pack, keep_raw_alone, packs};

/// Adds the session `large`, which its client then deletes. Its pack is far larger than its parity.
fn add_only_copy(home: &Home) -> PathBuf {
    home.write(&claude_path("large"), claude_chat("large", &[&noise(1, 100_000)]));
    let pack = import_pack(home);
    home.remove(&claude_path("large"));
    pack
}

fn wreck(pack: &Path) {
    let mut bytes = fs::read(pack).unwrap();
    bytes[100..40_000].fill(0);
    fs::write(pack, bytes).unwrap();
}

fn remove(pack: &Path) {
    fs::remove_file(pack).unwrap();
}

#[test]
fn the_gentle_check_fails_on_a_pack_beyond_its_parity() {
    for harm in [wreck, remove] {
        let home = Home::new();
        harm(&add_only_copy(&home));
        assert!(!passes_the_gentle_check(&home));
    }
}

#[test]
fn a_remote_is_no_full_copy_without_a_pack_that_was_never_sent() {
    for has_synced in [false, true] {
        let home = Home::with_claude_chat(&["small"]);
        home.import();
        let remote = if has_synced { publish(&home) } else { home.scratch("remote") };
        remove(&add_only_copy(&home));
        let is_current = || home.json(["status"])["second_copy"]["is_current"] == true;
        assert!(!is_current());

        for passphrase in [PASSPHRASE, ""] {
            sync_with(&home, &remote, passphrase).exits(1).says("it is missing");
            assert_eq!(home.json(["status"])["second_copy"] != Value::Null, has_synced);
            assert!(!is_current());
        }

        home.annals(["verify", "--repair"]).exits(1);
        sync(&home, &remote);
        assert!(is_current());
    }
}

fn spare_of(note: &Path) -> PathBuf {
    let raw = note.ancestors().nth(2).unwrap();
    raw.join("spare").join(note.strip_prefix(raw).unwrap())
}

fn flip_start(path: &Path) {
    flip(path, |_| 1);
}

fn passes_the_gentle_check(home: &Home) -> bool {
    disk::remove(&home.archive().join("last-check.json")).unwrap();
    annals_rebuild::health::check_a_little(&Store::open(&home.archive()).unwrap(), Millis(0)).unwrap();
    home.json(["status"])["last_check"]["ok"].as_bool().unwrap()
}

/// An archive that has given up on a pack, with its note of that.
fn after_a_loss() -> (Home, PathBuf) {
    let home = Home::with_claude_chat(&["small"]);
    home.import();
    let pack = add_only_copy(&home);
    drop_parity(&home);
    keep_raw_alone(&home);
    fs::write(pack, "").unwrap();
    home.annals(["verify", "--repair"]).exits(1);
    let note = disk::list(&home.archive().join("raw/lost")).unwrap().remove(0);
    (home, note)
}

#[test]
fn a_note_or_the_roll_is_missed_and_then_mended_by_any_writer_and_by_the_gentle_check() {
    let (home, note) = after_a_loss();
    let (roll, sound) = (home.archive().join("raw/roll"), files(&home.archive().join("raw")));
    let harms = [
        (&note, remove as fn(&Path)),
        (&note, flip_start),
        (&spare_of(&note), flip_start),
        (&roll, remove),
        (&roll, flip_start),
    ];
    let menders: [fn(&Home); 3] = [
        |home| drop(home.annals(["import"]).success().says("has been written again")),
        |home| drop(home.annals(["verify", "--repair"]).success().says("Lost earlier")),
        |home| assert!(passes_the_gentle_check(home)),
    ];
    for (path, harm) in harms {
        for mend in menders {
            harm(path);
            assert_eq!(home.annals(["verify", "--json"]).exits(1).json()["problems"][0]["path"], json!(path));
            mend(&home);
            assert_eq!(files(&home.archive().join("raw")), sound);
        }
    }
}

#[test]
fn a_note_that_is_gone_with_its_spare_is_a_loss_until_it_is_put_back() {
    for harm in [remove, flip_start] {
        let (home, note) = after_a_loss();
        let (sound, lost) = (fs::read(&note).unwrap(), home.json(["verify"])["lost"].clone());
        [&note, &spare_of(&note)].into_iter().for_each(|path| harm(path));

        assert!(!passes_the_gentle_check(&home));
        home.annals(["import"]).exits(1).says("so is its spare");
        home.annals(["verify"]).exits(1);
        let report = home.annals(["verify", "--repair", "--json"]).exits(1).json();
        assert_eq!([&report["problems"][0]["path"], &report["repaired"]], [&json!(note), &json!([])]);
        assert_eq!(home.json(["verify", "--repair"])["lost"], report["problems"]);

        fs::write(&note, sound).unwrap();
        assert_eq!(home.json(["verify", "--repair"])["lost"], lost);
    }
}

#[test]
fn a_pack_that_is_gone_with_its_parity_is_missed_from_raw_alone() {
    for earlier in [&["import"][..], &["compact"], &["forget", "chat", "--yes"]] {
        let home = Home::with_claude_chat(&["small"]);
        add_chat(&home, "other", "Stays.");
        home.annals(earlier).success();
        let pack = add_only_copy(&home);
        keep_raw_alone(&home);
        remove(&pack);
        drop_parity(&home);

        let name = pack.file_name().unwrap().to_str().unwrap();
        run_recovery_script(&home).into_iter().for_each(|run| drop(run.exits(1).says(name)));
        home.annals(["list"]).success().says("it is missing");
        assert!(!passes_the_gentle_check(&home));
        for command in [&["import"][..], &["rebuild", "--from-raw"], &["verify"], &["verify", "--repair"]] {
            home.annals(command).exits(1).says(name);
        }
        assert_eq!(home.json(["verify"])["lost"].as_array().unwrap().len(), 1);
        home.import();
    }
}

#[test]
fn a_pack_that_only_the_roll_knows_comes_back_from_the_remote() {
    for command in [&["verify", "--repair"][..], &["sync", "remote"]] {
        let home = Home::new();
        let pack = add_only_copy(&home);
        publish(&home);
        let answers = home.answers();
        for lost in [pack, home.archive().join("log"), home.archive().join("derived")] {
            disk::remove(&lost).unwrap();
        }
        drop_parity(&home);

        home.annals(command).success();
        assert_eq!((home.answers(), &home.json(["verify"])["lost"]), (answers, &json!([])));
    }
}

#[test]
fn a_tombstone_holds_while_its_pack_is_missing() {
    let home = Home::with_claude_chat(&["quokka"]);
    add_only_copy(&home);
    home.annals(["forget", "chat", "--yes"]).success();
    home.annals(["compact"]).success();
    keep_raw_alone(&home);
    packs(&home).iter().for_each(|pack| remove(pack));
    home.write(&claude_path("chat"), claude_chat("chat", &["quokka"]));

    home.annals(["import"]).exits(1).says("it is missing");

    assert_eq!(home.archive_files_with("quokka"), Vec::<PathBuf>::new());
}

#[test]
fn a_missing_pack_fails_a_rebuild_and_is_not_called_mended() {
    let home = Home::new();
    remove(&add_only_copy(&home));
    keep_raw_alone(&home);

    home.annals(["rebuild", "--from-raw"]).exits(1).says("it is missing");
    assert_eq!(home.annals(["verify", "--repair", "--json"]).exits(1).json()["repaired"], json!([]));
    home.annals(["rebuild", "--from-raw"]).success();
}

#[test]
fn a_loss_that_comes_by_sync_was_lost_earlier() {
    let laptop = Home::new();
    let pack = add_only_copy(&laptop);
    let sound = fs::read(&pack).unwrap();
    wreck(&pack);
    laptop.annals(["verify", "--repair"]).exits(1);
    let remote = laptop.scratch("remote");
    join(&laptop, &remote);

    let desktop = recover(&remote);
    desktop.annals(["verify"]).success().says("Lost earlier").says("large.jsonl");
    desktop.annals(["verify", "--repair"]).success().says("Lost earlier");

    fs::write(&pack, sound).unwrap();
    laptop.annals(["verify", "--repair"]).success();
    sync(&laptop, &remote);
    sync(&desktop, &remote);
    assert_eq!(desktop.json(["verify"])["lost"], json!([]));
}

#[test]
fn the_script_writes_every_intact_file_and_names_the_others() {
    for harm in [wreck, remove] {
        let home = Home::new();
        harm(&add_only_copy(&home));
        home.annals(["verify", "--repair"]).exits(1);
        home.write(&claude_path("small"), claude_chat("small", &[&noise(3, 100_000)]));
        let earlier = import_pack(&home);
        add_chat(&home, "small", "Intact.");
        home.write(&claude_path("torn"), claude_chat("torn", &[&noise(2, 100_000)]));
        let torn = import_pack(&home);
        harm(&earlier);
        harm(&torn);

        let Some(run) = run_recovery_script(&home) else { return };

        let run = run.exits(1).says("large.jsonl: not recovered").says("torn.jsonl: not recovered");
        run.says("small.jsonl: recovered, but an earlier version is lost");
        assert_eq!(recovered(&home), [claude_chat("small", &["Intact."])]);
    }
}

#[test]
fn the_script_keeps_apart_the_files_of_two_homes() {
    let (home, other) = (Home::new(), Home::new());
    let logs = ["one", "two"].map(|session| logged(session, session));
    home.write(PROMPT_LOG, &logs[0]);
    other.write(PROMPT_LOG, &logs[1]);
    home.import();
    home.json(["import", "--home", other.path("").to_str().unwrap()]);

    let Some(run) = run_recovery_script(&home) else { return };

    run.success();
    assert_eq!(recovered(&home), logs);
}

/// The texts of the files that the script wrote, sorted.
fn recovered(home: &Home) -> Vec<String> {
    let entries = walkdir::WalkDir::new(home.scratch("back")).into_iter().map(Result::unwrap);
    let files = entries.filter(|it| it.file_type().is_file());
    let mut texts = Vec::from_iter(files.map(|it| fs::read_to_string(it.path()).unwrap()));
    texts.sort();
    texts
}

#[test]
fn a_compressed_file_that_lost_its_end_is_not_whole_after_an_erasure() {
    let (home, path) = (
        Home::new(),
        ".codex/sessions/rollout-2026-01-05T10-00-00-01900000-0000-7000-8000-000000000001.jsonl.zst",
    );
    let frame = |text: &str| {
        let message =
            json!({"type": "message", "role": "user", "content": [{"type": "input_text", "text": text}]});
        let line = format!("{}\n", json!({"type": "response_item", "payload": message}));
        zstd::encode_all(line.as_bytes(), 0).unwrap()
    };
    home.write(path, [frame(SECRET), frame("wombat")].concat());
    home.import();
    home.append(path, frame(&noise(1, 300_000)));
    let pack = import_pack(&home);
    home.remove(path);
    wreck(&pack);
    home.annals(["verify", "--repair"]).exits(1);

    crate::redact::redact(&home, SECRET);

    assert_erased(&home);
    assert!(!home.archive_files_with("wombat").is_empty());
    home.annals(["verify"]).success().says("Lost earlier").says(".jsonl.zst");
}

#[test]
fn an_erasure_ends_in_a_shared_file_with_a_gap_which_stays_a_known_loss() {
    let erasures: [fn(&Home); 2] = [
        |home| drop(home.annals(["forget", "leak", "--yes"]).success()),
        |home| drop(crate::redact::redact(home, SECRET)),
    ];
    for erase in erasures {
        let home = Home::new();
        home.write(PROMPT_LOG, [logged("leak", SECRET), logged("kept", "first")].concat());
        home.import();
        let middle = noise(1, 100_000);
        home.append(PROMPT_LOG, logged("kept", &middle));
        let pack = import_pack(&home);
        home.append(PROMPT_LOG, logged("kept", "last"));
        home.import();
        home.remove(PROMPT_LOG);
        let sound = fs::read(&pack).unwrap();
        remove(&pack);
        home.annals(["verify", "--repair"]).exits(1);

        erase(&home);

        assert_erased(&home);
        assert_eq!(home.prompts("kept"), ["first", "last"]);
        home.annals(["verify"]).success().says("Lost earlier").says("history.jsonl");
        recover(&publish(&home)).annals(["verify"]).success().says("Lost earlier");

        fs::write(&pack, sound).unwrap();
        assert_eq!(home.json(["verify", "--repair"])["lost"], json!([]));
        assert_eq!(home.prompts("kept").len(), 3);
        assert_erased(&home);
    }
}

#[test]
fn a_roll_from_before_a_fold_raises_no_alarm() {
    let home = Home::with_claude_chat(&["small"]);
    home.import();
    add_chat(&home, "other", "Stays.");
    let roll = home.archive().join("raw/roll");
    let old = fs::read(&roll).unwrap();
    home.annals(["compact"]).success();
    let current = fs::read(&roll).unwrap();
    fs::write(&roll, old).unwrap();

    run_recovery_script(&home).into_iter().for_each(|run| drop(run.success()));
    home.annals(["verify"]).success();
    home.import();
    assert_eq!(fs::read(&roll).unwrap(), current);
}

#[test]
fn the_script_needs_no_sound_roll_and_prefers_the_packs_on_one() {
    let home = Home::with_claude_chat(&[SECRET]);
    for turn in 1..8 {
        home.import();
        home.append(&claude_path("chat"), crate::home::claude_turn("chat", turn, "More."));
    }
    home.import();
    let before = files(&home.archive().join("raw/packs"));
    crate::redact::redact(&home, SECRET);
    let roll = home.archive().join("raw/roll");
    let sound = fs::read_to_string(&roll).unwrap();
    let redacted = fs::read_to_string(home.path(&claude_path("chat")))
        .unwrap()
        .replace(SECRET, &"x".repeat(SECRET.len()));

    fs::write(&roll, format!("packs {}\n{sound}", "0".repeat(64))).unwrap();
    let Some(run) = run_recovery_script(&home) else { return };
    run.success();

    fs::write(&roll, sound).unwrap();
    before.iter().for_each(|(path, bytes)| fs::write(path, bytes).unwrap());
    run_recovery_script(&home).unwrap().success();
    assert_eq!(recovered(&home), [redacted]);
}

#[test]
fn a_record_that_a_gap_tore_is_back_with_its_pack() {
    let home = Home::new();
    home.write(PROMPT_LOG, [logged("leak", SECRET), logged("kept", "first")].concat());
    home.import();
    home.annals(["forget", "leak", "--yes"]).success();
    // More than a frame, so that the gap ends within a record, and after its session's name.
    let padded = |at| logged("kept", "more").replace('}', &format!(r#","padding":"{}"}}"#, noise(at, 3_000)));
    home.append(PROMPT_LOG, String::from_iter((0..2_000).map(padded)));
    let pack = import_pack(&home);
    home.remove(PROMPT_LOG);
    let hashes = || {
        let listed = home.json(["raw", "list", "--versions"]);
        Vec::from_iter(listed["files"].as_array().unwrap().iter().map(|it| it["hash"].clone()))
    };
    let (sound, before) = (fs::read(&pack).unwrap(), hashes());
    let mut wrecked = sound.clone();
    wrecked[100_000..500_000].fill(0);
    fs::write(&pack, wrecked).unwrap();
    home.annals(["verify", "--repair"]).exits(1);
    assert_ne!(hashes(), before);

    fs::write(&pack, sound).unwrap();

    assert_eq!(home.json(["verify", "--repair"])["lost"], json!([]));
    assert_eq!(hashes(), before);
}

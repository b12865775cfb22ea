//! `annals sync` with a folder.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::forget::{PROMPT_LOG, SECRET, assert_erased, home_with_secret, logged};
use crate::home::{Home, Run, claude_chat, claude_path, claude_turn, noise, size_of};
use crate::remote::{PASSPHRASE, files, is_quiet, key_of, objects, open, plain_text};

pub(crate) fn sync_with(home: &Home, remote: &Path, passphrase: &str) -> Run {
    Run::of(home.command(["sync", "--json"]).arg(remote).env("ANNALS_SYNC_PASSPHRASE", passphrase))
}

/// A machine's first sync.
pub(crate) fn join(home: &Home, remote: &Path) -> Value {
    sync_with(home, remote, PASSPHRASE).success().json()
}

/// A later one, which needs no passphrase.
pub(crate) fn sync(home: &Home, remote: &Path) -> Value {
    sync_with(home, remote, "").success().json()
}

/// Imports `home` and sends it to a new remote.
pub(crate) fn publish(home: &Home) -> PathBuf {
    home.import();
    join(home, &home.scratch("remote"));
    home.scratch("remote")
}

pub(crate) fn recover(remote: &Path) -> Home {
    let home = Home::new();
    join(&home, remote);
    home
}

pub(crate) fn add_chat(home: &Home, session: &str, prompt: &str) {
    home.write(&claude_path(session), claude_chat(session, &[prompt]));
    home.import();
}

#[test]
fn a_new_machine_gets_the_whole_archive_from_ciphertext() {
    let laptop = Home::with_claude_chat(&["Why is the cart empty?"]);
    let remote = publish(&laptop);

    let new = recover(&remote);

    assert_eq!(new.answers(), laptop.answers());
    assert_eq!(new.json(["raw", "list", "--versions"]), laptop.json(["raw", "list", "--versions"]));
    assert_eq!(new.json(["search", "cart"])["hits"].as_array().unwrap().len(), 1);
    new.annals(["verify"]).success();
    assert!(is_quiet(&sync(&new, &remote)) && is_quiet(&sync(&laptop, &remote)));
    assert!(plain_text(&remote, &key_of(&new)).contains("Why is the cart empty?"));
    let pack = annals_store::Store::open(&laptop.archive()).unwrap().pack_names().unwrap()[0].to_string();
    for (path, bytes) in files(&remote) {
        assert!(bytes.starts_with(b"age-encryption.org/v1\n"));
        let visible = format!("{}{}", path.display(), String::from_utf8_lossy(&bytes));
        assert!(!visible.contains(&pack) && !visible.contains("-work-shop"));
    }
}

#[test]
fn a_conversation_that_two_machines_hold_is_one() {
    let [laptop, desktop] = [(); 2].map(|()| Home::with_claude_chat(&[&noise(1, 200_000)]));
    add_chat(&laptop, "travel", "On the train.");
    let remote = publish(&laptop);
    desktop.append(&claude_path("chat"), claude_turn("chat", 1, "Carried on."));
    add_chat(&desktop, "office", "At the desk.");

    join(&desktop, &remote);
    sync(&laptop, &remote);

    assert_eq!(laptop.answers(), desktop.answers());
    assert_eq!(laptop.conversations().len(), 3);
    assert_eq!(laptop.prompts("chat")[1], "Carried on.");
    assert_eq!(laptop.json(["usage"])["total"]["output"], 40);
    laptop.annals(["usage", "--by", "machine"]).success().says("in the row of each, and once in the total");
    let machine = fs::read_to_string(desktop.archive().join("machine")).unwrap();
    let listed = laptop.json(["list", "--machine", machine.trim()]);
    let mut ids: Vec<_> = listed["conversations"]
        .as_array()
        .unwrap()
        .iter()
        .map(|it| it["native_id"].as_str().unwrap())
        .collect();
    ids.sort_unstable();
    assert_eq!(ids, ["chat", "office"]);
}

#[test]
fn compaction_moves_no_bytes() {
    let laptop = Home::with_claude_chat(&[&noise(1, 400_000)]);
    let remote = publish(&laptop);
    let desktop = recover(&remote);
    add_chat(&laptop, "more", "Not yet sent.");
    laptop.json(["compact"]);
    add_chat(&desktop, "other", "Nor this.");
    desktop.json(["compact"]);

    for home in [&laptop, &desktop, &laptop] {
        let report = sync(home, &remote);
        assert!(report["bytes_sent"].as_u64().unwrap() + report["bytes_received"].as_u64().unwrap() < 20_000);
    }
    for home in [&laptop, &desktop] {
        home.json(["compact"]);
        assert!(is_quiet(&sync(home, &remote)));
    }
    assert_eq!(laptop.answers(), desktop.answers());
    assert!(size_of(&remote) < size_of(&laptop.archive().join("raw")) * 5 / 4);
}

#[test]
fn small_objects_are_folded_and_not_fetched_again() {
    let laptop = Home::with_claude_chat(&["Turn 0."]);
    let remote = publish(&laptop);
    let desktop = recover(&remote);
    let turns = |range: std::ops::Range<u32>| {
        for turn in range {
            laptop.append(&claude_path("chat"), claude_turn("chat", turn, "Go on."));
            laptop.import();
            sync(&laptop, &remote);
        }
    };
    turns(1..30);
    sync(&desktop, &remote);
    turns(30..34);

    assert!(objects(&remote).len() < 10);
    sync(&desktop, &remote);
    assert_eq!(desktop.prompts("chat").len(), 34);
    assert!(is_quiet(&sync(&desktop, &remote)) && is_quiet(&sync(&laptop, &remote)));
}

#[test]
fn a_wrong_passphrase_changes_nothing() {
    let laptop = Home::with_claude_chat(&["Hello."]);
    let remote = publish(&laptop);
    add_chat(&laptop, "more", "Not yet sent.");
    let (before, new) = (files(&remote), Home::new());

    sync_with(&laptop, &remote, "wrong").exits(1).says("passphrase is wrong");
    sync_with(&new, &remote, "wrong").exits(1).says("passphrase is wrong");
    sync_with(&new, &remote, "").exits(1).says("ANNALS_SYNC_PASSPHRASE");
    sync_with(&new, &new.scratch("typo"), PASSPHRASE).exits(1).says("holds no archive");

    assert_eq!(files(&remote), before);
    assert!(!new.archive().exists() && !new.scratch("typo").exists());
}

#[test]
fn only_a_person_starts_over_where_a_remote_has_disappeared() {
    let laptop = Home::with_claude_chat(&["Hello."]);
    let remote = publish(&laptop);
    fs::remove_dir_all(&remote).unwrap();

    Run::of(laptop.command(["sync"]).arg(&remote)).exits(1).says("holds no archive");
    assert!(!remote.exists());

    Run::of(laptop.command(["sync", "--start-over"]).arg(&remote).env("ANNALS_SYNC_PASSPHRASE", PASSPHRASE))
        .success();
    assert_eq!(recover(&remote).answers(), laptop.answers());
}

#[test]
fn forgetting_reaches_the_remote_and_spares_the_rest() {
    let desktop = home_with_secret();
    let remote = publish(&desktop);
    let laptop = recover(&remote);
    desktop.append(&claude_path("leak"), claude_turn("leak", 1, SECRET));
    desktop.append(PROMPT_LOG, logged("leak", SECRET) + &logged("gone", "unsent"));
    desktop.import();

    laptop.annals(["forget", "leak", "--yes"]).success();
    for home in [&laptop, &desktop, &laptop] {
        sync(home, &remote);
        assert_erased(home);
        assert!(!plain_text(&remote, &key_of(home)).contains(SECRET));
    }

    assert_eq!(laptop.prompts("gone"), ["before", "after", "unsent"]);
    for home in [&desktop, &recover(&remote)] {
        assert_eq!(home.answers(), laptop.answers());
        assert!(is_quiet(&sync(home, &remote)));
        home.annals(["verify"]).success();
    }
}

#[test]
fn what_was_sent_in_ignorance_of_a_forget_does_not_stay() {
    let desktop = home_with_secret();
    let remote = publish(&desktop);
    let (laptop, before) = (recover(&remote), files(&remote));
    desktop.append(&claude_path("leak"), claude_turn("leak", 1, SECRET));
    desktop.import();
    sync(&desktop, &remote);
    // The desktop's upload is still under way while the laptop forgets and syncs.
    let late = objects(&remote).into_iter().find(|path| !before.contains_key(path)).unwrap();
    fs::rename(&late, desktop.scratch("late")).unwrap();
    laptop.annals(["forget", "leak", "--yes"]).success();
    sync(&laptop, &remote);
    fs::rename(desktop.scratch("late"), &late).unwrap();

    sync(&laptop, &remote);

    assert!(!plain_text(&remote, &key_of(&laptop)).contains(SECRET));
    assert_erased(&laptop);
}

#[test]
fn the_config_names_the_remote_and_the_passphrase() {
    let (laptop, new) = (Home::with_claude_chat(&["Hello."]), Home::new());
    let remote = publish(&laptop);
    new.annals(["sync"]).exits(2).says("under [sync]");
    new.write(
        "config.toml",
        format!("[sync]\nremote = '{}'\npassphrase_file = '~/secret'", remote.display()),
    );
    let sync = || Run::of(new.command(["sync", "--config"]).arg(new.path("config.toml")));

    sync().exits(1).says("cannot read the passphrase file");
    for saved in [format!("\u{feff}{PASSPHRASE}\r\n"), format!("\n{PASSPHRASE}\n\n")] {
        new.write("secret", saved);
        sync().success().says("In sync with");
    }
    assert_eq!(new.prompts("chat"), ["Hello."]);
}

#[test]
fn a_bucket_needs_credentials() {
    let home = Home::with_claude_chat(&["Hello."]);
    home.import();
    // Whatever annals might ask, it would ask here.
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let address = format!("http://{}", listener.local_addr().unwrap());
    let mut command = home.command(["sync", "s3://bucket/annals"]);
    command.env("AWS_ENDPOINT_URL", &address).env("AWS_METADATA_ENDPOINT", &address);

    Run::of(&mut command).exits(1).says("no credentials").says("AWS_ACCESS_KEY_ID");
    command.env("AWS_ACCESS_KEY_ID", "key\r").env("AWS_SECRET_ACCESS_KEY", "secret");
    Run::of(&mut command).exits(1).says("AWS_ACCESS_KEY_ID has a value that cannot be used");

    listener.set_nonblocking(true).unwrap();
    assert!(listener.accept().is_err());
    home.annals(["sync", "ftp://host/annals"]).exits(1).says("s3://bucket/prefix");
}

#[test]
fn another_tools_name_for_a_server_is_not_taken_for_a_folder() {
    let home = Home::with_claude_chat(&["Hello."]);
    home.import();
    assert_ne!(sync_with(&home, "me@nas:backup".as_ref(), PASSPHRASE).status, Some(0));
    assert!(!home.scratch("me@nas:backup").exists());
}

#[test]
fn the_archive_knows_which_remotes_hold_all_of_it() {
    let laptop = Home::with_claude_chat(&["Hello."]);
    let remote = publish(&laptop);
    let copy = || annals_remote::full_copies(&open(&laptop, &remote).0.store).unwrap().remove(0);
    let first = copy();
    assert_eq!((Path::new(&first.remote), first.is_current), (&*remote, true));

    add_chat(&laptop, "more", "Not yet sent.");
    assert_eq!((copy().synced_at, copy().is_current), (first.synced_at, false));
    sync(&laptop, &remote);
    assert!(copy().is_current && copy().synced_at > first.synced_at);
}

#[test]
fn a_remote_that_was_not_found_is_no_current_copy_until_it_is_back() {
    let laptop = Home::with_claude_chat(&["Hello."]);
    let remote = publish(&laptop);
    let is_current = || laptop.json(["status"])["second_copy"]["is_current"] == true;
    fs::rename(&remote, laptop.scratch("unplugged")).unwrap();
    sync_with(&laptop, &remote, "").exits(1).says("holds no archive");
    assert!(!is_current());
    laptop.annals(["status"]).success().says("the last sync did not find it");

    fs::rename(laptop.scratch("unplugged"), &remote).unwrap();
    sync(&laptop, &remote);
    assert!(is_current());
}

#[cfg(target_os = "linux")]
#[test]
fn the_name_of_a_folder_need_not_be_utf8() {
    use std::os::unix::ffi::OsStrExt;
    let laptop = Home::with_claude_chat(&["Hello."]);
    let remote = laptop.scratch("").join(std::ffi::OsStr::from_bytes(b"caf\xe9"));
    laptop.import();
    join(&laptop, &remote);

    assert!(remote.join("key").exists() && is_quiet(&sync(&laptop, &remote)));
    assert_eq!(laptop.json(["status"])["second_copy"]["is_current"], true);
    assert_eq!(recover(&remote).prompts("chat"), ["Hello."]);
}

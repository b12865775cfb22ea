//! `annals sync` with a folder that a service such as Dropbox mirrors: late, in any order, and with conflicts.

use std::fs;
use std::path::{Path, PathBuf};

use crate::forget::{SECRET, assert_erased, home_with_secret};
use crate::home::{Home, claude_path, claude_turn};
use crate::remote::{PASSPHRASE, files, is_quiet, key_of, objects, plain_text};
use crate::sync::{add_chat, join, publish, recover, sync, sync_with};

/// Brings the files that are `picked` from one machine's folder to another's. A clash leaves a conflicted copy.
fn deliver(from: &Path, to: &Path, picked: impl Fn(&Path) -> bool) {
    for (path, bytes) in files(from) {
        let name = path.strip_prefix(from).unwrap();
        let mut target = to.join(name);
        if fs::read(&target).is_ok_and(|there| there != bytes) {
            target.as_mut_os_string().push(" (Ann's conflicted copy 2026-01-05)");
        }
        if picked(name) {
            fs::create_dir_all(target.parent().unwrap()).unwrap();
            fs::write(target, bytes).unwrap();
        }
    }
}

fn mirror(folders: &[PathBuf; 2]) {
    deliver(&folders[0], &folders[1], |_| true);
    deliver(&folders[1], &folders[0], |_| true);
}

/// Two machines, each of which has started the remote in its own folder.
fn start_apart(passphrases: [&str; 2]) -> ([Home; 2], [PathBuf; 2]) {
    let homes = [Home::new(), Home::new()];
    for ((home, name), passphrase) in homes.iter().zip(["laptop", "desktop"]).zip(passphrases) {
        add_chat(home, name, name);
        sync_with(home, &home.scratch("remote"), passphrase).success();
    }
    let folders = homes.each_ref().map(|home| home.scratch("remote"));
    (homes, folders)
}

#[test]
fn two_machines_that_each_wrote_a_key_converge_whatever_arrives_first() {
    let ([laptop, desktop], folders) = start_apart([PASSPHRASE; 2]);
    deliver(&folders[1], &folders[0], |name| name.starts_with("objects"));
    sync_with(&laptop, &folders[0], PASSPHRASE).exits(1).says("has not arrived yet").says("wait");
    mirror(&folders);
    sync_with(&desktop, &folders[1], "").exits(1).says("second key").says("passphrase");

    join(&laptop, &folders[0]);
    mirror(&folders);
    sync(&desktop, &folders[1]);

    assert_eq!((laptop.conversations().len(), laptop.answers()), (2, desktop.answers()));
    assert!(is_quiet(&sync(&laptop, &folders[0])) && is_quiet(&sync(&desktop, &folders[1])));
}

#[test]
fn nothing_is_lost_if_one_key_overwrites_the_other_and_both_machines_are_gone() {
    let (_homes, folders) = start_apart([PASSPHRASE; 2]);
    deliver(&folders[1], &folders[0], |name| name.parent() != Some("".as_ref()));
    fs::copy(folders[1].join("key"), folders[0].join("key")).unwrap();

    assert_eq!(recover(&folders[0]).conversations().len(), 2);
}

#[test]
fn either_of_two_passphrases_opens_all_once_a_machine_was_given_both() {
    let ([laptop, _desktop], folders) = start_apart(["first", "second"]);
    mirror(&folders);
    sync_with(&laptop, &folders[0], "first").exits(1).says("second key");
    sync_with(&laptop, &folders[0], "second").success();

    let new = Home::new();
    sync_with(&new, &folders[0], "first").success();
    assert_eq!((new.conversations().len(), new.answers()), (2, laptop.answers()));
}

#[test]
fn the_old_passphrase_does_not_open_a_remote_that_was_started_over() {
    let laptop = Home::with_claude_chat(&["Hello."]);
    let remote = publish(&laptop);
    let (desktop, old_key) = (recover(&remote), fs::read(remote.join("key")).unwrap());
    fs::remove_dir_all(&remote).unwrap();
    let mut command = laptop.command(["sync", "--start-over"]);
    crate::home::Run::of(command.arg(&remote).env("ANNALS_SYNC_PASSPHRASE", "new")).success();
    add_chat(&desktop, "more", "More.");

    sync_with(&desktop, &remote, "new").success();

    // A machine that was switched off brings the old key file back.
    fs::write(remote.join("key"), old_key).unwrap();
    add_chat(&desktop, "most", "Even more.");
    sync(&desktop, &remote);

    sync_with(&Home::new(), &remote, PASSPHRASE).exits(1).says("second key");
}

#[test]
fn forgetting_reaches_conflicted_copies() {
    let laptop = home_with_secret();
    let remote = publish(&laptop);
    let (object, key) = (objects(&remote).remove(0), key_of(&laptop));
    let bytes = fs::read(&object).unwrap();
    let copy = |ending: &str| fs::write(format!("{}{ending}", object.display()), &bytes).unwrap();
    copy(" (conflicted copy)");
    laptop.annals(["forget", "leak", "--yes"]).success();

    sync(&laptop, &remote);
    assert!(!plain_text(&remote, &key).contains(SECRET));
    copy(".sync-conflict-20260105-101010-ABCDEFG");
    sync(&laptop, &remote);

    assert!(!plain_text(&remote, &key).contains(SECRET));
    assert_erased(&laptop);
}

/// A laptop that has forgotten something, and the file of an object that the last one on the remote builds on.
fn with_an_object_missing() -> (Home, PathBuf, (PathBuf, Vec<u8>)) {
    let laptop = home_with_secret();
    let remote = publish(&laptop);
    let (desktop, before) = (recover(&remote), files(&remote));
    add_chat(&desktop, "desk", "First.");
    sync(&desktop, &remote);
    let late = files(&remote.join("objects")).into_iter().find(|(it, _)| !before.contains_key(it)).unwrap();
    desktop.append(&claude_path("desk"), claude_turn("desk", 1, "Second."));
    desktop.import();
    sync(&desktop, &remote);
    fs::remove_file(&late.0).unwrap();
    laptop.annals(["forget", "leak", "--yes"]).success();
    assert_eq!(sync(&laptop, &remote)["captures_stranded"], 1);
    (laptop, remote, late)
}

#[test]
fn a_forget_spares_history_that_is_still_arriving() {
    let (laptop, remote, (path, bytes)) = with_an_object_missing();
    fs::write(&path, &bytes[..bytes.len() / 2]).unwrap();
    sync_with(&laptop, &remote, "").exits(1).says("only in part");
    fs::write(&path, bytes).unwrap();

    sync(&laptop, &remote);

    assert_eq!(laptop.prompts("desk"), ["First.", "Second."]);
}

#[test]
fn what_cannot_be_read_a_day_after_a_forget_is_deleted() {
    let (laptop, remote, _) = with_an_object_missing();
    let (archive, opened) = crate::remote::open(&laptop, &remote);
    let later = std::time::SystemTime::now() + std::time::Duration::from_secs(25 * 60 * 60);

    let traffic = annals_rebuild::sync(&archive, &opened, Default::default(), later.into()).unwrap().traffic;

    assert_eq!((traffic.objects_deleted, traffic.captures_stranded), (1, 0));
}

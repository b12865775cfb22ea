//! Faults at every step of a sync, on both of its sides, and disks that lack what a local one has.

use std::cell::RefCell;
use std::collections::HashSet;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;

use serde_json::Value;

use crate::crashes::Trial;
use crate::disk::Image;
use crate::home::{Home, Run};
use crate::remote::{PASSPHRASE, copy_keys, files, key_of, objects, plain_text};
use crate::scene::{self, SECRET};
use crate::stepper::{Action, Verdict, step, unprivileged};

/// It lies in the archive's folder, so that one model of a disk covers both.
const REMOTE: &str = "archive/.remote";
const SYNC: &[&str] = &["sync", REMOTE];

fn join(home: &Home, remote: PathBuf) {
    Run::of(home.command(["sync"]).arg(remote).env("ANNALS_SYNC_PASSPHRASE", PASSPHRASE)).success();
}

/// Another machine that has synced with `home`'s remote.
fn beside(home: &Home) -> Home {
    let other = Home::new();
    if home.archive().join("sync").exists() {
        copy_keys(home, &other);
    }
    let run = Run::of(other.command(["sync"]).arg(home.scratch(REMOTE)));
    if run.stderr.contains("needs a passphrase") {
        join(&other, home.scratch(REMOTE))
    } else {
        drop(run.success())
    }
    other
}

/// Checks that a new machine gets the `answers` from the remote, and that no `erased` text is on either side.
///
/// A new machine's answers depend only on the remote's files, which most faults leave as an earlier one did.
fn whole_remote(erased: Option<&'static str>) -> impl Fn(&Home, &Value) {
    let passed = RefCell::new(HashSet::new());
    move |home, answers| {
        let is_new = passed.borrow_mut().insert(Image::of(&home.scratch(REMOTE)));
        if let Some(text) = erased {
            assert_eq!(home.archive_files_with(text), Vec::<PathBuf>::new());
            assert!(!is_new || !plain_text(&home.scratch(REMOTE), &key_of(home)).contains(text));
        }
        if is_new {
            assert_eq!(scene::answers(&beside(home)), *answers);
        }
    }
}

fn synced() -> Home {
    let home = scene::home();
    for round in 0..2 {
        scene::work(&home, round);
        home.import();
        join(&home, home.scratch(REMOTE));
    }
    home
}

#[test]
fn the_first_sync() {
    let home = scene::archived();
    home.write("secret", PASSPHRASE);
    home.write("config.toml", "[sync]\npassphrase_file = '~/secret'");
    let arguments = &["sync", REMOTE, "--config", "home/config.toml"];
    Trial::new("first sync", home, arguments).checking(whole_remote(None)).run_all();
}

#[test]
fn a_sync_in_both_directions() {
    let home = synced();
    let other = beside(&home);
    other.write(&crate::home::claude_path("far"), crate::home::claude_chat("far", &["a far cart"]));
    other.import();
    Run::of(other.command(["sync"]).arg(home.scratch(REMOTE))).success();
    scene::work(&home, 2);
    home.import();
    Trial::new("later sync", home, SYNC).checking(whole_remote(None)).run_all();
}

#[test]
fn a_sync_that_folds_small_objects() {
    let home = synced();
    for round in 2..32 {
        home.annals(SYNC).success();
        scene::work(&home, round);
        home.import();
    }
    let trial = Trial::new("folding sync", home, SYNC).checking(whole_remote(None));
    assert!(
        trial.steps.iter().any(|(it, path)| *it == Action::Remove && path.starts_with(".remote/objects"))
    );
    trial.run_all();
}

#[test]
fn a_sync_that_replaces_a_damaged_object() {
    let home = synced();
    let object = objects(&home.scratch(REMOTE)).remove(0);
    fs::write(&object, &fs::read(&object).unwrap()[..100]).unwrap();
    Trial::new("sync with a damaged object", home, SYNC).checking(whole_remote(None)).run_all();
}

#[test]
fn a_sync_that_sends_an_erasure() {
    let home = synced();
    home.annals(["forget", "leak", "--yes"]).success();
    Trial::new("sync after forget", home, SYNC).checking(whole_remote(Some(SECRET))).run_all();
}

#[test]
fn a_sync_that_receives_an_erasure() {
    let home = synced();
    let other = beside(&home);
    other.annals(["forget", "leak", "--yes"]).success();
    Run::of(other.command(["sync"]).arg(home.scratch(REMOTE))).success();
    Trial::new("sync of another's forget", home, SYNC).checking(whole_remote(Some(SECRET))).run_all();
}

#[test]
fn a_sync_that_receives_a_redaction() {
    let home = synced();
    let other = beside(&home);
    fs::write(other.scratch("text"), scene::KEY).unwrap();
    other.annals(["redact", "--text-file", "text", "--yes"]).success();
    Run::of(other.command(["sync"]).arg(home.scratch(REMOTE))).success();
    Trial::new("sync of another's redact", home, SYNC).checking(whole_remote(Some(scene::KEY))).run_all();
}

/// Syncs before and after a forget, on a disk whose calls go as `judge` says.
fn syncs_on(mut judge: impl FnMut(Action) -> Verdict) {
    let home = scene::archived();
    let mut sync = || {
        let mut command = home.command(SYNC);
        command.env("ANNALS_SYNC_PASSPHRASE", PASSPHRASE);
        step(command, &home.scratch(REMOTE), |action, _| judge(action)).success();
    };
    sync();
    home.annals(["forget", "leak", "--yes"]).success();
    sync();
    whole_remote(Some(SECRET))(&home, &scene::answers(&home));
}

#[test]
fn a_disk_without_hard_links_or_any_sync_will_do() {
    syncs_on(|action| match action {
        Action::Link => Verdict::Fail(libc::EPERM),
        Action::Sync => Verdict::Fail(libc::EINVAL),
        _ => Verdict::Proceed,
    });
}

/// Linux has one call for both, so the first of each pair stands for a Mac's `F_FULLFSYNC` on a share.
#[test]
fn a_full_sync_that_is_refused_is_followed_by_a_plain_one() {
    let mut is_refused = false;
    syncs_on(|action| {
        assert!(!is_refused || action == Action::Sync);
        is_refused = !is_refused && action == Action::Sync;
        if is_refused { Verdict::Fail(libc::ENOTSUP) } else { Verdict::Proceed }
    });
}

#[test]
fn a_machine_that_may_only_read_syncs_a_remote_of_format_1() {
    let (home, fixture) = (Home::new(), concat!(env!("CARGO_MANIFEST_DIR"), "/fixtures/format-1/remote"));
    let remote = home.scratch("remote");
    fs::create_dir_all(remote.join("objects")).unwrap();
    for (path, bytes) in files(fixture.as_ref()).into_iter().filter(|(path, _)| !path.ends_with("head")) {
        fs::write(remote.join(path.strip_prefix(fixture).unwrap()), bytes).unwrap();
    }
    let permit = |mode| {
        for folder in [&remote, &remote.join("objects")] {
            fs::set_permissions(folder, fs::Permissions::from_mode(mode)).unwrap();
        }
    };
    permit(0o555);

    let runs = ["format one", ""].map(|passphrase| {
        Run::of(unprivileged(home.command(["sync", "remote"]).env("ANNALS_SYNC_PASSPHRASE", passphrase)))
    });

    permit(0o755);
    runs.into_iter().for_each(|run| drop(run.success()));
    assert!(!home.conversations().is_empty() && !remote.join("head").exists());
}

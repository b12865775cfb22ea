//! A machine that cannot read a source syncs with machines that forget its sessions.

use std::path::{Path, PathBuf};
use std::time::SystemTime;

use annals_remote::{Limits, Traffic};
use serde_json::json;

use crate::forget::{SECRET, assert_erased, home_with_secret};
use crate::home::{Home, claude_path, claude_turn};
use crate::remote::{copy_keys, key_of, open, plain_text};
use crate::sync::publish;

/// Whatever may be folded is.
const LIMITS: Limits = Limits { small: 4 << 20, small_objects: 2, page: 1000 };

#[derive(Clone, Copy, PartialEq)]
enum Release {
    Current,
    WithoutClaudeCode,
}

fn sync(home: &Home, remote: &Path, release: Release) -> Traffic {
    let clients = annals_clients::CLIENTS.iter().copied();
    let clients = clients.filter(|it| release == Release::Current || it.id() != "claude-code");
    let (archive, remote) = open(home, remote);
    let archive = archive.with_clients(Vec::from_iter(clients).leak());
    annals_rebuild::sync(&archive, &remote, LIMITS, SystemTime::now().into()).unwrap().traffic
}

fn type_in_codex(home: &Home, session: &str, text: &str) {
    let line = json!({"session_id": session, "ts": 1_767_607_200, "text": text});
    let before = std::fs::read_to_string(home.path(".codex/history.jsonl")).unwrap_or_default();
    home.write(".codex/history.jsonl", format!("{before}{line}\n"));
    home.import();
}

/// An old machine that has taken all of `new`'s history from the remote.
fn old_machine(new: &Home, remote: &Path) -> Home {
    let old = Home::new();
    copy_keys(new, &old);
    sync(&old, remote, Release::WithoutClaudeCode);
    old
}

/// Codex history that the old machine captured, without its own archive ever meeting a newer parser.
fn hand_over_codex_history(old: &Home, text: &str) {
    let other = Home::new();
    type_in_codex(&other, "0199aaaa-0000-7000-8000-000000000001", text);
    for (path, bytes) in crate::remote::files(&other.archive().join("raw/packs")) {
        std::fs::write(old.archive().join("raw/packs").join(path.file_name().unwrap()), bytes).unwrap();
    }
}

fn is_clean(remote: &Path, home: &Home) -> bool {
    !plain_text(remote, &key_of(home)).contains(SECRET)
}

#[test]
fn it_never_brings_a_forgotten_session_back_and_erases_it_once_it_can() {
    let first = home_with_secret();
    let remote: PathBuf = publish(&first);
    // `n` is a sync of the new machine and `o` of the old one; `r` is one of the old machine with something to send.
    for order in ["non", "rnrn", "nrrn"] {
        annals_store::disk::remove(&remote.join("objects")).unwrap();
        let new = home_with_secret();
        copy_keys(&first, &new);
        sync(&new, &remote, Release::Current);
        let old = old_machine(&new, &remote);
        new.append(&claude_path("chat"), claude_turn("chat", 1, "Go on."));
        new.import();
        new.annals(["forget", "leak", "--yes"]).success();

        for (at, step) in order.char_indices() {
            if step == 'r' {
                hand_over_codex_history(&old, &format!("step {at}"));
            }
            let (home, release) =
                if step == 'n' { (&new, Release::Current) } else { (&old, Release::WithoutClaudeCode) };
            sync(home, &remote, release);
            assert!(!order[..=at].contains('n') || is_clean(&remote, &new), "{order} at {at}");
        }
        assert!(sync(&old, &remote, Release::WithoutClaudeCode).captures_withheld > 0);
        assert!(!old.archive_files_with(SECRET).is_empty());

        sync(&old, &remote, Release::Current);
        assert_erased(&old);
        assert!(is_clean(&remote, &new));
        sync(&new, &remote, Release::Current);
        assert_eq!(old.answers(), new.answers(), "{order}");
        assert_eq!(new.prompts("chat"), ["harmless", "Go on."]);
    }
}

#[test]
fn it_deletes_no_object_whose_rest_it_could_not_send_again() {
    const THREAD: &str = "0199aaaa-0000-7000-8000-000000000002";
    let new = Home::with_claude_chat(&["Only on the remote."]);
    type_in_codex(&new, THREAD, SECRET);
    let remote = publish(&new);
    let old = old_machine(&new, &remote);
    old.annals(["forget", THREAD, "--yes"]).success();

    let traffic = sync(&old, &remote, Release::WithoutClaudeCode);

    assert_eq!((traffic.objects_deleted, traffic.objects_spared), (0, 1));
    hand_over_codex_history(&old, "more");
    assert_eq!(sync(&old, &remote, Release::WithoutClaudeCode).objects_received, 0);
    let third = Home::new();
    copy_keys(&new, &third);
    sync(&third, &remote, Release::Current);
    assert_eq!(third.prompts("chat"), ["Only on the remote."]);
    assert!(is_clean(&remote, &new));
}

//! A restored archive keeps its machine's name, and a copy takes one of its own.

use std::fs;

use crate::forget::home_with_secret;
use crate::home::Home;
use crate::remote::files;
use crate::sync::{add_chat, publish, sync};

/// Copies the archive of `from` over that of `to`, as a backup would.
fn copy_archive(from: &Home, to: &Home) {
    annals_store::disk::remove(&to.archive()).unwrap();
    for (path, bytes) in
        files(&from.archive()).into_iter().filter(|(it, _)| !it.starts_with(from.archive().join("derived")))
    {
        let target = to.archive().join(path.strip_prefix(from.archive()).unwrap());
        fs::create_dir_all(target.parent().unwrap()).unwrap();
        fs::write(target, bytes).unwrap();
    }
}

fn machine(home: &Home) -> String {
    fs::read_to_string(home.archive().join("machine")).unwrap()
}

#[test]
fn a_restored_archive_stays_the_machine_that_it_was() {
    let (laptop, backup) = (home_with_secret(), Home::new());
    let (remote, name) = (publish(&laptop), machine(&laptop));
    copy_archive(&laptop, &backup);
    copy_archive(&backup, &laptop);

    assert_eq!(laptop.import()["files_stored"], 0);
    laptop.annals(["forget", "leak", "--yes"]).success();
    sync(&laptop, &remote);
    assert_eq!((laptop.import()["files_stored"].as_u64(), machine(&laptop)), (Some(0), name));
}

#[test]
fn a_copy_that_cannot_see_its_original_learns_of_it_by_sync() {
    let (first, second) = (Home::with_claude_chat(&["Shared."]), Home::new());
    let remote = publish(&first);
    copy_archive(&first, &second);
    // On another computer, nothing lies where the original does.
    fs::rename(first.archive(), first.scratch("aside")).unwrap();
    add_chat(&second, "own", "Second.");
    fs::rename(first.scratch("aside"), first.archive()).unwrap();
    add_chat(&first, "more", "First.");
    let name = machine(&first);
    assert_eq!(machine(&second), name);

    for home in [&first, &second, &first, &second] {
        sync(home, &remote);
        home.import();
    }

    assert!(machine(&first) == name && machine(&second) != name);
    assert_eq!(second.conversations().len(), 3);
}

#[cfg(unix)]
#[test]
fn a_copy_of_hard_links_takes_a_name_and_neither_archive_changes_the_other() {
    for is_copy_first in [true, false] {
        let (original, copy) = (Home::with_claude_chat(&["Shared."]), Home::new());
        original.import();
        original.annals(["verify"]).success();
        for entry in walkdir::WalkDir::new(original.archive()).into_iter().map(Result::unwrap) {
            let to = copy.archive().join(entry.path().strip_prefix(original.archive()).unwrap());
            if entry.file_type().is_dir() { fs::create_dir(to) } else { fs::hard_link(entry.path(), to) }
                .unwrap();
        }
        let name = machine(&original);
        let (first, second) = if is_copy_first { (&copy, &original) } else { (&original, &copy) };

        for (one, other) in [(first, second), (second, first)] {
            let before = files(&other.archive());
            add_chat(one, "own", "Mine.");
            one.annals(["verify"]).success();
            let changed =
                files(&other.archive()).into_iter().filter(|(path, it)| before.get(path) != Some(it));
            assert_eq!(changed.map(|(path, _)| path).next(), None);
        }
        assert!(machine(&original) == name && machine(&copy) != name);
    }
}

//! Where the virtual machine has the folders that a task was given.

use std::collections::BTreeMap;

use annals_model::event::Mount;
use annals_model::path::SEPARATORS;

use crate::kit::*;

/// The task's own mounts.
const RESERVED: [&str; 2] = ["outputs", "uploads"];

/// Notes the mounts of `machine`. Only later releases record which of the `folders` is `named` what.
pub(super) fn link(machine: &str, folders: &[String], named: &BTreeMap<String, Loose<'_>>, out: &mut Parsed) {
    let mut mount = |name: &str, folder: &str| {
        // Commands start in the folder above `mnt`.
        for inside in [format!("/sessions/{machine}/mnt/{name}"), format!("mnt/{name}")] {
            out.link(Link::Mount(Box::new(Mount { inside, folder: folder.to_owned() })));
        }
    };
    for (folder, name) in named {
        if let Some(name) = name.filled() {
            mount(name, folder);
        }
    }
    for folder in folders.iter().filter(|it| !named.contains_key(*it)) {
        // The first of two namesakes has the short name too, until the second is added.
        for name in names(folder).filter(|it| !RESERVED.contains(&it.as_str())) {
            mount(&name, folder);
            if folders.iter().all(|other| other == folder || names(other).all(|it| it != name)) {
                break;
            }
        }
    }
}

/// The names that the app tries for a folder: `shop`, then `work--shop`.
fn names(folder: &str) -> impl Iterator<Item = String> {
    let parts = Vec::from_iter(folder.split(SEPARATORS).filter(|it| !it.is_empty()));
    (0..parts.len()).rev().map(move |start| parts[start..].join("--"))
}

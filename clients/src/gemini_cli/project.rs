//! Finds a session's project, which its transcript has only as a hash and inside injected text.
//!
//! A folder below `tmp/` has a group of its own. It holds the folder's `.project_root` or, where the folder is
//! named by a hash, the entry of `projects.json` that has this hash.

use std::ops::Range;

use annals_model::thread::Thread;
use serde::Deserialize;
use serde::de::{IgnoredAny, MapAccess, Visitor};
use serde_json::value::RawValue;

use crate::genai::message;
use crate::json;
use crate::kit::projects::sha256;
use crate::kit::*;

const PREFIX: &str = "folder:";

fn group(folder: &str) -> String {
    format!("{PREFIX}{folder}")
}

pub(super) fn is_group(group: &str) -> bool {
    group.starts_with(PREFIX)
}

/// The groups that may name the project of `files`.
pub(super) fn groups(files: &[File<'_>]) -> Vec<String> {
    // Another session's transcript may lie in another project's folder.
    let own = files.iter().filter(|file| !file.path.contains(".jsonl") || opens_file(file));
    let folders = own.filter_map(|file| file.path.strip_prefix("tmp/")?.split('/').next());
    let mut groups: Vec<_> = folders.chain(recorded_hash(files)).map(group).collect();
    groups.dedup();
    groups
}

/// Gives each thread the recorded path that has its hash, else the directory that it names, else its folder's.
pub(super) fn assign(threads: &mut [Thread<'_>], files: &[File<'_>], related: &Related<'_>) {
    let groups = groups(files);
    let folders = groups.iter().filter_map(|group| related.get(&**group)).flatten();
    let sessions = folders.flat_map(|file| file.records).flat_map(|record| record.sessions());
    let paths: Vec<_> = sessions.filter_map(|session| session.project.as_ref()).collect();
    // A short name such as `shop` may stand for another path on another machine.
    let hash = recorded_hash(files);
    let proven = paths.iter().copied().find(|path| Some(&*sha256(path)) == hash);
    for thread in threads {
        thread.project = proven.or(thread.project.as_ref()).or(paths.first().copied()).cloned();
    }
}

fn recorded_hash<'a>(files: &[File<'a>]) -> Option<&'a str> {
    let mut states = files.iter().flat_map(|file| file.records).flat_map(|record| record.states());
    states.find(|state| state.name == message::PROJECT_HASH)?.value.as_deref()
}

/// The places of the paths in `projects.json`, which are the keys of an object.
pub(super) fn split(document: &str) -> Result<Vec<Range<usize>>, Damage> {
    #[derive(Deserialize)]
    struct Registry<'a> {
        #[serde(borrow)]
        projects: &'a RawValue,
    }
    struct Keys;
    impl<'de> Visitor<'de> for Keys {
        type Value = Vec<&'de RawValue>;

        fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
            f.write_str("an object")
        }

        fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<Self::Value, A::Error> {
            let entries = std::iter::from_fn(|| entries.next_entry::<_, IgnoredAny>().transpose());
            entries.map(|entry| entry.map(|(key, _)| key)).collect()
        }
    }
    let Registry { projects } = serde_json::from_str(document)?;
    let keys = serde::Deserializer::deserialize_map(projects, Keys)?;
    Ok(json::places(document, keys))
}

pub(super) fn listed(place: Place<'_>, key: &str, out: &mut Parsed) -> Result<(), Damage> {
    root(place, &serde_json::from_str::<String>(key)?, out)
}

pub(super) fn root(_: Place<'_>, path: &str, out: &mut Parsed) -> Result<(), Damage> {
    out.group = Some(group(&sha256(path.trim())));
    out.project(Some(path.trim().to_owned()));
    Ok(())
}

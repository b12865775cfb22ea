//! Finds the `summary` records that title sessions up to version 2.0.
//!
//! A summary names a record of the session that it describes, and is often written to another session's
//! file. So each is also given to a group for its project's folder, in which those sessions look.

use annals_model::event::{Event, Key, Record};
use annals_model::thread::{File, Related};
use rustc_hash::FxHashMap;

use crate::kit::Parsed;

const PREFIX: &str = "summaries:";

pub(super) fn is_group(group: &str) -> bool {
    group.starts_with(PREFIX)
}

pub(super) fn share(path: &str, out: &mut Parsed) {
    if summaries(&out.record).next().is_some() {
        out.also_in = group(path);
    }
}

/// The group that may hold the title of the session in `files`.
pub(super) fn wanted(files: &[File<'_>]) -> Option<String> {
    let is_old = |file: &&File<'_>| {
        let session = file.records.iter().flat_map(Record::sessions).next();
        let version = session.and_then(|session| session.client_version.as_deref());
        version.is_some_and(|version| ["0.", "1.", "2.0."].iter().any(|old| version.starts_with(old)))
    };
    group(files.iter().filter(|file| !file.path.contains("/agent-")).find(is_old)?.path)
}

/// The summary of the latest of `records` that has one.
pub(super) fn title(records: &[&Record], related: &Related<'_>) -> Option<String> {
    let shared = related.iter().filter(|(group, _)| is_group(group)).flat_map(|(_, files)| files);
    let all = shared.flat_map(|file| file.records).chain(records.iter().copied());
    let summaries: FxHashMap<_, _> = all.flat_map(summaries).collect();
    records.iter().rev().find_map(|record| summaries.get(&record.id?)).map(|&text| text.to_owned())
}

fn summaries(record: &Record) -> impl Iterator<Item = (Key, &str)> {
    record.events.iter().filter_map(|event| {
        if let Event::Title(title) = event { Some((title.about?, &*title.text)) } else { None }
    })
}

fn group(path: &str) -> Option<String> {
    Some(format!("{PREFIX}{}", path.strip_prefix("projects/")?.split_once('/')?.0))
}

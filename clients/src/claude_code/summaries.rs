//! Finds the `summary` records with which older versions title sessions, also those of newer ones.
//!
//! A summary names a record of the session that it describes, and is often written to another session's
//! file. So each is also given to a group for its project's folder, in which those sessions look.

use annals_model::event::{Event, Record};
use rustc_hash::FxHashMap;

use super::paths;
use crate::kit::*;

const PREFIX: &str = "summaries:";

pub(super) fn is_group(group: &str) -> bool {
    group.starts_with(PREFIX)
}

pub(super) fn share(path: &str, out: &mut Parsed) {
    if summaries(&out.record).next().is_some() {
        out.also_in = group(path);
    }
}

/// The group that may hold the title of the session in `files`, unless that has one of its own.
pub(super) fn wanted(files: &[File<'_>]) -> Option<String> {
    let is_transcript = |file: &&File<'_>| {
        !file.path.contains("/agent-") && Place::of(paths::TRANSCRIPTS, file.path).is_some()
    };
    let file =
        files.iter().filter(is_transcript).find(|file| file.records.iter().any(|it| it.id.is_some()))?;
    let is_own_title = |event: &Event| matches!(event, Event::Title(title) if title.about.is_none());
    group(file.path).filter(|_| !file.records.iter().flat_map(|it| &it.events).any(is_own_title))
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

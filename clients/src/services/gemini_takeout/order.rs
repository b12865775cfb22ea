//! The order of a chat whose dates cannot all be read, which only its page has.
//!
//! It is a file of its own, because an entry's place on the page changes from one export to the next.

use std::collections::{BTreeMap, BTreeSet};

use annals_model::event::Record;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use crate::kit::export::{self, Item};
use crate::kit::*;

const PATHS: &[&str] = &["{session}/order-*.json"];
pub(super) const RULE: Rule = Rule::document(PATHS, Group::SESSION, parse);
/// The state with all that is known of a date that cannot be read.
pub(super) const YEAR: &str = "year";
const SECONDS_IN_YEAR: u64 = 31_556_952;

/// This is a stored format.
#[derive(Serialize, Deserialize)]
struct Order {
    /// The name has the mark by which an export is known, so a restored file can be imported.
    #[serde(rename = "Gemini chat")]
    chat: String,
    /// The keys of the entries' paths.
    newest_first: Vec<Key>,
}

/// The order of each chat that needs one, from the `paths` of a page's entries.
pub(super) fn of_page(paths: &[String]) -> Vec<String> {
    let (mut chats, undated) = (BTreeMap::<&str, Vec<&String>>::new(), format!("/{}", export::moment(None)));
    for path in paths {
        chats.entry(path.split('/').next().unwrap_or_default()).or_default().push(path);
    }
    chats.retain(|_, paths| paths.len() > 1 && paths.iter().any(|it| it.contains(&undated)));
    let orders = chats.into_iter().map(|(chat, paths)| Order {
        chat: chat.to_owned(),
        newest_first: paths.into_iter().map(Key::of).collect(),
    });
    orders.filter_map(|it| serde_json::to_string(&it).ok()).collect()
}

pub(super) fn identify(item: &str) -> Option<Item> {
    let session = export::session(&serde_json::from_str::<Order>(item).ok()?.chat);
    Some(Item { path: format!("{session}/order-{}.json", Key::of(item)), session, images: Vec::new() })
}

fn parse(_: Place<'_>, document: &str, out: &mut Parsed) -> Result<(), Damage> {
    let Order { newest_first, .. } = serde_json::from_str(document)?;
    out.link(Link::Order(newest_first.into_iter().rev().collect()));
    Ok(())
}

pub(super) fn is_order(file: &File<'_>) -> bool {
    Place::of(PATHS, file.path).is_some()
}

/// The positions of `entries`, which are sorted by time, in a sequence that follows all `orders` too.
///
/// Entries that orders connect are a run, and stay together. Runs follow each other by their years and dates.
pub(super) fn follow(entries: &[(&File<'_>, &Record)], orders: &[File<'_>]) -> Vec<usize> {
    let positions: FxHashMap<Key, usize> = entries.iter().map(|it| Key::of(it.0.path)).zip(0..).collect();
    let dated_before = |at: usize| at.checked_sub(1).filter(|&it| entries[it].1.ordinal.is_some());
    let mut earlier: Vec<Vec<usize>> =
        (0..entries.len()).map(|at| Vec::from_iter(dated_before(at))).collect();
    let mut runs = Vec::from_iter(0..entries.len());
    for link in orders.iter().flat_map(|file| file.records).flat_map(Record::links) {
        let Link::Order(keys) = link else { continue };
        let listed = Vec::from_iter(keys.iter().filter_map(|key| positions.get(key).copied()));
        listed.iter().zip(listed.iter().skip(1)).for_each(|(&first, &next)| earlier[next].push(first));
        let joined: BTreeSet<usize> = listed.iter().map(|&at| runs[at]).collect();
        let Some(&least) = joined.first() else { continue };
        runs.iter_mut().filter(|run| joined.contains(&**run)).for_each(|run| *run = least);
    }
    let mut members = BTreeMap::<usize, Vec<usize>>::new();
    runs.into_iter().enumerate().for_each(|(at, run)| members.entry(run).or_default().push(at));
    let mut runs = Vec::from_iter(members.into_values());
    runs.sort_by_cached_key(|run| {
        let years: BTreeSet<u64> = run.iter().filter_map(|&at| year(entries[at].1)).collect();
        (years.first().copied(), years.last().copied(), run.iter().find_map(|&at| entries[at].1.ordinal))
    });
    let (mut sequence, mut is_met) = (Vec::new(), vec![false; entries.len()]);
    let mut is_new = |at: &usize| !std::mem::replace(&mut is_met[*at], true);
    for start in runs.into_iter().flatten() {
        let mut waiting = Vec::from_iter(is_new(&start).then_some(start));
        while let Some(&at) = waiting.last() {
            match earlier[at].pop() {
                Some(before) => waiting.extend(is_new(&before).then_some(before)),
                None => sequence.extend(waiting.pop()),
            }
        }
    }
    sequence
}

/// It may be off by one on a year's first or last day.
fn year(entry: &Record) -> Option<u64> {
    match entry.ordinal {
        Some(seconds) => Some(1970 + seconds / SECONDS_IN_YEAR),
        None => entry.states().find(|it| it.name == YEAR)?.value.as_deref()?.parse().ok(),
    }
}

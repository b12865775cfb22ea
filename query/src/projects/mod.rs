//! What a project is: a repository with its worktrees and clones, or else a folder. A conversation is in one at most.
//!
//! Projects are found from the records alone, and depend only on the set of conversations.

mod checkouts;
mod layouts;
#[cfg(test)]
mod tests;

use annals_rebuild::views::spend::Spend;
use rustc_hash::{FxHashMap, FxHashSet};

pub(crate) use self::checkouts::Place;
use crate::paths::{SEPARATORS, ends_with_parts, last_part, normal, upwards};

/// Ends the key of a project that has others below its folder, since the bare folder would choose those too.
const ITSELF: &str = "/.";

#[derive(Clone, Debug, PartialEq)]
pub struct Project {
    /// Its main folder, or its remote if it has no folder to itself. As a filter, it chooses this project alone.
    pub key: String,
    /// As many of the main folder's last parts as tell it from all others. It chooses this project alone, too.
    pub name: String,
}

#[derive(Default)]
pub(crate) struct Projects<'a> {
    numbers: FxHashMap<Place<'a>, usize>,
    /// The main folder of each.
    mains: Vec<String>,
    all: Vec<Project>,
}

/// The places that a filter's project stands for.
pub(crate) struct ProjectChoice<'a> {
    wanted: Option<&'a str>,
    places: FxHashMap<Place<'a>, bool>,
}

impl<'a> Projects<'a> {
    pub(crate) fn of(all: &'a [Spend]) -> Self {
        Self::of_places(all.iter().filter_map(|it| Some((Place::of(&it.about)?, it.about.is_on_branch))))
    }

    fn of_places(places: impl Iterator<Item = (Place<'a>, bool)>) -> Self {
        let (numbers, mains) = checkouts::group(places);
        let folders: Vec<_> = mains.iter().map(|main| normal(main)).collect();
        let by_folder: FxHashMap<_, _> = folders.iter().map(String::as_str).zip(0..).collect();
        let mut holds_others = vec![false; mains.len()];
        for (place, &number) in &numbers {
            let folder = normal(place.folder);
            let around = upwards(&folder).chain(upwards(&folders[number])).filter_map(|it| by_folder.get(it));
            around.filter(|&&outer| outer != number).for_each(|&outer: &usize| holds_others[outer] = true);
        }
        let mut namesakes: FxHashMap<_, Vec<&str>> = FxHashMap::default();
        mains.iter().for_each(|main| namesakes.entry(last_part(main).to_lowercase()).or_default().push(main));
        let project = |(main, holds_others): (&String, bool)| {
            let stem = main.trim_end_matches(SEPARATORS);
            let key = if holds_others { format!("{stem}{ITSELF}") } else { main.clone() };
            let rivals = &namesakes[&last_part(main).to_lowercase()];
            let mut ends = stem.rmatch_indices(SEPARATORS).map(|(at, _)| &stem[at + 1..]);
            let name = ends.find(|end| rivals.iter().filter(|it| ends_with_parts(it, end)).count() == 1);
            Project { name: name.unwrap_or(&key).to_owned(), key }
        };
        Self { all: mains.iter().zip(holds_others).map(project).collect(), numbers, mains }
    }

    pub(crate) fn at(&self, place: Option<Place<'a>>) -> Option<&Project> {
        Some(&self.all[*self.numbers.get(&place?)?])
    }

    /// Takes `wanted` for a key, else for the name of projects, else for a folder or the name of one.
    pub(crate) fn choose(self, wanted: Option<&'a str>) -> ProjectChoice<'a> {
        let Some(text) = wanted else { return ProjectChoice { wanted, places: FxHashMap::default() } };
        let those = |fits: &dyn Fn(usize) -> bool| -> FxHashSet<_> {
            (0..self.all.len()).filter(|&it| fits(it)).collect()
        };
        let main = |number: usize| &*self.mains[number];
        let mut named = match text.strip_suffix(ITSELF).map(normal) {
            Some(folder) => those(&|it| normal(main(it)) == folder),
            None => those(&|it| self.all[it].key == text),
        };
        if named.is_empty() && !is_absolute(text) {
            named = those(&|it| ends_with_parts(main(it), text));
        }
        let fits = |place: &Place<'_>, number: usize| match named.is_empty() {
            true => {
                is_in(place.folder, text)
                    || is_in(main(number), text)
                    || place.repository.is_some_and(|it| is_in(it, text))
            }
            false => named.contains(&number),
        };
        ProjectChoice {
            wanted,
            places: self.numbers.iter().map(|(place, &it)| (*place, fits(place, it))).collect(),
        }
    }
}

impl ProjectChoice<'_> {
    pub(crate) fn admits(&self, place: Option<Place<'_>>) -> bool {
        match (self.wanted, place) {
            (Some(wanted), Some(it)) => {
                self.places.get(&it).copied().unwrap_or_else(|| is_in(it.folder, wanted))
            }
            (wanted, place) => wanted.is_none() && place.is_none(),
        }
    }
}

fn is_absolute(text: &str) -> bool {
    text.starts_with(SEPARATORS) || text.get(1..2) == Some(":")
}

/// Whether `folder` is `wanted`, lies below it, or has it for a name.
fn is_in(folder: &str, wanted: &str) -> bool {
    let outer = normal(wanted);
    upwards(&normal(folder)).any(|it| it == outer) || ends_with_parts(folder, wanted)
}

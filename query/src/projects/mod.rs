//! What a project is: a repository with its worktrees and clones, or else a folder. A conversation is in one at most.
//!
//! Projects are found from the records, and depend only on the set of conversations and the person's marks.

mod checkouts;
mod layouts;
mod merges;
mod pools;
mod sites;
#[cfg(test)]
mod tests;

use annals_model::marks::ProjectMarks;
use annals_rebuild::views::spend::Spend;
use rustc_hash::FxHashMap;

pub(crate) use self::checkouts::Place;
use self::checkouts::Visits;
pub(crate) use self::sites::Sites;
use crate::paths::{SEPARATORS, ends_with_parts, last_part, normal, stem, upwards};

/// As a project or a model, chooses what has none.
pub const NOT_RECORDED: &str = "-";
/// Ends the key of a project whose bare folder would choose something else, or the projects below it too.
const ITSELF: &str = "/.";

#[derive(Clone, Debug, PartialEq)]
pub struct Project {
    /// Its main folder, or its remote if it has no folder to itself. As a filter, it chooses this project alone.
    pub key: String,
    /// The person's, or as many of the main folder's last parts as tell it from all others. It chooses this project alone, too.
    pub name: String,
}

#[derive(Default)]
pub(crate) struct Projects<'a> {
    numbers: FxHashMap<Place<'a>, usize>,
    /// The top folders of each one's clones, its main one first.
    tops: Vec<Vec<String>>,
    all: Vec<Project>,
}

/// The places that a filter's project stands for.
pub(crate) struct ProjectChoice<'a> {
    wanted: Option<&'a str>,
    places: FxHashMap<Place<'a>, bool>,
}

impl<'a> Projects<'a> {
    pub(crate) fn of(all: &'a [Spend], marks: &ProjectMarks) -> Self {
        Self::of_places(all.iter().filter_map(|it| Some((Place::of(&it.about)?, Visits::of(it)))), marks)
    }

    fn of_places(places: impl Iterator<Item = (Place<'a>, Visits)>, marks: &ProjectMarks) -> Self {
        let (mut numbers, mut tops) = checkouts::group(places);
        let given = merges::apply(marks, &mut numbers, &mut tops);
        let mains: Vec<_> = tops.iter().map(|tops| tops[0].as_str()).collect();
        let folders: Vec<_> = mains.iter().map(|main| normal(main)).collect();
        let by_folder: FxHashMap<_, _> = folders.iter().map(String::as_str).zip(0..).collect();
        let mut holds_others = vec![false; mains.len()];
        for (place, &number) in &numbers {
            let folder = normal(place.folder);
            let around = upwards(&folder).chain(upwards(&folders[number])).filter_map(|it| by_folder.get(it));
            around.filter(|&&outer| outer != number).for_each(|&outer: &usize| holds_others[outer] = true);
        }
        let mut namesakes: FxHashMap<_, Vec<_>> = FxHashMap::default();
        let placed =
            numbers.iter().flat_map(|(place, &number)| folders_of(place).map(move |it| (it, number)));
        let cloned =
            tops.iter().enumerate().flat_map(|(number, tops)| tops.iter().map(move |it| (&**it, number)));
        for (folder, number) in placed.chain(cloned) {
            for end in ends(stem(folder)).chain([stem(folder)]) {
                namesakes.entry(loosely(end)).or_default().push((folder, number));
            }
        }
        let project = |(number, main): (usize, &str)| {
            let stem = stem(main);
            let is_plain = !holds_others[number] && !is_reserved(main);
            let key = if is_plain { main.to_owned() } else { format!("{stem}{ITSELF}") };
            let is_rivalled = |end: &str| {
                let mut others = namesakes.get(&loosely(end)).into_iter().flatten();
                others.any(|(folder, it)| *it != number && ends_with_parts(folder, end))
            };
            let is_free = |end: &str| !is_reserved(end) && !given.values().any(|it| *it == end);
            let name = ends(stem).find(|end| is_free(end) && !is_rivalled(end));
            Project { name: given.get(&number).copied().or(name).unwrap_or(&key).to_owned(), key }
        };
        let all = mains.into_iter().enumerate().map(project).collect();
        Self { all, numbers, tops }
    }

    pub(crate) fn at(&self, place: Option<Place<'a>>) -> Option<&Project> {
        Some(&self.all[*self.numbers.get(&place?)?])
    }

    /// The main folders of the projects that `text` stands for as a whole.
    pub(crate) fn main_folders(&self, text: &str) -> Vec<&str> {
        let called = self.called(text);
        let fits = |(number, tops): &(usize, &Vec<String>)| {
            called.map_or_else(|| tops.iter().any(|top| is_in(top, text)), |it| it == *number)
        };
        self.tops.iter().enumerate().filter(fits).map(|(_, tops)| &*tops[0]).collect()
    }

    /// The keys of the projects that have a clone of this name.
    pub(crate) fn cloned_as(&self, name: &str) -> Vec<&str> {
        let projects = self.all.iter().zip(&self.tops);
        let named = projects.filter(|(_, tops)| tops.iter().any(|top| last_part(top) == name));
        named.map(|(project, _)| project.key.as_str()).collect()
    }

    /// The present main folder of the project that a mark names by this `folder`.
    pub(crate) fn main_folder_of(&self, folder: &str) -> Option<&str> {
        merges::holding(&self.numbers, &self.tops, folder).map(|number| &*self.tops[number][0])
    }

    fn called(&self, text: &str) -> Option<usize> {
        self.all.iter().position(|project| project.key == text || project.name == text)
    }

    /// Takes `wanted` for a key, or else for a folder or the name of one.
    pub(crate) fn choose(self, wanted: Option<&'a str>) -> ProjectChoice<'a> {
        let Some(text) = wanted else { return ProjectChoice { wanted, places: FxHashMap::default() } };
        let keyed = match text.strip_suffix(ITSELF).map(normal) {
            Some(folder) => self.tops.iter().position(|tops| normal(&tops[0]) == folder),
            None => self.called(text),
        };
        let is_whole: Vec<_> = self.tops.iter().map(|tops| tops.iter().any(|top| is_in(top, text))).collect();
        let fits = |place: &Place<'_>, number: usize| match keyed {
            Some(keyed) => keyed == number,
            None => is_whole[number] || folders_of(place).any(|folder| is_in(folder, text)),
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

/// The name of the checkout that a folder is, or is a worktree of. Unlike a project's, it needs no look at the others.
pub fn checkout_name(folder: &str) -> &str {
    let outer = layouts::outside_worktree(folder);
    last_part(layouts::pooled_worktree(folder).filter(|_| layouts::may_hold_projects(outer)).unwrap_or(outer))
}

/// The last part of a path, then its last two, and so on.
fn ends(path: &str) -> impl Iterator<Item = &str> {
    path.rmatch_indices(SEPARATORS).map(|(at, _)| &path[at + 1..])
}

/// The same for all paths that may be one on any system.
fn loosely(path: &str) -> String {
    path.to_lowercase().replace('\\', "/")
}

/// What a place is found under, beside its project's clones.
fn folders_of<'a>(place: &Place<'a>) -> impl Iterator<Item = &'a str> + use<'a> {
    std::iter::once(place.folder).chain(place.repository)
}

/// Whether a filter takes this for no project, for nothing, or for a path from the working directory.
fn is_reserved(name: &str) -> bool {
    name == NOT_RECORDED
        || name.trim().is_empty()
        || matches!(name.split(SEPARATORS).next(), Some("." | ".."))
}

/// Whether `folder` is `wanted`, lies below it, or has it for a name. After [`ITSELF`], only the first counts.
fn is_in(folder: &str, wanted: &str) -> bool {
    let outer = normal(wanted);
    if wanted.ends_with(ITSELF) {
        return normal(folder) == outer;
    }
    upwards(&normal(folder)).any(|it| it == outer) || ends_with_parts(folder, wanted)
}

//! Which recorded paths a path stands for: itself, and the same place in its project's other checkouts.

use std::path::{Component, Path, PathBuf};

use annals_rebuild::Result;
use annals_search::{Cue, Traced};
use rustc_hash::FxHashSet;

use crate::Queries;
use crate::acts::Acts;
use crate::paths::{ends_with_parts, is_windows, last_part, normal, upwards};
use crate::projects::{Place, checkout_name};

/// A file or a folder, which need not exist any more.
#[derive(Clone, Debug)]
pub struct Target {
    typed: String,
    /// Normal, and taken against the working directory.
    pub(super) full: String,
    /// The name of the clone that it lies in, or in a worktree of, and its path from the top.
    in_repository: Option<(String, String)>,
}

/// The traces of a target.
pub(super) struct Found {
    /// Oldest first.
    pub traced: Vec<Traced>,
    /// How many files they are of. The copies in a project's checkouts are one.
    pub files: usize,
    /// They are of a path that only ends like the place that was meant.
    pub is_elsewhere: bool,
}

impl Target {
    /// A path as it is recorded, or the end of one.
    pub fn recorded(path: &str) -> Self {
        Self { typed: path.to_owned(), full: normal(path), in_repository: None }
    }

    /// A path that was typed in `folder`.
    pub fn typed(path: &str, folder: &Path) -> Self {
        let mut full = PathBuf::new();
        for part in folder.join(path).components() {
            if part == Component::ParentDir { _ = full.pop() } else { full.push(part) }
        }
        let top = full.ancestors().find(|it| it.join(".git").exists());
        let text = |path: &Path| path.to_string_lossy().replace('\\', "/");
        let in_repository = top
            .and_then(|top| Some((checkout_name(&text(top)).to_owned(), text(full.strip_prefix(top).ok()?))));
        Self { typed: path.to_owned(), full: normal(&full.to_string_lossy()), in_repository }
    }

    pub(super) fn name(&self) -> &str {
        last_part(&self.full)
    }

    pub(super) fn find(&self, queries: &Queries, acts: &Acts<'_>, cues: &[Cue<'_>]) -> Result<Found> {
        let traced = acts.traced(cues)?;
        let conversations = acts.conversations(&traced)?;
        queries.with_projects(|sites, projects| {
            let candidate = |it: Traced| {
                let conversation = conversations.get(&it.conversation)?;
                let project = projects.at(sites.of(conversation.id).and_then(Place::of));
                Some(Candidate {
                    // A path that is masked does not name its file.
                    path: normal(&acts.filter.shown(&it.path)),
                    folder: conversation.project.as_deref().map(normal).unwrap_or_default(),
                    project: project.map(|it| it.key.as_str()),
                    traced: it,
                })
            };
            let namesakes = self.in_repository.as_ref().map(|(top, _)| projects.cloned_as(top));
            self.among(traced.into_iter().filter_map(candidate).collect(), &namesakes.unwrap_or_default())
        })
    }

    fn among(&self, all: Vec<Candidate<'_>>, namesakes: &[&str]) -> Found {
        let chosen = self.choose(&all, namesakes);
        let files =
            FxHashSet::from_iter(all.iter().zip(&chosen).filter_map(|(it, chosen)| match (*chosen)? {
                Match::Same => Some(it.path.ends_with(self.name()).then_some("")),
                Match::Clone => {
                    Some(it.path.ends_with(self.name()).then_some(it.project.unwrap_or(&it.folder)))
                }
                Match::End => Some(Some(it.path.as_str())),
            }));
        let files = files.len();
        // Outside a repository, what was typed may be meant as the end of any path.
        let is_elsewhere = all.iter().zip(&chosen).any(|(it, chosen)| {
            matches!(chosen, Some(Match::Clone | Match::End))
                && (self.in_repository.is_some() || !ends_with_parts(&it.traced.path, &self.typed))
        });
        let traced = all.into_iter().zip(chosen).filter_map(|(it, chosen)| chosen.and(Some(it.traced)));
        Found { traced: traced.collect(), files, is_elsewhere }
    }

    /// Each way to match is tried only if the closer ones find nothing. `namesakes` are the keys of the projects
    /// that have a clone named like the target's.
    fn choose(&self, all: &[Candidate<'_>], namesakes: &[&str]) -> Vec<Option<Match>> {
        let is_exact = |it: &Candidate<'_>| upwards(&it.path).any(|it| it == self.full);
        let (top, within) =
            self.in_repository.as_ref().map(|(top, within)| (top.as_str(), within.as_str())).unzip();
        let is_own =
            |it: &&Candidate<'_>| is_exact(it) || it.project.is_some_and(|key| namesakes.contains(&key));
        let projects = FxHashSet::from_iter(all.iter().filter(is_own).filter_map(|it| it.project));
        let within = within.or_else(|| {
            all.iter()
                .filter(|it| is_exact(it))
                .find_map(|it| self.full.strip_prefix(&it.folder)?.strip_prefix('/'))
        });
        let is_kin = |it: &Candidate<'_>| {
            it.project.is_some_and(|it| projects.contains(it))
                && within.is_some_and(|within| it.is_at(within))
        };
        let by = |kind, test: &dyn Fn(&Candidate<'_>) -> bool| {
            Some(Vec::from_iter(all.iter().map(|it| test(it).then_some(kind))))
                .filter(|it| it.iter().any(Option::is_some))
        };
        // A bare name in a repository is its own file, and never another project's.
        let ends = self.full.match_indices('/').map(|(at, _)| &self.full[at + 1..]);
        let mut ends = ends.chain(top.is_none().then_some(self.typed.as_str())).filter(|it| match within {
            Some(within) => *it == within && it.contains('/'),
            None => it.contains('/') || *it == self.typed,
        });
        let is_end = |it: &Candidate<'_>| upwards(&it.path).any(|it| ends_with_parts(it, &self.typed));
        by(Match::Same, &|it| is_exact(it) || is_kin(it))
            .or_else(|| ends.find_map(|end| by(Match::Clone, &|it| it.is_at(end))))
            .or_else(|| by(Match::End, &is_end).filter(|_| top.is_none() || self.typed.contains('/')))
            .unwrap_or_else(|| vec![None; all.len()])
    }
}

#[derive(Clone, Copy)]
enum Match {
    /// The path itself, or its place in another checkout of its project.
    Same,
    /// The same place in a project of another name.
    Clone,
    /// Only the end of a path.
    End,
}

struct Candidate<'a> {
    traced: Traced,
    path: String,
    /// The conversation's working directory.
    folder: String,
    project: Option<&'a str>,
}

impl Candidate<'_> {
    /// Whether it lies at or below `place`, taken against the working directory or a folder above that.
    /// An empty place is the working directory.
    fn is_at(&self, place: &str) -> bool {
        if place.is_empty() {
            return upwards(&self.path).any(|it| it == self.folder);
        }
        let mut tops = upwards(&self.folder).filter_map(|top| self.path.strip_prefix(top)?.strip_prefix('/'));
        let ignores_case = is_windows(&self.traced.path);
        tops.any(|rest| upwards(rest).any(|it| it == place || ignores_case && it.eq_ignore_ascii_case(place)))
    }
}

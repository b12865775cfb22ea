//! Finds the main folder of each conversation's repository, from the records alone.

use rustc_hash::FxHashMap;

use super::scan::Seen;

/// Folders inside a repository in which its worktrees are kept.
const WORKTREE_FOLDERS: [&str; 4] =
    ["/.claude/worktrees/", r"\.claude\worktrees\", "/.worktrees/", r"\.worktrees\"];

/// A working directory, and the URL or main folder recorded with it.
type Place<'a> = (&'a str, Option<&'a str>);

pub(super) fn main_folders(conversations: &[Seen]) -> Vec<Option<&str>> {
    let places: Vec<_> = conversations
        .iter()
        .map(|it| Some((it.about.project.as_deref()?, it.about.repository.as_deref())))
        .collect();
    let repositories = Repositories::of(places.iter().flatten().copied());
    places.into_iter().map(|place| Some(repositories.main_folder(place?))).collect()
}

#[derive(Default)]
struct Repositories<'a> {
    /// For each URL as recorded, the folder that stands for all its checkouts.
    by_url: FxHashMap<&'a str, &'a str>,
    /// `None` for a folder that has held several repositories.
    by_folder: FxHashMap<&'a str, Option<&'a str>>,
}

impl<'a> Repositories<'a> {
    fn of(places: impl Iterator<Item = Place<'a>>) -> Self {
        let mut known: Vec<_> =
            places.filter_map(|(folder, repository)| Some((folder, repository?))).collect();
        known
            .sort_unstable_by_key(|&(folder, url)| (folder.contains("worktrees"), folder.len(), folder, url));
        known.dedup();
        let mut all = Self::default();
        let mut first = FxHashMap::default();
        for (folder, repository) in known {
            if let Some(address) = address(repository) {
                all.by_url.insert(repository, *first.entry(address).or_insert(outside_worktree(folder)));
            }
            let main = all.main_folder((folder, Some(repository)));
            all.by_folder
                .entry(folder)
                .and_modify(|it| *it = it.filter(|it| *it == main))
                .or_insert(Some(main));
        }
        all
    }

    fn main_folder(&self, (folder, repository): Place<'a>) -> &'a str {
        match repository.and_then(|url| self.by_url.get(url)) {
            Some(main) => main,
            None => {
                let folder = outside_worktree(repository.unwrap_or(folder));
                self.by_folder.get(folder).copied().flatten().unwrap_or(folder)
            }
        }
    }
}

/// The host and path of a remote, the same over SSH and HTTPS. A local folder has none.
fn address(repository: &str) -> Option<String> {
    let rest = match repository.split_once("://") {
        Some((_, rest)) => rest,
        None => repository
            .split_once(':')
            .filter(|(host, _)| host.len() > 1 && !host.contains('/'))
            .and(Some(repository))?,
    };
    let rest = rest.rsplit_once('@').map_or(rest, |(_, rest)| rest).trim_end_matches('/');
    Some(rest.trim_end_matches(".git").replace(':', "/").to_lowercase())
}

fn outside_worktree(folder: &str) -> &str {
    let around = WORKTREE_FOLDERS.iter().find_map(|inner| folder.split_once(inner));
    // Directly in a home, such a folder holds the worktrees of many repositories.
    let is_home = |outer: &str| {
        let mut parts = outer.rsplit(['/', '\\']);
        outer == "/root" || outer.is_empty() || matches!(parts.nth(1), Some("home" | "Users"))
    };
    around.map(|(outer, _)| outer).filter(|outer| !is_home(outer)).unwrap_or(folder)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn worktrees_join_their_repository_where_a_record_shows_it() {
        let cases = [
            (
                ("/home/dev/work/long/path/to/shop", Some("git@git.test:acme/shop.git")),
                "/home/dev/work/long/path/to/shop",
            ),
            (("/c/worktrees/1/shop", Some("https://git.test/acme/shop")), "/home/dev/work/long/path/to/shop"),
            (("/c/worktrees/1/shop", None), "/home/dev/work/long/path/to/shop"),
            (("/tmp/fix", Some("/work/blog")), "/work/blog"),
            (("/work/blog/.worktrees/a/b", None), "/work/blog"),
            ((r"C:\blog\.claude\worktrees\a", Some(r"C:\blog")), r"C:\blog"),
            (("/home/dev/.worktrees/blog", None), "/home/dev/.worktrees/blog"),
            (("/work/blog-2", None), "/work/blog-2"),
            (("/scratch", Some("/work/blog")), "/work/blog"),
            (("/scratch", Some("/work/wiki")), "/work/wiki"),
            (("/scratch", None), "/scratch"),
        ];
        let repositories = Repositories::of(cases.iter().map(|(place, _)| *place));
        for (place, main) in cases {
            assert_eq!(repositories.main_folder(place), main, "{place:?}");
        }
    }
}

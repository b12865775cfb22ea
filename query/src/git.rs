//! Reads a commit out of a repository. No program that the repository's config names is run, and nothing is written.

use std::path::Path;
use std::process::{Command, Stdio};

use annals_model::event::Millis;

pub(crate) struct Commit {
    pub time: Millis,
    pub files: Vec<File>,
}

/// The parts of a file that a commit's diff shows.
pub(crate) struct File {
    /// From the repository's top.
    pub path: String,
    /// Each with whether the commit added it.
    pub lines: Vec<(String, bool)>,
}

/// `None` without git, outside a repository, or if that has no such commit.
pub(crate) fn commit(folder: &Path, hash: &str) -> Option<Commit> {
    hash.bytes().all(|it| it.is_ascii_hexdigit()).then_some(())?;
    let mut git = Command::new("git");
    // A partial clone would fetch what it lacks, through a command of its choice.
    git.current_dir(folder).env("GIT_NO_LAZY_FETCH", "1").env("GIT_ALLOW_PROTOCOL", "");
    git.args(["--no-pager", "--no-optional-locks", "-c", "core.fsmonitor=", "-c", "core.quotePath=false"]);
    git.args([
        "diff-tree",
        "--root",
        "--diff-merges=first-parent",
        "--patch",
        "--find-renames",
        "--no-ext-diff",
        "--no-textconv",
        "--no-color",
    ]);
    git.args(["--ignore-submodules", "--no-prefix", "--format=%ct", &format!("{hash}^{{commit}}"), "--"]);
    let output = git.stdin(Stdio::null()).output().ok().filter(|it| it.status.success())?;
    parse(&String::from_utf8_lossy(&output.stdout))
}

fn parse(output: &str) -> Option<Commit> {
    let (seconds, diff) = output.split_once('\n')?;
    let file = |diff: &str| {
        let (header, hunks) = diff.split_once("\n@@")?;
        let path = header.lines().next_back()?.strip_prefix("+++ ")?.trim_end_matches('\t').trim_matches('"');
        let lines = hunks.lines().skip(1).filter_map(|line| match line.split_at_checked(1)? {
            (sign @ ("+" | " "), text) => Some((text.to_owned(), sign == "+")),
            _ => None,
        });
        Some(File { path: path.to_owned(), lines: lines.collect() })
    };
    let files = diff.split("\ndiff --git ").filter_map(file).collect();
    Some(Commit { time: Millis(seconds.parse::<i64>().ok()?.checked_mul(1000)?), files })
}

//! The commits that git names in its output.

use memchr::memmem;
use serde::{Deserialize, Serialize};

use super::{Key, is_default};

/// Some clients put the first line of output after a label.
const LABELS: [&str; 2] = ["Output: ", "combined): "];
/// How many lines of an output are looked at for a listing, and how many commits of it are kept.
const LISTING: (usize, usize) = (60, 20);
/// How git starts a line when it makes no commit.
const REFUSALS: [&str; 3] = ["nothing to commit", "nothing added to commit", "no changes added to commit"];
/// A push reports within so many lines of the end.
const PUSH_REPORT: usize = 12;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Listed {
    pub hash: String,
    /// Of the rest of its line.
    pub subject: Key,
    /// It is where a push left a branch, and has no subject.
    #[serde(default, skip_serializing_if = "is_default")]
    pub is_pushed: bool,
}

/// The hashes in git's `[branch 1a2b3c4] subject` lines.
pub(super) fn reported(output: &str) -> impl Iterator<Item = &str> {
    memchr::memchr_iter(b'[', output.as_bytes()).filter_map(|open| {
        let before = &output[..open];
        (before.is_empty()
            || before.ends_with(['\n', '\r'])
            || LABELS.iter().any(|label| before.ends_with(label)))
        .then_some(())?;
        let rest = &output[open + 1..];
        let close = rest.bytes().take(300).position(|byte| matches!(byte, b']' | b'\n'))?;
        rest[close..].starts_with("] ").then_some(())?;
        let (branch, hash) = rest[..close].rsplit_once(' ')?;
        let branch = branch.strip_suffix(" (root-commit)").unwrap_or(branch);
        (is_hash(hash, 64)
            && (branch == "detached HEAD" || !branch.is_empty() && !branch.contains([' ', ':'])))
        .then_some(hash)
    })
}

/// Whether git says that there is nothing to commit, as a commit that fails does, and `git status`.
pub(super) fn finds_nothing(output: &str) -> bool {
    memmem::find(output.as_bytes(), b" to commit").is_some()
        && output.lines().take(LISTING.0).any(|line| REFUSALS.iter().any(|it| line.starts_with(it)))
}

/// The commits at the start of what `git log`, `git show` or `git rev-parse` printed, and then that of a push.
pub(super) fn listed(output: &str) -> Vec<Listed> {
    let (lines, kept) = LISTING;
    let lines = output.lines().take(lines).take_while(|line| !line.starts_with("nothing to commit"));
    let commit = |line: &str| {
        let line = without_graph(unlabelled(line));
        let line = line.strip_prefix("commit ").unwrap_or(line);
        let (hash, rest) = line.split_at(line.bytes().take_while(u8::is_ascii_hexdigit).count());
        (is_hash(hash, 40) && (rest.is_empty() || rest.starts_with(' '))).then_some(())?;
        // As `sha1sum` prints it.
        (!rest.starts_with("  ") && !rest.starts_with(" *")).then_some(())?;
        let rest = rest.trim();
        let undecorated =
            ["(HEAD", "(origin/", "(tag: "].iter().find_map(|it| rest.strip_prefix(it)?.split_once(") "));
        Some(Listed {
            hash: hash.to_owned(),
            subject: Key::of(undecorated.map_or(rest, |it| it.1)),
            is_pushed: false,
        })
    };
    let pushed =
        pushed(output).map(|hash| Listed { hash: hash.to_owned(), subject: Key::default(), is_pushed: true });
    lines.filter_map(commit).take(kept).chain(pushed).collect()
}

fn unlabelled(line: &str) -> &str {
    LABELS.iter().fold(line, |it, label| it.strip_prefix(label).unwrap_or(it))
}

/// `--graph` puts a star among its lines before each commit.
fn without_graph(line: &str) -> &str {
    let rest = line.trim_start_matches(['*', '|', '/', '\\', ' ']);
    if line[..line.len() - rest.len()].contains('*') { rest } else { line }
}

/// The new hash in `1a2b3c4..5d6e7f8  main -> main`, if a push moved just one branch.
fn pushed(output: &str) -> Option<&str> {
    memmem::find(output.as_bytes(), b"To ")?;
    let last = || output.lines().rev().take(PUSH_REPORT).map(unlabelled);
    let report = last().take(last().position(|line| line.starts_with("To "))?);
    let mut moved = report.filter(|line| line.contains(" -> ")).filter_map(|line| {
        let (old, new) = line.trim_start_matches([' ', '+']).split(' ').next()?.split_once("..")?;
        Some(new.trim_start_matches('.')).filter(|new| is_hash(old, 64) && is_hash(new, 64))
    });
    moved.next().filter(|_| moved.next().is_none())
}

fn is_hash(text: &str, longest: usize) -> bool {
    (7..=longest).contains(&text.len()) && text.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn commits_are_read_from_gits_own_line() {
        let output = "[main (root-commit) 1a2b3c4] Start\n 1 file changed\n[detached HEAD 0123abc] Try\n\
                      see [main 7654321] in prose\n[warn at line 1234567] no\n[fix/cart deadbee]\n";
        assert_eq!(reported(output).collect::<Vec<_>>(), ["1a2b3c4", "0123abc"]);
    }

    #[test]
    fn a_push_that_moves_one_branch_gives_its_new_hash() {
        let moved = "   1a2b3c4..5d6e7f8  main -> main\n";
        assert_eq!(pushed(&format!("To git.test:acme/shop\n{moved}")), Some("5d6e7f8"));
        assert_eq!(pushed("To git.test:a\n + 1a2b3c4...5d6e7f8 tax -> tax (forced update)"), Some("5d6e7f8"));
        assert_eq!(pushed(&format!("From git.test:acme/shop\n{moved}")), None);
        assert_eq!(pushed(&format!("To git.test:acme/shop\n{moved}{moved}")), None);
    }

    #[test]
    fn a_listing_gives_hashes_with_their_subjects() {
        let found =
            listed("da39a3ee  cart.py\n1a2b3c4 (HEAD -> main) Fix it\ncommit 9f8e7d6c\ndeadbeef.txt\n");
        let found: Vec<_> = found.iter().map(|it| (&*it.hash, it.subject)).collect();
        assert_eq!(found, [("1a2b3c4", Key::of("Fix it")), ("9f8e7d6c", Key::of(""))]);
        let graph = listed("*   1a2b3c4 Merge\n|\\\n| * 9f8e7d6 (origin/tax) Fix it\n");
        assert_eq!(Vec::from_iter(graph.iter().map(|it| it.subject)), ["Merge", "Fix it"].map(Key::of));
        assert_eq!(listed("nothing to commit, working tree clean\n1a2b3c4 Fix it"), []);
    }
}

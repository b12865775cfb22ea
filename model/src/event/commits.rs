//! What a shell command tells of the commits that it makes.
//!
//! git reports a commit, unless it is silenced. Then a listing shows it, and the command tells it from older ones.

use serde::{Deserialize, Serialize};

use super::loops::{Globbed, rounds};
use super::{Key, is_default};

/// After these, the newest commit may be another.
const DEPARTURES: [&str; 4] = ["cd ", "pushd ", "gh pr checkout", "gh pr merge"];

/// What a command says of the commits that it makes.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Committing {
    pub subjects: Vec<Key>,
    /// The subjects that name the files of a loop.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub globbed: Vec<Globbed>,
    /// It goes on, only if it succeeds, to print the newest commit first.
    pub shows_head: bool,
    /// It does so in a loop, and prints no other commit.
    #[serde(skip_serializing_if = "is_default")]
    pub shows_each: bool,
    /// It goes on, only if it succeeds, to push the new commit.
    #[serde(skip_serializing_if = "is_default")]
    pub pushes_head: bool,
    /// It goes on to run `git status`, which speaks as a commit that fails does.
    #[serde(skip_serializing_if = "is_default")]
    pub shows_status: bool,
}

impl Committing {
    /// From the texts of a shell call.
    pub(super) fn of<'a>(texts: impl Iterator<Item = &'a str>) -> Self {
        let mut committing = Self::default();
        for script in texts.filter(|text| text.contains("commit")) {
            let (mut commit_end, mut has_listed, mut repository) = (None, false, None);
            // The branch that the script last went to, with its folder and place, and the one that it committed to.
            let mut switched: Option<(&str, Option<&str>, usize)> = None;
            let mut branch = None;
            for (at, verb, rest) in git_commands(script) {
                let arguments = rest.split(['\n', '&', ';', '|']).next().unwrap_or_default();
                let folder = script[at..script.len() - rest.len()].split_once(" -C ").map(|it| word(it.1).0);
                match verb.trim_end_matches([';', ')']) {
                    "commit" if !arguments.contains("--dry-run") => {
                        repository = folder;
                        branch = switched.and_then(|(name, there, end)| {
                            (there == folder && script.get(end..at).is_some_and(is_chain)).then_some(name)
                        });
                        let subjects = subject(rest)
                            .map(|it| rounds(&script[..at], it).unwrap_or_else(|| vec![it.to_owned()]));
                        committing.subjects.extend(subjects.iter().flatten().map(Key::of));
                        committing
                            .globbed
                            .extend(subject(rest).and_then(|it| Globbed::of(&script[..at], it)));
                        (committing.shows_head, committing.pushes_head) = (false, false);
                        commit_end = Some(script.len() - rest.len());
                    }
                    "push" => {
                        // Only the last push's report is read.
                        committing.pushes_head = folder == repository
                            && reports_head(arguments, branch)
                            && commit_end.and_then(|end| script.get(end..at)).is_some_and(is_chain);
                    }
                    "log" | "show" | "rev-parse" => {
                        let between = commit_end.take().and_then(|end| script.get(end..at));
                        // After an earlier listing, the output starts with an older commit.
                        let filter = rest[arguments.len()..].strip_prefix('|').map(|it| word(it).0);
                        committing.shows_head |= folder == repository
                            && filter.is_none_or(|it| matches!(it, "head" | "cat" | "|"))
                            && !has_listed
                            && starts_at_head(arguments)
                            && between.is_some_and(is_chain);
                        committing.shows_each = committing.shows_head
                            && !has_listed
                            && (verb == "rev-parse" || asks_for_one(arguments))
                            && rounds(&script[..at], "").is_some();
                        has_listed = true;
                    }
                    "status" => committing.shows_status |= !committing.subjects.is_empty(),
                    "checkout" | "switch" => {
                        switched = switched_to(arguments).map(|it| (it, folder, script.len() - rest.len()));
                        commit_end = None;
                    }
                    "merge" | "pull" | "rebase" | "reset" => commit_end = None,
                    _ => {}
                }
            }
        }
        committing
    }
}

/// Where each `git` command starts, with its verb and all that follows that.
fn git_commands(script: &str) -> impl Iterator<Item = (usize, &str, &str)> {
    script.match_indices("git ").filter_map(|(at, _)| {
        let before = script[..at].trim_end_matches([' ', '\t']);
        let last_word = before.rsplit([' ', '\t', '\n', ';']).next().unwrap_or_default();
        let leads_in = last_word.contains('=') || matches!(last_word, "do" | "then" | "else" | "{");
        (before.is_empty() || before.ends_with(['\n', '&', ';', '(']) || leads_in).then_some(())?;
        let mut rest = word(&script[at..]).1;
        loop {
            match word(rest) {
                ("-C" | "-c", after) => rest = word(after).1,
                (option, after) if option.starts_with('-') => rest = after,
                (verb, after) => return Some((at, verb, after)),
            }
        }
    })
}

/// The first word, with its quotes, and what follows it.
fn word(text: &str) -> (&str, &str) {
    let (text, mut quote) = (text.trim_start_matches(' '), None);
    let ends = |c: char| {
        if matches!(c, '"' | '\'') && quote.is_none_or(|open| open == c) {
            quote = quote.xor(Some(c));
        }
        quote.is_none() && c.is_whitespace()
    };
    text.split_at(text.find(ends).unwrap_or(text.len()))
}

/// The first line of the message in a commit's arguments.
fn subject(mut arguments: &str) -> Option<&str> {
    let message = loop {
        let (option, rest) = word(arguments);
        match option {
            "" | "&&" | "||" | ";" => return None,
            "--message" => break rest.trim_start(),
            _ if option.starts_with("<<") => break arguments,
            _ if option.starts_with("--message=") => break arguments.split_once('=')?.1,
            _ if option.starts_with('-') && !option.starts_with("--") && option.ends_with('m') => {
                break rest.trim_start();
            }
            _ => arguments = rest,
        }
    };
    let mut lines = message.lines();
    let first = lines.next()?;
    let subject = match first.chars().next()? {
        _ if first.trim_start_matches([' ', '"']).trim_start_matches("$(cat ").starts_with("<<") => {
            lines.next()?
        }
        quote @ ('"' | '\'') => first[1..].split(quote).next()?,
        _ => word(first).0.trim_end_matches(';'),
    };
    Some(subject.trim()).filter(|subject| !subject.is_empty())
}

/// Whether what follows these commands runs only if the first succeeded, and in the same folder.
fn is_chain(commands: &str) -> bool {
    let mut quote = None;
    let is_bare = |&c: &char| {
        if matches!(c, '"' | '\'') && quote.is_none_or(|open| open == c) {
            quote = quote.xor(Some(c));
        }
        quote.is_none()
    };
    let bare: String = commands.replace("\\\n", " ").chars().filter(is_bare).collect();
    // A pipe hides the failure of all but its last command.
    let is_piped = bare.split("&&").next().is_some_and(|first| first.contains('|'));
    let is_link = |command: &str| {
        !command.contains([';', '\n'])
            && !command.contains("||")
            && !DEPARTURES.iter().any(|it| command.starts_with(it))
    };
    !is_piped && bare.trim_end().ends_with("&&") && bare.split("&&").map(str::trim).all(is_link)
}

fn starts_at_head(arguments: &str) -> bool {
    let mut rest = arguments.trim_end_matches([' ', ')']);
    loop {
        let (argument, after) = word(rest);
        let is_other = match argument {
            "" => return true,
            "--all" | "--reverse" | "--" => true,
            _ if argument.ends_with("/HEAD") => true,
            _ if ["--skip", "--grep", "--author"].iter().any(|it| argument.starts_with(it)) => true,
            _ => !(argument.starts_with(['-', '>']) || argument.ends_with("HEAD") || is_count(argument)),
        };
        if is_other {
            return false;
        }
        rest = after;
    }
}

fn asks_for_one(arguments: &str) -> bool {
    let words = Vec::from_iter(arguments.split([' ', ')']));
    words.iter().any(|it| matches!(*it, "-1" | "-n1" | "--max-count=1"))
        || words.windows(2).any(|it| it == ["-n", "1"])
}

/// The branch that a checkout makes, or names alone.
fn switched_to(arguments: &str) -> Option<&str> {
    let words = arguments.split_whitespace().filter(|it| !matches!(*it, "-q" | "--quiet"));
    match Vec::from_iter(words)[..] {
        ["-b" | "-qb" | "-B" | "-c" | "-C", name, ..] | [name] => Some(name),
        _ => None,
    }
}

/// Whether a push sends the newest commit alone, and says so. A branch that it names may be any other, unless it is
/// known to be the `current` one.
fn reports_head(arguments: &str, current: Option<&str>) -> bool {
    let arguments = arguments.replace("$(git branch --show-current)", "HEAD");
    let words = arguments.split_whitespace().take_while(|it| !it.contains('>'));
    let (options, names): (Vec<&str>, Vec<&str>) = words.partition(|it| it.starts_with('-'));
    let others = ["--all", "--branches", "--mirror", "--tags", "--delete", "-d", "--quiet", "-q"];
    // The first name is the remote's.
    !options.iter().any(|it| others.contains(it))
        && names.iter().skip(1).all(|it| {
            let source = it.trim_matches(['+', '"', '\'', ')']).split(':').next();
            source == Some("HEAD") || source == current
        })
}

/// Such as the `3` of `-n 3`, or the `2>` of a redirection.
fn is_count(argument: &str) -> bool {
    argument.split('>').next().is_some_and(|it| it.parse::<u8>().is_ok())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_command_tells_its_subject_and_whether_it_shows_the_new_commit() {
        for (script, subject, shows_head) in [
            (r#"git add -A && git commit -q -m "Fix it" && git log --oneline -2"#, Some("Fix it"), true),
            ("git -C 'my shop' commit -qam 'Fix it'; git log -n 1", Some("Fix it"), false),
            (
                "git commit -q -m \"$(cat <<'E'\nFix it\n\nWhy.\nE\n)\" && git rev-parse HEAD",
                Some("Fix it"),
                true,
            ),
            ("git commit -q -F - <<'E'\nFix it\nE\ngit log -1", Some("Fix it"), false),
            ("git commit --quiet --amend --no-edit && git push && git show --stat | head", None, true),
            ("git commit -q --message=Fix || true && git log -1", Some("Fix"), false),
            ("git commit -qm Fix && git log -1 origin/main", Some("Fix"), false),
            ("git commit -qm Fix && git checkout main && git log -1", Some("Fix"), false),
            ("git commit -qm 'Fix; go' &&\n git push | cat && \\\n git log -1", Some("Fix; go"), true),
            ("git log -1 && git commit -qm Fix && git log -1", Some("Fix"), false),
            ("git commit -qm Fix 2>&1 | tail -3 && git log -1", Some("Fix"), false),
            ("git commit -qm Fix; git status && git log -1", Some("Fix"), false),
            ("git commit -qm Fix\ngit status && git log -1", Some("Fix"), false),
            ("git commit -qm Fix && cd ../blog && git log -1", Some("Fix"), false),
            ("git commit -qm Fix && gh pr checkout 3 && git log -1", Some("Fix"), false),
            ("git commit -qm Fix && git log -1 origin/HEAD", Some("Fix"), false),
            ("git commit -qm Fix && git log -1 --grep=cart", Some("Fix"), false),
            ("git commit -qm Fix && git -C ../blog log -1", Some("Fix"), false),
            ("git -C shop commit -qm Fix && git -C shop log | head -1", Some("Fix"), true),
            ("git commit -qm Fix && git log --oneline | tail -1", Some("Fix"), false),
            ("git commit --dry-run -m Fix && git log -1", None, false),
            ("echo git commit -m Fix && git log -1", None, false),
        ] {
            let found = Committing::of([script].into_iter());
            let expected = (Vec::from_iter(subject.map(Key::of)), shows_head);
            assert_eq!((found.subjects, found.shows_head), expected, "{script}");
        }
    }

    #[test]
    fn a_push_tells_the_commit_before_it() {
        for (script, pushes_head) in [
            ("git commit -qm Fix && git push", true),
            ("git commit -qm Fix && git push -f origin HEAD:tax 2>&1 | tail -2", true),
            ("git commit -qm Fix && git push -u origin \"$(git branch --show-current)\"", true),
            ("git checkout -qb tax && git commit -qm Fix && git push origin tax", true),
            ("git switch tax && git add -A && git commit -qm Fix && git push -u origin tax 2>&1", true),
            ("git checkout -b tax && git commit -qm Fix && git push origin main", false),
            ("git checkout tax -- a.py && git commit -qm Fix && git push origin tax", false),
            ("git commit -qm Fix && git push origin other", false),
            ("git commit -qm Fix && git push && git push origin other", false),
            ("git commit -qm Fix && git push origin other && git push -q", false),
            ("git commit -qm Fix; git push", false),
            ("git commit -qm Fix && git push origin old:main", false),
            ("git commit -qm Fix && git -C ../blog push", false),
            ("git commit -qm One && git push && git commit -qm Two", false),
        ] {
            assert_eq!(Committing::of([script].into_iter()).pushes_head, pushes_head, "{script}");
        }
    }

    #[test]
    fn a_loop_commits_in_each_round() {
        let of = |script| Committing::of([script].into_iter());
        let named = of(r#"for f in a b; do git commit -qm "Add $f" $f; done; git log --oneline"#);
        assert_eq!((named.subjects, named.shows_each), (["Add a", "Add b"].map(Key::of).to_vec(), false));
        let each = "for d in */; do (cd $d && git commit -qm Bump && git rev-parse HEAD); done";
        assert!(of(each).shows_each);
        assert!(!of("for d in a b; do git commit -qm Bump && git log -3; done").shows_each);
    }
}

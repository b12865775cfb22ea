//! Finds who worked and where: the names of users and hosts, and e-mail addresses.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::bytes::{Regex, RegexBuilder};

use super::covers::Cover;
use crate::secrets::compile;

const USER: &str = "[user]";
const HOST: &str = "[host]";
const EMAIL: &str = "[email]";

/// Names that are also everyday words in code. They are hidden only where they stand for a user or a host.
const WORDS: [&str; 30] = [
    "admin",
    "app",
    "arch",
    "build",
    "code",
    "data",
    "debian",
    "desktop",
    "dev",
    "docker",
    "git",
    "home",
    "host",
    "linux",
    "localhost",
    "mac",
    "main",
    "mark",
    "max",
    "node",
    "root",
    "runner",
    "server",
    "test",
    "tmp",
    "ubuntu",
    "user",
    "vscode",
    "will",
    "work",
];

/// What follows an `@` in the name of a file, as in `icon@2x.png`.
const EXTENSIONS: [&str; 12] =
    ["png", "jpg", "jpeg", "gif", "svg", "webp", "js", "json", "patch", "tgz", "service", "timer"];

/// A home folder, as in a path, a URL or a diff. `pages/home/index.ts` is none.
const HOME: &str = r"
    (?: ^ | [^\w.@~/\\\])}*-] | :// | \\[nt] | /mnt/\w | /var | /export | \b[abc] | \x20-\w | %3A | %2[02] )
    (?:[/\\]+|%2F|%5C) (?:home|Users) (?: \\+(\w+\x20\w+)\\ | (?:[/\\]+|%2F|%5C) ((?:\w|(?u:\pL))+(?:[.-]\w+)*) )";

/// Patterns, with what stands for each of their groups.
const PLACES: [(&str, &[&str]); 7] = [
    (HOME, &[USER, USER]),
    // The clients name their folders after a project's path.
    (r"(?: ^ | [^\w-] | [/\\]- | \b[A-Za-z]- | -mnt-\w ) -(?:home|Users)-([A-Za-z0-9]+)", &[USER]),
    (
        r"(?:\\[nt])? (\w[\w.+-]*(?:@|%40)[A-Za-z0-9-]+(?:\.[A-Za-z0-9-]+)*\.(?:[a-z]{2,}|[A-Z]{2,}))\b",
        &[EMAIL],
    ),
    // A shell's prompt, and a login.
    (
        r"(?:\\[nt])? ([A-Za-z_][\w.-]*)@([A-Za-z0-9][\w.-]*) (?: :[~/] | \x20[~/] | \x20[\w.-]+(?:\]|\x20%) )",
        &[USER, HOST],
    ),
    (r"\b(?:ssh|scp|sftp|rsync|mosh)\x20(?:[^\s@]+\x20){0,8}?([\w.-]+)@([\w.-]*\w)", &[USER, HOST]),
    (r"(?:\bAuthor|\bCommit(?:ter)?|-[Bb]y):\x20+([^\s<>][^\n<>]{0,60}?)\x20<[^\s>]+@", &[USER]),
    (r#"(?:\buser\.name(?:=|\x20+\\?["'])|\bGit\x20user:\x20)([^\n"'\\$]+)"#, &[USER]),
];

/// The names that are known to be a user's or a host's, and so are hidden wherever they stand as a word.
#[derive(Clone, Debug, Default, Hash)]
pub struct People {
    users: BTreeSet<String>,
    hosts: BTreeSet<String>,
}

impl People {
    pub fn add_user(&mut self, name: &str) {
        self.users.extend(telling(name));
    }

    /// Adds the user in whose home `path` lies.
    pub fn add_owner(&mut self, path: &str) {
        static PATTERN: LazyLock<Regex> = LazyLock::new(|| compile(HOME));
        let name =
            PATTERN.captures(path.as_bytes()).and_then(|groups| groups.iter().skip(1).flatten().next());
        self.users.extend(name.and_then(|name| telling(path.get(name.range())?)));
    }

    pub fn add_host(&mut self, name: &str) {
        self.hosts.extend([name, name.split('.').next().unwrap_or(name)].into_iter().filter_map(telling));
    }
}

fn telling(name: &str) -> Option<String> {
    let name = name.to_lowercase();
    (name.len() >= 3 && !WORDS.contains(&&*name)).then_some(name)
}

#[derive(Debug)]
pub(super) struct Anonymizer {
    places: [(Regex, &'static [&'static str]); 7],
    names: Vec<(Regex, &'static str)>,
}

impl Anonymizer {
    pub(super) fn new(people: &People) -> Result<Self, regex::Error> {
        let known =
            people.hosts.iter().map(|name| (name, HOST)).chain(people.users.iter().map(|name| (name, USER)));
        let mut names = Vec::new();
        for (name, label) in known {
            // A folder's slug has dashes for all signs.
            let parts: Vec<_> = name.split(['.', '_', '-', ' ']).map(regex::escape).collect();
            names.push((RegexBuilder::new(&parts.join("[._ -]")).case_insensitive(true).build()?, label));
        }
        Ok(Self { places: PLACES.map(|(pattern, labels)| (compile(pattern), labels)), names })
    }

    pub(super) fn covers(&self, text: &str) -> Vec<Cover> {
        let mut covers = Vec::new();
        for (pattern, labels) in &self.places {
            for groups in pattern.captures_iter(text.as_bytes()) {
                let found =
                    groups.iter().skip(1).zip(*labels).filter_map(|(it, &label)| Some((it?.range(), label)));
                let is_impersonal =
                    groups.iter().skip(1).flatten().next().is_some_and(|it| is_nobody(it.as_bytes()));
                covers.extend(found.filter(|(range, _)| !is_impersonal && text.get(range.clone()).is_some()));
            }
        }
        for (pattern, label) in &self.names {
            let found = pattern.find_iter(text.as_bytes()).map(|name| name.range());
            let words =
                found.filter(|name| is_word(&text.as_bytes()[..name.start], &text.as_bytes()[name.end..]));
            covers.extend(words.map(|range| (range, *label)));
        }
        covers
    }
}

/// Whether it only looks like a person: git's own login, a shared folder, or the name of a file.
fn is_nobody(name: &[u8]) -> bool {
    let extension = name.rsplit(|&byte| byte == b'.').next().filter(|_| name.contains(&b'@'));
    matches!(name, b"git" | b"Shared" | b"Public" | b"linuxbrew")
        || name.starts_with(b"git@")
        || EXTENSIONS.iter().any(|it| Some(it.as_bytes()) == extension)
}

/// Whether what stands between these is a word of its own, if only after an escape or a colour code.
fn is_word(before: &[u8], after: &[u8]) -> bool {
    let starts = match before {
        [.., b'\\', b'n' | b't'] | [.., b'%', _, _] | [.., b'0'..=b'9' | b'[', b'm'] | [] => true,
        [.., last] => !last.is_ascii_alphanumeric(),
    };
    starts && !after.first().is_some_and(u8::is_ascii_alphanumeric)
}

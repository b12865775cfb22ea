//! A digest in words, as Markdown and in the pieces that the web app shares with it.

use std::fmt::Write;

use annals_query::digest::{Digest, Effort, Outcome, Runs, Section, Work};
use annals_query::{gist, last_part};

use crate::export::prose::escaped;
use crate::facts::count;

/// With more conversations than this, a digest in full is no longer a page.
const MOST_IN_FULL: usize = 30;
/// In bytes.
const BRIEF_ENDING: usize = 120;
const FILES_NAMED: usize = 6;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Detail {
    /// A title, the start of the ending, commits and pull requests.
    Brief,
    Full,
}

impl Detail {
    pub fn fitting(digest: &Digest) -> Self {
        if digest.conversations > MOST_IN_FULL { Self::Brief } else { Self::Full }
    }
}

pub fn markdown(digest: &Digest, detail: Detail) -> String {
    let mut page = format!("# Digest\n\n{}\n", summary(digest));
    for sections in digest.sections.chunk_by(|a, b| a.day == b.day) {
        _ = writeln!(page, "\n## {}", day(&sections[0]));
        for section in sections {
            _ = writeln!(page, "\n### {} ({})\n", escaped(project(section)), effort(&section.effort));
            section.conversations.iter().for_each(|it| write_work(it, detail, &mut page));
            if let Some(automated) = &section.automated {
                _ = writeln!(page, "- {}", escaped(&runs(automated)).replace("\\$", "$"));
            }
        }
    }
    page
}

fn write_work(work: &Work, detail: Detail, page: &mut String) {
    let facts = format!("{}, {}, `{}`", work.source, effort(&work.effort), work.conversation.short());
    _ = writeln!(
        page,
        "- **{}** ({facts})",
        escaped(if work.title.is_empty() { "Untitled" } else { &work.title })
    );
    let mut item = |label: &str, text: &str| _ = writeln!(page, "  - {label}: {}", escaped(text));
    if detail == Detail::Full {
        asked(work).for_each(|prompt| item("Asked", prompt));
    }
    if let Some(ending) = ending(work) {
        item("Ended", &if detail == Detail::Full { ending } else { gist(&ending, BRIEF_ENDING) });
    }
    for commit in &work.outcome.commits {
        item("Commit", &format!("{:.7} {}", commit.hash, commit.subject.as_deref().unwrap_or_default()));
    }
    work.outcome.pull_requests.iter().for_each(|address| item("Pull request", address));
    files(&work.outcome, detail).iter().for_each(|files| item("Changed", files));
}

pub fn summary(digest: &Digest) -> String {
    let runs = (digest.automated_runs > 0)
        .then(|| format!(" and {}", count(digest.automated_runs as u64, "automated run")));
    format!(
        "{}{}: {}.",
        count(digest.conversations as u64, "conversation"),
        runs.unwrap_or_default(),
        effort(&digest.effort)
    )
}

pub fn day(section: &Section) -> String {
    section.day.strftime("%A %F").to_string()
}

pub fn project(section: &Section) -> &str {
    section.project.as_deref().unwrap_or("No project")
}

/// Such as `1 h 05 min, $4.20`.
pub fn effort(effort: &Effort) -> String {
    let time = match (effort.active_seconds + 30) / 60 {
        0 => "under 1 min".to_owned(),
        minutes @ ..60 => format!("{minutes} min"),
        minutes => format!("{} h {:02} min", minutes / 60, minutes % 60),
    };
    let more = if effort.cost_is_partial { "+" } else { "" };
    effort.cost.map_or_else(|| format!("{time}, cost unknown"), |cost| format!("{time}, {cost}{more}"))
}

/// The prompts that say more than the title.
pub fn asked(work: &Work) -> impl Iterator<Item = &str> {
    work.asked.iter().map(String::as_str).filter(|it| !it.is_empty() && *it != work.title.as_str())
}

/// Without the marks of its Markdown, which mean nothing on one line.
pub fn ending(work: &Work) -> Option<String> {
    let words = work.ending.as_ref()?.split(' ').filter(|it| !it.chars().all(|it| it == '#'));
    Some(Vec::from_iter(words).join(" ").replace("**", "").replace('`', ""))
}

pub fn files(outcome: &Outcome, detail: Detail) -> Option<String> {
    let Outcome { files, lines_added, lines_removed, .. } = outcome;
    let sum = format!("{}, +{lines_added} −{lines_removed}", count(files.len() as u64, "file"));
    let names = files
        .iter()
        .take(FILES_NAMED)
        .map(|it| last_part(it))
        .chain((files.len() > FILES_NAMED).then_some("…"));
    let text =
        if detail == Detail::Full { format!("{sum}: {}", Vec::from_iter(names).join(", ")) } else { sum };
    (!files.is_empty()).then_some(text)
}

pub fn runs(runs: &Runs) -> String {
    let made = [
        (runs.outcome.commits.len(), "commit"),
        (runs.outcome.pull_requests.len(), "pull request"),
        (runs.outcome.files.len(), "file"),
    ];
    let made = made
        .into_iter()
        .filter(|(number, _)| *number > 0)
        .map(|(number, noun)| format!(", {}", count(number as u64, noun)));
    let number = count(runs.conversations.len() as u64, "automated run");
    format!(
        "{number} ({}{}): {}",
        effort(&runs.effort),
        String::from_iter(made),
        gist(&runs.title, BRIEF_ENDING / 2)
    )
}

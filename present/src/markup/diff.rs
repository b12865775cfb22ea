//! Unified diffs, with line numbers where their hunks give them.

use annals_model::content::Change;
use maud::{Markup, html};

use super::highlight::highlight;
use super::languages::{self, Language};

/// Longer diffs keep the colours of added and removed lines, but not those of their code.
const LONGEST_HIGHLIGHTED: usize = 64 * 1024;

/// One file's change, under its path.
pub fn diff(change: &Change) -> Markup {
    let text = change.diff.as_deref().unwrap_or_default();
    let language =
        Language::named(languages::of_path(&change.path)).filter(|_| text.len() <= LONGEST_HIGHLIGHTED);
    // The caption takes the place of the file's headers.
    let hunks =
        if text.starts_with("@@") { text } else { text.find("\n@@").map_or(text, |at| &text[at + 1..]) };
    html! {
        figure.change {
            figcaption { span.change-path { (change.path) } (counts([change])) }
            @if !hunks.is_empty() { (lines(hunks.strip_prefix("@@\n").unwrap_or(hunks), language)) }
        }
    }
}

pub(super) fn counts<'a>(changes: impl IntoIterator<Item = &'a Change>) -> Markup {
    let counts = changes.into_iter().map(Change::line_counts);
    let (added, removed) = counts.fold((0, 0), |sum, (added, removed)| (sum.0 + added, sum.1 + removed));
    html! {
        @if added > 0 { span.lines-added { "+" (added) } }
        @if removed > 0 { span.lines-removed { "−" (removed) } }
    }
}

pub(super) fn lines(text: &str, language: Option<&Language>) -> Markup {
    let mut next = None;
    html! {
        pre.code.diff {
            code {
                @for line in text.lines() {
                    @let (class, number) = advance(line, &mut next);
                    span.(class) data-line=[number] {
                        @match line.split_at_checked(1).filter(|_| class != "hunk") {
                            Some((sign, rest)) => { (sign) (highlight(rest, language)) }
                            None => (line),
                        }
                        "\n"
                    }
                }
            }
        }
    }
}

/// A line's class and number. `next` holds the numbers of the next old and new line.
fn advance(line: &str, next: &mut Option<(u64, u64)>) -> (&'static str, Option<u64>) {
    let (class, old, new) = match line.as_bytes().first() {
        Some(b'+') => ("added", 0, 1),
        Some(b'-') => ("removed", 1, 0),
        Some(b'\\') => return ("hunk", None),
        _ if line.starts_with("@@") => {
            *next = hunk_start(line);
            return ("hunk", None);
        }
        _ => ("kept", 1, 1),
    };
    let numbers = *next;
    *next = numbers.map(|(at_old, at_new)| (at_old + old, at_new + new));
    (class, numbers.map(|(at_old, at_new)| if new == 0 { at_old } else { at_new }))
}

fn hunk_start(header: &str) -> Option<(u64, u64)> {
    let mut ranges = header.split(' ').skip(1);
    let mut start =
        |sign| ranges.next()?.strip_prefix(sign)?.split(',').next()?.parse::<u32>().ok().map(u64::from);
    Some((start('-')?, start('+')?))
}

//! Keeps a match from telling whoever wrote or named a file that a guess at a secret is right.
//!
//! The changes lose their secrets, and the file stays as it is. If it lost a right guess, a wrong one would show by
//! what it still matches.

use annals_rebuild::Result;
use annals_search::{Cue, Mask, Print, Traced};
use rustc_hash::{FxHashMap, FxHashSet};

use super::page::Page;
use crate::acts::{Acts, is_same_act};
use crate::paths::last_part;

/// The `changes` that are still found for the file at `path`, each as it is and as the mask shows it.
pub(super) fn hide(
    acts: &Acts<'_>,
    mask: &Mask,
    page: &Page,
    path: &str,
    changes: Vec<Traced>,
) -> Result<(Vec<Traced>, Vec<Traced>)> {
    // The prints that a secret is in. An ordinary word is one only in the conversations that mark it.
    let (mut everywhere, mut own) =
        (FxHashSet::<Print>::default(), FxHashMap::<u64, FxHashSet<Print>>::default());
    for (secret, places) in mask.secrets() {
        for line in secret.lines() {
            let prints = page.prints_with(line);
            if prints.is_empty() || mask.hides(line) {
                everywhere.extend(prints);
            } else {
                for (conversation, _) in places {
                    own.entry(*conversation).or_default().extend(prints.iter().copied());
                }
            }
        }
    }
    own.retain(|conversation, _| changes.iter().any(|it| it.conversation == *conversation));
    let mut pairs = Vec::new();
    for change in changes {
        let (mut shown, marked) = (change.clone(), own.get(&change.conversation));
        let tells =
            |print: Print| everywhere.contains(&print) || marked.is_some_and(|it| it.contains(&print));
        let lines = &mut shown.trace.lines;
        for line in lines.all.iter_mut().chain(&mut lines.removed).filter(|it| tells(it.print())) {
            *line = line.hidden();
        }
        lines.removed.sort_unstable();
        shown.path = mask.hider().text(&change.path);
        pairs.push((change, shown));
    }
    let is_whole = |(change, shown): &(Traced, Traced)| {
        change.path == shown.path && change.trace.lines.all == shown.trace.lines.all
    };
    if !pairs.iter().all(is_whole) {
        let prints = page
            .rare_prints()
            .filter(|print| !everywhere.contains(print) && own.values().all(|it| !it.contains(print)));
        let (by_lines, name) =
            (acts.traced(&Vec::from_iter(prints.map(Cue::Line)))?, last_part(path).to_lowercase());
        pairs.retain(|pair| {
            is_whole(pair)
                || last_part(&pair.1.path).to_lowercase() == name
                || by_lines.iter().any(|it| is_same_act(it, &pair.0))
        });
    }
    Ok(pairs.into_iter().unzip())
}

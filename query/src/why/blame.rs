//! Looks up the changes of a file, and gives each of its lines those that may have written it.

use std::collections::BTreeMap;

use annals_model::content::How;
use annals_rebuild::Result;
use annals_search::{Cue, Traced};
use rustc_hash::FxHashSet;

use super::claim::{Claim, Confidence};
use super::hiding;
use super::matching::Matcher;
use super::page::Page;
use crate::acts::Acts;
use crate::paths::last_part;

/// The changes that may have written each line of a file.
pub(crate) struct Blame {
    changes: Vec<Traced>,
    /// By the number of each line that has words.
    claims: BTreeMap<usize, Vec<Claim>>,
}

impl Blame {
    /// `lines` have their numbers, and are those that are `asked` about with their surroundings.
    pub(crate) fn new(
        acts: &Acts<'_>,
        path: &str,
        lines: &[(usize, &str)],
        asked: impl Fn(usize) -> bool,
    ) -> Result<Self> {
        let page = Page::new(lines.iter().copied());
        let cues = page.rare_prints().map(Cue::Line).chain([Cue::Changed(last_part(path))]);
        let changes = acts.traced(&Vec::from_iter(cues))?;
        let (changes, shown) = if let Some(mask) = &acts.filter.mask {
            hiding::hide(acts, mask, &page, path, changes).map(|(changes, shown)| (changes, Some(shown)))?
        } else {
            (changes, None)
        };
        // A line without words goes by its neighbours.
        let wordless = FxHashSet::from_iter(page.rows.windows(2).flat_map(|pair| {
            let (before, after) = (pair[0].number, pair[1].number);
            (before + 1..after).any(&asked).then_some([before, after]).into_iter().flatten()
        }));
        let last = page.rows.last().map(|it| it.number);
        let mut claims = Matcher::claims(&page, path, shown.as_ref().unwrap_or(&changes), |line| {
            asked(line) || wordless.contains(&line) || Some(line) == last
        });
        doubt_overwrites(acts, path, &changes, &mut claims)?;
        Ok(Self { changes, claims: page.rows.iter().map(|row| row.number).zip(claims).collect() })
    }

    /// Best first. A line without words belongs to the change that wrote the lines on both sides of it.
    pub(crate) fn of(&self, line: usize) -> Vec<(&Traced, Confidence)> {
        let claim = |it: &Claim| (&self.changes[it.change], it.confidence);
        if let Some(claims) = self.claims.get(&line) {
            return claims.iter().map(claim).collect();
        }
        let best = |side: Option<(&usize, &Vec<Claim>)>| side.map(|(_, claims)| claims.first().copied());
        match (best(self.claims.range(..line).next_back()), best(self.claims.range(line..).next())) {
            (Some(Some(a)), Some(Some(b))) if a.change == b.change => {
                vec![(claim(&a).0, a.confidence.min(b.confidence))]
            }
            (Some(Some(last)), None) => vec![(claim(&last).0, last.confidence.min(Confidence::Likely))],
            _ => Vec::new(),
        }
    }

    pub(crate) fn has_words(&self, line: usize) -> bool {
        self.claims.contains_key(&line)
    }
}

/// A whole write without a diff may only repeat what its conversation had read in the file.
fn doubt_overwrites(
    acts: &Acts<'_>,
    path: &str,
    changes: &[Traced],
    claims: &mut [Vec<Claim>],
) -> Result<()> {
    let sure = claims.iter().flatten().filter(|it| it.confidence == Confidence::Sure);
    let mut writes = FxHashSet::from_iter(sure.map(|it| it.change));
    writes.retain(|&at| changes[at].trace.how == How::Write && !changes[at].trace.lines.is_diff());
    if writes.is_empty() {
        return Ok(());
    }
    let reads = acts.traced(&[Cue::Read(last_part(path))])?;
    writes.retain(|&at| {
        let write = &changes[at];
        reads.iter().any(|it| {
            it.conversation == write.conversation
                && it.path == write.path
                && it.trace.ordinal < write.trace.ordinal
        })
    });
    claims.iter_mut().flatten().filter(|it| writes.contains(&it.change)).for_each(Claim::doubt);
    Ok(())
}

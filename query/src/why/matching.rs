//! Decides which changes wrote a line, from three things: the line, its neighbours, and the file's path.
//!
//! Evidence is counted in bytes of words. The less the paths agree, the more of it is needed.

use std::cmp::Reverse;
use std::ops::Range;

use annals_model::content::How;
use annals_search::{Print, Traced};
use rustc_hash::{FxHashMap, FxHashSet};
use serde::Serialize;

use super::page::{LONGEST_REFLOWED, Page};
use crate::paths::{common_end, normal};

/// How many lines on each side of a line speak for it, and how far they may lie from it in the change.
const NEIGHBOURS: usize = 3;
const DRIFT: usize = 5;
/// The most evidence that the line itself gives, and that one neighbour does.
const MOST_OWN: usize = 80;
const MOST_NEIGHBOUR: usize = 40;
/// A file is taken for another one renamed, if the changes of that one hold this fraction of it, and this many bytes.
const RENAMED_FRACTION: usize = 3;
const RENAMED_BYTES: usize = 120;
/// Bounds the work on a file whose lines are all alike.
const MOST_REPEATS: usize = 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Confidence {
    /// Little but the text agrees, or it was written to another file.
    Possible,
    Likely,
    /// The line, its neighbours and the file all agree.
    Sure,
}

impl Confidence {
    pub fn name(self) -> &'static str {
        match self {
            Self::Possible => "possible",
            Self::Likely => "likely",
            Self::Sure => "sure",
        }
    }
}

/// How a changed file is related to the one that is asked about.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Kinship {
    None,
    Renamed,
    SameName,
    /// Its name and its folder's agree, or all of its path.
    SamePlace,
}

/// A change that may have written a line.
#[derive(Clone, Copy, Debug)]
pub(super) struct Claim {
    /// Its place among the changes, which are in order of time.
    pub change: usize,
    pub confidence: Confidence,
    kinship: Kinship,
    evidence: usize,
}

pub(super) struct Matcher<'a> {
    page: &'a Page,
    changes: &'a [Traced],
    kinships: Vec<Kinship>,
    /// Whether each row is asked about.
    asked: Vec<bool>,
    rows: FxHashMap<Print, Vec<usize>>,
    claims: Vec<Vec<Claim>>,
}

impl<'a> Matcher<'a> {
    /// For each row of `page`, which is at `path`, the changes that may have written it, best first.
    pub(super) fn claims(
        page: &'a Page,
        path: &str,
        changes: &'a [Traced],
        asked: impl Fn(usize) -> bool,
    ) -> Vec<Vec<Claim>> {
        let mut rows = FxHashMap::<_, Vec<_>>::default();
        page.rows.iter().enumerate().for_each(|(at, row)| rows.entry(row.print).or_default().push(at));
        let asked = page.rows.iter().map(|row| asked(row.number)).collect();
        let claims = vec![Vec::new(); page.rows.len()];
        let mut matcher = Self { page, changes, kinships: Vec::new(), asked, rows, claims };
        matcher.kinships = matcher.kinships(path);
        (0..changes.len()).for_each(|change| matcher.match_lines(change));
        matcher.match_reflowed();
        matcher.claims.iter_mut().for_each(|claims| rank(claims));
        matcher.claims.iter_mut().for_each(|claims| doubt_rewritten(claims, changes));
        matcher.claims
    }

    fn kinships(&self, path: &str) -> Vec<Kinship> {
        let mut by_path = FxHashMap::<_, Vec<_>>::default();
        self.changes.iter().for_each(|it| by_path.entry(it.path.as_str()).or_default().push(it));
        let kinship = |other: &str, changes: &[&Traced]| match common_end(other, path) {
            0 => {
                let prints = changes.iter().flat_map(|it| &it.trace.lines.all).map(|it| it.print());
                let held = FxHashSet::from_iter(prints.filter(|it| self.rows.contains_key(it)));
                let bytes: usize = held.iter().flat_map(|it| &self.rows[it]).map(|&at| self.size(at)).sum();
                let is_renamed = bytes >= RENAMED_BYTES.max(self.page.bytes.len() / RENAMED_FRACTION);
                if is_renamed { Kinship::Renamed } else { Kinship::None }
            }
            1 if normal(other) != normal(path) => Kinship::SameName,
            _ => Kinship::SamePlace,
        };
        let known = FxHashMap::from_iter(by_path.iter().map(|(&path, all)| (path, kinship(path, all))));
        self.changes.iter().map(|it| known[it.path.as_str()]).collect()
    }

    /// Finds the lines that a change added, as they are.
    fn match_lines(&mut self, change: usize) {
        let (lines, page) = (&self.changes[change].trace.lines.all, self.page);
        let mut best = FxHashMap::<usize, usize>::default();
        for (at, line) in lines.iter().enumerate().filter(|(_, it)| it.is_added()) {
            let rows = self.rows.get(&line.print()).into_iter().flatten().filter(|&&row| self.asked[row]);
            let (before, after) =
                (&lines[at.saturating_sub(DRIFT)..at], &lines[at + 1..lines.len().min(at + 1 + DRIFT)]);
            for &row in rows.take(MOST_REPEATS) {
                let sides = [
                    (row.saturating_sub(NEIGHBOURS)..row, before),
                    (row + 1..page.rows.len().min(row + 1 + NEIGHBOURS), after),
                ];
                let agreeing = sides.into_iter().flat_map(|(rows, near)| {
                    rows.filter(move |&other| near.iter().any(|it| it.print() == page.rows[other].print))
                });
                let support: usize = agreeing.map(|other| self.size(other).min(MOST_NEIGHBOUR)).sum();
                let known = best.entry(row).or_default();
                *known = (self.size(row).min(MOST_OWN) + support).max(*known);
            }
        }
        best.into_iter().for_each(|(row, evidence)| self.claim(row, change, evidence, Confidence::Sure));
    }

    /// Finds the added lines that were since joined, split or wrapped anew, in the rows that nothing has explained.
    fn match_reflowed(&mut self) {
        let is_open = |row: usize| {
            self.asked[row] && self.claims[row].iter().all(|it| it.confidence == Confidence::Possible)
        };
        let open = Vec::from_iter((0..self.asked.len()).map(is_open));
        if !open.contains(&true) {
            return;
        }
        for (change, pieces) in self.pieces(&open) {
            let trace = &self.changes[change].trace;
            let added =
                Vec::from_iter(pieces.iter().filter(|(_, is_added)| *is_added).map(|(it, _)| it.clone()));
            let all = Vec::from_iter(pieces.into_iter().map(|(it, _)| it));
            let rows = FxHashSet::from_iter(
                added.iter().flat_map(|it| self.page.rows_of(it)).filter(|&it| open[it]),
            );
            for row in rows {
                let (bytes, last) = (&self.page.rows[row].bytes, self.page.rows.len() - 1);
                let own = covered(&added, bytes);
                // What was only asked for, or passed to a script, may have replaced a part of a line.
                let is_part = !trace.is_applied && trace.how != How::Write && own * 2 >= bytes.len();
                if own > 0 && covered(&all, bytes) == bytes.len() && own * 2 >= bytes.len() || is_part {
                    let near = row.saturating_sub(NEIGHBOURS)..=last.min(row + NEIGHBOURS);
                    let support =
                        near.filter(|&it| it != row).map(|it| covered(&all, &self.page.rows[it].bytes));
                    let evidence =
                        own.min(MOST_OWN) + support.map(|it| it.min(MOST_NEIGHBOUR)).sum::<usize>();
                    self.claim(row, change, evidence, Confidence::Likely);
                }
            }
        }
    }

    /// For each related change, the runs of words near the `open` rows that are a line of it, and whether it added that.
    fn pieces(&self, open: &[bool]) -> FxHashMap<usize, Vec<(Range<usize>, bool)>> {
        let Page { bytes, starts, .. } = self.page;
        let mut holders = FxHashMap::<_, Vec<_>>::default();
        for (change, it) in
            self.changes.iter().enumerate().filter(|(at, _)| self.kinships[*at] != Kinship::None)
        {
            for line in &it.trace.lines.all {
                let known = holders.entry(line.print()).or_default();
                known.extend(Some((change, line.is_added())).filter(|it| known.last() != Some(it)));
            }
        }
        let mut near = vec![false; open.len()];
        for row in (0..open.len()).filter(|&it| open[it] && !holders.is_empty()) {
            near[row.saturating_sub(NEIGHBOURS)..open.len().min(row + 1 + NEIGHBOURS)].fill(true);
        }
        // How many rows before each one are near an open one.
        let counts = near.iter().scan(0, |sum, &it| Some(std::mem::replace(sum, *sum + usize::from(it))));
        let counts = Vec::from_iter(counts.chain([near.iter().filter(|it| **it).count()]));
        let mut pieces = FxHashMap::<_, Vec<_>>::default();
        for (word, &start) in starts.iter().enumerate() {
            let ends = || starts[word + 1..].iter().copied().chain([bytes.len()]).take(LONGEST_REFLOWED);
            let reach = self.page.rows_of(&(start..ends().last().unwrap_or(start)));
            for end in ends().take_while(|_| counts[reach.end] > counts[reach.start]) {
                for &(change, is_added) in holders.get(&Print::of(&bytes[start..end])).into_iter().flatten() {
                    pieces.entry(change).or_default().push((start..end, is_added));
                }
            }
        }
        pieces
    }

    fn claim(&mut self, row: usize, change: usize, evidence: usize, highest: Confidence) {
        use Confidence::{Likely, Possible, Sure};
        let kinship = self.kinships[change];
        let needed: &[(usize, Confidence)] = match kinship {
            Kinship::SamePlace => &[(80, Sure), (30, Likely), (16, Possible)],
            Kinship::SameName => &[(140, Sure), (60, Likely), (32, Possible)],
            Kinship::Renamed => &[(80, Likely)],
            Kinship::None => &[(220, Possible)],
        };
        // A script holds the text that it looks for as well as the text that it writes.
        let highest = if self.changes[change].trace.how == How::Command { Likely } else { highest };
        if let Some(&(_, confidence)) = needed.iter().find(|(least, _)| evidence >= *least) {
            self.claims[row].push(Claim { change, confidence: confidence.min(highest), kinship, evidence });
        }
    }

    fn size(&self, row: usize) -> usize {
        self.page.rows[row].bytes.len()
    }
}

/// How many of `bytes` lie in any of `pieces`, which are in the order of their starts.
fn covered(pieces: &[Range<usize>], bytes: &Range<usize>) -> usize {
    let earlier = &pieces[..pieces.partition_point(|it| it.start < bytes.end)];
    let (mut count, mut reached) = (0, bytes.start);
    for piece in &earlier[earlier.len().saturating_sub(4 * LONGEST_REFLOWED)..] {
        let end = piece.end.min(bytes.end);
        count += end.saturating_sub(piece.start.max(reached));
        reached = reached.max(end);
    }
    count
}

/// Of the closest kin's claims with about the best evidence, the earliest comes first: later ones only repeat it.
fn rank(claims: &mut [Claim]) {
    let class = |it: &Claim| (it.confidence > Confidence::Possible, it.kinship);
    let Some((top, most)) = claims.iter().map(|it| (class(it), it.evidence)).max() else { return };
    claims.sort_by_key(|it| (Reverse(class(it)), class(it) == top && it.evidence * 2 < most, it.change));
}

/// A line that a later edit added again was reverted, moved or changed in its layout, and prints cannot tell which.
fn doubt_rewritten(claims: &mut [Claim], changes: &[Traced]) {
    let is_edit = |it: &&Claim| {
        let trace = &changes[it.change].trace;
        it.kinship == Kinship::SamePlace && (trace.how == How::Edit || trace.is_applied)
    };
    let Some(last) = claims.iter().filter(is_edit).map(|it| it.change).max() else { return };
    for claim in claims.iter_mut().filter(|it| it.change < last) {
        claim.confidence = claim.confidence.min(Confidence::Likely);
    }
}

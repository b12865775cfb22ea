//! From lines of a file back to the changes that wrote them.
//!
//! Only the text and the path are asked for, so the file may lie anywhere, in git or not.

mod hiding;
mod matching;
mod page;
mod story;

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use annals_model::content::How;
use annals_rebuild::Result;
use annals_search::{Cue, Traced};
use rustc_hash::FxHashSet;
use serde::Serialize;

pub use self::matching::Confidence;
use self::matching::{Claim, Matcher};
use self::page::Page;
pub use self::story::Story;
use crate::acts::{Act, Acts, is_same_act};
use crate::paths::last_part;
use crate::{Filter, Queries};

/// This many lines on each side of those that are asked about tell which file it is.
const SURROUNDINGS: usize = 150;
/// The most origins that are given for one line.
const MOST_OF_A_LINE: usize = 5;
/// A range with up to this many origins has the story of each.
const MOST_STORIES: usize = 3;

/// Lines of a file.
#[derive(Clone, Debug)]
pub struct Passage {
    pub path: String,
    /// Of the whole file.
    pub text: String,
    /// Counted from 1.
    pub lines: RangeInclusive<usize>,
}

#[derive(Debug, thiserror::Error)]
pub enum NoPassage {
    #[error("cannot read {}: {cause}. For a file that is gone, use `history`", path.display())]
    Unreadable { path: PathBuf, cause: std::io::Error },
    #[error("{} is not a text file", .0.display())]
    NotText(PathBuf),
    #[error("there is no line {wanted} in {}, which has {count}", path.display())]
    NoLine { path: PathBuf, wanted: String, count: usize },
}

impl Passage {
    /// Reads `PATH`, `PATH:LINE` or `PATH:FIRST-LAST`, taken against `folder`. A compiler's `:COLUMN:` may follow.
    pub fn read(place: &str, folder: &Path) -> Result<Self, NoPassage> {
        let is_lines = |it: &str| it.split(['-', ',']).all(|it| it.parse::<usize>().is_ok());
        let (mut name, mut wanted) = (place, None);
        while !folder.join(name).exists()
            && let Some((rest, lines)) =
                name.trim_end_matches(':').rsplit_once(':').filter(|(_, it)| is_lines(it))
        {
            (name, wanted) = (rest, Some(lines));
        }
        let unreadable = |cause| NoPassage::Unreadable { path: name.into(), cause };
        let path = folder.join(name).canonicalize().map_err(unreadable)?;
        let bytes = path.is_file().then(|| std::fs::read(&path)).transpose().map_err(unreadable)?;
        let bytes = bytes.filter(|it| !it.contains(&0)).ok_or_else(|| NoPassage::NotText(name.into()))?;
        let text = String::from_utf8_lossy(&bytes).into_owned();
        let count = text.lines().count();
        let bounds =
            Vec::from_iter(wanted.iter().flat_map(|it| it.split(['-', ','])).flat_map(str::parse::<usize>));
        let (first, last) = (bounds.first().copied().unwrap_or(1), bounds.last().copied().unwrap_or(count));
        if let Some(wanted) = wanted.filter(|_| first == 0 || first > last.min(count)) {
            return Err(NoPassage::NoLine { path: name.into(), wanted: wanted.to_owned(), count });
        }
        Ok(Self { path: path.to_string_lossy().into_owned(), text, lines: first..=last.min(count) })
    }

    pub fn is_one_line(&self) -> bool {
        self.lines.start() == self.lines.end()
    }
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct Why {
    /// For one line, all that may have written it, best first. Else the best of each line, those of most lines first.
    pub origins: Vec<Origin>,
    /// The lines that no change explains.
    pub unknown: Vec<Stretch>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Origin {
    #[serde(flatten)]
    pub act: Act,
    /// The highest of its lines.
    pub confidence: Confidence,
    pub lines: Vec<Stretch>,
    /// Of a line's best origin, and of each where a range has few.
    #[serde(flatten)]
    pub story: Option<Story>,
}

/// Lines in a row, counted from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Stretch {
    pub first: usize,
    pub last: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub confidence: Option<Confidence>,
}

impl Queries {
    pub fn why(&self, passage: &Passage, filter: &Filter) -> Result<Why> {
        if !self.exists() {
            return Ok(Why {
                origins: Vec::new(),
                unknown: stretches(passage.lines.clone().map(|it| (it, None))),
            });
        }
        let (first, last) = (*passage.lines.start(), *passage.lines.end());
        let near = first.saturating_sub(SURROUNDINGS)..=last.saturating_add(SURROUNDINGS);
        let lines =
            Vec::from_iter((1..).zip(passage.text.lines()).filter(|(number, _)| near.contains(number)));
        self.with_acts(filter, |acts| {
            let blame = Blame::new(acts, &passage.path, &lines, |line| passage.lines.contains(&line))?;
            let (mut own, mut unknown) = (Vec::<(&Traced, Vec<_>)>::new(), Vec::new());
            for line in passage.lines.clone() {
                let claims = blame.of(line);
                unknown.extend(claims.is_empty().then_some((line, None)));
                for (traced, confidence) in
                    claims.into_iter().take(if passage.is_one_line() { MOST_OF_A_LINE } else { 1 })
                {
                    match own.iter_mut().rfind(|(known, _)| is_same_act(known, traced)) {
                        Some((_, lines)) if lines.last().is_some_and(|(last, _)| *last == line) => {}
                        Some((_, lines)) => lines.push((line, Some(confidence))),
                        None => own.push((traced, vec![(line, Some(confidence))])),
                    }
                }
            }
            own.sort_by_key(|(_, lines)| Reverse(lines.len()));
            let traced = Vec::from_iter(own.iter().map(|(it, _)| *it));
            let told = if passage.is_one_line() {
                1
            } else if own.len() <= MOST_STORIES {
                own.len()
            } else {
                0
            };
            let transcripts = acts.transcripts(traced.iter().copied().take(told))?;
            let mut origins = Vec::new();
            for (number, (act, (traced, lines))) in acts.describe(&traced)?.into_iter().zip(own).enumerate() {
                let transcript = transcripts.get(&traced.conversation).filter(|_| number < told);
                let story = transcript.map(|it| Story::read(it, traced)).transpose()?;
                let confidence = lines.iter().filter_map(|(_, it)| *it).max().unwrap_or(Confidence::Possible);
                origins.extend(act.map(|act| Origin { act, confidence, lines: stretches(lines), story }));
            }
            Ok(Why { origins, unknown: stretches(unknown) })
        })
    }
}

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
        let (changes, shown) = if acts.filter.mask.is_some() {
            hiding::hide(acts, &page, path, changes).map(|(changes, shown)| (changes, Some(shown)))?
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
    writes.retain(|&at| {
        let trace = &changes[at].trace;
        trace.how == How::Write && trace.lines.all.iter().all(|it| it.is_added())
    });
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
    for claim in claims.iter_mut().flatten().filter(|it| writes.contains(&it.change)) {
        claim.confidence = claim.confidence.min(Confidence::Likely);
    }
    Ok(())
}

fn stretches(lines: impl IntoIterator<Item = (usize, Option<Confidence>)>) -> Vec<Stretch> {
    let mut all: Vec<Stretch> = Vec::new();
    for (line, confidence) in lines {
        match all.last_mut() {
            Some(it) if it.last + 1 == line && it.confidence == confidence => it.last = line,
            _ => all.push(Stretch { first: line, last: line, confidence }),
        }
    }
    all
}

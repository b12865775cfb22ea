//! Answers a query: checks candidates against their text, best first, until the page is full.

use std::path::Path;

use annals_model::event::{Millis, Role};
use annals_model::{Flat, Title};
use rayon::prelude::*;
use rustc_hash::FxHashSet;
use tantivy::TantivyDocument;
use tantivy::schema::Value;

use super::mask::Hide;
use super::pattern::Text;
use super::postings::Tier;
use super::rank::{self, Candidate};
use super::scope::Scope;
use super::segment::{Facts, Segment};
use super::{Part, Query, Snippet, schema};

/// Most entries of a bundle do not match, and they lie side by side.
const BUNDLED_BATCH: usize = 64;

/// A message that matches, as its best entry describes it.
#[derive(Clone, Debug)]
pub struct Match {
    pub conversation: u64,
    pub message: u64,
    pub role: Role,
    pub tools: Vec<String>,
    pub time: Option<Millis>,
    pub abandoned: bool,
    pub part: Part,
    pub snippet: Snippet,
}

/// The best `limit` matches. A larger limit only adds to the end of the list.
pub fn search(folder: &Path, query: &Query, scope: &Scope, limit: usize) -> tantivy::Result<Vec<Match>> {
    let segments = Segment::open_all(folder)?;
    Ok(best(&segments, query, scope, limit)?.into_iter().map(|(_, found)| found).collect())
}

pub(crate) fn best(
    segments: &[Segment],
    query: &Query,
    scope: &Scope,
    limit: usize,
) -> tantivy::Result<Vec<(Candidate, Match)>> {
    let mut seen = Seen::default();
    let mut matches = Vec::new();
    // In an order of conversations, the first one's tool text comes before what the second one said.
    for tiers in Tier::ALL.chunks(if scope.places.is_some() { 2 } else { 1 }) {
        if matches.len() >= limit {
            break;
        }
        let mut candidates = Vec::new();
        for &tier in tiers {
            candidates.append(&mut rank::candidates(segments, tier, query, scope)?);
        }
        let mut rest = candidates.as_mut_slice();
        let mut checked = 0;
        while matches.len() < limit && !rest.is_empty() {
            let size = (limit - matches.len())
                .max(checked)
                .max(if tiers == [Tier::Said] { 1 } else { BUNDLED_BATCH })
                .min(rest.len());
            rest.select_nth_unstable_by(size - 1, Candidate::better_first);
            let (batch, later) = rest.split_at_mut(size);
            let confirmed = confirm(segments, batch, query, scope)?.into_iter();
            matches.extend(confirmed.filter(|(candidate, _)| seen.admits(&candidate.facts)));
            (rest, checked) = (later, checked + size);
        }
    }
    matches.truncate(limit);
    Ok(matches)
}

/// The candidates that really match, best first.
fn confirm(
    segments: &[Segment],
    batch: &mut [Candidate],
    query: &Query,
    scope: &Scope,
) -> tantivy::Result<Vec<(Candidate, Match)>> {
    // Neighbours share a compressed block.
    batch.sort_unstable_by_key(|candidate| (candidate.segment, candidate.entry));
    let share = batch.len().div_ceil(4 * rayon::current_num_threads());
    let runs = batch.chunk_by(|a, b| a.segment == b.segment).flat_map(|run| run.chunks(share));
    let confirmed = Vec::from_iter(runs).into_par_iter().map(|run| {
        let store = segments[run[0].segment].reader.get_store_reader(1)?;
        let mut confirmed = Vec::new();
        for candidate in run {
            let found = check(&store.get(candidate.entry)?, &candidate.facts, query, scope);
            confirmed.extend(found.map(|found| (*candidate, found)));
        }
        Ok(confirmed)
    });
    let mut confirmed: Vec<_> =
        confirmed.collect::<tantivy::Result<Vec<_>>>()?.into_iter().flatten().collect();
    confirmed.sort_by(|(a, _), (b, _)| a.better_first(b));
    Ok(confirmed)
}

fn check(document: &TantivyDocument, facts: &Facts, query: &Query, scope: &Scope) -> Option<Match> {
    let original = document.get_first(schema::TEXT).and_then(|it| it.as_str())?;
    let text = Text::new(original);
    let Some(mask) = &scope.mask else { return matched(document, facts, query, &text) };
    // Masking is slower than matching. An exclusion has no say yet, or it would tell what a secret holds.
    if !query.finds_wanted(&text) {
        return None;
    }
    let hider = mask.hider();
    let mut tools = document.get_all(schema::TOOL).filter_map(|tool| tool.as_str());
    let is_asked_for = |tool: String| scope.tools.iter().any(|it| annals_model::tool::is_named(&tool, it));
    if !scope.tools.is_empty() && !tools.any(|tool| is_asked_for(hider.text(tool))) {
        return None;
    }
    let masked = masked(document, original, hider)?;
    matched(document, facts, query, &Text::masked(&masked))
}

pub(crate) fn masked(document: &TantivyDocument, original: &str, hider: &dyn Hide) -> Option<String> {
    if let Some(opening) = document.get_first(schema::OPENING) {
        let mut title = Title::new(Some(original), opening.as_str());
        hider.title(&mut title);
        return Some(title.to_string());
    }
    Flat::rewrite(original, schema::shape_of(document), |part| hider.part(part))
}

fn matched(document: &TantivyDocument, facts: &Facts, query: &Query, text: &Text<'_>) -> Option<Match> {
    query
        .matches(text)
        .then(|| Match::new(document, facts, Snippet::around(text.original, &query.places(text))))
}

impl Match {
    pub(crate) fn new(document: &TantivyDocument, facts: &Facts, snippet: Snippet) -> Self {
        Self {
            conversation: facts.conversation,
            message: facts.message,
            role: facts.traits.role(),
            tools: document
                .get_all(schema::TOOL)
                .filter_map(|tool| Some(tool.as_str()?.to_owned()))
                .collect(),
            time: facts.time,
            abandoned: facts.traits.abandoned(),
            part: facts.traits.part(),
            snippet,
        }
    }
}

/// The messages and contents of the better matches, shown or not.
#[derive(Default)]
struct Seen {
    messages: FxHashSet<(u64, u64)>,
    digests: FxHashSet<u64>,
}

impl Seen {
    fn admits(&mut self, facts: &Facts) -> bool {
        let new_message = self.messages.insert((facts.conversation, facts.message));
        let new_content = self.digests.insert(facts.digest);
        new_message && (new_content || !facts.traits.shared())
    }
}

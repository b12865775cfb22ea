//! The few words around a match, on one line.

use std::ops::Range;

use serde::Serialize;

/// About this many bytes of the text are shown, of which `LEAD` come before the first match.
const WIDTH: usize = 220;
const LEAD: usize = 60;
/// How far a cut moves to fall between words.
const SLACK: usize = 24;

/// The text is the user's own: it may hold markup and control characters.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Snippet {
    #[serde(rename = "snippet")]
    pub text: String,
    /// The matches, as byte ranges of `text`. They are in order and do not touch.
    pub highlights: Vec<Range<usize>>,
}

impl Snippet {
    /// The text in stretches, each with whether it is highlighted.
    pub fn stretches(&self) -> impl Iterator<Item = (&str, bool)> {
        let edges = self.highlights.iter().flat_map(|range| [range.start, range.end]);
        let mut start = 0;
        edges.chain([self.text.len()]).enumerate().filter_map(move |(number, end)| {
            let stretch = self.text.get(std::mem::replace(&mut start, end)..end)?;
            (!stretch.is_empty()).then_some((stretch, number % 2 == 1))
        })
    }

    /// A highlighted name and a remark on it.
    pub fn labelled(name: &str, remark: &str) -> Self {
        Self { text: format!("{name}{remark}"), highlights: Vec::from_iter(Some(0..name.len())) }
    }

    /// `places` are the matches in text order, each with the number of its term.
    pub(crate) fn around(text: &str, places: &[(Range<usize>, usize)]) -> Self {
        let shown = window(text, &richest(places));
        let mut snippet = Self::default();
        if !text[..shown.start].trim_end().is_empty() {
            snippet.text.push('…');
        }
        let lead = snippet.text.len();
        let mut space = false;
        for (at, c) in text[shown.clone()].char_indices() {
            if c.is_whitespace() {
                space = snippet.text.len() > lead;
                continue;
            }
            let end_before = snippet.text.len();
            snippet.text.extend(std::mem::take(&mut space).then_some(' '));
            let start = snippet.text.len();
            snippet.text.push(c);
            if places.iter().any(|(place, _)| place.contains(&(shown.start + at))) {
                match snippet.highlights.last_mut() {
                    Some(last) if last.end == end_before => last.end = snippet.text.len(),
                    _ => snippet.highlights.push(start..snippet.text.len()),
                }
            }
        }
        if !text[shown.end..].trim_start().is_empty() {
            snippet.text.push('…');
        }
        snippet
    }
}

/// The first match that has the most different terms close behind it.
fn richest(places: &[(Range<usize>, usize)]) -> Range<usize> {
    let terms_from = |first: &usize| {
        let reach = places[*first].0.start + WIDTH - LEAD;
        let near = places[*first..].iter().take_while(|(place, _)| place.end <= reach);
        near.fold(1_u64 << (places[*first].1 % 64), |terms, (_, term)| terms | 1 << (term % 64)).count_ones()
    };
    (0..places.len()).rev().max_by_key(terms_from).map_or(0..0, |first| places[first].0.clone())
}

fn window(text: &str, focus: &Range<usize>) -> Range<usize> {
    let lead_in = focus.start.saturating_sub(LEAD);
    let mut start = text.ceil_char_boundary(lead_in);
    // A long match is shown whole, within reason.
    let match_end = text.floor_char_boundary(focus.end.min(focus.start + 2 * WIDTH));
    let mut end = text.floor_char_boundary(start + WIDTH).max(match_end);
    if start > 0 {
        start += text[start..focus.start].find(char::is_whitespace).filter(|at| *at <= SLACK).unwrap_or(0);
    }
    if end < text.len() {
        let space = text[match_end..end].rfind(char::is_whitespace).map(|at| match_end + at);
        end = space.filter(|at| end - at <= SLACK).unwrap_or(end);
    }
    start..end
}

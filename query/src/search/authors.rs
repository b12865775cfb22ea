//! Finds the conversations behind a commit that none of them made, from the lines that it added.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use annals_model::event::{Millis, Role};
use annals_rebuild::Result;
use annals_search::{Match, Part, Snippet, Traced};

use super::{Hit, Search};
use crate::why::{Blame, Confidence};
use crate::{Filter, Queries, git};

/// By how many milliseconds the clocks of the agent's machine and the committer's may differ.
const CLOCK_SKEW: i64 = 5 * 60 * 1000;
/// A conversation with less than this fraction of the best one's lines only had some of them moved.
const SMALLEST_FRACTION: usize = 10;

impl Queries {
    /// A hit for each, at the change that wrote most. The conversation with the most lines comes first.
    pub(super) fn authors(&self, search: &Search) -> Result<Vec<Hit>> {
        let wanted = search.repository.as_deref().zip(search.filter.commit.as_deref());
        let Some(commit) = wanted.and_then(|(folder, hash)| git::commit(folder, hash)) else {
            return Ok(Vec::new());
        };
        let made = Millis(commit.time.0.saturating_add(CLOCK_SKEW));
        let until = Some(search.filter.until.map_or(made, |it| it.min(made)));
        self.with_acts(&Filter { commit: None, until, ..search.filter.clone() }, |acts| {
            let (mut changes, mut total) = (BTreeMap::<_, (usize, Traced)>::new(), 0);
            for file in &commit.files {
                let lines = Vec::from_iter((1..).zip(file.lines.iter().map(|(text, _)| text.as_str())));
                let is_added = |line: usize| file.lines[line - 1].1;
                let blame = Blame::new(acts, &file.path, &lines, is_added)?;
                for line in (1..=lines.len()).filter(|&it| is_added(it) && blame.has_words(it)) {
                    total += 1;
                    if let Some(&(it, _)) =
                        blame.of(line).first().filter(|(_, it)| *it > Confidence::Possible)
                    {
                        changes
                            .entry((it.conversation, it.trace.ordinal))
                            .or_insert_with(|| (0, it.clone()))
                            .0 += 1;
                    }
                }
            }
            let changes = Vec::from_iter(changes.into_values());
            let sum = |all: &[(usize, Traced)]| all.iter().map(|(count, _)| count).sum::<usize>();
            let by_conversation = changes.chunk_by(|a, b| a.1.conversation == b.1.conversation);
            let largest =
                by_conversation.filter_map(|all| Some((sum(all), &all.iter().max_by_key(|it| it.0)?.1)));
            let mut authors = Vec::from_iter(largest);
            authors.sort_by_key(|(count, it)| (Reverse(*count), it.time));
            let most = authors.first().map_or(0, |(count, _)| *count);
            let conversations = acts.conversations(authors.iter().map(|(_, it)| *it))?;
            let hit = |(count, it): (usize, &Traced)| {
                let found = Match {
                    conversation: it.conversation,
                    message: it.message,
                    role: Role::Assistant,
                    tools: Vec::new(),
                    time: it.time,
                    abandoned: false,
                    part: Part::Message,
                    snippet: Snippet::labelled(
                        &format!("wrote {count} of {total} lines"),
                        " that the commit added",
                    ),
                };
                Some(Hit { by_content: true, ..Hit::new(found, conversations.get(&it.conversation)?) })
            };
            Ok(authors
                .into_iter()
                .filter(|(count, _)| count * SMALLEST_FRACTION >= most)
                .filter_map(hit)
                .collect())
        })
    }
}

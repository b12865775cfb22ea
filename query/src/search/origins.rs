//! Finds the message that made a commit or changed a file, from the events that record it.

use std::ops::Range;

use annals_model::Conversation;
use annals_model::event::{ChangeFact, Key};
use annals_model::thread::{Piece, Thread, Turn, located};
use annals_rebuild::Result;
use annals_rebuild::assemble::placement::{message_ids, time_of};
use annals_rebuild::assemble::sources::Loader;
use annals_rebuild::views::rows::ConversationRow;
use annals_search::{Mask, Match, Part, Query, Scope, Snippet};
use rayon::prelude::*;
use rustc_hash::FxHashSet;

use super::{Hit, Search};
use crate::filter::is_same_commit;
use crate::loading::thread_of;
use crate::paths::{ends_with_parts, without_climb};
use crate::{Filter, Queries, Sort};

impl Queries {
    /// A hit for each conversation that the filter's commit or file names, newest first unless ordered.
    pub(super) fn origins(&self, search: &Search, page: Range<usize>) -> Result<Vec<Hit>> {
        if !search.filter.names_a_change() {
            return Ok(Vec::new());
        }
        let mut conversations = self.list(&search.filter, Sort::Newest, None)?;
        if conversations.is_empty() {
            return Ok(self.authors(search)?.into_iter().take(page.end).skip(page.start).collect());
        }
        if let Some(places) = search.places() {
            conversations.sort_by_key(|it| places.get(&it.id.0).copied().unwrap_or(u32::MAX));
        }
        let mut hits = self.archive.read(|snapshot| {
            let log = snapshot.log(&self.archive.store)?;
            let loader = Loader::new(&snapshot.views, &log);
            let hit = |conversation: &Conversation| {
                let Some::<ConversationRow>(row) = snapshot.views.get(conversation.id.key())? else {
                    return Ok(None);
                };
                let sources = loader.load(self.archive.client(&conversation.source)?, &row.group())?;
                let threads = sources.assemble().threads;
                Ok(origin(thread_of(&self.archive, &threads, conversation)?, conversation, &search.filter))
            };
            page_of(&conversations, &page, hit)
        })?;
        if search.filter.commit.is_some() {
            hits.iter_mut().try_for_each(|hit| self.quote_commit(hit, search.filter.mask.clone()))?;
        }
        Ok(hits)
    }

    /// Replaces a snippet that is a bare hash with what git said, where the message's text has that.
    fn quote_commit(&self, hit: &mut Hit, mask: Option<Mask>) -> Result<()> {
        let short: String = hit.snippet.text.chars().take(7).collect();
        let conversations = Some([hit.conversation.0].into_iter().collect());
        let scope = Scope { conversations, mask, ..Scope::default() };
        let matches = self.matches(&Query::words(&format!("{short}*")), &scope, usize::MAX)?;
        if let Some(found) = matches.into_iter().find(|found| found.message == hit.message.0) {
            (hit.snippet, hit.tools) = (found.snippet, found.tools);
        }
        Ok(())
    }
}

/// A page of what `find` makes of the `candidates`. One that gives nothing takes no place in it.
fn page_of<C: Sync, T: Send>(
    mut candidates: &[C],
    page: &Range<usize>,
    find: impl Fn(&C) -> Result<Option<T>> + Sync,
) -> Result<Vec<T>> {
    let mut found = Vec::new();
    while found.len() < page.end && !candidates.is_empty() {
        let (next, rest) = candidates.split_at(candidates.len().min(page.end - found.len()));
        found.extend(next.par_iter().filter_map(|it| find(it).transpose()).collect::<Result<Vec<T>>>()?);
        candidates = rest;
    }
    Ok(found.into_iter().skip(page.start).collect())
}

fn origin(thread: &Thread<'_>, conversation: &Conversation, filter: &Filter) -> Option<Hit> {
    let mut turns = thread.turns.iter().zip(message_ids(thread)).filter(|(turn, _)| !turn.abandoned);
    let (turn, message, snippet) = match (&filter.commit, &filter.file) {
        (Some(commit), _) => turns.find_map(|(turn, id)| Some((turn, id, commit_in(turn, commit)?)))?,
        (None, Some(file)) => {
            let path = conversation.files.iter().find(|path| ends_with_parts(path, file))?;
            let failed = failed_calls(thread);
            turns.rev().find_map(|(turn, id)| Some((turn, id, change_in(turn, path, thread, &failed)?)))?
        }
        (None, None) => return None,
    };
    let found = Match {
        conversation: conversation.id.0,
        message: message.0,
        role: turn.role,
        tools: Vec::new(),
        time: time_of(turn),
        abandoned: false,
        part: Part::Message,
        snippet,
    };
    Some(Hit::new(found, conversation))
}

fn commit_in(turn: &Turn<'_>, wanted: &str) -> Option<Snippet> {
    let mut commits = turn.pieces.iter().flat_map(|piece| piece.message.results()).flat_map(|it| it.hashes());
    commits.find(|made| is_same_commit(made, wanted)).map(|hash| Snippet::labelled(hash, ""))
}

fn failed_calls(thread: &Thread<'_>) -> FxHashSet<Key> {
    let pieces = thread.turns.iter().flat_map(|turn| &turn.pieces);
    let failures = |piece: &Piece<'_>| -> Vec<Key> {
        piece.message.results().filter(|result| result.failed).map(|result| piece.call_of(result)).collect()
    };
    pieces.flat_map(failures).collect()
}

fn change_in(turn: &Turn<'_>, path: &str, thread: &Thread<'_>, failed: &FxHashSet<Key>) -> Option<Snippet> {
    let messages = || turn.pieces.iter().map(|piece| piece.message);
    let applied = messages().flat_map(|it| it.results()).filter(|it| !it.failed).flat_map(|it| &it.changes);
    let asked =
        messages().flat_map(|it| it.calls()).filter(|it| !failed.contains(&it.id)).flat_map(|it| &it.changes);
    // A recorded path may be relative, and may climb out of the project.
    let names_it = |change: &&ChangeFact| {
        ends_with_parts(path, without_climb(&change.path))
            || located(&change.path, thread.project.as_deref(), &thread.mounts) == path
    };
    let ChangeFact { added, removed, .. } = applied.chain(asked).find(names_it)?;
    Some(Snippet::labelled(path, &format!(" +{added} -{removed}")))
}

#[cfg(test)]
mod tests {
    use super::page_of;

    #[test]
    fn a_candidate_without_a_hit_shortens_no_page() {
        let even =
            |page| page_of(&[1, 2, 3, 5, 4, 6, 7], &page, |&it: &u8| Ok((it % 2 == 0).then_some(it))).ok();
        assert_eq!(even(0..2), Some(vec![2, 4]));
        assert_eq!(even(2..4), Some(vec![6]));
        assert_eq!(even(0..usize::MAX), Some(vec![2, 4, 6]));
    }
}

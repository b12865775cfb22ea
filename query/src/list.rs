//! Lists conversations.

use std::cmp::Reverse;
use std::ops::ControlFlow;

use annals_model::thread::Kind;
use annals_model::{Conversation, ConversationId};
use annals_rebuild::Result;
use annals_rebuild::views::rows::{Child, ConversationRow, Recency};
use annals_rebuild::views::{Views, lookup};
use jiff::tz::TimeZone;
use rustc_hash::FxHashMap;
use serde::Deserialize;

use crate::filter::Chooser;
use crate::prices::Prices;
use crate::usage::{Grouping, UsageQuery};
use crate::{Filter, Queries};

/// How many ids are taken from the recency rows at a time.
const STEP: usize = 64;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Sort {
    /// By last message.
    #[default]
    Newest,
    Oldest,
    Messages,
    /// Those of the responses that the filter chooses.
    Tokens,
    Title,
}

impl Queries {
    /// The conversation that `name` stands for: its id, a unique prefix of it, or the client's own id.
    pub fn conversation(&self, name: &str) -> Result<Conversation> {
        self.archive.read(|snapshot| Ok(lookup::find(&snapshot.views, name)?.conversation))
    }

    /// The first `limit` conversations that `filter` admits.
    pub fn list(&self, filter: &Filter, sort: Sort, limit: Option<usize>) -> Result<Vec<Conversation>> {
        let within = (sort == Sort::Tokens && filter.chooses_responses())
            .then(|| self.tokens_within(filter))
            .transpose()?;
        let tokens = |it: &Conversation| match &within {
            Some(within) => within.get(&it.id.to_string()).copied().unwrap_or_default(),
            None => it.usage.total(),
        };
        self.archive.read(|snapshot| {
            let filter = &*filter.plainest(&snapshot.views)?;
            if let (Sort::Newest, Some(limit)) = (sort, limit) {
                return newest(&snapshot.views, filter, limit);
            }
            let mut all = Vec::new();
            filter.each(&snapshot.views, |row| all.push(row.conversation))?;
            drop(snapshot);
            all.sort_unstable_by_key(|it| (Reverse(it.ended_at), it.id));
            match sort {
                Sort::Newest => {}
                Sort::Oldest => all.sort_by_key(|it| it.started_at),
                Sort::Messages => all.sort_by_key(|it| Reverse(it.message_count)),
                Sort::Tokens => all.sort_by_cached_key(|it| Reverse(tokens(it))),
                Sort::Title => all = by_title(all, filter),
            }
            all.truncate(limit.unwrap_or(usize::MAX));
            Ok(all)
        })
    }

    /// By the key of each conversation's usage row.
    fn tokens_within(&self, filter: &Filter) -> Result<FxHashMap<String, u64>> {
        let (by, prices) = (Grouping::Conversation, &Prices::default());
        let report = self.usage(&UsageQuery { filter, by, split: None, zone: TimeZone::UTC, prices })?;
        Ok(report.rows.into_iter().filter_map(|row| Some((row.key?, row.tally.usage.total()))).collect())
    }

    /// The subagents that a conversation started, oldest first.
    pub fn subagents(&self, parent: ConversationId) -> Result<Vec<Conversation>> {
        self.archive.read(|snapshot| {
            let row = |child: Child| {
                snapshot.views.require(child.id.key()).map(|row: ConversationRow| row.conversation)
            };
            let mut all =
                snapshot.views.all(&parent.key())?.into_iter().map(row).collect::<Result<Vec<_>>>()?;
            all.retain(|it| it.kind != Kind::Note);
            all.sort_by_key(|it| it.started_at);
            Ok(all)
        })
    }
}

/// In the order of their titles, as the filter's mask shows those.
fn by_title(all: Vec<Conversation>, filter: &Filter) -> Vec<Conversation> {
    let titled = |conversation: Conversation| {
        let mut title = conversation.title.clone();
        if let Some(mask) = &filter.mask {
            mask.hider().title(&mut title);
        }
        (title.to_lowercase(), conversation)
    };
    let mut titled = Vec::from_iter(all.into_iter().map(titled));
    titled.sort_by(|a, b| a.0.cmp(&b.0));
    titled.into_iter().map(|(_, conversation)| conversation).collect()
}

fn newest(views: &Views, filter: &Filter, limit: usize) -> Result<Vec<Conversation>> {
    let mut found = Vec::new();
    // Unless the filter needs a look at every conversation, only as many are looked at as fill the list.
    let (chooser, candidates) = if filter.project.is_some() {
        (None, filter.candidates(views)?)
    } else if (Filter { file: None, commit: None, ..filter.clone() }).asks_only_for_kinds() {
        (None, None)
    } else {
        let (chooser, only) = Chooser::narrowing(views, filter)?;
        (Some(chooser), only)
    };
    // Rows cannot be fetched during a scan, so a longer stretch of ids is taken each time.
    let (mut seen, mut step) = (0, limit.max(STEP));
    loop {
        let (mut ids, mut at) = (Vec::new(), 0);
        views.scan_bytes::<Recency>(&[], |_, row| {
            at += 1;
            if at > seen {
                let recency: Recency = views.decode(row)?;
                let is_candidate = candidates.as_ref().is_none_or(|ids| ids.contains(&recency.id));
                ids.extend((is_candidate && filter.admits_kind(recency.kind)).then_some(recency.id));
            }
            Ok(if ids.len() < step { ControlFlow::Continue(()) } else { ControlFlow::Break(()) })
        })?;
        for id in &ids {
            if found.len() == limit {
                break;
            }
            if let Some(chooser) = &chooser
                && !chooser.admits_id(views, *id)?
            {
                continue;
            }
            let row: ConversationRow = views.require(id.key())?;
            found.extend(filter.admits_row(&row).then_some(row.conversation));
        }
        if found.len() == limit || ids.len() < step {
            return Ok(found);
        }
        (seen, step) = (at, step.saturating_mul(4));
    }
}

//! What most pages need to know about the archive as a whole. It is kept until the archive changes.

use std::cmp::Reverse;
use std::collections::{BTreeSet, HashMap};

use annals_model::thread::Kind;
use annals_model::{Conversation, ConversationId};
use annals_query::prices::Prices;
use annals_query::usage::{Grouping, Tally, UsageReport};
use annals_query::{Filter, Revision, Sort};

use crate::app::App;
use crate::failure::Result;

pub(crate) struct Catalog {
    pub revision: Revision,
    pub prices: Prices,
    pub conversations: HashMap<ConversationId, Conversation>,
    pub sources: Facet,
    pub folders: Facet,
    pub models: Facet,
    pub days: UsageReport,
    tallies: HashMap<String, Tally>,
}

/// The values to filter by, each with its number of conversations, the commonest first.
pub(crate) type Facet = Vec<(String, usize)>;

impl Catalog {
    pub(crate) fn load(app: &App, revision: Revision, prices: Prices) -> Result<Self> {
        let everything = Filter::default();
        let all = app.queries.list(&everything, Sort::Newest, None)?;
        let spent = app.usage(&everything, Grouping::Conversation, None, &prices)?.rows;
        Ok(Self {
            sources: facet(&all, |it| [&it.source].into()),
            folders: facet(&all, |it| it.project.iter().collect()),
            models: facet(&all, |it| models(it).collect()),
            conversations: all.into_iter().map(|it| (it.id, it)).collect(),
            tallies: spent.into_iter().filter_map(|row| Some((row.key?, row.tally))).collect(),
            days: app.usage(&everything, Grouping::Day, None, &prices)?,
            revision,
            prices,
        })
    }

    /// What a conversation spent itself, without its subagents.
    pub(crate) fn tally(&self, id: ConversationId) -> Option<&Tally> {
        self.tallies.get(&id.to_string())
    }

    /// The subagents that a conversation started, oldest first.
    pub(crate) fn subagents(&self, parent: ConversationId) -> Vec<&Conversation> {
        let mut all: Vec<_> = self.conversations.values().filter(|it| it.parent == Some(parent)).collect();
        all.sort_by_key(|it| (it.started_at, it.id));
        all
    }
}

/// The served models first, then the recorded ones.
pub(crate) fn models(conversation: &Conversation) -> impl Iterator<Item = &String> {
    conversation.response_models.iter().chain(&conversation.recorded_models)
}

fn facet(all: &[Conversation], values: fn(&Conversation) -> BTreeSet<&String>) -> Facet {
    let mut counts: HashMap<&String, usize> = HashMap::new();
    for conversation in all {
        for value in values(conversation) {
            *counts.entry(value).or_default() += usize::from(conversation.kind != Kind::Subagent);
        }
    }
    let mut counts: Vec<_> = counts.into_iter().collect();
    counts.sort_by_key(|&(value, count)| (Reverse(count), value));
    counts.into_iter().map(|(value, count)| (value.clone(), count)).collect()
}

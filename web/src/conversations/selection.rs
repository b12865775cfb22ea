//! Which conversations the list shows, as the address says.

use annals_model::thread::Kind;
use annals_model::{Conversation, ConversationId};
use annals_query::{Bound, Filter, Sort};
use jiff::ZonedDateTime;

use crate::catalog::{self, Catalog};
use crate::failure::Result;
use crate::visit::{Fields, Visit};

/// The fields that narrow the list.
pub(super) const FILTERS: [&str; 9] =
    ["source", "since", "until", "folder", "model", "subagents", "file", "commit", "in"];

pub(crate) const PERIODS: [(&str, &str); 5] =
    [("24h", "24 hours"), ("7d", "7 days"), ("30d", "30 days"), ("90d", "90 days"), ("365d", "12 months")];

pub(super) struct Selection<'a> {
    pub visit: &'a Visit,
    pub catalog: &'a Catalog,
    /// All that the list's links carry along.
    pub state: Fields,
    pub filter: Filter,
    pub order: Order,
    pub within: Option<Conversation>,
    pub offset: usize,
    pub now: ZonedDateTime,
}

#[derive(Clone, Copy)]
pub(super) enum Order {
    Listed(Sort),
    Costliest,
}

impl<'a> Selection<'a> {
    pub(super) fn read(visit: &'a Visit, catalog: &'a Catalog) -> Result<Self> {
        let (fields, now) = (&visit.fields, visit.app.now());
        let order = match fields.get("sort") {
            Some("cost") => Order::Costliest,
            _ => Order::Listed(fields.choice("sort")?.unwrap_or_default()),
        };
        Ok(Self {
            state: fields.only(&[&FILTERS[..], &["q", "sort"]].concat()),
            filter: filter(fields, &now)?,
            within: fields.get("in").map(|name| visit.app.queries.conversation(name)).transpose()?,
            offset: fields.parse("offset")?.unwrap_or(0),
            visit,
            catalog,
            order,
            now,
        })
    }

    /// The kinds to list. A search looks in all.
    pub(super) fn kinds(&self) -> Vec<Kind> {
        if self.state.has("subagents") {
            Vec::new()
        } else {
            vec![Kind::Chat, Kind::Checkpoint, Kind::PromptLog]
        }
    }

    /// A filter takes part of a model's name, but one chosen from the menu is not meant to take in longer ones.
    pub(super) fn has_model(&self, id: ConversationId) -> bool {
        let is_whole = |wanted: &&String| self.catalog.models.iter().any(|(model, _)| model == *wanted);
        let both = self.filter.model.as_ref().filter(is_whole).zip(self.catalog.conversations.get(&id));
        both.is_none_or(|(wanted, conversation)| catalog::models(conversation).any(|model| model == wanted))
    }
}

pub(crate) fn filter(fields: &Fields, now: &ZonedDateTime) -> Result<Filter> {
    let text = |name| fields.get(name).map(str::to_owned);
    let zone = || now.time_zone().clone();
    Ok(Filter {
        sources: text("source").into_iter().collect(),
        since: fields.parse::<Bound>("since")?.and_then(|bound| bound.start(now.timestamp(), zone)),
        until: fields.parse::<Bound>("until")?.and_then(|bound| bound.end(now.timestamp(), zone)),
        project: text("folder"),
        model: text("model"),
        file: text("file"),
        commit: text("commit"),
        ..Filter::default()
    })
}

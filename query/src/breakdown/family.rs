//! What a conversation and its subagents spent.

use annals_model::event::Millis;
use annals_model::thread::Kind;
use annals_model::{ConversationId, Title};
use annals_rebuild::views::Views;
use annals_rebuild::views::rows::Child;
use annals_rebuild::views::spend::Spend;
use annals_rebuild::{Error, Result};
use rustc_hash::FxHashSet;
use serde::Serialize;

use crate::Queries;
use crate::prices::{Prices, Sum};

#[derive(Clone, Debug, Default, Serialize)]
pub struct Spent {
    /// With every subagent, at any depth.
    pub total: Sum,
    pub own: Sum,
    /// Costliest first.
    pub subagents: Vec<Subagent>,
    /// Those among them all that have replies but record no tokens.
    pub conversations_without_tokens: u64,
}

#[derive(Clone, Debug, Serialize)]
pub struct Subagent {
    pub conversation: ConversationId,
    pub title: Title,
    #[serde(flatten)]
    pub own: Sum,
}

impl Queries {
    pub fn spent(&self, id: ConversationId, prices: &Prices) -> Result<Spent> {
        self.archive.read(|snapshot| Spent::of(&snapshot.views, id, prices))
    }
}

impl Spent {
    pub(crate) fn of(views: &Views, id: ConversationId, prices: &Prices) -> Result<Self> {
        Self::of_family(&family(views, id)?, id, prices)
            .map_err(|error| Error::derived(views.folder(), error))
    }

    pub(super) fn of_family(family: &[Spend], id: ConversationId, prices: &Prices) -> postcard::Result<Self> {
        let mut spent = Self::default();
        for spend @ Spend { about, .. } in family {
            let own = prices.of_spend(spend, Millis(i64::MIN))?;
            spent.total.add(&own);
            spent.conversations_without_tokens += u64::from(!about.unknown.is_empty());
            if about.id == id {
                spent.own = own;
            } else {
                spent.subagents.push(Subagent { conversation: about.id, title: about.title.clone(), own });
            }
        }
        spent.subagents.sort_by_key(|it| (std::cmp::Reverse(it.own.cost), it.conversation));
        Ok(spent)
    }

    /// The total cost, with a `+` if it leaves anything out.
    pub fn marked_total(&self) -> String {
        let lacks_more = self.conversations_without_tokens > 0 && !self.total.is_partial();
        format!("{}{}", self.total, if lacks_more && self.total.known_cost().is_some() { "+" } else { "" })
    }
}

/// A conversation, if the archive has it, and all subagents below it.
pub(super) fn family(views: &Views, id: ConversationId) -> Result<Vec<Spend>> {
    let (mut family, mut seen, mut left) = (Vec::new(), FxHashSet::from_iter([id]), vec![id]);
    while let Some(id) = left.pop() {
        family.extend(views.get::<Spend>(id.key())?);
        views.scan(&id.key(), |child: Child| left.extend(seen.insert(child.id).then_some(child.id)))?;
    }
    family.retain(|it| it.about.id == id || it.about.kind != Kind::Note);
    Ok(family)
}

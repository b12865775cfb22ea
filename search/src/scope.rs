//! Narrows a search.

use annals_model::event::{Millis, Role};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Part;
use super::mask::Mask;
use super::segment::Facts;

/// Which entries are searched. An empty list admits all.
#[derive(Clone, Debug, Default)]
pub struct Scope {
    pub conversations: Option<FxHashSet<u64>>,
    pub roles: Vec<Role>,
    pub tools: Vec<String>,
    pub since: Option<Millis>,
    /// The first time that is left out.
    pub until: Option<Millis>,
    /// Secrets are hidden from the query and from snippets.
    pub mask: Option<Mask>,
    /// The place of each conversation, where matches are to come in that order rather than best first.
    pub places: Option<FxHashMap<u64, u32>>,
}

impl Scope {
    pub(crate) fn admits_conversation(&self, conversation: u64) -> bool {
        self.conversations.as_ref().is_none_or(|admitted| admitted.contains(&conversation))
    }

    pub(crate) fn admits(&self, facts: &Facts) -> bool {
        let part = facts.traits.part();
        part != Part::Name
            && (self.roles.is_empty() || self.roles.contains(&facts.traits.role()) && part == Part::Message)
            && self.since.is_none_or(|since| facts.time.is_some_and(|time| time >= since))
            && self.until.is_none_or(|until| facts.time.is_some_and(|time| time < until))
    }
}

//! Narrows a search.

use annals_model::event::{Millis, Role};
use rustc_hash::FxHashSet;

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
}

impl Scope {
    pub(crate) fn admits(&self, facts: &Facts) -> bool {
        (self.roles.is_empty() || self.roles.contains(&facts.traits.role()) && !facts.traits.is_title())
            && self.since.is_none_or(|since| facts.time.is_some_and(|time| time >= since))
            && self.until.is_none_or(|until| facts.time.is_some_and(|time| time < until))
    }
}

//! The name of the project under which each conversation is found.

use annals_model::ConversationId;
use annals_rebuild::Result;
use rustc_hash::FxHashMap;

use crate::Queries;
use crate::projects::{Place, Projects, Sites, checkout_name};

/// What to call the project of a conversation, in passing.
pub struct ProjectNames(FxHashMap<ConversationId, String>);

impl ProjectNames {
    pub fn of<'a>(&'a self, id: ConversationId, folder: Option<&'a str>) -> Option<&'a str> {
        self.0.get(&id).map(String::as_str).or(folder.map(checkout_name))
    }
}

impl Queries {
    /// Only where the person has merged or renamed a project does this need a look at all conversations.
    pub fn project_names(&self) -> Result<ProjectNames> {
        let has_marks = !self.project_marks()?.is_empty();
        Ok(ProjectNames(if has_marks { self.names_of_projects()? } else { FxHashMap::default() }))
    }

    /// The name of the project of each conversation that is in one.
    pub fn names_of_projects(&self) -> Result<FxHashMap<ConversationId, String>> {
        self.with_projects(|sites, projects| {
            let named = |id| Some((id, projects.at(Place::of(sites.of(id)?))?.name.clone()));
            sites.ids().filter_map(named).collect()
        })
    }

    /// What `ask` makes of where each conversation was held, and of the projects that those places form.
    pub(crate) fn with_projects<T>(
        &self,
        ask: impl for<'a> FnOnce(&'a Sites, &Projects<'a>) -> T,
    ) -> Result<T> {
        let sites = self.archive.read(|snapshot| Sites::read(&snapshot.views))?;
        let projects = Projects::of(&sites.places, &self.project_marks()?);
        Ok(ask(&sites, &projects))
    }
}

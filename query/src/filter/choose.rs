//! What a filter means in an archive.
//!
//! Every query decides here, on the rows that usage is summed from. So the key of a usage row, given back as a
//! filter, chooses the conversations that made that row.

use std::ops::ControlFlow;

use annals_model::ConversationId;
use annals_model::lineage::lineage;
use annals_model::marks::ProjectMarks;
use annals_model::thread::Kind;
use annals_rebuild::views::rows::LedgerRow;
use annals_rebuild::views::spend::{About, Models, Spend};
use annals_rebuild::views::{Views, lookup};
use annals_rebuild::{Error, Result};
use rustc_hash::FxHashSet;

use super::criteria::Filter;
use super::marks::Sieve;
use super::steps::{Deed, Step, Works};
use crate::parents::parents;
use crate::projects::{NOT_RECORDED, Place, ProjectChoice, Projects};

/// A filter whose names have been looked up.
pub(crate) struct Chooser<'a> {
    pub filter: &'a Filter,
    /// Read only if the filter asks about them.
    pub works: Works,
    pub project_marks: ProjectMarks,
    sieve: Sieve,
    conversation: Option<ConversationId>,
    family: Option<FxHashSet<ConversationId>>,
    project: Option<ProjectChoice<'a>>,
    model: Option<ModelChoice<'a>>,
    /// A step that fits any of these, with its model, is left out.
    exceptions: Vec<(&'a Filter, Option<ModelChoice<'a>>)>,
}

enum ModelChoice<'a> {
    /// The key of a usage row.
    Exact(Option<&'a str>),
    /// In lower case.
    Part(String),
}

impl<'a> ModelChoice<'a> {
    fn among<'m>(mut counted: impl Iterator<Item = Option<&'m str>>, wanted: &'a str) -> Self {
        match wanted {
            NOT_RECORDED => Self::Exact(None),
            _ if counted.any(|it| it == Some(wanted)) => Self::Exact(Some(wanted)),
            _ => Self::Part(wanted.to_lowercase()),
        }
    }

    fn admits(&self, model: Option<&str>) -> bool {
        match self {
            Self::Exact(wanted) => *wanted == model,
            Self::Part(part) => model.is_some_and(|model| model.to_lowercase().contains(part)),
        }
    }
}

impl<'a> Chooser<'a> {
    /// A project and a model are looked up in `all`.
    pub(crate) fn new(views: &Views, filter: &'a Filter, all: &'a [Spend]) -> Result<Self> {
        let conversation = filter.conversation.as_ref().map(|name| lookup::find(views, name)).transpose()?;
        let model = |wanted| ModelChoice::among(all.iter().flat_map(Spend::models), wanted);
        let project_marks = filter.project_marks(views)?;
        let project =
            |wanted| Projects::of(all, &project_marks).choose(Some(wanted).filter(|it| *it != NOT_RECORDED));
        let excepts_models = filter.exceptions().any(|it| it.model.is_some());
        let models = if excepts_models { filter.named_models(views)? } else { Vec::new() };
        let mut exceptions = Vec::new();
        for other in filter.exceptions() {
            let counted = models.iter().flat_map(|it| &it.counted).map(Option::as_deref);
            exceptions
                .push((other, other.model.as_deref().map(|wanted| ModelChoice::among(counted, wanted))));
        }
        let names_work = filter.names_work() || filter.exceptions().any(Filter::names_work);
        Ok(Self {
            filter,
            exceptions,
            works: if names_work { Works::read(views, filter)? } else { Works::default() },
            conversation: conversation.map(|row| row.conversation.id),
            family: filter.family.as_deref().map(|name| family(views, name)).transpose()?,
            project: filter.project.as_deref().map(project),
            model: filter.model.as_deref().map(model),
            sieve: filter.sieve(views)?,
            project_marks,
        })
    }

    /// For a filter that asks for a period at most, and so has nothing to look up.
    pub(crate) fn of_period(filter: &'a Filter) -> Self {
        let (works, project_marks, sieve) = Default::default();
        Self {
            filter,
            works,
            project_marks,
            sieve,
            conversation: None,
            family: None,
            project: None,
            model: None,
            exceptions: Vec::new(),
        }
    }

    /// For a filter with no project, which needs no [`Spend`] but those of the conversations that it is asked about.
    /// Also gives the only ones that can fit. `None` stands for all.
    pub(crate) fn narrowing(
        views: &Views,
        filter: &'a Filter,
    ) -> Result<(Self, Option<FxHashSet<ConversationId>>)> {
        let mut chooser = Self::new(views, filter, &[])?;
        let only = chooser.conversation;
        let Some(wanted) = &filter.model else {
            return Ok((chooser, only.map(|id| FxHashSet::from_iter([id]))));
        };
        let all = filter.named_models(views)?;
        let counted = all.iter().flat_map(|it| &it.counted).map(Option::as_deref);
        chooser.model = Some(ModelChoice::among(counted, wanted));
        let may_fit = |it: &&Models| {
            let mut names =
                it.counted.iter().map(Option::as_deref).chain(it.named.iter().map(|it| Some(&**it)));
            only.is_none_or(|id| id == it.id) && names.any(|name| chooser.admits_model(name))
        };
        let ids = all.iter().filter(may_fit).map(|it| it.id).collect();
        Ok((chooser, Some(ids)))
    }

    /// Looks the model up among all conversations, in place of those that [`Self::new`] was given.
    pub(crate) fn look_up_model(&mut self, views: &Views) -> Result<()> {
        let filter = self.filter;
        let Some(wanted) = filter.model.as_deref() else { return Ok(()) };
        let mut is_counted = false;
        views.scan_bytes::<Models>(&[], |_, row| {
            // The start of the row, with borrowed texts.
            let (_, counted): (ConversationId, Vec<Option<&str>>) = views.decode(row)?;
            is_counted = counted.contains(&Some(wanted));
            Ok(if is_counted { ControlFlow::Break(()) } else { ControlFlow::Continue(()) })
        })?;
        self.model = Some(ModelChoice::among(is_counted.then_some(Some(wanted)).into_iter(), wanted));
        Ok(())
    }

    /// [`Self::admits_spend`] for one conversation.
    pub(crate) fn admits_id(&self, views: &Views, id: ConversationId) -> Result<bool> {
        let mut spend: [Spend; 1] = [views.require(id.key())?];
        if self.model.is_some() || !self.exceptions.is_empty() {
            self.filter.mask_spends(&mut spend);
        }
        self.admits_spend(views, &spend[0])
    }

    /// Whether a conversation fits, leaving aside the period, the model and what only its full row tells.
    pub(crate) fn admits(&self, about: &About) -> bool {
        self.conversation.is_none_or(|id| id == about.id)
            && self.sieve.admits(about.id)
            && self.family.as_ref().is_none_or(|ids| ids.contains(&about.id))
            && self.admits_origin(&about.source, about.kind, &about.machines, Place::of(about))
    }

    /// The same, for a client's summary of a session whose transcript is gone.
    pub(crate) fn admits_ledger(&self, row: &LedgerRow) -> bool {
        let place = row.ledger.project.as_deref().map(|folder| Place { folder, ..Place::default() });
        self.conversation.is_none()
            && self.family.is_none()
            && !self.filter.names_a_change()
            && !(self.filter.marks.is_picky() || self.filter.marks.automated)
            && self.filter.not.is_empty()
            && self.admits_origin(&row.source, Kind::Chat, &row.machines, place)
    }

    fn admits_origin(&self, source: &str, kind: Kind, machines: &[String], place: Option<Place<'_>>) -> bool {
        let Filter { sources, machine, .. } = self.filter;
        let is_on = |wanted: &str| {
            machines
                .iter()
                .any(|id| id == wanted || id.rsplit_once('-').is_some_and(|(host, _)| host == wanted))
        };
        (sources.is_empty() || sources.iter().any(|wanted| wanted.as_str() == source))
            && self.filter.admits_kind(kind)
            && machine.as_deref().is_none_or(is_on)
            && self.admits_place(place)
    }

    pub(crate) fn admits_place(&self, place: Option<Place<'_>>) -> bool {
        self.project.as_ref().is_none_or(|project| project.admits(place))
    }

    pub(crate) fn admits_model(&self, model: Option<&str>) -> bool {
        self.model.as_ref().is_none_or(|choice| choice.admits(model))
    }

    /// Whether sums by day and model are too coarse for it.
    pub(crate) fn needs_steps(&self) -> bool {
        self.filter.names_work() || !self.exceptions.is_empty()
    }

    /// Whether a step fits, leaving aside the model that is asked for.
    pub(crate) fn admits_step(&self, step: &Step<'_>) -> bool {
        self.filter.admits_step(step)
            && !self.exceptions.iter().any(|(other, model)| {
                other.admits_step(step) && model.as_ref().is_none_or(|choice| choice.admits(step.model))
            })
    }

    /// Whether a conversation fits, and used the model within the period, for the work that is asked about.
    pub(crate) fn admits_spend(&self, views: &Views, spend: &Spend) -> Result<bool> {
        let Spend { about, series } = spend;
        if !self.admits(about) {
            return Ok(false);
        }
        // A part may also be of a name that no response is counted under, such as an alias that was asked for.
        let names = || about.models.iter().map(|model| Some(model.as_str()));
        let is_named = matches!(self.model, Some(ModelChoice::Part(_)))
            && !series.iter().any(|it| self.admits_model(it.model.as_deref()))
            && names().any(|model| self.admits_model(model));
        let fits = |model: &Option<String>| is_named || self.admits_model(model.as_deref());
        let filter = self.filter;
        if self.needs_steps() {
            let mut has_step = false;
            let stepped = self.works.steps(spend, |step, deed| {
                let has_model = !matches!(deed, Deed::Free) && self.admits_model(step.model);
                has_step |= self.admits_step(&step) && (self.model.is_none() || is_named || has_model);
            });
            return stepped.map(|()| has_step).map_err(|error| Error::derived(views.folder(), error));
        }
        for it in series.iter().filter(|it| filter.overlaps(it.first, it.last) && fits(&it.model)) {
            let bills = || it.bills().map_err(|error| Error::derived(views.folder(), error));
            if filter.admits_time(it.first) || bills()?.any(|(time, _)| filter.admits_time(time)) {
                return Ok(true);
            }
        }
        Ok(about.moments.iter().any(|&time| filter.admits_time(time))
            && (self.model.is_none() || is_named || about.unknown.iter().any(fits)))
    }
}

/// The conversation called `name`, and its subagents however deep.
fn family(views: &Views, name: &str) -> Result<FxHashSet<ConversationId>> {
    let (head, parents) = (lookup::find(views, name)?.conversation.id, parents(views)?);
    let is_below = |id: &ConversationId| lineage(*id, |id| parents.get(&id).copied()).contains(&head);
    Ok(parents.keys().copied().filter(is_below).chain([head]).collect())
}

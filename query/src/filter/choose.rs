//! What a filter means in an archive.
//!
//! Every query decides here, on the rows that usage is summed from. So the key of a usage row, given back as a
//! filter, chooses the conversations that made that row.

use annals_model::ConversationId;
use annals_model::thread::Kind;
use annals_rebuild::views::rows::{ConversationRow, LedgerRow};
use annals_rebuild::views::spend::{About, Spend};
use annals_rebuild::views::{Views, lookup};
use annals_rebuild::{Error, Result};
use rustc_hash::{FxHashMap, FxHashSet};

use super::criteria::{Filter, NOT_RECORDED};
use crate::paths::ends_with_parts;
use crate::projects::{Place, ProjectChoice, Projects};

/// A filter whose names have been looked up.
pub(crate) struct Chooser<'a> {
    pub filter: &'a Filter,
    conversation: Option<ConversationId>,
    project: Option<ProjectChoice<'a>>,
    model: Option<ModelChoice<'a>>,
}

enum ModelChoice<'a> {
    /// The key of a usage row.
    Exact(Option<&'a str>),
    /// In lower case.
    Part(String),
}

impl<'a> Chooser<'a> {
    /// Only a project and a model are looked up in `all`, so without them it may be empty.
    pub(crate) fn new(views: &Views, filter: &'a Filter, all: &'a [Spend]) -> Result<Self> {
        let conversation = filter.conversation.as_ref().map(|name| lookup::find(views, name)).transpose()?;
        let model = |wanted: &'a str| match wanted {
            NOT_RECORDED => ModelChoice::Exact(None),
            _ if all.iter().flat_map(Spend::models).any(|it| it == Some(wanted)) => {
                ModelChoice::Exact(Some(wanted))
            }
            _ => ModelChoice::Part(wanted.to_lowercase()),
        };
        let project = |wanted| Projects::of(all).choose(Some(wanted).filter(|it| *it != NOT_RECORDED));
        Ok(Self {
            filter,
            conversation: conversation.map(|row| row.conversation.id),
            project: filter.project.as_deref().map(project),
            model: filter.model.as_deref().map(model),
        })
    }

    /// Whether a conversation fits, leaving aside the period, the model and what only its full row tells.
    pub(crate) fn admits(&self, about: &About) -> bool {
        self.conversation.is_none_or(|id| id == about.id)
            && self.admits_origin(&about.source, about.kind, &about.machines, Place::of(about))
    }

    /// The same, for a client's summary of a session whose transcript is gone.
    pub(crate) fn admits_ledger(&self, row: &LedgerRow) -> bool {
        let place = row.ledger.project.as_deref().map(|folder| Place { folder, repository: None });
        self.conversation.is_none()
            && !self.filter.names_a_change()
            && self.admits_origin(&row.source, Kind::Chat, &row.machines, place)
    }

    fn admits_origin(&self, source: &str, kind: Kind, machines: &[String], place: Option<Place<'_>>) -> bool {
        let Filter { sources, machine, .. } = self.filter;
        let is_on = |wanted: &str| {
            machines
                .iter()
                .any(|id| id == wanted || id.rsplit_once('-').is_some_and(|(host, _)| host == wanted))
        };
        (sources.is_empty() || sources.iter().any(|wanted| wanted == source))
            && self.filter.admits_kind(kind)
            && machine.as_deref().is_none_or(is_on)
            && self.project.as_ref().is_none_or(|project| project.admits(place))
    }

    pub(crate) fn admits_model(&self, model: Option<&str>) -> bool {
        match &self.model {
            None => true,
            Some(ModelChoice::Exact(wanted)) => *wanted == model,
            Some(ModelChoice::Part(part)) => model.is_some_and(|model| model.to_lowercase().contains(part)),
        }
    }

    /// Whether a conversation fits, and used the model within the period.
    pub(crate) fn admits_spend(&self, views: &Views, Spend { about, series }: &Spend) -> Result<bool> {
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

impl Filter {
    /// The conversations that fit, leaving aside what only their full rows tell. `None` stands for all.
    pub(crate) fn candidates(&self, views: &Views) -> Result<Option<FxHashSet<ConversationId>>> {
        if self.asks_only_for_kinds() {
            return Ok(None);
        }
        let all: Vec<Spend> = match &self.conversation {
            Some(name) if !self.needs_all_names() => {
                views.all(&lookup::find(views, name)?.conversation.id.key())?
            }
            _ if !self.needs_all_names() => views.all(&[])?,
            _ => self.named_spends(views)?,
        };
        let (chooser, mut ids) = (Chooser::new(views, self, &all)?, FxHashSet::default());
        for spend in &all {
            ids.extend(chooser.admits_spend(views, spend)?.then_some(spend.about.id));
        }
        Ok(Some(ids))
    }

    /// The rows of all conversations, with folders and models named as the mask shows them.
    pub(crate) fn named_spends(&self, views: &Views) -> Result<Vec<Spend>> {
        let mut all: Vec<Spend> = views.all(&[])?;
        let mut shown = FxHashMap::default();
        for Spend { about, series } in &mut all {
            let Some(known) = self.known(about.id)? else { break };
            let models = series.iter_mut().map(|it| &mut it.model).chain(&mut about.unknown);
            for name in
                models.chain([&mut about.project, &mut about.repository]).flatten().chain(&mut about.models)
            {
                let key = (std::mem::take(name), known.secrets.clone());
                name.clone_from(
                    shown.entry(key).or_insert_with_key(|(name, _): &(String, _)| known.hider.text(name)),
                );
            }
        }
        Ok(all)
    }

    /// Passes the row of each conversation that fits to `each`, in no order.
    pub(crate) fn each(&self, views: &Views, mut each: impl FnMut(ConversationRow)) -> Result<()> {
        let mut offer = |row| {
            if self.admits_row(&row)? {
                each(row);
            }
            Ok(())
        };
        let ids = self.candidates(views)?;
        if let Some(ids) = ids.as_ref().filter(|_| self.conversation.is_some()) {
            return ids.iter().try_for_each(|id| offer(views.require(id.key())?));
        }
        let keys: Option<FxHashSet<_>> = ids.map(|ids| ids.iter().map(|id| id.key()).collect());
        views.scan_bytes::<ConversationRow>(&[], |key, row| {
            if keys.as_ref().is_none_or(|keys| keys.contains(key)) {
                offer(views.decode(row)?)?;
            }
            Ok(std::ops::ControlFlow::Continue(()))
        })
    }

    /// The conversations that fit, or `None` if all do.
    pub(crate) fn ids(&self, views: &Views) -> Result<Option<FxHashSet<ConversationId>>> {
        if self.is_open() {
            return Ok(None);
        } else if !self.asks_only_for_kinds() && !self.names_a_change() && !self.hides_housekeeping {
            return self.candidates(views);
        }
        let mut ids = FxHashSet::default();
        self.each(views, |row| ids.extend([row.conversation.id])).map(|()| Some(ids))
    }

    /// Whether its meaning depends on which projects and models there are.
    pub fn needs_all_names(&self) -> bool {
        self.project.is_some() || self.model.is_some()
    }

    /// Whether a candidate fits in what only its full row tells.
    pub(crate) fn admits_row(&self, row: &ConversationRow) -> Result<bool> {
        let it = &row.conversation;
        let has = |texts: &[String], wanted: &Option<String>, fits: fn(&str, &str) -> bool| -> Result<bool> {
            let Some(wanted) = wanted else { return Ok(true) };
            for text in texts.iter().filter(|text| fits(text, wanted)) {
                if self.known(it.id)?.is_none_or(|known| fits(&known.hider.text(text), wanted)) {
                    return Ok(true);
                }
            }
            Ok(false)
        };
        Ok(self.admits_kind(it.kind)
            && !(self.hides_housekeeping && row.housekeeping)
            && has(&it.files, &self.file, ends_with_parts)?
            && has(&it.commits, &self.commit, is_same_commit)?)
    }
}

/// Either hash may be the longer.
pub(crate) fn is_same_commit(a: &str, b: &str) -> bool {
    !b.is_empty() && a.bytes().zip(b.bytes()).all(|(a, b)| a.eq_ignore_ascii_case(&b))
}

//! What was done in a period, by day and project. It quotes and counts, and uses no model.

mod outcome;
mod work;

use std::collections::BTreeMap;

use annals_model::activity::active_time;
use annals_model::event::Millis;
use annals_model::lineage;
use annals_model::thread::Kind;
use annals_model::{Conversation, ConversationId, Id, MessageId, Title};
use annals_rebuild::Result;
use jiff::civil::Date;
use jiff::tz::TimeZone;
use jiff::{Timestamp, ToSpan};
use rustc_hash::{FxHashMap, FxHashSet};
use serde::Serialize;

pub use self::outcome::{Commit, Effort, Outcome};
use self::work::{Shift, Shifts};
use crate::prices::Prices;
use crate::usage::{Grouping, Tally, UsageQuery};
use crate::{Criterion, Filter, Queries, Sort};

/// The days of a digest for which no period is given, with today.
const USUAL_DAYS: i64 = 7;

#[derive(Clone, Debug, Default, Serialize)]
pub struct Digest {
    #[serde(flatten)]
    pub effort: Effort,
    /// Those that a person held.
    pub conversations: usize,
    pub automated_runs: usize,
    /// By day, and within a day the busiest project first.
    pub sections: Vec<Section>,
}

/// One project's day.
#[derive(Clone, Debug, Serialize)]
pub struct Section {
    pub day: Date,
    /// Its name, which as a filter chooses it.
    pub project: Option<String>,
    #[serde(flatten)]
    pub effort: Effort,
    /// In the order in which they began.
    pub conversations: Vec<Work>,
    pub automated: Option<Runs>,
}

/// A conversation's day, with that of its subagents.
#[derive(Clone, Debug, Serialize)]
pub struct Work {
    pub conversation: ConversationId,
    /// Its first of the day.
    pub message: Option<MessageId>,
    pub time: Option<Millis>,
    pub source: String,
    pub title: Title,
    pub prompts: u32,
    /// The starts of the first few prompts.
    pub asked: Vec<String>,
    /// The start of the last reply.
    pub ending: Option<String>,
    #[serde(flatten)]
    pub outcome: Outcome,
    #[serde(flatten)]
    pub effort: Effort,
}

/// The conversations that no person held, summed up.
#[derive(Clone, Debug, Serialize)]
pub struct Runs {
    pub conversations: Vec<ConversationId>,
    /// Of the first that has one.
    pub title: Title,
    #[serde(flatten)]
    pub outcome: Outcome,
    #[serde(flatten)]
    pub effort: Effort,
}

impl Filter {
    /// For a digest: the last week, unless a period or a particular piece of work is asked for.
    ///
    /// It goes by the criteria that were `given`, as a period of `all` leaves no trace in the filter.
    #[must_use]
    pub fn or_last_week(
        self,
        given: impl IntoIterator<Item = Criterion>,
        now: Timestamp,
        zone: &TimeZone,
    ) -> Self {
        use Criterion as By;
        let bounds = [By::Since, By::Until, By::Conversation, By::Family, By::Pr, By::File, By::Commit];
        if given.into_iter().any(|it| bounds.contains(&it)) {
            return self;
        }
        let first = zone.to_datetime(now).date().saturating_sub((USUAL_DAYS - 1).days());
        Self { since: zone.to_timestamp(first.at(0, 0, 0, 0)).ok().map(Millis::from), ..self }
    }
}

/// All that a conversation and its subagents did on a day.
#[derive(Default)]
struct Tab<'a> {
    own: Option<Shift>,
    times: Vec<Millis>,
    outcome: Outcome,
    tallies: Vec<&'a Tally>,
}

impl Queries {
    pub fn digest(&self, filter: &Filter, zone: &TimeZone, prices: &Prices) -> Result<Digest> {
        if !self.exists() {
            return Ok(Digest::default());
        }
        // A checkpoint repeats its chat.
        let usual = vec![Kind::Chat, Kind::Subagent, Kind::PromptLog];
        let filter = &Filter {
            kinds: if filter.kinds.is_empty() { usual } else { filter.kinds.clone() },
            ..filter.clone()
        };
        let listed = self.list(filter, Sort::Oldest, None)?;
        let by_id = FxHashMap::from_iter(listed.iter().map(|it| (it.id, it)));
        let root = |id| lineage::root(id, |id| by_id.get(&id)?.parent.filter(|it| by_id.contains_key(it)));
        let mut tabs = BTreeMap::<_, Tab<'_>>::new();
        for (id, mut shift) in self.shifts(&listed, filter, zone)? {
            let tab = tabs.entry((shift.day, root(id))).or_default();
            tab.times.append(&mut shift.times);
            tab.outcome.add(&shift.outcome);
            tab.own = tab.own.take().or((root(id) == id).then_some(shift));
        }
        let (by, split) = (Grouping::Day, Some(Grouping::Conversation));
        let usage = self.usage(&UsageQuery { filter, by, split, zone: zone.clone(), prices })?;
        for (day, part) in usage.rows.iter().flat_map(|row| row.parts.iter().map(move |it| (&row.key, it))) {
            let id = part.key.as_ref().and_then(|it| u64::from_str_radix(it, 16).ok()).map(|it| root(Id(it)));
            if let Some(key) = day.as_ref().and_then(|it| it.parse().ok()).zip(id) {
                tabs.entry(key).or_default().tallies.push(&part.tally);
            }
        }

        let projects = self.names_of_projects()?;
        let mut groups = BTreeMap::<_, Vec<_>>::new();
        for (&(day, id), tab) in &tabs {
            let group = groups.entry((day, projects.get(&id).cloned())).or_default();
            group.extend(by_id.get(&id).map(|&conversation| (conversation, tab)));
        }
        let mut sections =
            Vec::from_iter(groups.into_iter().map(|((day, project), all)| section(day, project, all)));
        sections.sort_by_key(|it| (it.day, -it.effort.active_seconds));
        let held = sections.iter().flat_map(|it| &it.conversations).map(|it| it.conversation);
        let runs = sections.iter().flat_map(|it| &it.automated).flat_map(|it| &it.conversations);
        let (conversations, automated_runs) =
            (FxHashSet::from_iter(held).len(), FxHashSet::from_iter(runs).len());
        Ok(Digest { effort: effort(tabs.values()), conversations, automated_runs, sections })
    }

    fn shifts(
        &self,
        all: &[Conversation],
        filter: &Filter,
        zone: &TimeZone,
    ) -> Result<Vec<(ConversationId, Shift)>> {
        let frames = self.for_many().frames();
        let ids = Vec::from_iter(all.iter().map(|it| it.id));
        let read = self.read_threads(&frames, &ids, |transcript, thread| {
            Shifts { transcript, filter, zone }.read(thread)
        })?;
        Ok(read.into_iter().flat_map(|(id, own)| own.into_iter().map(move |shift| (id, shift))).collect())
    }
}

fn section(day: Date, project: Option<String>, mut all: Vec<(&Conversation, &Tab<'_>)>) -> Section {
    all.sort_by_key(|(it, tab)| (tab.times.iter().min().copied(), it.id));
    let is_automated = |(it, tab): &(&Conversation, &Tab<'_>)| {
        it.automated
            || it.kind == Kind::Subagent && it.prompt_count == 0
            || tab.own.as_ref().is_some_and(|it| it.is_housekeeping)
    };
    let (runs, held): (Vec<_>, Vec<_>) = all.iter().copied().partition(is_automated);
    let work = |(conversation, tab): (&Conversation, &Tab<'_>)| Work {
        conversation: conversation.id,
        message: tab.own.as_ref().map(|it| it.first),
        time: tab.times.iter().min().copied(),
        source: conversation.source.clone(),
        title: conversation.title.clone(),
        prompts: tab.own.as_ref().map_or(0, |it| it.prompts),
        asked: tab.own.as_ref().map(|it| it.asked.clone()).unwrap_or_default(),
        ending: tab.own.as_ref().and_then(|it| it.ending.clone()),
        outcome: tab.outcome.clone(),
        effort: effort([tab]),
    };
    let automated = runs.first().map(|(first, _)| {
        let mut outcome = Outcome::default();
        runs.iter().for_each(|(_, tab)| outcome.add(&tab.outcome));
        let conversations = runs.iter().map(|(it, _)| it.id).collect();
        Runs {
            conversations,
            title: runs
                .iter()
                .map(|(it, _)| &it.title)
                .find(|it| !it.is_empty())
                .unwrap_or(&first.title)
                .clone(),
            outcome,
            effort: effort(runs.iter().map(|(_, tab)| *tab)),
        }
    });
    Section {
        day,
        project,
        effort: effort(all.iter().map(|(_, tab)| *tab)),
        conversations: held.into_iter().map(work).collect(),
        automated,
    }
}

fn effort<'t, 'a: 't>(tabs: impl IntoIterator<Item = &'t Tab<'a>>) -> Effort {
    let (mut effort, mut times) = (Effort::default(), Vec::new());
    for tab in tabs {
        times.extend(tab.times.iter().copied());
        for tally in &tab.tallies {
            effort.add(&Effort { active_seconds: 0, cost: tally.cost, cost_is_partial: tally.is_partial() });
        }
    }
    Effort { active_seconds: active_time(times).as_secs(), ..effort }
}

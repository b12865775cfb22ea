//! Takes conversations apart into single responses and calls, each with what it was spent on.

use annals_model::event::{Bill, Millis};
use annals_model::lineage::lineage;
use annals_model::{ConversationId, tool};
use annals_rebuild::Result;
use annals_rebuild::views::Views;
use annals_rebuild::views::spend::Spend;
use annals_rebuild::views::work::{Call, Stage, Work};
use rustc_hash::FxHashMap;

use super::criteria::Filter;
use crate::paths::ends_with_parts;
use crate::projects::NOT_RECORDED;

static UNKNOWN: Stage = Stage { from: Millis(0), branch: None, pull_request: None, skill: None };

/// Where none are read, steps have only their times and models.
#[derive(Default)]
pub(crate) struct Works {
    by_id: FxHashMap<ConversationId, Work>,
    /// The key of each tool's usage row.
    groups: FxHashMap<String, String>,
}

#[derive(Clone, Copy)]
pub(crate) struct Step<'a> {
    pub time: Millis,
    pub model: Option<&'a str>,
    pub is_served: bool,
    pub stage: &'a Stage,
    /// Of a response, the first that it called.
    pub tool: Option<&'a str>,
}

#[derive(Clone, Copy)]
pub(crate) enum Deed<'a> {
    Response(&'a Bill),
    Call(&'a Call),
    /// A message in a conversation that records no tokens.
    Unrecorded,
    /// A message in one that spent nothing.
    Free,
}

impl Works {
    /// With their names as the filter's mask shows them.
    pub(crate) fn read(views: &Views, filter: &Filter) -> Result<Self> {
        let mut all: Vec<Work> = views.all(&[])?;
        filter.mask_names(all.iter_mut().flat_map(|Work { stages, tools, .. }| {
            let names =
                stages.iter_mut().flat_map(|it| [&mut it.branch, &mut it.pull_request, &mut it.skill]);
            names.flatten().chain(tools)
        }));
        let groups = groups(all.iter().flat_map(|work| &work.tools));
        let mut works = Self { by_id: all.into_iter().map(|work| (work.id, work)).collect(), groups };
        works.hand_down();
        Ok(works)
    }

    /// A subagent works for the pull request and the skill that held where it was started, unless it has its own.
    fn hand_down(&mut self) {
        let above = |work: &Work| {
            let lineage = lineage(work.id, |id| self.by_id.get(&id)?.parent);
            let at_start = |pair: &[ConversationId]| {
                self.by_id.get(&pair[1])?.stage_at(self.by_id.get(&pair[0])?.stages.first()?.from).cloned()
            };
            (work.id, Vec::from_iter(lineage.windows(2).filter_map(at_start)))
        };
        for (id, above) in Vec::from_iter(self.by_id.values().map(above)) {
            for stage in self.by_id.get_mut(&id).into_iter().flat_map(|work| &mut work.stages) {
                for it in &above {
                    stage.pull_request = stage.pull_request.take().or_else(|| it.pull_request.clone());
                    stage.skill = stage.skill.take().or_else(|| it.skill.clone());
                }
            }
        }
    }

    pub(crate) fn group_of(&self, tool: &str) -> Option<&str> {
        self.groups.get(tool).map(String::as_str)
    }

    /// Passes on each step of a conversation.
    pub(crate) fn steps<'a>(
        &'a self,
        Spend { about, series }: &'a Spend,
        mut each: impl FnMut(Step<'a>, Deed<'_>),
    ) -> postcard::Result<()> {
        let work = self.by_id.get(&about.id);
        let calls = work.map_or(&[][..], |work| &work.calls);
        let tool = |call: &Call| Some(work?.tools.get(call.tool)?.as_str());
        let step = |time, model: &'a Option<String>, is_served| {
            let stage = work.and_then(|work| work.stage_at(time)).unwrap_or(&UNKNOWN);
            Step { time, model: model.as_deref(), is_served, stage, tool: None }
        };
        // Several responses may have one time, and its calls count once.
        let mut is_counted = vec![false; calls.len()];
        for series in series {
            let mut first = calls.partition_point(|call| call.time < series.first);
            for (time, bill) in series.bills()? {
                let step = step(time, &series.model, series.is_served);
                first += calls[first..].iter().take_while(|call| call.time < time).count();
                let is_new = is_counted.get(first) == Some(&false);
                let own = calls[first..].iter().take_while(|call| is_new && call.time == time);
                // A sum over many responses is no one tool's.
                let lead = own.clone().next().filter(|_| !bill.is_sum).and_then(tool);
                each(Step { tool: lead, ..step }, Deed::Response(&bill));
                for call in own {
                    is_counted[first] = true;
                    each(Step { tool: tool(call), ..step }, Deed::Call(call));
                }
            }
        }
        for &time in &about.moments {
            about.unknown.iter().for_each(|model| each(step(time, model, false), Deed::Unrecorded));
            if about.unknown.is_empty() {
                each(step(time, &None, false), Deed::Free);
            }
        }
        if let Some(model) = about.unknown.first() {
            for call in calls {
                each(Step { tool: tool(call), ..step(call.time, model, false) }, Deed::Call(call));
            }
        }
        Ok(())
    }
}

/// Clients spell `Bash` in either case, and a filter takes both, so they share the least spelling.
fn groups<'a>(tools: impl Iterator<Item = &'a String>) -> FxHashMap<String, String> {
    let mut groups = FxHashMap::<&String, _>::default();
    tools.for_each(|name| _ = groups.entry(name).or_insert_with(|| tool::group_of(name)));
    let mut spellings = FxHashMap::default();
    for group in groups.values() {
        let least = spellings.entry(group.to_ascii_lowercase()).or_insert(group);
        *least = group.min(least);
    }
    groups.iter().map(|(name, it)| ((*name).clone(), spellings[&it.to_ascii_lowercase()].clone())).collect()
}

impl Filter {
    /// Whether a step fits, leaving aside its model.
    pub(crate) fn admits_step(&self, Step { time, stage, tool, .. }: &Step<'_>) -> bool {
        let fits = |wanted: &String, name: Option<&str>, is_named: fn(&str, &str) -> bool| {
            name.map_or(wanted == NOT_RECORDED, |name| is_named(name, wanted))
        };
        self.admits_time(*time)
            && self.branch.iter().all(|it| fits(it, stage.branch.as_deref(), str::eq))
            && self.skill.iter().all(|it| fits(it, stage.skill.as_deref(), str::eq))
            && self.pull_request.iter().all(|it| fits(it, stage.pull_request.as_deref(), is_pull_request))
            && (self.tools.is_empty() || self.tools.iter().any(|it| fits(it, *tool, tool::is_named)))
    }
}

/// Such as `acme/shop#12`.
pub(crate) fn pull_request_name(address: &str) -> String {
    let named = parts(address).map(|(repository, number)| format!("{repository}#{number}"));
    named.unwrap_or_else(|| address.to_owned())
}

fn is_pull_request(address: &str, wanted: &str) -> bool {
    let (end, wanted_number) = wanted.rsplit_once('#').unwrap_or(("", wanted));
    let fits = |(repository, number): (&str, &str)| {
        number == wanted_number && (end.is_empty() || ends_with_parts(repository, end))
    };
    address == wanted || parts(address).is_some_and(fits)
}

/// The repository, without its host, and the number.
fn parts(address: &str) -> Option<(&str, &str)> {
    let (rest, number) = address.split_once("://")?.1.split_once('/')?.1.rsplit_once('/')?;
    Some((rest.rsplit_once('/')?.0.trim_end_matches("/-"), number))
}

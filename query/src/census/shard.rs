//! The conversations of one shard, with all that can be worked out from them alone.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use annals_model::event::Millis;
use annals_model::thread::Kind;
use annals_model::{Conversation, ConversationId};
use annals_rebuild::views::Views;
use annals_rebuild::views::rows::ConversationRow;
use annals_rebuild::views::spend::{About, Spend};
use annals_rebuild::{Error, Result};
use rustc_hash::FxHashMap;

use super::Census;
use crate::projects::Place;
use crate::usage::{Grouping, Reckoner, Tally};
use crate::{Filter, FoldedRuns};

#[derive(Default)]
pub(super) struct Shard {
    pub digest: u64,
    /// In the order of their ids.
    pub members: Vec<Member>,
    /// Of the usual ones.
    pub lines: Vec<Line>,
    /// See [`places`].
    pub places: Vec<Spend>,
    pub leaders: BTreeSet<ConversationId>,
    pub labels: FxHashMap<Label, Bearers>,
    pub tags: BTreeSet<String>,
    /// Without `listed`, which depends on what other shards hide.
    pub counts: Counts,
}

pub(super) struct Member {
    pub conversation: Conversation,
    pub spend: Spend,
    pub tally: Option<Tally>,
    /// The person started it.
    pub is_usual: bool,
}

/// What ordering a list takes.
pub(super) struct Line {
    pub id: ConversationId,
    pub ended_at: Millis,
    pub is_run: bool,
}

#[derive(Default)]
pub struct Counts {
    /// The conversations that the person started and has not hidden.
    pub listed: usize,
    pub subagents: usize,
    pub messages: u64,
    pub tool_calls: u64,
}

/// What a conversation is found under.
#[derive(PartialEq, Eq, Hash)]
pub(super) enum Label {
    Source(String),
    Model(String),
    /// The parts of a [`Place`].
    Place(String, Option<String>, Option<String>),
}

/// How many conversations have a label.
#[derive(Default)]
pub(super) struct Bearers {
    pub all: u64,
    pub usual: u64,
}

impl Shard {
    pub(super) fn read(views: &Views, number: usize, digest: u64, reckoner: &Reckoner) -> Result<Self> {
        let (mut rows, mut spends) = (Vec::<ConversationRow>::new(), Vec::<Spend>::new());
        views.scan_shard(number, |row| rows.push(row))?;
        views.scan_shard(number, |spend| spends.push(spend))?;
        if !rows.iter().map(|it| it.conversation.id).eq(spends.iter().map(|it| it.about.id)) {
            return Err(Error::derived(views.folder(), "a row is missing"));
        }
        let report = reckoner.by_conversation(spends.iter());
        let report = report.map_err(|error| Error::derived(views.folder(), error))?;
        let mut tallies: FxHashMap<String, Tally> =
            report.rows.into_iter().filter_map(|row| Some((row.key?, row.tally))).collect();
        let usual = Filter::default().or_started_by_person();
        let members = Vec::with_capacity(rows.len());
        let mut shard = Self { digest, members, places: places(spends.iter()), ..Self::default() };
        for (row, spend) in rows.into_iter().zip(spends) {
            let (is_usual, tally) = (usual.admits_row(&row), tallies.remove(&spend.about.id.to_string()));
            shard.add(Member { conversation: row.conversation, spend, tally, is_usual });
        }
        shard.leaders = leaders(shard.members.iter());
        Ok(shard)
    }

    pub(super) fn member(&self, id: ConversationId) -> Option<&Member> {
        self.members.get(self.members.binary_search_by_key(&id, |it| it.conversation.id).ok()?)
    }

    fn add(&mut self, member: Member) {
        let it = &member.conversation;
        if member.is_usual {
            self.lines.push(Line { id: it.id, ended_at: it.ended_at, is_run: FoldedRuns::takes(it) });
        }
        for label in Label::all(&member.spend) {
            let bearers = self.labels.entry(label).or_default();
            bearers.all += 1;
            bearers.usual += u64::from(member.is_usual);
        }
        self.tags.extend(it.marks.tags.iter().cloned());
        self.counts.subagents += usize::from(it.kind == Kind::Subagent);
        self.counts.messages += u64::from(it.message_count);
        self.counts.tool_calls += u64::from(it.tool_calls);
        self.members.push(member);
    }
}

impl Label {
    pub(super) fn all(spend: &Spend) -> Vec<Self> {
        let models = BTreeSet::from_iter(spend.models().flatten());
        let mut all = Vec::from_iter(models.into_iter().map(|it| Self::Model(it.to_owned())));
        all.push(Self::Source(spend.about.source.clone()));
        all.extend(Self::place(&spend.about));
        all
    }

    pub(super) fn place(about: &About) -> Option<Self> {
        let Place { folder, repository, repository_id } = Place::of(about)?;
        Some(Self::Place(folder.to_owned(), repository.map(str::to_owned), repository_id.map(str::to_owned)))
    }

    pub(super) fn is_of(&self, by: Grouping) -> bool {
        by == match self {
            Self::Source(_) => Grouping::Source,
            Self::Model(_) => Grouping::Model,
            Self::Place(..) => Grouping::Project,
        }
    }
}

/// For each place, one row that tells as much about projects as all those in it do.
pub(super) fn places<'a>(spends: impl Iterator<Item = &'a Spend>) -> Vec<Spend> {
    let (mut numbers, mut places) = (FxHashMap::default(), Vec::<Spend>::new());
    for spend in spends {
        let Some(place) = Place::of(&spend.about) else { continue };
        let (first, last) = spend.span().unwrap_or_default();
        let number = *numbers.entry(place).or_insert(places.len());
        if number == places.len() {
            let about = About { moments: vec![first, last], ..spend.about.clone() };
            places.push(Spend { about, series: Vec::new() });
        }
        let about = &mut places[number].about;
        about.is_on_branch |= spend.about.is_on_branch;
        about.moments[0] = about.moments[0].min(first);
        about.moments[1] = about.moments[1].max(last);
    }
    places
}

/// Those that lead in cost, and those that lead in tokens. Ties fall as they do in a report.
pub(super) fn leaders<'a>(members: impl Iterator<Item = &'a Member>) -> BTreeSet<ConversationId> {
    let figures = members.filter_map(|it| {
        let tally = it.tally.as_ref()?;
        Some((tally.cost, tally.usage.total(), it.conversation.id))
    });
    let mut figures = Vec::from_iter(figures);
    figures.sort_unstable_by_key(|it| (Reverse((it.0, it.1)), it.2));
    let mut ids = BTreeSet::from_iter(figures.iter().take(Census::LEADERS).map(|it| it.2));
    figures.sort_by_key(|it| Reverse(it.1));
    ids.extend(figures.iter().take(Census::LEADERS).map(|it| it.2));
    ids
}

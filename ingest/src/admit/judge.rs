//! Says of each of a file's claims whether it may be stored.

use annals_clients::read::Reader;
use annals_clients::{Encoding, Grouping};
use annals_model::{Hash, Millis};
use annals_store::Cut;

use super::claim::{Claim, Place, State};
use super::gate::Gate;
use super::reason::Reason;
use super::standing::{Placer, Standing, precedes};
use super::survey::Survey;
use super::ties::{GroupKey, TIMELESS, Ties};
use super::traces::{entry_trace, hour_trace};

/// A file that changed within this many milliseconds may be in the middle of a write.
const SETTLING: u64 = 60_000;

/// Where the bytes under judgement lie.
#[derive(Clone, Copy, Debug)]
pub enum Origin<'a> {
    /// In a client's folder, where what cannot be judged yet can wait.
    Client { modified: Millis, now: Millis },
    /// In the archive. An exclusion does not reach these, and what cannot be placed stays.
    Stored { modified: Millis, captured: Millis, machine: &'a str },
}

impl Origin<'_> {
    /// Whether no write to the file is likely to be under way.
    pub fn is_settled(self) -> bool {
        !matches!(self, Self::Client { modified, now } if now.0.abs_diff(modified.0) < SETTLING)
    }
}

pub(super) struct Judge<'a> {
    gate: &'a Gate,
    reader: Reader<'a>,
    origin: Origin<'a>,
    placer: &'a Placer<'a>,
    /// Whether a record must be shown to be welcome.
    is_strict: bool,
}

impl Gate {
    pub(super) fn with_judge<T>(
        &self,
        reader: Reader<'_>,
        origin: Origin<'_>,
        work: impl FnOnce(&Judge<'_>) -> T,
    ) -> T {
        let source = self.source(reader);
        let judge =
            |placer: &Placer<'_>, is_strict| work(&Judge { gate: self, reader, origin, placer, is_strict });
        if matches!(origin, Origin::Client { .. }) && self.excludes_from(reader.client) {
            return self.placed(source, |placer| judge(placer, true));
        }
        let own = |group, ties: &Ties| {
            // A database is read in one piece, so no row of it got ahead of the one that names its project.
            let (Origin::Stored { captured, machine, .. }, false) =
                (origin, matches!(reader.kind.encoding, Encoding::Rows(_)))
            else {
                return Standing::Unknown;
            };
            let overruns = source.atlas.overruns.get(&group).into_iter().flatten();
            let overruns =
                overruns.filter(|it| captured <= it.noted && it.machine == Hash::of(machine.as_bytes()));
            let start = if ties.stays.is_empty() { Standing::Unknown } else { Standing::Welcome };
            overruns.map(|it| it.cut.map_or(Standing::Excluded, Standing::Cut)).fold(start, Standing::worse)
        };
        judge(&Placer { atlas: &source.atlas, own: &own, folder: &|_| Standing::Unknown }, false)
    }
}

impl Judge<'_> {
    /// Why the file stays out whole, whatever its records say.
    pub(super) fn file(&self, survey: &Survey) -> Option<Reason> {
        let names_forgotten = || survey.claims.iter().any(|it| self.mentions_forgotten(it));
        if survey.traces.iter().any(|it| self.gate.traces.contains(it))
            || survey.is_nameless && names_forgotten()
        {
            return Some(Reason::Forgotten);
        }
        if self.may_be_left_by_forgotten(survey.group) {
            return Some(Reason::Unclaimed);
        }
        if self.is_shared() {
            let folder = self.reader.client.profile().project_folder(self.reader.path);
            return folder
                .filter(|it| (self.placer.folder)(it) == Standing::Excluded)
                .map(|_| Reason::Excluded);
        }
        // An empty file has its name to give away.
        survey.claims.is_empty().then(|| self.claim(survey, &Claim::default())).flatten()
    }

    /// Whether the claims that an outline stands for may fare differently.
    pub(super) fn needs_detail(&self, survey: &Survey) -> bool {
        survey.is_outline
            && (self.is_shared() || matches!(self.placer.standing(survey.group), Standing::Cut(_)))
    }

    /// Why each claim stays out.
    pub(super) fn claims(&self, survey: &Survey) -> Vec<Option<Reason>> {
        let mut reasons: Vec<_> = survey.claims.iter().map(|it| self.claim(survey, it)).collect();
        if !self.is_shared() {
            self.cut_own_file(survey, &mut reasons);
        }
        let is_torn = |it: &&Claim| it.is_unreadable() && self.must_wait_for_end(it, survey);
        let torn = survey.claims.iter().rev().take_while(is_torn).count();
        reasons.iter_mut().rev().take(torn).for_each(|it| *it = it.or(Some(Reason::Unreadable)));
        reasons
    }

    pub(super) fn claim(&self, survey: &Survey, claim: &Claim) -> Option<Reason> {
        let atlas = self.placer.atlas;
        let group = claim.group.or((!self.is_shared()).then_some(survey.group));
        if group.is_some_and(|it| atlas.forgotten.contains_key(&it))
            || claim.traces.iter().any(|it| self.gate.traces.contains(it)) && !self.is_of_kept_session(claim)
            || self.mentions_forgotten(claim)
        {
            return Some(Reason::Forgotten);
        }
        if self.is_strict && claim.place == Place::Excluded {
            return Some(Reason::Excluded);
        }
        match (group, &claim.state) {
            // It came after the survey, and may be a forgotten session's subagent.
            (Some(group), _)
                if matches!(self.origin, Origin::Client { .. }) && !atlas.ties.contains_key(&group) =>
            {
                Some(Reason::Unplaced)
            }
            (Some(group), _) => self
                .by_group(survey, group, claim)
                .or_else(|| self.is_unclaimed(group).then_some(Reason::Unclaimed)),
            (None, State::Empty) => None,
            (None, State::Unreadable(names)) => match names.iter().find(|it| atlas.ties.contains_key(it)) {
                Some(&group) => self.by_group(survey, group, claim),
                None => (self.is_strict || atlas.has_forgotten).then_some(Reason::Unreadable),
            },
            (None, State::Read) => {
                let folder =
                    self.reader.client.profile().project_folder(self.reader.path).map(self.placer.folder);
                (self.is_strict && claim.place != Place::Welcome && folder != Some(Standing::Welcome))
                    .then_some(Reason::Unplaced)
            }
        }
    }

    /// Whether a logged prompt may as well be that of a session which stays, and so holds all of its words.
    fn is_of_kept_session(&self, claim: &Claim) -> bool {
        let (atlas, Some(prompt)) = (self.placer.atlas, &claim.logged) else { return false };
        let stays = |group: GroupKey| match self.placer.standing(group) {
            Standing::Welcome => true,
            Standing::Unknown => !self.is_strict,
            Standing::Cut(_) | Standing::Excluded => false,
        };
        atlas.typists.get(&prompt.words).into_iter().flatten().any(|group| {
            !atlas.forgotten.contains_key(group)
                && atlas.ties[group].shares_place_with(prompt)
                && stays(*group)
        })
    }

    fn by_group(&self, survey: &Survey, group: GroupKey, claim: &Claim) -> Option<Reason> {
        match self.placer.standing(group) {
            Standing::Excluded => Some(Reason::Excluded),
            Standing::Cut(cut) => match claim.time {
                Some(time) => (!precedes(time, cut)).then_some(Reason::Excluded),
                None if self.is_shared() => Some(Reason::Excluded),
                None => (!self.was_written_before(survey, cut)).then_some(Reason::Excluded),
            },
            Standing::Unknown if self.is_strict && claim.is_unreadable() => Some(Reason::Unreadable),
            Standing::Unknown if self.is_strict && self.reader.client.names_no_session(self.reader.path) => {
                Some(Reason::Unclaimed)
            }
            Standing::Unknown if self.is_strict => Some(Reason::Unplaced),
            Standing::Welcome if self.may_follow_lost_cut(survey, group, claim) => Some(Reason::Unplaced),
            Standing::Unknown | Standing::Welcome => None,
        }
    }

    /// Whether only a lost note could have told that the claim came after its group entered an excluded folder.
    fn may_follow_lost_cut(&self, survey: &Survey, group: GroupKey, claim: &Claim) -> bool {
        let source = self.gate.source(self.reader);
        let is_in_doubt = self.is_strict
            && source.has_lost_notes
            && source.unsuspected.contains_key(&group)
            && claim.place != Place::Welcome
            && !matches!(self.reader.kind.encoding, Encoding::Rows(_));
        let end = || self.placer.atlas.ties.get(&group)?.ends.last().copied().filter(|it| *it != TIMELESS);
        let Some(last) = is_in_doubt.then(end).flatten() else { return false };
        let cut = Cut { last, entered: Millis(i64::MAX) };
        if self.is_shared() {
            return !claim.time.is_some_and(|time| precedes(time, cut));
        }
        // A file with anchors shows by itself where its session went.
        !self.was_written_before(survey, cut) && !survey.claims.iter().any(|it| it.is_anchor)
    }

    /// In a session's own file, position counts for more than time: all up to its last welcome anchor is in,
    /// and all from a record that names an excluded folder is out.
    fn cut_own_file(&self, survey: &Survey, reasons: &mut [Option<Reason>]) {
        let is_own = |it: &Claim| it.group.is_none();
        let entry =
            survey.claims.iter().position(|it| self.is_strict && is_own(it) && it.place == Place::Excluded);
        let last = match self.placer.standing(survey.group) {
            Standing::Cut(cut) => cut.last,
            Standing::Welcome if entry.is_some() => Millis(i64::MAX),
            _ => return,
        };
        let (mut time, mut welcome) = (TIMELESS, 0);
        for (at, claim) in
            survey.claims[..entry.unwrap_or(reasons.len())].iter().enumerate().filter(|(_, it)| is_own(it))
        {
            time = time.max(claim.time.unwrap_or(TIMELESS));
            if claim.is_anchor
                && time <= last
                && (time != TIMELESS || claim.place == Place::Welcome || entry.is_some())
            {
                welcome = at + 1;
            }
        }
        for (at, reason) in reasons.iter_mut().enumerate().filter(|(at, _)| is_own(&survey.claims[*at])) {
            if at < welcome {
                *reason = reason.filter(|it| *it != Reason::Excluded);
            } else if entry.is_some() {
                *reason = reason.or(Some(Reason::Excluded));
            }
        }
    }

    /// The end of a file may be half of a record that names an excluded folder, or half of a redacted text.
    fn must_wait_for_end(&self, claim: &Claim, survey: &Survey) -> bool {
        let is_unfinished = claim.range.end == survey.bytes.size;
        let may_be_redacted = is_unfinished && !self.gate.redactions.is_empty() && !self.origin.is_settled();
        self.is_strict || may_be_redacted
    }

    /// A side file that no session names may be a forgotten one's: a torn version where its output lay, or the
    /// output of a command that was interrupted while it ran.
    fn may_be_left_by_forgotten(&self, group: GroupKey) -> bool {
        let (Origin::Client { modified, .. } | Origin::Stored { modified, .. }) = self.origin;
        let (atlas, hour) = (self.placer.atlas, hour_trace(self.reader.client.id(), modified));
        let Some(ties) = atlas.ties.get(&group).filter(|it| it.is_side) else { return false };
        ties.drafts.iter().chain([&hour]).any(|it| self.gate.traces.contains(it))
            && !atlas.forgotten.contains_key(&group)
            && !atlas.is_named(group)
    }

    /// Whether a group needs a session that stays to claim it, since something was forgotten where it lies, and has none.
    fn is_unclaimed(&self, group: GroupKey) -> bool {
        let (source, atlas, client) = (self.gate.source(self.reader), self.placer.atlas, self.reader.client);
        let Some(ties) = atlas.ties.get(&group).filter(|_| atlas.has_forgotten) else { return false };
        if !ties.is_side {
            return !ties.has_messages
                && self.gate.traces.contains(&entry_trace(client.id(), group.0))
                && !atlas.is_inhabited(group);
        }
        // Hours tell only of what was stored: a forgotten session may have gone on, and been deleted, unseen.
        if atlas.is_named(group) || client.profile().has_times && atlas.stored_sides.contains(&group) {
            return false;
        }
        let places = source.places(ties);
        places.is_empty() || places.iter().any(|it| self.gate.traces.contains(it))
    }

    fn was_written_before(&self, survey: &Survey, cut: Cut) -> bool {
        let (Origin::Client { modified, .. } | Origin::Stored { modified, .. }) = self.origin;
        precedes(modified, cut) || self.placer.named_in_time(survey.group, &survey.traces, cut)
    }

    fn mentions_forgotten(&self, claim: &Claim) -> bool {
        matches!(&claim.state, State::Unreadable(names) if names.iter().any(|it| self.placer.atlas.forgotten.contains_key(it)))
    }

    fn is_shared(&self) -> bool {
        self.reader.kind.grouping == Grouping::PerRecord
    }
}

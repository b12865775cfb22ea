//! What one record says of whose it is.

use std::io::{self, Read};
use std::ops::Range;

use annals_clients::read::Reader;
use annals_clients::{Encoding, Grouping};
use annals_model::event::{Event, Millis, Record};
use annals_model::hash::Trace;
use annals_model::path::{is_absolute, is_rooted};

use super::exclusions::Exclusions;
use super::salvage;
use super::ties::{GroupKey, is_anchor, project_of, time_of, visits_of};
use super::traces::{LoggedPrompt, borne, borne_by_loose};

#[derive(Clone, Debug, Default)]
pub(super) struct Claim {
    pub range: Range<u64>,
    /// `None` for the file's own group.
    pub group: Option<GroupKey>,
    pub time: Option<Millis>,
    pub place: Place,
    pub is_anchor: bool,
    /// The most exact first.
    pub traces: Vec<Trace>,
    pub logged: Option<Box<LoggedPrompt>>,
    pub state: State,
}

/// The working directory that a record names itself.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) enum Place {
    #[default]
    Unsaid,
    Welcome,
    Excluded,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(super) enum State {
    #[default]
    Read,
    /// It says nothing at all, like the line with a table's schema.
    Empty,
    /// With each quoted text in it that could be a group's name.
    Unreadable(Vec<GroupKey>),
}

impl Claim {
    pub(super) fn of(
        reader: Reader<'_>,
        group: Option<&str>,
        record: &Record,
        exclusions: &Exclusions,
    ) -> Self {
        let is_loose = group.is_none() && reader.kind.grouping == Grouping::PerRecord;
        let traces = if is_loose { borne_by_loose } else { borne };
        Self {
            range: record.offset..record.end(),
            group: group.map(GroupKey::of),
            time: time_of(record),
            place: Place::of(record, exclusions),
            is_anchor: is_anchor(record),
            traces: traces(reader.client.id(), record),
            logged: LoggedPrompt::of(record).map(Box::new),
            state: match record.events.first() {
                // A row's key names its session, but what cannot be read of it may hold others too.
                Some(Event::Damaged(_))
                    if group.is_none() || matches!(reader.kind.encoding, Encoding::Rows(_)) =>
                {
                    State::Unreadable(Vec::new())
                }
                None if group.is_none() => State::Empty,
                _ => State::Read,
            },
        }
    }

    pub(super) fn unreadable(range: Range<u64>) -> Self {
        Self { range, state: State::Unreadable(Vec::new()), ..Self::default() }
    }

    /// Takes from the `bytes` of a record that cannot be read the sessions and folders that they name.
    pub(super) fn salvage(&mut self, bytes: impl Read, exclusions: &Exclusions) -> io::Result<()> {
        let mut names = Vec::new();
        salvage::quoted(bytes, |text| {
            names.push(GroupKey::of(text));
            if is_absolute(text) && exclusions.holds(text) {
                self.place = Place::Excluded;
            }
        })?;
        self.state = State::Unreadable(names);
        Ok(())
    }

    pub(super) fn says_something(&self) -> bool {
        self.state != State::Empty
    }

    pub(super) fn is_unreadable(&self) -> bool {
        matches!(self.state, State::Unreadable(_))
    }
}

impl Place {
    fn of(record: &Record, exclusions: &Exclusions) -> Self {
        match project_of(record) {
            _ if visits_of(record).any(|it| is_absolute(it) && exclusions.holds(it)) => Self::Excluded,
            Some(project) if exclusions.holds(project) => Self::Excluded,
            Some(project) if is_rooted(project) => Self::Welcome,
            _ => Self::Unsaid,
        }
    }
}

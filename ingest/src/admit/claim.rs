//! What one record says of whose it is.

use std::ops::Range;

use annals_clients::read::Reader;
use annals_clients::{Encoding, Grouping};
use annals_model::event::{Event, Millis, Record};
use annals_model::hash::Trace;

use super::exclusions::Exclusions;
use super::ties::{GroupKey, is_anchor, project_of};
use super::traces::borne;

#[derive(Clone, Debug, Default)]
pub(super) struct Claim {
    pub range: Range<u64>,
    /// `None` for the file's own group.
    pub group: Option<GroupKey>,
    pub time: Option<Millis>,
    pub place: Place,
    pub is_anchor: bool,
    pub trace: Option<Trace>,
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
    pub(super) fn of(reader: Reader<'_>, group: Option<&str>, record: &Record, place: Place) -> Self {
        let is_loose = group.is_none() && reader.kind.grouping == Grouping::PerRecord;
        Self {
            range: record.offset..record.end(),
            group: group.map(GroupKey::of),
            time: record.time,
            place,
            is_anchor: is_anchor(record),
            trace: borne(reader.client.id(), record, is_loose),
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

    pub(super) fn says_something(&self) -> bool {
        self.state != State::Empty
    }

    pub(super) fn is_unreadable(&self) -> bool {
        matches!(self.state, State::Unreadable(_))
    }
}

impl Place {
    pub(super) fn of(record: &Record, exclusions: &Exclusions) -> Self {
        match project_of(record) {
            None => Self::Unsaid,
            Some(project) if exclusions.holds(project) => Self::Excluded,
            Some(_) => Self::Welcome,
        }
    }
}

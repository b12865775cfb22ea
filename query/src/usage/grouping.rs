//! What a row of usage can stand for.

use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::Criterion;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Grouping {
    Hour,
    /// One client's five hours.
    Block,
    #[default]
    Day,
    /// From Monday, whose date is the key.
    Week,
    Month,
    Model,
    Source,
    /// A conversation that several machines captured is in the row of each.
    Machine,
    Project,
    Branch,
    Pr,
    Skill,
    /// A response counts for the first that it called.
    Tool,
    Conversation,
    /// A conversation with its subagents.
    Family,
}

impl Grouping {
    pub const ALL: [Self; 15] = {
        use Grouping::*;
        [
            Hour,
            Block,
            Day,
            Week,
            Month,
            Model,
            Source,
            Machine,
            Project,
            Branch,
            Pr,
            Skill,
            Tool,
            Conversation,
            Family,
        ]
    };

    pub fn name(self) -> &'static str {
        self.about().0
    }

    pub fn heading(self) -> &'static str {
        self.about().1
    }

    /// The part of a filter that takes a row's key. A time has two.
    pub fn criterion(self) -> Option<Criterion> {
        self.about().2
    }

    fn about(self) -> (&'static str, &'static str, Option<Criterion>) {
        match self {
            Self::Hour => ("hour", "Hour", None),
            Self::Block => ("block", "Block", None),
            Self::Day => ("day", "Day", None),
            Self::Week => ("week", "Week of", None),
            Self::Month => ("month", "Month", None),
            Self::Model => ("model", "Model", Some(Criterion::Model)),
            Self::Source => ("source", "Source", Some(Criterion::Source)),
            Self::Machine => ("machine", "Machine", Some(Criterion::Machine)),
            Self::Project => ("project", "Project", Some(Criterion::Project)),
            Self::Branch => ("branch", "Branch", Some(Criterion::Branch)),
            Self::Pr => ("pr", "Pull request", Some(Criterion::Pr)),
            Self::Skill => ("skill", "Skill", Some(Criterion::Skill)),
            Self::Tool => ("tool", "Tool", Some(Criterion::Tool)),
            Self::Conversation => ("conversation", "Conversation", Some(Criterion::Conversation)),
            Self::Family => ("family", "Conversation", Some(Criterion::Family)),
        }
    }

    /// What the row with no key stands for, in lower case.
    pub fn keyless(self) -> &'static str {
        match self {
            Self::Pr => "no pull request",
            Self::Skill => "no skill",
            Self::Tool => "no tool",
            _ => "not recorded",
        }
    }

    pub fn is_time(self) -> bool {
        self.criterion().is_none()
    }

    pub fn has_titles(self) -> bool {
        matches!(self, Self::Conversation | Self::Family)
    }

    /// Whether it asks what a response was spent on.
    pub(super) fn is_work(self) -> bool {
        matches!(self, Self::Branch | Self::Pr | Self::Skill | Self::Tool)
    }

    /// Whether it tells apart one model's responses in one conversation on one day.
    pub(super) fn is_fine(self) -> bool {
        self.is_work() || matches!(self, Self::Hour | Self::Block)
    }
}

impl FromStr for Grouping {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        let found = Self::ALL.into_iter().find(|grouping| grouping.name() == name);
        found.ok_or_else(|| format!("expected one of {}", Self::ALL.map(Self::name).join(", ")))
    }
}

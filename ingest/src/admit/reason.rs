//! Why something stays out.

use serde::{Deserialize, Serialize};

/// The reasons for waiting come last.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Reason {
    Excluded,
    Forgotten,
    Unclaimed,
    Unplaced,
    Unreadable,
}

impl Reason {
    pub const ALL: [Self; 5] =
        [Self::Excluded, Self::Forgotten, Self::Unclaimed, Self::Unplaced, Self::Unreadable];

    /// Whether it may yet enter, once more is known.
    pub fn is_waiting(self) -> bool {
        self > Self::Forgotten
    }

    pub fn text(self) -> &'static str {
        match self {
            Self::Excluded => "its project is excluded in the config file",
            Self::Forgotten => "erased by `annals forget`",
            Self::Unclaimed => "no session names it yet, so it may belong to one that must stay out",
            Self::Unplaced => "nothing names its project yet, so that may be an excluded one",
            Self::Unreadable => "it is torn or damaged, so it may hold what must stay out",
        }
    }
}

/// The records of one file that stay out. If any of them waits, only those are counted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Withheld {
    pub reason: Reason,
    pub records: u64,
}

impl Withheld {
    pub(super) fn add(tally: &mut Option<Self>, reason: Reason) {
        match tally {
            Some(it) if it.reason.is_waiting() == reason.is_waiting() => {
                *it = Self { reason: it.reason.max(reason), records: it.records + 1 };
            }
            Some(it) if it.reason.is_waiting() => {}
            _ => *tally = Some(Self { reason, records: 1 }),
        }
    }
}

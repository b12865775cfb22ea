//! A file's content at some point, and the reasons to doubt it.

use annals_model::event::Millis;
use annals_model::{ConversationId, Id, MessageId};
use annals_search::Traced;
use serde::Serialize;

#[derive(Clone, Debug, Serialize)]
pub struct Content {
    pub path: String,
    pub content: String,
    /// The file was just this at `as_of`, and also at any later point that was asked for.
    pub exact: bool,
    /// The last call that went into it.
    pub as_of: Moment,
    /// Why it is not exact, oldest first.
    pub doubts: Vec<Doubt>,
}

#[derive(Clone, Copy, Debug, Serialize)]
pub struct Moment {
    pub conversation: ConversationId,
    pub message: MessageId,
    pub time: Option<Millis>,
}

#[derive(Clone, Copy, Debug, Serialize)]
pub struct Doubt {
    pub cause: Cause,
    #[serde(flatten)]
    pub at: Moment,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Cause {
    Replayed,
    Misfit,
    Command,
    Sweep,
    Unwatched,
    Elsewhere,
    Hidden,
}

impl Cause {
    pub fn meaning(self) -> &'static str {
        match self {
            Self::Replayed => "edits from here on fit, but the rest of the file was not seen again",
            Self::Misfit => {
                "something unseen changed the file, so this change and all later ones are missing"
            }
            Self::Command => "a command may have changed or removed the file",
            Self::Sweep => "a formatter, git or a command that does not name the file may have changed it",
            Self::Unwatched => {
                "it was this here, and nothing shows that it stayed so up to the point asked for"
            }
            Self::Elsewhere => {
                "its path only ends like the one asked for, so it may be another project's file"
            }
            Self::Hidden => "a part of it is masked, or looks redacted",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum NoContent {
    #[error("no conversation changed or read a file at this path")]
    NoFile,
    #[error("the path stands for several files; give more of it, or a project")]
    Several,
    #[error("no conversation that touched the file has this message")]
    NoMessage,
    #[error("no whole copy of the file was recorded up to that point; its history has the edits")]
    NeverWhole,
}

impl Content {
    /// Notes a doubt about it as a whole.
    pub fn note(&mut self, cause: Cause) {
        self.exact = false;
        self.doubts.push(Doubt { cause, at: self.as_of });
    }
}

impl Moment {
    pub(super) fn of(traced: &Traced) -> Self {
        Self { conversation: Id(traced.conversation), message: Id(traced.message), time: traced.time }
    }
}

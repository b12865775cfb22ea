//! The view row that says what a conversation's responses were spent on. Only the reports that ask for that read it.

use annals_model::ConversationId;
use annals_model::event::Millis;
use serde::{Deserialize, Serialize};

use super::Row;

/// By conversation id.
#[derive(Serialize, Deserialize)]
pub struct Work {
    pub id: ConversationId,
    pub parent: Option<ConversationId>,
    /// Oldest first. The first begins with the conversation, and also covers any time before that.
    pub stages: Vec<Stage>,
    pub tools: Vec<String>,
    /// Oldest first, on every branch.
    pub calls: Vec<Call>,
}

impl Row for Work {
    const TAG: u8 = b'W';
}

/// What holds from one time until the next stage.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Stage {
    pub from: Millis,
    pub branch: Option<String>,
    pub pull_request: Option<String>,
    pub skill: Option<String>,
}

#[derive(Serialize, Deserialize)]
pub struct Call {
    /// Exactly that of its response, so that it counts wherever that does. With no responses, that of its message.
    pub time: Millis,
    /// Its place in [`Work::tools`].
    pub tool: usize,
    pub failed: bool,
    pub output_bytes: u32,
}

impl Work {
    pub fn stage_at(&self, time: Millis) -> Option<&Stage> {
        self.stages.get(self.stages.partition_point(|stage| stage.from <= time).saturating_sub(1))
    }
}

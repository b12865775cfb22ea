//! One record can hold many requests, or a single field of one. A state opens the events of each such section.

use annals_model::event::Event;

use crate::kit::*;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Mark {
    /// Only this many requests stay.
    KeepRequests,
    /// A request with this id is added, and the sections that follow are its own.
    NewRequest,
    /// The sections that follow belong to the request with this number.
    OldRequest,
    Time,
    Model,
    Prompt,
    Attachments,
    /// Only this many parts of the response stay.
    KeepParts,
    /// One more part of what the editor showed. The value is the call of the subagent whose part it is.
    Part,
    /// The same for a part that is text.
    Text,
    /// The task and the answer of the subagent that the last part's call started.
    Errand,
    /// What the model was sent and answered, once the request has ended.
    Result,
    InputTokens,
    OutputTokens,
    ModelTotals,
}

const NAMES: [(Mark, &str); 15] = [
    (Mark::KeepRequests, "keep_requests"),
    (Mark::NewRequest, "new_request"),
    (Mark::OldRequest, "old_request"),
    (Mark::Time, "timestamp"),
    (Mark::Model, "modelId"),
    (Mark::Prompt, "message"),
    (Mark::Attachments, "variableData"),
    (Mark::KeepParts, "keep_parts"),
    (Mark::Part, "part"),
    (Mark::Text, "text"),
    (Mark::Errand, "subagent"),
    (Mark::Result, "result"),
    (Mark::InputTokens, "promptTokens"),
    (Mark::OutputTokens, "completionTokens"),
    (Mark::ModelTotals, "modelTotals"),
];

impl Mark {
    pub(super) fn open(self, value: Option<String>, out: &mut Parsed) {
        out.state(StateKind::Other, NAMES[self as usize].1, value);
    }

    /// Notes a number, if there is one.
    pub(super) fn number(self, number: Option<impl ToString>, out: &mut Parsed) {
        number.into_iter().for_each(|number| self.open(Some(number.to_string()), out));
    }

    /// The mark that an event is, with its value.
    pub(super) fn of(event: &Event) -> Option<(Self, Option<&str>)> {
        let Event::State(state) = event else { return None };
        let (mark, _) =
            NAMES.iter().find(|(_, name)| state.kind == StateKind::Other && state.name == *name)?;
        Some((*mark, state.value.as_deref()))
    }
}

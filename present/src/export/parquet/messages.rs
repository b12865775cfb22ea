//! The tables that hold text: messages, and tool calls joined to their results.

use std::collections::VecDeque;

use annals_model::content::{Block, Change, ToolCall, ToolResult};
use annals_model::event::{Key, Millis};
use annals_model::{ConversationId, Message, MessageId};
use annals_query::Result;
use object_store::path::Path;
use serde_json::Value;

use super::Export;
use super::cell::Paragraphs;
use super::table::{Table, columns};

/// Some clients record no results, so calls cannot wait for theirs without end.
const MAX_WAITING: usize = 1024;

columns! {
    MessageLine in "messages" {
        archive: Key,
        conversation_id: ConversationId,
        message_id: MessageId,
        position: u64,
        role: &'static str,
        time: Option<Millis>,
        abandoned: bool,
        copied: bool,
        recorded_model: Option<String>,
        response_model: Option<String>,
        text: Paragraphs,
        reasoning: Paragraphs,
        images: u64,
    }
}

columns! {
    ToolCallLine in "tool_calls" {
        archive: Key,
        conversation_id: ConversationId,
        message_id: MessageId,
        position: u64,
        time: Option<Millis>,
        abandoned: bool,
        copied: bool,
        native_id: Option<String>,
        name: String,
        input: Value,
        result_message_id: Option<MessageId>,
        output: Option<String>,
        failed: Option<bool>,
        status: Option<String>,
        exit_code: Option<i32>,
        files: Vec<String>,
    }
}

pub(super) fn write(
    export: &Export<'_>,
    ids: &[ConversationId],
    messages: &Path,
    calls: &Path,
) -> Result<()> {
    let Export { archive, options, key, .. } = *export;
    // One that has been forgotten since the plan was made is left out.
    let transcripts = archive.transcripts(ids, options.branches)?;
    let (messages, calls) = (export.table(messages)?, export.table(calls)?);
    let mut writer = Writer { archive: key, messages, calls, waiting: VecDeque::new() };
    for transcript in transcripts {
        let mut positions = 0..;
        for page in transcript.pages(0) {
            for (message, position) in page?.into_iter().zip(&mut positions) {
                if let Some(message) = options.tools.sift(message) {
                    writer.add(transcript.conversation.id, position, message)?;
                }
            }
        }
        writer.stop_waiting(0)?;
    }
    writer.messages.finish()?;
    writer.calls.finish()
}

struct Writer<'a, 'b> {
    archive: Key,
    messages: Table<'a, MessageLine>,
    calls: Table<'b, ToolCallLine>,
    /// The calls that have no result yet, oldest first.
    waiting: VecDeque<ToolCallLine>,
}

impl Writer<'_, '_> {
    fn add(&mut self, conversation_id: ConversationId, position: u64, message: Message) -> Result<()> {
        let mut line = MessageLine {
            archive: self.archive,
            conversation_id,
            message_id: message.id,
            position,
            role: message.role.name(),
            time: message.time,
            abandoned: message.abandoned,
            copied: message.copied,
            recorded_model: message.recorded_model,
            response_model: message.response_model,
            text: Paragraphs::default(),
            reasoning: Paragraphs::default(),
            images: 0,
        };
        let (mut calls, mut answered) = (0, Vec::<ToolCallLine>::new());
        for block in message.blocks {
            match block {
                Block::Text { text } => line.text.push(text),
                Block::Reasoning { text } => line.reasoning.push(text),
                Block::Image(_) => line.images += 1,
                Block::ToolCall(call) => {
                    self.waiting.push_back(ToolCallLine::unanswered(&line, calls, call));
                    calls += 1;
                }
                Block::ToolResult(result) => match (self.take_call(&result.id), answered.last_mut()) {
                    (Some(call), _) => answered.push(call.answered(message.id, result)),
                    (None, Some(call)) if call.native_id.as_ref() == Some(&result.id) => {
                        call.add_step(result)
                    }
                    (None, _) => line.text.push(result.text),
                },
            }
        }
        answered.into_iter().try_for_each(|call| self.calls.push(call))?;
        self.stop_waiting(MAX_WAITING)?;
        self.messages.push(line)
    }

    /// The latest call with this id. Calls without ids are answered in their order.
    fn take_call(&mut self, id: &str) -> Option<ToolCallLine> {
        let mut calls = self.waiting.iter().map(|call| call.native_id.as_deref());
        let at = if id.is_empty() {
            calls.position(|it| it.is_none())
        } else {
            calls.rposition(|it| it == Some(id))
        };
        self.waiting.remove(at?)
    }

    /// Writes all but the `latest` waiting calls without results.
    fn stop_waiting(&mut self, latest: usize) -> Result<()> {
        let count = self.waiting.len().saturating_sub(latest);
        self.waiting.drain(..count).try_for_each(|call| self.calls.push(call))
    }
}

impl ToolCallLine {
    fn unanswered(message: &MessageLine, position: u64, call: ToolCall) -> Self {
        let MessageLine { archive, conversation_id, message_id, time, abandoned, copied, .. } = *message;
        Self {
            archive,
            conversation_id,
            message_id,
            position,
            time,
            abandoned,
            copied,
            native_id: Some(call.id).filter(|id| !id.is_empty()),
            name: call.name,
            input: call.input,
            result_message_id: None,
            output: None,
            failed: None,
            status: None,
            exit_code: None,
            files: paths(call.changes),
        }
    }

    fn answered(self, message: MessageId, result: ToolResult) -> Self {
        Self {
            result_message_id: Some(message),
            output: Some(result.text),
            failed: Some(result.failed),
            status: result.status,
            exit_code: result.exit_code,
            files: if result.changes.is_empty() { self.files } else { paths(result.changes) },
            ..self
        }
    }

    /// A script has a further result for each command and patch that it ran.
    fn add_step(&mut self, step: ToolResult) {
        self.output.get_or_insert_default().extend(["\n\n", &step.text]);
        self.failed = self.failed.max(Some(step.failed));
        for path in paths(step.changes) {
            if !self.files.contains(&path) {
                self.files.push(path);
            }
        }
    }
}

fn paths(changes: Vec<Change>) -> Vec<String> {
    let mut paths: Vec<_> = changes.into_iter().map(|change| change.path).collect();
    paths.dedup();
    paths
}

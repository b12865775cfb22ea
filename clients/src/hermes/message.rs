//! A message, in the shape of OpenAI's chat API.

use crate::kit::parts::Call;
use crate::kit::*;

pub(super) const INJECTED: Injected = Injected {
    tags: &["memory-context"],
    openings: &["[IMPORTANT: The user has invoked", "[SYSTEM: The user has invoked"],
    notices: &[
        "[System: ",
        "[IMPORTANT: Background process ",
        "[SYSTEM: Background process ",
        "[IMPORTANT: MCP servers ",
        "[ASYNC DELEGATION ",
        "[Your active task list ",
    ],
    typed: &[("The user has provided the following instruction alongside the skill invocation:", "")],
};
/// A summary takes whichever role keeps the roles alternating.
const SUMMARIES: [&str; 2] = ["[CONTEXT COMPACTION", "[CONTEXT SUMMARY]"];
/// These precede typed words, and end with their paragraph.
const PREFACES: [&str; 2] = ["[System note: ", "[Note: model was just switched"];
const TOOLS: Tools = Tools {
    read: &["read_file"],
    edit: &["patch"],
    write: &["write_file"],
    shell: &["terminal", "process"],
    subagent: &["delegate_task"],
    path: &["path"],
    old: &["old_string"],
    new: &["new_string", "content"],
    patch: &["patch"],
    ..Tools::NONE
};

records! { "snake_case";
    pub(super) struct Message { role, content: Part, reasoning, tool_calls: Call, tool_call_id, timestamp, model }
    /// What most tools return, as JSON.
    struct Outcome { output, content, error, success, exit_code, diff }
}

impl Message<'_> {
    pub(super) fn read(self, out: &mut Parsed) {
        let mut blocks = parts::blocks(self.content, &TOOLS);
        let start = if let Some(Block::Text { text }) = blocks.first() { text.as_str() } else { "" };
        match self.role.as_str() {
            "tool" => out.add(Role::Tool, result(self.tool_call_id.into_string(), blocks)),
            _ if SUMMARIES.iter().any(|mark| start.starts_with(mark)) && !self.tool_calls.is_present() => {
                out.add(Role::Context, blocks);
                out.state(StateKind::Compaction, "summary", None);
            }
            "user" => {
                if let Some(end) =
                    start.find("]\n\n").filter(|_| PREFACES.iter().any(|it| start.starts_with(it)))
                {
                    out.add(Role::Context, trimmed(&start[..=end]));
                    let typed = trimmed(&start[end + 1..]);
                    blocks.splice(..1, typed);
                }
                INJECTED.add(blocks, out);
            }
            "assistant" => {
                let reasoning = self.reasoning.string().map(Block::reasoning);
                let calls = self.tool_calls.objects().map(|call| call.block(&TOOLS));
                out.add(Role::Assistant, reasoning.into_iter().chain(blocks).chain(calls));
            }
            kind @ "session_meta" => out.state(StateKind::ModelSelection, kind, self.model.string()),
            _ => out.add(Role::Context, blocks),
        }
    }
}

fn result(id: String, mut blocks: Vec<Block>) -> Vec<Block> {
    let mut result = ToolResult { id, ..ToolResult::default() };
    if let Some(Block::Text { text }) = blocks.first_mut() {
        // Hints for the model may follow the JSON.
        let mut values = serde_json::Deserializer::from_str(text).into_iter::<Loose<'_, Outcome<'_>>>();
        if let Some(outcome) = values.next().and_then(Result::ok).and_then(Loose::object) {
            result.failed = outcome.error.filled().is_some() || matches!(outcome.success, Loose::Flag(false));
            result.exit_code = outcome.exit_code.number().and_then(|code| code.try_into().ok());
            result.changes = patch::read(outcome.diff.as_str(), None);
            if let Some(output) = outcome.output.text().or(outcome.content.text()) {
                let parts = [output, outcome.error.as_str(), text[values.byte_offset()..].trim()];
                *text = Vec::from_iter(parts.into_iter().filter(|it| !it.is_empty())).join("\n");
            }
        }
    }
    TOOLS.result("", result, blocks)
}

//! Tells what a person typed from what the client sent along with it.

use annals_model::content::Block;
use annals_model::event::Role;

use super::parts;
use crate::read::Parsed;

/// Starts the content of @-mentioned files.
const REFERENCED_FILES: &str = "\n--- Content from referenced files ---";
/// The most that a client puts around typed text, in bytes, where it only labels it for the model.
const LABEL: usize = 200;
/// The replies that the client makes up for its opening context and for a summary.
pub(super) const CONTEXT_REPLY: &str = "Got it. Thanks for the context!";
pub(super) const SUMMARY_REPLY: &str = "Got it. Thanks for the additional context!";

/// The blocks of a message in the user's role, by who wrote them.
#[derive(Default)]
pub(crate) struct Prompt {
    before: Vec<Block>,
    pub typed: Vec<Block>,
    after: Vec<Block>,
}

impl Prompt {
    /// `shown` is the text as typed, where the client recorded it apart. Images stay with the prompt.
    pub(crate) fn new(blocks: Vec<Block>, shown: Option<String>, is_injected: fn(&str) -> bool) -> Self {
        let mut prompt = Self::default();
        let (mut has_started, mut in_files) = (false, false);
        for block in blocks {
            let Block::Text { mut text } = block else {
                prompt.typed.push(block);
                continue;
            };
            if in_files || is_injected(&text) {
                if has_started { &mut prompt.after } else { &mut prompt.before }.push(Block::text(text));
                continue;
            }
            has_started = true;
            let files = text.find(REFERENCED_FILES).map(|at| text.split_off(at));
            match &shown {
                _ if text.is_empty() => {}
                None => prompt.typed.push(Block::text(text)),
                Some(shown) if text.len() <= shown.len() + LABEL && text.contains(shown) => {}
                Some(_) => prompt.after.push(Block::text(text)),
            }
            in_files = files.is_some();
            prompt.after.extend(files.map(Block::text));
        }
        if let Some(shown) = shown.filter(|_| has_started || prompt.before.is_empty()) {
            prompt.typed.insert(0, Block::text(shown));
        }
        prompt
    }

    pub(crate) fn add_to(self, out: &mut Parsed) {
        parts::context(self.before, out);
        if !self.typed.is_empty() {
            out.message(Role::User, self.typed);
        }
        parts::context(self.after, out);
    }
}

/// Whether a text part of a checkpoint or a single-file chat comes from the client.
pub(super) fn is_injected(text: &str) -> bool {
    let text = text.trim();
    is_opening(text)
        || is_summary(text)
        || text.starts_with("<hook_context>")
        || text == "System: Please continue."
}

pub(super) fn is_summary(text: &str) -> bool {
    let text = text.trim_start();
    text.starts_with("<state_snapshot>")
        || text.starts_with("<scratchpad>") && text.contains("<state_snapshot>")
}

fn is_opening(text: &str) -> bool {
    let product =
        text.strip_prefix("This is the Qwen Code.").or(text.strip_prefix("This is the Gemini CLI."));
    text.starts_with("<session_context>")
        || product.is_some_and(|rest| rest.starts_with(" We are setting up"))
}

/// The working directory that the client's opening context names, if that is the first of `blocks`.
pub(super) fn directory(blocks: &[Block]) -> Option<String> {
    let Block::Text { text } = blocks.first()? else { return None };
    is_opening(text).then_some(())?;
    let labels =
        ["working in the directory: ", "following directories:\n  - ", "Workspace Directories:**\n  - "];
    let (_, rest) = labels.iter().find_map(|label| text.split_once(label))?;
    rest.lines().next().map(str::to_owned)
}

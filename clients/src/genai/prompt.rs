//! Tells what a person typed from what the client sent along with it.

use crate::kit::*;

pub(crate) const INJECTED: Injected = Injected {
    tags: &[
        "session_context",
        "hook_context",
        "loaded_context",
        "system-reminder",
        "qwen:user-prompt-submit-context",
    ],
    notices: &[
        "<state_snapshot>",
        "<scratchpad>",
        "<task-notification>",
        "Here is the user's editor context",
        "Here is a summary of changes in the user's editor context",
        "System: Please continue.",
        "System: Potential loop detected",
        "I ran the following shell command:\n```sh\n",
        "Background execution update:\n<background_output>",
        OPENINGS[0],
        OPENINGS[1],
    ],
    typed: &[
        ("User steering update:\n<user_input>", "</user_input>"),
        ("User hints:\n<user_input>", "</user_input>"),
    ],
    ..Injected::NONE
};
/// How the context starts that names the working directory.
const OPENINGS: [&str; 3] = [
    "This is the Qwen Code. We are setting up",
    "This is the Gemini CLI. We are setting up",
    "<session_context>",
];
/// Starts the content of @-mentioned files.
const REFERENCED_FILES: &str = "\n--- Content from referenced files ---";
/// The client's own request for more. Only the earlier prompt, which it records as shown, tells it from a typed one.
const NUDGE: &str = "Please continue.";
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
    pub(crate) fn new(blocks: Vec<Block>, shown: Option<String>) -> Self {
        let mut prompt = Self::default();
        let (mut has_started, mut in_files) = (false, false);
        for block in blocks {
            let Block::Text { mut text } = block else {
                prompt.typed.push(block);
                continue;
            };
            let context = if has_started { &mut prompt.after } else { &mut prompt.before };
            match INJECTED.cut(&text).map(|parts| parts.map(str::trim)) {
                Some([before, words, after]) if !in_files && !words.is_empty() => {
                    context.extend((!before.is_empty()).then(|| Block::text(before)));
                    prompt.after.extend((!after.is_empty()).then(|| Block::text(after)));
                    text = words.to_owned();
                }
                None if !in_files && (text != NUDGE || shown.as_ref().is_none_or(|it| it == NUDGE)) => {}
                _ => {
                    context.push(Block::text(text));
                    continue;
                }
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
        out.add(Role::Context, self.before);
        out.add(Role::User, self.typed);
        out.add(Role::Context, self.after);
    }
}

pub(super) fn is_summary(text: &str) -> bool {
    let text = text.trim_start();
    text.starts_with("<state_snapshot>")
        || text.starts_with("<scratchpad>") && text.contains("<state_snapshot>")
}

/// The working directory and the added ones that the client's opening context names, if that is the first of `blocks`.
pub(super) fn directories(blocks: &[Block]) -> Vec<String> {
    let Some(Block::Text { text }) = blocks.first() else { return Vec::new() };
    let labels =
        ["working in the directory: ", "following directories:\n  - ", "Workspace Directories:**\n  - "];
    let is_opening = OPENINGS.iter().any(|opening| text.starts_with(*opening));
    let list = labels.iter().filter(|_| is_opening).find_map(|label| text.split_once(label));
    let mut lines = list.into_iter().flat_map(|(_, list)| list.lines());
    let first = lines.next();
    first.into_iter().chain(lines.map_while(|line| line.strip_prefix("  - "))).map(str::to_owned).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn notices_are_no_prompts_and_steering_is() {
        for (text, typed) in [
            ("I ran the following shell command:\n```sh\nls\n```", None),
            ("System: Potential loop detected. Details: none", None),
            ("<loaded_context>\nUse tabs\n</loaded_context>", None),
            ("Background execution update:\n<background_output>\nok\n</background_output>", None),
            (
                "User steering update:\n<user_input>\nSkip it\n</user_input>\nInternal instruction",
                Some("Skip it"),
            ),
            ("I ran the following shell command: ls", Some("I ran the following shell command: ls")),
        ] {
            let prompt = Prompt::new(vec![Block::text(text)], None);
            assert_eq!(prompt.typed, Vec::from_iter(typed.map(Block::text)), "{text}");
        }
    }

    #[test]
    fn a_nudge_does_not_repeat_the_prompt() {
        let count =
            |shown: Option<&str>| Prompt::new(vec![Block::text(NUDGE)], shown.map(Into::into)).typed.len();
        assert_eq!([Some("Fix @cart.py"), Some(NUDGE), None].map(count), [0, 1, 1]);
    }
}
